//! Walks a method's reachable bytecode, and hands each instruction to the code for its family.

use crate::blocks::{Blocks, Progress};
use crate::slots::Slots;
use crate::stack::{Stack, local};
use abi::{MethodSource, NO_SLOT, Site, SlotKey};
use classfile::{Code, Instruction, Kind, Opcode};
use masm::Condition::*;
use masm::{DivisionOp, FloatOp, IntegerOp, Label, MacroAssembler, Operand, Register, ShiftOp, Signature, Value};
use std::cmp::Ordering;
use std::mem;

/// The buffers that one method leaves to the next.
#[derive(Default)]
pub struct Workspace {
    pub masm: MacroAssembler,
    pub blocks: Blocks,
    pub slots: Slots,
    stack: Stack,
    values: Vec<Value>,
    cases: Vec<(i32, Label)>,
}

pub struct Translator<'a> {
    pub masm: &'a mut MacroAssembler,
    pub blocks: &'a mut Blocks,
    pub stack: &'a mut Stack,
    pub values: &'a mut Vec<Value>,
    pub cases: &'a mut Vec<(i32, Label)>,
    slots: &'a mut Slots,
    pub source: &'a MethodSource<'a>,
    pub code: Code<'a>,
    pub signature: Signature<'a>,
    pub frame_size: usize,
    /// The instruction being translated, and the one after it.
    pub bci: usize,
    pub next: usize,
    /// Whether the linkage register is loaded.
    pub has_linkage: bool,
    /// Whether the previous instruction left its result in [`Register::RESULT`].
    has_result: bool,
    /// Where the code so far goes on. The jump is left out if that block comes next.
    pub exit: Option<Label>,
}

impl<'a> Translator<'a> {
    pub fn new(space: &'a mut Workspace, source: &'a MethodSource, code: Code<'a>, signature: Signature<'a>) -> Self {
        let Workspace { masm, blocks, slots, stack, values, cases } = space;
        let frame_size = abi::frame_size(usize::from(code.max_locals) + usize::from(code.max_stack));
        Self {
            masm,
            blocks,
            stack,
            values,
            cases,
            slots,
            source,
            code,
            signature,
            frame_size,
            bci: 0,
            next: 0,
            has_linkage: true,
            has_result: false,
            exit: None,
        }
    }

    pub fn translate(mut self) {
        let is_resumable = self.has_stops() || self.profiling().is_some_and(|profiling| profiling.is_resumable);
        self.blocks.scan(self.code, is_resumable, self.masm);
        self.stack.begin_method(self.code.max_locals.into());
        self.masm.enter(self.frame_size, &self.signature);
        self.record_call();
        self.follow(0, false);
        self.translate_pending();
        // Handlers come last, which keeps them off the main line. One may cover the code of another.
        while self.translate_handlers() {}
        self.emit_exit();
    }

    /// A site at which the instruction can only throw.
    pub fn throwing_site(&self) -> Site {
        Site { offset: 0, bci: self.bci as u16, depth: 0, slot: NO_SLOT, references: 0 }
    }

    /// A site from which execution goes on. It describes the stack as it is, so registers must be allocated before.
    pub fn site(&self) -> Site {
        Site { depth: self.stack.spilled() as u16, references: self.stack.references(), ..self.throwing_site() }
    }

    /// The same for an instruction that has a slot.
    pub fn site_with_slot(&mut self, opcode: Opcode, index: u16) -> Site {
        self.site_with_key(SlotKey { index, opcode, direct: false }, false)
    }

    pub fn site_with_key(&mut self, key: SlotKey, has_appendix: bool) -> Site {
        self.require_linkage();
        Site { slot: self.slots.find_or_add(key, has_appendix), ..self.site() }
    }

    pub fn require_linkage(&mut self) {
        if !mem::replace(&mut self.has_linkage, true) {
            self.masm.load_linkage();
        }
    }

    pub fn pop_register(&mut self) -> Register {
        let value = self.stack.pop();
        self.stack.in_register(self.masm, value)
    }

    /// Pushes what a call or an allocation has left in [`Register::RESULT`].
    pub fn push_result(&mut self, kind: Kind) {
        if kind != Kind::Void {
            self.stack.push(Register::RESULT, kind);
            self.has_result = true;
        }
    }

    #[inline(always)]
    pub fn decode(&self, bci: usize) -> Instruction {
        Instruction::decode(self.code.bytecode, bci).expect("verified code is well formed")
    }

    fn translate_pending(&mut self) {
        while let Some(bci) = self.blocks.next_pending() {
            self.start_block(bci);
            self.follow(bci, true);
        }
    }

