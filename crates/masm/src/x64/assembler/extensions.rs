//! Encodes the instructions that only newer processors have.

use super::{Assembler, OPERAND_SIZE_PREFIX, Place, Shift, Size, Size::*, wide_rex};
use crate::x64::registers::{FloatRegister, Register};

const COUNT_PREFIX: u8 = 0xF3;

impl Assembler {
    pub fn popcnt(&mut self, size: Size, to: Register, from: Place) {
        self.encode(COUNT_PREFIX, wide_rex(size), 0x0FB8, to.0, from);
    }

    pub fn tzcnt(&mut self, size: Size, to: Register, from: Place) {
        self.encode(COUNT_PREFIX, wide_rex(size), 0x0FBC, to.0, from);
    }

    pub fn lzcnt(&mut self, size: Size, to: Register, from: Place) {
        self.encode(COUNT_PREFIX, wide_rex(size), 0x0FBD, to.0, from);
    }

    /// `shlx`, `shrx` or `sarx`.
    pub fn shift_by(&mut self, op: Shift, size: Size, to: Register, from: Register, count: Register) {
        let prefix = match op {
            Shift::Shl => 1,
            Shift::Sar => 2,
            Shift::Shr => 3,
            Shift::Rol => unreachable!("no such instruction rotates"),
        };
        self.vex(2, prefix, size == S64, 0xF7, [to.0, count.0, from.0]);
    }

    /// Adds the product of `left` and `right` to `sum`.
    pub fn fused_multiply_add(&mut self, size: Size, sum: FloatRegister, left: FloatRegister, right: FloatRegister) {
        self.vex(2, 1, size == S64, 0xB9, [sum.0, left.0, right.0]);
    }

    /// Rounds a `double` in place. The mode is 0 for the nearest, 1 for down and 2 for up.
    pub fn roundsd(&mut self, register: FloatRegister, mode: u8) {
        const QUIETLY: u8 = 8;
        let (high, low) = (register.0 >> 3, register.0 & 7);
        self.buffer.put(OPERAND_SIZE_PREFIX.into(), 1);
        self.buffer.put(0x45, high.into());
        self.buffer.put(u64::from_le_bytes([0x0F, 0x3A, 0x0B, 0xC0 | low << 3 | low, mode | QUIETLY, 0, 0, 0]), 5);
    }

    /// An instruction on three registers, with the three-byte prefix.
    fn vex(&mut self, map: u8, prefix: u8, is_wide: bool, opcode: u8, [register, middle, other]: [u8; 3]) {
        let first = !(register >> 3 << 7 | other >> 3 << 5) & 0xE0 | map;
        let second = u8::from(is_wide) << 7 | (!middle & 15) << 3 | prefix;
        let operands = 0xC0 | (register & 7) << 3 | other & 7;
        self.buffer.put(u64::from_le_bytes([0xC4, first, second, opcode, operands, 0, 0, 0]), 5);
    }
}
