//! What the collections so far have done, for the management interface.

use crate::locks::{Mutex, Rank};
use crate::metadata::Area;
use crate::vm;
use std::cell::Cell;
use std::collections::VecDeque;
use std::time::Duration;

/// The nursery, the old space, the metadata and the code.
pub const POOLS: usize = 4;
/// A listener that is further behind misses collections.
const MOST_UNREAD: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
}

#[derive(Clone, Copy)]
pub struct Report {
    pub is_full: bool,
    pub is_explicit: bool,
    /// Among the collections of its kind, from 1.
    pub number: u64,
    /// Since the VM started.
    pub times: [Duration; 2],
    pub before: [Usage; POOLS],
    pub after: [Usage; POOLS],
}

pub struct History {
    /// The latest young and the latest full collection.
    pub latest: [Option<Report>; 2],
    pub peaks: [Usage; POOLS],
    /// What a listener has yet to hear of, once there is one.
    pub unread: Option<VecDeque<Report>>,
}

pub static HISTORY: Mutex<History> =
    Mutex::new(Rank::Leaf, History { latest: [None; 2], peaks: [Usage { used: 0, committed: 0 }; _], unread: None });
/// Is set after each collection.
pub static COLLECTED: sys::futex::Event = sys::futex::Event::new();

thread_local! {
    /// Whether the program has asked for the collection that this thread runs.
    pub static IS_EXPLICIT: Cell<bool> = const { Cell::new(false) };
}

pub fn usage() -> [Usage; POOLS] {
    let (used, committed, metadata) = (vm().heap.used(), vm().heap.committed(), &vm().metadata);
    let generation = |index: usize| Usage { used: used[index], committed: committed[index].max(used[index]) };
    let areas = |areas: &[Area]| {
        let used: usize = areas.iter().map(|&area| metadata.size(area)).sum();
        Usage { used, committed: used.next_multiple_of(sys::memory::PAGE) }
    };
    [generation(0), generation(1), areas(&[Area::Constant, Area::Mutable, Area::Class]), areas(&[Area::Code])]
}

impl History {
    pub fn raise_peaks(&mut self, now: &[Usage; POOLS]) {
        for (peak, now) in self.peaks.iter_mut().zip(now) {
            *peak = Usage { used: peak.used.max(now.used), committed: peak.committed.max(now.committed) };
        }
    }
}

/// Notes a collection that has just ended.
pub(super) fn record(is_full: bool, duration: Duration, before: [Usage; POOLS]) {
    let (end, after) = (sys::time::monotonic() - vm().started, usage());
    let number = vm().heap.totals()[usize::from(is_full)].count;
    let times = [end.saturating_sub(duration), end];
    let report = Report { is_full, is_explicit: IS_EXPLICIT.get(), number, times, before, after };
    let mut history = HISTORY.lock();
    history.raise_peaks(&before);
    history.raise_peaks(&after);
    history.latest[usize::from(is_full)] = Some(report);
    if let Some(unread) = history.unread.as_mut().filter(|unread| unread.len() < MOST_UNREAD) {
        unread.push_back(report);
        COLLECTED.set();
    }
}
