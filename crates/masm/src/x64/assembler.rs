//! Encodes single x86-64 instructions, each at its minimal length.

use super::buffer::{Buffer, Flag, Label};
use super::registers::{FloatRegister, RAX, RSP, Register};

mod extensions;
mod operands;
#[cfg(test)]
mod tests;

use Size::*;
pub use extensions::Wide;
pub use operands::{Address, Alu, Place, Scalar, Shift, Size, Unary};

const REX: u8 = 0x40;
const REX_W: u8 = 0x48;
const OPERAND_SIZE_PREFIX: u8 = 0x66;
const LOCK_PREFIX: u8 = 0xF0;

fn wide_rex(size: Size) -> u8 {
    if size == S64 { REX_W } else { 0 }
}

/// Without a REX prefix, byte registers 4 to 7 would be `ah` to `bh`.
fn byte_rex(place: Place) -> u8 {
    if matches!(place, Place::Register(4..)) { REX } else { 0 }
}

fn scalar_prefix(precision: Size) -> u8 {
    if precision == S64 { 0xF2 } else { 0xF3 }
}

/// The bytes that follow an opcode, their number, and the three bits that extend the registers' numbers.
#[inline]
fn operand_bytes(register: u8, place: Place) -> (u64, usize, u8) {
    operand_bytes_with(register, place, true)
}

#[inline]
fn operand_bytes_with(register: u8, place: Place, has_short_displacements: bool) -> (u64, usize, u8) {
    let field = u64::from(register & 7) << 3;
    let mut extensions = register >> 3 << 2;
    let (bytes, count) = match place {
        Place::Register(other) => {
            extensions |= other >> 3;
            (0xC0 | field | u64::from(other & 7), 1)
        }
        Place::Memory(Address { base, index, scale, displacement }) => {
            extensions |= index.0 >> 3 << 1 | base.0 >> 3;
            let base = base.0 & 7;
            // Base 5 without a displacement, and base 4 without an index byte, mean other things.
            let (mode, length) = match displacement {
                0 if base != 5 => (0, 0),
                -128..=127 if has_short_displacements => (0x40, 1),
                _ => (0x80, 4),
            };
            let displacement = u64::from(displacement as u32);
            if index == RSP && base != 4 {
                (mode | field | u64::from(base) | displacement << 8, 1 + length)
            } else {
                let sib = u64::from(scale << 6 | (index.0 & 7) << 3 | base);
                (mode | field | 4 | sib << 8 | displacement << 16, 2 + length)
            }
        }
    };
    (bytes, count, extensions)
}

#[derive(Default)]
pub struct Assembler {
    pub buffer: Buffer,
}

impl Assembler {
    /// Emits all of an instruction but its immediate. A `prefix` or `rex` of 0 is absent, and an opcode above 0xFF
    /// has two bytes.
    #[inline]
    fn encode(&mut self, prefix: u8, mut rex: u8, opcode: u16, register: u8, place: Place) {
        let (mut bytes, mut count, extensions) = operand_bytes(register, place);
        if extensions != 0 {
            rex |= REX | extensions;
        }
        if prefix != 0 {
            self.buffer.put(prefix.into(), 1);
        }
        if opcode > 0xFF {
            self.buffer.put(rex.into(), usize::from(rex != 0));
            self.buffer.put(bytes << 16 | u64::from(opcode.swap_bytes()), count + 2);
            return;
        }
        (bytes, count) = (bytes << 8 | u64::from(opcode), count + 1);
        if rex != 0 {
            (bytes, count) = (bytes << 8 | u64::from(rex), count + 1);
        }
        self.buffer.put(bytes, count);
    }

    /// An instruction whose byte form has the opcode before `opcode`. `digit` extends the opcode.
    #[inline]
    fn sized(&mut self, size: Size, opcode: u16, digit: u8, place: Place) {
        self.sized_with(size, 0, opcode, digit, place);
    }

