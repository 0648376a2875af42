//! Checks a `Code` attribute, apart from its instructions and stack maps, which are the verifier's.

use super::attributes::{Owner, is_table};
use super::{Checked, Checker, duplicate};
use crate::attribute_kind::AttributeKind::{self, LineNumberTable, LocalVariableTable, LocalVariableTypeTable};
use crate::mutf8::to_string;
use crate::parser::truncated;
use crate::reader::{Reader, counted_rows};
use crate::{Code, Kind, ParseError, tag};

/// What tells a local variable from the others: its start, length, name and slot.
type Local = [u16; 4];

impl Checker<'_> {
    pub(super) fn code(&mut self, body: &[u8], argument_words: usize) -> Checked {
        let length = Reader::new(body).u64().ok_or_else(truncated)? as u32;
        require!(self, (1..=u16::MAX.into()).contains(&length), "Invalid method Code length {length}");
        let (code, length) = (Code::read(body).ok_or_else(truncated)?, length as u16);
        require!(self, argument_words <= code.max_locals.into(), "Arguments can't fit into locals");
        for handler in code.handlers() {
            require!(self, handler.start < handler.end && handler.end <= length, "Illegal exception table range");
            require!(self, handler.target < length, "Illegal exception table handler");
            let catches_class = handler.catch_type == 0 || self.is(handler.catch_type, tag::CLASS);
            require!(self, catches_class, "Catch type in exception table has bad constant type");
        }

        let (mut locals, mut generic_locals) = (Vec::new(), Vec::new());
        let mut reader = Reader::new(code.attributes);
        self.attributes(&mut reader, Owner::Code, |this, kind, attribute| match kind {
            LineNumberTable => {
                require!(this, is_table(attribute.body, 4), "LineNumberTable attribute has wrong length");
                require!(
                    this,
                    counted_rows(attribute.body).all(|[bci, _]| bci < length),
                    "Invalid pc in LineNumberTable"
                );
                Ok(())
            }
            LocalVariableTable => this.local_table(code, kind, attribute.body, &mut locals),
            LocalVariableTypeTable => this.local_table(code, kind, attribute.body, &mut generic_locals),
            _ => Ok(()),
        })?;
        require!(self, reader.rest().is_empty(), "Code segment has wrong length");
        if self.class.major >= 49 && !locals.is_empty() { self.match_locals(locals, generic_locals) } else { Ok(()) }
    }

    fn local_table(&mut self, code: Code, kind: AttributeKind, body: &[u8], locals: &mut Vec<Local>) -> Checked {
        require!(self, is_table(body, 10), "{kind:?} has wrong length");
        locals.reserve(body.len() / 10);
        for [start, length, name, descriptor, slot] in counted_rows(body) {
            let room = code.bytecode.len().saturating_sub(start.into());
            require!(self, room > 0, "Invalid start_pc {start} in {kind:?}");
            require!(self, usize::from(length) <= room, "Invalid length {length} in {kind:?}");
            require!(self, self.is(name, tag::UTF8), "Name index {name} in {kind:?} has bad constant type");
            require!(
                self,
                self.is(descriptor, tag::UTF8),
                "Signature index {descriptor} in {kind:?} has bad constant type"
            );
            let mut words = 1;
            if kind == LocalVariableTable {
                self.field_name_and_type(name, descriptor)?;
                words = Kind::of(self.pool.utf8(descriptor)).slots();
            } else {
                self.field_name(name)?;
            }
            require!(self, usize::from(slot) + words <= code.max_locals.into(), "Invalid index {slot} in {kind:?}");
            locals.push([start, length, name, slot]);
        }
        Ok(())
    }

    fn match_locals(&self, mut locals: Vec<Local>, generic_locals: Vec<Local>) -> Checked {
        let name = |[_, _, name, _]: Local| to_string(self.pool.utf8(name));
        for (kind, table) in [(LocalVariableTable, &locals), (LocalVariableTypeTable, &generic_locals)] {
            let repeated = duplicate(table.iter().copied()).map(name);
            require!(
                self,
                repeated.is_none(),
                "Duplicated {kind:?} attribute entry for '{}'",
                repeated.unwrap_or_default()
            );
        }
        locals.sort_unstable();
        let Some(&stray) = generic_locals.iter().find(|local| locals.binary_search(local).is_err()) else {
            return Ok(());
        };
        let (local, class) = (name(stray), self.shown_name());
        Err(ParseError::Format(format!("LVTT entry for '{local}' in class file {class} does not match any LVT entry")))
    }
}
