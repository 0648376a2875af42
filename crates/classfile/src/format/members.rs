//! Checks fields and methods.

use super::attributes::{Owner, is_table};
use super::{Checked, Checker, duplicate};
use crate::access::{ABSTRACT, NATIVE, STATIC};
use crate::attribute_kind::AttributeKind;
use crate::mutf8::to_string;
use crate::{FieldInfo, Kind, MethodInfo, ParseError, Reader, attribute, descriptor, tag};

/// The size of a member's flags, name and descriptor.
const MEMBER_HEADER: usize = 6;
const MAX_ARGUMENT_WORDS: usize = 255;

impl Checker<'_> {
    pub(super) fn fields(&mut self, reader: &mut Reader) -> Checked {
        let fields = &self.class.fields;
        reader.u16();
        fields.iter().try_for_each(|field| self.field(field, reader))?;
        self.distinct("field", fields.iter().map(|field| (field.name, field.descriptor)))
    }

    pub(super) fn methods(&mut self, reader: &mut Reader) -> Checked {
        let methods = &self.class.methods;
        reader.u16();
        methods.iter().try_for_each(|method| self.method(method, reader))?;
        self.distinct("method", methods.iter().map(|method| (method.name, method.descriptor)))
    }

    fn distinct(&self, what: &str, members: impl Iterator<Item = (u16, u16)>) -> Checked {
        // Leading with the length settles most comparisons without looking at the text.
        let keys = members.map(|(name, descriptor)| {
            let (name, descriptor) = (self.pool.utf8(name), self.pool.utf8(descriptor));
            (name.len() << 16 | descriptor.len(), name, descriptor)
        });
        let Some((_, name, descriptor)) = duplicate(keys) else { return Ok(()) };
        let (name, descriptor) = (to_string(name), to_string(descriptor));
        Err(self
            .error_ending(&format!("Duplicate {what} name \"{name}\" with signature \"{descriptor}\" in class file")))
    }

    fn field(&mut self, &FieldInfo { access, name, descriptor, .. }: &FieldInfo, reader: &mut Reader) -> Checked {
        self.field_flags(access)?;
        require!(self, self.is(name, tag::UTF8), "Invalid constant pool index {name} for field name");
        require!(self, self.is(descriptor, tag::UTF8), "Invalid constant pool index {descriptor} for field signature");
        self.field_name_and_type(name, descriptor)?;
        reader.take(MEMBER_HEADER);
        let mut has_value = false;
        self.attributes(reader, Owner::Field, |this, kind, attribute| {
            if kind != AttributeKind::ConstantValue || access & STATIC == 0 {
                return Ok(());
            }
            require!(this, !std::mem::replace(&mut has_value, true), "Duplicate ConstantValue attribute");
            let length = attribute.body.len();
            require!(this, length == 2, "Invalid ConstantValue field attribute length {length}");
            this.constant_value(attribute.index(), this.pool.utf8(descriptor))
        })
    }

    fn constant_value(&self, index: u16, field_type: &[u8]) -> Checked {
        let in_range = index != 0 && usize::from(index) < self.pool.len();
        require!(self, in_range, "Bad initial value index {index} in ConstantValue attribute");
        let expected = match Kind::of(field_type) {
            Kind::Long => tag::LONG,
            Kind::Float => tag::FLOAT,
            Kind::Double => tag::DOUBLE,
            Kind::Reference => {
                require!(self, !field_type.starts_with(b"["), "Unable to set initial value {index}");
                let is_string = field_type == b"Ljava/lang/String;" && self.is(index, tag::STRING);
                require!(self, is_string, "Bad string initial value");
                tag::STRING
            }
            _ => tag::INTEGER,
        };
        require!(self, self.is(index, expected), "Inconsistent constant value type");
        Ok(())
    }

    fn method(&mut self, method: &MethodInfo, reader: &mut Reader) -> Checked {
        let MethodInfo { access, name, descriptor, .. } = *method;
        require!(self, self.is(name, tag::UTF8), "Illegal constant pool index {name} for method name");
        require!(self, self.is(descriptor, tag::UTF8), "Illegal constant pool index {descriptor} for method signature");
        self.method_name_and_type(name, descriptor)?;
        self.method_flags(access, self.pool.utf8(name))?;
        if self.is_interface() && self.pool.utf8(name) == b"<init>" {
            return Err(self.error_ending("Interface cannot have a method named <init>, class file"));
        }
        self.initializer_type(self.pool.utf8(name), descriptor)?;
        let argument_words =
            descriptor::parameter_slots(self.pool.utf8(descriptor)) + usize::from(access & STATIC == 0);
        require!(self, argument_words <= MAX_ARGUMENT_WORDS, "Too many arguments in method signature");

        let needs_code = access & (NATIVE | ABSTRACT) == 0;
        reader.take(MEMBER_HEADER);
        self.attributes(reader, Owner::Method, |this, kind, attribute| match kind {
            AttributeKind::Code => {
                require!(this, needs_code, "Code attribute in native or abstract methods");
                this.code(attribute.body, argument_words)
            }
            AttributeKind::Exceptions => this.exceptions(attribute.body),
            AttributeKind::MethodParameters => method_parameters(attribute.body),
            _ => Ok(()),
        })?;
        require!(
            self,
            method.code.start != 0 || !needs_code,
            "Absent Code attribute in method that is not native or abstract"
        );
        Ok(())
    }

    fn exceptions(&self, body: &[u8]) -> Checked {
        for index in attribute::indices(body) {
            require!(self, self.is(index, tag::CLASS), "Exception name has bad type at constant pool {index}");
        }
        require!(self, is_table(body, 2), "Exceptions attribute has wrong length");
        Ok(())
    }
}

fn method_parameters(body: &[u8]) -> Checked {
    match body {
        [count, entries @ ..] if entries.len() == 4 * usize::from(*count) => Ok(()),
        _ => Err(ParseError::Format(format!(
            "Invalid MethodParameters method attribute length {} in class file",
            body.len()
        ))),
    }
}
