//! Encodes the instructions that only newer processors have.

use super::{Assembler, OPERAND_SIZE_PREFIX, Place, Shift, Size, Size::*, operand_bytes, operand_bytes_with, wide_rex};
use crate::x64::registers::{FloatRegister, Register};

const COUNT_PREFIX: u8 = 0xF3;
const VECTOR_LENGTH: u8 = 4;

/// An instruction with the VEX prefix, which numbers its opcode map and its legacy prefix.
#[derive(Clone, Copy)]
pub struct Wide {
    pub map: u8,
    pub prefix: u8,
    pub opcode: u8,
}

fn width_flag(size: Size) -> u8 {
    u8::from(size == S64) << 7
}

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
        self.vex(Wide { map: 2, prefix, opcode: 0xF7 }, width_flag(size), to.0, count.0, from.into());
    }

    /// Adds the product of `left` and `right` to `sum`.
    pub fn fused_multiply_add(&mut self, size: Size, sum: FloatRegister, left: FloatRegister, right: FloatRegister) {
        self.vex(Wide { map: 2, prefix: 1, opcode: 0xB9 }, width_flag(size), sum.0, left.0, right.into());
    }

    /// Rounds a `double` in place. The mode is 0 for the nearest, 1 for down and 2 for up.
    pub fn roundsd(&mut self, register: FloatRegister, mode: u8) {
        const QUIETLY: u8 = 8;
        let (high, low) = (register.0 >> 3, register.0 & 7);
        self.buffer.put(OPERAND_SIZE_PREFIX.into(), 1);
        self.buffer.put(0x45, high.into());
        self.buffer.put(u64::from_le_bytes([0x0F, 0x3A, 0x0B, 0xC0 | low << 3 | low, mode | QUIETLY, 0, 0, 0]), 5);
    }

    /// An instruction on 256 bits if that many bytes need them, and else on 128.
    pub fn vector(&mut self, wide: Wide, is_long: bool, bytes: usize, [register, middle]: [u8; 2], place: Place) {
        self.vex(wide, u8::from(is_long) << 7 | if bytes > 16 { VECTOR_LENGTH } else { 0 }, register, middle, place);
    }

    /// An instruction of AVX-512, on the first 16 registers. `masking` has the prefix's bits for that.
    pub fn evex(&mut self, wide: Wide, is_long: bool, bytes: usize, masking: u8, registers: [u8; 2], place: Place) {
        // A short displacement would count whole operands.
        let (operands, count, extensions) = operand_bytes_with(registers[0], place, false);
        let length = (bytes / 32).min(2) as u8;
        let head = [
            0x62,
            !extensions << 5 | 0x10 | wide.map,
            u8::from(is_long) << 7 | (!registers[1] & 15) << 3 | 4 | wide.prefix,
            masking | length << 5 | 8,
        ];
        self.buffer.put(u64::from(u32::from_le_bytes(head)) | u64::from(wide.opcode) << 32, head.len() + 1);
        self.buffer.put(operands, count);
    }

    pub fn vzeroupper(&mut self) {
        self.buffer.put(0x77F8C5, 3);
    }

    fn vex(&mut self, Wide { map, prefix, opcode }: Wide, flags: u8, register: u8, middle: u8, place: Place) {
        let (bytes, count, extensions) = operand_bytes(register, place);
        let head = [0xC4, !extensions << 5 | map, flags | (!middle & 15) << 3 | prefix, opcode];
        self.buffer.put(u32::from_le_bytes(head).into(), head.len());
        self.buffer.put(bytes, count);
    }
}
