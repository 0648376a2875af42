//! Runs most of a simple loop on 256-bit vectors. No register survives it.

use super::packed::{LOAD, Packed, STORE, XOR};
use crate::x64::MacroAssembler;
use crate::x64::assembler::{Address, Alu, Place, Size::*};
use crate::x64::buffer::Flag;
use crate::x64::layout::{argument, memory_size, word_size};
use crate::x64::registers::{RAX, Register, SCRATCH};
use crate::{IntegerOp, LaneOp, Operation, Shape, VectorLoop, VectorStep};
use abi::object::ARRAY_DATA_OFFSET;
use classfile::Kind;

const WIDTH: usize = 32;
const INDEX: Register = RAX;

fn whole(kind: Kind) -> Shape {
    Shape { lane: kind, count: (WIDTH / kind.size()) as u8 }
}

/// The instruction for each lane of this kind. A narrow lane lacks the bits that a shift would bring in.
fn instruction(operation: Operation, kind: Kind) -> Option<Packed> {
    let op = match operation {
        Operation::Integer(op) => LaneOp::Integer(op),
        Operation::Float(op) => LaneOp::Float(op),
        Operation::Shift(op) if kind.size() >= 4 => LaneOp::ShiftAll(op),
        _ => return None,
    };
    Packed::of(op, whole(kind))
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
                    let broadcast = Packed::of(LaneOp::Broadcast, whole(*kind)).expect("any lane can be broadcast");
                    self.packed(broadcast, WIDTH, own, 0, argument(input.into()).into());
                }
                VectorStep::Sum { .. } => self.packed(XOR, WIDTH, own, own, Place::Register(own)),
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
                VectorStep::Load { array } => self.packed(LOAD, WIDTH, own, 0, element(array)),
                VectorStep::Store { array, value } => self.packed(STORE, WIDTH, value, 0, element(array)),
                VectorStep::Compute { operation, left, right } => {
                    self.packed(find(operation), WIDTH, own, left, Place::Register(right))
                }
                VectorStep::Shift { op, value, count } => self.shift_lanes(op, whole(*kind), own, value, count),
                VectorStep::Sum { value } => {
                    self.packed(find(Operation::Integer(IntegerOp::Add)), WIDTH, own, own, Place::Register(value))
                }
            }
        }
        self.asm.alu_immediate(Alu::Add, S64, INDEX, lanes);
        self.bind(test);
        self.asm.alu(Alu::Cmp, S64, INDEX, SCRATCH);
        self.asm.jump_if(Flag::LessOrEqual, round);
        if let Some(sum) = steps.iter().position(|step| matches!(step, VectorStep::Sum { .. })) {
            self.packed(STORE, WIDTH, sum as u8, 0, argument(0).into());
            self.asm.zero(SCRATCH);
            (0..lanes).for_each(|lane| {
                self.asm.alu(Alu::Add, word_size(*kind), SCRATCH, argument(0).plus(lane << size as i32))
            });
            self.asm.store(S64, argument(0), SCRATCH);
        }
        self.asm.vzeroupper();
    }
}