    /// Translates the handlers that have come to cover live code, and tells whether there was any.
    fn translate_handlers(&mut self) -> bool {
        let mut found = false;
        for handler in self.code.handlers() {
            let target = handler.target.into();
            if self.blocks.at(target).handler_entry.is_none() && self.blocks.covers_live_code(handler) {
                found = true;
                self.emit_exit();
                let entry = self.masm.new_label();
                self.masm.bind(entry);
                self.blocks.at(target).handler_entry = Some(entry);
                self.has_linkage = false;
                self.stack.begin_block(&[]);
                self.stack.push(Register::RESULT, Kind::Reference);
                self.goto(target);
                self.translate_pending();
            }
        }
        found
    }

    fn emit_exit(&mut self) {
        if let Some(target) = self.exit.take() {
            self.masm.jump(target);
        }
    }

    fn start_block(&mut self, bci: usize) {
        let label = self.blocks.at(bci).label;
        self.exit.take_if(|exit| *exit == label);
        self.emit_exit();
        self.masm.bind(label);
        let (block, kinds) = self.blocks.start(bci);
        self.stack.begin_block(kinds);
        (self.bci, self.has_linkage, self.has_result) = (bci, block.has_linkage, false);
        if block.is_loop_header {
            let site = self.site();
            self.masm.poll(site);
            self.record_iteration(site);
        }
        self.offer_stop();
    }

