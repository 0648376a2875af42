//! Puts a loop that does several rounds at a time before a counted loop, which is then left with the last few.
//!
//! Nothing after the two needs to change, because only the original loop leads there.

use super::counted::{ADD, Counted, LESS};
use crate::ir::{BlockId, Exit, ExitId, Graph, Inputs, Op, State, StateId, Value};
use crate::order::{Loop, Order};
use classfile::Kind;
use hashbrown::HashMap;
use masm::Relation;

/// The blocks of the new loop. Nothing leads to them until it is [linked](Self::link).
pub struct Ahead {
    pub top: BlockId,
    pub body: BlockId,
    pub after: BlockId,
    rounds: i64,
}

impl Ahead {
    pub fn new(graph: &mut Graph, counted: &Counted, rounds: i64) -> Self {
        let (often, entries) = (graph[counted.header].frequency / rounds as f32, graph[counted.entry].frequency);
        let [top, body, after] = [often, often, entries].map(|frequency| graph.new_block(None, frequency));
        Self { top, body, after, rounds }
    }

    /// Below this limit, all the rounds are below the original's. If it overflows, none is.
    pub fn limit(&self, graph: &mut Graph, &Counted { entry, limit, step, .. }: &Counted) -> Value {
        let kind = graph[limit].kind;
        let [margin, lowest] = [graph.number(kind, -(self.rounds - 1) * step), never(graph, kind)];
        let lowered = graph.create(ADD, kind, &[limit, margin]);
        let safe = graph.create(Op::Choose(Relation::Less), kind, &[lowered, limit, lowered, lowest]);
        [lowered, safe].into_iter().for_each(|node| graph.insert_before_end(entry, node));
        safe
    }

    /// Ends the blocks. The loop goes on while the first of two values is less than the second.
    pub fn link(self, graph: &mut Graph, order: &Order, inside: &Loop, counted: &Counted, test: [Value; 2]) {
        let (Self { top, body, after, rounds }, &Counted { entry, header, .. }) = (self, counted);
        graph.append(top, Op::Branch(LESS), Kind::Void, &test);
        [body, after].into_iter().for_each(|block| _ = graph.append(block, Op::Goto, Kind::Void, &[]));
        graph[entry].successors.clear();
        [(entry, top), (top, body), (top, after), (body, top)]
            .into_iter()
            .for_each(|(from, to)| graph.connect(from, to));
        graph[after].successors.push(header);
        graph[header].predecessors[0] = after;
        let share = graph[entry].frequency * rounds as f32 / 2.0 / graph[header].frequency;
        order.blocks[inside.span.clone()].iter().for_each(|&block| graph[block].frequency *= share);
    }
}

/// The limit that no counter is below.
pub fn never(graph: &mut Graph, kind: Kind) -> Value {
    graph.number(kind, -1 << (8 * kind.size() - 1))
}

/// What stands for the original's values and states in the round that is being copied.
#[derive(Default)]
pub struct Copier {
    values: HashMap<Value, Value>,
    states: HashMap<StateId, StateId>,
}

impl Copier {
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn state(&mut self, graph: &mut Graph, id: StateId) -> StateId {
        if let Some(&copy) = self.states.get(&id) {
            return copy;
        }
        let parent = graph[id].parent.map(|parent| self.state(graph, parent));
        let words = graph[id].words.iter().map(|&(offset, value)| (offset, self.value(value))).collect();
        graph.states.push(State { parent, words, ..graph[id] });
        *self.states.entry(id).or_insert(StateId(graph.states.len() as u32 - 1))
    }

    pub fn exit(&mut self, graph: &mut Graph, exit: ExitId) -> ExitId {
        let mut copy = Exit { state: self.state(graph, graph[exit].state), ..graph[exit].clone() };
        copy.objects.iter_mut().flat_map(|object| &mut object.fields).for_each(|field| field.2 = self.value(field.2));
        graph.add_exit(copy)
    }

    pub fn node(&mut self, graph: &mut Graph, block: BlockId, node: Value) {
        let inputs: Inputs = graph[node].inputs.iter().map(|&input| self.value(input)).collect();
        let copy = graph.append(block, graph[node].op, graph[node].kind, &inputs);
        graph[copy].exit = graph[node].exit.map(|exit| self.exit(graph, exit));
        self.values.insert(node, copy);
    }

    pub fn begin_round(&mut self, phis: &[Value], values: &[Value]) {
        self.values.extend(phis.iter().copied().zip(values.iter().copied()));
        self.states.clear();
    }
}
