//! Gives a loop's computations a lane for each round, and gathers the lanes of its reductions.

use super::{CONVERT, Pass};
use crate::ir::{Graph, Op, Value};
use crate::lanes::{Lanes, identity};
use classfile::Kind;
use masm::{IntegerOp, LaneOp, Operation, Relation, Shape, ShiftOp};

/// A phi that each round combines with a term, and that nothing else in the loop uses.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub phi: Value,
    op: LaneOp,
    term: Value,
}

pub fn reduction(graph: &Graph, phi: Value) -> Option<Reduction> {
    let next = &graph[graph[phi].inputs[1]];
    let (op, pair) = match (next.op, &next.inputs[..]) {
        (Op::Compute(Operation::Integer(op)), &[left, right]) if op != IntegerOp::Subtract => {
            (LaneOp::Integer(op), [left, right])
        }
        (op, inputs) => (extreme(op, inputs)?, [inputs[0], inputs[1]]),
    };
    let term = pair[1 - pair.iter().position(|&input| input == phi)?];
    (next.kind != Kind::Reference).then_some(Reduction { phi, op, term })
}

/// The operation of a choice that picks one of the two numbers that it compares.
fn extreme(op: Op, inputs: &[Value]) -> Option<LaneOp> {
    match (op, inputs) {
        (Op::Choose(Relation::Less), &[left, right, yes, no]) if [yes, no] == [left, right] => {
            Some(LaneOp::Least { signed: true })
        }
        (Op::Choose(Relation::Less), &[left, right, yes, no]) if [no, yes] == [left, right] => {
            Some(LaneOp::Greatest { signed: true })
        }
        _ => None,
    }
}

impl Pass<'_> {
    fn broadcast(&mut self, shape: Shape, mut value: Value) -> Value {
        if shape.is_real() {
            value = self.node(Op::Compute(Operation::Reinterpret), shape.integral().lane, &[value]);
        }
        self.lanes_node(LaneOp::Broadcast, shape.integral(), &[value])
    }

    /// What a value is in each of the rounds.
    pub fn vector(&mut self, value: Value) -> Option<Value> {
        if let Some(&known) = self.vectors.get(&value) {
            return Some(known);
        }
        let shape = self.shape(self.graph[value].kind)?;
        let vector = if self.is_invariant(value) {
            self.broadcast(shape, value)
        } else if value == self.counted.counter {
            let inputs = [self.lanes_node(LaneOp::Indices, shape, &[]), self.splat(shape, self.counted.step)];
            let steps = if self.counted.step == 1 {
                inputs[0]
            } else {
                self.lanes(LaneOp::Integer(IntegerOp::Multiply), shape, &inputs)?
            };
            let first = self.broadcast(shape, self.counter);
            self.bitwise(IntegerOp::Add, shape, first, steps)
        } else {
            self.translate(value, shape)?
        };
        self.vectors.insert(value, vector);
        Some(vector)
    }

    fn translate(&mut self, value: Value, shape: Shape) -> Option<Value> {
        let (op, scalars) = (self.graph[value].op, self.graph[value].inputs.clone());
        matches!(op, Op::Compute(_) | Op::Choose(_)).then_some(())?;
        let (from, first) = (self.shape(self.graph[scalars[0]].kind)?, self.vector(scalars[0])?);
        if let Op::Compute(Operation::Shift(op)) = op {
            let inputs = [
                Some(scalars[1]).filter(|&count| self.is_invariant(count))?,
                self.number(Kind::Int, 8 * shape.lane.size() as i64 - 1),
            ];
            let count = self.node(Op::Compute(Operation::Integer(IntegerOp::And)), Kind::Int, &inputs);
            return self.lanes(LaneOp::ShiftAll(op), shape, &[first, count]);
        }
        let inputs: Vec<_> = scalars.iter().map(|&input| self.vector(input)).collect::<Option<_>>()?;
        match op {
            Op::Compute(Operation::Integer(op)) => self.lanes(LaneOp::Integer(op), shape, &inputs),
            Op::Compute(Operation::Float(op)) => self.lanes(LaneOp::Float(op), shape, &inputs),
            Op::Compute(Operation::SquareRoot) => self.lanes(LaneOp::SquareRoot, shape, &inputs),
            Op::Compute(Operation::FloatMagnitude) => self.lanes(LaneOp::Magnitude, shape, &inputs),
            Op::Compute(Operation::FusedMultiplyAdd) => self.lanes(LaneOp::FusedMultiplyAdd, shape, &inputs),
            Op::Compute(Operation::Negate) => Some(self.negate_lanes(shape, first)),
            Op::Compute(Operation::Reinterpret) => Some(first),
            Op::Compute(Operation::BitCount) => {
                let counts = self.lanes(LaneOp::BitCount, from, &inputs)?;
                self.convert_lanes(from, shape, counts, true)
            }
            CONVERT => self.convert_lanes(from, shape, first, true),
            Op::Compute(Operation::Narrow(kind)) if kind.size() >= shape.lane.size() && kind != Kind::Boolean => {
                Some(first)
            }
            Op::Compute(Operation::Narrow(Kind::Char)) => Some(self.with_bits(IntegerOp::And, shape, first, 0xFFFF)),
            Op::Compute(Operation::Narrow(kind @ (Kind::Byte | Kind::Short))) => {
                let raised = self.shift_by(ShiftOp::Left, shape, first, 32 - 8 * kind.size())?;
                self.shift_by(ShiftOp::Right, shape, raised, 32 - 8 * kind.size())
            }
            _ if let Some(extreme) = extreme(op, &scalars) => self.lanes(extreme, shape, &inputs[..2]),
            Op::Choose(relation) => {
                let holds = match relation {
                    Relation::Equal => self.lanes(LaneOp::Equal, from, &inputs[..2])?,
                    Relation::Less | Relation::Below => {
                        self.exceeds(from, inputs[1], first, relation == Relation::Less)?
                    }
                    Relation::Disjoint => return None,
                };
                let holds = self.resize_integers(from, shape, holds, true);
                Some(self.lanes_node(LaneOp::Select, shape, &[inputs[3], inputs[2], holds]))
            }
            _ => None,
        }
    }

    /// The phi in which each lane gathers its own rounds.
    pub fn accumulate(&mut self, Reduction { phi, op, term }: Reduction) -> Option<Value> {
        let shape = self.shape(self.graph[phi].kind)?;
        let (neutral, term) = (self.splat(shape, identity(op, shape)?), self.vector(term)?);
        let partial = self.graph.append(self.ahead.top, Op::Phi, Kind::Double, &[neutral]);
        let next = self.lanes(op, shape, &[partial, term])?;
        self.graph[partial].width = shape.bytes() as u8;
        self.graph[partial].inputs.push(next);
        Some(partial)
    }

    /// What the original's phi starts with: its own step, with all the lanes as the term.
    pub fn total(&mut self, Reduction { phi, op, term }: Reduction, partial: Value) -> Option<Value> {
        let (kind, [first, next]) = (self.graph[phi].kind, [0, 1].map(|edge| self.graph[phi].inputs[edge]));
        let all = self.reduce(op, self.shape(kind)?, partial)?;
        let all = if kind == Kind::Int { self.node(CONVERT, kind, &[all]) } else { all };
        let inputs: Vec<_> =
            self.graph[next].inputs.iter().map(|&input| if input == term { all } else { first }).collect();
        Some(self.node(self.graph[next].op, kind, &inputs))
    }
}
