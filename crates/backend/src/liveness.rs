//! Numbers the nodes, and finds where each value is live and where it is used.

use abi::optimized::Run;
use classfile::Kind;
use optimizer::ir::{BlockId, Graph, Op, Value};
use optimizer::order::Order;
use std::ops::Range;

/// A use in a block that runs this rarely, within its loop, earns a value no register.
const RARE: f32 = 0.04;

/// Whether a value needs a register or a slot.
fn is_placed(graph: &Graph, value: Value) -> bool {
    graph[value].block != BlockId::NONE
}

fn bits(words: impl Iterator<Item = u64>) -> impl Iterator<Item = Value> {
    words.zip((0..).step_by(64)).filter(|&(word, _)| word != 0).flat_map(|(word, first): (u64, u32)| {
        let rest = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
        rest.take_while(|&word| word != 0).map(move |word| Value(first + word.trailing_zeros()))
    })
}

/// Sets a value's bit, and says whether it was clear.
fn insert(set: &mut [u64], value: Value) -> bool {
    let (word, bit) = (&mut set[value.index() / 64], 1 << (value.0 % 64));
    std::mem::replace(word, *word | bit) & bit == 0
}

fn remove(set: &mut [u64], value: Value) -> bool {
    let (word, bit) = (&mut set[value.index() / 64], 1 << (value.0 % 64));
    std::mem::replace(word, *word & !bit) & bit != 0
}

pub struct Liveness {
    stride: usize,
    /// For each block, a bit for each value that is live at its start. Its phis are not.
    live_in: Vec<u64>,
    /// By block: the position of its phis, and one past that of its last node.
    spans: Vec<Range<u32>>,
    /// By value: from the first to the last position at which its slot is in use.
    pub extents: Vec<(u32, u32)>,
    /// By node: the values that it is the last to need, itself included if nothing needs it.
    deaths: Vec<Run>,
    /// By safepoint: the references that it must keep.
    references: Vec<Run>,
    listed: Vec<Value>,
    /// By value: where its run in `uses` starts.
    first_use: Vec<u32>,
    uses: Vec<u32>,
}

impl Liveness {
    pub fn of(graph: &Graph, order: &Order) -> Self {
        let (count, stride) = (graph.nodes.len(), graph.nodes.len().div_ceil(64));
        let mut liveness = Self {
            stride,
            live_in: vec![0; graph.blocks.len() * stride],
            spans: vec![0..0; graph.blocks.len()],
            extents: vec![(u32::MAX, 0); count],
            deaths: vec![Run::default(); count],
            references: vec![Run::default(); count],
            listed: Vec::new(),
            first_use: Vec::new(),
            uses: Vec::new(),
        };
        let mut position = 0;
        for &block in &order.blocks {
            let start = position;
            position += 1 + graph[block].nodes.len() as u32;
            liveness.spans[block.index()] = start..position;
        }
        if !order.loops.is_empty() {
            liveness.scan(graph, order, false);
            liveness.extend_through_loops(order);
        }
        liveness.scan(graph, order, true);
        liveness.list_uses(graph, order);
        liveness
    }

    pub fn span(&self, block: BlockId) -> Range<u32> {
        self.spans[block.index()].clone()
    }

    pub fn is_live_in(&self, block: BlockId, value: Value) -> bool {
        self.row(block)[value.index() / 64] >> (value.0 % 64) & 1 != 0
    }

    pub fn live_in(&self, block: BlockId) -> impl Iterator<Item = Value> {
        bits(self.row(block).iter().copied())
    }

    pub fn deaths(&self, node: Value) -> &[Value] {
        self.deaths[node.index()].of(&self.listed)
    }

    pub fn references(&self, node: Value) -> &[Value] {
        self.references[node.index()].of(&self.listed)
    }

    /// The positions at which a register would serve a value, in order.
    pub fn uses(&self, value: Value) -> &[u32] {
        &self.uses[self.first_use[value.index()] as usize..self.first_use[value.index() + 1] as usize]
    }

    fn row(&self, block: BlockId) -> &[u64] {
        &self.live_in[block.index() * self.stride..][..self.stride]
    }

    fn cover(&mut self, value: Value, position: u32) {
        let extent = &mut self.extents[value.index()];
        *extent = (extent.0.min(position), extent.1.max(position));
    }

    /// What is live where a loop starts is live throughout it.
    fn extend_through_loops(&mut self, order: &Order) {
        for inside in &order.loops {
            let header = self.row(order.blocks[inside.span.start]).to_vec();
            for block in &order.blocks[inside.span.clone()] {
                let row = &mut self.live_in[block.index() * self.stride..][..self.stride];
                row.iter_mut().zip(&header).for_each(|(word, more)| *word |= more);
            }
        }
    }

