//! The passes over a whole graph, in the order in which they run.

mod addresses;
mod ahead;
mod boxes;
mod choices;
mod counted;
mod dead;
mod escape;
mod hoist;
mod narrowing;
mod neighbours;
mod ranges;
mod simplify;
mod unroll;
mod vectors;

use crate::ir::Graph;
use crate::order::Order;
use crate::verify::verify;
use crate::vm::Hierarchy;

/// An object inside another vanishes one round after it.
const ESCAPE_ROUNDS: usize = 4;

/// Returns the order of the improved graph. With `verifies`, each pass is followed by a check of the graph.
pub fn improve(graph: &mut Graph, hierarchy: &dyn Hierarchy, verifies: bool) -> Order {
    let check = |graph: &Graph, order: &Order, stage| verifies.then(|| verify(graph, order, stage));
    let mut order = Order::of(graph);
    check(graph, &order, "building");
    if simplify::remove_needless_phis(graph, &order) {
        simplify::run(graph, &mut order, hierarchy);
        check(graph, &order, "simplifying");
    }
    for _ in 0..ESCAPE_ROUNDS {
        dead::remove_phis(graph, &order);
        if !escape::run(graph, &order) {
            break;
        }
        simplify::run(graph, &mut order, hierarchy);
        check(graph, &order, "escape analysis");
    }
    boxes::run(graph, &order);
    check(graph, &order, "removing boxes");
    if choices::run(graph, &order) {
        order = Order::of(graph);
        check(graph, &order, "turning branches into choices");
    }
    if !order.loops.is_empty() {
        for inside in order.loops.iter().rev() {
            hoist::run(graph, &order, inside);
            ranges::run(graph, &order, inside);
        }
        simplify::run(graph, &mut order, hierarchy);
        check(graph, &order, "improving loops");
    }
    narrowing::run(graph, &order);
    dead::run(graph, &order);
    // Each change outdates the order, which still holds for the other loops.
    let speed_up = |inside| {
        let counted = counted::Counted::of(graph, &order, inside)?;
        counted::skip_if_empty(graph, &counted)
            .or_else(|| vectors::run(graph, &order, inside, &counted))
            .or_else(|| unroll::run(graph, &order, inside, &counted))
    };
    if order.loops.iter().filter_map(speed_up).count() > 0 {
        order = Order::of(graph);
        simplify::run(graph, &mut order, hierarchy);
        dead::run(graph, &order);
        check(graph, &order, "speeding up counted loops");
    }
    neighbours::run(graph, &order);
    if addresses::run(graph, &order) {
        dead::run(graph, &order);
    }
    check(graph, &order, "the last pass");
    order
}
