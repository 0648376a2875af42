//! Passes arguments, finds callees and calls them; also the method-handle linkers, which jump instead.

use super::MacroAssembler;
use super::assembler::{Alu, Place, Shift, Size::*};
use super::buffer::Flag;
use super::layout::*;
use super::registers::{HEAP, METHOD, R10, RAX, RDI, RECEIVER, RSP, Register, SCRATCH, THREAD};
use super::slow_paths::{ENTRY_SITE, Slow};
use crate::{Dispatch, Operand, Value};
use abi::{CallKind, Helper, Linker, MethodHead, REGISTER_ARGUMENTS, Site, Stub, VTABLE_OFFSET, WORD};
use std::mem::offset_of;

/// The code of a method-handle primitive.
pub fn linker(linker: Linker) -> Vec<u8> {
    let mut masm = MacroAssembler::default();
    match linker {
        Linker::InvokeBasic { form, entry, dispatch } => {
            masm.load_from_object(S32, RAX, RECEIVER, form as usize);
            masm.load_from_object(S32, RAX, RAX, entry as usize);
            masm.load_from_object(S64, METHOD, RAX, dispatch as usize);
            masm.jump_to_method();
        }
        Linker::LinkTo { call, member, dispatch } => masm.link_to(call, member.into(), dispatch as usize),
        Linker::Thaw => {
            masm.asm.alu(Alu::Sub, S64, RSP, RECEIVER);
            masm.asm.jump_indirect(helper(Helper::Thaw));
        }
    }
    masm.finish_routine()
}

/// Code that passes a call on to the method at this address. It must not be saved.
pub fn forwarder(method: usize) -> Vec<u8> {
    let mut masm = MacroAssembler::default();
    masm.asm.mov_immediate(METHOD, method as i64);
    masm.jump_to_method();
    masm.finish_routine()
}

/// Where the calling convention puts an argument.
pub(super) fn argument_place(index: usize) -> Place {
    if index < REGISTER_ARGUMENTS { Register::VALUES[index].into() } else { argument(index).into() }
}

impl MacroAssembler {
    /// Calls the method of the site's slot, and leaves its result in [`Register::RESULT`].
    /// No two arguments may be in the same register.
    pub fn call_method(&mut self, dispatch: Dispatch, arguments: &[Value], has_appendix: bool, site: Site) {
        self.pass_arguments(arguments);
        match dispatch {
            Dispatch::Static | Dispatch::Direct => {
                if dispatch == Dispatch::Direct {
                    self.null_check(RECEIVER, site);
                }
                self.asm.mov(S64, METHOD, slot(site.slot));
            }
            Dispatch::Virtual => {
                self.asm.mov(S64, RAX, slot(site.slot));
                self.trap(site);
                self.select_virtual();
            }
            Dispatch::Interface => {
                self.asm.mov(S64, RAX, slot(site.slot));
                self.trap(site);
                self.load_class(SCRATCH, RECEIVER);
                return self.call_at(stub(Stub::FindInterfaceMethod), site);
            }
        }
        if has_appendix {
            self.pass_appendix(arguments.len(), site.slot + 1);
        }
        self.load_entry();
        self.asm.call(RAX);
        self.asm.buffer.site(site, 0);
    }

    /// Expects the arguments in the thread, and the stack aligned.
    pub(super) fn call_leaf(&mut self, index: u16) {
        self.asm.mov(S64, RDI, THREAD);
        self.asm.mov(S64, RAX, thread_field!(leaf_functions));
        self.asm.call(field(RAX, WORD * usize::from(index)));
    }

    /// Loads the address of the callee's code into `rax`.
    pub(super) fn load_entry(&mut self) {
        self.asm.mov(S32, RAX, field(METHOD, offset_of!(MethodHead, entry)));
        self.asm.alu(Alu::Add, S64, RAX, thread_field!(code_base));
    }

