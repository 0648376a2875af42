//! Checks that access flags go together.

use super::{Checked, Checker};
use crate::access::*;
use crate::{ParseError, mutf8};

fn has_one_visibility(flags: u16) -> bool {
    (flags & (PUBLIC | PRIVATE | PROTECTED)).count_ones() <= 1
}

impl Checker<'_> {
    /// The flags that Java 5 brought, or that it first forbade somewhere, count only from that version on.
    fn since_java_5(&self, flags: u16) -> u16 {
        if self.class.major >= 49 { flags } else { 0 }
    }

    pub(super) fn not_a_module(&self, flags: u16) -> Checked {
        if flags & MODULE == 0 || self.class.major < 53 {
            return Ok(());
        }
        Err(ParseError::NoClassDef(format!(
            "{} is not a class because access_flag ACC_MODULE is set",
            self.shown_name()
        )))
    }

    pub(super) fn class_flags(&self, flags: u16) -> Checked {
        let is_legal = if flags & INTERFACE != 0 {
            (flags & ABSTRACT != 0 || self.class.major < 50) && flags & (FINAL | self.since_java_5(SUPER | ENUM)) == 0
        } else {
            flags & (ABSTRACT | FINAL) != ABSTRACT | FINAL && flags & self.since_java_5(ANNOTATION) == 0
        };
        if is_legal { Ok(()) } else { Err(self.illegal_modifiers("class", flags)) }
    }

    pub(super) fn field_flags(&self, flags: u16) -> Checked {
        let is_legal = if self.is_interface() {
            let fixed = PUBLIC | PRIVATE | PROTECTED | STATIC | FINAL | VOLATILE | TRANSIENT | self.since_java_5(ENUM);
            flags & fixed == PUBLIC | STATIC | FINAL
        } else {
            has_one_visibility(flags) && flags & (FINAL | VOLATILE) != FINAL | VOLATILE
        };
        if is_legal { Ok(()) } else { Err(self.illegal_modifiers("field", flags)) }
    }

    fn illegal_modifiers(&self, what: &str, flags: u16) -> ParseError {
        ParseError::Format(format!("Illegal {what} modifiers in class {}: 0x{flags:X}", self.shown_name()))
    }

    pub(super) fn method_flags(&self, flags: u16, name: &[u8]) -> Checked {
        let major = self.class.major;
        let none_of = |forbidden: u16| flags & forbidden == 0;
        let strict = if major < 61 { STRICT } else { 0 };
        let needs_body = FINAL | NATIVE | PRIVATE | STATIC | self.since_java_5(SYNCHRONIZED | strict);
        let suits_abstract = none_of(ABSTRACT) || none_of(needs_body);
        let is_legal = if name == b"<clinit>" {
            require!(self, !none_of(STATIC), "Method <clinit> is not static");
            true
        } else if self.is_interface() && major >= 52 {
            (flags & (PUBLIC | PRIVATE)).count_ones() == 1
                && none_of(PROTECTED | FINAL | NATIVE | SYNCHRONIZED)
                && suits_abstract
        } else if self.is_interface() {
            flags & (PUBLIC | ABSTRACT) == PUBLIC | ABSTRACT
                && none_of(STATIC | FINAL | NATIVE | self.since_java_5(PRIVATE | PROTECTED | SYNCHRONIZED | STRICT))
        } else if name == b"<init>" {
            has_one_visibility(flags)
                && none_of(STATIC | FINAL | SYNCHRONIZED | NATIVE | ABSTRACT | self.since_java_5(BRIDGE))
        } else {
            has_one_visibility(flags) && suits_abstract
        };
        if is_legal {
            return Ok(());
        }
        let (name, class) = (mutf8::to_string(name), self.shown_name());
        Err(ParseError::Format(format!("Method {name} in class {class} has illegal modifiers: 0x{flags:X}")))
    }
}
