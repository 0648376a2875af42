//! Decides how large the generations are: small while that is cheap, and larger when collections take time.

use crate::limits::{Limits, MEGABYTE, SMALLEST_EDEN, survivor_size};
use std::time::{Duration, Instant};

/// Half as much would save a short program 10 MB, and cost it a collection.
const FIRST_EDEN: usize = 32 * MEGABYTE;
/// How far the old space grows before its first collection.
const FIRST_OLD: usize = 96 * MEGABYTE;
/// Eden doubles when young collections take more than this share of the time.
const TOLERATED_OVERHEAD: f64 = 0.03;
/// More memory has its price too, so collections must first have taken this long for each megabyte of eden.
const RENT: Duration = Duration::from_millis(1);
/// A program that has run this long is likely to earn back what its memory costs to set up.
const LASTING: Duration = Duration::from_secs(10);

/// Eden halves when a collection has more than this to copy for each of its threads.
const COPIED_PER_THREAD: usize = 48 * MEGABYTE;

pub struct Sizing {
    limits: Limits,
    wanted_eden: usize,
    /// The budgets until the next collection.
    pub eden: usize,
    pub old: usize,
    started: Instant,
    last_collection: Instant,
    /// What was in use after it, and whether it has added much to that.
    last_used: usize,
    is_growing: bool,
    /// How long the collections that took too large a share have taken since eden last grew.
    paid: Duration,
}

impl Sizing {
    pub fn new(limits: Limits) -> Self {
        let wanted_eden = limits.young.unwrap_or(FIRST_EDEN).min(limits.largest_eden());
        let now = Instant::now();
        let mut sizing = Self {
            limits,
            wanted_eden,
            eden: 0,
            old: 0,
            started: now,
            last_collection: now,
            last_used: 0,
            is_growing: false,
            paid: Duration::ZERO,
        };
        sizing.after_full(0);
        sizing
    }

    /// Forgets how large eden has had to be.
    pub fn start_over(&mut self) {
        self.wanted_eden = Self::new(self.limits).wanted_eden;
    }

    pub fn is_lasting(&self) -> bool {
        self.started.elapsed() > LASTING
    }

    /// How much the next young collection may keep young. Data that is being built up is not worth copying twice.
    pub fn survivor_room(&self) -> usize {
        if self.is_growing { self.eden / 16 } else { survivor_size(self.eden) }
    }

    /// `work` is the leading thread's processor time. Waiting for a processor is no reason for a larger eden.
    pub fn after_young(&mut self, work: Duration, used: usize, copied: usize) {
        let period = std::mem::replace(&mut self.last_collection, Instant::now()).elapsed();
        self.is_growing = used.saturating_sub(std::mem::replace(&mut self.last_used, used)).min(copied) > self.eden / 4;
        let most_copied = COPIED_PER_THREAD * (1 + self.limits.helpers(copied));
        let is_costly = work.as_secs_f64() > period.as_secs_f64() * TOLERATED_OVERHEAD;
        // A program that is building up its data gains from a larger eden only if that lives just longer than eden.
        let avoidable = if self.is_growing { work / 4 } else { work };
        self.paid = if is_costly { self.paid + avoidable } else { self.paid / 2 };
        if copied > most_copied && self.limits.young.is_none() {
            self.wanted_eden = (self.wanted_eden / 2).max(FIRST_EDEN).min(self.limits.largest_eden());
        } else if 2 * copied <= most_copied && self.paid > RENT * (self.wanted_eden / MEGABYTE) as u32 {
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
