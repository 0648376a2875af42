//! Gives a loaded class's methods new code.
//!
//! The new bytes become a *revision*: a record with the class's id, mirror and fields, but with methods and a constant
//! pool of its own. Each changed method's entry then forwards to the revision's. Frames that are running keep their
//! old code, and objects, vtables and resolved references never learn of the change.

use super::build::{Blueprint, build_revision};
use super::{Class, Field, Method, Signature, verify};
use crate::locks::{Mutex, Rank};
use crate::metadata::Area;
use crate::objects::reflection::{FIELD_MODIFIERS, METHOD_MODIFIERS};
use crate::thread::safepoint;
use crate::{Thread, vm};
use classfile::{ClassAttributes, ClassFile, Code, ConstantPool, FieldInfo, ParseError, ParseOptions, Span, attribute};
use std::sync::atomic::Ordering::Release;

/// What agents have done to a class.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    /// The bytes that a retransformation starts from.
    base: &'static [u8],
    /// The newest revision.
    latest: Option<&'static Class>,
    field_infos: &'static [FieldInfo],
    /// The constants that only revisions' annotations name, each as a revision and an index in its pool. Reflection
    /// numbers them on from the end of the original pool, so annotations that it has handed out stay right.
    added_constants: &'static [(&'static Class, u16)],
    /// For each of the class's own methods, what runs in its place.
    replacements: &'static [Option<&'static Method>],
}

/// Why new bytes are refused, by JVMTI's error numbers.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    Malformed = 60,
    Unverifiable = 62,
    MethodAdded = 63,
    FieldsChanged = 64,
    HierarchyChanged = 66,
    MethodDeleted = 67,
    UnsupportedVersion = 68,
    NameChanged = 69,
    ModifiersChanged = 70,
    MethodModifiersChanged = 71,
    AttributeChanged = 72,
    Unmodifiable = 79,
}

/// A checked redefinition that has not taken effect.
pub struct Revision {
    class: &'static Class,
    history: History,
}

/// Keeps a change of a class's history whole.
static REVISING: Mutex<()> = Mutex::new(Rank::Definition, ());

fn require(condition: bool, refusal: Refusal) -> Result<(), Refusal> {
    condition.then_some(()).ok_or(refusal)
}

/// The names in the attributes that tie a class to others, or to its fields.
fn ties<'a>(bytes: &'a [u8], pool: ConstantPool<'a>, attributes: ClassAttributes) -> [Vec<&'a [u8]>; 4] {
    let listed = |span: Span| {
        let mut names: Vec<_> =
            span.of(bytes).into_iter().flat_map(attribute::indices).map(|index| pool.class_name(index)).collect();
        names.sort_unstable();
        names
    };
    let host = (attributes.nest_host != 0).then(|| pool.class_name(attributes.nest_host));
    let components =
        (attributes.record.start != 0).then(|| attribute::record_components(bytes, attributes.record, pool));
    let components = components.into_iter().flatten().flat_map(|it| [it.name, it.descriptor, it.signature]);
    let components = components.map(|index| pool.checked_utf8(index).unwrap_or_default());
    [
        host.into_iter().collect(),
        listed(attributes.nest_members),
        listed(attributes.permitted_subclasses),
        components.collect(),
    ]
}