    /// The same, with a register as the second operand.
    #[inline]
    fn sized_pair(&mut self, size: Size, opcode: u16, register: Register, place: Place) {
        self.sized_with(size, byte_rex(register.into()), opcode, register.0, place);
    }

    #[inline]
    fn sized_with(&mut self, size: Size, rex_if_byte: u8, opcode: u16, field: u8, place: Place) {
        let (prefix, rex, opcode) = match size {
            S8 => (0, rex_if_byte | byte_rex(place), opcode - 1),
            S16 => (OPERAND_SIZE_PREFIX, 0, opcode),
            S32 => (0, 0, opcode),
            S64 => (0, REX_W, opcode),
        };
        self.encode(prefix, rex, opcode, field, place);
    }

    /// An instruction whose opcode holds its register.
    fn compact(&mut self, rex: u8, opcode: u8, register: Register) {
        let rex = if register.0 < 8 { rex } else { rex | REX | 1 };
        self.buffer.put(rex.into(), usize::from(rex != 0));
        self.buffer.put((opcode | register.0 & 7).into(), 1);
    }

    fn immediate(&mut self, size: Size, value: i32) {
        self.buffer.put(value as u64, (1 << size as usize).min(4));
    }

    pub fn mov(&mut self, size: Size, to: Register, from: impl Into<Place>) {
        self.sized_pair(size, 0x8B, to, from.into());
    }

    pub fn store(&mut self, size: Size, to: Address, from: Register) {
        self.sized_pair(size, 0x89, from, to.into());
    }

    pub fn store_immediate(&mut self, size: Size, to: Address, value: i32) {
        self.sized(size, 0xC7, 0, to.into());
        self.immediate(size, value);
    }

    /// Sets all 64 bits, and leaves the flags alone.
    pub fn mov_immediate(&mut self, to: Register, value: i64) {
        if u32::try_from(value).is_ok() {
            self.compact(0, 0xB8, to);
            self.buffer.put(value as u64, 4);
        } else if let Ok(value) = i32::try_from(value) {
            self.sized(S64, 0xC7, 0, to.into());
            self.immediate(S64, value);
        } else {
            self.compact(REX_W, 0xB8, to);
            self.buffer.put(value as u64, 8);
        }
    }

    /// Widens a byte or a half-word to 32 bits.
    pub fn extend(&mut self, size: Size, signed: bool, to: Register, from: impl Into<Place>) {
        let from = from.into();
        let opcode = if signed { 0x0FBE } else { 0x0FB6 };
        match size {
            S8 => self.encode(0, byte_rex(from), opcode, to.0, from),
            _ => self.encode(0, 0, opcode + 1, to.0, from),
        }
    }

    pub fn movsxd(&mut self, to: Register, from: impl Into<Place>) {
        self.sized_pair(S64, 0x63, to, from.into());
    }

    pub fn lea(&mut self, size: Size, to: Register, address: Address) {
        self.sized_pair(size, 0x8D, to, address.into());
    }

    pub fn lea_label(&mut self, to: Register, label: Label) {
        let next = self.buffer.new_label();
        self.buffer.put(u64::from_le_bytes([REX_W | to.0 >> 3 << 2, 0x8D, (to.0 & 7) << 3 | 5, 0, 0, 0, 0, 0]), 3);
        self.buffer.distance(next, label);
        self.buffer.bind(next);
    }

    pub fn alu(&mut self, op: Alu, size: Size, left: Register, right: impl Into<Place>) {
        self.sized_pair(size, (op as u16) << 3 | 3, left, right.into());
    }

    pub fn alu_byte(&mut self, op: Alu, address: Address, value: i8) {
        self.sized(S8, 0x81, op as u8, address.into());
        self.immediate(S8, value.into());
    }

