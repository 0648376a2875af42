//! Runs most of a simple loop on 256-bit vectors. No register survives it.

use crate::x64::MacroAssembler;
use crate::x64::assembler::{Address, Alu, Place, Size::*, Wide};
use crate::x64::buffer::Flag;
use crate::x64::layout::{argument, memory_size, word_size};
use crate::x64::registers::{RAX, Register, SCRATCH};
use crate::{FloatOp, IntegerOp, Operation, ShiftOp, VectorLoop, VectorStep};
use abi::object::ARRAY_DATA_OFFSET;
use classfile::Kind;

const WIDTH: usize = 32;
const INDEX: Register = RAX;
const LOAD: Wide = Wide { map: 1, prefix: 2, opcode: 0x6F };
const STORE: Wide = Wide { opcode: 0x7F, ..LOAD };

const fn packed(opcode: u8) -> Wide {
    Wide { map: 1, prefix: 1, opcode }
}

/// The instruction for each lane of this kind. For a shift by a constant, also the digit that extends its opcode.
fn instruction(operation: Operation, kind: Kind) -> Option<(Wide, u8)> {
    let size = memory_size(kind) as usize;
    let wide = match operation {
        Operation::Integer(IntegerOp::Add) => packed([0xFC, 0xFD, 0xFE, 0xD4][size]),
        Operation::Integer(IntegerOp::Subtract) => packed(0xF8 + size as u8),
        Operation::Integer(IntegerOp::Multiply) if kind == Kind::Int => Wide { map: 2, ..packed(0x40) },
        Operation::Integer(IntegerOp::And) => packed(0xDB),
        Operation::Integer(IntegerOp::Or) => packed(0xEB),
        Operation::Integer(IntegerOp::Xor) => packed(0xEF),
        Operation::Float(op) => {
            let opcode = match op {
                FloatOp::Add => 0x58,
                FloatOp::Multiply => 0x59,
                FloatOp::Subtract => 0x5C,
                FloatOp::Divide => 0x5E,
            };
            Wide { map: 1, prefix: u8::from(kind == Kind::Double), opcode }
        }
        Operation::Shift(op) if kind == Kind::Int || kind == Kind::Long && op != ShiftOp::Right => {
            let digit = match op {
                ShiftOp::UnsignedRight => 2,
                ShiftOp::Right => 4,
                ShiftOp::Left => 6,
            };
            return Some((packed(0x70 + size as u8), digit));
        }
        _ => return None,
    };
    Some((wide, 0))
}

impl VectorLoop {
    /// Each step has a register of its own, and so has each input.
    pub const MOST_STEPS: usize = 16;
    pub const MOST_INPUTS: usize = abi::SAVED_REGISTERS;

    pub fn supports(operation: Operation, kind: Kind) -> bool {
        instruction(operation, kind).is_some()
    }
}

impl MacroAssembler {
    /// The inputs are in the thread's arguments. Leaves the first index that is still to do in the result register.
    pub fn vector_loop(&mut self, VectorLoop { kind, steps }: &VectorLoop) {
        let (size, lanes) = (memory_size(*kind), (WIDTH / kind.size()) as i32);
        let base = |array: u8| Register::SAVED[usize::from(array)];
        let element = |array| Place::from(Address::new(base(array), 0).indexed(INDEX, size as u8));
        let find = |operation| instruction(operation, *kind).expect("the loop has only what is supported");
        for (step, own) in steps.iter().zip(0..) {
            match *step {
                VectorStep::Load { array } | VectorStep::Store { array, .. } => {
                    self.asm.mov(S32, base(array), argument(array.into()));
                    self.load_address_in(base(array), base(array), ARRAY_DATA_OFFSET);
                }
                VectorStep::Broadcast { input } => {
                    let wide = Wide { map: 2, ..packed([0x78, 0x79, 0x58, 0x59][size as usize]) };
                    self.asm.wide(wide, own, 0, argument(input.into()).into());
                }
                VectorStep::Sum { .. } => {
                    self.asm.wide(find(Operation::Integer(IntegerOp::Xor)).0, own, own, Place::Register(own))
                }
                _ => {}
            }
        }
        let test = self.new_label();
        self.asm.movsxd(INDEX, argument(0));
        self.asm.movsxd(SCRATCH, argument(1));
        self.asm.alu_immediate(Alu::Sub, S64, SCRATCH, lanes);
        self.jump(test);
        let round = self.bound_label();
        for (step, own) in steps.iter().zip(0..) {
            match *step {
                VectorStep::Broadcast { .. } => {}
                VectorStep::Load { array } => self.asm.wide(LOAD, own, 0, element(array)),
                VectorStep::Store { array, value } => self.asm.wide(STORE, value, 0, element(array)),
                VectorStep::Compute { operation, left, right } => {
                    self.asm.wide(find(operation).0, own, left, Place::Register(right))
                }
                VectorStep::Shift { op, value, count } => {
                    let (wide, digit) = find(Operation::Shift(op));
                    self.asm.wide(wide, digit, own, Place::Register(value));
                    self.asm.buffer.put(count.into(), 1);
                }
                VectorStep::Sum { value } => {
                    self.asm.wide(find(Operation::Integer(IntegerOp::Add)).0, own, own, Place::Register(value))
                }
            }
        }
        self.asm.alu_immediate(Alu::Add, S64, INDEX, lanes);
        self.bind(test);
        self.asm.alu(Alu::Cmp, S64, INDEX, SCRATCH);
        self.asm.jump_if(Flag::LessOrEqual, round);
        if let Some(sum) = steps.iter().position(|step| matches!(step, VectorStep::Sum { .. })) {
            self.asm.wide(STORE, sum as u8, 0, argument(0).into());
            self.asm.zero(SCRATCH);
            (0..lanes).for_each(|lane| {
                self.asm.alu(Alu::Add, word_size(*kind), SCRATCH, argument(0).plus(lane << size as i32))
            });
            self.asm.store(S64, argument(0), SCRATCH);
        }
        self.asm.vzeroupper();
    }
}
