//! Decides how large the generations are: small while that is cheap, and larger when collections take time.

use abi::object::HEAP_SPAN;
use std::time::{Duration, Instant};
use sys::memory::HUGE_PAGE;

const MEGABYTE: usize = 1 << 20;
/// Half as much would save a short program 10 MB, and cost it a collection.
const FIRST_EDEN: usize = 32 * MEGABYTE;
const SMALLEST_EDEN: usize = MEGABYTE / 4;
const LARGEST_EDEN: usize = 512 * MEGABYTE;
/// How far the old space grows before its first collection.
const FIRST_OLD: usize = 96 * MEGABYTE;
/// Eden doubles when young collections take more than this share of the time.
const TOLERATED_OVERHEAD: f64 = 0.03;
/// More memory has its price too, so collections must first have taken this long for each megabyte of eden.
const RENT: Duration = Duration::from_millis(1);
/// While much survives, eden doubles only after so many collections, in case that lives just longer than eden lasts.
const PATIENCE: u32 = 4;

/// Eden halves when a collection has more than this to copy for each of its threads.
const COPIED_PER_THREAD: usize = 48 * MEGABYTE;

/// What is left of the span of a compressed reference.
pub const LARGEST_HEAP: usize = 28 << 30;
const _: () = assert!(crate::FIXED_SPACE.end + LARGEST_HEAP + 5 * (LARGEST_EDEN + HUGE_PAGE) <= HEAP_SPAN);

/// Less work than this does not pay for a thread.
const BYTES_PER_HELPER: usize = MEGABYTE / 2;
const MOST_HELPERS: usize = 7;

#[derive(Clone, Copy)]
pub struct Limits {
    pub(crate) max: usize,
    initial: usize,
    young: Option<usize>,
    largest_young: usize,
    pub(crate) verify: bool,
    /// Counts the processors, which takes too long to do for a program that never collects.
    processors: fn() -> u32,
}

impl Limits {
    /// Lowers `max` to what compressed references can reach. With `verify`, each collection checks the heap.
    pub fn new(initial: usize, max: usize, young: Option<usize>, verify: bool, processors: fn() -> u32) -> Self {
        let max = max.clamp(HUGE_PAGE, LARGEST_HEAP);
        Self { max, initial: initial.min(max), young, largest_young: LARGEST_EDEN, verify, processors }
    }

    /// Makes do with about this many bytes of addresses: by a smaller nursery, and then, if it may, a smaller heap.
    pub fn within(self, addresses: usize, may_lower_max: bool) -> Self {
        if self.old_capacity() + 3 * self.nursery_capacity() <= addresses {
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

    fn largest_eden(&self) -> usize {
        self.young.unwrap_or(self.max / 3).min(self.largest_young).max(SMALLEST_EDEN).min(self.max / 2)
    }

    pub(crate) fn nursery_capacity(&self) -> usize {
        self.largest_eden().next_multiple_of(HUGE_PAGE) + HUGE_PAGE
    }

    pub(crate) fn old_capacity(&self) -> usize {
        self.max.next_multiple_of(HUGE_PAGE) + 2 * self.nursery_capacity()
    }

    /// With less free room than this, a program would do little but collect.
    fn reserve(&self) -> usize {
        (self.max / 64).max(SMALLEST_EDEN)
    }

    pub(crate) fn is_exhausted(&self, old_used: usize) -> bool {
        old_used + self.reserve() > self.max
    }
}

pub fn survivor_size(eden: usize) -> usize {
    eden / 4
}

pub struct Sizing {
    limits: Limits,
    wanted_eden: usize,
    /// The budgets until the next collection.
    pub eden: usize,
    pub old: usize,
    last_collection: Instant,
    /// What was in use after it, and how many in a row have added much to that.
    last_used: usize,
    growing_streak: u32,
    /// How long the collections that took too large a share have taken since eden last grew.
    paid: Duration,
}

impl Sizing {
    pub fn new(limits: Limits) -> Self {
        let wanted_eden = limits.young.unwrap_or(FIRST_EDEN).min(limits.largest_eden());
        let mut sizing = Self {
            limits,
            wanted_eden,
            eden: 0,
            old: 0,
            last_collection: Instant::now(),
            last_used: 0,
            growing_streak: 0,
            paid: Duration::ZERO,
        };
        sizing.after_full(0);
        sizing
    }

    /// Forgets how large eden has had to be.
    pub fn start_over(&mut self) {
        self.wanted_eden = Self::new(self.limits).wanted_eden;
    }

    /// How much the next young collection may keep young.
    pub fn survivor_room(&self) -> usize {
        if self.growing_streak > 0 { self.eden / 16 } else { survivor_size(self.eden) }
    }

    /// `work` is the leading thread's processor time. Waiting for a processor is no reason for a larger eden.
    pub fn after_young(&mut self, work: Duration, used: usize, copied: usize) {
        let period = std::mem::replace(&mut self.last_collection, Instant::now()).elapsed();
        // A program that is building up its data gains nothing from a larger eden, or from copying that twice.
        let is_growing = used.saturating_sub(std::mem::replace(&mut self.last_used, used)).min(copied) > self.eden / 4;
        self.growing_streak = if is_growing { self.growing_streak + 1 } else { 0 };
        let most_copied = COPIED_PER_THREAD * (1 + self.limits.helpers(copied));
        let may_help = self.growing_streak.is_multiple_of(PATIENCE) && 2 * copied <= most_copied;
        let is_costly = work.as_secs_f64() > period.as_secs_f64() * TOLERATED_OVERHEAD;
        self.paid = if is_costly { self.paid + work } else { self.paid / 2 };
        if copied > most_copied && self.limits.young.is_none() {
            self.wanted_eden = (self.wanted_eden / 2).max(FIRST_EDEN).min(self.limits.largest_eden());
        } else if may_help && self.paid > RENT * (self.wanted_eden / MEGABYTE) as u32 {
            self.paid = Duration::ZERO;
            self.wanted_eden = (2 * self.wanted_eden).min(self.limits.largest_eden());
        }
        self.fit_eden(used);
    }

    pub fn after_full(&mut self, live: usize) {
        let Limits { max, initial, .. } = self.limits;
        self.last_used = live;
        let wanted = (2 * live + self.wanted_eden).max(FIRST_OLD).max(initial);
        // Part of the free room stays with eden, which would otherwise shrink to nothing before each full collection.
        self.old = wanted.min(max - max.saturating_sub(live) / 4);
        self.fit_eden(live);
    }

    /// Grows the old space for one large object, if the heap limit allows.
    pub fn make_room(&mut self, old_used: usize, size: usize) -> bool {
        let fits = !self.limits.is_exhausted(old_used + size);
        if fits {
            self.after_full(old_used + size);
        }
        fits
    }

    fn fit_eden(&mut self, used: usize) {
        // The copies need room as well as eden.
        self.eden = self.wanted_eden.min(self.limits.max.saturating_sub(used) / 2).max(SMALLEST_EDEN);
    }

    /// How long an unused soft reference is kept: a second for each free megabyte.
    pub fn soft_lifetime_millis(&self, old_used: usize) -> i64 {
        (self.limits.max.saturating_sub(old_used) / MEGABYTE * 1000) as i64
    }
}
