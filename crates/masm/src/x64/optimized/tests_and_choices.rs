//! Branches on a [`Test`], and chooses between two values by a comparison.

use super::class_field;
use crate::x64::assembler::{Alu, Place, Size::*};
use crate::x64::buffer::Flag;
use crate::x64::layout::{frame, word_size};
use crate::x64::moves::small_immediate;
use crate::x64::registers::{HEAP, RAX, Register, SCRATCH};
use crate::x64::slow_paths::{ENTRY_SITE, Slow};
use crate::x64::{Label, MacroAssembler};
use crate::{OnNull, Operand, Relation, Search, Test, Value};
use abi::Site;
use abi::optimized::ClassId;

impl Test {
    pub fn uses_temporaries(self) -> bool {
        matches!(self, Self::Instance { search: Search::Secondary, .. } | Self::Assignable(_))
    }
}

impl MacroAssembler {
    /// Jumps if the test's answer is `answer`. With `null_site`, a type test traps on null.
    pub fn branch_on(&mut self, test: Test, answer: bool, inputs: &[Value], null_site: Option<Site>, target: Label) {
        let null = match test {
            Test::Compare(relation) => {
                let flag = self.relate(relation, inputs[0], inputs[1]);
                return self.asm.jump_if(if answer { flag } else { flag.negated() }, target);
            }
            Test::Floats(when, unordered) => {
                let when = if answer { when } else { when.negated() };
                return self.branch_floats(when, inputs[0], inputs[1], unordered, target);
            }
            Test::Instance { null, .. } | Test::Assignable(null) => null,
        };
        let Operand::Register(object) = inputs[0].operand else { unreachable!("a type test needs a register") };
        let done = self.new_label();
        let [passed, failed] = if answer { [target, done] } else { [done, target] };
        match null {
            OnNull::Impossible => {}
            OnNull::Passes => self.jump_if_zero(S32, object, passed),
            OnNull::Fails => self.jump_if_zero(S32, object, failed),
        }
        if let Some(class) = inputs.get(1) {
            self.load(RAX, *class);
        }
        null_site.inspect(|&site| self.trap(site));
        match test {
            Test::Instance { class, search: Search::Secondary, .. } => {
                self.search_secondaries(object, class, passed);
                if !answer {
                    self.jump(failed);
                }
                return self.bind(done);
            }
            Test::Instance { class, search, .. } => {
                self.load_class_id(RAX, object);
                let found: Place = if let Search::Display(offset) = search {
                    class_field(RAX, offset.into()).into()
                } else {
                    RAX.into()
                };
                self.asm.alu_immediate(Alu::Cmp, S32, found, class.0 as i32);
            }
            _ => {
                self.compare_display(object);
                let answered = self.slow_if(Flag::NotEqual, ENTRY_SITE, Slow::TestSubtype);
                self.bind(answered);
            }
        }
        self.asm.jump_if(if answer { Flag::Equal } else { Flag::NotEqual }, target);
        self.bind(done);
    }

    /// Sets `to` to 1 or 0.
    pub fn answer(&mut self, test: Test, to: Register, inputs: &[Value]) {
        let (yes, done) = (self.new_label(), self.new_label());
        self.branch_on(test, true, inputs, None, yes);
        self.asm.zero(to);
        self.jump(done);
        self.bind(yes);
        self.asm.mov_immediate(to, 1);
        self.bind(done);
    }

    /// A copy of the key, which a switch may overwrite.
    pub fn switch_key(&mut self, key: Value) -> Register {
        self.load(SCRATCH, key);
        SCRATCH
    }

    /// Sets `to` to the third input if the relation holds between the first two, and else to the fourth.
    pub fn choose(&mut self, relation: Relation, to: Register, inputs: &[Value]) {
        let &[left, right, mut chosen, mut other] = inputs else { unreachable!("a choice has four inputs") };
        let mut flag = self.relate(relation, left, right);
        let is_inverted = (chosen.operand, other.operand) == (Operand::Immediate(0), Operand::Immediate(1));
        if is_inverted || chosen.operand == to.into() {
            (flag, chosen, other) = (flag.negated(), other, chosen);
        }
        if (chosen.operand, other.operand) == (Operand::Immediate(1), Operand::Immediate(0)) {
            return self.flag_to_boolean(flag, to);
        }
        let size = word_size(chosen.kind);
        let load_quietly = |masm: &mut Self, to, from| match from {
            Operand::Immediate(0) => masm.asm.mov_immediate(to, 0),
            _ => masm.load_sized(size, to, from),
        };
        load_quietly(self, to, other.operand);
        if let Operand::Immediate(_) = chosen.operand {
            load_quietly(self, SCRATCH, chosen.operand);
            chosen.operand = SCRATCH.into();
        }
        let chosen = self.in_place(size, chosen.operand);
        self.asm.cmov(flag, size, to, chosen);
    }

    /// Falls through if the object is no instance.
    fn search_secondaries(&mut self, object: Register, class: ClassId, found: Label) {
        self.load_class_id(SCRATCH, object);
        self.asm.mov_immediate(RAX, class.0.into());
        self.asm.alu(Alu::Cmp, S32, SCRATCH, RAX);
        self.asm.jump_if(Flag::Equal, found);
        self.asm.alu(Alu::Add, S64, SCRATCH, HEAP);
        self.find_secondary(found);
    }

    /// Returns the flag that is set if the relation holds.
    fn relate(&mut self, relation: Relation, left: Value, right: Value) -> Flag {
        let size = word_size(left.kind);
        let is_swapped = matches!(left.operand, Operand::Immediate(_));
        let (left, right) = if is_swapped { (right.operand, left.operand) } else { (left.operand, right.operand) };
        match (relation, left, small_immediate(right)) {
            (Relation::Disjoint, Operand::Frame(offset), Some(bits)) => {
                self.asm.test_immediate(size, frame(offset), bits)
            }
            (_, Operand::Frame(_), Some(_)) => self.compare(size, left, right),
            (_, _, bits) => {
                let left = self.in_register(size, left, RAX);
                match (relation, bits) {
                    (Relation::Disjoint, Some(bits)) => self.asm.test_immediate(size, left, bits),
                    (Relation::Disjoint, None) => {
                        let right = self.in_place(size, right);
                        self.asm.test_bits(size, left, right);
                    }
                    _ => self.compare(size, left.into(), right),
                }
            }
        }
        match (relation, is_swapped) {
            (Relation::Equal | Relation::Disjoint, _) => Flag::Equal,
            (Relation::Less, false) => Flag::Less,
            (Relation::Less, true) => Flag::Greater,
            (Relation::Below, false) => Flag::Below,
            (Relation::Below, true) => Flag::Above,
        }
    }
}