    /// For 32 and 64 bits.
    pub fn alu_immediate(&mut self, op: Alu, size: Size, left: impl Into<Place>, right: i32) {
        let left = left.into();
        if i8::try_from(right).is_ok() {
            self.sized(size, 0x83, op as u8, left);
            return self.immediate(S8, right);
        }
        match left {
            Place::Register(0) => self.compact(wide_rex(size), (op as u8) << 3 | 5, RAX),
            _ => self.sized(size, 0x81, op as u8, left),
        }
        self.immediate(size, right);
    }

    pub fn zero(&mut self, register: Register) {
        self.alu(Alu::Xor, S32, register, register);
    }

    /// Compares a register with zero.
    pub fn test(&mut self, size: Size, register: Register) {
        self.sized_pair(size, 0x85, register, register.into());
    }

    pub fn test_bits(&mut self, size: Size, left: Register, right: impl Into<Place>) {
        self.sized_pair(size, 0x85, left, right.into());
    }

    pub fn test_immediate(&mut self, size: Size, left: impl Into<Place>, right: i32) {
        self.sized(size, 0xF7, 0, left.into());
        self.immediate(size, right);
    }

    pub fn bswap(&mut self, size: Size, register: Register) {
        let rex = if register.0 < 8 { wide_rex(size) } else { wide_rex(size) | REX | 1 };
        self.buffer.put(rex.into(), usize::from(rex != 0));
        self.buffer.put(u64::from(0xC8 | register.0 & 7) << 8 | 0x0F, 2);
    }

    pub fn unary(&mut self, op: Unary, size: Size, operand: impl Into<Place>) {
        self.sized(size, 0xF7, op as u8, operand.into());
    }

    pub fn imul(&mut self, size: Size, left: Register, right: impl Into<Place>) {
        self.sized_pair(size, 0x0FAF, left, right.into());
    }

    pub fn imul_immediate(&mut self, size: Size, to: Register, left: Register, right: i32) {
        let (opcode, immediate) = if i8::try_from(right).is_ok() { (0x6B, S8) } else { (0x69, S32) };
        self.sized_pair(size, opcode, to, left.into());
        self.immediate(immediate, right);
    }

    /// `cdq` or `cqo`.
    pub fn extend_dividend(&mut self, size: Size) {
        self.compact(wide_rex(size), 0x99, RAX);
    }

    pub fn shift(&mut self, op: Shift, size: Size, register: Register, count: u8) {
        self.sized(size, if count == 1 { 0xD1 } else { 0xC1 }, op as u8, register.into());
        self.buffer.put(count.into(), usize::from(count != 1));
    }

    pub fn shift_by_cl(&mut self, op: Shift, size: Size, register: Register) {
        self.sized(size, 0xD3, op as u8, register.into());
    }

    pub fn bsf(&mut self, size: Size, to: Register, from: Register) {
        self.sized_pair(size, 0x0FBC, to, from.into());
    }

    pub fn bsr(&mut self, size: Size, to: Register, from: Register) {
        self.sized_pair(size, 0x0FBD, to, from.into());
    }

    pub fn cmov(&mut self, flag: Flag, size: Size, to: Register, from: impl Into<Place>) {
        self.sized_pair(size, 0x0F40 | flag as u16, to, from.into());
    }

    /// Sets the register's low byte.
    pub fn set(&mut self, flag: Flag, to: Register) {
        self.encode(0, byte_rex(to.into()), 0x0F90 | flag as u16, 0, to.into());
    }

    pub fn xchg(&mut self, size: Size, register: Register, other: impl Into<Place>) {
        self.sized_pair(size, 0x87, register, other.into());
    }

    pub fn lock_cmpxchg(&mut self, size: Size, address: Address, new: Register) {
        self.buffer.put(LOCK_PREFIX.into(), 1);
        self.sized_pair(size, 0x0FB1, new, address.into());
    }

    pub fn lock_xadd(&mut self, size: Size, address: Address, register: Register) {
        self.buffer.put(LOCK_PREFIX.into(), 1);
        self.sized_pair(size, 0x0FC1, register, address.into());
    }

