//! The records of classes and their members.

pub mod access;
mod array;
mod build;
mod fields;
mod initialize;
mod member;
pub mod memo;
mod mirror;
mod questions;
pub mod redefine;
mod supertypes;
mod verify;
mod vtable;

pub(crate) use array::create_primitives;
pub(crate) use build::{Blueprint, build};
pub use initialize::State;
pub use member::{Field, Method, MethodFlags, Signature, java_type};
pub(crate) use mirror::{attach_base_module, create_early_mirrors, create_mirror};
pub(crate) use vtable::most_specific;

use crate::loading::module::{Module, Package};
use crate::metadata::{Area, Link, Named, Unit, record_identity};
use crate::{Loader, Raw, globals, text};
use abi::VTABLE_OFFSET;
use classfile::{ClassAttributes, ConstantPool, InnerClass, Kind, MethodInfo, Span, access as flags, attribute};
use heap::{Layout, Shape};
use std::fmt;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize, Ordering::Relaxed};

/// What follows from a class's bytes alone. Arrays and primitives have an empty one, but for the name.
#[repr(C)]
#[derive(Default)]
pub struct ClassFile {
    pub bytes: &'static [u8],
    pub pool_offsets: &'static [u32],
    pub method_infos: &'static [MethodInfo],
    /// A hash table of method indices plus one, by name and descriptor.
    method_table: &'static [u16],
    pub memo: Option<&'static memo::Memo>,
    pub attributes: ClassAttributes,
    pub this_class: u16,
    pub major: u16,
    pub minor: u16,
}

/// What linking to other classes has added, apart from what is read often.
#[repr(C)]
#[derive(Default)]
pub struct Relations {
    pub interfaces: &'static [&'static Class],
    /// For each vtable entry, its method's signature hash. The lowest bit is set if any package can override it.
    signatures: &'static [u32],
    /// Where a subclass's fields can start.
    fields_end: u32,
    static_references: u32,
    statics_size: u32,
    /// What `Class.getModifiers` answers.
    pub modifiers: u16,
    history: Link<redefine::History>,
}

/// A class, an interface, an array class or a primitive type. Its vtable follows it.
#[repr(C)]
pub struct Class {
    pub layout: Layout,
    /// The internal name; a descriptor for an array, and the keyword for a primitive.
    pub name: &'static [u8],
    pub parent: Option<&'static Class>,
    pub loader: &'static Loader,
    pub unit: &'static Unit,
    /// That of the element for an array; `java.lang` for a primitive.
    pub package: &'static Package,
    pub file: &'static ClassFile,
    pub relations: &'static Relations,
    pub fields: &'static [Field],
    pub methods: &'static [Method],
    pub(crate) array: Link<Class>,
    /// The previous class of the unit.
    pub(crate) older: Link<Class>,
    pub(crate) nest_host: Link<Class>,
    /// The first of the constant pool's resolved entries, allocated when first needed.
    resolved: Link<AtomicUsize>,
    /// While initializing, the lock id of the thread that does it; after a failure, a cell with the error.
    initialization: AtomicUsize,
    state: AtomicU8,
    /// The kind of a variable of this type.
    pub kind: Kind,
    /// The flags in the class file.
    pub access: u16,
    pub is_hidden: bool,
    pub has_finalizer: bool,
    /// Whether this is an interface with an instance method that has a body.
    pub(crate) has_defaults: bool,
    /// Whether the class is exempt from verification.
    pub is_trusted: bool,
}

const _: () = assert!(size_of::<Class>() <= VTABLE_OFFSET);
record_identity!(Class);

impl Named for Class {
    fn name(&self) -> &[u8] {
        self.name
    }
}

impl fmt::Display for Class {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&text(&self.java_name()))
    }
}

impl Class {
    /// As `Class.getName` spells it.
    pub fn java_name(&self) -> Vec<u8> {
        let mut name: Vec<_> = self.name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        if let Some(suffix) = memchr::memrchr(b'+', &name).filter(|_| self.element().is_hidden) {
            name[suffix] = b'/';
        }
        name
    }

    #[inline]
    pub fn id(&self) -> u32 {
        self.layout.head.id
    }

