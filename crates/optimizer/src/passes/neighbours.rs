//! The savings that come from nodes being close together: null checks by trap, fewer locks and cheaper stores.

use crate::ir::{Graph, Node, Op, Value, Writes};
use crate::order::Order;
use abi::optimized::SHORT_ARRAY;
use classfile::Kind;
use masm::{OnNull, Relation, Test};
use smallvec::SmallVec;

pub fn run(graph: &mut Graph, order: &Order) {
    for &block in &order.blocks {
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        join_locks(graph, &mut nodes);
        spare_stores(graph, &mut nodes);
        fuse_null_checks(graph, &mut nodes);
        graph[block].nodes = nodes;
    }
}

/// Keeps a lock that would be given up and taken again, with nothing in between that could leave the code.
fn join_locks(graph: &Graph, nodes: &mut Vec<Value>) {
    // The objects that this block has locked, and the place of the latest release of one.
    let (mut held, mut released) = (SmallVec::<[Value; 2]>::new(), None);
    for index in 0..nodes.len() {
        let node = &graph[nodes[index]];
        match node.op {
            Op::Lock => {
                if let Some((place, _)) = released.take().filter(|&(_, object)| object == node.inputs[0]) {
                    [nodes[place], nodes[index]] = [Value::NONE; 2];
                }
                held.push(node.inputs[0]);
            }
            Op::Unlock => {
                released = held.pop().filter(|&object| object == node.inputs[0]).map(|object| (index, object))
            }
            _ if node.exit.is_some() => released = None,
            _ => {}
        }
    }
    nodes.retain(|&value| value != Value::NONE);
}

/// Between safepoints, a new object needs no card mark and no zeros, and another needs one mark.
fn spare_stores(graph: &mut Graph, nodes: &mut Vec<Value>) {
    let mut marked = SmallVec::<[Value; 4]>::new();
    // The new instance, and the offsets that have been written.
    let (mut fresh, mut written) = (None, SmallVec::<[u32; 8]>::new());
    nodes.retain(|&value| {
        let node = &graph[value];
        if node.op.is_safepoint() {
            marked.clear();
        }
        match node.op {
            Op::Allocate { .. } => {
                let is_short =
                    |&length: &Value| graph.as_number(length).is_some_and(|length| length <= SHORT_ARRAY as i64);
                marked.extend(node.inputs.iter().all(is_short).then_some(value));
                (fresh, written) = (Some(value), SmallVec::new());
            }
            Op::Store { access, marks_card } => {
                let (object, is_field) = (node.inputs[0], node.inputs.len() == 2);
                let is_first = fresh == Some(object) && is_field && !written.contains(&access.offset);
                if is_first && graph.as_number(node.inputs[1]) == Some(0) {
                    return false;
                }
                written.push(access.offset);
                if marked.contains(&object) {
                    graph[value].op = Op::Store { access, marks_card: false };
                } else if marks_card && is_field && !graph[object].op.is_constant() {
                    marked.push(object);
                }
            }
            Op::CopyElements(Kind::Reference) if fresh == Some(node.inputs[2]) && marked.contains(&node.inputs[2]) => {
                graph[value].op = Op::CopyElements(Kind::Int);
            }
            op if op.writes() == Writes::Anything => fresh = None,
            _ => {}
        }
        true
    });
}

fn traps_on_null(node: &Node) -> bool {
    match node.op {
        Op::Load(_) => node.inputs.len() == 1,
        Op::Store { .. } => node.inputs.len() == 2,
        Op::Length | Op::ClassWord(_) => true,
        Op::Guard(Test::Instance { null, .. }, _) | Op::Branch(Test::Instance { null, .. }) => {
            null == OnNull::Impossible
        }
        _ => false,
    }
}

fn fuse_null_checks(graph: &mut Graph, nodes: &mut Vec<Value>) {
    for index in 0..nodes.len() {
        let guard = &graph[nodes[index]];
        let is_null_check = guard.op == Op::Guard(Test::Compare(Relation::Equal), false)
            && graph[guard.inputs[0]].kind == Kind::Reference
            && !graph[guard.inputs[0]].op.is_constant()
            && graph.as_number(guard.inputs[1]).is_some()
            && guard.exit.is_some_and(|exit| !graph[exit].has_failed);
        let mut later = nodes[index + 1..].iter().take(if is_null_check { usize::MAX } else { 0 });
        let next = later.find(|&&next| !matches!(graph[next].op, Op::Compute(_)));
        if let Some(&access) =
            next.filter(|&&next| traps_on_null(&graph[next]) && graph[next].inputs[0] == guard.inputs[0])
        {
            graph[access].null_exit = guard.exit;
            nodes[index] = Value::NONE;
        }
    }
    nodes.retain(|&value| value != Value::NONE);
}
