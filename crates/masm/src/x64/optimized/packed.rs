//! Says which single instruction does an operation on vectors, if this processor has one.

use super::processor::has_avx512;
use crate::x64::assembler::{Place, Wide};
use crate::x64::{MacroAssembler, layout::memory_size};
use crate::{FloatOp, IntegerOp, LaneOp, Shape, ShiftOp, WIDEST_VECTOR};
use classfile::Kind;

#[derive(Clone, Copy)]
pub struct Packed {
    wide: Wide,
    /// The W bit that the EVEX prefix has, and whether the VEX prefix needs it too.
    is_long: bool,
    is_always_long: bool,
    needs_avx512: bool,
}

/// An instruction in one of the opcode maps, with the prefix that most have.
pub const fn packed(map: u8, opcode: u8) -> Packed {
    Packed { wide: Wide { map, prefix: 1, opcode }, is_long: false, is_always_long: false, needs_avx512: false }
}

pub const LOAD: Packed = packed(1, 0x6F).prefixed(2);
pub const STORE: Packed = packed(1, 0x7F).prefixed(2);
pub const XOR: Packed = packed(1, 0xEF);

impl Packed {
    pub const fn prefixed(self, prefix: u8) -> Self {
        Self { wide: Wide { prefix, ..self.wide }, ..self }
    }

    pub const fn long_if(self, is_long: bool) -> Self {
        Self { is_long, ..self }
    }

    pub const fn always_long_if(self, is_long: bool) -> Self {
        Self { is_long, is_always_long: is_long, ..self }
    }

    pub const fn newer_if(self, needs_avx512: bool) -> Self {
        Self { needs_avx512, ..self }
    }

    /// For [`LaneOp::ShiftAll`], the form whose count is in a vector register.
    pub fn of(op: LaneOp, shape: Shape) -> Option<Self> {
        let size = memory_size(shape.lane) as usize;
        let (is_long, is_small) = (size == 3, size < 2);
        let sized = |map, opcode| packed(map, opcode).long_if(is_long);
        let among = |forms: [(u8, u8); 4]| sized(forms[size].0, forms[size].1);
        let real = |opcode| sized(1, opcode).prefixed(is_long.into());
        let found = match op {
            LaneOp::Broadcast => sized(2, [0x78, 0x79, 0x58, 0x59][size]),
            LaneOp::Integer(IntegerOp::And) => packed(1, 0xDB),
            LaneOp::Integer(IntegerOp::Or) => packed(1, 0xEB),
            LaneOp::Integer(IntegerOp::Xor) => XOR,
            LaneOp::Compress | LaneOp::Expand if shape.bytes() >= 16 => {
                let expansion = if is_small { 0x62 } else { 0x89 };
                let opcode = expansion + if op == LaneOp::Expand { 0 } else { 2 - u8::from(is_small) };
                packed(2, opcode).long_if(size % 2 == 1).newer_if(true)
            }
            LaneOp::Convert { from } => Self::conversion(from, shape.lane)?,
            _ if shape.is_real() => match op {
                LaneOp::Float(FloatOp::Add) => real(0x58),
                LaneOp::Float(FloatOp::Multiply) => real(0x59),
                LaneOp::Float(FloatOp::Subtract) => real(0x5C),
                LaneOp::Float(FloatOp::Divide) => real(0x5E),
                LaneOp::Least { .. } => real(0x5D),
                LaneOp::SquareRoot => real(0x51),
                LaneOp::Equal | LaneOp::Greater | LaneOp::GreaterOrEqual => real(0xC2),
                LaneOp::FusedMultiplyAdd => packed(2, 0xB8).always_long_if(is_long),
                _ => return None,
            },
            LaneOp::Integer(IntegerOp::Add) => sized(1, [0xFC, 0xFD, 0xFE, 0xD4][size]),
            LaneOp::Integer(IntegerOp::Subtract) => sized(1, 0xF8 + size as u8),
            LaneOp::Integer(IntegerOp::Multiply) if size == 1 => packed(1, 0xD5),
            LaneOp::Integer(IntegerOp::Multiply) if !is_small => sized(2, 0x40).newer_if(is_long),
            LaneOp::Least { signed: true } => among([(2, 0x38), (1, 0xEA), (2, 0x39), (2, 0x39)]).newer_if(is_long),
            LaneOp::Least { signed: false } => among([(1, 0xDA), (2, 0x3A), (2, 0x3B), (2, 0x3B)]).newer_if(is_long),
            LaneOp::Greatest { signed: true } => among([(2, 0x3C), (1, 0xEE), (2, 0x3D), (2, 0x3D)]).newer_if(is_long),
            LaneOp::Greatest { signed: false } => among([(1, 0xDE), (2, 0x3E), (2, 0x3F), (2, 0x3F)]).newer_if(is_long),
            LaneOp::Saturating { subtracts, signed } if is_small => {
                packed(1, [0xDC, 0xEC][usize::from(signed)] - 4 * u8::from(subtracts) + size as u8)
            }
            LaneOp::Magnitude => sized(2, 0x1C + size as u8).newer_if(is_long),
            LaneOp::BitCount => packed(2, 0x54 + size as u8 / 2).long_if(size % 2 == 1).newer_if(true),
            LaneOp::Shift(op) if size > 0 => {
                let step = shift_number(op);
                let found = if is_small { packed(2, 0x10 + step) } else { packed(2, 0x45 + step) };
                found.always_long_if(size != 2).newer_if(is_small || is_long && op == ShiftOp::Right)
            }
            LaneOp::ShiftAll(ShiftOp::Right) if is_long => sized(1, 0xE2).newer_if(true),
            LaneOp::ShiftAll(op) if size > 0 => sized(1, 0xD0 + 0x10 * shift_number(op) + size as u8),
            LaneOp::Equal => among([(1, 0x74), (1, 0x75), (1, 0x76), (2, 0x29)]),
            LaneOp::Greater => among([(1, 0x64), (1, 0x65), (1, 0x66), (2, 0x37)]),
            LaneOp::Widen { from, signed } => {
                let first = [0, 3, 5][memory_size(from) as usize];
                let step = size as u8 - memory_size(from) as u8 - 1;
                packed(2, if signed { 0x20 } else { 0x30 } + first + step)
            }
            _ => return None,
        };
        (!found.needs_avx512 || has_avx512()).then_some(found)
    }

