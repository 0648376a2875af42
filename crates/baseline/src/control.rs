//! Translates comparisons, branches, switches and returns.

use crate::translator::Translator;
use classfile::{Instruction, Kind, Opcode};
use masm::{Condition, Label, Operand, Value};
use std::cmp::Ordering;

/// A switch with fewer cases is faster without a table.
const SMALLEST_TABLE: usize = 5;

impl Translator<'_> {
    pub fn goto(&mut self, target: usize) {
        self.exit = Some(self.reach(target));
    }

    pub fn branch_on_zero(&mut self, when: Condition, target: usize) {
        let value = self.stack.pop();
        self.branch(when, value, Operand::Immediate(0), target);
    }

    pub fn branch_on_pair(&mut self, when: Condition, target: usize) {
        let (left, right) = self.pop_pair();
        self.branch(when, left, right.operand, target);
    }

    /// `lcmp`, or a comparison of floats in which NaN is `unordered`. A branch on its result is fused with it.
    pub fn compare(&mut self, unordered: Option<Ordering>) {
        let (left, right) = self.pop_pair();
        match (self.take_fusible_branch(), unordered) {
            (Some((when, target)), None) => self.branch(when, left, right.operand, target),
            (Some((when, target)), Some(unordered)) => {
                let label = self.reach(target);
                self.masm.branch_floats(when, left, right, unordered, label);
            }
            (None, _) => {
                let result = self.stack.allocate(self.masm);
                match unordered {
                    None => self.masm.compare_longs(result, left.operand, right.operand),
                    Some(unordered) => self.masm.compare_floats(result, left, right, unordered),
                }
                self.stack.push(result, Kind::Int);
            }
        }
    }

    pub fn switch(&mut self, instruction: Instruction) {
        let switch = instruction.switch(self.code.bytecode, self.bci).expect("the instruction is a switch");
        let key = self.pop_register();
        let default = self.reach(switch.default);
        self.cases.clear();
        for (value, target) in switch.cases() {
            let label = self.reach(target);
            self.cases.push((value, label));
        }
        if switch.low.is_some() && self.cases.len() >= SMALLEST_TABLE {
            self.masm.table_switch(key, self.cases, default);
        } else {
            self.masm.search_switch(key, self.cases, default);
        }
    }

    pub fn leave(&mut self, result: Option<Value>) {
        self.masm.leave(self.frame_size, &self.signature, result, self.throwing_site());
    }

    fn branch(&mut self, when: Condition, left: Value, right: Operand, target: usize) {
        let label = self.reach(target);
        self.masm.branch(when, left, right, label);
    }

    /// Consumes the next instruction if it branches on an `int` that only this one can have pushed.
    fn take_fusible_branch(&mut self) -> Option<(Condition, usize)> {
        if self.blocks.starts_at(self.next) {
            return None;
        }
        let branch = self.decode(self.next);
        let when = match branch.opcode {
            Opcode::Ifeq => Condition::Equal,
            Opcode::Ifne => Condition::NotEqual,
            Opcode::Iflt => Condition::Less,
            Opcode::Ifge => Condition::GreaterOrEqual,
            Opcode::Ifgt => Condition::Greater,
            Opcode::Ifle => Condition::LessOrEqual,
            _ => return None,
        };
        self.next += branch.length;
        Some((when, branch.target))
    }

    /// Brings the frame and the registers into the state that a block expects, and returns its label.
    fn reach(&mut self, target: usize) -> Label {
        self.stack.spill_all(self.masm);
        let block = self.blocks.reach(target, self.stack.kinds(), self.has_linkage);
        let label = block.label;
        if block.has_linkage {
            self.require_linkage();
        }
        label
    }
}
