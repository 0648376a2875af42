//! Who owns an inflated monitor, and how it passes from thread to thread without a wake-up being lost.
//!
//! A contender joins the queue and then tries again; an owner lets go and then looks at the queue. So one of the two
//! always sees the other. Threads are known by their lock ids.

use super::waiters::{Queue, Waiter};
use crate::locks::{AtomicU32, AtomicU64, Mutex, Rank};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

pub(super) const FREE: u64 = 0;

#[derive(Default)]
struct Queues {
    entering: Queue,
    waiting: Queue,
    /// A platform thread that has been woken, and has not tried again yet. Until then, waking more gains nothing.
    heir: Option<u64>,
}

#[repr(C)]
pub(super) struct Ownership {
    pub owner: AtomicU64,
    /// The length of `entering`, or 0 while there is an heir, for the owner to read without the lock.
    pub contenders: AtomicU32,
    queues: Mutex<Queues>,
}

impl Ownership {
    pub fn new(owner: u64) -> Self {
        Self { owner: owner.into(), contenders: 0.into(), queues: Mutex::new(Rank::MonitorQueue, Queues::default()) }
    }

    pub fn owner(&self) -> u64 {
        self.owner.load(Relaxed)
    }

    /// For the thread that already owns it under another id.
    pub fn rename_owner(&self, id: u64) {
        self.owner.store(id, Relaxed);
    }

    pub fn try_acquire(&self, id: u64) -> bool {
        self.owner.load(SeqCst) == FREE && self.owner.compare_exchange(FREE, id, SeqCst, Relaxed).is_ok()
    }

    fn edit_queues<R>(&self, edit: impl FnOnce(&mut Queues) -> R) -> R {
        let mut queues = self.queues.lock();
        let result = edit(&mut queues);
        self.contenders.store(if queues.heir.is_some() { 0 } else { queues.entering.len() as u32 }, SeqCst);
        result
    }

    pub fn release(&self) {
        self.owner.store(FREE, SeqCst);
        if self.contenders.load(SeqCst) > 0 {
            let woken = self.edit_queues(|Queues { entering, heir, .. }| {
                // An unmounted thread needs a carrier, and all of those may be pinned in this very queue.
                let woken = [entering.pop_overtaken_platform(), entering.pop()];
                if let [None, Some((id, Waiter::Platform(_)))] = woken {
                    *heir = Some(id);
                }
                woken
            });
            woken.into_iter().flatten().for_each(|(_, waiter)| match waiter {
                Waiter::Platform(thread) => thread.wakeup.set(),
                Waiter::Virtual(unmounted) => unmounted.unblock(),
            });
        }
    }

    /// Takes the monitor, or leaves the waiter queued so that a release will wake it to try again.
    pub fn acquire_or_queue(&self, id: u64, waiter: &Waiter) -> bool {
        let is_taken = self.try_acquire(id) || {
            self.edit_queues(|queues| {
                queues.heir.take_if(|heir| *heir == id);
                if !queues.entering.contains(id) {
                    queues.entering.push(id, waiter.clone());
                }
            });
            self.try_acquire(id)
        };
        if is_taken {
            self.leave_queue(id);
        }
        is_taken
    }

    /// For a thread that has taken the monitor, and may have been queued.
    pub fn leave_queue(&self, id: u64) {
        self.edit_queues(|queues| {
            queues.heir.take_if(|heir| *heir == id);
            queues.entering.remove(id);
        });
    }

    /// Joins the wait set and releases the monitor.
    pub fn begin_wait(&self, id: u64, waiter: Waiter) {
        self.edit_queues(|queues| queues.waiting.push(id, waiter));
        self.release();
    }

    /// Leaves the wait set, and says whether a notification had already taken the thread out.
    pub fn end_wait(&self, id: u64) -> bool {
        self.edit_queues(|queues| queues.waiting.remove(id)).is_none()
    }

    /// Moves up to `count` threads from the wait set to the queue. They are not woken until a release.
    pub fn notify(&self, count: usize, tell: impl Fn(&Waiter)) {
        self.edit_queues(|Queues { entering, waiting, .. }| {
            for (id, waiter) in std::iter::from_fn(|| waiting.pop()).take(count) {
                tell(&waiter);
                entering.push(id, waiter);
            }
        });
    }

    pub fn is_awaited_by(&self, id: u64) -> bool {
        let queues = self.queues.lock();
        queues.entering.contains(id) || queues.waiting.contains(id)
    }
}
