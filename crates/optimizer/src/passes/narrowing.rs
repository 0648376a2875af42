//! Lets a store of a small integer take the value before it was cut down. No load is given that value any more.

use crate::ir::{Access, Graph, Op};
use crate::order::Order;
use classfile::Kind;
use masm::Operation;

pub fn run(graph: &mut Graph, order: &Order) {
    for &block in &order.blocks {
        for index in 0..graph[block].nodes.len() {
            let store = graph[block].nodes[index];
            if let Op::Store { access: Access { kind, .. }, .. } | Op::RawStore { kind, .. } = graph[store].op
                && let last = graph[store].inputs.len() - 1
                && let stored = &graph[graph[store].inputs[last]]
                && kind != Kind::Boolean
                && stored.op == Op::Compute(Operation::Narrow(kind))
            {
                graph[store].inputs[last] = stored.inputs[0];
            }
        }
    }
}