    /// [`Stub::FindInterfaceMethod`]: takes the dispatch word in `rax` and the receiver's biased class in the scratch
    /// register, and jumps to the callee.
    pub(super) fn interface_stub(&mut self) {
        let found = self.new_label();
        let vtable = biased_class_field(SCRATCH, VTABLE_OFFSET);
        self.find_secondary(found);
        self.asm.mov(S64, METHOD, vtable);
        self.jump_to_method();
        self.bind(found);
        self.asm.shift(Shift::Shr, S64, RAX, 32);
        self.asm.shift(Shift::Shr, S64, R10, 32);
        self.asm.alu(Alu::Add, S32, RAX, R10);
        self.asm.mov(S64, METHOD, vtable.indexed(RAX, 0));
        self.jump_to_method();
    }

    fn jump_to_method(&mut self) {
        self.load_entry();
        self.asm.jump_indirect(RAX);
    }

    /// Loads the method that the dispatch word in `rax` selects. The first instruction faults on a null receiver.
    fn select_virtual(&mut self) {
        self.load_from_object(S32, METHOD, RECEIVER, 0);
        self.asm.alu(Alu::And, S32, METHOD, RAX);
        self.asm.shift(Shift::Sar, S64, RAX, 32);
        self.asm.alu(Alu::Add, S64, METHOD, HEAP);
        self.asm.mov(S64, METHOD, biased_class_field(METHOD, 0).indexed(RAX, 0));
    }

    fn link_to(&mut self, call: CallKind, member: usize, dispatch: usize) {
        if call != CallKind::Static {
            self.asm.test(S32, RECEIVER);
            self.throw_if(Flag::Equal, ENTRY_SITE, Slow::Leave(Helper::ThrowNullPointer));
        }
        self.asm.mov(S32, RAX, argument_place(member));
        self.load_from_object(S64, RAX, RAX, dispatch);
        match call {
            CallKind::Static | CallKind::Special => self.asm.mov(S64, METHOD, RAX),
            CallKind::Virtual => self.select_virtual(),
            CallKind::Interface => {
                self.load_class(SCRATCH, RECEIVER);
                return self.asm.jump_indirect(stub(Stub::FindInterfaceMethod));
            }
        }
        self.jump_to_method();
    }

    fn pass_appendix(&mut self, index: usize, appendix_slot: u16) {
        self.asm.mov(S64, RAX, slot(appendix_slot));
        if index < REGISTER_ARGUMENTS {
            self.asm.mov(S32, Register::VALUES[index], field(RAX, 0));
        } else {
            self.asm.mov(S32, RAX, field(RAX, 0));
            self.asm.store(S32, argument(index), RAX);
        }
    }

    fn pass_arguments(&mut self, arguments: &[Value]) {
        for (index, value) in arguments.iter().enumerate().skip(REGISTER_ARGUMENTS) {
            self.store_operand(word_size(value.kind), argument(index), value.operand);
        }
        let arguments = &arguments[..arguments.len().min(REGISTER_ARGUMENTS)];
        self.permute_registers(arguments);
        for (&value, to) in arguments.iter().zip(Register::VALUES) {
            if !matches!(value.operand, Operand::Register(_)) {
                self.load(to, value);
            }
        }
    }

    /// Moves the arguments that are in registers to their own. One that is in the way trades places.
    fn permute_registers(&mut self, arguments: &[Value]) {
        let mut sources = [None; REGISTER_ARGUMENTS];
        for (source, value) in sources.iter_mut().zip(arguments) {
            if let Operand::Register(register) = value.operand {
                *source = Some(register);
            }
        }
        // Arguments mostly move to later registers, so going backwards finds those free.
        for (index, value) in arguments.iter().enumerate().rev() {
            let to = Register::VALUES[index];
            let Some(from) = sources[index].take().filter(|&from| from != to) else { continue };
            match sources.iter_mut().find(|source| **source == Some(to)) {
                Some(displaced) => {
                    *displaced = Some(from);
                    self.asm.xchg(S64, to, from);
                }
                None => self.asm.mov(word_size(value.kind), to, from),
            }
        }
    }
}
