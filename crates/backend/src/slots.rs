//! Lays out the frame. Values whose extents do not meet share a slot.

use crate::allocate::Allocation;
use crate::liveness::Liveness;
use abi::WORD;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Frame {
    /// By value: the offset of its slot.
    pub offsets: Vec<u32>,
    pub size: u32,
}

pub fn assign(liveness: &Liveness, allocation: &Allocation) -> Frame {
    let extents = liveness.extents.iter().enumerate().filter(|(value, _)| allocation.has_slot[*value]);
    let mut extents: Vec<_> = extents.map(|(value, &extent)| (extent, value)).collect();
    extents.sort_unstable();
    let mut offsets = vec![0; allocation.has_slot.len()];
    // The first word names the code.
    let (mut taken, mut free, mut end) = (BinaryHeap::new(), BinaryHeap::new(), WORD as u32);
    for ((first, last), value) in extents {
        while let Some(&Reverse((_, offset))) = taken.peek().filter(|Reverse((until, _))| *until < first) {
            taken.pop();
            free.push(Reverse(offset));
        }
        offsets[value] = free.pop().map_or(end, |Reverse(offset)| offset);
        end = end.max(offsets[value] + WORD as u32);
        taken.push(Reverse((last, offsets[value])));
    }
    Frame { offsets, size: (end + WORD as u32).next_multiple_of(16) }
}
