//! Removes the nodes that nothing needs.

use crate::ir::{Graph, Op, Value};
use crate::order::Order;

pub fn run(graph: &mut Graph, order: &Order) {
    let mut is_live = vec![false; graph.nodes.len()];
    let mut pending: Vec<Value> = Vec::new();
    for &block in &order.blocks {
        // A loop that never jumps back is none.
        let is_needed = |op: Op| !op.is_removable() && (op != Op::Poll || graph[block].is_loop_header);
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
