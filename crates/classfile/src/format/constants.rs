//! Checks the constant pool.

use super::{Checked, Checker};
use crate::{Constant, ParseError, mutf8, tag};

const REF_INVOKE_VIRTUAL: u8 = 5;
const REF_INVOKE_STATIC: u8 = 6;
const REF_INVOKE_SPECIAL: u8 = 7;
const REF_NEW_INVOKE_SPECIAL: u8 = 8;
const REF_INVOKE_INTERFACE: u8 = 9;

impl Checker<'_> {
    pub(super) fn constants(&mut self) -> Checked {
        let indices = 1..self.pool.len() as u16;
        indices.clone().try_for_each(|index| self.links(index))?;
        indices.into_iter().try_for_each(|index| self.contents(index))
    }

    fn link(&self, index: u16, tag: u8) -> Checked {
        require!(self, self.is(index, tag), "Invalid constant pool index {index}");
        Ok(())
    }

    /// Checks an entry by itself, and that the entries it refers to have the right tags.
    fn links(&mut self, index: u16) -> Checked {
        let (tag, major) = (self.pool.tag(index), self.class.major);
        let since = match tag {
            tag::METHOD_HANDLE | tag::METHOD_TYPE | tag::INVOKE_DYNAMIC => 51,
            tag::DYNAMIC => 55,
            _ => 0,
        };
        require!(self, major >= since, "Class file version does not support constant tag {tag}");
        match self.pool.get(index) {
            Some(Constant::Utf8(text)) => {
                require!(self, mutf8::is_valid(text, major <= 47), "Illegal UTF8 string in constant pool");
            }
            Some(Constant::Class(text) | Constant::String(text) | Constant::MethodType(text)) => {
                self.link(text, tag::UTF8)?;
            }
            Some(Constant::Member { class, name_and_type }) => {
                self.link(class, tag::CLASS)?;
                self.link(name_and_type, tag::NAME_AND_TYPE)?;
            }
            Some(Constant::NameAndType { name, descriptor }) => {
                self.link(name, tag::UTF8)?;
                self.link(descriptor, tag::UTF8)?;
            }
            Some(Constant::MethodHandle { kind, member }) => self.handle_link(index, kind, member)?,
            Some(
                Constant::Dynamic { bootstrap, name_and_type } | Constant::InvokeDynamic { bootstrap, name_and_type },
            ) => {
                self.link(name_and_type, tag::NAME_AND_TYPE)?;
                self.bootstraps_needed = self.bootstraps_needed.max(usize::from(bootstrap) + 1);
            }
            Some(Constant::Integer(_) | Constant::Float(_) | Constant::Long(_) | Constant::Double(_)) => {}
            None => {
                require!(self, tag == 0, "Unknown constant tag {tag}");
            }
        }
        Ok(())
    }

    fn handle_link(&self, index: u16, kind: u8, member: u16) -> Checked {
        require!(self, member != 0 && usize::from(member) < self.pool.len(), "Invalid constant pool index {member}");
        require!(
            self,
            (1..=REF_INVOKE_INTERFACE).contains(&kind),
            "Bad method handle kind at constant pool index {index}"
        );
        let expected = match (kind, self.pool.tag(member)) {
            (..REF_INVOKE_VIRTUAL, tag::FIELDREF)
            | (REF_INVOKE_VIRTUAL..=REF_NEW_INVOKE_SPECIAL, tag::METHODREF)
            | (REF_INVOKE_INTERFACE, tag::INTERFACE_METHODREF) => return Ok(()),
            (REF_INVOKE_STATIC | REF_INVOKE_SPECIAL, tag::INTERFACE_METHODREF) if self.class.major >= 52 => {
                return Ok(());
            }
            (..REF_INVOKE_VIRTUAL, _) => "a field",
            (REF_INVOKE_INTERFACE, _) => "an interface method",
            _ => "a method",
        };
        let class = self.shown_name();
        Err(ParseError::Format(format!("Invalid constant pool index {member} in class file {class} (not {expected})")))
    }

    /// Checks the names and descriptors that an entry leads to, once all links are known to be sound.
    fn contents(&mut self, index: u16) -> Checked {
        match self.pool.get(index) {
            Some(Constant::Class(name)) => self.class_name(name),
            Some(Constant::MethodType(descriptor)) => self.method_type(b"", descriptor),
            Some(Constant::NameAndType { name, descriptor }) => {
                if let Some(empty) = [descriptor, name].into_iter().find(|&text| self.pool.utf8(text).is_empty()) {
                    return Err(
                        self.error_ending(&format!("Illegal zero length constant pool entry at {empty} in class"))
                    );
                }
                if self.pool.utf8(descriptor).starts_with(b"(") {
                    self.method_name_and_type(name, descriptor)
                } else {
                    self.field_name_and_type(name, descriptor)
                }
            }
            Some(
                Constant::Member { name_and_type, .. }
                | Constant::Dynamic { name_and_type, .. }
                | Constant::InvokeDynamic { name_and_type, .. },
            ) => self.use_of_name_and_type(self.pool.tag(index), name_and_type),
            Some(Constant::MethodHandle { kind: kind @ REF_INVOKE_VIRTUAL.., member }) => {
                let is_constructor = self.pool.member(member).name == b"<init>";
                let what = if kind == REF_NEW_INVOKE_SPECIAL { "constructor" } else { "method" };
                let suits_kind = is_constructor == (kind == REF_NEW_INVOKE_SPECIAL);
                require!(self, suits_kind, "Bad {what} name at constant pool index {}", self.name_index(member));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn use_of_name_and_type(&self, user: u8, pair: u16) -> Checked {
        let Some(Constant::NameAndType { name, descriptor }) = self.pool.get(pair) else { return Ok(()) };
        let is_method = !matches!(user, tag::FIELDREF | tag::DYNAMIC);
        let text = self.pool.utf8(name);
        if self.pool.utf8(descriptor).starts_with(b"(") != is_method {
            return Err(self.illegal_signature(if is_method { "Method" } else { "Field" }, text, descriptor));
        }
        require!(self, user != tag::METHODREF || text != b"<clinit>", "Bad method name at constant pool index {name}");
        if user == tag::METHODREF { self.initializer_type(text, descriptor) } else { Ok(()) }
    }

    /// The index of the name that a member or name-and-type has.
    fn name_index(&self, index: u16) -> u16 {
        match self.pool.get(index) {
            Some(Constant::Member { name_and_type, .. }) => self.name_index(name_and_type),
            Some(Constant::NameAndType { name, .. }) => name,
            _ => 0,
        }
    }
}
