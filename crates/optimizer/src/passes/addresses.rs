//! Lets the accesses between two safepoints share their array's address, and takes constants out of their indices.
//!
//! An access whose first input is a `long` has an address there. No address may be live where objects can move.

use super::counted::ADD;
use crate::ir::{BlockId, Graph, Op, Transfer, Value};
use crate::order::Order;
use classfile::Kind;
use smallvec::SmallVec;

/// The constants that are taken out are smaller.
const NEAR: i64 = 1 << 20;

/// The size of an element that a node accesses, or `Some(None)` if it has a raw offset.
fn scale(graph: &Graph, node: Value) -> Option<Option<usize>> {
    match (graph[node].op, graph[node].inputs.len()) {
        (Op::Load(access), 2) | (Op::Store { access, .. }, 3) => Some(Some(access.kind.size())),
        (
            Op::LoadLanes(Transfer { shape, is_raw, may_be_null })
            | Op::StoreLanes(Transfer { shape, is_raw, may_be_null }, _),
            _,
        ) => (!may_be_null).then_some((!is_raw).then_some(shape.lane.size())),
        (Op::RawLoad { may_be_null: false, .. } | Op::RawStore { may_be_null: false, .. }, _) => Some(None),
        _ => None,
    }
}

fn split(graph: &Graph, value: Value) -> (Value, i64) {
    match graph[value].inputs[..] {
        [rest, term]
            if let (ADD, Some(term)) = (graph[value].op, graph.as_number(term))
                && (-NEAR..NEAR).contains(&term) =>
        {
            (rest, term)
        }
        _ => (value, 0),
    }
}

/// Says whether some node may have become unused.
pub fn run(graph: &mut Graph, order: &Order) -> bool {
    let mut has_changed = false;
    for &block in &order.blocks {
        let nodes = std::mem::take(&mut graph[block].nodes);
        for stretch in
            nodes.split_inclusive(|&node| graph[node].op.is_safepoint() || graph[node].op.is_call()).collect::<Vec<_>>()
        {
            has_changed |= rewrite(graph, block, stretch);
        }
    }
    has_changed
}

/// Each with its object, and the offset that has been added to it if there is one.
type Addresses = SmallVec<[([Value; 2], Value); 4]>;

fn address_of(graph: &mut Graph, block: BlockId, place @ [base, start]: [Value; 2], known: &mut Addresses) -> Value {
    if let Some(found) = known.iter().find(|known| known.0 == place) {
        return found.1;
    }
    let mut address =
        if graph[base].kind == Kind::Long { base } else { graph.append(block, Op::Address, Kind::Long, &[base]) };
    if start != Value::NONE {
        address = graph.append(block, ADD, Kind::Long, &[address, start]);
    }
    known.push((place, address));
    address
}

/// Appends the nodes to their block again.
fn rewrite(graph: &mut Graph, block: BlockId, nodes: &[Value]) -> bool {
    let (mut addresses, mut indices) = (Addresses::new(), SmallVec::<[Value; 4]>::new());
    let mut has_changed = false;
    for (position, &node) in nodes.iter().enumerate() {
        if let Some(scale) = scale(graph, node)
            && let [base, index] = [graph[node].inputs[0], graph[node].inputs[1]]
            && ![base, index].iter().any(|&input| graph[input].op.is_constant())
        {
            // An index is taken without its sign, so only another that is within bounds can stand for it.
            let (rest, term) = split(graph, index);
            let (index, displacement) = match (scale, indices.iter().find(|&&other| split(graph, other).0 == rest)) {
                (None, _) => (rest, term),
                (Some(size), Some(&other)) => (other, (term - split(graph, other).1) * size as i64),
                (Some(_), None) => {
                    indices.push(index);
                    (index, 0)
                }
            };
            let has_same_base = |&other: &Value| self::scale(graph, other).is_some() && graph[other].inputs[0] == base;
            let is_shared = addresses.iter().any(|known| known.0[0] == base)
                || nodes[position + 1..].iter().take(32).any(has_same_base);
            if is_shared || displacement != 0 || graph[base].kind == Kind::Long {
                // A buffer adds its own start to each offset.
                let is_older = |value: Value| ![block, BlockId::NONE].contains(&graph[value].block);
                let [start, index] = match graph[index].inputs[..] {
                    [start, rest]
                        if scale.is_none()
                            && graph[index].op == ADD
                            && is_older(start)
                            && graph[rest].block == block =>
                    {
                        [start, rest]
                    }
                    _ => [Value::NONE, index],
                };
                let address = address_of(graph, block, [base, start], &mut addresses);
                has_changed |= index != graph[node].inputs[1];
                graph[node].inputs[..2].copy_from_slice(&[address, index]);
                graph[node].displacement = displacement as i32;
            }
        }
        graph[block].nodes.push(node);
    }
    has_changed
}