    fn conversion(from: Kind, to: Kind) -> Option<Self> {
        let (opcode, prefix) = match (from, to) {
            (Kind::Int | Kind::Long, Kind::Float) => (0x5B, 0),
            (Kind::Int | Kind::Long, Kind::Double) => (0xE6, 2),
            (Kind::Float, Kind::Int) => (0x5B, 2),
            (Kind::Float, Kind::Double) => (0x5A, 0),
            (Kind::Double, Kind::Float) => (0x5A, 1),
            (Kind::Double, Kind::Int) => (0xE6, 1),
            (Kind::Double, Kind::Long) => (0x7A, 1),
            _ => return None,
        };
        Some(packed(1, opcode).prefixed(prefix).long_if(from.size() == 8).newer_if([from, to].contains(&Kind::Long)))
    }

    /// The instruction of the same family whose opcode is so much less.
    pub const fn earlier(self, distance: u8) -> Self {
        Self { wide: Wide { opcode: self.wide.opcode - distance, ..self.wide }, ..self }
    }
}

/// The order in which the opcodes of shifts follow each other.
fn shift_number(op: ShiftOp) -> u8 {
    match op {
        ShiftOp::UnsignedRight => 0,
        ShiftOp::Right => 1,
        ShiftOp::Left => 2,
    }
}

impl MacroAssembler {
    /// An instruction on at least so many bytes. `middle` is 0 if it has no such operand.
    pub(super) fn packed(&mut self, packed: Packed, bytes: usize, register: u8, middle: u8, place: Place) {
        if packed.needs_avx512 || bytes == WIDEST_VECTOR {
            self.asm.evex(packed.wide, packed.is_long, bytes, 0, [register, middle], place);
        } else {
            self.asm.vector(packed.wide, packed.is_always_long, bytes, [register, middle], place);
        }
    }

    /// The same, for the lanes that mask register 1 names. A load clears the others.
    pub(super) fn packed_where_set(&mut self, packed: Packed, bytes: usize, register: u8, place: Place, clears: bool) {
        self.asm.evex(packed.wide, packed.is_long, bytes, u8::from(clears) << 7 | 1, [register, 0], place);
    }

    pub(super) fn immediate_byte(&mut self, byte: u8) {
        self.asm.buffer.put(byte.into(), 1);
    }

    /// The processor has [`LaneOp::ShiftAll`] for this shape.
    pub(super) fn shift_lanes(&mut self, op: ShiftOp, shape: Shape, to: u8, from: u8, count: u8) {
        let (size, is_newer) = (memory_size(shape.lane) as u8, (shape.lane, op) == (Kind::Long, ShiftOp::Right));
        let shift = packed(1, 0x70 + size - u8::from(is_newer)).long_if(size == 3).newer_if(is_newer);
        self.packed(shift, shape.bytes(), 2 + 2 * shift_number(op), to, Place::Register(from));
        self.immediate_byte(count);
    }
}
