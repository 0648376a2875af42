//! Keeps track of what optimized code takes for granted, and wipes the code when that changes.
//!
//! A class counts from the moment at which its initialization starts, because it can have no instance before.
//! For an image's code, every class in the image counts.

use super::view::{View, class_with_id};
use super::{Optimized, TIERS};
use crate::class::{MethodFlags, State};
use crate::metadata::Unit;
use crate::thread::safepoint;
use crate::{Class, Local, Method, Thread, known, vm};
use abi::optimized::Assumption;
use classfile::{Opcode, access, instructions};
use hashbrown::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

/// Whether the subclasses have been listed. Until the first compilation, classes need not report.
static IS_WATCHING: AtomicBool = AtomicBool::new(false);

struct Dependent {
    method: &'static Method,
    target: &'static Method,
    code: &'static Optimized,
}

#[derive(Default)]
pub struct Assumptions {
    /// By class id: the subclasses that can have instances, the class itself included.
    subclasses: HashMap<u32, Vec<&'static Class>>,
    dependents: HashMap<u32, Vec<Dependent>>,
    /// By the identity hash of a call site: the code that has folded its target.
    call_sites: HashMap<u32, Vec<&'static Optimized>>,
    /// All code, with the ids of the classes whose methods it holds.
    holders: Vec<(&'static Optimized, Box<[u32]>)>,
    /// By class id: whether methods other than initializers assign its final fields.
    loose_finals: HashMap<u32, bool>,
}

/// The method that a receiver of this class runs, if it has a body to run.
pub fn select(class: &'static Class, method: &'static Method) -> Option<&'static Method> {
    class.select(method).ok().filter(|target| !target.has(access::ABSTRACT) && !target.is(MethodFlags::CONFLICT))
}

impl Assumptions {
    fn add_subclass(&mut self, class: &'static Class) {
        for parent in class.lineage().filter(|parent| !class.is_abstract() && parent.parent.is_some()) {
            self.subclasses.entry(parent.id()).or_default().push(class);
        }
    }

