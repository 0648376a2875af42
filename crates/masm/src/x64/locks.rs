//! Locks and unlocks objects through the thread's lock stack, as long as nothing contends for them.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Size::*};
use super::buffer::{Flag, Label};
use super::layout::{field, helper, stub, thread_field};
use super::references::OBJECT_SCALE;
use super::registers::{HEAP, OPERANDS, R10, R11, RAX, Register, SCRATCH};
use crate::Operand;
use abi::object::{LOCK_MASK, REFERENCE_SIZE, STACK_LOCKED, UNLOCKED};
use abi::{Helper, LOCK_STACK_CAPACITY, Site, Stub};

const OBJECT: Register = OPERANDS[0];
const DEPTH: Register = SCRATCH;

/// The lock stack's entry that is `below` places under the first free one.
const fn lock_entry(below: i32) -> Address {
    thread_field!(lock_stack).indexed(DEPTH, REFERENCE_SIZE.ilog2() as u8).plus(-below * REFERENCE_SIZE as i32)
}

impl MacroAssembler {
    /// The object is not null.
    pub fn lock(&mut self, object: Operand, site: Site) {
        self.load_sized(S32, OBJECT, object);
        self.call_at(stub(Stub::Lock), site);
    }

    /// The object is not null.
    pub fn unlock(&mut self, object: Operand, site: Site) {
        self.load_sized(S32, OBJECT, object);
        self.call_at(stub(Stub::Unlock), site);
    }

    pub(super) fn lock_stub(&mut self) {
        let slow = self.new_label();
        self.asm.mov(S32, DEPTH, thread_field!(lock_depth));
        self.asm.alu_immediate(Alu::Cmp, S32, DEPTH, LOCK_STACK_CAPACITY as i32);
        self.asm.jump_if(Flag::AboveOrEqual, slow);
        self.swap_lock_bits_unless_nested(1, UNLOCKED, STACK_LOCKED, slow);
        self.asm.store(S32, lock_entry(0), OBJECT);
        self.return_with_depth(1, slow, Helper::Lock);
    }

    pub(super) fn unlock_stub(&mut self) {
        let slow = self.new_label();
        self.asm.mov(S32, DEPTH, thread_field!(lock_depth));
        self.jump_if_zero(S32, DEPTH, slow);
        self.asm.alu(Alu::Cmp, S32, OBJECT, lock_entry(1));
        self.asm.jump_if(Flag::NotEqual, slow);
        self.swap_lock_bits_unless_nested(2, STACK_LOCKED, UNLOCKED, slow);
        self.return_with_depth(-1, slow, Helper::Unlock);
    }

    /// Changes the header atomically, unless the lock stack has the object `below` places under its first free entry.
    fn swap_lock_bits_unless_nested(&mut self, below: i32, from: u32, to: u32, failed: Label) {
        let (swap, done) = (self.new_label(), self.new_label());
        self.asm.alu_immediate(Alu::Cmp, S32, DEPTH, below);
        self.asm.jump_if(Flag::Below, swap);
        self.asm.alu(Alu::Cmp, S32, OBJECT, lock_entry(below));
        self.asm.jump_if(Flag::Equal, done);
        self.bind(swap);
        self.asm.mov(S32, R10, OBJECT);
        let index = self.object_index(R10, DEPTH);
        let header = field(HEAP, 0).indexed(index, OBJECT_SCALE);
        self.asm.mov(S32, R11, header);
        self.asm.alu_immediate(Alu::And, S32, R11, !LOCK_MASK as i32);
        self.asm.lea(S32, RAX, Address::new(R11, from as i32));
        self.asm.lea(S32, R11, Address::new(R11, to as i32));
        self.asm.lock_cmpxchg(S32, header, R11);
        if index == DEPTH {
            self.asm.mov(S32, DEPTH, thread_field!(lock_depth));
        }
        self.asm.mov(S32, OBJECT, R10);
        self.asm.jump_if(Flag::NotEqual, failed);
        self.bind(done);
    }

    fn return_with_depth(&mut self, change: i32, slow: Label, fallback: Helper) {
        self.asm.alu_immediate(Alu::Add, S32, DEPTH, change);
        self.asm.store(S32, thread_field!(lock_depth), DEPTH);
        self.asm.ret();
        self.bind(slow);
        self.asm.jump_indirect(helper(fallback));
    }
}
