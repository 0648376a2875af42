//! Method selection (JVMS 5.4.6), worked out once per class as a vtable with a section for each interface.

use super::{Class, Method, MethodFlags, Signature};
use crate::linking::handles::copy_method;
use crate::loading::module::Package;
use crate::metadata::{Area, Unit};
use crate::{Failure, errors, globals, vm};
use abi::object::CLASS_MASK;
use abi::{Secondary, VTABLE_OFFSET, WORD, interface_dispatch, virtual_dispatch};
use classfile::access;
use smallvec::SmallVec;

/// Marks a vtable entry that a class of any package can override.
const OPEN: u32 = 1;

/// The dispatch tables of a class under construction.
pub(super) struct Builder<'a> {
    pub methods: Vec<&'static Method>,
    pub signatures: Vec<u32>,
    unit: &'a Unit,
    /// The signatures of the class's own entries, whose records cannot be asked yet.
    own: Vec<Option<Signature<'static>>>,
    /// The inherited methods that the class's own override, with the index of each overrider.
    pub overridden: Vec<(&'static Method, u16)>,
}

/// The maximally specific superinterface methods of JVMS 5.4.3.3.
pub(crate) fn most_specific(
    interfaces: impl Iterator<Item = &'static Class>,
    signature: Signature,
) -> SmallVec<[&'static Method; 2]> {
    let declared = interfaces.filter_map(|interface| interface.declared_method(signature));
    let all: SmallVec<[_; 8]> = declared.filter(|method| method.is_dispatched()).collect();
    let is_hidden =
        |method: &Method| all.iter().any(|other| *other != method && other.class().is_subtype_of(method.class()));
    all.iter().copied().filter(|method| !is_hidden(method)).collect()
}

impl<'a> Builder<'a> {
    pub fn new(unit: &'a Unit, parent: Option<&'static Class>) -> Self {
        let (methods, signatures) = match parent {
            Some(parent) => (parent.vtable().to_vec(), parent.relations.signatures.to_vec()),
            None => (vec![globals().unresolved_dispatch.target()], vec![0]),
        };
        Self { own: vec![None; methods.len()], methods, signatures, unit, overridden: Vec::new() }
    }

    /// The entries with this signature, the latest first.
    fn entries(&self, signature: Signature) -> SmallVec<[usize; 2]> {
        let mut found = SmallVec::new();
        // Testing a run at a time lets the comparison use vectors.
        for (run, hashes) in self.signatures.chunks(16).enumerate().rev() {
            if hashes.iter().fold(false, |any, hash| any | (hash & !OPEN == signature.hash)) {
                let indices = (run * 16..run * 16 + hashes.len()).rev();
                found.extend(
                    indices.filter(|&index| index > 0 && self.signatures[index] & !OPEN == signature.hash).filter(
                        |&index| match self.own[index] {
                            Some(own) => (own.name, own.descriptor) == (signature.name, signature.descriptor),
                            None => signature.matches(self.methods[index]),
                        },
                    ),
                );
            }
        }
        found
    }

    /// The entry whose method is declared lowest in the hierarchy. It may be older than that of a package-private one.
    fn nearest_entry(&self, signature: Signature) -> Option<usize> {
        let entries = self.entries(signature);
        let depth = |&index: &usize| {
            self.own[index].map_or_else(|| self.methods[index].class().lineage().count(), |_| usize::MAX)
        };
        if entries.len() > 1 { entries.into_iter().rev().max_by_key(depth) } else { entries.first().copied() }
    }

    fn append(&mut self, method: &'static Method, signature: u32, own: Option<Signature<'static>>) -> usize {
        self.methods.push(method);
        self.signatures.push(signature);
        self.own.push(own);
        self.methods.len() - 1
    }

    /// Enters a method of the class itself, and returns its index.
    /// `is_transitive` lets it override a method that is out of its reach, through one that it can reach above that.
    pub fn declare(
        &mut self,
        method: &'static Method,
        flags: u16,
        signature: Signature<'static>,
        package: &Package,
        is_transitive: bool,
    ) -> u32 {
        let openness = if flags & (access::PUBLIC | access::PROTECTED) != 0 { OPEN } else { 0 };
        let mut shared = None;
        for index in self.entries(signature) {
            let (inherited, was_open) = (self.methods[index], self.signatures[index] & OPEN);
            let is_open = was_open == OPEN && (is_transitive || inherited.has(access::PUBLIC | access::PROTECTED));
            if self.own[index].is_none() && (is_open || inherited.class().package == package) {
                self.overridden.push((inherited, method.index));
                (self.methods[index], self.own[index]) = (method, Some(signature));
                self.signatures[index] |= openness;
                // A package-private method cannot be reached through an entry that anyone may override.
                shared = shared.or((openness >= was_open).then_some(index));
            }
        }
        shared.unwrap_or_else(|| self.append(method, signature.hash | openness, Some(signature))) as u32
    }

