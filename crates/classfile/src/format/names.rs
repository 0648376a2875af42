//! Checks the names and descriptors that a class file uses.

use super::{Checked, Checker};
use crate::mutf8::to_string;
use crate::{ParseError, descriptor};

#[derive(Clone, Copy)]
enum Form {
    FieldName,
    MethodName,
    FieldType,
    MethodType,
}

impl Form {
    fn fits(self, text: &[u8]) -> bool {
        let is_unqualified = || !text.is_empty() && !text.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'));
        match self {
            Form::FieldName => is_unqualified(),
            Form::MethodName if text == b"<init>" || text == b"<clinit>" => true,
            Form::MethodName => is_unqualified() && !text.iter().any(|byte| matches!(byte, b'<' | b'>')),
            Form::FieldType => descriptor::is_field(text),
            Form::MethodType => descriptor::is_method(text),
        }
    }
}

/// The indices that these methods take must be those of strings.
impl Checker<'_> {
    fn has_form(&mut self, index: u16, form: Form) -> bool {
        let (known, bit) = (&mut self.known_forms[usize::from(index)], 1 << form as u8);
        if *known & bit == 0 && form.fits(self.pool.utf8(index)) {
            *known |= bit;
        }
        *known & bit != 0
    }

    pub(super) fn class_name(&self, index: u16) -> Checked {
        let name = self.pool.utf8(index);
        let is_array = name.starts_with(b"[");
        self.dimensions(name)?;
        let is_legal = if is_array { descriptor::is_field(name) } else { descriptor::is_class_name(name) };
        require!(self, is_legal, "Illegal class name \"{}\"", to_string(name));
        Ok(())
    }

    fn dimensions(&self, text: &[u8]) -> Checked {
        let fits = descriptor::dimensions(text) <= descriptor::MAX_DIMENSIONS;
        require!(self, fits, "Array type descriptor has more than 255 dimensions");
        Ok(())
    }

    pub(super) fn field_name(&mut self, name: u16) -> Checked {
        if self.has_form(name, Form::FieldName) { Ok(()) } else { Err(self.illegal_name("field", name)) }
    }

    pub(super) fn field_name_and_type(&mut self, name: u16, descriptor: u16) -> Checked {
        self.field_name(name)?;
        if self.has_form(descriptor, Form::FieldType) {
            return Ok(());
        }
        Err(self.illegal_signature("Field", self.pool.utf8(name), descriptor))
    }

    pub(super) fn method_name_and_type(&mut self, name: u16, descriptor: u16) -> Checked {
        if !self.has_form(name, Form::MethodName) {
            return Err(self.illegal_name("method", name));
        }
        self.method_type(self.pool.utf8(name), descriptor)
    }

    pub(super) fn method_type(&mut self, name: &[u8], descriptor: u16) -> Checked {
        if self.has_form(descriptor, Form::MethodType) {
            Ok(())
        } else {
            Err(self.illegal_signature("Method", name, descriptor))
        }
    }

    /// Checks the descriptor of a method that is declared or called, in case it is an initializer.
    pub(super) fn initializer_type(&self, name: &[u8], descriptor: u16) -> Checked {
        let text = self.pool.utf8(descriptor);
        let suits_name = match name {
            b"<clinit>" if self.class.major >= 51 => text == b"()V",
            [b'<', ..] => text.ends_with(b"V"),
            _ => true,
        };
        if suits_name { Ok(()) } else { Err(self.illegal_signature("Method", name, descriptor)) }
    }

    fn illegal_name(&self, what: &str, name: u16) -> ParseError {
        self.error_ending(&format!("Illegal {what} name \"{}\" in class", to_string(self.pool.utf8(name))))
    }

    pub(super) fn illegal_signature(&self, what: &str, name: &[u8], descriptor: u16) -> ParseError {
        let text = self.pool.utf8(descriptor);
        self.fault_in_first_types(text).err().unwrap_or_else(|| {
            let (name, class, text) = (to_string(name), self.shown_name(), to_string(text));
            ParseError::Format(format!("{what} \"{name}\" in class {class} has illegal signature \"{text}\""))
        })
    }

    /// Some faults in the types of a descriptor have messages of their own.
    fn fault_in_first_types(&self, text: &[u8]) -> Checked {
        let result = text.starts_with(b"(").then(|| descriptor::result(text));
        for part in result.iter().flat_map(|_| descriptor::parameters(text)).chain([result.unwrap_or(text)]) {
            self.dimensions(part)?;
            if let [b'L', name @ .., b';'] = &part[descriptor::dimensions(part)..] {
                let is_legal = descriptor::is_class_name(name) || name.contains(&b';');
                require!(self, is_legal, "Class name is empty or contains illegal character in descriptor");
            }
        }
        Ok(())
    }
}
