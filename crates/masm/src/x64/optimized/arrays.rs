//! Copies and compares arrays without leaving optimized code. These sequences use the temporaries.

use crate::x64::MacroAssembler;
use crate::x64::assembler::{Address, Alu, Shift, Size, Size::*};
use crate::x64::buffer::Flag;
use crate::x64::layout::{memory_size, stub};
use crate::x64::registers::{FLOAT_SCRATCH, HEAP, R10, R11, RAX, RCX, RDI, RSI, Register, SCRATCH};
use crate::{OnNull, Operand, Search, Test, Value};
use abi::Stub;
use abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET, REFERENCE_SIZE, card_shift};
use abi::optimized::ClassId;
use classfile::Kind;

const FROM: Register = R10;
const TO: Register = R11;
const BYTES: Register = SCRATCH;
const VECTOR: i32 = 16;
/// From this size on, the processor's own copy is faster than a loop.
const LARGE: i32 = 1024;

fn at(base: Register, index: Register) -> Address {
    Address::new(base, 0).indexed(index, 0)
}

impl MacroAssembler {
    /// Takes the arguments of `System.arraycopy`, which have been checked.
    pub fn copy_elements(&mut self, kind: Kind, inputs: &[Value]) {
        let scale = memory_size(kind) as u8;
        self.find_elements(scale, inputs);
        if let (Operand::Immediate(count), false) = (inputs[4].operand, kind == Kind::Reference)
            && let Ok(bytes @ VECTOR..=32) = i32::try_from(count << scale)
        {
            let parts = FLOAT_SCRATCH.into_iter().zip([0, bytes - VECTOR]);
            parts.clone().for_each(|(part, offset)| self.asm.load_vector(part, Address::new(FROM, offset)));
            return parts.for_each(|(part, offset)| self.asm.store_vector(Address::new(TO, offset), part));
        }
        self.load(BYTES, inputs[4]);
        if scale != 0 {
            self.asm.shift(Shift::Shl, S64, BYTES, scale);
        }
        self.asm.call(stub(if kind == Kind::Reference { Stub::CopyReferences } else { Stub::CopyBytes }));
    }

    /// The same between two arrays, up to the first element that is no instance. Sets `to` to the number that are left.
    pub fn copy_fitting(&mut self, to: Register, class: ClassId, search: Search, inputs: &[Value]) {
        let (element, [store, done]) = (FLOAT_SCRATCH[0], [(); 2].map(|()| self.new_label()));
        self.find_elements(memory_size(Kind::Reference) as u8, inputs);
        self.load(SCRATCH, inputs[4]);
        self.jump_if_zero(S32, SCRATCH, done);
        let next = self.bound_label();
        // Each element is read once, because another thread may change it.
        self.asm.mov(S32, RAX, Address::new(FROM, 0));
        self.asm.bits_to_float(S32, element, RAX);
        self.jump_if_zero(S32, RAX, store);
        let instance = Test::Instance { class, search, null: OnNull::Impossible };
        self.branch_on(instance, false, &[Value { operand: RAX.into(), kind: Kind::Reference }], None, done);
        self.bind(store);
        self.asm.store_float(S32, Address::new(TO, 0), element);
        self.asm.mov(S64, RAX, TO);
        self.mark_card_at(RAX);
        [FROM, TO]
            .into_iter()
            .for_each(|address| self.asm.alu_immediate(Alu::Add, S64, address, REFERENCE_SIZE as i32));
        self.asm.alu_immediate(Alu::Sub, S32, SCRATCH, 1);
        self.asm.jump_if(Flag::NotEqual, next);
        self.bind(done);
        self.asm.mov(S32, to, SCRATCH);
    }

    fn find_elements(&mut self, scale: u8, inputs: &[Value]) {
        for (address, place) in [FROM, TO].into_iter().zip(inputs.chunks(2)) {
            self.first_element(address, place[0]);
            if place[1].operand != Operand::Immediate(0) {
                let index = self.in_register(S32, place[1].operand, RAX);
                self.asm.lea(S64, address, Address::new(address, 0).indexed(index, scale));
            }
        }
    }

    /// Sets `to` to 1 if two byte arrays have the same content, and else to 0. The padding of an array is zero.
    pub fn compare_bytes(&mut self, to: Register, left: Value, right: Value) {
        let length = |data| Address::new(data, ARRAY_LENGTH_OFFSET as i32 - ARRAY_DATA_OFFSET as i32);
        let (done, start) = (self.new_label(), self.new_label());
        self.first_element(FROM, left);
        self.first_element(TO, right);
        self.asm.mov(S32, BYTES, length(FROM));
        self.asm.alu(Alu::Cmp, S32, BYTES, length(TO));
        self.asm.jump_if(Flag::NotEqual, done);
        self.asm.alu_immediate(Alu::Add, S32, BYTES, 7);
        self.asm.alu_immediate(Alu::And, S32, BYTES, -8);
        self.jump(start);
        let next = self.bound_label();
        self.asm.mov(S64, RAX, at(FROM, BYTES).plus(-8));
        self.asm.alu(Alu::Cmp, S64, RAX, at(TO, BYTES).plus(-8));
        self.asm.jump_if(Flag::NotEqual, done);
        self.asm.alu_immediate(Alu::Sub, S32, BYTES, 8);
        self.bind(start);
        self.asm.jump_if(Flag::NotEqual, next);
        self.bind(done);
        self.flag_to_boolean(Flag::Equal, to);
    }