    /// A locked addition of 0 below the stack pointer, which is cheaper than `mfence`.
    pub fn full_fence(&mut self) {
        self.buffer.put(LOCK_PREFIX.into(), 1);
        self.alu_immediate(Alu::Add, S32, Address::new(RSP, -64), 0);
    }

    pub fn push(&mut self, register: Register) {
        self.compact(0, 0x50, register);
    }

    pub fn push_byte(&mut self, value: u8) {
        self.buffer.put(u64::from(value) << 8 | 0x6A, 2);
    }

    /// Copies `rcx` bytes from `rsi` to `rdi`.
    pub fn rep_movsb(&mut self) {
        self.buffer.put(0xA4F3, 2);
    }

    pub fn pop(&mut self, register: Register) {
        self.compact(0, 0x58, register);
    }

    pub fn call(&mut self, target: impl Into<Place>) {
        self.sized(S32, 0xFF, 2, target.into());
    }

    pub fn jump_indirect(&mut self, target: impl Into<Place>) {
        self.sized(S32, 0xFF, 4, target.into());
    }

    pub fn jump(&mut self, target: Label) {
        self.buffer.jump(None, target);
    }

    pub fn jump_if(&mut self, flag: Flag, target: Label) {
        self.buffer.jump(Some(flag), target);
    }

    pub fn ret(&mut self) {
        self.buffer.put(0xC3, 1);
    }

    pub fn scalar(&mut self, op: Scalar, precision: Size, left: FloatRegister, right: impl Into<Place>) {
        self.encode(scalar_prefix(precision), 0, 0x0F00 | op as u16, left.0, right.into());
    }

    pub fn store_float(&mut self, precision: Size, to: Address, from: FloatRegister) {
        self.encode(scalar_prefix(precision), 0, 0x0F11, from.0, to.into());
    }

    pub fn movaps(&mut self, to: FloatRegister, from: FloatRegister) {
        self.encode(0, 0, 0x0F28, to.0, from.into());
    }

    pub fn load_vector(&mut self, to: FloatRegister, from: Address) {
        self.encode(0, 0, 0x0F10, to.0, from.into());
    }

    pub fn store_vector(&mut self, to: Address, from: FloatRegister) {
        self.encode(0, 0, 0x0F11, from.0, to.into());
    }

    pub fn xorps(&mut self, left: FloatRegister, right: FloatRegister) {
        self.encode(0, 0, 0x0F57, left.0, right.into());
    }

    pub fn andps(&mut self, left: FloatRegister, right: FloatRegister) {
        self.encode(0, 0, 0x0F54, left.0, right.into());
    }

    pub fn bits_to_float(&mut self, size: Size, to: FloatRegister, from: Register) {
        self.encode(OPERAND_SIZE_PREFIX, wide_rex(size), 0x0F6E, to.0, from.into());
    }

    pub fn float_to_bits(&mut self, size: Size, to: Register, from: FloatRegister) {
        self.encode(OPERAND_SIZE_PREFIX, wide_rex(size), 0x0F7E, from.0, to.into());
    }

    pub fn ucomis(&mut self, precision: Size, left: FloatRegister, right: impl Into<Place>) {
        self.encode(if precision == S64 { OPERAND_SIZE_PREFIX } else { 0 }, 0, 0x0F2E, left.0, right.into());
    }

    pub fn convert_integer(&mut self, precision: Size, to: FloatRegister, size: Size, from: impl Into<Place>) {
        self.encode(scalar_prefix(precision), wide_rex(size), 0x0F2A, to.0, from.into());
    }

    pub fn truncate_float(&mut self, size: Size, to: Register, precision: Size, from: FloatRegister) {
        self.encode(scalar_prefix(precision), wide_rex(size), 0x0F2C, to.0, from.into());
    }
}
