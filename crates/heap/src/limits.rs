//! What is settled when a heap is made: its bounds, the addresses that its spaces take, and the unit of references.

use crate::FIXED_SPACE;
use abi::object::{USUAL_REFERENCE_SHIFT, WIDEST_REFERENCE_SHIFT};
use sys::memory::HUGE_PAGE;

pub(crate) const MEGABYTE: usize = 1 << 20;
pub(crate) const SMALLEST_EDEN: usize = MEGABYTE / 4;
/// The bounds on eden, best first. A lower one costs less than wider references would.
const LARGEST_EDENS: [usize; 3] = [512 * MEGABYTE, 256 * MEGABYTE, 128 * MEGABYTE];

/// What is left of the span of the widest references.
pub const LARGEST_HEAP: usize = (1 << (u32::BITS + WIDEST_REFERENCE_SHIFT)) - (4 << 30);

/// Less work than this does not pay for a thread.
const BYTES_PER_HELPER: usize = MEGABYTE / 2;
const MOST_HELPERS: usize = 7;

#[derive(Clone, Copy)]
pub struct Limits {
    pub(crate) max: usize,
    pub(crate) initial: usize,
    pub(crate) young: Option<usize>,
    largest_young: usize,
    reference_shift: u32,
    pub(crate) verify: bool,
    /// Counts the processors, which takes too long to do for a program that never collects.
    processors: fn() -> u32,
}

impl Limits {
    /// Raises `alignment` until references reach all of the heap. With `verify`, each collection checks the heap.
    pub fn new(
        initial: usize,
        max: usize,
        young: Option<usize>,
        alignment: usize,
        verify: bool,
        processors: fn() -> u32,
    ) -> Self {
        let max = max.clamp(HUGE_PAGE, LARGEST_HEAP);
        let with = |reference_shift, largest_young| Self {
            max,
            initial: initial.min(max),
            young,
            largest_young,
            reference_shift,
            verify,
            processors,
        };
        let shifts = alignment.next_power_of_two().ilog2().clamp(USUAL_REFERENCE_SHIFT, WIDEST_REFERENCE_SHIFT)..;
        let mut choices = shifts.flat_map(|shift| LARGEST_EDENS.map(|eden| with(shift, eden)));
        choices
            .find(|limits| limits.objects_end() >> limits.reference_shift <= u32::MAX as usize)
            .expect("the widest references reach the largest heap")
    }

    pub fn reference_shift(&self) -> u32 {
        self.reference_shift
    }

    /// Makes do with about this many bytes of addresses: by a smaller nursery, and then, if it may, a smaller heap.
    pub fn within(self, addresses: usize, may_lower_max: bool) -> Self {
        if self.objects_end() - FIXED_SPACE.end <= addresses {
            return self;
        }
        let max = if may_lower_max { self.max.min(addresses / 4 * 3 / HUGE_PAGE * HUGE_PAGE) } else { self.max };
        let young = (addresses.saturating_sub(max) / 5).max(max / 32).min(self.largest_eden());
        Self { max, initial: self.initial.min(max), largest_young: young, ..self }
    }

    /// How many more threads a collection should use that will trace about this many bytes.
    pub(crate) fn helpers(&self, expected: usize) -> usize {
        // Verification is for tests, which should meet the races.
        let worth = if self.verify { 1 } else { (expected / BYTES_PER_HELPER).min(MOST_HELPERS) };
        if worth == 0 { 0 } else { worth.min((self.processors)() as usize - 1) }
    }

    pub(crate) fn has_spare_processor(&self) -> bool {
        (self.processors)() > 1
    }

    pub(crate) fn largest_eden(&self) -> usize {
        self.young.unwrap_or(self.max / 3).min(self.largest_young).max(SMALLEST_EDEN).min(self.max / 2)
    }

    pub(crate) fn eden_capacity(&self) -> usize {
        self.largest_eden().next_multiple_of(HUGE_PAGE) + HUGE_PAGE
    }

    pub(crate) fn old_capacity(&self) -> usize {
        self.max.next_multiple_of(HUGE_PAGE) + 2 * self.eden_capacity()
    }

    /// The offset from the heap base at which the second survivor space ends.
    pub(crate) fn objects_end(&self) -> usize {
        let survivor_capacity = survivor_size(self.eden_capacity()).next_multiple_of(HUGE_PAGE);
        FIXED_SPACE.end + self.old_capacity() + self.eden_capacity() + 2 * survivor_capacity
    }

    /// With less free room than this, a program would do little but collect.
    fn reserve(&self) -> usize {
        (self.max / 64).max(SMALLEST_EDEN)
    }

    /// How many dead bytes a full collection may leave in the old space, to spare the moving of what lies behind.
    pub(crate) fn tolerated_gaps(&self, old_used: usize) -> usize {
        (self.max.saturating_sub(old_used) / 8).min(old_used / 32)
    }

    pub(crate) fn is_exhausted(&self, old_used: usize) -> bool {
        old_used + self.reserve() > self.max
    }
}

pub(crate) fn survivor_size(eden: usize) -> usize {
    eden / 4
}
