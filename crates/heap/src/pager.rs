//! Has eden's pages ready before the program first reaches them, because faults can take half of a short run.
//!
//! Huge pages are usually the cheapest. But a virtual machine that returns its free memory to its host pays several
//! times more for them than for small ones, so the first that is slow ends their use, until the program has run
//! so long that it gains more from fewer misses in the TLB.

use crate::object::address;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use sys::memory::HUGE_PAGE;

/// Short enough that neither the end of the process nor a change of its mappings waits long for one.
const BATCH: usize = 256 << 10;
/// A program that allocates less is left to fault for itself.
const UNAIDED: usize = 4 * BATCH;
const LONGEST_LEAD: usize = 2 << 20;
/// About twice what the small pages in a huge one take.
const SLOW_HUGE_PAGE: Duration = Duration::from_micros(1200);
const STACK_SIZE: usize = 64 << 10;

/// Positions are offsets from the heap base.
pub struct Pager {
    start: usize,
    /// In batches, so that the thread can wait on it.
    wanted: AtomicU32,
    ready: AtomicUsize,
    has_started: AtomicBool,
    has_thread: AtomicBool,
    keeps_huge_pages: AtomicBool,
}

impl Pager {
    pub fn new(start: usize) -> Self {
        let (has_started, has_thread, keeps_huge_pages) = Default::default();
        Self { start, wanted: 0.into(), ready: (start + UNAIDED).into(), has_started, has_thread, keeps_huge_pages }
    }

    /// Told that untouched memory has been taken up to `top`, of an eden that ends at `limit`.
    pub fn follow(&'static self, top: usize, limit: usize, has_spare_processor: impl FnOnce() -> bool) {
        let used = top - self.start;
        if used < UNAIDED - BATCH {
            return;
        } else if !self.has_started.swap(true, Relaxed) && has_spare_processor() {
            self.has_thread.store(sys::thread::spawn(STACK_SIZE, Box::new(|| self.serve())).is_ok(), Relaxed);
        }
        let has_thread = self.has_thread.load(Relaxed);
        let lead = if has_thread { (used / 2).min(LONGEST_LEAD) } else { 0 };
        let wanted = ((top + lead).next_multiple_of(BATCH).min(limit) / BATCH) as u32;
        if self.wanted.fetch_max(wanted, Relaxed) < wanted {
            if has_thread { sys::futex::wake_all(&self.wanted) } else { self.catch_up(wanted) }
        }
    }

    /// Told that eden's pages from `kept` up have been given back.
    pub fn forget(&self, kept: usize) {
        self.wanted.fetch_min((kept / BATCH) as u32, Relaxed);
        self.ready.fetch_min(kept / BATCH * BATCH, Relaxed);
    }

    /// Stops judging huge pages, and says whether this is the first call.
    pub fn keep_huge_pages(&self) -> bool {
        !self.keeps_huge_pages.swap(true, Relaxed)
    }

    fn serve(&self) {
        sys::thread::set_name("Pronto pager");
        loop {
            let wanted = self.wanted.load(Relaxed);
            self.catch_up(wanted);
            sys::futex::wait_for_change(&self.wanted, wanted);
        }
    }

    fn catch_up(&self, wanted: u32) {
        let next = |ready: usize| Some(ready + BATCH).filter(|&end| end <= wanted as usize * BATCH);
        while let Ok(start) = self.ready.fetch_update(Relaxed, Relaxed, next) {
            if address(start).is_multiple_of(HUGE_PAGE)
                && touch(address(start)) > SLOW_HUGE_PAGE
                && !self.keeps_huge_pages.load(Relaxed)
            {
                sys::memory::give_up_huge_pages();
            }
            sys::memory::populate(address(start), BATCH, true);
        }
    }
}

/// Faults a page in, and says how long that took. Unlike `populate`, it holds no lock on all the process's mappings.
fn touch(address: usize) -> Duration {
    let before = sys::time::of_this_thread();
    // SAFETY: eden is mapped, and the word keeps whatever value another thread gives it.
    _ = unsafe { AtomicU32::from_ptr(address as *mut u32) }.compare_exchange(0, 0, Relaxed, Relaxed);
    sys::time::of_this_thread() - before
}
