//! Chooses the order of the blocks in the code, so that the usual way falls through.

use optimizer::ir::{BlockId, Graph, Op};
use optimizer::order::Order;

/// A block that runs this rarely, for each entry of the code or round of its loop, goes to the end.
const COLD: f32 = 0.02;
/// A way into a merge that is this much rarer than another may have to jump back to it.
const MINOR: f32 = 0.3;

pub fn arrange(graph: &Graph, order: &Order) -> Vec<BlockId> {
    let header_of = |block: BlockId| order.innermost(block).map(|inside| order.blocks[order.loops[inside].span.start]);
    let is_cold = |block: BlockId| {
        let frequency = graph[block].frequency;
        frequency < COLD || header_of(block).is_some_and(|header| frequency < COLD * graph[header].frequency)
    };
    let mut is_placed = vec![false; graph.blocks.len()];
    let mut arranged = Vec::with_capacity(order.blocks.len());
    for takes_cold in [false, true] {
        for &start in order.blocks.iter().filter(|&&block| takes_cold || !is_cold(block)) {
            let mut next = Some(start).filter(|start| !is_placed[start.index()]);
            while let Some(block) = next {
                is_placed[block.index()] = true;
                arranged.push(block);
                let is_ready = |&&successor: &&BlockId| {
                    let is_settled = |&other: &BlockId| {
                        is_placed[other.index()] || graph[other].frequency < MINOR * graph[block].frequency
                    };
                    let stays =
                        order.innermost(block).is_none_or(|inside| order.contains(&order.loops[inside], successor));
                    !is_placed[successor.index()]
                        && stays
                        && (takes_cold || !is_cold(successor))
                        && (graph[successor].is_loop_header || graph[successor].predecessors.iter().all(is_settled))
                };
                let ready = graph[block].successors.iter().filter(is_ready).copied();
                next = ready.max_by(|&one, &other| graph[one].frequency.total_cmp(&graph[other].frequency));
            }
        }
    }
    for inside in &order.loops {
        rotate(graph, order, inside, &mut arranged);
    }
    arranged
}

/// Puts a header that tests for the loop's end behind the usual round, which then takes one jump and not two.
fn rotate(graph: &Graph, order: &Order, inside: &optimizer::order::Loop, arranged: &mut [BlockId]) -> Option<()> {
    let header = order.blocks[inside.span.start];
    let leaves = graph[header].successors.iter().any(|&successor| !order.contains(inside, successor));
    (leaves && matches!(graph[graph.last(header)].op, Op::Branch(_))).then_some(())?;
    let latch = graph[header].predecessors[1..]
        .iter()
        .max_by(|&&one, &&other| graph[one].frequency.total_cmp(&graph[other].frequency))?;
    let position = |block: BlockId| arranged.iter().position(|&other| other == block);
    let (first, last) = (position(header)?, position(*latch)?);
    arranged.get_mut(first..=last).filter(|run| !run.is_empty()).map(|run| run.rotate_left(1))
}
