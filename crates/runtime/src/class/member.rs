//! Fields and methods, and their lookup by name and descriptor.
//!
//! Names stay in the class's bytes. A member carries a hash of its signature instead of interned symbols, so loading
//! a class touches no shared table.

use super::Class;
use crate::execution::linkage::Linkage;
use crate::metadata::{Link, hash, record_identity};
use crate::{dotted, text};
use abi::MethodHead;
use classfile::{Code, FieldInfo, Kind, MethodInfo, access, descriptor};
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

#[repr(C)]
pub struct Field {
    pub(super) class: Link<Class>,
    pub info: FieldInfo,
    pub(super) signature: u32,
    /// In an instance, or in the mirror for a static field.
    pub offset: u32,
    pub kind: Kind,
}

/// What the VM knows about a method beyond its access flags.
pub struct MethodFlags;

impl MethodFlags {
    pub const CALLER_SENSITIVE: u16 = 1;
    /// Left out of stack traces.
    pub const HIDDEN: u16 = 1 << 1;
    pub const LAMBDA_FORM: u16 = 1 << 2;
    /// Accesses memory of a scope that another thread may close.
    pub const SCOPED: u16 = 1 << 3;
    /// Must not be interrupted by a stack overflow.
    pub const RESERVED_STACK: u16 = 1 << 4;
    /// Stands in a vtable for several default methods that conflict.
    pub const CONFLICT: u16 = 1 << 5;
    /// A method-handle primitive, specialized to a number of arguments.
    pub const LINKER: u16 = 1 << 6;
}

#[repr(C)]
#[derive(Default)]
pub struct Method {
    pub head: MethodHead,
    pub(crate) class: Link<Class>,
    /// This record's own address, for a dispatch word that selects it directly.
    pub(crate) this: Link<Method>,
    pub(crate) signature: u32,
    /// Its index in the vtable or, in an interface, among the methods that can be dispatched to.
    pub(crate) dispatch_index: AtomicU32,
    /// Its index in the class file.
    pub index: u16,
    pub access: u16,
    pub flags: u16,
    pub result_kind: Kind,
}

record_identity!(Field, Method);

/// The lowest bit is left for vtables.
pub(super) fn signature(name: &[u8], descriptor: &[u8]) -> u32 {
    hash(&[name, descriptor]) as u32 & !1
}

/// A field descriptor as source code spells the type.
pub fn java_type(descriptor: &[u8]) -> String {
    match descriptor {
        [b'[', component @ ..] => java_type(component) + "[]",
        [b'L', name @ .., b';'] => dotted(name),
        _ => Kind::of(descriptor).java_name().to_owned(),
    }
}

impl Field {
    pub fn class(&self) -> &'static Class {
        self.class.target()
    }

    pub fn name(&self) -> &'static [u8] {
        self.class().pool().utf8(self.info.name)
    }

    pub fn descriptor(&self) -> &'static [u8] {
        self.class().pool().utf8(self.info.descriptor)
    }

    pub fn has(&self, flag: u16) -> bool {
        self.info.access & flag != 0
    }

    pub fn is_static(&self) -> bool {
        self.has(access::STATIC)
    }

    /// Whether not even reflection may change it.
    pub fn is_trusted_final(&self) -> bool {
        self.has(access::FINAL) && (self.is_static() || self.class().is_hidden || self.class().is_record())
    }

    pub fn index(&self) -> usize {
        (self.address() - self.class().fields.as_ptr() as usize) / size_of::<Self>()
    }
}

