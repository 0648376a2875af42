//! The terms in which compilers describe an operation, on any instruction set.

use crate::{FloatRegister, Register};
use classfile::Kind;

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Float(FloatRegister),
    /// The value's bits. A 32-bit value is sign-extended.
    Immediate(i64),
    /// A byte offset in the current frame.
    Frame(u32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<FloatRegister> for Operand {
    fn from(register: FloatRegister) -> Self {
        Self::Float(register)
    }
}

/// An operand with its type.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub operand: Operand,
    pub kind: Kind,
}

/// A signed comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
}

impl Condition {
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Greater => Self::LessOrEqual,
            Self::LessOrEqual => Self::Greater,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerOp {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShiftOp {
    Left,
    Right,
    UnsignedRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DivisionOp {
    Quotient,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// Where a field is. Slots are those of [`abi::LinkageHead`], and are named by the access's site.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    /// An instance field whose offset is known.
    Fixed { object: Register, offset: u32, volatile: bool },
    /// An instance field whose offset is in the slot.
    Instance { object: Register },
    /// A static field or a constant, whose address is in the slot.
    Static,
}

/// An array element.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub array: Register,
    pub index: Index,
    /// [`Kind::Byte`] also stands for `boolean`.
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub enum Index {
    Register(Register),
    Constant(u16),
}

/// How a call finds its callee from its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    Static,
    /// Like `Static`, after checking the receiver.
    Direct,
    Virtual,
    Interface,
}

/// What a prologue, an epilogue or a native wrapper must know about its method.
#[derive(Clone, Copy)]
pub struct Signature<'a> {
    /// The receiver, if any, comes first.
    pub parameters: &'a [Kind],
    pub result: Kind,
    pub is_static: bool,
    pub is_synchronized: bool,
}

impl Signature<'_> {
    /// Each parameter's kind, with the frame offset of its local.
    pub(crate) fn locals(&self) -> impl Iterator<Item = (Kind, u32)> {
        self.parameters.iter().scan(0, |local, &kind| {
            let offset = abi::frame_local(*local) as u32;
            *local += kind.slots();
            Some((kind, offset))
        })
    }
}