    /// Goes backwards through the blocks. The last scan records what it finds.
    fn scan(&mut self, graph: &Graph, order: &Order, is_last: bool) {
        let (mut live, mut is_reference) = (vec![0; self.stride], vec![0; self.stride]);
        let values = (0..graph.nodes.len() as u32).map(Value);
        values
            .filter(|&value| graph[value].kind == Kind::Reference)
            .for_each(|value| _ = insert(&mut is_reference, value));
        for &block in order.blocks.iter().rev() {
            let span = self.span(block);
            live.fill(0);
            for &successor in &graph[block].successors {
                live.iter_mut().zip(self.row(successor)).for_each(|(word, more)| *word |= more);
                for (phi, input) in phi_inputs(graph, block, successor) {
                    self.cover(phi, span.end - 1);
                    _ = is_placed(graph, input) && insert(&mut live, input);
                }
            }
            if is_last {
                bits(live.iter().copied()).for_each(|value| self.cover(value, span.end - 1));
            }
            for (&value, position) in graph[block].nodes.iter().rev().zip(span.clone().rev()) {
                let (node, first) = (&graph[value], self.listed.len());
                if !remove(&mut live, value) && node.kind != Kind::Void {
                    self.listed.push(value);
                }
                let mut need = |live: &mut [u64], used| {
                    if is_placed(graph, used) && insert(live, used) {
                        self.listed.push(used);
                    }
                };
                for exit in node.exit.into_iter().chain(node.null_exit) {
                    graph.for_each_exit_value(exit, |used| need(&mut live, used));
                }
                // The callee answers for the arguments.
                let kept = (is_last && node.op.is_safepoint())
                    .then(|| bits(live.iter().zip(&is_reference).map(|(live, mask)| live & mask)).collect::<Vec<_>>());
                node.inputs.iter().for_each(|&used| need(&mut live, used));
                if is_last {
                    self.record(value, position, first, kept);
                } else {
                    self.listed.truncate(first);
                }
            }
            for &phi in &graph[block].phis {
                remove(&mut live, phi);
                self.cover(phi, span.start);
            }
            self.live_in[block.index() * self.stride..][..self.stride].copy_from_slice(&live);
        }
    }

    fn record(&mut self, node: Value, position: u32, first_death: usize, kept: Option<Vec<Value>>) {
        let end = self.listed.len();
        self.cover(node, position);
        (first_death..end).for_each(|index| self.cover(self.listed[index], position));
        self.deaths[node.index()] = Run::new(first_death, end);
        self.listed.extend(kept.into_iter().flatten());
        self.references[node.index()] = Run::new(end, self.listed.len());
    }

    fn list_uses(&mut self, graph: &Graph, order: &Order) {
        let mut found = Vec::new();
        for &block in &order.blocks {
            let header = order.innermost(block).map(|inside| order.blocks[order.loops[inside].span.start]);
            if graph[block].frequency < RARE * header.map_or(1.0, |header| graph[header].frequency) {
                continue;
            }
            let span = self.span(block);
            for (&node, position) in graph[block].nodes.iter().zip(span.start + 1..) {
                found.extend(graph[node].inputs.iter().map(|&input| (input, position)));
            }
            if graph[graph.last(block)].op == Op::Goto {
                found.extend(
                    phi_inputs(graph, block, graph[block].successors[0]).map(|(_, input)| (input, span.end - 1)),
                );
            }
        }
        self.first_use = vec![0; graph.nodes.len() + 1];
        found.iter().for_each(|(value, _)| self.first_use[value.index()] += 1);
        self.first_use.iter_mut().fold(0, |total, count| {
            *count += total;
            *count
        });
        self.uses = vec![0; found.len()];
        for &(value, position) in found.iter().rev() {
            self.first_use[value.index()] -= 1;
            self.uses[self.first_use[value.index()] as usize] = position;
        }
    }
}

/// Each phi of a block, with its input on the edge from another.
pub fn phi_inputs(graph: &Graph, from: BlockId, to: BlockId) -> impl Iterator<Item = (Value, Value)> {
    let phis = &graph[to].phis;
    let edge = phis.first().and_then(|_| graph[to].predecessors.iter().position(|&other| other == from));
    phis.iter().map(move |&phi| (phi, graph[phi].inputs[edge.expect("the blocks are connected")]))
}
