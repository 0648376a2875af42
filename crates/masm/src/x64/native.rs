//! The wrapper that calls a native method's JNI function.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Size::*};
use super::buffer::Flag;
use super::layout::{field, frame, thread_field, word_size};
use super::registers::*;
use super::slow_paths::{ENTRY_SITE, Slow};
use crate::{Operand, Signature, Value};
use abi::{FRAME_LOCK, Helper, LinkageHead, MethodHead, PARKED, RUNNING, WORD};
use classfile::Kind;
use std::mem::offset_of;

/// The C argument registers that follow the one for the `JNIEnv`.
const C_REGISTERS: [Register; 5] = [RSI, RDX, RCX, R8, R9];
const C_FLOAT_REGISTERS: usize = 8;
/// The low bits of a handle tell its sort.
const HANDLE_TAGS: i32 = 0b11;
/// C functions preserve it.
const RAW_RESULT: Register = RBP;

/// Where the C convention puts an argument.
enum CPlace {
    Register(Register),
    Float(FloatRegister),
    /// A byte offset from the stack pointer.
    Stack(u32),
}

/// The arguments after the `JNIEnv`: the kind and frame offset of each, and its place.
fn c_arguments(signature: &Signature) -> impl Iterator<Item = (Kind, u32, CPlace)> {
    let mut registers = C_REGISTERS.into_iter().map(CPlace::Register);
    let mut floats = (0..C_FLOAT_REGISTERS).map(|number| CPlace::Float(FloatRegister(number as u8)));
    let mut stack = (0..).step_by(WORD).map(CPlace::Stack);
    let class = signature.is_static.then_some((Kind::Reference, FRAME_LOCK as u32));
    class.into_iter().chain(signature.locals()).filter_map(move |(kind, offset)| {
        let register = if matches!(kind, Kind::Float | Kind::Double) { floats.next() } else { registers.next() };
        Some((kind, offset, register.or_else(|| stack.next())?))
    })
}

impl MacroAssembler {
    /// The whole code of a native method.
    pub fn native_wrapper(&mut self, signature: &Signature, has_stops: bool) {
        let slots: usize = signature.parameters.iter().map(|kind| kind.slots()).sum();
        let size = abi::frame_size(slots + 2);
        let saved_handle_top = frame(abi::frame_local(slots) as u32);
        self.enter(size, signature);
        if signature.is_static && !signature.is_synchronized {
            self.store_owner(true);
        }
        if has_stops {
            self.stop_if_flagged([abi::ENTRY_FLAG], Helper::StopAtEntry, ENTRY_SITE);
        }
        self.load_native_function();
        self.asm.mov(S64, R11, thread_field!(handle_top));
        self.asm.store(S64, saved_handle_top, R11);
        self.call_parked(signature);

        self.asm.mov(S64, R11, saved_handle_top);
        self.asm.store(S64, thread_field!(handle_top), R11);
        self.asm.alu_immediate(Alu::Cmp, S32, thread_field!(pending_exception), 0);
        self.throw_if(Flag::NotEqual, ENTRY_SITE, Slow::Throw(Helper::ThrowPending));
        let mut result = self.convert_c_result(signature.result);
        if has_stops {
            let references = self.secure_result(&mut result);
            self.stop_if_flagged([abi::EXIT_FLAG], Helper::StopAtResult, abi::Site { references, ..ENTRY_SITE });
        }
        self.leave(size, signature, result, ENTRY_SITE);
    }

    /// Leaves the function's address in `rax`.
    fn load_native_function(&mut self) {
        self.asm.mov(S64, RAX, field(LINKAGE, offset_of!(LinkageHead, method)));
        self.asm.mov(S32, RAX, field(RAX, offset_of!(MethodHead, native_index)));
        self.asm.mov(S64, R11, thread_field!(native_targets));
        self.asm.mov(S64, RAX, Address::new(R11, 0).indexed(RAX, 3));
        self.asm.test(S64, RAX);
        let bound = self.slow_if(Flag::Equal, ENTRY_SITE, Slow::Call(Helper::BindNative));
        self.bind(bound);
    }

