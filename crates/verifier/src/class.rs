//! The class being verified: its constants, and how types relate as seen from it.

use classfile::{ClassFile, ConstantPool, MemberRef, mutf8, tag};

use crate::types::Type;
use crate::{Checked, Hierarchy, require};

pub(crate) struct Class<'a> {
    pub file: &'a ClassFile,
    pub pool: ConstantPool<'a>,
    pub name: &'a [u8],
    hierarchy: &'a mut dyn Hierarchy,
}

impl<'a> Class<'a> {
    pub fn new(bytes: &'a [u8], file: &'a ClassFile, hierarchy: &'a mut dyn Hierarchy) -> Self {
        let pool = file.pool(bytes);
        Class { file, pool, name: pool.class_name(file.this_class), hierarchy }
    }

    pub fn own_type(&self) -> Type<'a> {
        Type::class(self.name)
    }

    pub fn shown_name(&self) -> String {
        mutf8::to_string(self.name).replace('/', ".")
    }

    pub fn is_self_or_superclass(&self, name: &[u8]) -> bool {
        name == self.name || (self.file.super_class != 0 && name == self.pool.class_name(self.file.super_class))
    }

    pub fn is_interface(&mut self, name: &[u8]) -> Checked<bool> {
        Ok(self.hierarchy.is_interface(name)?)
    }

    pub fn is_direct_interface(&self, name: &[u8]) -> bool {
        self.file.interfaces.iter().any(|&interface| self.pool.class_name(interface) == name)
    }

    pub fn declares_field(&self, field: MemberRef) -> bool {
        let mut declared =
            self.file.fields.iter().map(|own| (self.pool.utf8(own.name), self.pool.utf8(own.descriptor)));
        field.class == self.name && declared.any(|own| own == (field.name, field.descriptor))
    }

    /// Checks that an instruction's operand is a constant with one of the `tags`.
    pub fn constant(&self, index: u16, tags: &[u8]) -> Checked {
        let in_range = index != 0 && usize::from(index) < self.pool.len();
        require!(in_range, "Illegal constant pool index {index} in class {}", self.shown_name());
        let suits = tags.contains(&self.pool.tag(index));
        require!(suits, "Illegal type at constant pool entry {index} in class {}", self.shown_name());
        Ok(())
    }

    pub fn class_constant(&self, index: u16) -> Checked<Type<'a>> {
        self.constant(index, &[tag::CLASS])?;
        Ok(Type::named(self.pool.class_name(index)))
    }

    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Checked<bool> {
        if from == to || to == Type::Top { Ok(true) } else { self.is_proper_subtype(from, to) }
    }

    fn is_proper_subtype(&mut self, mut from: Type, mut to: Type) -> Checked<bool> {
        while let Some(components) = from.reference_component().zip(to.reference_component()) {
            (from, to) = components;
        }
        Ok(match (from, to) {
            (Type::Null, Type::Object { .. } | Type::PrimitiveArray { .. }) => true,
            (Type::Object { .. } | Type::PrimitiveArray { .. }, Type::OBJECT) => true,
            // Any class passes for any interface: calls check their receiver at run time.
            (Type::Object { name, dimensions: 0 }, Type::Object { name: target, dimensions: 0 }) => {
                self.hierarchy.is_interface(target)? || self.hierarchy.is_subclass(name, target)?
            }
            (_, Type::Object { name, dimensions: 0 }) if from.is_array() => {
                self.hierarchy.is_interface(name)? && matches!(name, b"java/lang/Cloneable" | b"java/io/Serializable")
            }
            _ => false,
        })
    }

    /// A protected member from another package is accessible only through this class and its subclasses.
    pub fn may_access(&mut self, member: MemberRef, receiver: Type) -> Checked<bool> {
        let MemberRef { class, name, descriptor, .. } = member;
        if receiver == self.own_type()
            || class == self.name
            || class.starts_with(b"[")
            || !self.hierarchy.is_protected_elsewhere(class, name, descriptor, descriptor.starts_with(b"("))?
        {
            return Ok(true);
        }
        // Arrays make `clone` public.
        if receiver.is_array() && Type::class(class) == Type::OBJECT && name == b"clone" {
            return Ok(true);
        }
        Ok(receiver != Type::OBJECT && self.is_assignable(receiver, self.own_type())?)
    }
}
