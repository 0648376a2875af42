//! Replaces the range checks of a counted loop by tests of its first and last index, before it starts.

use super::counted::{ADD, LESS, LONGEST_STEP};
use super::hoist::{Entry, USUAL};
use crate::ir::{BlockId, Graph, Op, Value};
use crate::order::{Loop, Order};
use abi::optimized::Reason;
use classfile::Kind;
use masm::{IntegerOp, Operation, Relation, ShiftOp, Test};
use smallvec::SmallVec;

const SUBTRACT: Op = Op::Compute(Operation::Integer(IntegerOp::Subtract));
const AND: Op = Op::Compute(Operation::Integer(IntegerOp::And));
const SHIFT: Op = Op::Compute(Operation::Shift(ShiftOp::Left));

/// No memory is as large, and the sum of a few such numbers can still be scaled.
const MODERATE: i64 = 1 << 46;

/// A phi that moves in constant steps from its first input towards a limit.
struct Counter {
    phi: Value,
    step: i64,
    limit: Value,
    /// What the farthest value differs from the limit by.
    margin: i64,
    /// From where the limit has been tested.
    tested: BlockId,
}

pub fn run(graph: &mut Graph, order: &Order, inside: &Loop) {
    let blocks = &order.blocks[inside.span.clone()];
    let entry = Entry::of(graph, blocks[0]);
    let mut pass = Pass { graph, order, inside, header: blocks[0], entry, counters: Vec::new() };
    for &block in blocks.iter().filter(|_| entry.hoists_ranges) {
        let mut nodes = std::mem::take(&mut pass.graph[block].nodes);
        nodes.retain(|&value| pass.keeps(block, value));
        pass.graph[block].nodes = nodes;
    }
}

struct Pass<'a> {
    graph: &'a mut Graph,
    order: &'a Order,
    inside: &'a Loop,
    header: BlockId,
    entry: Entry,
    counters: Vec<Counter>,
}

