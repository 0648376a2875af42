//! Puts a loop that does several rounds at a time before a small counted loop, which is then left with the last few.
//!
//! Nothing after the two needs to change, because only the original loop leads there.

use super::counted::{ADD, Counted, LESS};
use crate::ir::{BlockId, Exit, ExitId, Graph, Inputs, Op, State, StateId, Value};
use crate::order::{Loop, Order};
use classfile::Kind;
use hashbrown::HashMap;
use masm::Relation;

const ROUNDS: i64 = 4;
/// A longer round hides the cost of the poll and the test.
const MOST_NODES: usize = 16;
const FEWEST_ROUNDS: f32 = 16.0;

/// What stands for the original's values and states in the round that is being copied.
#[derive(Default)]
struct Copier {
    values: HashMap<Value, Value>,
    states: HashMap<StateId, StateId>,
}

impl Copier {
    fn value(&self, value: Value) -> Value {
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

    fn exit(&mut self, graph: &mut Graph, exit: ExitId) -> ExitId {
        let mut copy = Exit { state: self.state(graph, graph[exit].state), ..graph[exit].clone() };
        copy.objects.iter_mut().flat_map(|object| &mut object.fields).for_each(|field| field.2 = self.value(field.2));
        graph.add_exit(copy)
    }

    fn node(&mut self, graph: &mut Graph, block: BlockId, node: Value) {
        let inputs: Inputs = graph[node].inputs.iter().map(|&input| self.value(input)).collect();
        let copy = graph.append(block, graph[node].op, graph[node].kind, &inputs);
        graph[copy].exit = graph[node].exit.map(|exit| self.exit(graph, exit));
        self.values.insert(node, copy);
    }

    fn begin_round(&mut self, phis: &[Value], values: &[Value]) {
        self.values.extend(phis.iter().copied().zip(values.iter().copied()));
        self.states.clear();
    }
}

/// The order is outdated if it succeeds, but still holds for other loops.
pub fn run(graph: &mut Graph, order: &Order, inside: &Loop) -> Option<()> {
    let Counted { header, entry, counter, limit, step, body } = Counted::of(graph, order, inside)?;
    let is_plain = |&node: &Value| !graph[node].op.is_safepoint() && !graph[node].op.is_call();
    let (frequency, entries) = (graph[header].frequency, graph[entry].frequency);
    let is_worth = body.len() <= MOST_NODES && body.iter().all(is_plain) && frequency >= FEWEST_ROUNDS * entries;
    (is_worth && step < 1 << 20).then_some(())?;

    // Below this limit, all the rounds are below the original's. If it overflows, none is.
    let [margin, lowest] = [-(ROUNDS - 1) * step, i32::MIN.into()].map(|number| graph.number(Kind::Int, number));
    let lowered = graph.create(ADD, Kind::Int, &[limit, margin]);
    let safe = graph.create(Op::Choose(Relation::Less), Kind::Int, &[lowered, limit, lowered, lowest]);
    [lowered, safe].into_iter().for_each(|node| graph.insert_before_end(entry, node));

    let often = frequency / ROUNDS as f32;
    let [top, rounds, latch, after] = [often, often, often, entries].map(|frequency| graph.new_block(None, frequency));
    graph[entry].successors.clear();
    [(entry, top), (top, rounds), (top, after), (rounds, latch), (latch, top)]
        .into_iter()
        .for_each(|(from, to)| graph.connect(from, to));
    graph[after].successors.push(header);
    graph[header].predecessors[0] = after;
    let share = entries * ROUNDS as f32 / 2.0 / frequency;
    order.blocks[inside.span.clone()].iter().for_each(|&block| graph[block].frequency *= share);

    let (phis, mut copier) = (graph[header].phis.clone(), Copier::default());
    let own: Vec<_> =
        phis.iter().map(|&phi| graph.append(top, Op::Phi, graph[phi].kind, &[graph[phi].inputs[0]])).collect();
    phis.iter().zip(&own).for_each(|(&phi, &own)| graph[own].width = graph[phi].width);
    copier.begin_round(&phis, &own);
    copier.node(graph, top, graph[header].nodes[0]);
    graph.append(top, Op::Branch(LESS), Kind::Void, &[copier.value(counter), safe]);
    for _ in 0..ROUNDS {
        body.iter().for_each(|&node| copier.node(graph, rounds, node));
        let next: Vec<_> = phis.iter().map(|&phi| copier.value(graph[phi].inputs[1])).collect();
        copier.begin_round(&phis, &next);
    }
    for (&phi, &own) in phis.iter().zip(&own) {
        graph[own].inputs.push(copier.value(phi));
        graph[phi].inputs[0] = own;
    }
    [rounds, latch, after].into_iter().for_each(|block| _ = graph.append(block, Op::Goto, Kind::Void, &[]));
    Some(())
}
