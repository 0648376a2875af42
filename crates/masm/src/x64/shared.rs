//! Assembles the routines that all code shares, and holds those that cross between Java code and Rust.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Scalar, Size::*};
use super::buffer::Flag;
use super::layout::{argument, field, thread_field};
use super::registers::*;
use abi::{Helper, REGISTER_ARGUMENTS, SharedCode, SharedOffsets, SlowFrame, Stub, WORD};
use std::array;
use std::mem::offset_of;

const C_PRESERVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];

/// The stubs, the helpers' stubs and the call stub.
pub fn shared_code() -> SharedCode {
    let mut masm = MacroAssembler { reads_cards: true, ..MacroAssembler::default() };
    let stubs: [_; Stub::COUNT] = array::from_fn(|index| {
        let entry = masm.bound_label();
        masm.stub(Stub::ALL[index]);
        entry
    });

    let (call_and_return, call_and_jump) = (masm.new_label(), masm.new_label());
    let helper_stubs: [_; Helper::COUNT] = array::from_fn(|index| {
        let entry = masm.bound_label();
        masm.asm.push_byte(index as u8);
        masm.jump(if Helper::ALL[index] == Helper::EnterMethod { call_and_jump } else { call_and_return });
        entry
    });
    masm.bind(call_and_return);
    masm.run_helper(|masm| masm.asm.ret());
    masm.bind(call_and_jump);
    masm.run_helper(|masm| masm.asm.jump_indirect(OPERANDS[0]));

    let call_stub = masm.bound_label();
    masm.call_stub();

    let code = masm.finish_routine();
    let offsets = SharedOffsets {
        stubs: stubs.map(|label| masm.offset_of(label)),
        helper_stubs: helper_stubs.map(|label| masm.offset_of(label)),
        call_stub: masm.offset_of(call_stub),
    };
    SharedCode { code, offsets }
}

/// Each register that a [`SlowFrame`] at the stack pointer holds, with its place.
fn slow_frame_registers() -> impl Iterator<Item = (Register, Address)> {
    let words = |offset| (offset..).step_by(WORD).map(|offset| field(RSP, offset));
    // The second operand is also a saved register, whose word a collection may change, so that one is restored last.
    (OPERANDS.into_iter().zip(words(offset_of!(SlowFrame, operands))))
        .chain(Register::SAVED.into_iter().zip(words(offset_of!(SlowFrame, registers))))
        .chain([(METHOD, field(RSP, offset_of!(SlowFrame, method)))])
}

fn slow_frame_floats() -> impl Iterator<Item = (FloatRegister, Address)> {
    let place = |index| field(RSP, offset_of!(SlowFrame, floats) + index * WORD);
    (0..abi::SAVED_FLOATS).map(move |index| (FloatRegister::value(index), place(index)))
}

impl MacroAssembler {
    pub(super) fn load_register_arguments(&mut self, count: usize) {
        for (index, &register) in Register::VALUES[..count].iter().enumerate() {
            self.asm.mov(S64, register, argument(index));
        }
    }

    fn stub(&mut self, stub: Stub) {
        match stub {
            Stub::NewInstance => self.new_instance_stub(),
            Stub::NewArray => self.new_array_stub(),
            Stub::Lock => self.lock_stub(),
            Stub::Unlock => self.unlock_stub(),
            Stub::IsSecondarySubtype => self.secondary_subtype_stub(),
            Stub::FindInterfaceMethod => self.interface_stub(),
            Stub::ResolveStore => self.resolve_store_stub(),
            Stub::RecordClass => self.record_class_stub(),
            Stub::CopyReferences => self.mark_copy_target(),
            Stub::CopyBytes => self.copy_bytes_stub(),
            Stub::LeaveCall => {
                self.pop_call_stub_frame();
                self.asm.pop(RCX);
                self.asm.jump_indirect(RCX);
            }
        }
    }

    /// Calls Rust with a [`SlowFrame`], then either unwinds or restores the registers and does `proceed`.
    fn run_helper(&mut self, proceed: impl FnOnce(&mut Self)) {
        // Java frames are aligned as C requires, so the stack stays aligned below a slow frame.
        const { assert!(size_of::<SlowFrame>().is_multiple_of(16)) };
        let saved_size = offset_of!(SlowFrame, return_address) as i32;
        self.asm.alu_immediate(Alu::Sub, S64, RSP, offset_of!(SlowFrame, helper) as i32);
        slow_frame_floats().for_each(|(register, place)| self.asm.store_float(S64, place, register));
        slow_frame_registers().for_each(|(register, place)| self.asm.store(S64, place, register));
        self.asm.lea(S64, RAX, field(RSP, size_of::<SlowFrame>()));
        self.asm.store(S64, thread_field!(anchor_frame), RAX);
        self.asm.store(S64, thread_field!(anchor_slow), RSP);
        self.asm.mov(S64, RDI, THREAD);
        self.asm.mov(S64, RSI, RSP);
        self.asm.mov(S32, RDX, field(RSP, offset_of!(SlowFrame, helper)));
        self.asm.call(thread_field!(run_helper));

        let returned = self.new_label();
        slow_frame_registers().for_each(|(register, place)| self.asm.mov(S64, register, place));
        self.asm.alu_immediate(Alu::Cmp, S64, thread_field!(resume_address), 0);
        self.asm.jump_if(Flag::Equal, returned);
        self.resume_elsewhere();
        self.bind(returned);
        slow_frame_floats().for_each(|(register, place)| self.asm.scalar(Scalar::Load, S64, register, place));
        self.asm.alu_immediate(Alu::Add, S64, RSP, saved_size);
        proceed(self);
    }

    /// Only the result register is live where a helper sends a thread.
    fn resume_elsewhere(&mut self) {
        let in_place = self.new_label();
        self.asm.mov(S64, R11, thread_field!(resume_address));
        self.asm.store_immediate(S64, thread_field!(resume_address), 0);
        self.asm.mov(S64, RSP, thread_field!(resume_frame));
        self.asm.mov(S64, RCX, thread_field!(rebuilt_size));
        self.jump_if_zero(S64, RCX, in_place);
        self.asm.store_immediate(S64, thread_field!(rebuilt_size), 0);
        self.asm.mov(S64, RSI, thread_field!(rebuilt_frames));
        self.asm.mov(S64, RDI, RSP);
        self.asm.rep_movsb();
        self.bind(in_place);
        self.asm.jump_indirect(R11);
    }

    fn call_stub(&mut self) {
        C_PRESERVED.into_iter().for_each(|register| self.asm.push(register));
        // The frame's null linkage also aligns the stack.
        self.asm.zero(RAX);
        self.asm.push(RAX);
        self.asm.mov(S64, THREAD, RDI);
        self.asm.mov(S64, METHOD, RSI);
        self.asm.mov(S64, HEAP, thread_field!(heap_base));
        self.load_register_arguments(REGISTER_ARGUMENTS);
        self.load_entry();
        self.asm.call(RAX);
        self.pop_call_stub_frame();
        self.asm.ret();
    }

    fn pop_call_stub_frame(&mut self) {
        self.asm.pop(RCX);
        C_PRESERVED.into_iter().rev().for_each(|register| self.asm.pop(register));
    }
}
