//! The threads of one collection, and how they share the objects that are yet to be scanned.
//!
//! Each keeps its own stack, and gives half of it away only when another has run dry. So sharing costs nothing while
//! everybody has work. The threads live for one collection, which is long if it has called for them.

use crate::Object;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const STACK_SIZE: usize = 256 << 10;

/// Runs `lead` here and `help` on up to `helpers` other threads, and returns all their results, the leader's first.
pub fn together<R: Send>(helpers: usize, lead: impl FnOnce() -> R, help: impl Fn() -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        // If the system has no thread to give, the others do its part.
        let start = |_| std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, &help).ok();
        let others: Vec<_> = (0..helpers).filter_map(start).collect();
        std::iter::once(lead()).chain(others.into_iter().filter_map(|other| other.join().ok())).collect()
    })
}

/// For a wait on another member, which is short unless that has no processor.
pub fn wait_until(is_done: impl Fn() -> bool) {
    while !is_done() {
        std::thread::yield_now();
    }
}

#[derive(Default)]
struct Pool {
    batches: Vec<Vec<Object>>,
    /// How many members have work, or may yet find some.
    busy: usize,
}

#[derive(Default)]
pub struct Team {
    pool: Mutex<Pool>,
    /// How many members are waiting, less the batches that are there for them.
    wanted: AtomicUsize,
}

impl Team {
    /// As [`together`]. Each member must end by working through [`Self::batches`].
    pub fn run<R: Send>(&self, helpers: usize, lead: impl FnOnce() -> R, help: impl Fn() -> R + Sync) -> Vec<R> {
        self.pool.lock().busy = 1;
        let join = || {
            self.pool.lock().busy += 1;
            help()
        };
        together(helpers, lead, join)
    }

    /// Gives away the older half of a stack if somebody is waiting.
    #[inline]
    pub fn offer(&self, stack: &mut Vec<Object>) {
        if self.wanted.load(Relaxed) != 0 && stack.len() > 1 {
            self.give(stack);
        }
    }

    #[cold]
    fn give(&self, stack: &mut Vec<Object>) {
        if self.wanted.fetch_update(Relaxed, Relaxed, |wanted| wanted.checked_sub(1)).is_ok() {
            self.pool.lock().batches.push(stack.drain(..stack.len() / 2).collect());
        }
    }

    /// A member's own stack, and then what it gets from the others, until everybody is done.
    pub fn batches(&self, own: Vec<Object>) -> impl Iterator<Item = Vec<Object>> {
        std::iter::once(own).chain(std::iter::from_fn(|| self.take()))
    }

    fn take(&self) -> Option<Vec<Object>> {
        self.pool.lock().busy -= 1;
        self.wanted.fetch_add(1, Relaxed);
        loop {
            let mut pool = self.pool.lock();
            if let Some(batch) = pool.batches.pop() {
                pool.busy += 1;
                return Some(batch);
            } else if pool.busy == 0 {
                self.wanted.fetch_sub(1, Relaxed);
                return None;
            }
            drop(pool);
            std::thread::yield_now();
        }
    }
}
