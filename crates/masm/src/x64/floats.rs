//! Floating-point arithmetic, comparisons and conversions with Java's semantics.

use super::assembler::{Alu, Place, Scalar, Shift, Size, Size::*};
use super::buffer::Flag;
use super::layout::{argument, frame, word_size};
use super::registers::{FLOAT_SCRATCH, FloatRegister, Register, SCRATCH};
use super::slow_paths::{ENTRY_SITE, Slow};
use super::{Label, MacroAssembler};
use crate::{Condition, FloatOp, Operand, Value};
use classfile::Kind;
use std::cmp::Ordering;

impl MacroAssembler {
    pub fn float(&mut self, op: FloatOp, left: FloatRegister, right: Value) {
        let op = match op {
            FloatOp::Add => Scalar::Add,
            FloatOp::Subtract => Scalar::Sub,
            FloatOp::Multiply => Scalar::Mul,
            FloatOp::Divide => Scalar::Div,
        };
        let place = self.in_float_place(right);
        self.asm.scalar(op, word_size(right.kind), left, place);
    }

    /// Calls a leaf function, so no value register survives. The result is in [`Register::RESULT`].
    pub fn float_remainder(&mut self, left: Value, right: Value) {
        let size = word_size(left.kind);
        self.store_operand(size, argument(0), left.operand);
        self.store_operand(size, argument(1), right.operand);
        self.call_leaf(if size == S64 { abi::LEAF_DOUBLE_REMAINDER } else { abi::LEAF_FLOAT_REMAINDER });
    }

    pub fn negate_float(&mut self, kind: Kind, register: FloatRegister) {
        let sign = Operand::Immediate(-1 << (word_size(kind).bits() - 1));
        self.load_float(FLOAT_SCRATCH[0], Value { operand: sign, kind });
        self.asm.xorps(register, FLOAT_SCRATCH[0]);
    }

    /// Converts a `float` to a `double`, or the other way.
    pub fn change_precision(&mut self, from: Kind, register: FloatRegister) {
        self.asm.scalar(Scalar::Convert, word_size(from), register, register);
    }

    pub fn integer_to_float(&mut self, kind: Kind, to: FloatRegister, from: Value) {
        let size = word_size(from.kind);
        let place = self.in_place(size, from.operand);
        // The conversion keeps the register's upper part, and would wait for its last writer.
        self.asm.xorps(to, to);
        self.asm.convert_integer(word_size(kind), to, size, place);
    }

    pub fn float_to_integer(&mut self, kind: Kind, to: Register, from: Value) {
        let (size, precision) = (word_size(kind), word_size(from.kind));
        let from = self.in_float_register(from, FLOAT_SCRATCH[0]);
        self.asm.truncate_float(size, to, precision, from);
        // A failed conversion gives the smallest value, the only one from which subtracting 1 overflows.
        self.asm.alu_immediate(Alu::Cmp, size, to, 1);
        let done = self.slow_if(Flag::Overflow, ENTRY_SITE, Slow::Saturate { size, to, precision, from });
        self.bind(done);
    }

    /// Gives 0 for NaN, and else the bound that has the sign of `from`.
    pub(super) fn saturate(&mut self, size: Size, to: Register, precision: Size, from: FloatRegister, done: Label) {
        self.asm.zero(to);
        self.asm.ucomis(precision, from, from);
        self.asm.jump_if(Flag::Parity, done);
        self.asm.float_to_bits(precision, SCRATCH, from);
        self.asm.shift(Shift::Shr, precision, SCRATCH, precision.bits() - 1);
        self.asm.mov_immediate(to, i64::MAX >> (64 - size.bits()));
        self.asm.alu(Alu::Add, size, to, SCRATCH);
    }

    /// Sets `to` to -1, 0 or 1. A NaN compares as `unordered`, which is not `Equal`.
    pub fn compare_floats(&mut self, to: Register, left: Value, right: Value, unordered: Ordering) {
        if unordered.is_lt() {
            self.compare_unordered_below(left, right);
            self.flags_to_sign(to, Flag::Above, Flag::Below);
        } else {
            self.compare_unordered_below(right, left);
            self.flags_to_sign(to, Flag::Below, Flag::Above);
        }
    }

    /// Jumps if the result of [`Self::compare_floats`] would meet the condition.
    pub fn branch_floats(&mut self, when: Condition, left: Value, right: Value, unordered: Ordering, target: Label) {
        let swapped = unordered.is_gt();
        if swapped {
            self.compare_unordered_below(right, left);
        } else {
            self.compare_unordered_below(left, right);
        }
        let flag = match (when, swapped) {
            (Condition::Equal, _) => {
                let skip = self.new_label();
                self.asm.jump_if(Flag::Parity, skip);
                self.asm.jump_if(Flag::Equal, target);
                return self.bind(skip);
            }
            (Condition::NotEqual, _) => {
                self.asm.jump_if(Flag::Parity, target);
                Flag::NotEqual
            }
            (Condition::Less, false) | (Condition::Greater, true) => Flag::Below,
            (Condition::LessOrEqual, false) | (Condition::GreaterOrEqual, true) => Flag::BelowOrEqual,
            (Condition::Greater, false) | (Condition::Less, true) => Flag::Above,
            (Condition::GreaterOrEqual, false) | (Condition::LessOrEqual, true) => Flag::AboveOrEqual,
        };
        self.asm.jump_if(flag, target);
    }

    /// Sets the flags like an unsigned comparison. A NaN sets `Below`, `Equal` and `Parity` at once.
    fn compare_unordered_below(&mut self, left: Value, right: Value) {
        let register = self.in_float_register(left, FLOAT_SCRATCH[1]);
        let place = self.in_float_place(right);
        self.asm.ucomis(word_size(left.kind), register, place);
    }

    pub(super) fn in_float_register(&mut self, value: Value, spare: FloatRegister) -> FloatRegister {
        if let Operand::Float(register) = value.operand {
            return register;
        }
        self.load_float(spare, value);
        spare
    }

    pub(super) fn in_float_place(&mut self, value: Value) -> Place {
        match value.operand {
            Operand::Frame(offset) => frame(offset).into(),
            _ => self.in_float_register(value, FLOAT_SCRATCH[0]).into(),
        }
    }
}
