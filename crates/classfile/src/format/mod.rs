//! The format checks of JVMS 4.1 to 4.8, for classes that are not trusted.
//!
//! Where the specification and stock `java` differ, programs depend on the latter, so it decides what
//! passes and how a failure is worded.

/// Fails unless the condition holds, with a message that ends by naming the class file.
macro_rules! require {
    ($checker:expr, $condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::parser::malformed(format_args!($($message)+), $checker.name));
        }
    };
}

mod attributes;
mod class_attributes;
mod code;
mod constants;
mod flags;
mod members;
mod names;

use crate::mutf8::to_string;
use crate::parser::truncated;
use crate::{ClassFile, ConstantPool, ParseError, ParseOptions, Reader, access, tag};

type Checked<T = ()> = Result<T, ParseError>;

const OBJECT: &[u8] = b"java/lang/Object";

struct Checker<'a> {
    class: &'a ClassFile,
    pool: ConstantPool<'a>,
    /// The class's name in messages: the expected one until its own has been checked.
    name: &'a [u8],
    /// For each string, the forms that it has been found to have, since many are used many times.
    known_forms: Vec<u8>,
    /// How many bootstrap methods the constants refer to.
    bootstraps_needed: usize,
}

/// Checks a class that the parser found whole. `reader` stands just after the constant pool.
pub(crate) fn check(bytes: &[u8], class: &ClassFile, mut reader: Reader, options: &ParseOptions) -> Checked {
    let pool = class.pool(bytes);
    let name = options.expected_name();
    let mut checker = Checker { class, pool, name, known_forms: vec![0; pool.len()], bootstraps_needed: 0 };
    checker.not_a_module(class.access)?;
    checker.constants()?;
    checker.class_flags(class.access)?;
    checker.own_name()?;
    checker.supertypes()?;
    reader.take(8 + 2 * class.interfaces.len());
    checker.fields(&mut reader)?;
    checker.methods(&mut reader)?;
    checker.class_attributes(&mut reader)?;
    if !reader.rest().is_empty() {
        return Err(checker.error_ending("Extra bytes at the end of class file"));
    }
    Ok(())
}

/// The least item that occurs twice.
fn duplicate<T: Ord + Copy>(items: impl Iterator<Item = T>) -> Option<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}

fn next_u16(reader: &mut Reader) -> Checked<u16> {
    reader.u16().ok_or_else(truncated)
}

impl Checker<'_> {
    fn is(&self, index: u16, tag: u8) -> bool {
        self.pool.tag(index) == tag
    }

    fn is_array(&self, class: u16) -> bool {
        self.pool.class_name(class).starts_with(b"[")
    }

    fn is_interface(&self) -> bool {
        self.class.access & access::INTERFACE != 0
    }

    fn shown_name(&self) -> String {
        to_string(self.name)
    }

    /// An error whose message is `text` and then the class's name.
    fn error_ending(&self, text: &str) -> ParseError {
        ParseError::Format(format!("{text} {}", self.shown_name()))
    }

    fn own_name(&mut self) -> Checked {
        let index = self.class.this_class;
        require!(self, self.is(index, tag::CLASS), "Invalid this class index {index} in constant pool");
        require!(self, !self.is_array(index), "Bad class name");
        self.name = self.pool.class_name(index);
        Ok(())
    }

    fn supertypes(&self) -> Checked {
        let ClassFile { super_class, ref interfaces, .. } = *self.class;
        if super_class != 0 || self.name != OBJECT {
            require!(self, self.is(super_class, tag::CLASS), "Invalid superclass index {super_class}");
            require!(self, !self.is_array(super_class), "Bad superclass name");
            let extends_object = self.pool.class_name(super_class) == OBJECT;
            require!(
                self,
                extends_object || !self.is_interface(),
                "Interfaces must have java.lang.Object as superclass"
            );
        }
        for &index in interfaces {
            require!(self, self.is(index, tag::CLASS), "Interface name has bad constant pool index {index}");
            require!(self, !self.is_array(index), "Bad interface name");
            require!(self, self.name != OBJECT, "java.lang.Object cannot implement an interface");
        }
        let repeated = duplicate(interfaces.iter().map(|&index| self.pool.class_name(index)));
        require!(self, repeated.is_none(), "Duplicate interface name \"{}\"", to_string(repeated.unwrap_or_default()));
        Ok(())
    }
}
