//! Does several rounds of a small counted loop at a time.

use super::ahead::{Ahead, Copier};
use super::counted::Counted;
use crate::ir::{Graph, Op, Value};
use crate::order::{Loop, Order};

const ROUNDS: i64 = 4;
/// A longer round hides the cost of the poll and the test.
const MOST_NODES: usize = 16;
const FEWEST_ROUNDS: f32 = 16.0;

pub fn run(graph: &mut Graph, order: &Order, inside: &Loop, counted: &Counted) -> Option<()> {
    let Counted { header, entry, counter, ref body, .. } = *counted;
    // A lock is taken once for all the rounds, if nothing comes between them.
    let is_plain = |&node: &Value| {
        matches!(graph[node].op, Op::Lock | Op::Unlock) || !graph[node].op.is_safepoint() && !graph[node].op.is_call()
    };
    let is_long = graph[header].frequency >= FEWEST_ROUNDS * graph[entry].frequency;
    (body.len() <= MOST_NODES && body.iter().all(is_plain) && is_long).then_some(())?;

    let ahead = Ahead::new(graph, counted, ROUNDS);
    let (phis, mut copier) = (graph[header].phis.clone(), Copier::default());
    let own: Vec<_> =
        phis.iter().map(|&phi| graph.append(ahead.top, Op::Phi, graph[phi].kind, &[graph[phi].inputs[0]])).collect();
    copier.begin_round(&phis, &own);
    copier.node(graph, ahead.top, graph[header].nodes[0]);
    let test = [copier.value(counter), ahead.limit(graph, counted)];
    for _ in 0..ROUNDS {
        body.iter().for_each(|&node| copier.node(graph, ahead.body, node));
        let next: Vec<_> = phis.iter().map(|&phi| copier.value(graph[phi].inputs[1])).collect();
        copier.begin_round(&phis, &next);
    }
    for (&phi, &own) in phis.iter().zip(&own) {
        graph[own].width = graph[phi].width;
        graph[own].inputs.push(copier.value(phi));
        graph[phi].inputs[0] = own;
    }
    ahead.link(graph, order, inside, counted, test);
    Some(())
}