impl Method {
    #[inline]
    pub fn class(&self) -> &'static Class {
        self.class.target()
    }

    pub fn info(&self) -> &'static MethodInfo {
        &self.class().file.method_infos[usize::from(self.index)]
    }

    pub fn name(&self) -> &'static [u8] {
        self.class().pool().utf8(self.info().name)
    }

    pub fn descriptor(&self) -> &'static [u8] {
        self.class().pool().utf8(self.info().descriptor)
    }

    /// The locals that the parameters and the receiver take.
    pub fn argument_slots(&self) -> usize {
        classfile::descriptor::parameter_slots(self.descriptor()) + usize::from(!self.is_static())
    }

    /// The code as it runs, which has its subroutines inlined once compiled.
    pub fn code(&self) -> Option<Code<'static>> {
        self.linkage().map_or_else(|| self.class().attribute(self.info().code).map(Code::new), Linkage::code)
    }

    #[inline]
    pub fn linkage(&self) -> Option<&'static Linkage> {
        // SAFETY: only the compiler's installation sets it, in this method's unit.
        unsafe { Linkage::at(self.head.linkage.load(Ordering::Acquire)) }
    }

    #[inline]
    pub fn has(&self, flag: u16) -> bool {
        self.access & flag != 0
    }

    #[inline]
    pub fn is(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    pub fn is_static(&self) -> bool {
        self.has(access::STATIC)
    }

    pub fn is_constructor(&self) -> bool {
        self.name() == b"<init>"
    }

    /// Whether a receiver's class selects among this method and its overriders.
    pub fn is_dispatched(&self) -> bool {
        self.has_entry() && !self.has(access::PRIVATE)
    }

    /// Whether it has a place in a vtable or in an interface's table, as an interface's private methods do too.
    pub(super) fn has_entry(&self) -> bool {
        self.dispatch_index() != u32::MAX
    }

    pub(crate) fn dispatch_index(&self) -> u32 {
        self.dispatch_index.load(Ordering::Relaxed)
    }

    /// Whether every receiver selects this method.
    pub fn is_statically_bound(&self) -> bool {
        !self.is_dispatched() || self.has(access::FINAL) || self.class().is_final()
    }

    pub fn is_signature_polymorphic(&self) -> bool {
        self.access & (access::NATIVE | access::VARARGS) == access::NATIVE | access::VARARGS
            && matches!(self.class().name, b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle")
    }

    /// Whether it only passes a call on, so that its caller counts as the caller.
    pub fn is_transparent(&self) -> bool {
        self.is(MethodFlags::LAMBDA_FORM)
            || crate::known::method_accessor::CLASS.includes(self.class())
            || self.is_named("java/lang/reflect/Method", "invoke")
    }

    pub fn is_named(&self, class: &str, name: &str) -> bool {
        self.class().name == class.as_bytes() && self.name() == name.as_bytes()
    }

    /// A method reference as error messages spell it: `int a.B.c(long, char[])`.
    pub fn describe(class: impl fmt::Display, name: &[u8], descriptor: &[u8]) -> String {
        let parameters: Vec<_> = descriptor::parameters(descriptor).map(java_type).collect();
        format!("{} {class}{}({})", java_type(descriptor::result(descriptor)), text(name), parameters.join(", "))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&Self::describe(format_args!("{}.", self.class()), self.name(), self.descriptor()))
    }
}

/// Builds the table that [`Class::declared_method`] searches.
pub(super) fn method_table(methods: &[Method]) -> Vec<u16> {
    let mut table = vec![0; (methods.len() * 3 / 2 + 1).next_power_of_two()];
    let mask = table.len() - 1;
    for method in methods {
        if let Some(free) = (method.signature as usize / 2..).find(|index| table[index & mask] == 0) {
            table[free & mask] = method.index + 1;
        }
    }
    table
}

/// A member's name and descriptor, hashed once for a search through many classes.
#[derive(Clone, Copy)]
pub struct Signature<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub(super) hash: u32,
}

impl<'a> Signature<'a> {
    pub fn new(name: &'a [u8], descriptor: &'a [u8]) -> Self {
        Self { name, descriptor, hash: signature(name, descriptor) }
    }

    pub fn of(method: &Method) -> Self {
        Self { name: method.name(), descriptor: method.descriptor(), hash: method.signature }
    }

    pub(super) fn matches(&self, method: &Method) -> bool {
        method.signature == self.hash && method.name() == self.name && method.descriptor() == self.descriptor
    }
}

impl Class {
    pub fn declared_method(&self, signature: Signature) -> Option<&'static Method> {
        let table = self.file.method_table;
        let mask = table.len().checked_sub(1)?;
        let indices = (signature.hash as usize / 2..).map_while(|index| table[index & mask].checked_sub(1));
        indices.map(|index| &self.methods[usize::from(index)]).find(|method| signature.matches(method))
    }

    /// Searches this class and its superclasses.
    pub fn inherited_method(&'static self, signature: Signature) -> Option<&'static Method> {
        self.lineage().find_map(|class| class.declared_method(signature))
    }

    /// Searches the superclasses, and then the interfaces.
    pub fn find_method(&'static self, signature: Signature) -> Option<&'static Method> {
        self.inherited_method(signature).or_else(|| {
            let candidates = super::most_specific(self.all_interfaces(), signature);
            candidates.iter().find(|method| !method.has(access::ABSTRACT)).or(candidates.first()).copied()
        })
    }

    /// Searches in the order of JVMS 5.4.3.2.
    pub fn find_field(&self, signature: Signature) -> Option<&'static Field> {
        let mut supertypes = self.relations.interfaces.iter().copied().chain(self.parent);
        self.declared_field(signature).or_else(|| supertypes.find_map(|class| class.find_field(signature)))
    }

    pub fn declared_field(&self, signature: Signature) -> Option<&'static Field> {
        self.fields.iter().find(|field| {
            field.signature == signature.hash
                && field.name() == signature.name
                && field.descriptor() == signature.descriptor
        })
    }

    /// A field that this class declares, whatever its type.
    pub fn field_named(&self, name: &[u8]) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.name() == name)
    }
}