    /// Gives an entry to each interface method that no class implements, and returns each interface's section.
    pub fn implement(&mut self, secondaries: &[&'static Class], has_new_interfaces: bool) -> Vec<Vec<&'static Method>> {
        let interfaces = secondaries.iter().copied().filter(|class| class.is_interface());
        let mut section = |interface: &'static Class| {
            let methods = interface.methods.iter().filter(|method| interface.is_interface() && method.has_entry());
            let select = |method: &'static Method| {
                if !method.is_dispatched() {
                    return method;
                }
                let signature = Signature::of(method);
                let index = self.nearest_entry(signature);
                let is_settled = |&index: &usize| {
                    !has_new_interfaces || self.own[index].is_some() || !self.methods[index].class().is_interface()
                };
                let index = index.filter(is_settled).unwrap_or_else(|| {
                    let chosen = self.choose_default(most_specific(interfaces.clone(), signature));
                    index
                        .inspect(|&index| self.methods[index] = chosen)
                        .unwrap_or_else(|| self.append(chosen, signature.hash | OPEN, None))
                });
                // The slow path finds out why a method that is not public cannot be called.
                self.methods[if self.methods[index].has(access::PUBLIC) { index } else { 0 }]
            };
            methods.map(select).collect()
        };
        secondaries.iter().map(|&interface| section(interface)).collect()
    }

    fn choose_default(&self, candidates: SmallVec<[&'static Method; 2]>) -> &'static Method {
        let mut bodies = candidates.iter().copied().filter(|method| !method.has(access::ABSTRACT));
        match (bodies.next(), bodies.next()) {
            (Some(first), Some(_)) => copy_method(self.unit, first, MethodFlags::CONFLICT),
            (only, _) => only.unwrap_or(candidates[0]),
        }
    }

    /// Appends the sections, and returns the secondary table's entries.
    pub fn append_sections(
        &mut self,
        secondaries: &[&'static Class],
        sections: Vec<Vec<&'static Method>>,
    ) -> Vec<Secondary> {
        let append = |(class, section): (&&Class, Vec<_>)| {
            let entry = Secondary { id: class.id(), methods: (self.methods.len() * WORD) as u32 };
            self.methods.extend(section);
            entry
        };
        secondaries.iter().zip(sections).map(append).collect()
    }
}

impl Class {
    fn table_entry(&self, offset: usize) -> &'static Method {
        // SAFETY: offsets come from this class's own tables.
        unsafe { *((self.address() + VTABLE_OFFSET + offset) as *const &'static Method) }
    }

    /// Without the sections for interfaces.
    pub(super) fn vtable(&self) -> &'static [&'static Method] {
        // SAFETY: the vtable has an entry for each signature.
        unsafe {
            std::slice::from_raw_parts((self.address() + VTABLE_OFFSET) as *const _, self.relations.signatures.len())
        }
    }

    /// The method that a call of `resolved` runs for a receiver of this class.
    pub fn select(&'static self, resolved: &'static Method) -> Result<&'static Method, Failure> {
        let holder = resolved.class();
        let offset = resolved.dispatch_index() as usize * WORD;
        if !self.is_subtype_of(holder) {
            let message = format!("Class {self} does not implement the requested interface {holder}");
            return Err(Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, message));
        } else if resolved.is_statically_bound() {
            return Ok(resolved);
        }
        let section = self.secondary(holder).filter(|_| holder.is_interface()).map_or(0, |entry| entry.methods);
        match self.table_entry(section as usize + offset) {
            selected if selected != globals().unresolved_dispatch.target() => Ok(selected),
            _ => {
                let found = Method::describe(format_args!("{self}."), resolved.name(), resolved.descriptor());
                Err(Failure::new(errors::ILLEGAL_ACCESS, format!("'{found}'")))
            }
        }
    }
}

impl Method {
    /// The slot for an `invokevirtual` that named this method through `class`.
    pub fn virtual_word(&'static self, class: &Class) -> u64 {
        let signature = Signature::of(self);
        let index = match self.class().is_interface() {
            true => class.vtable().iter().skip(1).rposition(|entry| signature.matches(entry)).map(|index| index + 1),
            false => (!self.is_statically_bound()).then_some(self.dispatch_index() as usize),
        };
        index.map_or_else(
            || self.direct_word(),
            |index| virtual_dispatch(CLASS_MASK, (VTABLE_OFFSET + index * WORD) as i32),
        )
    }

    pub(crate) fn direct_word(&self) -> u64 {
        let offset = (&raw const self.this) as isize - vm().metadata.space.start(Area::Class) as isize;
        virtual_dispatch(0, offset as i32)
    }

    /// The slot for an `invokeinterface`. A class's private method has none.
    pub fn interface_word(&self) -> Option<u64> {
        let interface = if self.class().is_interface() { self.class().id() } else { 0 };
        self.has_entry().then(|| interface_dispatch(interface, self.dispatch_index() * WORD as u32))
    }
}