    /// The class is neither an interface nor `Object`.
    pub fn only_target(&mut self, class: &'static Class, method: &'static Method) -> Option<&'static Method> {
        if !IS_WATCHING.swap(true, SeqCst) {
            let all = vm().metadata.units().into_iter().flat_map(Unit::classes);
            let counts = |class: &&Class| class.state() >= State::Initializing || vm().observer.is_some();
            all.filter(counts).for_each(|class| self.add_subclass(class));
        }
        let (first, others) = self.subclasses.get(&class.id())?.split_first()?;
        select(first, method).filter(|&target| others.iter().all(|other| select(other, method) == Some(target)))
    }

    /// Only old class files may, and hardly any does.
    pub fn has_loose_finals(&mut self, class: &'static Class) -> bool {
        let assigns_final = |method: &Method| {
            let is_final = |index| {
                class.field_named(class.pool().name_and_type(index).0).is_some_and(|field| field.has(access::FINAL))
            };
            let own = match method.name() {
                b"<clinit>" => Opcode::Putstatic,
                b"<init>" => Opcode::Putfield,
                _ => Opcode::Nop,
            };
            let stores = instructions(method.code().unwrap_or_default().bytecode).map(|(_, instruction)| instruction);
            stores
                .filter(|store| matches!(store.opcode, Opcode::Putstatic | Opcode::Putfield) && store.opcode != own)
                .any(|store| {
                    class.pool().member(store.index).class_index == class.file.this_class && is_final(store.index)
                })
        };
        class.file.major < crate::linking::slots::STRICT_FINALS
            && *self.loose_finals.entry(class.id()).or_insert_with(|| class.methods.iter().any(assigns_final))
    }

    pub fn hold(&mut self, view: &View, assumptions: &[Assumption]) -> bool {
        view.methods.iter().all(|method| method.replacement().is_none())
            && assumptions.iter().all(|assumption| match *assumption {
                Assumption::OneTarget { class, method, target } => {
                    self.only_target(class_with_id(class.0), Method::with_id(method)) == Some(Method::with_id(target))
                }
                Assumption::CallSite { site, target } => {
                    // With a hash, the site reports its changes. One that has come before that shows below.
                    view.raw(site).identity_hash(view.thread);
                    std::sync::atomic::fence(SeqCst);
                    view.raw(site).reference(known::call_site::TARGET) == Some(view.raw(target))
                }
            })
    }

    pub fn register(&mut self, view: &View, assumptions: &[Assumption], code: &'static Optimized) {
        let mut classes: Vec<_> = view.methods.iter().map(|method| method.class().id()).collect();
        classes.sort_unstable();
        classes.dedup();
        self.holders.push((code, classes.into()));
        for assumption in assumptions {
            match *assumption {
                Assumption::OneTarget { class, method, target } => {
                    let dependent =
                        Dependent { method: Method::with_id(method), target: Method::with_id(target), code };
                    self.dependents.entry(class.0).or_default().push(dependent);
                }
                Assumption::CallSite { site, .. } => {
                    self.call_sites.entry(view.raw(site).identity_hash(view.thread)).or_default().push(code);
                }
            }
        }
    }

    fn broken_by(&self, class: &'static Class) -> Vec<&'static Optimized> {
        let dependents = class.lineage().filter_map(|parent| self.dependents.get(&parent.id())).flatten();
        let is_broken = |dependent: &&Dependent| {
            !dependent.code.is_wiped() && select(class, dependent.method) != Some(dependent.target)
        };
        dependents.filter(is_broken).map(|dependent| dependent.code).collect()
    }

    /// Code holds the classes that it names, so a dependent that is alive has no dead method.
    pub fn forget(&mut self, is_dead: &dyn Fn(&Unit) -> bool) {
        self.subclasses.values_mut().for_each(|classes| classes.retain(|class| !is_dead(class.unit)));
        self.dependents
            .values_mut()
            .for_each(|dependents| dependents.retain(|dependent| !is_dead(dependent.code.unit)));
        self.call_sites.values_mut().for_each(|codes| codes.retain(|code| !is_dead(code.unit)));
        self.holders.retain(|(code, _)| !is_dead(code.unit));
        self.subclasses.retain(|_, classes| !classes.is_empty());
        self.dependents.retain(|_, dependents| !dependents.is_empty());
        self.call_sites.retain(|_, codes| !codes.is_empty());
        self.loose_finals.retain(|&id, _| !is_dead(class_with_id(id).unit));
    }
}

/// Stops the world and wipes the code that `broken` lists, if it lists any.
fn wipe(thread: &mut Thread, broken: impl Fn(&Assumptions) -> Vec<&'static Optimized>) {
    if !broken(&TIERS.lock().assumptions).is_empty() {
        let _world = safepoint::stop(thread);
        let tiers = &mut *TIERS.lock();
        broken(&tiers.assumptions).into_iter().for_each(|code| code.wipe(tiers));
    }
}

/// The class's state says already that it is being initialized.
pub fn note_initialization(thread: &mut Thread, class: &'static Class) {
    if !class.is_abstract() && !super::saved::broken_by(class).is_empty() {
        wipe(thread, |_| super::saved::broken_by(class));
    }
    if IS_WATCHING.load(SeqCst) && !class.is_abstract() {
        TIERS.lock().assumptions.add_subclass(class);
        wipe(thread, |assumptions| assumptions.broken_by(class));
    }
}

/// The world is stopped.
pub fn note_redefinition(class: &Class) {
    let tiers = &mut *TIERS.lock();
    // Saved code keeps no list of what it has inlined.
    super::saved::saved_code().filter(|_| super::saved::has_class(class)).for_each(|code| code.wipe(tiers));
    let holders = tiers.assumptions.holders.iter().filter(|(_, classes)| classes.binary_search(&class.id()).is_ok());
    holders.map(|holder| holder.0).collect::<Vec<_>>().into_iter().for_each(|code| code.wipe(tiers));
}

/// The site has its new target already, and a fence has followed the store.
pub fn note_call_site_change(thread: &mut Thread, site: Local) {
    let hash = site.raw(thread).read::<u32>(abi::object::HASH_OFFSET);
    if hash != 0 {
        wipe(thread, |assumptions| {
            assumptions.call_sites.get(&hash).into_iter().flatten().copied().filter(|code| !code.is_wiped()).collect()
        });
    }
}
