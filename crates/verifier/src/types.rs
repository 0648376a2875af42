//! The types that verification gives to the words of a frame.

use classfile::{Kind, descriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type<'a> {
    /// An unusable word.
    Top,
    Int,
    Float,
    Long,
    LongHigh,
    Double,
    DoubleHigh,
    Null,
    UninitializedThis,
    /// The result of the `new` at this bci.
    Uninitialized(u16),
    /// A class or interface, or with `dimensions` an array of it.
    Object {
        name: &'a [u8],
        dimensions: u8,
    },
    PrimitiveArray {
        element: Kind,
        dimensions: u8,
    },
}

impl<'a> Type<'a> {
    pub const OBJECT: Type<'static> = Type::class(b"java/lang/Object");
    pub const THROWABLE: Type<'static> = Type::class(b"java/lang/Throwable");

    pub const fn class(name: &'a [u8]) -> Self {
        Type::Object { name, dimensions: 0 }
    }

    /// The type that a class constant names.
    pub fn named(name: &'a [u8]) -> Self {
        if name.starts_with(b"[") { Type::described(name) } else { Type::class(name) }
    }

    /// The type of a field or result descriptor's first word; `Top` for `void`.
    pub fn described(text: &'a [u8]) -> Self {
        let (brackets, element) = text.split_at(descriptor::dimensions(text));
        match (Kind::of(element), brackets.len() as u8) {
            (Kind::Reference, dimensions) => Type::Object { name: descriptor::class_name(element), dimensions },
            (primitive, 0) => Type::of_kind(primitive),
            (element, dimensions) => Type::PrimitiveArray { element, dimensions },
        }
    }

    pub fn of_kind(kind: Kind) -> Self {
        match kind {
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Type::Int,
            Kind::Float => Type::Float,
            Kind::Long => Type::Long,
            Kind::Double => Type::Double,
            Kind::Reference => Type::OBJECT,
            Kind::Void => Type::Top,
        }
    }

    /// The type of the word after this one, for a `long` or `double`.
    pub fn high_word(self) -> Option<Self> {
        match self {
            Type::Long => Some(Type::LongHigh),
            Type::Double => Some(Type::DoubleHigh),
            _ => None,
        }
    }

    /// The one or two words that a value of this type takes.
    pub fn words(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.high_word())
    }

    pub fn is_high_word(self) -> bool {
        matches!(self, Type::LongHigh | Type::DoubleHigh)
    }

    /// Whether this word is a whole value.
    pub fn is_single(self) -> bool {
        matches!(self, Type::Int | Type::Float) || self.is_reference()
    }

    /// Uninitialized objects count.
    pub fn is_reference(self) -> bool {
        use Type::*;
        matches!(self, Null | UninitializedThis | Uninitialized(_) | Object { .. } | PrimitiveArray { .. })
    }

    pub fn dimensions(self) -> u8 {
        match self {
            Type::Object { dimensions, .. } | Type::PrimitiveArray { dimensions, .. } => dimensions,
            _ => 0,
        }
    }

    pub fn is_array(self) -> bool {
        self.dimensions() > 0
    }

    fn with_dimensions(self, dimensions: u8) -> Self {
        match self {
            Type::Object { name, .. } => Type::Object { name, dimensions },
            Type::PrimitiveArray { element, .. } => Type::PrimitiveArray { element, dimensions },
            other => other,
        }
    }

    /// An array of this class or array, unless that would have too many dimensions.
    pub fn array(self) -> Option<Self> {
        Some(self.with_dimensions(self.dimensions().checked_add(1)?))
    }

    /// What an array of references holds.
    pub fn reference_component(self) -> Option<Self> {
        let holds_references = matches!(self, Type::Object { dimensions: 1.., .. }) || self.dimensions() > 1;
        holds_references.then(|| self.with_dimensions(self.dimensions() - 1))
    }
}