impl Pass<'_> {
    fn keeps(&mut self, block: BlockId, value: Value) -> bool {
        match self.graph[value].op {
            Op::Guard(LESS, answer) => self.counters.extend(self.counter(value, answer, block)),
            Op::Branch(LESS) => {
                for (&successor, answer) in self.graph[block].successors.iter().zip([true, false]) {
                    self.counters.extend(self.counter(value, answer, successor));
                }
            }
            Op::Guard(Test::Compare(Relation::Below), true) => return self.predict(block, value).is_none(),
            _ => {}
        }
        true
    }

    fn is_invariant(&self, value: Value) -> bool {
        !self.order.contains(self.inside, self.graph[value].block)
    }

    /// The counter that a comparison bounds, if it gives this answer on every way back to the header.
    fn counter(&self, comparison: Value, answer: bool, tested: BlockId) -> Option<Counter> {
        let graph = &*self.graph;
        let inputs = &graph[comparison].inputs;
        let side = inputs.iter().position(|&input| graph[input].op == Op::Phi && graph[input].block == self.header)?;
        let (phi, limit) = (inputs[side], inputs[1 - side]);
        let next = graph[phi].inputs[1];
        let is_counted = self.is_invariant(limit)
            && graph[phi].inputs[1..].iter().all(|&input| input == next)
            && (graph[next].op, graph[next].inputs.first()) == (ADD, Some(&phi))
            && graph[self.header].predecessors[1..].iter().all(|&latch| graph.dominates(tested, latch));
        let step = is_counted.then(|| graph.as_number(graph[next].inputs[1]))??;
        (-LONGEST_STEP..LONGEST_STEP).contains(&step).then_some(())?;
        let is_upper_bound = (side == 0) == answer;
        (is_upper_bound == (step > 0)).then_some(Counter {
            phi,
            step,
            limit,
            margin: -step.signum() * i64::from(answer),
            tested,
        })
    }

    /// The counter that an index follows, and the invariant terms that are added to it.
    fn split(&self, index: Value, block: BlockId, terms: &mut SmallVec<[Value; 2]>) -> Option<usize> {
        let node = &self.graph[index];
        if node.op == ADD {
            let side = node.inputs.iter().position(|&input| self.is_invariant(input))?;
            terms.push(node.inputs[side]);
            return self.split(node.inputs[1 - side], block, terms);
        }
        self.counters.iter().position(|counter| counter.phi == index && self.graph.dominates(counter.tested, block))
    }

    fn predict(&mut self, block: BlockId, check: Value) -> Option<()> {
        let graph = &*self.graph;
        let (index, length) = (graph[check].inputs[0], graph[check].inputs[1]);
        let is_usual = graph[block].frequency >= USUAL * graph[self.header].frequency;
        (is_usual && self.is_invariant(length) && !graph[graph[check].exit?].has_failed).then_some(())?;
        let (index, scale) = if graph[index].kind == Kind::Long { unscaled(graph, index) } else { (index, None) };
        let mut terms = SmallVec::new();
        let Counter { phi, step, limit, margin, .. } = self.counters[self.split(index, block, &mut terms)?];

        let (first, mut farthest) = (self.sum(&[self.graph[phi].inputs[0]], 0), self.sum(&[limit], margin));
        if step > 1 && step.count_ones() == 1 {
            // The counter only gets as far as whole steps take it.
            let inputs = [self.add(SUBTRACT, Kind::Long, &[farthest, first]), self.graph.number(Kind::Long, -step)];
            let distance = self.add(AND, Kind::Long, &inputs);
            farthest = self.add(ADD, Kind::Long, &[first, distance]);
        }
        let is_int = self.graph[phi].kind == Kind::Int;
        if is_int && margin + step != 0 {
            // The step after the farthest value must not overflow.
            let beyond = self.sum(&[limit], margin + step);
            let bound = self.graph.number(Kind::Long, if step > 0 { i32::MAX } else { i32::MIN }.into());
            self.require(if step > 0 { [bound, beyond] } else { [beyond, bound] }, false);
        }
        let offset = self.sum(&terms, 0);
        let [lowest, highest] = if step > 0 { [first, farthest] } else { [farthest, first] }
            .map(|end| self.add(ADD, Kind::Long, &[end, offset]));
        let zero = self.graph.number(Kind::Long, 0);
        self.require([lowest, zero], false);
        let ends = match scale {
            None => [highest, self.sum(&[length], 0)],
            Some(count) => {
                let inputs = [highest, self.graph.number(Kind::Int, count)];
                let bound = self.graph.number(Kind::Long, if is_int { i32::MAX.into() } else { MODERATE });
                self.require([bound, highest], false);
                [self.add(SHIFT, Kind::Long, &inputs), length]
            }
        };
        self.require(ends, true);
        Some(())
    }

    /// Adds `int`s as `long`s, and requires `long`s to be [`MODERATE`]. So nothing overflows.
    fn sum(&mut self, terms: &[Value], constant: i64) -> Value {
        terms.iter().fold(self.graph.number(Kind::Long, constant), |sum, &term| {
            let term = if self.graph[term].kind == Kind::Int {
                self.add(Op::Compute(Operation::Convert), Kind::Long, &[term])
            } else {
                let [least, most] = [-MODERATE, MODERATE].map(|bound| self.graph.number(Kind::Long, bound));
                [[term, least], [most, term]].into_iter().for_each(|inputs| self.require(inputs, false));
                term
            };
            self.add(ADD, Kind::Long, &[term, sum])
        })
    }

    fn require(&mut self, inputs: [Value; 2], is_less: bool) {
        let guard = self.add(Op::Guard(LESS, is_less), Kind::Void, &inputs);
        self.entry.adopt(self.graph, guard, Reason::Range);
    }

    fn add(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let value = self.graph.create(op, kind, inputs);
        self.graph.insert_before_end(self.entry.block, value);
        value
    }
}

/// The index from which an offset in a memory segment is made, and how far it is shifted.
fn unscaled(graph: &Graph, offset: Value) -> (Value, Option<i64>) {
    let (wide, count) = match graph[offset].inputs[..] {
        [wide, count] if let (SHIFT, Some(count @ 0..16)) = (graph[offset].op, graph.as_number(count)) => (wide, count),
        _ => (offset, 0),
    };
    match graph[wide].inputs[..] {
        [index] if (graph[wide].op, graph[index].kind) == (Op::Compute(Operation::Convert), Kind::Int) => {
            (index, Some(count))
        }
        _ => (wide, Some(count)),
    }
}