    pub fn primitive(kind: Kind) -> &'static Self {
        globals().primitives[kind as usize].target()
    }

    #[inline]
    pub fn mirror(&self) -> Raw<'static> {
        // SAFETY: a mirror is fixed, and lives as long as its class.
        unsafe { Raw::from_bits(self.layout.head.mirror.load(Relaxed)) }.expect("a class has a mirror")
    }

    #[inline]
    pub fn pool(&self) -> ConstantPool<'static> {
        ConstantPool::new(self.file.bytes, self.file.pool_offsets)
    }

    /// The body of an attribute.
    pub fn attribute(&self, span: Span) -> Option<&'static [u8]> {
        span.of(self.file.bytes)
    }

    /// A `Utf8` constant that an attribute may name.
    pub fn optional_text(&self, index: u16) -> Option<&'static [u8]> {
        (index != 0).then(|| self.pool().utf8(index))
    }

    pub fn module(&self) -> &'static Module {
        self.package.module
    }

    #[inline]
    pub fn is_array(&self) -> bool {
        matches!(self.layout.shape, Shape::PrimitiveArray | Shape::ObjectArray)
    }

    pub fn is_primitive(&self) -> bool {
        self.kind != Kind::Reference
    }

    pub fn is_interface(&self) -> bool {
        self.access & flags::INTERFACE != 0
    }

    /// True of interfaces, arrays and primitives too.
    pub fn is_abstract(&self) -> bool {
        self.access & (flags::ABSTRACT | flags::INTERFACE) != 0
    }

    pub fn is_public(&self) -> bool {
        self.access & flags::PUBLIC != 0
    }

    pub fn is_final(&self) -> bool {
        self.access & flags::FINAL != 0
    }

    pub fn may_have_subroutines(&self) -> bool {
        self.file.major < 51
    }

    pub fn is_record(&self) -> bool {
        self.is_final()
            && self.file.attributes.record.start != 0
            && self.parent.is_some_and(|parent| crate::known::record::CLASS.is(parent))
    }

    pub fn component(&self) -> Option<&'static Self> {
        // SAFETY: the field is 0 or the component's address, which outlives its array class.
        unsafe { Self::at(self.layout.head.component) }
    }

    /// The innermost component, or this class if it is no array.
    pub fn element(&self) -> &Self {
        self.component().map_or(self, Self::element)
    }

    /// This class and its superclasses, nearest first.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |class| class.parent)
    }

    pub fn descriptor(&self) -> Vec<u8> {
        match self.kind {
            _ if self.is_array() => self.name.to_vec(),
            Kind::Reference => [b"L", self.name, b";"].concat(),
            kind => vec![kind.descriptor_char()],
        }
    }

    /// As source code spells it.
    pub fn type_name(&self) -> String {
        self.component().map_or_else(|| self.to_string(), |component| component.type_name() + "[]")
    }

    pub fn inner_classes(&self) -> impl Iterator<Item = InnerClass> + use<> {
        self.attribute(self.file.attributes.inner_classes).into_iter().flat_map(attribute::inner_classes)
    }

    /// The constant-pool indices in an attribute that lists classes.
    pub fn listed_classes(&self, span: Span) -> impl Iterator<Item = u16> + use<> {
        self.attribute(span).into_iter().flat_map(attribute::indices)
    }

    /// The entry for this class in its own `InnerClasses` attribute.
    pub fn own_inner_entry(&self) -> Option<InnerClass> {
        own_inner_entry(self.file)
    }

    /// What each constant-pool entry has been resolved to, if any has.
    #[inline]
    pub(crate) fn resolved_entries(&self) -> Option<&'static [AtomicUsize]> {
        // SAFETY: `resolved_entry` allocated that many.
        self.resolved.get().map(|first| unsafe { std::slice::from_raw_parts(first, self.file.pool_offsets.len()) })
    }

    pub(crate) fn resolved_entry(&self, index: u16) -> &'static AtomicUsize {
        if self.resolved.get().is_none() {
            let entries =
                self.unit.store_all(Area::Mutable, self.file.pool_offsets.iter().map(|_| AtomicUsize::new(0)));
            self.resolved.set_once(&entries[0]);
        }
        &self.resolved_entries().unwrap_or_default()[usize::from(index)]
    }

    /// The cell that holds the mirror.
    pub(crate) fn mirror_cell(&'static self) -> &'static AtomicU32 {
        &self.layout.head.mirror
    }
}

fn own_inner_entry(file: &ClassFile) -> Option<InnerClass> {
    let pool = ConstantPool::new(file.bytes, file.pool_offsets);
    attribute::inner_classes(file.attributes.inner_classes.of(file.bytes)?)
        .find(|entry| entry.inner != 0 && pool.class_name(entry.inner) == pool.class_name(file.this_class))
}
