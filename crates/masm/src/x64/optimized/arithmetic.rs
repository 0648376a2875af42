//! Arithmetic with a result that is free of its inputs, on top of the sequences that replace their left operand.

use super::has_extensions;
use crate::x64::MacroAssembler;
use crate::x64::arithmetic::machine_shift;
use crate::x64::assembler::{Address, Alu, Scalar, Shift, Size::*, Unary};
use crate::x64::buffer::Flag;
use crate::x64::layout::word_size;
use crate::x64::moves::small_immediate;
use crate::x64::registers::{FLOAT_SCRATCH, FloatRegister, R11, RAX, RDX, Register, SCRATCH};
use crate::{FloatOp, IntegerOp, Operand, Operation, Value};
use classfile::Kind;

impl Operation {
    /// `constant` is the last input, if that is known.
    pub fn uses_temporaries(self, kind: Kind, constant: Option<i64>) -> bool {
        match self {
            Self::Divide(_) => kind == Kind::Long || constant.is_none_or(|divisor| divisor < 2),
            Self::Shift(_) => constant.is_none() && !has_extensions(),
            Self::RotateLeft => constant.is_none(),
            Self::MultiplyHigh { .. } => true,
            _ => false,
        }
    }
}

impl MacroAssembler {
    pub fn compute(&mut self, operation: Operation, to: Value, inputs: &[Value]) {
        match to.operand {
            Operand::Register(register) => self.compute_integer(operation, register, to.kind, inputs),
            Operand::Float(register) => self.compute_float(operation, register, to.kind, inputs),
            _ => unreachable!("a result needs a register"),
        }
    }

    fn compute_integer(&mut self, operation: Operation, to: Register, kind: Kind, inputs: &[Value]) {
        let (first, last) = (inputs[0], inputs[inputs.len() - 1]);
        let size = word_size(first.kind);
        match operation {
            Operation::Integer(op) => self.combine(op, to, first, last),
            Operation::Shift(op) if has_extensions() && !matches!(last.operand, Operand::Immediate(_)) => {
                let from = self.in_register(size, first.operand, RAX);
                let count = self.in_register(S32, last.operand, SCRATCH);
                self.asm.shift_by(machine_shift(op), size, to, from, count);
            }
            Operation::Shift(_) | Operation::RotateLeft => {
                let op = if let Operation::Shift(op) = operation { machine_shift(op) } else { Shift::Rol };
                self.replacing(to, first, last, |masm, left| masm.shift_in_place(op, size, left, last.operand));
            }
            Operation::Divide(op) => match last.operand {
                Operand::Immediate(divisor @ 2..) => {
                    self.load(to, first);
                    self.divide_by_constant(op, size, to, divisor as u64);
                }
                _ => {
                    self.load(SCRATCH, last);
                    self.load(to, first);
                    self.divide_by_scratch(op, size, to);
                }
            },
            Operation::MultiplyHigh { signed } => {
                self.load(RAX, first);
                self.load(SCRATCH, last);
                self.asm.mov(S64, R11, RDX);
                self.asm.unary(if signed { Unary::Imul } else { Unary::Mul }, S64, SCRATCH);
                self.asm.mov(S64, RAX, RDX);
                self.asm.mov(S64, RDX, R11);
                self.asm.mov(S64, to, RAX);
            }
            Operation::Negate => {
                self.load(to, first);
                self.negate(kind, to);
            }
            Operation::ReverseBytes => {
                self.load(to, first);
                self.asm.bswap(size, to);
            }
            Operation::Reinterpret => self.load(to, first),
            Operation::Convert if matches!(first.kind, Kind::Float | Kind::Double) => {
                self.float_to_integer(kind, to, first);
            }
            Operation::Sign(Some(unordered)) => self.compare_floats(to, first, last, unordered),
            Operation::Sign(None) => {
                let left = self.in_register(S64, first.operand, RAX);
                self.alu_operand(Alu::Cmp, S64, left, last.operand);
                self.flags_to_sign(to, Flag::Greater, Flag::Less);
            }
            _ => {
                let from = self.in_place(size, first.operand);
                match operation {
                    Operation::Convert if kind == Kind::Long => self.asm.movsxd(to, from),
                    Operation::Convert => self.asm.mov(S32, to, from),
                    Operation::Narrow(Kind::Boolean) => {
                        self.asm.mov(S32, to, from);
                        self.narrow(to, Kind::Boolean);
                    }
                    Operation::Narrow(narrow) => self.load_extended(narrow, to, from),
                    Operation::BitCount => self.asm.popcnt(size, to, from),
                    Operation::LeadingZeros => self.asm.lzcnt(size, to, from),
                    Operation::TrailingZeros => self.asm.tzcnt(size, to, from),
                    _ => unreachable!("{operation:?} gives no integer"),
                }
            }
        }
    }

