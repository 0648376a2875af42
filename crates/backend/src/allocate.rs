//! Gives registers to the inputs and the result of each node, and notes which values need a slot.

use crate::liveness::Liveness;
use crate::registers::{self, Contents, EMPTY, NOWHERE, Number, Set, TEMPORARIES, members, suiting};
use abi::REGISTER_ARGUMENTS;
use abi::optimized::Run;
use classfile::Kind;
use optimizer::ir::{BlockId, Graph, Node, Op, Value};
use optimizer::order::Order;

/// A value's move to a register, before a node.
#[derive(Clone, Copy)]
pub struct Load {
    pub value: Value,
    pub from: Number,
    pub to: Number,
}

#[derive(Clone, Copy, Default)]
pub struct Assignment {
    pub loads: Run,
    pub inputs: Run,
    /// For a node that has an exit: an index in [`Allocation::snapshots`].
    pub snapshot: u32,
    pub result: Number,
}

pub struct Allocation {
    /// By node.
    pub assignments: Vec<Assignment>,
    pub loads: Vec<Load>,
    pub inputs: Vec<Number>,
    /// The first is empty.
    pub snapshots: Vec<Contents>,
    /// By block.
    pub starts: Vec<Contents>,
    pub ends: Vec<Contents>,
    /// By value.
    pub has_slot: Vec<bool>,
}

pub struct Allocator<'a> {
    pub graph: &'a Graph,
    pub order: &'a Order,
    pub liveness: &'a Liveness,
    pub done: Allocation,
    pub contents: Contents,
    pub occupied: Set,
    /// By value: its register now, the one that would save it a move, and a phi that it flows into.
    pub homes: Vec<Number>,
    pub wishes: Vec<Number>,
    pub phis: Vec<Value>,
    pub position: u32,
    /// The positions of the innermost loop.
    pub round: std::ops::Range<u32>,
    has_vectors: bool,
}

pub fn run(graph: &Graph, order: &Order, liveness: &Liveness) -> Allocation {
    let (values, blocks) = (graph.nodes.len(), graph.blocks.len());
    let done = Allocation {
        assignments: vec![Assignment::default(); values],
        loads: Vec::new(),
        inputs: Vec::new(),
        snapshots: vec![EMPTY],
        starts: vec![EMPTY; blocks],
        ends: vec![EMPTY; blocks],
        has_slot: vec![false; values],
    };
    let mut allocator = Allocator {
        graph,
        order,
        liveness,
        done,
        contents: EMPTY,
        occupied: 0,
        homes: vec![NOWHERE; values],
        wishes: vec![NOWHERE; values],
        phis: vec![Value::NONE; values],
        position: 0,
        round: 0..0,
        has_vectors: graph.nodes.iter().any(|node| node.width > 0),
    };
    order.blocks.iter().rev().for_each(|&block| allocator.note_wishes(block));
    for &block in &order.blocks {
        allocator.begin(block);
        for &node in &graph[block].nodes {
            allocator.position += 1;
            allocator.assign(node);
        }
        allocator.done.ends[block.index()] = allocator.contents;
    }
    allocator.done
}