impl Class {
    /// The class itself, if this record is one of its revisions.
    #[inline]
    pub fn original(&self) -> &'static Self {
        // SAFETY: an id is the offset of a class, which outlives its revisions.
        unsafe { &*((vm().metadata.space.start(Area::Class) + self.id() as usize) as *const Self) }
    }

    /// The record that has the class's newest bytes.
    #[inline]
    pub fn latest(&'static self) -> &'static Self {
        self.relations.history.get().and_then(|history| history.latest).unwrap_or(self)
    }

    fn history(&self) -> History {
        self.relations.history.get().copied().unwrap_or_default()
    }

    /// The record whose pool has the constant that an annotation names, with its index there.
    pub fn annotation_constant(&'static self, index: u16) -> Option<(&'static Self, u16)> {
        match usize::from(index).checked_sub(self.pool().len()) {
            Some(added) => self.history().added_constants.get(added).copied(),
            None => Some((self, index)),
        }
    }

    /// Renumbers the constants in the annotations of new bytes, and returns the old numbers of those that it adds.
    fn renumber_annotations(&self, bytes: &[u8], parsed: &ClassFile) -> Result<(Vec<u8>, Vec<u16>), Refusal> {
        let (pool, own, earlier) = (parsed.pool(bytes), self.pool(), self.history().added_constants);
        let mut known: Vec<_> = (0..own.len() as u16).map(|index| own.get(index)).collect();
        known.extend(earlier.iter().map(|&(revision, index)| revision.pool().get(index)));
        let (mut renumbered, mut added) = (bytes.to_vec(), Vec::new());
        for position in classfile::constants_of_annotations(bytes, parsed) {
            let index = u16::from_be_bytes([bytes[position], bytes[position + 1]]);
            let constant = pool.get(index);
            let number = known.iter().position(|other| *other == constant).unwrap_or_else(|| {
                added.push(index);
                known.push(constant);
                known.len() - 1
            });
            let number = u16::try_from(number).map_err(|_| Refusal::Malformed)?;
            renumbered[position..position + 2].copy_from_slice(&number.to_be_bytes());
        }
        Ok((renumbered, added))
    }

    pub fn is_modifiable(&self) -> bool {
        // The VM finds the edges of continuations by the methods of this class.
        !(self.is_array() || self.is_primitive() || self.is_hidden || crate::known::continuation::CLASS.is(self))
    }

    /// The bytes that a retransformation starts from.
    pub fn base_bytes(&self) -> &'static [u8] {
        self.relations.history.get().map_or(self.file.bytes, |history| history.base)
    }

    /// Keeps the bytes that the class had before the transformations that can be redone.
    pub fn keep_base_bytes(&self, bytes: &[u8]) {
        let _guard = REVISING.lock();
        let history = History { base: self.unit.copy(bytes), ..self.history() };
        self.relations.history.set(Some(self.unit.store(Area::Constant, history)));
    }

    fn check_shape(&self, bytes: &[u8], parsed: &ClassFile) -> Result<(), Refusal> {
        let pool = parsed.pool(bytes);
        require(pool.class_name(parsed.this_class) == self.name, Refusal::NameChanged)?;
        let supertypes = Some(&parsed.super_class).filter(|&&index| index != 0).into_iter().chain(&parsed.interfaces);
        let own_supertypes = self.parent.iter().chain(self.relations.interfaces).map(|class| class.name);
        require(supertypes.map(|&index| pool.class_name(index)).eq(own_supertypes), Refusal::HierarchyChanged)?;
        require(parsed.access == self.access, Refusal::ModifiersChanged)?;
        let own_ties = ties(self.file.bytes, self.pool(), self.file.attributes);
        require(ties(bytes, pool, parsed.attributes) == own_ties, Refusal::AttributeChanged)?;
        let fields =
            parsed.fields.iter().map(|it| (pool.utf8(it.name), pool.utf8(it.descriptor), it.access & FIELD_MODIFIERS));
        let own_fields = self.fields.iter().map(|it| (it.name(), it.descriptor(), it.info.access & FIELD_MODIFIERS));
        require(fields.eq(own_fields), Refusal::FieldsChanged)?;
        for info in &parsed.methods {
            let own = self.declared_method(Signature::new(pool.utf8(info.name), pool.utf8(info.descriptor)));
            let changes = own.ok_or(Refusal::MethodAdded)?.access ^ info.access;
            require(changes & METHOD_MODIFIERS == 0, Refusal::MethodModifiersChanged)?;
        }
        require(parsed.methods.len() == self.methods.len(), Refusal::MethodDeleted)
    }

    /// Checks and verifies new bytes. `base` is what a later retransformation will start from.
    pub fn revise(&'static self, thread: &mut Thread, bytes: &[u8], base: &[u8]) -> Result<Revision, Refusal> {
        require(self.is_modifiable(), Refusal::Unmodifiable)?;
        let options = ParseOptions {
            trusted: false,
            max_major: vm().jdk.feature + 44,
            preview: vm().options.enable_preview,
            name: None,
        };
        let parsed = classfile::parse(bytes, options).map_err(|error| match error {
            ParseError::UnsupportedVersion(_) => Refusal::UnsupportedVersion,
            _ => Refusal::Malformed,
        })?;
        self.check_shape(bytes, &parsed)?;
        let (renumbered, added) = self.renumber_annotations(bytes, &parsed)?;
        let bytes = self.unit.copy(&renumbered);
        let revision = build_revision(
            self,
            &Blueprint {
                bytes,
                parsed: &parsed,
                name: self.name,
                parent: self.parent,
                interfaces: self.relations.interfaces,
                loader: self.loader,
                unit: self.unit,
                package: self.package,
                is_hidden: false,
                is_trusted: self.is_trusted,
                is_privileged: self.loader.is_privileged,
                memo: None,
            },
        );
        let verified = self.link(thread).and_then(|()| self.nest_host(thread)).and_then(|host| {
            revision.nest_host.set(Some(host));
            if vm().options.verify == options::Verify::None { Ok(()) } else { verify::verify(thread, revision) }
        });
        verified.map_err(|_| (thread.take_exception(), Refusal::Unverifiable).1)?;

        // Tools add constants at the end of the pool, so a method that they leave alone keeps its bytes.
        let (old, new) = (self.pool(), revision.pool());
        let extends_pool =
            (0..old.len() as u16).all(|index| old.tag(index) == new.tag(index) && old.get(index) == new.get(index));
        let bootstraps =
            |class: &Class| class.attribute(class.file.attributes.bootstrap_methods).map_or(&[][..], |body| &body[2..]);
        let extends_pool = extends_pool && bootstraps(revision).starts_with(bootstraps(self));
        let replacement = |method: &Method| {
            let [old, new] = [Some(method), revision.declared_method(Signature::of(method))];
            let code = |method: Option<&Method>| method.and_then(|method| method.class().attribute(method.info().code));
            revision
                .declared_method(Signature::of(method))
                .filter(|_| code(old).is_some() && (!extends_pool || code(old) != code(new)))
        };
        let replacements = self.unit.store_all(Area::Constant, self.methods.iter().map(replacement));
        let base = match self.base_bytes() {
            earlier if earlier == base => earlier,
            _ if base == bytes => bytes,
            _ => self.unit.copy(base),
        };
        let added = added.into_iter().map(|index| (revision, index));
        let added_constants =
            self.unit.copy(&self.history().added_constants.iter().copied().chain(added).collect::<Vec<_>>());
        let field_infos = self.unit.copy(&parsed.fields);
        Ok(Revision {
            class: self,
            history: History { base, latest: Some(revision), field_infos, added_constants, replacements },
        })
    }
}

