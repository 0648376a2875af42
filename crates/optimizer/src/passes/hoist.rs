//! Moves what does not change in a loop to the block before it, and keeps a field that each round updates in a phi.
//!
//! A load relies on the tests of its object and its index. So a test that stays in the loop *pins* the value that it
//! examines, and nothing that reads through that value leaves the loop.

use crate::ir::{Access, BlockId, Exit, Graph, Mutability, Op, Value, Writes};
use crate::order::{Loop, Order};
use abi::optimized::Reason;
use classfile::Kind;
use masm::{Operation, Relation, Test};

/// The least share of a loop's rounds in which a block must run for its nodes to be moved.
pub const USUAL: f32 = 0.2;

/// The block before a loop.
#[derive(Clone, Copy)]
pub struct Entry {
    pub block: BlockId,
    node: Value,
    pub hoists_checks: bool,
    pub hoists_ranges: bool,
}

impl Entry {
    pub fn of(graph: &Graph, header: BlockId) -> Self {
        let block = graph[header].predecessors[0];
        let found = graph[block].nodes.iter().rev().find_map(|&node| match graph[node].op {
            Op::LoopEntry { hoists_checks, hoists_ranges } => Some(Self { block, node, hoists_checks, hoists_ranges }),
            _ => None,
        });
        found.expect("each loop has an entry")
    }

    /// Makes a guard leave to the start of the loop.
    pub fn adopt(&self, graph: &mut Graph, guard: Value, reason: Reason) {
        let exit = graph[graph[self.node].exit.expect("an entry has an exit")].clone();
        let trap = exit.trap.map(|trap| abi::optimized::Trap { reason, ..trap });
        graph[guard].exit = Some(graph.add_exit(Exit { trap, ..exit }));
    }
}

pub fn run(graph: &mut Graph, order: &Order, inside: &Loop) {
    let blocks = &order.blocks[inside.span.clone()];
    let entry = Entry::of(graph, blocks[0]);
    let mut writes = Vec::new();
    for written in blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&node| graph[node].op.writes()) {
        if !writes.contains(&written) {
            writes.push(written);
        }
    }
    let nodes = blocks.iter().flat_map(|&block| &graph[block].nodes).copied();
    let stores: Vec<_> = nodes.filter(|&node| matches!(graph[node].op, Op::Store { .. })).collect();
    let (mut pinned, mut passed, mut carries) = (Vec::new(), Vec::new(), Vec::new());
    for &block in blocks {
        let is_usual = graph[block].frequency >= USUAL * graph[blocks[0]].frequency;
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        nodes.retain(|&value| {
            let is_invariant = |&input: &Value| !order.contains(inside, graph[input].block);
            let inputs = &graph[value].inputs;
            let is_free_field = inputs.len() == 1 && is_invariant(&inputs[0]) && !pinned.contains(&inputs[0]);
            if is_usual
                && is_free_field
                && !writes.contains(&Writes::Anything)
                && let Some(stored) = carried(graph, order, inside, (&stores, &passed), value)
            {
                carries.push((value, stored));
                return false;
            }
            if is_usual && inputs.iter().all(is_invariant) && can_move(graph, value, &entry, &writes, &pinned) {
                if graph[value].exit.is_some() {
                    entry.adopt(graph, value, Reason::Hoisted);
                }
                graph.insert_before_end(entry.block, value);
                return false;
            }
            passed.extend(matches!(graph[value].op, Op::Store { .. }).then_some(value));
            if let Op::Guard(test, _) | Op::Branch(test) = graph[value].op
                && tells_about_first_input(test, graph[inputs[0]].kind)
                && is_invariant(&inputs[0])
            {
                pinned.push(inputs[0]);
            }
            true
        });
        graph[block].nodes = nodes;
    }
    for (load, stored) in carries {
        // The load's node becomes the phi, so its uses stay as they are.
        let first = graph.create(graph[load].op, graph[load].kind, &[graph[load].inputs[0]]);
        graph.insert_before_end(entry.block, first);
        let latches = graph[blocks[0]].predecessors.len() - 1;
        graph[load].inputs = [first].into_iter().chain(std::iter::repeat_n(stored, latches)).collect();
        (graph[load].op, graph[load].block) = (Op::Phi, blocks[0]);
        graph[blocks[0]].phis.push(load);
    }
}

/// For a load of a field that each round then stores, the value that the next round would read.
/// It is given all the loop's stores, and those that come before the load.
fn carried(
    graph: &Graph,
    order: &Order,
    inside: &Loop,
    (stores, passed): (&[Value], &[Value]),
    load: Value,
) -> Option<Value> {
    let Op::Load(access @ Access { mutability: Mutability::Mutable, .. }) = graph[load].op else { return None };
    let same = stores.iter().filter(|&&store| graph[store].op.writes() == Writes::Alias(access.alias));
    let (header, last) = (order.blocks[inside.span.start], *same.clone().next_back()?);
    let is_direct = |node: Value| order.innermost(graph[node].block) == order.innermost(header);
    let follows = |&store: &Value| {
        !passed.contains(&store) && is_direct(store) && graph[store].inputs[0] == graph[load].inputs[0]
    };
    let is_certain = graph[header].predecessors[1..].iter().all(|&latch| graph.dominates(graph[last].block, latch));
    (is_certain
        && is_direct(load)
        && graph.dominates(graph[load].block, graph[last].block)
        && same.clone().all(follows))
    .then(|| graph[last].inputs[1])
}

fn tells_about_first_input(test: Test, kind: Kind) -> bool {
    // A signed comparison with the length can stand for a range check.
    kind == Kind::Reference || matches!(test, Test::Compare(Relation::Below | Relation::Less))
}

fn can_move(graph: &Graph, value: Value, entry: &Entry, writes: &[Writes], pinned: &[Value]) -> bool {
    let node = &graph[value];
    let are_free = |inputs: &[Value]| !inputs.iter().any(|input| pinned.contains(input));
    match node.op {
        Op::Compute(Operation::Divide(_)) => graph.as_number(node.inputs[1]).is_some_and(|divisor| divisor != 0),
        Op::Compute(_) | Op::FloatRemainder | Op::Lanes(..) => true,
        Op::Choose(_) => node.kind != Kind::Reference || are_free(&node.inputs[2..]),
        Op::Test(_) | Op::Payload(_) | Op::Length | Op::ClassWord(_) => are_free(&node.inputs[..1]),
        Op::Load(access) => {
            let is_written = writes.contains(&Writes::Alias(access.alias))
                || access.mutability == Mutability::Mutable && writes.contains(&Writes::Anything);
            access.mutability != Mutability::Pinned && !is_written && are_free(&node.inputs)
        }
        Op::Thread { .. } => !writes.contains(&Writes::Anything),
        Op::Guard(..) => {
            entry.hoists_checks && are_free(&node.inputs[..1]) && node.exit.is_some_and(|exit| !graph[exit].has_failed)
        }
        _ => false,
    }
}
