//! Does ahead of time what a journal says that runs need: loading, verifying, compiling, initializing and linking.

use super::rules;
use super::trials::attempt;
use super::watch::{self, Phase};
use crate::journal::{ClassEntry, Journal, Needs, Origin};
use crate::restore::{self, Place};
use classfile::{Constant, Opcode, access, attribute};
use runtime::class::State;
use runtime::execution::linkage::Linkage;
use runtime::linking::slots;
use runtime::{Class, Loader, Method, Result, Thread, globals, vm};

/// The loaders that a journal's classes are looked up in.
struct Loaders {
    application: &'static Loader,
    platform: &'static Loader,
}

impl Loaders {
    fn new(thread: &Thread) -> Self {
        let application = restore::application_loader(thread).raw(thread);
        Self {
            application: Loader::of(Some(application)),
            platform: Loader::of(Place::of(application, "parent").object()),
        }
    }

    fn asked_for(&self, class: &ClassEntry) -> &'static Loader {
        if matches!(class.origin, Origin::Boot | Origin::Appended) { Loader::boot() } else { self.application }
    }

    /// What `loader` would answer without loading anything.
    fn find(&self, loader: &'static Loader, name: &[u8]) -> Option<&'static Class> {
        let chain = [self.application, self.platform, Loader::boot()];
        chain.into_iter().skip_while(|&other| other != loader).find_map(|loader| loader.find_loaded(name))
    }
}

/// Adds the classes that the JDK lists as needed by most programs, and returns those among them that link lambdas.
fn add_common_classes(needs: &mut Needs) -> Vec<Vec<u8>> {
    let list = std::fs::read_to_string(vm().jdk.root.join("lib/classlist")).unwrap_or_default();
    let names = list.lines().filter(|line| !line.starts_with(['#', '@'])).filter_map(|line| line.split(' ').next());
    let classes: Vec<_> =
        names.map(|name| ClassEntry { name: name.into(), origin: Origin::Boot, is_linked: true }).collect();
    let initializations = (0..classes.len() as u32).map(|class| (class, false)).collect();
    needs.absorb(&Needs { classes, initializations, ..Needs::default() }, |_| true);
    list.lines().filter_map(|line| Some(line.strip_prefix("@lambda-proxy ")?.split(' ').next()?.into())).collect()
}

/// Loads and compiles what runs use before the boot does, so that it lies on few pages, apart from what only a boot uses.
pub fn place_first(thread: &mut Thread, needs: &Needs) -> Result<()> {
    runtime::boot::load_core_classes(thread)?;
    // With agents, even a class of the JDK may have a superclass that is not to be loaded in advance.
    for &(class, index) in needs.methods.iter().filter(|_| !vm().options.has_agents()) {
        // Until the modules are defined, the boot loader finds only the classes of java.base.
        let entry = needs.classes.get(class as usize).filter(|entry| entry.origin == Origin::Boot);
        let class = entry.map(|entry| Loader::boot().try_load(thread, &entry.name)).transpose()?.flatten();
        class.and_then(|class| class.methods.get(usize::from(index))).map(|method| compile(thread, method));
    }
    Ok(())
}

/// Returns how many of the journal's methods could not be compiled.
pub fn run(thread: &mut Thread, journal: &Journal, is_general: bool) -> Result<usize> {
    let mut plan = Plan { loaders: Loaders::new(thread), needs: journal.needs.clone() };
    let lambda_users = if is_general { add_common_classes(&mut plan.needs) } else { Vec::new() };
    plan.load_boot_classes(thread)?;
    watch::enter(Phase::BeforeMain);
    plan.initialize(thread, true)?;

    watch::enter(Phase::Loading);
    plan.load_other_classes(thread, journal)?;
    let missed = plan.compile_methods(thread, is_general);
    // A private member's nest host may have to be loaded, which is possible only while the class path is open.
    resolve_slots(thread, &plan.loaders)?;

    watch::enter(Phase::AfterMain);
    plan.initialize(thread, false)?;
    plan.link_call_sites(thread, &lambda_users)?;
    let hidden: Vec<_> = globals().permanent.target().classes().filter(|class| class.is_hidden).collect();
    hidden.iter().rev().flat_map(|class| class.methods).for_each(|method| _ = compile(thread, method));
    resolve_slots(thread, &plan.loaders).map(|()| missed)
}

