//! Allocates objects from the thread's buffer. The new object is left in [`Register::RESULT`].

use super::MacroAssembler;
use super::assembler::{Address, Alu, Shift, Size::*};
use super::buffer::{Flag, Label};
use super::layout::{biased_class_field, field, helper, slot, stub, thread_field, word_size};
use super::registers::{HEAP, OPERANDS, R11, RAX, RCX, Register, SCRATCH};
use super::slow_paths::Slow;
use crate::{Boxing, Memory, Operand, Value};
use abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, aligned_size, object_alignment};
use abi::optimized::ClassId;
use abi::{ClassHead, Helper, Site, Stub};
use classfile::Kind;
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
        self.add_array_header();
        self.bump(slow);
        self.asm.store(S32, NEW_OBJECT.plus(ARRAY_LENGTH_OFFSET as i32), LENGTH);
        self.return_new_object(slow, Helper::NewArray);
    }

    /// Allocates in line. An array has a length, and uses the temporaries; its `size` is log2 of an element's.
    pub fn allocate(&mut self, to: Register, class: ClassId, size: u32, length: Option<Operand>, site: Site) {
        const LONGEST_IN_LINE: i32 = 1 << 20;
        let done = self.new_label();
        let slow = self.detour(done, site, Slow::Allocate { to, class, length });
        let bytes = match length {
            None => Some(size as usize),
            Some(Operand::Immediate(length)) if (0..LONGEST_IN_LINE.into()).contains(&length) => {
                Some(aligned_size(ARRAY_DATA_OFFSET + ((length as usize) << size)))
            }
            Some(length) => {
                self.load_sized(S32, SCRATCH, length);
                self.asm.alu_immediate(Alu::Cmp, S32, SCRATCH, LONGEST_IN_LINE);
                self.asm.jump_if(Flag::AboveOrEqual, slow);
                if size != 0 {
                    self.asm.shift(Shift::Shl, S32, SCRATCH, size as u8);
                }
                self.add_array_header();
                None
            }
        };
        self.take_memory(RAX, bytes, slow);
        let object = Address::new(HEAP, 0).indexed(RAX, 0);
        self.asm.store_immediate(S32, object, class.0 as i32);
        if let Some(length) = length {
            self.store_operand(S32, object.plus(ARRAY_LENGTH_OFFSET as i32), length);
        }
        self.offset_to_reference(RAX);
        self.asm.mov(S32, to, RAX);
        self.bind(done);
    }

    /// Uses the temporaries. `shared` is an array in a register, or immediate.
    pub fn make_box(&mut self, to: Register, boxing: Boxing, number: Value, shared: Operand, site: Site) {
        let (fresh, done) = (self.new_label(), self.new_label());
        let size = word_size(number.kind);
        // The slow path keeps it, like any register of optimized code.
        self.load(R11, number);
        self.asm.lea(size, SCRATCH, Address::new(R11, -i32::from(boxing.lowest)));
        self.asm.alu_immediate(Alu::Cmp, size, SCRATCH, boxing.shared as i32);
        self.asm.jump_if(Flag::AboveOrEqual, fresh);
        let element = Memory::Element { array: shared, index: SCRATCH.into() };
        self.read_memory(Value { operand: to.into(), kind: Kind::Reference }, element, None);
        self.jump(done);
        self.bind(fresh);
        self.allocate(to, boxing.class, boxing.size, None, site);
        let field = Memory::Field { object: to.into(), offset: boxing.offset };
        self.write_memory(field, Value { operand: R11.into(), kind: boxing.kind }, false, None);
        self.bind(done);
    }

    pub(super) fn allocate_slowly(&mut self, to: Register, class: ClassId, length: Option<Operand>, site: Site) {
        if let Some(length) = length {
            self.load_sized(S32, LENGTH, length);
        }
        self.asm.lea(S64, CLASS, biased_class_field(HEAP, class.0 as usize));
        self.call_at(helper(if length.is_some() { Helper::NewArray } else { Helper::NewInstance }), site);
        self.asm.mov(S32, to, Register::RESULT);
    }

    /// Turns the size of the elements, in the scratch register, into that of the array.
    fn add_array_header(&mut self) {
        self.asm.alu_immediate(Alu::Add, S64, SCRATCH, (ARRAY_DATA_OFFSET + object_alignment() - 1) as i32);
        self.asm.alu_immediate(Alu::And, S64, SCRATCH, -(object_alignment() as i32));
    }

    /// Sets `start` to the offset of new memory. Without `bytes`, the scratch register has the size.
    fn take_memory(&mut self, start: Register, bytes: Option<usize>, full: Label) {
        self.asm.mov(S64, start, thread_field!(allocation_top));
        match bytes {
            Some(bytes) => self.asm.lea(S64, SCRATCH, field(start, bytes)),
            None => self.asm.alu(Alu::Add, S64, SCRATCH, start),
        }
        self.asm.alu(Alu::Cmp, S64, SCRATCH, thread_field!(allocation_end));
        self.asm.jump_if(Flag::Above, full);
        self.asm.store(S64, thread_field!(allocation_top), SCRATCH);
    }

    /// Takes as many bytes as the scratch register says, and writes the header. The buffer is zeroed already.
    fn bump(&mut self, full: Label) {
        self.take_memory(R11, None, full);
        self.asm.mov(S32, SCRATCH, field(CLASS, offset_of!(ClassHead, id)));
        self.asm.store(S32, NEW_OBJECT, SCRATCH);
    }

    fn return_new_object(&mut self, slow: Label, fallback: Helper) {
        self.asm.mov(S64, Register::RESULT, R11);
        self.offset_to_reference(Register::RESULT);
        self.asm.ret();
        self.bind(slow);
        self.asm.jump_indirect(helper(fallback));
    }
}
