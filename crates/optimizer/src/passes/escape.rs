//! Removes the allocations of objects that only their own loads and stores see, and keeps their fields in values.
//!
//! Paths that have never run end in exits, and an exit can allocate. So an object that escapes only there vanishes too.
//! Locking such an object only counts, in one more field, so that an exit can lock it as often.

use super::counted::{ADD, LESS};
use crate::ir::{BlockId, ExitId, Graph, Inputs, Op, Value, VirtualObject};
use crate::order::Order;
use abi::optimized::LOCK_COUNT;
use classfile::Kind;
use hashbrown::HashMap;
use smallvec::SmallVec;

const LONGEST_ARRAY: i64 = 16;

/// The offset and the kind of each field in use, with its index among the fields of all objects.
type Fields = SmallVec<[(u32, Kind, usize); 4]>;

/// Says whether any allocation has gone.
pub fn run(graph: &mut Graph, order: &Order) -> bool {
    let (objects, kinds) = confined_objects(graph, order);
    if objects.is_empty() {
        return false;
    }
    // By block: each field's value at its end, or `NONE` where the object does not exist.
    let mut ends = vec![Vec::new(); graph.blocks.len()];
    let mut loop_phis = Vec::new();
    for &block in &order.blocks {
        let mut values = values_at_start(graph, block, &ends, &kinds, &mut loop_phis);
        let nodes = std::mem::take(&mut graph[block].nodes);
        let mut kept = Vec::with_capacity(nodes.len());
        for value in nodes {
            if let Some(fields) = objects.get(&value) {
                fields.iter().for_each(|&(_, kind, index)| values[index] = graph.number(kind, 0));
                continue;
            }
            let own = graph[value].inputs.first().and_then(|object| objects.get(object));
            let Some((fields, (offset, _))) = own.zip(accessed(graph, value)) else {
                graph[value].exit.inspect(|&exit| describe(graph, exit, &objects, &values));
                kept.push(value);
                continue;
            };
            let index = fields.iter().find(|field| field.0 == offset).expect("each access was seen").2;
            match graph[value].op {
                Op::Load(_) => graph.replace(value, values[index]),
                op @ (Op::Lock | Op::Unlock) => {
                    if op == Op::Unlock {
                        // Baseline code throws if the object is not locked.
                        graph[value].exit.inspect(|&exit| describe(graph, exit, &objects, &values));
                        graph[value].inputs = [graph.number(Kind::Int, 0), values[index]].into_iter().collect();
                        graph[value].op = Op::Guard(LESS, true);
                        kept.push(value);
                    }
                    let change = graph.number(Kind::Int, if op == Op::Lock { 1 } else { -1 });
                    values[index] = graph.create(ADD, Kind::Int, &[values[index], change]);
                    graph[values[index]].block = block;
                    kept.push(values[index]);
                }
                _ => values[index] = graph.current(graph[value].inputs[graph[value].inputs.len() - 1]),
            }
        }
        (graph[block].nodes, ends[block.index()]) = (kept, values);
    }
    for (phi, index) in loop_phis {
        let latches = graph[graph[phi].block].predecessors[1..].iter();
        let inputs: Inputs = latches.map(|latch| ends[latch.index()][index]).collect();
        graph[phi].inputs.extend(inputs);
    }
    objects.keys().for_each(|&object| (graph[object].op, graph[object].block) = (Op::Virtual, BlockId::NONE));
    true
}

/// The offset and the kind of what a node accesses in its first input, if that is a known part of a new object.
fn accessed(graph: &Graph, value: Value) -> Option<(u32, Kind)> {
    let node = &graph[value];
    let (access, place) = match node.op {
        Op::Load(access) => (access, &node.inputs[..]),
        Op::Store { access, .. } => (access, &node.inputs[..node.inputs.len() - 1]),
        Op::Lock | Op::Unlock => return Some((LOCK_COUNT, Kind::Int)),
        _ => return None,
    };
    let Op::Allocate { size, .. } = graph[place[0]].op else { return None };
    match (place.get(1), graph[place[0]].inputs.first()) {
        (None, None) => Some((access.offset, access.kind)),
        (Some(&index), Some(&length)) if access.kind.size() == 1 << size => {
            let index =
                graph.as_number(index).filter(|index| (0..graph.as_number(length).unwrap_or(0)).contains(index))?;
            Some((access.offset + ((index as u32) << size), access.kind))
        }
        _ => None,
    }
}

