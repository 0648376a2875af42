//! Translates comparisons, branches, switches and returns.

use crate::translator::Translator;
use classfile::{Instruction, Kind, Opcode};
use masm::{Condition, Label, Operand, Value};
use std::cmp::Ordering;

/// A switch with fewer cases is faster without a table.
const SMALLEST_TABLE: usize = 5;
/// The cells of a conditional branch.
const TAKEN: usize = 0;
const NOT_TAKEN: usize = 1;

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
                let label = self.reach_counting(target, TAKEN);
                self.masm.branch_floats(when, left, right, unordered, label);
                self.record_edge(NOT_TAKEN);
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
        let default = self.reach_counting(switch.default, 0);
        self.cases.clear();
        for (index, (value, target)) in switch.cases().enumerate() {
            let label = self.reach_counting(target, 1 + index);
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
        let label = self.reach_counting(target, TAKEN);
        self.masm.branch(when, left, right, label);
        self.record_edge(NOT_TAKEN);
    }

    fn reach_counting(&mut self, target: usize, edge: usize) -> Label {
        let label = self.reach(target);
        self.recording_label(edge, label)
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
        (self.bci, self.next) = (self.next, self.next + branch.length);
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