struct Plan {
    loaders: Loaders,
    needs: Needs,
}

impl Plan {
    fn load(&self, thread: &mut Thread, entry: &ClassEntry) -> Result<&'static Class> {
        self.loaders.asked_for(entry).load(thread, &entry.name)
    }

    fn class(&self, number: u32) -> Option<&'static Class> {
        let entry = self.needs.classes.get(number as usize)?;
        self.loaders.find(self.loaders.asked_for(entry), &entry.name)
    }

    fn method(&self, class: u32, index: u16) -> Option<&'static Method> {
        self.class(class)?.methods.get(usize::from(index))
    }

    fn load_boot_classes(&self, thread: &mut Thread) -> Result<()> {
        let entries: Vec<_> = self.needs.classes.iter().filter(|entry| entry.origin == Origin::Boot).collect();
        if vm().options.has_agents() {
            return attempt(thread, &entries, |thread, entry| self.load(thread, entry).map(drop));
        }
        // The boot loader reads nothing but the JDK, so it needs no trial.
        for entry in entries {
            thread.scope(|thread| self.load(thread, entry).map_err(|_| thread.take_exception()).is_ok());
        }
        Ok(())
    }

    fn load_other_classes(&self, thread: &mut Thread, journal: &Journal) -> Result<()> {
        let is_wanted = |entry: &&ClassEntry| {
            !matches!(entry.origin, Origin::Boot | Origin::Program) && !journal.changes.cover(&entry.name, entry.origin)
        };
        let mut wanted: Vec<_> = self.needs.classes.iter().filter(is_wanted).collect();
        let has_path = std::cell::Cell::new(false);
        if journal.uses_class_path() && !journal.program.class_path.is_empty() {
            attempt(thread, &[&journal.program.class_path], |thread, path| {
                has_path.set(true);
                natives::misc::properties::platform_string(thread, path)
                    .and_then(|path| restore::set_class_path(thread, Some(path)))
            })?;
        }
        if !has_path.get() {
            restore::set_class_path(thread, None)?;
            wanted.retain(|entry| matches!(entry.origin, Origin::Module | Origin::Appended));
        }
        attempt(thread, &wanted, |thread, entry| {
            self.load(thread, entry).and_then(|class| if entry.is_linked { class.link(thread) } else { Ok(()) })
        })
    }

    /// With `is_early`, only what runs initialize before any code of the program.
    fn initialize(&self, thread: &mut Thread, is_early: bool) -> Result<()> {
        let due = self.needs.initializations.iter().filter(|(_, early)| *early || !is_early);
        let is_worth_trying = |class: &&Class| {
            !class.is_initialized() && (is_early || rules::may_initialize(class) || class.initializer().is_none())
        };
        let classes: Vec<_> = due.filter_map(|&(class, _)| self.class(class)).filter(is_worth_trying).collect();
        attempt(thread, &classes, |thread, class| class.initialize(thread))
    }

    /// Returns how many are missed. The general image gets every method of its classes.
    fn compile_methods(&self, thread: &mut Thread, is_general: bool) -> usize {
        let methods = self.needs.methods.iter().map(|&(class, index)| self.method(class, index));
        let missed = methods.filter(|method| method.and_then(|method| compile(thread, method)).is_none()).count();
        if is_general {
            let classes = (0..self.needs.classes.len() as u32).filter_map(|class| self.class(class));
            classes.flat_map(|class| class.methods).for_each(|method| _ = compile(thread, method));
        }
        missed
    }

    /// Those that runs have linked, and all in the classes named.
    fn link_call_sites(&self, thread: &mut Thread, whole: &[Vec<u8>]) -> Result<()> {
        let learned = self.needs.sites.iter();
        let learned =
            learned.filter_map(|&(class, index, entry)| Some((self.method(class, index)?.linkage()?, Some(entry))));
        let common = whole.iter().filter_map(|name| Loader::boot().find_loaded(name)).flat_map(|class| class.methods);
        let mut sites: Vec<_> = learned
            .chain(common.filter_map(|method| Some((method.linkage()?, None))))
            .flat_map(linkable_sites)
            .collect();
        let mut seen = std::collections::HashSet::new();
        sites.retain(|(linkage, slot)| seen.insert((linkage.address(), *slot)));
        attempt(thread, &sites, |thread, &(linkage, slot)| slots::link_call_site(thread, linkage, slot))
    }
}

