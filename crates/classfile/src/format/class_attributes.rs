//! Checks the attributes of the class itself.

use super::attributes::{Owner, is_table};
use super::{Checked, Checker, duplicate, next_u16};
use crate::attribute::{self, InnerClass};
use crate::attribute_kind::AttributeKind::{self, *};
use crate::reader::{RawAttribute, Reader, counted_rows, rows};
use crate::{access, tag};

impl Checker<'_> {
    pub(super) fn class_attributes(&mut self, reader: &mut Reader) -> Checked {
        let mut nest = None;
        self.attributes(reader, Owner::Class, |this, kind, attribute| {
            if let NestHost | NestMembers = kind
                && let Some(earlier) = nest.replace(kind)
            {
                require!(this, earlier == kind, "Conflicting {earlier:?} and {kind:?} attributes");
            }
            this.class_attribute(kind, attribute)
        })?;
        let found = self.class.attributes;
        require!(
            self,
            self.bootstraps_needed == 0 || found.bootstrap_methods.start != 0,
            "Missing BootstrapMethods attribute"
        );
        Ok(())
    }

    fn class_attribute(&mut self, kind: AttributeKind, attribute: RawAttribute) -> Checked {
        let (body, index) = (attribute.body, attribute.index());
        match kind {
            SourceFile => {
                require!(self, body.len() == 2, "Wrong SourceFile attribute length");
                require!(
                    self,
                    self.is(index, tag::UTF8),
                    "Invalid SourceFile attribute at constant pool index {index}"
                );
            }
            NestHost => {
                require!(self, body.len() == 2, "Wrong NestHost attribute length");
                require!(self, self.is(index, tag::CLASS), "Nest-host class_info_index {index} has bad constant type");
            }
            NestMembers => self.class_list(kind, "Nest member", body)?,
            PermittedSubclasses if self.class.access & access::FINAL != 0 => {
                return Err(self.error_ending("PermittedSubclasses attribute in final class file"));
            }
            PermittedSubclasses => self.class_list(kind, "Permitted subclass", body)?,
            InnerClasses => self.inner_classes(body)?,
            EnclosingMethod => self.enclosing_method(body)?,
            BootstrapMethods => self.bootstrap_methods(body)?,
            Record => self.record(body)?,
            _ => {}
        }
        Ok(())
    }

    fn is_absent_or(&self, index: u16, tag: u8) -> bool {
        index == 0 || self.is(index, tag)
    }

    fn class_list(&self, kind: AttributeKind, what: &str, body: &[u8]) -> Checked {
        for index in attribute::indices(body) {
            require!(self, self.is(index, tag::CLASS), "{what} class_info_index {index} has bad constant type");
        }
        require!(self, is_table(body, 2), "Wrong {kind:?} attribute length");
        Ok(())
    }

    fn inner_classes(&self, body: &[u8]) -> Checked {
        for InnerClass { inner, outer, name, access } in attribute::inner_classes(body) {
            require!(self, self.is(inner, tag::CLASS), "inner_class_info_index {inner} has bad constant type");
            require!(
                self,
                self.is_absent_or(outer, tag::CLASS),
                "outer_class_info_index {outer} has bad constant type"
            );
            require!(self, outer == 0 || !self.is_array(outer), "Outer class is an array class");
            require!(self, self.is_absent_or(name, tag::UTF8), "inner_name_index {name} has bad constant type");
            require!(self, inner != outer, "Class is both outer and inner class");
            self.not_a_module(access)?;
            self.class_flags(access)?;
        }
        if self.class.major >= 49 {
            require!(self, duplicate(counted_rows::<4>(body)).is_none(), "Duplicate entry in InnerClasses attribute");
            require!(self, is_table(body, 8), "Wrong InnerClasses attribute length");
        }
        Ok(())
    }

    fn enclosing_method(&self, body: &[u8]) -> Checked {
        require!(self, body.len() == 4, "Wrong EnclosingMethod attribute length {}", body.len());
        let (class, method) = attribute::enclosing_method(body);
        require!(self, class != 0, "Invalid class index in EnclosingMethod attribute");
        require!(self, self.is(class, tag::CLASS), "Invalid or out-of-bounds class index in EnclosingMethod attribute");
        let names_method = self.is_absent_or(method, tag::NAME_AND_TYPE);
        require!(self, names_method, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
        Ok(())
    }

    fn bootstrap_methods(&self, body: &[u8]) -> Checked {
        require!(self, body.len() >= 2, "Invalid BootstrapMethods attribute length {}", body.len());
        let mut reader = Reader::new(body);
        let count = next_u16(&mut reader)?;
        require!(self, self.bootstraps_needed <= count.into(), "Short length on BootstrapMethods");
        for _ in 0..count {
            let entry = reader.u16().zip(reader.table(2));
            require!(
                self,
                entry.is_some(),
                "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value"
            );
            let (handle, arguments) = entry.unwrap_or_default();
            require!(
                self,
                self.is(handle, tag::METHOD_HANDLE),
                "bootstrap_method_index {handle} has bad constant type"
            );
            for [argument] in rows(arguments) {
                require!(
                    self,
                    self.pool.loadable_type(argument).is_some(),
                    "argument_index {argument} has bad constant type"
                );
            }
        }
        require!(self, reader.rest().is_empty(), "Bad length on BootstrapMethods");
        Ok(())
    }

    fn record(&mut self, body: &[u8]) -> Checked {
        let reader = &mut Reader::new(body);
        for _ in 0..next_u16(reader)? {
            let (name, descriptor) = (next_u16(reader)?, next_u16(reader)?);
            for (index, what) in [(name, "name"), (descriptor, "descriptor")] {
                require!(
                    self,
                    self.is(index, tag::UTF8),
                    "Invalid constant pool index {index} for {what} in Record attribute"
                );
            }
            self.field_name_and_type(name, descriptor)?;
            self.attributes(reader, Owner::RecordComponent, |_, _, _| Ok(()))?;
        }
        require!(self, reader.rest().is_empty(), "Record attribute has wrong length");
        Ok(())
    }
}
