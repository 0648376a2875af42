//! Lays out the frame. Values whose extents do not meet share a slot.

use crate::allocate::Allocation;
use crate::liveness::Liveness;
use abi::WORD;
use optimizer::ir::Graph;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Frame {
    /// By value: the offset of its slot.
    pub offsets: Vec<u32>,
    pub size: u32,
}

/// A vector is moved 16 bytes at a time or more.
const LEAST_VECTOR: u32 = 16;

pub fn assign(graph: &Graph, liveness: &Liveness, allocation: &Allocation) -> Frame {
    let extents = liveness.extents.iter().enumerate().filter(|(value, _)| allocation.has_slot[*value]);
    let mut extents: Vec<_> = extents.map(|(value, &extent)| (extent, value)).collect();
    extents.sort_unstable();
    let mut offsets = vec![0; allocation.has_slot.len()];
    // For each size of slot: those that are taken, and those that are free.
    let mut pools: [(BinaryHeap<_>, BinaryHeap<_>); 4] = Default::default();
    // The first word names the code.
    let mut end = WORD as u32;
    for ((first, last), value) in extents {
        let size =
            if let width @ 1.. = graph.nodes[value].width { LEAST_VECTOR.max(width.into()) } else { WORD as u32 };
        let (taken, free) = &mut pools[(size / WORD as u32).ilog2() as usize];
        while let Some(&Reverse((until, offset))) = taken.peek()
            && first > until
        {
            taken.pop();
            free.push(Reverse(offset));
        }
        offsets[value] = free.pop().map_or(end.next_multiple_of(size.min(LEAST_VECTOR)), |Reverse(offset)| offset);
        end = end.max(offsets[value] + size);
        taken.push(Reverse((last, offsets[value])));
    }
    Frame { offsets, size: (end + WORD as u32).next_multiple_of(16) }
}
