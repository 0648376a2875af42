//! Integer arithmetic with Java's semantics. Each operation replaces its left operand.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Shift, Size, Size::*, Unary};
use super::buffer::Flag;
use super::layout::{frame, word_size};
use super::moves::small_immediate;
use super::registers::{R10, R11, RAX, RCX, RDX, Register, SCRATCH};
use super::slow_paths::{ENTRY_SITE, Slow};
use crate::{DivisionOp, IntegerOp, Operand, ShiftOp, Value};
use abi::{Helper, Site};
use classfile::Kind;

pub(super) fn machine_shift(op: ShiftOp) -> Shift {
    match op {
        ShiftOp::Left => Shift::Shl,
        ShiftOp::Right => Shift::Sar,
        ShiftOp::UnsignedRight => Shift::Shr,
    }
}

impl MacroAssembler {
    pub fn integer(&mut self, op: IntegerOp, left: Register, right: Value) {
        let size = word_size(right.kind);
        let op = match op {
            IntegerOp::Add => Alu::Add,
            IntegerOp::Subtract => Alu::Sub,
            IntegerOp::And => Alu::And,
            IntegerOp::Or => Alu::Or,
            IntegerOp::Xor => Alu::Xor,
            IntegerOp::Multiply => return self.multiply(size, left, right.operand),
        };
        self.alu_operand(op, size, left, right.operand);
    }

    pub fn negate(&mut self, kind: Kind, register: Register) {
        self.asm.unary(Unary::Neg, word_size(kind), register);
    }

    /// Adds to the `int` in a frame word.
    pub fn increment(&mut self, offset: u32, amount: i32) {
        self.asm.alu_immediate(Alu::Add, S32, frame(offset), amount);
    }

    pub fn int_to_long(&mut self, register: Register) {
        self.asm.movsxd(register, register);
    }

    pub fn long_to_int(&mut self, register: Register) {
        self.asm.mov(S32, register, register);
    }

    pub fn shift(&mut self, op: ShiftOp, kind: Kind, left: Register, count: Operand) {
        let size = word_size(kind);
        self.shift_in_place(machine_shift(op), size, left, count);
    }

    pub(super) fn shift_in_place(&mut self, op: Shift, size: Size, left: Register, count: Operand) {
        match count {
            Operand::Immediate(count) => self.asm.shift(op, size, left, count as u8 & (size.bits() - 1)),
            Operand::Register(RCX) => self.asm.shift_by_cl(op, size, left),
            _ => {
                self.asm.mov(S64, R11, RCX);
                self.load_sized(S32, RCX, count);
                self.asm.shift_by_cl(op, size, if left == RCX { R11 } else { left });
                self.asm.mov(S64, RCX, R11);
            }
        }
    }

    /// Sets `to` to -1, 0 or 1.
    pub fn compare_longs(&mut self, to: Register, left: Operand, right: Operand) {
        self.compare(S64, left, right);
        self.flags_to_sign(to, Flag::Greater, Flag::Less);
    }

    pub fn divide(&mut self, op: DivisionOp, left: Register, right: Value, site: Site) {
        let size = word_size(right.kind);
        if let Operand::Immediate(divisor @ 2..) = right.operand {
            return self.divide_by_constant(op, size, left, divisor as u64);
        }
        self.load(SCRATCH, right);
        self.asm.test(size, SCRATCH);
        self.throw_if(Flag::Equal, site, Slow::Throw(Helper::ThrowDivisionByZero));
        self.divide_by_scratch(op, size, left);
    }

