//! Finds values, and moves several at once: on the edges into a merge, and for the arguments of a call.

use crate::emit::Emitter;
use crate::liveness::phi_inputs;
use crate::registers::{self, NOWHERE, Number};
use masm::{MacroAssembler, Operand, Register};
use optimizer::ir::{BlockId, Op, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Operand(Operand),
    /// An index in the method's cells.
    Cell(u32),
}

#[derive(Clone, Copy)]
pub struct Move {
    to: Operand,
    from: Source,
    /// It has the type of what is moved.
    value: Value,
}

impl Emitter<'_> {
    /// Where a value is, given its register if it has one.
    pub fn source(&mut self, value: Value, number: Number) -> Source {
        let op = self.graph[value].op;
        let cell = if let Op::Object(object) = op { self.tables.cell(object.id) } else { 0 };
        Source::Operand(match registers::immediate(op) {
            _ if number != NOWHERE => registers::operand(number),
            Some(bits) => Operand::Immediate(bits),
            None if op.is_constant() => return Source::Cell(cell),
            None => Operand::Frame(self.frame.offsets[value.index()]),
        })
    }

    /// It overwrites the result register only to move a cell's content to the frame.
    pub fn copy(&mut self, to: Operand, from: Source, value: Value) {
        let operand = self.loaded(from, if let Operand::Register(register) = to { register } else { Register::RESULT });
        match self.graph[value].width {
            0 => self.masm.copy(to, masm::Value { operand, kind: self.graph[value].kind }),
            bytes => self.masm.copy_vector(to, operand, bytes.into()),
        }
    }

    /// Loads a cell into `spare`. Anything else stays where it is.
    pub fn loaded(&mut self, source: Source, spare: Register) -> Operand {
        match source {
            Source::Operand(operand) => operand,
            Source::Cell(cell) => {
                self.relocations.push((self.masm.load_cell(spare), Some(cell)));
                spare.into()
            }
        }
    }

    pub fn edge_moves(&mut self, from: BlockId, to: BlockId) -> Vec<Move> {
        let (graph, allocation) = (self.graph, self.allocation);
        let (leaving, arriving) = (&allocation.ends[from.index()], &allocation.starts[to.index()]);
        let held = arriving.iter().zip(0..).filter(|&(&value, _)| value != Value::NONE);
        let kept = held.filter(|&(&value, _)| graph[value].block != to).map(|(&value, number)| (value, number, value));
        let phis = phi_inputs(graph, from, to).map(|(phi, input)| (phi, registers::find(arriving, phi), input));
        let mut moves = Vec::new();
        for (value, number, input) in kept.chain(phis) {
            let (place, from) = (self.source(value, number), self.source(input, registers::find(leaving, input)));
            if let (Source::Operand(to), true) = (place, place != from) {
                moves.push(Move { to, from, value });
            }
        }
        moves
    }

    pub fn pass_arguments(&mut self, arguments: &[Value], numbers: &[Number]) {
        let mut moves = Vec::new();
        for (index, (&argument, &number)) in arguments.iter().zip(numbers).enumerate() {
            let (from, kind) = (self.source(argument, number), self.graph[argument].kind);
            if index < abi::REGISTER_ARGUMENTS {
                moves.push(Move { to: Register::VALUES[index].into(), from, value: argument });
            } else {
                let operand = self.loaded(from, Register::RESULT);
                self.masm.store_argument(index, masm::Value { operand, kind });
            }
        }
        moves.retain(|step| step.from != Source::Operand(step.to));
        self.move_together(moves);
    }

    /// Each move reads its source as it was before any of them.
    pub fn move_together(&mut self, mut moves: Vec<Move>) {
        let cells: Vec<_> = moves.extract_if(.., |step| matches!(step.from, Source::Cell(_))).collect();
        while !moves.is_empty() {
            let is_unread = |step: &Move| moves.iter().all(|other| other.from != Source::Operand(step.to));
            match moves.iter().position(is_unread) {
                Some(index) => {
                    let Move { to, from, value } = moves.swap_remove(index);
                    self.copy(to, from, value);
                }
                // Only cycles are left, and a copy of one source opens its cycle.
                None => {
                    let Move { from, value, .. } = moves[0];
                    let spare = if self.graph[value].width > 0 {
                        MacroAssembler::SPARE_VECTOR
                    } else {
                        Register::RESULT.into()
                    };
                    self.copy(spare, from, value);
                    moves[0].from = Source::Operand(spare);
                }
            }
        }
        cells.into_iter().for_each(|step| self.copy(step.to, step.from, step.value));
    }
}
