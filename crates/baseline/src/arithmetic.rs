//! Translates arithmetic and conversions.

use crate::translator::Translator;
use classfile::Kind;
use masm::{DivisionOp, FloatOp, FloatRegister, IntegerOp, MacroAssembler, Operand, Register, ShiftOp, Value};

impl Translator<'_> {
    pub fn push_float(&mut self, bits: u32) {
        self.stack.push(Operand::Immediate((bits as i32).into()), Kind::Float);
    }

    pub fn push_double(&mut self, bits: u64) {
        self.stack.push(Operand::Immediate(bits as i64), Kind::Double);
    }

    /// The two operands on top, the deeper one first.
    pub fn pop_pair(&mut self) -> (Value, Value) {
        let right = self.stack.pop();
        (self.stack.pop(), right)
    }

    /// Replaces the top of the stack by a result of some kind, in the same register.
    pub fn in_place(&mut self, result: Kind, emit: impl FnOnce(&mut MacroAssembler, Register)) {
        let register = self.pop_register();
        emit(self.masm, register);
        self.stack.push(register, result);
    }

    /// The same in a float register. `emit` is told the operand's kind.
    pub fn float_in_place(&mut self, result: Kind, emit: fn(&mut MacroAssembler, Kind, FloatRegister)) {
        let value = self.stack.pop();
        let register = self.stack.in_float_register(self.masm, value);
        emit(self.masm, value.kind, register);
        self.stack.push(register, result);
    }

    pub fn integer(&mut self, op: IntegerOp) {
        let (mut left, mut right) = self.pop_pair();
        let is_cheaper_swapped = matches!(
            (left.operand, right.operand),
            (Operand::Immediate(_), _) | (Operand::Frame(_), Operand::Register(_))
        );
        if is_cheaper_swapped && op != IntegerOp::Subtract {
            (left, right) = (right, left);
        }
        let register = self.stack.in_register(self.masm, left);
        self.masm.integer(op, register, right);
        self.stack.push(register, left.kind);
    }

    pub fn divide(&mut self, op: DivisionOp) {
        let (divisor, site) = (self.stack.pop(), self.throwing_site());
        self.in_place(divisor.kind, |masm, dividend| masm.divide(op, dividend, divisor, site));
    }

    pub fn shift(&mut self, op: ShiftOp) {
        let (value, count) = self.pop_pair();
        let register = self.stack.in_register(self.masm, value);
        self.masm.shift(op, value.kind, register, count.operand);
        self.stack.push(register, value.kind);
    }

    pub fn float(&mut self, op: FloatOp) {
        let (left, right) = self.pop_pair();
        let register = self.stack.in_float_register(self.masm, left);
        self.masm.float(op, register, right);
        self.stack.push(register, left.kind);
    }

    pub fn float_remainder(&mut self) {
        let (left, right) = self.pop_pair();
        self.stack.spill_all(self.masm);
        self.masm.float_remainder(left, right);
        self.push_result(left.kind);
    }

    pub fn integer_to_float(&mut self, kind: Kind) {
        let value = self.stack.pop();
        let register = self.stack.allocate_float(self.masm);
        self.masm.integer_to_float(kind, register, value);
        self.stack.push(register, kind);
    }

    pub fn float_to_integer(&mut self, kind: Kind) {
        let value = self.stack.pop();
        let register = self.stack.allocate(self.masm);
        self.masm.float_to_integer(kind, register, value);
        self.stack.push(register, kind);
    }
}
