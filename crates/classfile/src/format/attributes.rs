//! Walks attribute lists, and checks what holds for attributes wherever they stand.

use super::{Checked, Checker, next_u16};
use crate::attribute_kind::AttributeKind::{self, *};
use crate::parser::truncated;
use crate::reader::{RawAttribute, Reader};
use crate::tag;

/// What a list of attributes belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Class,
    Field,
    Method,
    Code,
    RecordComponent,
}

impl Owner {
    fn allows_only_one(self, kind: AttributeKind) -> bool {
        let owner = match kind {
            Signature
            | RuntimeVisibleAnnotations
            | RuntimeInvisibleAnnotations
            | RuntimeVisibleTypeAnnotations
            | RuntimeInvisibleTypeAnnotations => return self != Owner::Code,
            SourceFile | SourceDebugExtension | InnerClasses | EnclosingMethod | BootstrapMethods | NestHost
            | NestMembers | Record | PermittedSubclasses => Owner::Class,
            Code
            | Exceptions
            | MethodParameters
            | AnnotationDefault
            | RuntimeVisibleParameterAnnotations
            | RuntimeInvisibleParameterAnnotations => Owner::Method,
            StackMapTable => Owner::Code,
            _ => return false,
        };
        self == owner
    }

    fn repetition(self, kind: AttributeKind) -> String {
        let place = match (self, kind) {
            (Owner::Class | Owner::Code, _) | (_, Code | Exceptions | MethodParameters) => "",
            (Owner::Field, _) => " for field",
            (Owner::Method, _) => " for method",
            (Owner::RecordComponent, _) => " for Record component",
        };
        format!("Multiple {kind:?} attributes{place}")
    }

    fn bad_name(self, index: u16) -> String {
        match self {
            Owner::Class => format!("Attribute name has bad constant pool index {index}"),
            Owner::Field => format!("Invalid field attribute index {index}"),
            Owner::Method => format!("Invalid method attribute name index {index}"),
            Owner::Code => format!("Invalid code attribute name index {index}"),
            Owner::RecordComponent => format!("Invalid Record attribute name index {index}"),
        }
    }

    fn bad_signature_length(self, length: usize) -> String {
        match self {
            Owner::Class => format!("Wrong Signature attribute length {length}"),
            Owner::Field => format!("Wrong size {length} for field's Signature attribute"),
            Owner::Method | Owner::Code => format!("Invalid Signature attribute length {length}"),
            Owner::RecordComponent => format!("Invalid Signature attribute length {length} in Record component"),
        }
    }

    fn bad_signature_index(self, index: u16) -> String {
        match self {
            Owner::Class => format!("Invalid constant pool index {index} in Signature attribute"),
            _ => format!("Invalid Signature attribute at constant pool index {index}"),
        }
    }

    /// The word for it in messages about `Synthetic` and `Deprecated`, if it can have those.
    fn marked_as(self) -> Option<&'static str> {
        match self {
            Owner::Class => Some("classfile"),
            Owner::Field => Some("field"),
            Owner::Method => Some("method"),
            Owner::Code | Owner::RecordComponent => None,
        }
    }
}

impl Checker<'_> {
    /// Reads a counted list of attributes, passing each on to `check` for what is particular to the owner.
    pub(super) fn attributes<'r>(
        &mut self,
        reader: &mut Reader<'r>,
        owner: Owner,
        mut check: impl FnMut(&mut Self, AttributeKind, RawAttribute<'r>) -> Checked,
    ) -> Checked {
        let mut seen = 0u32;
        for _ in 0..next_u16(reader)? {
            let attribute = reader.attribute().ok_or_else(truncated)?;
            require!(self, self.is(attribute.name, tag::UTF8), "{}", owner.bad_name(attribute.name));
            let kind = AttributeKind::of(self.pool.utf8(attribute.name), self.class.major);
            require!(self, seen >> kind as u32 & 1 == 0 || !owner.allows_only_one(kind), "{}", owner.repetition(kind));
            seen |= 1 << kind as u32;

            let length = attribute.body.len();
            match (kind, owner.marked_as()) {
                (Signature, _) if owner != Owner::Code => {
                    require!(self, length == 2, "{}", owner.bad_signature_length(length));
                    let index = attribute.index();
                    require!(self, self.is(index, tag::UTF8), "{}", owner.bad_signature_index(index));
                }
                (Synthetic | Deprecated, Some(owner)) => {
                    require!(self, length == 0, "Invalid {kind:?} {owner} attribute length {length}");
                }
                _ => check(self, kind, attribute)?,
            }
        }
        Ok(())
    }
}

/// Whether the body is exactly a count and that many rows of `row_size` bytes.
pub(super) fn is_table(body: &[u8], row_size: usize) -> bool {
    let mut reader = Reader::new(body);
    reader.table(row_size).is_some() && reader.rest().is_empty()
}
