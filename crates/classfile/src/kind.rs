//! The kinds of value that the JVM tells apart.

/// The discriminants from `Boolean` to `Long` are the operands of `newarray`.
#[repr(u8)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    Boolean = 4,
    Char,
    Float,
    Double,
    Byte,
    Short,
    Int,
    Long,
    Reference = 12,
    #[default]
    Void = 14,
}

use Kind::*;

impl Kind {
    /// In the order of their discriminants.
    pub const PRIMITIVES: [Kind; 9] = [Boolean, Char, Float, Double, Byte, Short, Int, Long, Void];

    /// The kind of a field or result descriptor, going by its first byte.
    #[inline]
    pub const fn of(descriptor: &[u8]) -> Kind {
        match descriptor.first() {
            Some(b'Z') => Boolean,
            Some(b'C') => Char,
            Some(b'F') => Float,
            Some(b'D') => Double,
            Some(b'B') => Byte,
            Some(b'S') => Short,
            Some(b'I') => Int,
            Some(b'J') => Long,
            Some(b'V') => Void,
            _ => Reference,
        }
    }

    #[inline]
    pub const fn from_array_code(code: u8) -> Option<Kind> {
        match code {
            4..=11 => Some(Self::PRIMITIVES[code as usize - 4]),
            _ => None,
        }
    }

    /// The kind that a value has among locals or operands.
    #[inline]
    pub const fn widened(self) -> Kind {
        if matches!(self, Boolean | Byte | Char | Short) { Int } else { self }
    }

    /// The words that a value takes among locals or operands.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Void => 0,
            Long | Double => 2,
            _ => 1,
        }
    }

    /// The bytes that a value takes in an object.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Void => 0,
            Boolean | Byte => 1,
            Char | Short => 2,
            Int | Float | Reference => 4,
            Long | Double => 8,
        }
    }

    pub const fn descriptor_char(self) -> u8 {
        match self {
            Boolean => b'Z',
            Char => b'C',
            Float => b'F',
            Double => b'D',
            Byte => b'B',
            Short => b'S',
            Int => b'I',
            Long => b'J',
            Reference => b'L',
            Void => b'V',
        }
    }

    pub const fn java_name(self) -> &'static str {
        match self {
            Boolean => "boolean",
            Char => "char",
            Float => "float",
            Double => "double",
            Byte => "byte",
            Short => "short",
            Int => "int",
            Long => "long",
            Reference => "object",
            Void => "void",
        }
    }
}