    /// Calls the function in `rax` as a parked thread, and keeps its result in [`RAW_RESULT`].
    fn call_parked(&mut self, signature: &Signature) {
        let on_stack = c_arguments(signature).filter(|(_, _, place)| matches!(place, CPlace::Stack(_))).count();
        let outgoing = (on_stack * WORD).next_multiple_of(16) as u32;
        self.asm.store(S64, thread_field!(anchor_frame), RSP);
        self.asm.store_immediate(S64, thread_field!(anchor_slow), 0);
        if outgoing != 0 {
            self.asm.alu_immediate(Alu::Sub, S64, RSP, outgoing as i32);
        }
        for (kind, offset, place) in c_arguments(signature) {
            self.pass_c_argument(kind, offset + outgoing, place);
        }
        self.asm.mov(S64, RDI, THREAD);
        self.asm.store_immediate(S32, thread_field!(state), PARKED as i32);
        self.asm.call(RAX);
        self.asm.buffer.site(ENTRY_SITE, 0);
        if outgoing != 0 {
            self.asm.alu_immediate(Alu::Add, S64, RSP, outgoing as i32);
        }
        match signature.result {
            Kind::Void => {}
            kind @ (Kind::Float | Kind::Double) => {
                self.asm.float_to_bits(word_size(kind), RAW_RESULT, FloatRegister(0))
            }
            Kind::Reference => self.asm.mov(S64, RAW_RESULT, RAX),
            kind => self.asm.mov(word_size(kind), RAW_RESULT, RAX),
        }
        self.unpark();
    }

    fn pass_c_argument(&mut self, kind: Kind, offset: u32, place: CPlace) {
        let value = Value { operand: Operand::Frame(offset), kind };
        let register = match place {
            CPlace::Float(register) => return self.load_float(register, value),
            CPlace::Register(register) => register,
            CPlace::Stack(_) => SCRATCH,
        };
        self.load(register, value);
        if kind == Kind::Reference {
            self.asm.lea(S64, R11, frame(offset));
            self.asm.test(S32, register);
            self.asm.cmov(Flag::NotEqual, S64, register, R11);
        }
        if let CPlace::Stack(offset) = place {
            self.asm.store(S64, frame(offset), register);
        }
    }

    /// A collection may still be reading the thread's anchor, so this waits in a plain function and not in a helper.
    fn unpark(&mut self) {
        let running = self.new_label();
        let fenced = self.new_label();
        self.asm.store_immediate(S32, thread_field!(state), RUNNING as i32);
        self.asm.test_immediate(S8, thread_field!(skips_fence), 1);
        self.asm.jump_if(Flag::NotEqual, fenced);
        self.asm.full_fence();
        self.bind(fenced);
        self.asm.alu_immediate(Alu::Cmp, S64, thread_field!(stack_limit), -1);
        self.asm.jump_if(Flag::NotEqual, running);
        self.asm.mov(S64, RDI, THREAD);
        self.asm.call(thread_field!(await_safepoint));
        self.bind(running);
    }

    fn convert_c_result(&mut self, kind: Kind) -> Option<Value> {
        match kind {
            Kind::Void => return None,
            Kind::Boolean => self.normalize_boolean(RAW_RESULT),
            Kind::Reference => {
                let null = self.new_label();
                self.asm.alu_immediate(Alu::And, S64, RAW_RESULT, !HANDLE_TAGS);
                self.asm.jump_if(Flag::Equal, null);
                self.asm.mov(S32, RAW_RESULT, field(RAW_RESULT, 0));
                self.bind(null);
            }
            _ => {}
        }
        Some(Value { operand: RAW_RESULT.into(), kind })
    }
}
