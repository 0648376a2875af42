//! The fast paths that stand in front of a method's prologue.
//!
//! One that may fall through leaves the arguments and the method register as it found them.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Place, Scalar, Size, Size::*, Unary};
use super::buffer::Flag;
use super::layout::*;
use super::registers::*;
use super::slow_paths::ENTRY_SITE;
use abi::object::{HASH_OFFSET, MIRROR_CLASS_OFFSET};
use abi::{ClassHead, Intrinsic, REGISTER_ARGUMENTS};
use classfile::Kind;
use std::mem::offset_of;

const FIRST: Register = Register::VALUES[0];
const SECOND: Register = Register::VALUES[1];
/// The arguments of an `Unsafe` access, after its receiver. The offset is turned into the address.
const BASE: Register = SECOND;
const OFFSET: Register = Register::VALUES[2];
const VALUE: Register = Register::VALUES[3];
const NEW_VALUE: Register = Register::VALUES[4];
const TARGET: Address = Address::new(OFFSET, 0);

impl MacroAssembler {
    /// `arguments` counts the method's parameters and its receiver.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: usize) {
        match intrinsic {
            Intrinsic::Leaf(index) => return self.leaf(index, arguments.min(REGISTER_ARGUMENTS)),
            Intrinsic::GetClass => {
                self.load_class(RAX, RECEIVER);
                return self.return_unless_zero(biased_class_field(RAX, offset_of!(ClassHead, mirror)));
            }
            Intrinsic::IdentityHash => {
                let null = self.new_label();
                self.jump_if_zero(S32, FIRST, null);
                let hash = self.object_field(FIRST, HASH_OFFSET, RAX);
                self.return_unless_zero(hash);
                return self.bind(null);
            }
            Intrinsic::Identity => self.asm.mov(S64, RAX, FIRST),
            Intrinsic::Nothing => {}
            Intrinsic::FullFence => self.asm.full_fence(),
            Intrinsic::IsInstance => self.is_instance(),
            Intrinsic::RefersTo(offset) => {
                let referent = self.object_field(FIRST, offset as usize, RAX);
                self.asm.alu(Alu::Cmp, S32, SECOND, referent);
                self.flag_to_boolean(Flag::Equal, RAX);
            }
            Intrinsic::CurrentThread => self.asm.mov(S32, RAX, thread_field!(current_thread)),
            Intrinsic::CarrierThread => self.asm.mov(S32, RAX, thread_field!(carrier_thread)),
            Intrinsic::SquareRoot => {
                let register = FLOAT_SCRATCH[0];
                self.asm.bits_to_float(S64, register, FIRST);
                self.asm.scalar(Scalar::Sqrt, S64, register, register);
                self.asm.float_to_bits(S64, RAX, register);
            }
            Intrinsic::MultiplyHigh { signed } => {
                self.asm.mov(S64, RAX, FIRST);
                self.asm.unary(if signed { Unary::Imul } else { Unary::Mul }, S64, SECOND);
                self.asm.mov(S64, RAX, RDX);
            }
            Intrinsic::LeadingZeros(kind) => self.leading_zeros(word_size(kind)),
            Intrinsic::TrailingZeros(kind) => self.trailing_zeros(word_size(kind)),
            Intrinsic::Get(kind) => {
                self.locate_target();
                self.widen_result(kind, TARGET.into());
            }
            Intrinsic::Put { kind, volatile: false } => {
                self.update(kind, |masm, size| masm.asm.store(size, TARGET, VALUE))
            }
            Intrinsic::Put { kind, volatile: true } | Intrinsic::GetAndSet(kind) => self.update(kind, |masm, size| {
                masm.asm.xchg(size, VALUE, TARGET);
                masm.widen_result(kind, VALUE.into());
            }),
            Intrinsic::GetAndAdd(kind) => self.update(kind, |masm, size| {
                masm.asm.lock_xadd(size, TARGET, VALUE);
                masm.widen_result(kind, VALUE.into());
            }),
            Intrinsic::CompareAndSet(kind) => self.update(kind, |masm, size| {
                masm.compare_and_swap(size);
                masm.flag_to_boolean(Flag::Equal, RAX);
            }),
            Intrinsic::CompareAndExchange(kind) => self.update(kind, |masm, size| {
                masm.compare_and_swap(size);
                masm.widen_result(kind, RAX.into());
            }),
        }
        self.asm.ret();
    }

    fn leaf(&mut self, index: u16, in_registers: usize) {
        let declined = self.new_label();
        for (index, &register) in Register::VALUES[..in_registers].iter().enumerate() {
            self.asm.store(S64, argument(index), register);
        }
        // The push only aligns the stack: C preserves the method register anyway.
        self.asm.push(METHOD);
        self.call_leaf(index);
        self.asm.pop(METHOD);
        self.jump_if_zero(S32, RDX, declined);
        self.asm.ret();
        self.bind(declined);
        self.load_register_arguments(in_registers);
    }

    fn return_unless_zero(&mut self, address: Address) {
        let zero = self.new_label();
        self.asm.mov(S32, RAX, address);
        self.jump_if_zero(S32, RAX, zero);
        self.asm.ret();
        self.bind(zero);
    }

    fn is_instance(&mut self) {
        let done = self.new_label();
        self.jump_if_zero(S32, SECOND, done);
        self.load_from_object(S64, RAX, RECEIVER, MIRROR_CLASS_OFFSET);
        self.test_subtype(SECOND, ENTRY_SITE);
        self.bind(done);
        self.asm.mov(S32, RAX, SECOND);
    }

    fn leading_zeros(&mut self, size: Size) {
        self.asm.mov_immediate(SCRATCH, -1);
        self.asm.bsr(size, FIRST, FIRST);
        self.asm.cmov(Flag::Equal, S32, FIRST, SCRATCH);
        self.asm.mov_immediate(RAX, (size.bits() - 1).into());
        self.asm.alu(Alu::Sub, S32, RAX, FIRST);
    }

    fn trailing_zeros(&mut self, size: Size) {
        self.asm.mov_immediate(SCRATCH, size.bits().into());
        self.asm.bsf(size, RAX, FIRST);
        self.asm.cmov(Flag::Equal, S32, RAX, SCRATCH);
    }

    fn locate_target(&mut self) {
        self.load_address_in(RAX, BASE, 0);
        self.asm.alu(Alu::Add, S64, RAX, OFFSET);
        self.asm.test(S32, BASE);
        self.asm.cmov(Flag::NotEqual, S64, OFFSET, RAX);
    }

    /// An `Unsafe` access that may write to its target.
    fn update(&mut self, kind: Kind, access: impl FnOnce(&mut Self, Size)) {
        self.locate_target();
        access(self, memory_size(kind));
        if kind == Kind::Reference {
            self.mark_card_at(OFFSET);
        }
    }

    fn compare_and_swap(&mut self, size: Size) {
        self.asm.mov(S64, RAX, VALUE);
        self.asm.lock_cmpxchg(size, TARGET, NEW_VALUE);
    }

    fn widen_result(&mut self, kind: Kind, from: Place) {
        self.load_extended(kind, RAX, from);
        if kind == Kind::Boolean {
            self.normalize_boolean(RAX);
        }
    }
}