    /// Translates from `start` until control leaves the straight line, or meets a block that is compiled already.
    fn follow(&mut self, start: usize, mut is_started: bool) {
        self.next = start;
        loop {
            let bci = self.next;
            if !mem::take(&mut is_started) && self.blocks.starts_at(bci) {
                self.goto(bci);
                if self.blocks.at(bci).progress == Progress::Compiled {
                    break;
                }
                self.start_block(bci);
            }
            let instruction = self.decode(bci);
            (self.bci, self.next) = (bci, bci + instruction.length);
            self.stack.begin_instruction();
            if mem::take(&mut self.has_result) && !takes_result_in_place(instruction.opcode) {
                self.stack.secure_result(self.masm);
                self.stack.begin_instruction();
            }
            self.instruction(instruction);
            if !instruction.opcode.falls_through() {
                break;
            }
        }
        self.blocks.mark_live(start..self.next);
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: Instruction) {
        use Opcode::*;
        let Instruction { opcode, index, value, target, .. } = instruction;
        match opcode {
            Nop => {}
            AconstNull => self.stack.push(Operand::Immediate(0), Kind::Reference),
            Sipush => self.stack.push(Operand::Immediate(value.into()), Kind::Int),
            Lconst0 | Lconst1 => self.stack.push(Operand::Immediate(value.into()), Kind::Long),
            Fconst0 | Fconst1 | Fconst2 => self.push_float((value as f32).to_bits()),
            Dconst0 | Dconst1 => self.push_double(f64::from(value).to_bits()),
            Ldc | Ldc2W => self.load_constant(index),

            Iload => self.load_local(index, Kind::Int),
            Lload => self.load_local(index, Kind::Long),
            Fload => self.load_local(index, Kind::Float),
            Dload => self.load_local(index, Kind::Double),
            Aload => self.load_local(index, Kind::Reference),
            Istore | Lstore | Fstore | Dstore | Astore => self.store_local(index.into()),
            Iinc => {
                self.stack.detach_locals(self.masm, index.into(), 1);
                self.masm.increment(local(index.into()), value);
            }

            Iaload => self.load_element(Kind::Int),
            Laload => self.load_element(Kind::Long),
            Faload => self.load_element(Kind::Float),
            Daload => self.load_element(Kind::Double),
            Aaload => self.load_element(Kind::Reference),
            Baload => self.load_element(Kind::Byte),
            Caload => self.load_element(Kind::Char),
            Saload => self.load_element(Kind::Short),
            Iastore => self.store_element(Kind::Int),
            Lastore => self.store_element(Kind::Long),
            Fastore => self.store_element(Kind::Float),
            Dastore => self.store_element(Kind::Double),
            Aastore => self.store_element(Kind::Reference),
            Bastore => self.store_element(Kind::Byte),
            Castore => self.store_element(Kind::Char),
            Sastore => self.store_element(Kind::Short),

            Iadd | Ladd => self.integer(IntegerOp::Add),
            Isub | Lsub => self.integer(IntegerOp::Subtract),
            Imul | Lmul => self.integer(IntegerOp::Multiply),
            Iand | Land => self.integer(IntegerOp::And),
            Ior | Lor => self.integer(IntegerOp::Or),
            Ixor | Lxor => self.integer(IntegerOp::Xor),
            Idiv | Ldiv => self.divide(DivisionOp::Quotient),
            Irem | Lrem => self.divide(DivisionOp::Remainder),
            Ishl | Lshl => self.shift(ShiftOp::Left),
            Ishr | Lshr => self.shift(ShiftOp::Right),
            Iushr | Lushr => self.shift(ShiftOp::UnsignedRight),
            Ineg => self.in_place(Kind::Int, |masm, register| masm.negate(Kind::Int, register)),
            Lneg => self.in_place(Kind::Long, |masm, register| masm.negate(Kind::Long, register)),
            Fadd | Dadd => self.float(FloatOp::Add),
            Fsub | Dsub => self.float(FloatOp::Subtract),
            Fmul | Dmul => self.float(FloatOp::Multiply),
            Fdiv | Ddiv => self.float(FloatOp::Divide),
            Frem | Drem => self.float_remainder(),
            Fneg => self.float_in_place(Kind::Float, MacroAssembler::negate_float),
            Dneg => self.float_in_place(Kind::Double, MacroAssembler::negate_float),

            I2l => self.in_place(Kind::Long, MacroAssembler::int_to_long),
            L2i => self.in_place(Kind::Int, MacroAssembler::long_to_int),
            I2b => self.in_place(Kind::Int, |masm, register| masm.narrow(register, Kind::Byte)),
            I2c => self.in_place(Kind::Int, |masm, register| masm.narrow(register, Kind::Char)),
            I2s => self.in_place(Kind::Int, |masm, register| masm.narrow(register, Kind::Short)),
            I2f | L2f => self.integer_to_float(Kind::Float),
            I2d | L2d => self.integer_to_float(Kind::Double),
            F2i | D2i => self.float_to_integer(Kind::Int),
            F2l | D2l => self.float_to_integer(Kind::Long),
            F2d => self.float_in_place(Kind::Double, MacroAssembler::change_precision),
            D2f => self.float_in_place(Kind::Float, MacroAssembler::change_precision),

            Lcmp => self.compare(None),
            Fcmpl | Dcmpl => self.compare(Some(Ordering::Less)),
            Fcmpg | Dcmpg => self.compare(Some(Ordering::Greater)),
            Ifeq | Ifnull => self.branch_on_zero(Equal, target),
            Ifne | Ifnonnull => self.branch_on_zero(NotEqual, target),
            Iflt => self.branch_on_zero(Less, target),
            Ifge => self.branch_on_zero(GreaterOrEqual, target),
            Ifgt => self.branch_on_zero(Greater, target),
            Ifle => self.branch_on_zero(LessOrEqual, target),
            IfIcmpeq | IfAcmpeq => self.branch_on_pair(Equal, target),
            IfIcmpne | IfAcmpne => self.branch_on_pair(NotEqual, target),
            IfIcmplt => self.branch_on_pair(Less, target),
            IfIcmpge => self.branch_on_pair(GreaterOrEqual, target),
            IfIcmpgt => self.branch_on_pair(Greater, target),
            IfIcmple => self.branch_on_pair(LessOrEqual, target),
            Goto => self.goto(target),
            Tableswitch | Lookupswitch => self.switch(instruction),
            Ireturn | Lreturn | Freturn | Dreturn | Areturn => {
                let result = self.stack.pop();
                self.leave(Some(result));
            }
            Return => self.leave(None),
            Athrow => self.masm.throw(self.stack.pop(), self.throwing_site()),

            Getstatic | Getfield => self.load_field(opcode, index),
            Putstatic | Putfield => self.store_field(opcode, index),
            Invokevirtual | Invokespecial | Invokestatic | Invokeinterface | Invokedynamic => self.invoke(instruction),
            New => self.new_instance(index),
            Newarray => self.new_array(opcode, value as u16),
            Anewarray => self.new_array(opcode, index),
            Multianewarray => self.new_multi_array(index, value as usize),
            Arraylength => {
                let site = self.throwing_site();
                self.in_place(Kind::Int, |masm, array| masm.array_length(array, array, site));
            }
            Checkcast => self.check_type(opcode, index, Kind::Reference, MacroAssembler::check_cast),
            Instanceof => self.check_type(opcode, index, Kind::Int, MacroAssembler::instance_of),
            Monitorenter => self.monitor(MacroAssembler::lock),
            Monitorexit => self.monitor(MacroAssembler::unlock),

            _ => {
                let (count, order) = opcode.shuffle().expect("subroutines are inlined before compiling");
                self.stack.shuffle(self.masm, count, order);
            }
        }
    }

    fn load_local(&mut self, index: u16, kind: Kind) {
        self.stack.push(Operand::Frame(local(index.into())), kind);
    }

    fn store_local(&mut self, index: usize) {
        let value = self.stack.pop();
        self.stack.detach_locals(self.masm, index, value.kind.slots());
        self.masm.store_to_frame(local(index), value);
    }
}

/// Whether an instruction consumes or spills the top of the stack before it overwrites [`Register::RESULT`].
fn takes_result_in_place(opcode: Opcode) -> bool {
    use Opcode::*;
    opcode.is_branch()
        || matches!(opcode, Istore | Lstore | Fstore | Dstore | Astore | Pop | Pop2 | Athrow)
        || matches!(opcode, Ireturn | Lreturn | Freturn | Dreturn | Areturn)
        || matches!(opcode, Invokevirtual | Invokespecial | Invokestatic | Invokeinterface | Invokedynamic)
}
