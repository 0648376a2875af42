//! Moves values between registers, immediates and memory. Any move may change the flags.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Place, Scalar, Size, Size::*};
use super::buffer::Flag;
use super::layout::{frame, memory_size, word_size};
use super::registers::{FloatRegister, RAX, Register, SCRATCH};
use crate::{Operand, Value};
use classfile::Kind;

impl MacroAssembler {
    pub fn load(&mut self, to: Register, value: Value) {
        self.load_sized(word_size(value.kind), to, value.operand);
    }

    pub fn load_float(&mut self, to: FloatRegister, value: Value) {
        let size = word_size(value.kind);
        match value.operand {
            Operand::Float(from) if from == to => {}
            Operand::Float(from) => self.asm.movaps(to, from),
            Operand::Frame(offset) => self.asm.scalar(Scalar::Load, size, to, frame(offset)),
            Operand::Immediate(0) => self.asm.xorps(to, to),
            operand => {
                let bits = self.in_register(size, operand, SCRATCH);
                self.asm.bits_to_float(size, to, bits);
            }
        }
    }

    pub fn store_to_frame(&mut self, offset: u32, value: Value) {
        if value.operand != Operand::Frame(offset) {
            self.store_operand(word_size(value.kind), frame(offset), value.operand);
        }
    }

    /// Cuts an `int` down to a smaller kind, and widens it again. Other kinds need nothing.
    pub fn narrow(&mut self, register: Register, kind: Kind) {
        match kind {
            Kind::Boolean => self.asm.alu_immediate(Alu::And, S32, register, 1),
            Kind::Byte | Kind::Char | Kind::Short => self.load_extended(kind, register, register),
            _ => {}
        }
    }

    /// Sets a register to 1 unless its low byte is 0.
    pub(super) fn normalize_boolean(&mut self, register: Register) {
        self.asm.test(S8, register);
        self.flag_to_boolean(Flag::NotEqual, register);
    }

    pub(super) fn flag_to_boolean(&mut self, flag: Flag, to: Register) {
        self.asm.set(flag, RAX);
        self.asm.extend(S8, false, to, RAX);
    }

    pub(super) fn load_sized(&mut self, size: Size, to: Register, from: Operand) {
        match from {
            Operand::Register(from) if from == to => {}
            Operand::Register(from) => self.asm.mov(size, to, from),
            Operand::Frame(offset) => self.asm.mov(size, to, frame(offset)),
            Operand::Float(from) => self.asm.float_to_bits(size, to, from),
            Operand::Immediate(0) => self.asm.zero(to),
            Operand::Immediate(bits) if size == S64 => self.asm.mov_immediate(to, bits),
            Operand::Immediate(bits) => self.asm.mov_immediate(to, (bits as u32).into()),
        }
    }

    /// Loads a value of its size in memory, and widens it as Java does.
    pub(super) fn load_extended(&mut self, kind: Kind, to: Register, from: impl Into<Place>) {
        match memory_size(kind) {
            size @ (S8 | S16) => self.asm.extend(size, matches!(kind, Kind::Byte | Kind::Short), to, from),
            size => self.asm.mov(size, to, from),
        }
    }

    /// The operand's own register, or else `spare` after loading it.
    pub(super) fn in_register(&mut self, size: Size, operand: Operand, spare: Register) -> Register {
        if let Operand::Register(register) = operand {
            return register;
        }
        self.load_sized(size, spare, operand);
        spare
    }

    /// The operand as an integer instruction can read it, using the scratch register if need be.
    pub(super) fn in_place(&mut self, size: Size, operand: Operand) -> Place {
        match operand {
            Operand::Frame(offset) => frame(offset).into(),
            _ => self.in_register(size, operand, SCRATCH).into(),
        }
    }

    /// The operand in a form that one instruction can store, using the scratch register if need be.
    pub(super) fn storable(&mut self, size: Size, operand: Operand) -> Operand {
        if matches!(operand, Operand::Float(_)) || small_immediate(operand).is_some() {
            return operand;
        }
        self.in_register(if size == S64 { S64 } else { S32 }, operand, SCRATCH).into()
    }

    pub(super) fn store_operand(&mut self, size: Size, to: Address, from: Operand) {
        match self.storable(size, from) {
            Operand::Register(register) => self.asm.store(size, to, register),
            Operand::Float(register) => self.asm.store_float(size, to, register),
            Operand::Immediate(bits) => self.asm.store_immediate(size, to, bits as i32),
            Operand::Frame(_) => unreachable!("a frame word is not storable"),
        }
    }
}

/// The operand's value, if an instruction can hold it.
pub fn small_immediate(operand: Operand) -> Option<i32> {
    match operand {
        Operand::Immediate(bits) => bits.try_into().ok(),
        _ => None,
    }
}
