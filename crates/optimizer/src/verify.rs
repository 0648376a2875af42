//! Checks the rules of the graph.

use crate::ir::{Graph, Op, Value};
use crate::order::Order;

/// Panics with the graph if a value is used where it may not have been computed, or if the edges disagree.
pub fn verify(graph: &Graph, order: &Order, stage: &str) {
    let mut is_defined = vec![false; graph.nodes.len()];
    let is_floating = |value: Value| graph[value].op.is_constant() || graph[value].op == Op::Virtual;
    for &block in &order.blocks {
        for &value in graph[block].phis.iter().chain(&graph[block].nodes) {
            assert_eq!(graph[value].block, block, "{value:?} is astray after {stage}:\n{graph}");
            if graph[value].op != Op::Phi {
                graph.for_each_use(value, |used| {
                    let is_ready =
                        is_floating(used) || is_defined[used.index()] && graph.dominates(graph[used].block, block);
                    assert!(is_ready, "{value:?} uses {used:?} too early after {stage}:\n{graph}");
                });
            }
            is_defined[value.index()] = true;
        }
    }
    for &block in &order.blocks {
        let predecessors = &graph[block].predecessors;
        for &from in predecessors {
            let successors = &graph[from].successors;
            let is_sound = successors.contains(&block) && (successors.len() == 1 || predecessors.len() == 1);
            assert!(is_sound, "the edge from {from:?} to {block:?} is wrong after {stage}:\n{graph}");
        }
        for &phi in &graph[block].phis {
            let inputs = &graph[phi].inputs;
            let is_ready = |(&input, &from): (&Value, _)| {
                graph[input].op.is_constant() || is_defined[input.index()] && graph.dominates(graph[input].block, from)
            };
            let is_sound = inputs.len() == predecessors.len() && inputs.iter().zip(predecessors).all(is_ready);
            assert!(is_sound, "{phi:?} has wrong inputs after {stage}:\n{graph}");
        }
    }
}
