//! The plain data that parsing yields, in which a `u16` that names something is a pool index and 0 means absent.

use crate::ConstantPool;

/// A byte range of the class file; for an attribute, its body. A `start` of 0 means absent.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline]
    pub fn of(self, bytes: &[u8]) -> Option<&[u8]> {
        if self.start == 0 { None } else { bytes.get(self.start as usize..)?.get(..self.len as usize) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ClassFile {
    pub minor: u16,
    pub major: u16,
    /// The position of each pool entry's tag, or 0 for an unusable entry.
    pub pool_offsets: Vec<u32>,
    pub access: u16,
    pub this_class: u16,
    pub super_class: u16,
    pub interfaces: Vec<u16>,
    pub fields: Vec<FieldInfo>,
    pub methods: Vec<MethodInfo>,
    pub attributes: ClassAttributes,
}

impl ClassFile {
    /// The constant pool, given the bytes that this class was parsed from.
    #[inline]
    pub fn pool<'a>(&'a self, bytes: &'a [u8]) -> ConstantPool<'a> {
        ConstantPool::new(bytes, &self.pool_offsets)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FieldInfo {
    pub access: u16,
    pub name: u16,
    pub descriptor: u16,
    /// Only static fields have one.
    pub constant_value: u16,
    pub signature: u16,
    pub annotations: Span,
    pub type_annotations: Span,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MethodInfo {
    pub access: u16,
    pub name: u16,
    pub descriptor: u16,
    pub signature: u16,
    pub code: Span,
    pub exceptions: Span,
    /// The `MethodParameters` attribute.
    pub parameters: Span,
    pub annotations: Span,
    pub parameter_annotations: Span,
    pub annotation_default: Span,
    pub type_annotations: Span,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct ClassAttributes {
    pub source_file: u16,
    pub signature: u16,
    pub nest_host: u16,
    pub inner_classes: Span,
    pub enclosing_method: Span,
    pub bootstrap_methods: Span,
    pub nest_members: Span,
    pub permitted_subclasses: Span,
    pub record: Span,
    pub annotations: Span,
    pub type_annotations: Span,
    pub source_debug_extension: Span,
}
