//! Puts a loop over vectors before a simple counted loop, which is then left with the last few elements.
//!
//! Every access must be at the counter itself, so no round depends on another, whichever arrays are the same.

use super::counted::{ADD, Counted};
use crate::ir::{Graph, Mutability, Op, Value, widened};
use crate::order::{Loop, Order};
use classfile::Kind;
use masm::{Operation, VectorLoop, VectorStep};

/// A loop with fewer rounds loses more by saving its registers than it gains.
const FEWEST_ROUNDS: f32 = 24.0;

struct Plan<'a> {
    graph: &'a Graph,
    is_invariant: &'a dyn Fn(Value) -> bool,
    counter: Value,
    /// The one other phi, which adds something up.
    sum: Option<Value>,
    vector: VectorLoop,
    inputs: Vec<Value>,
    /// The step that has each value's lanes.
    lanes: Vec<(Value, u8)>,
}

pub fn run(graph: &mut Graph, order: &Order, inside: &Loop) -> Option<()> {
    let counted = Counted::of(graph, order, inside).filter(|counted| counted.step == 1 && masm::has_extensions())?;
    let entry = counted.entry;
    (graph[counted.header].frequency >= FEWEST_ROUNDS * graph[entry].frequency).then_some(())?;
    let is_invariant = |value: Value| !order.contains(inside, graph[value].block);
    let Plan { counter, sum, vector, inputs, .. } = Plan::of(graph, &counted, &is_invariant)?;

    let op = Op::VectorLoop(graph.vector_loops.len() as u32);
    graph.vector_loops.push(vector);
    let add = |graph: &mut Graph, op, kind, inputs: &[Value]| {
        let value = graph.create(op, kind, inputs);
        graph.insert_before_end(entry, value);
        value
    };
    graph[counter].inputs[0] = add(graph, op, Kind::Int, &inputs);
    if let Some(sum) = sum {
        let (kind, first) = (graph[sum].kind, graph[sum].inputs[0]);
        let partial = add(graph, Op::Argument(0), kind, &[]);
        graph[sum].inputs[0] = add(graph, ADD, kind, &[partial, first]);
    }
    Some(())
}

impl<'a> Plan<'a> {
    fn of(graph: &'a Graph, counted: &Counted, is_invariant: &'a dyn Fn(Value) -> bool) -> Option<Self> {
        let &Counted { counter, limit, .. } = counted;
        let (header, nodes) = (&graph[counted.header], counted.body.iter().copied());
        let next = graph[counter].inputs[1];
        (header.phis.len() <= 2).then_some(())?;
        let kind = nodes.clone().find_map(|node| match graph[node].op {
            Op::Load(access) | Op::Store { access, .. } => Some(access.kind),
            _ => None,
        });
        let mut plan = Self {
            graph,
            is_invariant,
            counter,
            sum: header.phis.iter().copied().find(|&phi| phi != counter),
            vector: VectorLoop { kind: kind.filter(|&kind| kind != Kind::Reference)?, steps: Vec::new() },
            inputs: vec![graph[counter].inputs[0], limit],
            lanes: Vec::new(),
        };
        nodes.filter(|&node| node != next).try_for_each(|node| plan.translate(node))?;
        let sums = plan.vector.steps.iter().any(|step| matches!(step, VectorStep::Sum { .. }));
        (sums == plan.sum.is_some()).then_some(plan)
    }

    fn translate(&mut self, value: Value) -> Option<()> {
        let (node, kind) = (&self.graph[value], self.vector.kind);
        let step = match (node.op, &node.inputs[..]) {
            (Op::Load(access) | Op::Store { access, .. }, &[array, index, ref stored @ ..]) => {
                let is_lane = index == self.counter && access.kind == kind && access.mutability == Mutability::Mutable;
                let array = (is_lane && (self.is_invariant)(array)).then(|| self.input(array))??;
                match (node.op, stored) {
                    (Op::Load(_), _) => VectorStep::Load { array },
                    (_, &[stored]) => VectorStep::Store { array, value: self.operand(stored)? },
                    _ => return None,
                }
            }
            _ if node.kind != widened(kind) => return None,
            (ADD, &[one, other]) if let Some(sum) = self.sum.filter(|&sum| self.graph[sum].inputs[1] == value) => {
                let term = [(one, other), (other, one)].into_iter().find(|pair| pair.0 == sum && node.kind == kind)?.1;
                let value = self.operand(term)?;
                // Nothing else can use the running sum, which no step has.
                return self.push(VectorStep::Sum { value }).map(drop);
            }
            // A lane has only the low bits, and the operations on narrow lanes need no others.
            (Op::Compute(Operation::Narrow(narrow)), &[input]) if narrow == kind => {
                let step = self.operand(input)?;
                self.lanes.push((value, step));
                return Some(());
            }
            (Op::Compute(operation), &[left, right]) if VectorLoop::supports(operation, kind) => match operation {
                Operation::Shift(op) => {
                    VectorStep::Shift { op, value: self.operand(left)?, count: self.graph.as_number(right)? as u8 }
                }
                _ => VectorStep::Compute { operation, left: self.operand(left)?, right: self.operand(right)? },
            },
            _ => return None,
        };
        let step = self.push(step)?;
        self.lanes.push((value, step));
        Some(())
    }

    fn operand(&mut self, value: Value) -> Option<u8> {
        if let Some(known) = self.lanes.iter().find(|known| known.0 == value) {
            return Some(known.1);
        }
        let input = (self.is_invariant)(value).then(|| self.input(value))??;
        let step = self.push(VectorStep::Broadcast { input })?;
        self.lanes.push((value, step));
        Some(step)
    }

    fn input(&mut self, value: Value) -> Option<u8> {
        let index = self.inputs.iter().position(|&known| known == value).unwrap_or_else(|| {
            self.inputs.push(value);
            self.inputs.len() - 1
        });
        (index < VectorLoop::MOST_INPUTS).then_some(index as u8)
    }

    fn push(&mut self, step: VectorStep) -> Option<u8> {
        self.vector.steps.push(step);
        (self.vector.steps.len() <= VectorLoop::MOST_STEPS).then(|| self.vector.steps.len() as u8 - 1)
    }
}
