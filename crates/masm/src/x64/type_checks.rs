//! Subtype checks, as [`abi::ClassHead`] describes them.
//!
//! They keep the supertype's address in `rax`, and the biased class of the object in the scratch register.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Shift, Size::*};
use super::buffer::{Flag, Label};
use super::layout::{biased_class_field, field};
use super::registers::{HEAP, R10, R11, RAX, Register, SCRATCH};
use super::slow_paths::Slow;
use abi::object::{CLASS_ALIGNMENT, CLASS_MASK};
use abi::{ClassHead, Helper, Secondary, Site};
use std::mem::offset_of;

const SUPERTYPE_ID: Address = field(RAX, offset_of!(ClassHead, id));
const SUPERTYPE_CHECK_OFFSET: Address = field(RAX, offset_of!(ClassHead, check_offset));

impl MacroAssembler {
    pub fn check_cast(&mut self, object: Register, site: Site) {
        let done = self.new_label();
        self.jump_if_zero(S32, object, done);
        self.resolve(site);
        self.require_subtype(object, Helper::ThrowClassCast, site);
        self.bind(done);
    }

    /// Replaces the object by 1 or 0.
    pub fn instance_of(&mut self, object: Register, site: Site) {
        let done = self.new_label();
        self.jump_if_zero(S32, object, done);
        self.resolve(site);
        self.test_subtype(object, site);
        self.bind(done);
    }

    /// Checks that an object, which may be null, can be stored in an array.
    pub(super) fn check_element_class(&mut self, array: Register, object: Register, site: Site) {
        let done = self.new_label();
        self.jump_if_zero(S32, object, done);
        self.load_class(RAX, array);
        self.asm.mov(S64, RAX, biased_class_field(RAX, offset_of!(ClassHead, component)));
        self.require_subtype(object, Helper::ThrowArrayStore, site);
        self.bind(done);
    }

    /// Loads an object's biased class. The first instruction is the one that faults on null.
    pub(super) fn load_class(&mut self, to: Register, object: Register) {
        self.load_class_id(to, object);
        self.asm.alu(Alu::Add, S64, to, HEAP);
    }

    pub(super) fn load_class_id(&mut self, to: Register, object: Register) {
        self.load_from_object(S32, to, object, 0);
        self.asm.alu_immediate(Alu::And, S32, to, CLASS_MASK as i32);
    }

    /// Replaces an object, which is not null, by 1 or 0.
    pub(super) fn test_subtype(&mut self, object: Register, site: Site) {
        self.compare_display(object);
        let answered = self.slow_if(Flag::NotEqual, site, Slow::TestSubtype);
        self.bind(answered);
        self.flag_to_boolean(Flag::Equal, object);
    }

    /// [`abi::Stub::IsSecondarySubtype`]: sets `Equal` if the answer is yes.
    pub(super) fn secondary_subtype_stub(&mut self) {
        let done = self.new_label();
        self.asm.alu_immediate(Alu::Cmp, S32, SUPERTYPE_CHECK_OFFSET, offset_of!(ClassHead, id) as i32);
        self.asm.jump_if(Flag::NotEqual, done);
        self.asm.mov(S32, RAX, SUPERTYPE_ID);
        self.find_secondary(done);
        self.asm.test(S32, RAX);
        self.bind(done);
        self.asm.ret();
    }

    /// Searches the class in the scratch register for the id in `eax`. Jumps to `found` with `Equal` set and the
    /// [`Secondary`] in `r10`, or else falls through.
    pub(super) fn find_secondary(&mut self, found: Label) {
        const { assert!(size_of::<Secondary>() == 8 && offset_of!(Secondary, id) == 0) };
        self.asm.mov(S32, R11, RAX);
        self.asm.shift(Shift::Shr, S32, R11, CLASS_ALIGNMENT.ilog2() as u8);
        let probe = self.bound_label();
        self.asm.alu(Alu::And, S32, R11, biased_class_field(SCRATCH, offset_of!(ClassHead, secondary_mask)));
        self.asm.mov(S64, R10, biased_class_field(SCRATCH, offset_of!(ClassHead, secondaries)));
        self.asm.mov(S64, R10, Address::new(R10, 0).indexed(R11, 3));
        self.asm.alu(Alu::Cmp, S32, R10, RAX);
        self.asm.jump_if(Flag::Equal, found);
        self.asm.alu_immediate(Alu::Add, S32, R11, 1);
        self.asm.test(S32, R10);
        self.asm.jump_if(Flag::NotEqual, probe);
    }

    fn require_subtype(&mut self, object: Register, throw: Helper, site: Site) {
        self.compare_display(object);
        let passed = self.slow_if(Flag::NotEqual, site, Slow::RequireSubtype { object, throw });
        self.bind(passed);
    }

    pub(super) fn compare_display(&mut self, object: Register) {
        self.load_class(SCRATCH, object);
        self.asm.mov(S32, R11, SUPERTYPE_CHECK_OFFSET);
        self.asm.mov(S32, R11, biased_class_field(SCRATCH, 0).indexed(R11, 0));
        self.asm.alu(Alu::Cmp, S32, R11, SUPERTYPE_ID);
    }
}
