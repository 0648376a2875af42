//! Hands out the memory of each space. Positions are offsets from the heap base.

use crate::Heap;
use crate::object::{address, write_filler};
use std::ops::Range;

impl Heap {
    /// Takes zeroed memory from eden. `None` calls for a collection.
    pub fn take_young(&'static self, size: usize) -> Option<usize> {
        let start = self.eden.take_zeroed(size)?;
        if start + size > self.eden.touched() {
            self.pager.follow(start + size, self.eden.start + self.eden.budget(), || self.limits.has_spare_processor());
        }
        Some(start)
    }

    /// Whether an object of this size should be born old, to spare the copying.
    pub fn is_large(&self, size: usize) -> bool {
        size > self.eden.budget() / 4
    }

    /// Takes zeroed memory from the old space. `after_collection` allows growth up to the heap limit.
    pub fn take_old(&self, size: usize, after_collection: bool) -> Option<usize> {
        if after_collection {
            let mut state = self.state.lock();
            state.sizing.make_room(self.old.used(), size).then_some(())?;
            self.apply(&state.sizing);
        }
        self.old.take_zeroed(size).inspect(|&start| self.starts.record(start..start + size))
    }

    /// Whether defining more classes could overflow the fixed space.
    pub fn is_fixed_nearly_full(&self) -> bool {
        let limit = self.fixed.budget() / 8 * 7;
        self.fixed.used() > limit
            && self.fixed.used() - self.state.lock().holes.iter().map(Range::len).sum::<usize>() > limit
    }

    /// Takes zeroed memory that will never move.
    pub fn take_fixed(&self, size: usize) -> Option<usize> {
        let holes = &mut self.state.lock().holes;
        while let Some(hole) = holes.last_mut() {
            if hole.len() >= size {
                let start = hole.start;
                hole.start += size;
                // SAFETY: a hole holds no live object.
                unsafe {
                    std::ptr::write_bytes(address(start) as *mut u8, 0, size);
                    write_filler(hole.clone());
                }
                return Some(start);
            }
            holes.pop();
        }
        self.fixed.take(size)
    }

    /// Whether a collection has left too little room for the program to make progress.
    pub fn is_exhausted(&self) -> bool {
        self.limits.is_exhausted(self.old.used())
    }
}