    fn first_element(&mut self, to: Register, array: Value) {
        let array = self.in_register(S32, array.operand, to);
        self.load_address_in(to, array, ARRAY_DATA_OFFSET);
    }

    /// [`Stub::CopyReferences`]: marks the target's cards, and goes on in the stub after it.
    pub(in crate::x64) fn mark_copy_target(&mut self) {
        self.asm.push(BYTES);
        self.asm.mov(S64, RAX, TO);
        self.asm.alu(Alu::Sub, S64, RAX, HEAP);
        self.asm.lea(S64, BYTES, at(BYTES, RAX).plus(-1));
        for register in [RAX, BYTES] {
            self.asm.shift(Shift::Shr, S64, register, card_shift() as u8);
        }
        let next = self.bound_label();
        self.dirty_card(BYTES);
        self.asm.alu_immediate(Alu::Sub, S64, BYTES, 1);
        self.asm.alu(Alu::Cmp, S64, BYTES, RAX);
        self.asm.jump_if(Flag::GreaterOrEqual, next);
        self.asm.pop(BYTES);
    }

    /// [`Stub::CopyBytes`]: the ranges may overlap, and no aligned element is moved in parts.
    pub(in crate::x64) fn copy_bytes_stub(&mut self) {
        let [head, tail] = FLOAT_SCRATCH;
        let (short, long) = (self.new_label(), self.new_label());
        self.asm.alu_immediate(Alu::Cmp, S64, BYTES, VECTOR);
        self.asm.jump_if(Flag::Below, short);
        self.asm.load_vector(head, Address::new(FROM, 0));
        self.asm.load_vector(tail, at(FROM, BYTES).plus(-VECTOR));
        self.asm.alu_immediate(Alu::Cmp, S64, BYTES, 2 * VECTOR);
        self.asm.jump_if(Flag::Above, long);
        self.asm.store_vector(Address::new(TO, 0), head);
        self.asm.store_vector(at(TO, BYTES).plus(-VECTOR), tail);
        self.asm.ret();
        self.bind(short);
        [S64, S32, S16, S8].into_iter().for_each(|size| self.copy_both_ends(size));
        self.asm.ret();
        self.bind(long);
        self.copy_long();
    }

    /// Copies and returns if there are at least as many bytes as the size has. There are fewer than twice as many.
    fn copy_both_ends(&mut self, size: Size) {
        let (fewer, width) = (self.new_label(), 1 << size as i32);
        let kind = [Kind::Byte, Kind::Char, Kind::Int, Kind::Long][size as usize];
        self.asm.alu_immediate(Alu::Cmp, S32, BYTES, width);
        self.asm.jump_if(Flag::Below, fewer);
        self.load_extended(kind, RAX, at(FROM, BYTES).plus(-width));
        self.load_extended(kind, FROM, Address::new(FROM, 0));
        self.asm.store(size, Address::new(TO, 0), FROM);
        self.asm.store(size, at(TO, BYTES).plus(-width), RAX);
        self.asm.ret();
        self.bind(fewer);
    }

    /// Expects the first and the last vector in the scratch floats. The one that the loop reaches last stays there.
    fn copy_long(&mut self) {
        let [head, tail] = FLOAT_SCRATCH;
        let (backwards, large) = (self.new_label(), self.new_label());
        self.asm.mov(S64, RAX, TO);
        self.asm.alu(Alu::Sub, S64, RAX, FROM);
        self.asm.alu(Alu::Cmp, S64, RAX, BYTES);
        self.asm.jump_if(Flag::Below, backwards);
        self.asm.alu_immediate(Alu::Cmp, S64, BYTES, LARGE);
        self.asm.jump_if(Flag::AboveOrEqual, large);
        let forwards = self.bound_label();
        self.asm.alu_immediate(Alu::Sub, S64, BYTES, VECTOR);
        self.asm.zero(RAX);
        let next = self.bound_label();
        self.asm.load_vector(head, at(FROM, RAX));
        self.asm.store_vector(at(TO, RAX), head);
        self.asm.alu_immediate(Alu::Add, S64, RAX, VECTOR);
        self.asm.alu(Alu::Cmp, S64, RAX, BYTES);
        self.asm.jump_if(Flag::Below, next);
        self.asm.store_vector(at(TO, BYTES), tail);
        self.asm.ret();

        self.bind(backwards);
        self.asm.alu_immediate(Alu::Sub, S64, BYTES, VECTOR);
        let previous = self.bound_label();
        self.asm.load_vector(tail, at(FROM, BYTES));
        self.asm.store_vector(at(TO, BYTES), tail);
        self.asm.alu_immediate(Alu::Sub, S64, BYTES, VECTOR);
        self.asm.jump_if(Flag::Greater, previous);
        self.asm.store_vector(Address::new(TO, 0), head);
        self.asm.ret();

        // Between ranges that are close, the processor would go byte by byte.
        self.bind(large);
        self.asm.alu_immediate(Alu::Cmp, S64, RAX, -LARGE);
        self.asm.jump_if(Flag::Above, forwards);
        let pairs = [(RSI, FROM), (RDI, TO), (RCX, BYTES)];
        pairs.iter().for_each(|&(fixed, own)| self.asm.xchg(S64, fixed, own));
        self.asm.rep_movsb();
        pairs.iter().for_each(|&(fixed, own)| self.asm.mov(S64, fixed, own));
        self.asm.ret();
    }
}
