//! The queues of a monitor. One may hold a million virtual threads, so their usual operations scan nothing.

use crate::thread::ThreadRecord;
use crate::thread::virtual_threads::Unmounted;
use hashbrown::HashSet;
use std::collections::VecDeque;

/// A thread in one of a monitor's queues.
#[derive(Clone)]
pub(crate) enum Waiter {
    Platform(&'static ThreadRecord),
    Virtual(Unmounted),
}

/// Threads in the order of their arrival, each with its lock id.
#[derive(Default)]
pub(super) struct Queue {
    entries: VecDeque<(u64, Waiter)>,
    /// The ids of the entries that are virtual. The others are no more than there are system threads.
    unmounted: HashSet<u64>,
    platform: Vec<u64>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn contains(&self, id: u64) -> bool {
        self.platform.contains(&id) || self.unmounted.contains(&id)
    }

    pub fn push(&mut self, id: u64, waiter: Waiter) {
        match waiter {
            Waiter::Platform(_) => self.platform.push(id),
            Waiter::Virtual(_) => _ = self.unmounted.insert(id),
        }
        self.entries.push_back((id, waiter));
    }

    fn take(&mut self, index: usize) -> Option<(u64, Waiter)> {
        self.entries.remove(index).inspect(|(id, waiter)| match waiter {
            Waiter::Platform(_) => self.platform.retain(|other| other != id),
            Waiter::Virtual(_) => _ = self.unmounted.remove(id),
        })
    }

    pub fn pop(&mut self) -> Option<(u64, Waiter)> {
        self.take(0)
    }

    /// Takes the first platform thread, unless it is first of all.
    pub fn pop_overtaken_platform(&mut self) -> Option<(u64, Waiter)> {
        let first = *self.platform.first()?;
        self.entries.front().filter(|(id, _)| *id != first)?;
        self.remove(first)
    }

    /// A thread that leaves out of turn has mostly just come, or waited longest.
    pub fn remove(&mut self, id: u64) -> Option<(u64, Waiter)> {
        let mut from_both_ends = (0..self.len()).flat_map(|index| [index, self.len() - 1 - index]);
        let index = self.contains(id).then(|| from_both_ends.find(|&index| self.entries[index].0 == id))??;
        self.take(index)
    }
}
