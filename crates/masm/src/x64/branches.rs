//! Jumps, integer branches, switches and safepoint polls.

use super::assembler::{Address, Alu, Size, Size::*};
use super::buffer::Flag;
use super::layout::{frame, thread_field, word_size};
use super::moves::small_immediate;
use super::registers::{R11, RAX, RSP, Register, SCRATCH};
use super::slow_paths::Slow;
use super::{Label, MacroAssembler};
use crate::{Condition, Operand, Value};
use abi::{Helper, Site};

impl MacroAssembler {
    pub fn jump(&mut self, target: Label) {
        self.asm.jump(target);
    }

    /// Compares two integers or references, and jumps if the condition holds.
    pub fn branch(&mut self, when: Condition, left: Value, right: Operand, target: Label) {
        self.compare(word_size(left.kind), left.operand, right);
        let flag = match when {
            Condition::Equal => Flag::Equal,
            Condition::NotEqual => Flag::NotEqual,
            Condition::Less => Flag::Less,
            Condition::GreaterOrEqual => Flag::GreaterOrEqual,
            Condition::Greater => Flag::Greater,
            Condition::LessOrEqual => Flag::LessOrEqual,
        };
        self.asm.jump_if(flag, target);
    }

    /// Jumps to the case that equals `key`, or to `default`. The cases are consecutive, and `key` is lost.
    pub fn table_switch(&mut self, key: Register, cases: &[(i32, Label)], default: Label) {
        let low = cases.first().map_or(0, |case| case.0);
        if low != 0 {
            self.asm.alu_immediate(Alu::Sub, S32, key, low);
        }
        self.asm.alu_immediate(Alu::Cmp, S32, key, cases.len() as i32);
        self.asm.jump_if(Flag::AboveOrEqual, default);
        let table = self.new_label();
        self.asm.lea_label(RAX, table);
        self.asm.movsxd(SCRATCH, Address::new(RAX, 0).indexed(key, 2));
        self.asm.alu(Alu::Add, S64, RAX, SCRATCH);
        self.asm.jump_indirect(RAX);
        self.bind(table);
        for &(_, target) in cases {
            self.asm.buffer.distance(table, target);
        }
    }

    /// Jumps to the case that equals `key`, or to `default`. The cases are sorted.
    pub fn search_switch(&mut self, key: Register, cases: &[(i32, Label)], default: Label) {
        const LINEAR_LIMIT: usize = 4;
        if cases.len() <= LINEAR_LIMIT {
            cases.iter().for_each(|&case| self.test_case(key, case));
            return self.asm.jump(default);
        }
        let middle = cases.len() / 2;
        let upper = self.new_label();
        self.test_case(key, cases[middle]);
        self.asm.jump_if(Flag::Greater, upper);
        self.search_switch(key, &cases[..middle], default);
        self.bind(upper);
        self.search_switch(key, &cases[middle + 1..], default);
    }

    /// Stops for a safepoint if one has been requested.
    pub fn poll(&mut self, site: Site) {
        self.compare_stack_limit();
        let done = self.slow_if(Flag::Below, site, Slow::Call(Helper::Safepoint));
        self.bind(done);
    }

    pub(super) fn compare_stack_limit(&mut self) {
        self.asm.alu(Alu::Cmp, S64, RSP, thread_field!(stack_limit));
    }

    fn test_case(&mut self, key: Register, (value, target): (i32, Label)) {
        self.compare(S32, key.into(), Operand::Immediate(value.into()));
        self.asm.jump_if(Flag::Equal, target);
    }

    pub(super) fn compare(&mut self, size: Size, left: Operand, right: Operand) {
        match (left, small_immediate(right)) {
            (Operand::Register(left), Some(0)) => self.asm.test(size, left),
            (Operand::Frame(offset), Some(right)) => self.asm.alu_immediate(Alu::Cmp, size, frame(offset), right),
            _ => {
                let left = self.in_register(size, left, R11);
                self.alu_operand(Alu::Cmp, size, left, right);
            }
        }
    }

    pub(super) fn jump_if_zero(&mut self, size: Size, register: Register, target: Label) {
        self.asm.test(size, register);
        self.asm.jump_if(Flag::Equal, target);
    }
}