    fn combine(&mut self, op: IntegerOp, to: Register, mut left: Value, mut right: Value) {
        let size = word_size(left.kind);
        if right.operand == to.into() && op != IntegerOp::Subtract {
            (left, right) = (right, left);
        }
        match (op, left.operand, right.operand, small_immediate(right.operand)) {
            (IntegerOp::Add, Operand::Register(base), _, Some(offset)) if base != to => {
                self.asm.lea(size, to, Address::new(base, offset));
            }
            (IntegerOp::Add, Operand::Register(base), Operand::Register(index), _) if base != to => {
                self.asm.lea(size, to, Address::new(base, 0).indexed(index, 0));
            }
            // Two simple instructions give their result sooner than a multiplication.
            (IntegerOp::Multiply, Operand::Register(from), _, Some(factor @ 3..))
                if let odd @ (3 | 5 | 9) = factor >> factor.trailing_zeros() =>
            {
                self.asm.lea(size, to, Address::new(from, 0).indexed(from, odd.ilog2() as u8));
                if odd != factor {
                    self.asm.shift(Shift::Shl, size, to, factor.trailing_zeros() as u8);
                }
            }
            (IntegerOp::Multiply, Operand::Register(from), _, Some(factor @ 7..))
                if factor & factor.wrapping_add(1) == 0 =>
            {
                self.asm.mov(size, RAX, from);
                self.load(to, left);
                self.asm.shift(Shift::Shl, size, to, factor.count_ones() as u8);
                self.asm.alu(Alu::Sub, size, to, RAX);
            }
            (IntegerOp::Multiply, Operand::Register(from), _, Some(factor)) => {
                self.asm.imul_immediate(size, to, from, factor);
            }
            _ => self.replacing(to, left, right, |masm, left| masm.integer(op, left, right)),
        }
    }

    /// Runs a sequence that replaces its left operand, without overwriting the right one first.
    fn replacing(&mut self, to: Register, left: Value, right: Value, emit: impl FnOnce(&mut Self, Register)) {
        let work = if right.operand == to.into() && left.operand != right.operand { RAX } else { to };
        self.load(work, left);
        emit(self, work);
        self.load(to, Value { operand: work.into(), ..left });
    }

    fn compute_float(&mut self, operation: Operation, to: FloatRegister, kind: Kind, inputs: &[Value]) {
        let (mut first, mut last) = (inputs[0], inputs[inputs.len() - 1]);
        let size = word_size(kind);
        match operation {
            Operation::Float(op) => {
                if last.operand == to.into() && matches!(op, FloatOp::Add | FloatOp::Multiply) {
                    (first, last) = (last, first);
                }
                let work = if last.operand == to.into() && first.operand != to.into() { FLOAT_SCRATCH[1] } else { to };
                self.load_float(work, first);
                self.float(op, work, last);
                self.load_float(to, Value { operand: work.into(), kind });
            }
            Operation::Convert if matches!(first.kind, Kind::Int | Kind::Long) => {
                self.integer_to_float(kind, to, first);
            }
            Operation::FusedMultiplyAdd => {
                let [sum, spare] = FLOAT_SCRATCH;
                self.load_float(sum, last);
                // Once `left` is safe in a scratch register, the result's register is free to hold `right`.
                self.load_float(spare, first);
                let right = self.in_float_register(inputs[1], to);
                self.asm.fused_multiply_add(size, sum, spare, right);
                self.asm.movaps(to, sum);
            }
            _ => {
                self.load_float(to, first);
                match operation {
                    Operation::Reinterpret => {}
                    Operation::Convert => self.change_precision(first.kind, to),
                    Operation::Negate => self.negate_float(kind, to),
                    Operation::SquareRoot => self.asm.scalar(Scalar::Sqrt, size, to, to),
                    Operation::Round(rounding) => self.asm.roundsd(to, rounding as u8),
                    Operation::FloatMagnitude => {
                        let mask = Operand::Immediate(i64::MAX >> (64 - size.bits()));
                        self.load_float(FLOAT_SCRATCH[0], Value { operand: mask, kind });
                        self.asm.andps(to, FLOAT_SCRATCH[0]);
                    }
                    _ => unreachable!("{operation:?} gives no float"),
                }
            }
        }
    }
}
