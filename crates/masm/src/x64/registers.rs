//! The machine's registers, and the role that each has in Java code.

/// A general-purpose register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub(super) u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatRegister(pub(super) u8);

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const R8: Register = Register(8);
pub const R9: Register = Register(9);
pub const R10: Register = Register(10);
pub const R11: Register = Register(11);
pub const R12: Register = Register(12);
pub const R13: Register = Register(13);
pub const R14: Register = Register(14);
pub const R15: Register = Register(15);

pub const THREAD: Register = R15;
pub const HEAP: Register = R12;
pub const LINKAGE: Register = R14;
/// The callee's method record, from a call to the end of the prologue.
pub const METHOD: Register = RBX;
/// The first choice for a temporary anywhere else, because it needs no prefix.
pub const SCRATCH: Register = RBX;
/// Where stubs and helpers find their operands.
pub const OPERANDS: [Register; 2] = [RAX, R10];
pub const RECEIVER: Register = Register::VALUES[0];

pub const FLOAT_SCRATCH: [FloatRegister; 2] = [FloatRegister(0), FloatRegister(1)];

impl Register {
    /// The value registers, in the order of [`abi::SlowFrame::registers`].
    pub const VALUES: [Self; abi::VALUE_REGISTERS] = [RSI, RDX, RCX, R8, R9, RDI, RBP, R13];
    /// The registers of optimized code, in the same order.
    pub const SAVED: [Self; abi::SAVED_REGISTERS] = [RSI, RDX, RCX, R8, R9, RDI, RBP, R13, R14, R11, R10];
    /// How many of those, at the end, a sequence overwrites if it says that it uses temporaries.
    pub const TEMPORARIES: usize = 2;
    /// Holds the result of a call or an allocation, and the exception at a handler. Moves and integer branches
    /// preserve it; any other sequence may overwrite it.
    pub const RESULT: Self = RAX;

    /// `1 << i` for value register `i`, and 0 for any other register.
    #[inline]
    pub fn value_bit(self) -> u16 {
        const BITS: [u8; 16] = {
            let mut bits = [0; 16];
            let mut index = 0;
            while index < Register::VALUES.len() {
                bits[Register::VALUES[index].0 as usize] = 1 << index;
                index += 1;
            }
            bits
        };
        BITS[usize::from(self.0 & 15)].into()
    }
}

impl FloatRegister {
    /// How many float registers baseline code keeps values in.
    pub const VALUE_COUNT: usize = 8;

    /// In the order of [`abi::SlowFrame::floats`].
    #[inline]
    pub fn value(index: usize) -> Self {
        Self((FLOAT_SCRATCH.len() + index) as u8)
    }

    /// `1 << i` for [`Self::value`]`(i)`.
    #[inline]
    pub fn value_bit(self) -> u16 {
        1 << (usize::from(self.0) - FLOAT_SCRATCH.len())
    }
}