    /// The divisor is not 0.
    pub(super) fn divide_by_scratch(&mut self, op: DivisionOp, size: Size, left: Register) {
        // The machine traps on the smallest value divided by -1.
        self.asm.alu_immediate(Alu::Cmp, size, SCRATCH, -1);
        let done = self.slow_if(Flag::Equal, ENTRY_SITE, Slow::DivideByMinusOne { op, size, left });
        self.asm.mov(size, RAX, left);
        self.asm.mov(S64, R11, RDX);
        self.asm.extend_dividend(size);
        self.asm.unary(Unary::Idiv, size, SCRATCH);
        if op == DivisionOp::Remainder {
            self.asm.mov(size, RAX, RDX);
        }
        self.asm.mov(S64, RDX, R11);
        self.asm.mov(size, left, RAX);
        self.bind(done);
    }

    /// Multiplies by a reciprocal that is rounded up, then adds 1 for a negative dividend to round towards zero.
    pub(super) fn divide_by_constant(&mut self, op: DivisionOp, size: Size, left: Register, divisor: u64) {
        let sign_bit = size.bits() - 1;
        let mut log = divisor.next_power_of_two().ilog2() as u8;
        let reciprocal_for = |log: u8| (1u128 << (sign_bit + log)) / u128::from(divisor) + 1;
        // One bit less is enough if that rounds the reciprocal up by little.
        let is_close = |log: u8| reciprocal_for(log) * u128::from(divisor) - (1 << (sign_bit + log)) <= 1 << log;
        log -= u8::from(size == S64 && log > 1 && is_close(log - 1));
        let reciprocal = reciprocal_for(log) as i64;
        self.asm.mov_immediate(RAX, reciprocal);
        if size == S32 {
            self.asm.movsxd(SCRATCH, left);
            self.asm.imul(S64, RAX, SCRATCH);
            self.asm.shift(Shift::Sar, S64, RAX, sign_bit + log);
        } else {
            self.asm.mov(S64, SCRATCH, left);
            self.asm.mov(S64, R10, RDX);
            self.asm.unary(Unary::Imul, S64, SCRATCH);
            self.asm.mov(S64, RAX, RDX);
            if reciprocal < 0 {
                // Its top bit was taken for a sign, which lost one dividend.
                self.asm.alu(Alu::Add, S64, RAX, SCRATCH);
            }
            self.asm.mov(S64, RDX, R10);
            self.asm.shift(Shift::Sar, S64, RAX, log - 1);
        }
        self.asm.shift(Shift::Sar, size, SCRATCH, sign_bit);
        self.asm.alu(Alu::Sub, size, RAX, SCRATCH);
        match op {
            DivisionOp::Quotient => self.asm.mov(size, left, RAX),
            DivisionOp::Remainder => {
                self.multiply(size, RAX, Operand::Immediate(divisor as i64));
                self.asm.alu(Alu::Sub, size, left, RAX);
            }
        }
    }

    fn multiply(&mut self, size: Size, left: Register, right: Operand) {
        match small_immediate(right) {
            Some(factor @ 2..) if factor.count_ones() == 1 => {
                self.asm.shift(Shift::Shl, size, left, factor.ilog2() as u8);
            }
            Some(factor @ (3 | 5 | 9)) => {
                self.asm.lea(size, left, Address::new(left, 0).indexed(left, factor.ilog2() as u8))
            }
            Some(factor) => self.asm.imul_immediate(size, left, left, factor),
            None => {
                let right = self.in_place(size, right);
                self.asm.imul(size, left, right);
            }
        }
    }

    pub(super) fn alu_operand(&mut self, op: Alu, size: Size, left: Register, right: Operand) {
        match small_immediate(right) {
            Some(right) => self.asm.alu_immediate(op, size, left, right),
            None => {
                let right = self.in_place(size, right);
                self.asm.alu(op, size, left, right);
            }
        }
    }

    /// Sets `to` to 1 if `positive` holds and to -1 if `negative` does.
    pub(super) fn flags_to_sign(&mut self, to: Register, positive: Flag, negative: Flag) {
        self.asm.set(positive, RAX);
        self.asm.set(negative, SCRATCH);
        self.asm.alu(Alu::Sub, S8, RAX, SCRATCH);
        self.asm.extend(S8, true, to, RAX);
    }
}
