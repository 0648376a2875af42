//! Removes the nodes that nothing needs.

use crate::ir::{Graph, Op, Value};
use crate::order::Order;

pub fn run(graph: &mut Graph, order: &Order) {
    sweep(graph, order, false);
}

/// The same before the passes for loops, if an unused phi might be all that lets an object escape.
pub fn remove_phis(graph: &mut Graph, order: &Order) {
    let phis = order.blocks.iter().flat_map(|&block| &graph[block].phis);
    if phis
        .flat_map(|&phi| &graph[phi].inputs)
        .any(|&input| matches!(graph[input].op, Op::Allocate { .. } | Op::Box(_)))
    {
        sweep(graph, order, true);
    }
}

fn sweep(graph: &mut Graph, order: &Order, keeps_loop_entries: bool) {
    let mut is_live = vec![false; graph.nodes.len()];
    let mut pending: Vec<Value> = Vec::new();
    for &block in &order.blocks {
        // A loop that never jumps back is none.
        let is_needed = |op: Op| match op {
            Op::Poll => graph[block].is_loop_header,
            Op::LoopEntry { .. } => keeps_loop_entries,
            _ => !op.is_removable(),
        };
        pending.extend(graph[block].nodes.iter().filter(|&&value| is_needed(graph[value].op)));
    }
    pending.iter().for_each(|value| is_live[value.index()] = true);
    while let Some(value) = pending.pop() {
        graph.for_each_use(value, |used| {
            if graph[used].op != Op::Virtual && !std::mem::replace(&mut is_live[used.index()], true) {
                pending.push(used);
            }
        });
    }
    for &block in &order.blocks {
        graph[block].phis.retain(|value| is_live[value.index()]);
        graph[block].nodes.retain(|value| is_live[value.index()]);
    }
}
