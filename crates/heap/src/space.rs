//! A range of the heap that is filled by bumping a pointer.

use crate::address;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use sys::memory::HUGE_PAGE;

/// All positions are offsets from the heap base.
pub struct Space {
    pub start: usize,
    pub end: usize,
    top: AtomicUsize,
    /// Where the program's allocation stops. The collector may go further.
    limit: AtomicUsize,
    /// Memory that is above both this and the top is zero, and takes no room.
    touched: AtomicUsize,
}

impl Space {
    pub fn new(Range { start, end }: Range<usize>) -> Self {
        Self { start, end, top: start.into(), limit: end.into(), touched: start.into() }
    }

    pub fn take(&self, size: usize) -> Option<usize> {
        let limit = self.limit.load(Relaxed);
        self.top.fetch_update(Relaxed, Relaxed, |top| Some(top + size).filter(|&next| next <= limit)).ok()
    }

    pub fn take_zeroed(&self, size: usize) -> Option<usize> {
        let start = self.take(size)?;
        // SAFETY: the range was just taken, so it is this thread's alone.
        unsafe { std::ptr::write_bytes(address(start) as *mut u8, 0, self.touched().saturating_sub(start).min(size)) };
        Some(start)
    }

    pub fn touched(&self) -> usize {
        self.touched.load(Relaxed)
    }

    pub fn resident_size(&self) -> usize {
        self.touched().max(self.top()) - self.start
    }

    /// Gives back the pages beyond this size that hold no object, and returns where they start. The world is stopped.
    pub fn release_beyond(&self, size: usize) -> usize {
        let kept = (self.start + size).max(self.top()).next_multiple_of(HUGE_PAGE);
        let end = self.touched.fetch_min(kept, Relaxed).next_multiple_of(HUGE_PAGE);
        if end > kept {
            // SAFETY: nothing lives above the top.
            unsafe { sys::memory::discard(address(kept), end - kept) };
        }
        kept
    }

    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }

    pub fn set_top(&self, top: usize) {
        self.touched.fetch_max(self.top.swap(top, Relaxed), Relaxed);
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
