//! A range of the heap that is filled by bumping a pointer.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// All positions are offsets from the heap base.
pub struct Space {
    pub start: usize,
    pub end: usize,
    top: AtomicUsize,
    /// Where the program's allocation stops. The collector may go further.
    limit: AtomicUsize,
}

impl Space {
    pub fn new(Range { start, end }: Range<usize>) -> Self {
        Self { start, end, top: start.into(), limit: end.into() }
    }

    pub fn take(&self, size: usize) -> Option<usize> {
        let limit = self.limit.load(Relaxed);
        self.top.fetch_update(Relaxed, Relaxed, |top| Some(top + size).filter(|&next| next <= limit)).ok()
    }

    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    pub fn set_top(&self, top: usize) {
        self.top.store(top, Relaxed);
    }

    pub fn occupied(&self) -> Range<usize> {
        self.start..self.top()
    }

    pub fn used(&self) -> usize {
        self.top() - self.start
    }

    pub fn budget(&self) -> usize {
        self.limit.load(Relaxed) - self.start
    }

    pub fn set_budget(&self, size: usize) {
        self.limit.store((self.start + size).min(self.end), Relaxed);
    }
}
