//! Allocates objects from the thread's buffer. The new object is left in [`Register::RESULT`].

use super::MacroAssembler;
use super::assembler::{Address, Alu, Shift, Size::*};
use super::buffer::{Flag, Label};
use super::layout::{field, helper, slot, stub, thread_field};
use super::registers::{HEAP, OPERANDS, R11, RCX, Register, SCRATCH};
use crate::Value;
use abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, OBJECT_ALIGNMENT, REFERENCE_SHIFT};
use abi::{ClassHead, Helper, Site, Stub};
use std::mem::offset_of;

const CLASS: Register = OPERANDS[0];
const LENGTH: Register = OPERANDS[1];
const CLASS_SIZE: Address = field(CLASS, offset_of!(ClassHead, size));
/// The object that [`MacroAssembler::bump`] has made room for.
const NEW_OBJECT: Address = Address::new(HEAP, 0).indexed(R11, 0);

impl MacroAssembler {
    pub fn new_instance(&mut self, site: Site) {
        self.asm.mov(S64, CLASS, slot(site.slot));
        self.call_at(stub(Stub::NewInstance), site);
    }

    pub fn new_array(&mut self, length: Value, site: Site) {
        self.load(LENGTH, length);
        self.asm.mov(S64, CLASS, slot(site.slot));
        self.call_at(stub(Stub::NewArray), site);
    }

    /// The dimensions are the last operand-stack words of the site.
    pub fn new_multi_array(&mut self, site: Site) {
        self.call_at(helper(Helper::NewMultiArray), site);
    }

    pub(super) fn new_instance_stub(&mut self) {
        let slow = self.new_label();
        self.jump_if_zero(S64, CLASS, slow);
        self.asm.mov(S32, SCRATCH, CLASS_SIZE);
        self.bump(slow);
        self.return_new_object(slow, Helper::NewInstance);
    }

    pub(super) fn new_array_stub(&mut self) {
        let slow = self.new_label();
        self.jump_if_zero(S64, CLASS, slow);
        self.asm.test(S32, LENGTH);
        self.asm.jump_if(Flag::Sign, slow);
        self.asm.mov(S64, R11, RCX);
        self.asm.mov(S32, RCX, CLASS_SIZE);
        self.asm.mov(S32, SCRATCH, LENGTH);
        self.asm.shift_by_cl(Shift::Shl, S64, SCRATCH);
        self.asm.mov(S64, RCX, R11);
        self.asm.alu_immediate(Alu::Add, S64, SCRATCH, (ARRAY_DATA_OFFSET + OBJECT_ALIGNMENT - 1) as i32);
        self.asm.alu_immediate(Alu::And, S64, SCRATCH, -(OBJECT_ALIGNMENT as i32));
        self.bump(slow);
        self.asm.store(S32, NEW_OBJECT.plus(ARRAY_LENGTH_OFFSET as i32), LENGTH);
        self.return_new_object(slow, Helper::NewArray);
    }

    /// Takes as many bytes as the scratch register says, and writes the header. The buffer is zeroed already.
    fn bump(&mut self, full: Label) {
        self.asm.mov(S64, R11, thread_field!(allocation_top));
        self.asm.alu(Alu::Add, S64, SCRATCH, R11);
        self.asm.alu(Alu::Cmp, S64, SCRATCH, thread_field!(allocation_end));
        self.asm.jump_if(Flag::Above, full);
        self.asm.store(S64, thread_field!(allocation_top), SCRATCH);
        self.asm.mov(S32, SCRATCH, field(CLASS, offset_of!(ClassHead, id)));
        self.asm.store(S32, NEW_OBJECT, SCRATCH);
    }

    fn return_new_object(&mut self, slow: Label, fallback: Helper) {
        self.asm.mov(S64, Register::RESULT, R11);
        self.asm.shift(Shift::Shr, S64, Register::RESULT, REFERENCE_SHIFT as u8);
        self.asm.ret();
        self.bind(slow);
        self.asm.jump_indirect(helper(fallback));
    }
}