impl Field {
    /// The record that has the class's newest bytes, and what those say of this field.
    pub fn latest(&'static self) -> (&'static Class, &'static FieldInfo) {
        (self.class().latest(), self.class().history().field_infos.get(self.index()).unwrap_or(&self.info))
    }
}

impl Method {
    fn version_in(&'static self, class: &'static Class) -> &'static Self {
        (class != self.class()).then(|| class.declared_method(Signature::of(self))).flatten().unwrap_or(self)
    }

    /// The record that calls and reflection refer to.
    pub fn original(&'static self) -> &'static Self {
        self.version_in(self.class().original())
    }

    #[inline]
    pub fn latest(&'static self) -> &'static Self {
        self.version_in(self.class().latest())
    }

    /// Whether a redefinition has given the method other instructions.
    pub fn is_obsolete(&'static self) -> bool {
        let version =
            |method: &Self| Some((method.class().pool(), Code::new(method.class().attribute(method.info().code)?)));
        let latest = self.latest();
        latest != self
            && version(self).zip(version(latest)).is_some_and(|(old, new)| !classfile::are_equivalent(old, new))
    }

    /// The method that runs in this one's place, if its class has been redefined.
    pub fn replacement(&self) -> Option<&'static Self> {
        let class = self.class.get()?;
        let replacement = *class.relations.history.get()?.replacements.get(usize::from(self.index))?;
        // A revision shares the history of its class.
        replacement.filter(|_| *self == class.original().methods[usize::from(self.index)])
    }
}

/// Makes all the revisions take effect at one moment.
pub fn install(thread: &mut Thread, revisions: Vec<Revision>) {
    let _world = safepoint::stop(thread);
    for Revision { class, history } in revisions {
        crate::execution::tiers::note_redefinition(class);
        let were_replaced: Vec<_> = class.methods.iter().map(|method| method.replacement().is_some()).collect();
        class.relations.history.set(Some(class.unit.store(Area::Constant, history)));
        // That empties the class library's caches of members and annotations.
        if let Some(count) = class.mirror().class().field_named(b"classRedefinedCount").map(|it| it.offset as usize) {
            class.mirror().write(count, class.mirror().read::<i32>(count).wrapping_add(1));
        }
        for (method, was_replaced) in class.methods.iter().zip(were_replaced) {
            match method.replacement() {
                Some(new) => method.head.entry.store(class.unit.install_code(&masm::forwarder(new.address())), Release),
                None if was_replaced => method.close_entry(),
                None => {}
            }
        }
    }
}
