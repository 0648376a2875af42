//! Locks and unlocks objects through the thread's lock stack or its last monitor, as long as no thread has to wait.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Size::*};
use super::buffer::{Flag, Label};
use super::layout::{field, helper, stub, thread_field};
use super::references::OBJECT_SCALE;
use super::registers::{HEAP, OPERANDS, R10, R11, RAX, Register, SCRATCH};
use crate::Operand;
use abi::object::{INFLATED, LOCK_MASK, REFERENCE_SIZE, STACK_LOCKED, UNLOCKED};
use abi::{Helper, LOCK_STACK_CAPACITY, MonitorHead, Site, Stub};
use std::mem::offset_of;

const OBJECT: Register = OPERANDS[0];
const DEPTH: Register = SCRATCH;
const MONITOR: Register = R11;
const OWNER: Address = field(MONITOR, offset_of!(MonitorHead, owner));
const RECURSIONS: Address = field(MONITOR, offset_of!(MonitorHead, recursions));
const CONTENDERS: Address = field(MONITOR, offset_of!(MonitorHead, contenders));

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
        self.return_after_counting(thread_field!(lock_depth), 1);

        let (failed, entered) = (self.new_label(), self.new_label());
        self.bind(slow);
        self.find_last_monitor(failed);
        self.take_monitor(entered);
        self.bind(failed);
        self.asm.jump_indirect(helper(Helper::Lock));
        self.bind(entered);
        self.return_after_counting(thread_field!(inflated_entries), 1);
    }

    pub(super) fn unlock_stub(&mut self) {
        let slow = self.new_label();
        self.asm.mov(S32, DEPTH, thread_field!(lock_depth));
        self.jump_if_zero(S32, DEPTH, slow);
        self.asm.alu(Alu::Cmp, S32, OBJECT, lock_entry(1));
        self.asm.jump_if(Flag::NotEqual, slow);
        self.swap_lock_bits_unless_nested(2, STACK_LOCKED, UNLOCKED, slow);
        self.return_after_counting(thread_field!(lock_depth), -1);
        self.bind(slow);
        self.leave_monitor();
    }

    /// Leaves it to the helper to wake a thread.
    fn leave_monitor(&mut self) {
        let (failed, left) = (self.new_label(), self.new_label());
        self.find_last_monitor(failed);
        self.asm.alu(Alu::Cmp, S64, SCRATCH, OWNER);
        self.asm.jump_if(Flag::NotEqual, failed);
        self.asm.mov(S32, R10, RECURSIONS);
        self.asm.alu(Alu::Or, S32, R10, CONTENDERS);
        self.asm.jump_if(Flag::NotEqual, failed);
        self.asm.xchg(S64, R10, OWNER);
        self.asm.alu_immediate(Alu::Cmp, S32, CONTENDERS, 0);
        self.asm.jump_if(Flag::Equal, left);
        // A thread has just joined the queue. Whoever has the monitor next will see that.
        self.take_monitor(failed);
        self.bind(left);
        self.return_after_counting(thread_field!(inflated_entries), -1);
        self.bind(failed);
        self.asm.jump_indirect(helper(Helper::Unlock));
    }

    /// Goes on if the thread's last monitor is the object's, with the thread's id in the scratch register.
    fn find_last_monitor(&mut self, other: Label) {
        self.asm.mov(S64, MONITOR, thread_field!(last_monitor));
        self.jump_if_zero(S64, MONITOR, other);
        self.asm.alu(Alu::Cmp, S32, OBJECT, field(MONITOR, offset_of!(MonitorHead, object)));
        self.asm.jump_if(Flag::NotEqual, other);
        self.asm.mov(S64, SCRATCH, thread_field!(lock_id));
    }

    fn take_monitor(&mut self, taken: Label) {
        self.asm.mov(S32, R10, OBJECT);
        self.asm.zero(RAX);
        self.asm.lock_cmpxchg(S64, OWNER, SCRATCH);
        self.asm.mov(S32, OBJECT, R10);
        self.asm.jump_if(Flag::Equal, taken);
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
        self.asm.test_immediate(S32, R11, INFLATED as i32);
        self.asm.jump_if(Flag::NotEqual, failed);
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

    fn return_after_counting(&mut self, counter: Address, change: i32) {
        self.asm.alu_immediate(Alu::Add, S32, counter, change);
        self.asm.ret();
    }
}
