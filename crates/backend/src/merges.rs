//! Decides what the registers hold where a block starts. The moves on its edges follow from that.

use crate::allocate::Allocator;
use crate::liveness::phi_inputs;
use crate::registers::{self, NOWHERE, members, suiting};
use optimizer::ir::{BlockId, Value};

/// A value that has a slot keeps its register at a merge if this share of the arrivals has it in one.
const MOST_ARRIVALS: f32 = 0.6;
/// Registers are not worth filling before a loop that makes a call in this share of its rounds.
const MOST_ROUNDS: f32 = 0.5;
/// How many registers of each file are left to a loop's own values.
const LEFT_FREE: u32 = 3;

impl Allocator<'_> {
    pub fn begin(&mut self, block: BlockId) {
        let (graph, order) = (self.graph, self.order);
        members(self.occupied).for_each(|number| _ = self.release(number));
        self.position = self.liveness.span(block).start;
        let blocks = order.innermost(block).map(|inside| &order.blocks[order.loops[inside].span.clone()]);
        self.round = blocks.map_or(0..0, |blocks| {
            self.liveness.span(blocks[0]).start..self.liveness.span(blocks[blocks.len() - 1]).end
        });

        let predecessors = &graph[block].predecessors;
        let forward = &predecessors[..if graph[block].is_loop_header { 1 } else { predecessors.len() }];
        let Some(&usual) =
            forward.iter().max_by(|&&one, &&other| graph[one].frequency.total_cmp(&graph[other].frequency))
        else {
            return;
        };
        let arriving = self.done.ends[usual.index()];
        for (value, number) in arriving.into_iter().zip(0..) {
            if value != Value::NONE && self.liveness.is_live_in(block, value) {
                self.occupy(number, value);
            }
        }
        match blocks.filter(|_| graph[block].is_loop_header) {
            Some(blocks) => self.begin_loop(blocks, usual),
            None => {
                self.drop_unusual(forward);
                self.place_phis(block, usual);
            }
        }
        self.done.starts[block.index()] = self.contents;
    }

    fn drop_unusual(&mut self, predecessors: &[BlockId]) {
        let frequency = |block: &BlockId| self.graph[*block].frequency;
        let total: f32 = predecessors.iter().map(frequency).sum();
        for number in members(if predecessors.len() > 1 { self.occupied } else { 0 }) {
            let value = self.contents[usize::from(number)];
            if self.done.has_slot[value.index()] {
                let holding = predecessors.iter().filter(|from| self.done.ends[from.index()].contains(&value));
                let held: f32 = holding.map(|&from| self.graph[from].frequency).sum();
                if held < MOST_ARRIVALS * total || self.distance(value).is_none() {
                    self.evict(number);
                }
            }
        }
    }

    /// A phi takes its input's register if that is free. Without a register, it arrives in its slot.
    fn place_phis(&mut self, block: BlockId, usual: BlockId) {
        let arriving = self.done.ends[usual.index()];
        for (phi, input) in phi_inputs(self.graph, usual, block) {
            let number = registers::find(&arriving, input);
            if number != NOWHERE && self.occupied >> number & 1 == 0 {
                self.occupy(number, phi);
            }
        }
        for &phi in &self.graph[block].phis {
            if self.homes[phi.index()] == NOWHERE {
                let allowed = suiting(self.graph[phi].kind);
                match self.distance(phi).and_then(|_| self.free(allowed, self.wishes_of(phi))) {
                    Some(number) => self.occupy(number, phi),
                    None => self.done.has_slot[phi.index()] = true,
                }
            }
            self.wishes[phi.index()] = self.homes[phi.index()];
        }
    }

    fn uses_in_round(&self, value: Value) -> usize {
        let before = |end: u32| self.liveness.uses(value).partition_point(|&position| position < end);
        before(self.round.end) - before(self.round.start)
    }

    /// Gives the registers to the phis first, and then to the values that the loop uses most.
    fn begin_loop(&mut self, blocks: &[BlockId], entry: BlockId) {
        let (graph, header) = (self.graph, blocks[0]);
        let calls = |block: &&BlockId| graph[**block].nodes.iter().any(|&node| graph[node].op.is_call());
        let calling: f32 = blocks.iter().filter(calls).map(|&block| graph[block].frequency).sum();
        let mut wanted: Vec<_> =
            self.liveness.live_in(header).map(|value| (self.uses_in_round(value), value)).collect();
        wanted.retain(|&(uses, _)| uses > 0 && calling < MOST_ROUNDS * graph[header].frequency);
        wanted.sort_by_key(|&(uses, _)| std::cmp::Reverse(uses));

        let mut room = [classfile::Kind::Int, classfile::Kind::Double]
            .map(|kind| (suiting(kind), suiting(kind).count_ones() - LEFT_FREE));
        let mut fits = |value: Value| {
            let file = room.iter_mut().find(|file| file.0 == suiting(graph[value].kind) && file.1 > 0);
            file.map(|file| file.1 -= 1).is_some()
        };
        graph[header].phis.iter().for_each(|&phi| _ = fits(phi));
        wanted.retain(|&(_, value)| fits(value));
        for number in members(self.occupied) {
            if !wanted.iter().any(|&(_, value)| value == self.contents[usize::from(number)]) {
                self.evict(number);
            }
        }
        self.place_phis(header, entry);
        for (_, value) in wanted {
            if let (NOWHERE, Some(number)) = (self.homes[value.index()], self.free(suiting(graph[value].kind), [])) {
                self.occupy(number, value);
            }
            // If it has to be loaded again, the same register saves a move at the end of the round.
            self.wishes[value.index()] = self.homes[value.index()];
        }
    }
}
