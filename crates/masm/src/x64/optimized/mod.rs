//! The sequences that only optimized code needs. This file has its frames, moves and calls.
//!
//! Only `rax`, the scratch register and the scratch floats are free here, so no input is ever in them.

mod arithmetic;
mod arrays;
mod lanes;
mod memory;
mod packed;
mod processor;
mod tests_and_choices;

pub use processor::{features, has_extensions, limit_avx, vector_features, vector_size, with_widest_vectors};

use super::assembler::{Address, Alu, Shift, Size::*};
use super::buffer::Flag;
use super::layout::{argument, biased_class_field, frame, helper, thread_field, word_size};
use super::registers::{HEAP, METHOD, R10, RAX, RECEIVER, RSP, Register, SCRATCH};
use super::slow_paths::{ENTRY_SITE, Slow};
use super::{Label, MacroAssembler};
use crate::{Operand, Value};
use abi::optimized::{Callee, ClassId};
use abi::{FRAME_LINKAGE, Helper, Site, VTABLE_OFFSET, WORD};

/// Fills four bytes that a relocation replaces.
const UNRELOCATED: i32 = i32::MIN;

impl MacroAssembler {
    /// Builds a frame, and returns the label behind the four bytes that name the code's record.
    pub fn enter_optimized(&mut self, size: u32, checks_stack: bool) -> Label {
        self.reads_cards = true;
        if checks_stack {
            self.compare_stack_limit();
            self.throw_if(Flag::Below, ENTRY_SITE, Slow::Leave(Helper::EnterMethod));
        }
        self.asm.alu_immediate(Alu::Sub, S64, RSP, size as i32 - WORD as i32);
        self.asm.store_immediate(S64, frame(FRAME_LINKAGE as u32), UNRELOCATED);
        self.bound_label()
    }

    pub fn leave_optimized(&mut self, size: u32) {
        self.asm.alu_immediate(Alu::Add, S64, RSP, size as i32 - WORD as i32);
        self.asm.ret();
    }

    /// Loads a reference from a cell, and returns the label behind the four bytes that name the cell.
    pub fn load_cell(&mut self, to: Register) -> Label {
        self.asm.mov(S32, to, Address::new(HEAP, UNRELOCATED));
        self.bound_label()
    }

    /// Moves a value to a register of either file, or to the frame.
    pub fn copy(&mut self, to: Operand, value: Value) {
        match to {
            Operand::Register(register) => self.load(register, value),
            Operand::Float(register) => self.load_float(register, value),
            Operand::Frame(offset) => self.store_to_frame(offset, value),
            Operand::Immediate(_) => unreachable!("nothing is moved to a constant"),
        }
    }

    pub fn load_argument(&mut self, to: Value, index: usize) {
        self.read(to, argument(index));
    }

    pub fn store_argument(&mut self, index: usize, value: Value) {
        self.store_operand(word_size(value.kind), argument(index), value.operand);
    }

    pub fn load_thread(&mut self, to: Register, is_carrier: bool) {
        self.asm.mov(S32, to, if is_carrier { thread_field!(carrier_thread) } else { thread_field!(current_thread) });
    }

    /// The arguments are in place, and the receiver is not null.
    pub fn call_callee(&mut self, callee: Callee, site: Site) {
        match callee {
            Callee::Direct(method) => self.asm.lea(S64, METHOD, Address::new(HEAP, method.0)),
            Callee::Virtual(offset) => {
                self.load_class_id(METHOD, RECEIVER);
                self.asm.mov(S64, METHOD, class_field(METHOD, offset));
            }
            Callee::Interface { interface, offset } => {
                let (found, selected) = (self.new_label(), self.new_label());
                let vtable = biased_class_field(SCRATCH, VTABLE_OFFSET);
                self.load_class(SCRATCH, RECEIVER);
                self.asm.mov_immediate(RAX, interface.into());
                self.find_secondary(found);
                self.asm.mov(S64, METHOD, vtable);
                self.jump(selected);
                self.bind(found);
                self.asm.shift(Shift::Shr, S64, R10, 32);
                self.asm.mov(S64, METHOD, vtable.plus(offset as i32).indexed(R10, 0));
                self.bind(selected);
            }
        }
        self.load_entry();
        self.asm.call(RAX);
        self.asm.buffer.site(site, 0);
    }

    /// Allocates an instance in the runtime, which leaves it in [`Register::RESULT`].
    pub fn call_new_instance(&mut self, class: ClassId, site: Site) {
        self.allocate_slowly(Register::RESULT, class, None, site);
    }

    pub fn deoptimize(&mut self, site: Site) {
        self.call_at(helper(Helper::Deoptimize), site);
    }

    pub fn fence(&mut self) {
        self.asm.full_fence();
    }
}

/// A field of the class whose id is in the register.
fn class_field(id: Register, offset: u32) -> Address {
    biased_class_field(HEAP, offset as usize).indexed(id, 0)
}