/// The objects that do not escape, and the kinds of all their fields.
fn confined_objects(graph: &Graph, order: &Order) -> (HashMap<Value, Fields>, Vec<Kind>) {
    let nodes = || order.blocks.iter().flat_map(|&block| graph[block].nodes.iter().chain(&graph[block].phis)).copied();
    let is_short =
        |&length: &Value| graph.as_number(length).is_some_and(|length| (0..=LONGEST_ARRAY).contains(&length));
    let is_candidate = |&value: &Value| {
        matches!(graph[value].op, Op::Allocate { is_plain: true, .. }) && graph[value].inputs.iter().all(is_short)
    };
    let mut objects: HashMap<Value, Fields> =
        nodes().filter(is_candidate).map(|value| (value, Fields::new())).collect();
    // The way to a landing leaves synchronized methods without a node that says so.
    let may_count_locks = objects.is_empty() || !nodes().any(|value| matches!(graph[value].op, Op::Caught { .. }));
    for value in nodes().take(if objects.is_empty() { 0 } else { usize::MAX }) {
        let inputs = graph[value].inputs.iter().enumerate();
        for (position, input) in inputs.filter(|(_, input)| matches!(graph[**input].op, Op::Allocate { .. })) {
            let Some(fields) = objects.get_mut(input) else { continue };
            match accessed(graph, value).filter(|field| position == 0 && (may_count_locks || field.0 != LOCK_COUNT)) {
                Some((offset, kind)) => match fields.iter().find(|field| field.0 == offset) {
                    None => fields.push((offset, kind, 0)),
                    // Only code that never runs takes an object for another class.
                    Some(field) if field.1 != kind => _ = objects.remove(input),
                    Some(_) => {}
                },
                None => _ = objects.remove(input),
            }
        }
    }
    let mut kinds = Vec::new();
    for value in nodes().take(if objects.is_empty() { 0 } else { usize::MAX }) {
        for field in objects.get_mut(&value).into_iter().flatten() {
            field.2 = kinds.len();
            kinds.push(field.1);
        }
    }
    (objects, kinds)
}

fn values_at_start(
    graph: &mut Graph,
    block: BlockId,
    ends: &[Vec<Value>],
    kinds: &[Kind],
    loop_phis: &mut Vec<(Value, usize)>,
) -> Vec<Value> {
    let (predecessors, is_header) = (graph[block].predecessors.clone(), graph[block].is_loop_header);
    let Some(first) = predecessors.first() else { return vec![Value::NONE; kinds.len()] };
    let mut values = ends[first.index()].clone();
    let existing = values.iter_mut().enumerate().filter(|(_, value)| **value != Value::NONE);
    for (index, value) in existing.take(if predecessors.len() > 1 { usize::MAX } else { 0 }) {
        let forward = &predecessors[..if is_header { 1 } else { predecessors.len() }];
        let inputs: Inputs = forward.iter().map(|from| ends[from.index()][index]).collect();
        if inputs.contains(&Value::NONE) {
            *value = Value::NONE;
        } else if is_header || inputs.iter().any(|input| input != value) {
            *value = graph.append(block, Op::Phi, kinds[index].widened(), &inputs);
            loop_phis.extend(is_header.then_some((*value, index)));
        }
    }
    values
}

/// Gives an exit the content of the objects that it needs.
fn describe(graph: &mut Graph, exit: ExitId, objects: &HashMap<Value, Fields>, values: &[Value]) {
    let mut needed = SmallVec::<[Value; 4]>::new();
    graph.for_each_exit_value(exit, |value| {
        if matches!(graph[value].op, Op::Allocate { .. }) && objects.contains_key(&value) && !needed.contains(&value) {
            needed.push(value);
        }
    });
    for value in needed {
        let Op::Allocate { class, .. } = graph[value].op else { continue };
        let length = graph[value].inputs.first().and_then(|&length| graph.as_number(length)).unwrap_or(0) as u32;
        let fields = objects[&value].iter().map(|&(offset, kind, index)| (offset, kind, values[index]));
        let fields = fields.filter(|field| graph.as_number(field.2) != Some(0)).collect();
        graph[exit].objects.push(VirtualObject { value, class, length, is_box: false, fields });
    }
}
