//! The VM's internal locks, and the order in which a thread may take them.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
/// The protocols that are model-checked take their atomics from here, where the checker can put its own.
pub use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// A thread may take only a lock that is later in this list than any it holds.
/// Only `Threads` may be held across a safepoint, and it is taken inside [`crate::Thread::blocking`].
#[derive(Clone, Copy, Debug)]
pub enum Rank {
    Threads,
    Agents,
    Tiers,
    Definition,
    Constraints,
    Monitors,
    MonitorQueue,
    Strings,
    Handles,
    Cells,
    Metadata,
    /// Nothing else is taken under it.
    Leaf,
}

thread_local! {
    static HELD: Cell<u32> = const { Cell::new(0) };
}

pub struct Mutex<T> {
    rank: Rank,
    inner: parking_lot::Mutex<T>,
}

pub struct Guard<'a, T> {
    rank: Rank,
    inner: parking_lot::MutexGuard<'a, T>,
}

impl<T> Mutex<T> {
    pub const fn new(rank: Rank, value: T) -> Self {
        Self { rank, inner: parking_lot::Mutex::new(value) }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        if cfg!(debug_assertions) {
            let held = HELD.replace(HELD.get() | 1 << self.rank as u32);
            assert!(held >> self.rank as u32 == 0, "{:?} taken out of order", self.rank);
        }
        Guard { rank: self.rank, inner: self.inner.lock() }
    }
}

impl<T> Guard<'_, T> {
    pub fn wait_while(&mut self, changed: &parking_lot::Condvar, condition: impl FnMut(&mut T) -> bool) {
        changed.wait_while(&mut self.inner, condition);
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            HELD.set(HELD.get() & !(1 << self.rank as u32));
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}
