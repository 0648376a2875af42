//! The counters of baseline code. A cell of a profile is named by its offset from the heap base.

use super::assembler::{Address, Alu, Size::*};
use super::buffer::Flag;
use super::layout::{stub, thread_field};
use super::registers::{HEAP, R10, SCRATCH};
use super::slow_paths::{ENTRY_SITE, Slow};
use super::{Label, MacroAssembler};
use crate::Operand;
use abi::{Helper, Site, Stub, type_cells};

impl MacroAssembler {
    /// Adds to one of the thread's counters, and calls [`Helper::Warm`] if that overflows.
    pub fn count_warmth(&mut self, counter: u16, site: Site) {
        self.asm.alu_byte(Alu::Add, thread_field!(counters).plus(counter.into()), 1);
        let done = self.slow_if(Flag::Below, site, Slow::Call(Helper::Warm));
        self.bind(done);
    }

    /// Adds to a cell, and calls [`Helper::Hot`] if it then has no bit of the mask.
    pub fn count_heat(&mut self, cell: i32, mask: i32, site: Site) {
        self.asm.mov(S32, SCRATCH, Address::new(HEAP, cell));
        self.asm.alu_immediate(Alu::Add, S32, SCRATCH, 1);
        self.asm.store(S32, Address::new(HEAP, cell), SCRATCH);
        self.asm.test_immediate(S32, SCRATCH, mask);
        let done = self.slow_if(Flag::Equal, site, Slow::Call(Helper::Hot));
        self.bind(done);
    }

    /// Calls a helper if any of these flags of the thread is set.
    pub fn stop_if_flagged(&mut self, flags: impl IntoIterator<Item = u16>, helper: Helper, site: Site) {
        let done = self.new_label();
        let stop = self.detour(done, site, Slow::Call(helper));
        for flag in flags {
            self.asm.alu_byte(Alu::Cmp, thread_field!(counters).plus(flag.into()), 0);
            self.asm.jump_if(Flag::NotEqual, stop);
        }
        self.bind(done);
    }

    pub fn count(&mut self, cell: i32) {
        self.asm.alu_immediate(Alu::Add, S32, Address::new(HEAP, cell), 1);
    }

    /// A label that adds to a cell on the way to `target`.
    pub fn counting_label(&mut self, cell: i32, target: Label) -> Label {
        self.detour(target, ENTRY_SITE, Slow::Count(cell))
    }

    /// Counts the class of an object, which may be null, in [`type_cells`]. It preserves the result register.
    pub fn record_class(&mut self, object: Operand, cells: i32) {
        self.load_sized(S32, R10, object);
        self.asm.lea(S64, SCRATCH, Address::new(HEAP, cells));
        self.asm.call(stub(Stub::RecordClass));
    }

    /// [`Stub::RecordClass`]: takes the object in `r10` and the address of the cells in the scratch register.
    pub(super) fn record_class_stub(&mut self) {
        let cell = |index: usize| Address::new(SCRATCH, (index * size_of::<u32>()) as i32);
        let add_and_return = |masm: &mut Self, index| {
            masm.asm.alu_immediate(Alu::Add, S32, cell(index), 1);
            masm.asm.ret();
        };
        let null = self.new_label();
        self.jump_if_zero(S32, R10, null);
        self.load_class_id(R10, R10);
        for row in 0..type_cells::ROWS {
            let (other, next) = (self.new_label(), self.new_label());
            self.asm.alu(Alu::Cmp, S32, R10, cell(2 * row));
            self.asm.jump_if(Flag::NotEqual, other);
            let found = self.bound_label();
            add_and_return(self, 2 * row + 1);
            self.bind(other);
            self.asm.alu_immediate(Alu::Cmp, S32, cell(2 * row), 0);
            self.asm.jump_if(Flag::NotEqual, next);
            self.asm.store(S32, cell(2 * row), R10);
            self.jump(found);
            self.bind(next);
        }
        add_and_return(self, type_cells::OTHERS);
        self.bind(null);
        add_and_return(self, type_cells::NULLS);
    }
}