/// Compiles a method that has a body, if its class has been verified.
fn compile(thread: &mut Thread, method: &'static Method) -> Option<&'static Linkage> {
    let class = method.class();
    let is_ready = class.state() != State::Loaded || class.loader.is_boot() && class.link(thread).is_ok();
    (is_ready && !method.has(access::ABSTRACT) && !method.is_signature_polymorphic()).then(|| method.compile().ok())?
}

/// The method's calls of this pool entry, or of any, that can be linked without running the program's code.
fn linkable_sites(
    (linkage, entry): (&'static Linkage, Option<u16>),
) -> impl Iterator<Item = (&'static Linkage, usize)> {
    let (class, keys) = (linkage.method().class(), linkage.info.keys);
    let is_pure = move |index: u16| match class.pool().get(index) {
        Some(Constant::InvokeDynamic { bootstrap, .. }) => {
            let table = class.attribute(class.file.attributes.bootstrap_methods).unwrap_or_default();
            let (handle, arguments) = attribute::bootstrap_method(table, bootstrap);
            let is_listed =
                |member| rules::BOOTSTRAPS.iter().any(|name| name.as_bytes() == class.pool().member(member).class);
            matches!(class.pool().get(handle), Some(Constant::MethodHandle { member, .. }) if is_listed(member))
                && arguments.iter().all(|&argument| class.pool().tag(argument) != classfile::tag::DYNAMIC)
        }
        _ => true,
    };
    let appendices = (1..keys.len())
        .filter(move |&slot| keys[slot].opcode == Opcode::Nop && entry.is_none_or(|entry| entry == keys[slot].index));
    appendices.filter(move |&slot| is_pure(keys[slot].index)).map(move |slot| (linkage, slot - 1))
}

/// Fills the slots of all compiled methods as far as the classes that are loaded allow.
fn resolve_slots(thread: &mut Thread, loaders: &Loaders) -> Result<()> {
    let mut classes: Vec<_> =
        globals().permanent.target().classes().filter(|class| class.state() != State::Loaded).collect();
    classes.reverse();
    attempt(thread, &classes, |thread, &class| {
        let pool = class.pool();
        let is_loaded =
            |index: u16| index == class.file.this_class || loaders.find(class.loader, pool.class_name(index)).is_some();
        for linkage in class.methods.iter().filter_map(|method| method.linkage()) {
            for (slot, key) in
                linkage.info.keys.iter().enumerate().filter(|&(slot, _)| !slots::is_resolved(linkage, slot))
            {
                let is_possible = match pool.get(key.index) {
                    _ if matches!(key.opcode, Opcode::Newarray | Opcode::Nop) => false,
                    Some(Constant::String(_)) => true,
                    Some(Constant::Class(_)) => is_loaded(key.index),
                    Some(Constant::Member { class, .. }) => is_loaded(class),
                    _ => false,
                };
                // The error is met again if the instruction is ever reached.
                if is_possible && thread.scope(|thread| slots::resolve_early(thread, linkage, slot)).is_err() {
                    thread.take_exception();
                }
            }
        }
        Ok(())
    })
}
