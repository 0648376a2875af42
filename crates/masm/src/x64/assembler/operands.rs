//! What instructions are made of: sizes, places, and the operations that share an encoding.

use crate::x64::registers::{FloatRegister, RSP, Register};

/// An operand size, numbered by the logarithm of its bytes. For floating point, it selects the precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    S8,
    S16,
    S32,
    S64,
}

impl Size {
    pub fn bits(self) -> u8 {
        8 << self as u8
    }
}

/// `base + (index << scale) + displacement`.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub(super) base: Register,
    /// The stack pointer stands for no index, as it does in the encoding.
    pub(super) index: Register,
    pub(super) scale: u8,
    pub(super) displacement: i32,
}

impl Address {
    pub const fn new(base: Register, displacement: i32) -> Self {
        Self { base, index: RSP, scale: 0, displacement }
    }

    pub const fn indexed(self, index: Register, scale: u8) -> Self {
        Self { index, scale, ..self }
    }

    pub const fn plus(self, bytes: i32) -> Self {
        Self { displacement: self.displacement + bytes, ..self }
    }
}

/// The operand of an instruction that may be a register of either file, or memory.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Register(u8),
    Memory(Address),
}

impl From<Register> for Place {
    fn from(register: Register) -> Self {
        Self::Register(register.0)
    }
}

impl From<FloatRegister> for Place {
    fn from(register: FloatRegister) -> Self {
        Self::Register(register.0)
    }
}

impl From<Address> for Place {
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy, Debug)]
pub enum Shift {
    Rol = 0,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

/// Instructions with one explicit operand. The multiplications and the division work on `rdx:rax`.
#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Neg = 3,
    Mul = 4,
    Imul = 5,
    Idiv = 7,
}

/// Scalar SSE instructions between floating-point values.
#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    Load = 0x10,
    Sqrt = 0x51,
    Add = 0x58,
    Mul = 0x59,
    /// To the other precision.
    Convert = 0x5A,
    Sub = 0x5C,
    Div = 0x5E,
}
