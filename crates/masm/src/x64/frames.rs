//! Builds and leaves the frames of Java methods.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Size::*};
use super::buffer::Flag;
use super::layout::{argument, field, frame, thread_field, word_size};
use super::registers::{LINKAGE, METHOD, RAX, RECEIVER, RSP, Register};
use super::slow_paths::{ENTRY_SITE, Slow};
use crate::{Operand, Signature, Value};
use abi::{FRAME_LINKAGE, FRAME_LOCK, Helper, LinkageHead, MethodHead, REGISTER_ARGUMENTS, SMALL_FRAME, Site, WORD};
use classfile::Kind;
use std::mem::offset_of;

const LOCKED_OBJECT: Operand = Operand::Frame(FRAME_LOCK as u32);

impl MacroAssembler {
    /// Builds a frame of `size` bytes, copies the arguments to its locals, and locks if the method is synchronized.
    /// The linkage register is loaded afterwards.
    pub fn enter(&mut self, size: usize, signature: &Signature) {
        let mut lowest = RSP;
        if size > SMALL_FRAME {
            lowest = RAX;
            self.asm.lea(S64, lowest, Address::new(RSP, -(size as i32)));
        }
        self.asm.alu(Alu::Cmp, S64, lowest, thread_field!(stack_limit));
        self.throw_if(Flag::Below, ENTRY_SITE, Slow::Leave(Helper::EnterMethod));
        self.asm.alu_immediate(Alu::Sub, S64, RSP, (size - WORD) as i32);
        self.asm.mov(S64, LINKAGE, field(METHOD, offset_of!(MethodHead, linkage)));
        self.asm.store(S64, frame(FRAME_LINKAGE as u32), LINKAGE);
        for (index, (kind, offset)) in signature.locals().enumerate() {
            let from = if index < REGISTER_ARGUMENTS { Register::VALUES[index] } else { RAX };
            if from == RAX {
                self.asm.mov(word_size(kind), from, argument(index));
            }
            self.asm.store(word_size(kind), frame(offset), from);
        }
        if signature.is_synchronized {
            let object = self.store_owner(signature.is_static);
            self.lock(object.into(), ENTRY_SITE);
        }
    }

    /// Unlocks if the method is synchronized, and returns `result`, narrowed to the method's result kind.
    pub fn leave(&mut self, size: usize, signature: &Signature, mut result: Option<Value>, site: Site) {
        if signature.is_synchronized {
            let references = self.secure_result(&mut result);
            self.unlock(LOCKED_OBJECT, Site { depth: 0, references, ..site });
        }
        if let Some(value) = result {
            self.load(Register::RESULT, value);
            if !matches!(value.operand, Operand::Immediate(0 | 1)) {
                self.narrow(Register::RESULT, signature.result);
            }
        }
        self.asm.alu_immediate(Alu::Add, S64, RSP, (size - WORD) as i32);
        self.asm.ret();
    }

    /// Moves a result to the first value register, where it survives a helper, and returns the site's references.
    pub(super) fn secure_result(&mut self, result: &mut Option<Value>) -> u16 {
        let (Some(value), kept) = (result, Register::VALUES[0]) else { return 0 };
        self.load(kept, *value);
        value.operand = kept.into();
        if value.kind == Kind::Reference { kept.value_bit() } else { 0 }
    }

    /// Loads the linkage register, which every sequence that uses a slot expects. It leaves all else alone.
    pub fn load_linkage(&mut self) {
        self.asm.mov(S64, LINKAGE, frame(FRAME_LINKAGE as u32));
    }

    /// Stores the receiver, or the class of a static method, at [`FRAME_LOCK`], and returns a register that holds it.
    pub(super) fn store_owner(&mut self, is_static: bool) -> Register {
        let owner = if is_static { RAX } else { RECEIVER };
        if is_static {
            self.asm.mov(S32, owner, field(LINKAGE, offset_of!(LinkageHead, mirror)));
        }
        self.asm.store(S32, frame(FRAME_LOCK as u32), owner);
        owner
    }
}