impl Allocator<'_> {
    fn note_wishes(&mut self, block: BlockId) {
        let graph = self.graph;
        for &phi in &graph[block].phis {
            graph[phi].inputs.iter().for_each(|input| self.phis[input.index()] = phi);
        }
        for call in graph[block].nodes.iter().rev().filter(|&&node| matches!(graph[node].op, Op::Call { .. })) {
            let arguments = graph[*call].inputs.iter().zip(0..REGISTER_ARGUMENTS as Number);
            arguments.for_each(|(argument, number)| self.wishes[argument.index()] = number);
        }
    }

    pub fn occupy(&mut self, number: Number, value: Value) {
        (self.contents[usize::from(number)], self.homes[value.index()]) = (value, number);
        self.occupied |= 1 << number;
    }

    pub fn release(&mut self, number: Number) -> Value {
        let value = std::mem::replace(&mut self.contents[usize::from(number)], Value::NONE);
        self.homes[value.index()] = NOWHERE;
        self.occupied &= !(1 << number);
        value
    }

    /// Takes a register from a value that is still live.
    pub fn evict(&mut self, number: Number) {
        let value = self.release(number);
        self.done.has_slot[value.index()] |= !self.graph[value].op.is_constant();
    }

    /// How many nodes ahead a value is next used, around the loop if need be.
    pub fn distance(&self, value: Value) -> Option<u32> {
        let uses = self.liveness.uses(value);
        let next = uses.get(uses.partition_point(|&position| position <= self.position)).copied();
        let is_outer = self.liveness.extents[value.index()].0 < self.round.start && !self.is_phi_of_round(value);
        let again = uses.get(uses.partition_point(|&position| position < self.round.start));
        match (next, again.filter(|position| is_outer && self.round.contains(position))) {
            (Some(next), _) if next < self.round.end => Some(next - self.position),
            (_, Some(again)) => Some(self.round.end - self.position + again - self.round.start),
            (next, None) => next.map(|next| next - self.position + self.round.len() as u32),
        }
    }

    fn is_phi_of_round(&self, value: Value) -> bool {
        self.graph[value].op == Op::Phi && self.liveness.span(self.graph[value].block).start == self.round.start
    }

    /// A register among `allowed` that holds nothing, the first of the wishes if that can be.
    pub fn free(&self, allowed: Set, wishes: impl IntoIterator<Item = Number>) -> Option<Number> {
        let free = allowed & !self.occupied;
        wishes.into_iter().find(|&wish| wish != NOWHERE && free >> wish & 1 != 0).or_else(|| members(free).next())
    }

    /// The same, after evicting the value that is needed last if none is free.
    pub fn take(&mut self, allowed: Set, wishes: impl IntoIterator<Item = Number>) -> Number {
        self.free(allowed, wishes).unwrap_or_else(|| {
            let cost = |&number: &Number| {
                let value = self.contents[usize::from(number)];
                (self.distance(value).unwrap_or(u32::MAX), self.done.has_slot[value.index()])
            };
            let victim = members(allowed).max_by_key(cost).expect("no node needs every register");
            self.evict(victim);
            victim
        })
    }

    /// The register of the phi that a value flows into, and then the value's own wish.
    pub fn wishes_of(&self, value: Value) -> [Number; 2] {
        [self.wishes.get(self.phis[value.index()].index()).copied().unwrap_or(NOWHERE), self.wishes[value.index()]]
    }

    fn load(&mut self, value: Value, from: Number, to: Number) {
        self.done.loads.push(Load { value, from, to });
        self.occupy(to, value);
    }

    fn vacate_temporaries(&mut self) {
        for from in members(TEMPORARIES & self.occupied) {
            match self.free(suiting(Kind::Int) & !TEMPORARIES, []) {
                Some(to) => {
                    let value = self.release(from);
                    self.load(value, from, to);
                }
                None => self.evict(from),
            }
        }
    }

    /// Loads the inputs that need a register, and those that will be used again while one is free.
    fn load_inputs(&mut self, value: Value, reserved: Set) {
        let (graph, node) = (self.graph, &self.graph[value]);
        let held = node.inputs.iter().map(|input| self.homes[input.index()]).filter(|&home| home != NOWHERE);
        let mut locked = held.fold(reserved, |set, home| set | 1 << home);
        for (position, &input) in node.inputs.iter().enumerate() {
            let allowed = suiting(graph[input].kind) & !locked;
            let number = match self.homes[input.index()] {
                NOWHERE if registers::needs_register(graph, node, position) => {
                    Some(self.take(allowed, self.wishes_of(input)))
                }
                NOWHERE if !graph[input].op.is_constant() && !self.liveness.deaths(value).contains(&input) => {
                    self.distance(input).and_then(|_| self.free(allowed, self.wishes_of(input)))
                }
                _ => None,
            };
            if let Some(number) = number {
                self.load(input, NOWHERE, number);
                locked |= 1 << number;
            }
        }
    }

    fn assign(&mut self, value: Value) {
        let (graph, node) = (self.graph, &self.graph[value]);
        let (first_load, first_input) = (self.done.loads.len(), self.done.inputs.len());
        let reserved = if registers::uses_temporaries(graph, node) { TEMPORARIES } else { 0 };
        if reserved != 0 {
            self.vacate_temporaries();
        }
        if !node.op.is_call() && node.op != Op::Return {
            self.load_inputs(value, reserved);
        }
        self.done.inputs.extend(node.inputs.iter().map(|input| self.homes[input.index()]));
        let mut snapshot = 0;
        if node.op.is_call() {
            node.exit.inspect(|&exit| {
                graph.for_each_exit_value(exit, |kept| {
                    self.done.has_slot[kept.index()] |= graph[kept].block != BlockId::NONE
                });
            });
        } else if node.exit.is_some() || node.null_exit.is_some() {
            snapshot = self.done.snapshots.len() as u32;
            self.done.snapshots.push(self.contents);
        }
        if self.has_vectors {
            self.save_vectors(node);
        }

        let constants = node.inputs.iter().filter(|&&input| graph[input].op.is_constant());
        for dead in self.liveness.deaths(value).iter().chain(constants) {
            if self.homes[dead.index()] != NOWHERE {
                self.release(self.homes[dead.index()]);
            }
        }
        members(if node.op.is_call() { self.occupied } else { 0 }).for_each(|number| self.evict(number));
        let result = if node.kind == Kind::Void { NOWHERE } else { self.define(value, first_input, reserved) };
        self.done.assignments[value.index()] = Assignment {
            loads: Run::new(first_load, self.done.loads.len()),
            inputs: Run::new(first_input, self.done.inputs.len()),
            snapshot,
            result,
        };
    }

    /// A helper saves only a word of each register. So an exit finds a vector in its slot, and a poll loads it again.
    fn save_vectors(&mut self, node: &Node) {
        let graph = self.graph;
        for exit in node.exit.into_iter().chain(node.null_exit) {
            graph.for_each_exit_value(exit, |kept| self.done.has_slot[kept.index()] |= graph[kept].width > 0);
        }
        for number in members(if node.op.is_safepoint() || node.op == Op::EndVectors { self.occupied } else { 0 }) {
            let value = self.contents[usize::from(number)];
            match node.op {
                _ if graph[value].width == 0 => {}
                Op::Poll => self.done.has_slot[value.index()] = true,
                _ => self.evict(number),
            }
        }
    }

    fn define(&mut self, value: Value, first_input: usize, reserved: Set) -> Number {
        let node = &self.graph[value];
        let [for_phi, own] = self.wishes_of(value);
        // Many instructions replace an operand.
        let inputs = &self.done.inputs[first_input..];
        let replaced = |position: usize| inputs.get(position).copied().unwrap_or(NOWHERE);
        let wishes = match node.op {
            Op::Parameter(index) => [index as Number; 4],
            Op::Compute(_) => [for_phi, replaced(0), own, replaced(1)],
            Op::Lanes(..) => [for_phi, replaced(2), replaced(0), own],
            Op::Choose(_) => [for_phi, replaced(3), replaced(2), own],
            _ => [for_phi, own, NOWHERE, NOWHERE],
        };
        let number = self.take(suiting(node.kind) & !reserved, wishes);
        if let Some(wish) = self.wishes.get_mut(self.phis[value.index()].index()).filter(|wish| **wish == NOWHERE) {
            *wish = number;
        }
        if self.liveness.deaths(value).first() != Some(&value) {
            self.occupy(number, value);
        }
        number
    }
}
