//! Removes the boxes that only exits need. An exit makes such a box as `valueOf` would.

use crate::ir::{BlockId, Graph, Op, Value, VirtualObject};
use crate::order::Order;
use smallvec::SmallVec;

pub fn run(graph: &mut Graph, order: &Order) {
    let nodes = order.blocks.iter().flat_map(|&block| graph[block].nodes.iter().chain(&graph[block].phis));
    let nodes: Vec<_> = nodes.copied().collect();
    let mut unused: Vec<_> = nodes.iter().copied().filter(|&node| matches!(graph[node].op, Op::Box(_))).collect();
    for input in nodes.iter().take(if unused.is_empty() { 0 } else { usize::MAX }).flat_map(|&node| &graph[node].inputs)
    {
        if matches!(graph[*input].op, Op::Box(_)) {
            unused.retain(|other| other != input);
        }
    }
    if unused.is_empty() {
        return;
    }
    for exit in nodes.iter().filter_map(|&node| graph[node].exit).collect::<Vec<_>>() {
        let mut needed = SmallVec::<[Value; 4]>::new();
        graph.for_each_exit_value(exit, |value| {
            if unused.contains(&value) && !needed.contains(&value) {
                needed.push(value);
            }
        });
        for value in needed {
            let Op::Box(boxing) = graph[value].op else { continue };
            let fields = vec![(boxing.offset, boxing.kind, graph[value].inputs[0])];
            graph[exit].objects.push(VirtualObject { value, class: boxing.class, length: 0, is_box: true, fields });
        }
    }
    for value in unused {
        let block = std::mem::replace(&mut graph[value].block, BlockId::NONE);
        graph[block].nodes.retain(|&other| other != value);
        graph[value].op = Op::Virtual;
    }
}
