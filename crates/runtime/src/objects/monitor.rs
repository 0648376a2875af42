//! Java monitors.
//!
//! An uncontended lock is two header bits and an entry in its owner's lock stack. Contention or waiting inflates it
//! into a [`Monitor`].

mod table;

pub(super) use table::{after_collection, before_collection, visit_roots};
pub(crate) use table::{awaited_by, owned, release_all};

use super::ownership::{FREE, Ownership};
use super::waiters::Waiter;
use crate::execution::debugging::{self, News};
use crate::metadata::record_identity;
use crate::thread::{Status, ThreadRecord};
use crate::{Local, Raw, Result, Thread, errors, vm};
use abi::object::{INFLATED, LOCK_MASK, STACK_LOCKED, UNLOCKED};
use abi::{LOCK_STACK_CAPACITY, MonitorHead};
use heap::Slot;
use std::mem::offset_of;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// The owner inflated nothing itself, and still lists the object in its lock stack.
const ANONYMOUS: u64 = u64::MAX;
const SPINS: u32 = 100;
/// The pauses before each attempt to take a monitor. Meanwhile its owner has the line of memory to itself.
const BACK_OFF: [u32; 4] = [16, 32, 64, 128];
/// How long a thread that has handed a monitor over looks out for the answer before it sleeps.
const ANSWER_TIME: Duration = Duration::from_micros(40);
/// At most so many waits sleep at once after an answer has failed to come in time.
const LONGEST_DOUBT: u32 = 256;

#[repr(C)]
pub struct Monitor {
    object: AtomicU32,
    recursions: AtomicU32,
    ownership: Ownership,
    /// How many more waits sleep at once, and how many did so last time.
    doubts: [AtomicU32; 2],
    /// The threads that will need this record after a safepoint.
    users: AtomicU32,
}

record_identity!(Monitor);

const _: () = assert!(
    offset_of!(Monitor, object) == offset_of!(MonitorHead, object)
        && offset_of!(Monitor, recursions) == offset_of!(MonitorHead, recursions)
        && offset_of!(Monitor, ownership.owner) == offset_of!(MonitorHead, owner)
        && offset_of!(Monitor, ownership.contenders) == offset_of!(MonitorHead, contenders)
);

fn lock_bits(object: Raw) -> u32 {
    object.object().header().load(SeqCst) & LOCK_MASK
}

fn change_lock_bits(object: Raw, from: u32, to: u32) -> bool {
    let rest = object.object().header().load(Relaxed) & !LOCK_MASK;
    object.object().header().compare_exchange(rest | from, rest | to, SeqCst, Relaxed).is_ok()
}

impl ThreadRecord {
    pub(crate) fn stack_locks(&self) -> &[Slot] {
        &self.head.lock_stack[..self.head.lock_depth.get() as usize]
    }

    /// Removes an object from the lock stack, and returns how often it was there.
    fn remove_stack_locks(&self, object: Raw) -> u32 {
        let (locks, mut kept) = (self.stack_locks(), 0);
        for bits in locks.iter().map(Slot::get).filter(|&bits| bits != object.bits()) {
            locks[kept].set(bits);
            kept += 1;
        }
        self.head.lock_depth.replace(kept as u32) - kept as u32
    }

    fn count_inflated_entries(&self, change: i32) {
        self.head.inflated_entries.set(self.head.inflated_entries.get().wrapping_add_signed(change));
    }

    /// Empties the lock stack, whose entries belong to whoever has the current lock id.
    pub(crate) fn inflate_stack_locks(&self) {
        // SAFETY: the collector keeps the lock stack current.
        while let Some(object) = self.stack_locks().first().and_then(|lock| unsafe { Raw::from_bits(lock.get()) }) {
            self.inflate(object);
        }
    }

    /// The object's monitor, with this thread's stack locks on it moved over. It is valid until the next safepoint.
    pub(crate) fn inflate(&self, object: Raw) -> &'static Monitor {
        // SAFETY: only a collection frees a monitor, and it clears this address.
        let last = unsafe { (self.head.last_monitor.get() as *const Monitor).as_ref() };
        let monitor =
            last.filter(|monitor| monitor.object.load(Relaxed) == object.bits()).unwrap_or_else(|| table::find(object));
        self.head.last_monitor.set(std::ptr::from_ref(monitor) as usize);
        if monitor.ownership.owner() == ANONYMOUS
            && let count @ 1.. = self.remove_stack_locks(object)
        {
            self.count_inflated_entries(count as i32);
            monitor.recursions.store(count - 1, Relaxed);
            monitor.ownership.rename_owner(self.head.lock_id.get());
        }
        monitor
    }

    pub fn holds_lock(&self, object: Raw) -> bool {
        match lock_bits(object) {
            INFLATED => self.inflate(object).ownership.owner() == self.head.lock_id.get(),
            _ => self.stack_locks().iter().any(|lock| lock.get() == object.bits()),
        }
    }

    /// Takes the lock if that needs no blocking. Otherwise returns the monitor to block on.
    pub(crate) fn try_lock(&self, object: Raw) -> Option<&'static Monitor> {
        let depth = self.head.lock_depth.get() as usize;
        for _ in 0..if depth < LOCK_STACK_CAPACITY { SPINS } else { 0 } {
            if change_lock_bits(object, UNLOCKED, STACK_LOCKED) {
                self.head.lock_stack[depth].set(object.bits());
                self.head.lock_depth.set(depth as u32 + 1);
                return None;
            } else if lock_bits(object) == INFLATED || self.holds_lock(object) {
                break;
            }
            std::hint::spin_loop();
        }
        let (monitor, id) = (self.inflate(object), self.head.lock_id.get());
        self.count_inflated_entries(1);
        if monitor.ownership.owner() == id {
            monitor.recursions.fetch_add(1, Relaxed);
            return None;
        }
        let is_taken = [0].into_iter().chain(BACK_OFF).any(|pauses| {
            (0..pauses).for_each(|_| std::hint::spin_loop());
            monitor.ownership.try_acquire(id)
        });
        (!is_taken).then_some(monitor)
    }

    /// Says whether this thread held the lock.
    pub fn try_unlock(&self, object: Raw) -> bool {
        let locks = self.stack_locks();
        let count = locks.iter().filter(|lock| lock.get() == object.bits()).count();
        if count == 1 && change_lock_bits(object, STACK_LOCKED, UNLOCKED) {
            self.remove_stack_locks(object);
            return true;
        } else if !self.holds_lock(object) {
            return false;
        }
        let monitor = self.inflate(object);
        self.count_inflated_entries(-1);
        match monitor.recursions.load(Relaxed) {
            0 => monitor.ownership.release(),
            count => monitor.recursions.store(count - 1, Relaxed),
        }
        true
    }
}

impl Monitor {
    /// The caller holds the object's shard, so whoever sees the new lock bits finds the monitor.
    fn inflating(object: Raw) -> Box<Self> {
        let owner = loop {
            let bits = lock_bits(object);
            if change_lock_bits(object, bits, INFLATED) {
                break if bits == UNLOCKED { FREE } else { ANONYMOUS };
            }
        };
        Box::new(Self {
            object: object.bits().into(),
            ownership: Ownership::new(owner),
            recursions: 0.into(),
            doubts: Default::default(),
            users: 0.into(),
        })
    }

    pub fn object<'t>(&self, thread: &'t Thread) -> Option<Raw<'t>> {
        thread.read_cell(&self.object)
    }

    /// Keeps the record from being freed until [`Self::enter_or_queue`] succeeds.
    pub(crate) fn retain(&self) {
        self.users.fetch_add(1, Relaxed);
    }

    /// Takes the monitor, or leaves the waiter queued so that a release will wake it to try again.
    pub(crate) fn enter_or_queue(&self, id: u64, waiter: &Waiter, recursions: u32) -> bool {
        let is_taken = self.ownership.acquire_or_queue(id, waiter);
        if is_taken {
            self.finish_entry(recursions);
        }
        is_taken
    }

    fn finish_entry(&self, recursions: u32) {
        self.recursions.store(recursions, Relaxed);
        self.users.fetch_sub(1, Relaxed);
    }

    /// Blocks the carrier until it has the monitor, which has been retained.
    pub(crate) fn enter_blocking(&'static self, thread: &mut Thread, recursions: u32) {
        if debugging::holding(thread).is_none() && self.ownership.try_acquire(thread.head.lock_id.get()) {
            self.ownership.leave_queue(thread.head.lock_id.get());
            self.finish_entry(recursions);
        } else {
            self.contend(thread, recursions);
        }
    }

    fn contend(&'static self, thread: &mut Thread, recursions: u32) {
        let record = thread.record();
        record.blocked_on.set(Some(self));
        thread.with_status(Status::Blocked, |thread| {
            loop {
                while !self.enter_or_queue(record.head.lock_id.get(), &Waiter::Platform(record), recursions) {
                    thread.blocking(|| record.wakeup.wait(None));
                }
                // The threads that a debugger lets run may need the monitor again.
                let Some(debugger) = debugging::holding(thread) else { break };
                self.retain();
                self.recursions.store(0, Relaxed);
                self.ownership.release();
                debugger.await_resumption(thread);
            }
        });
        record.blocked_on.set(None);
    }

    /// Joins the wait set and releases the monitor fully. Returns the recursion count to restore.
    pub(crate) fn begin_wait(&self, id: u64, waiter: Waiter) -> u32 {
        self.retain();
        let recursions = self.recursions.swap(0, Relaxed);
        self.ownership.begin_wait(id, waiter);
        recursions
    }

    /// Threads that take turns are quickest if neither sleeps. Each miss doubles the waits that do not try this.
    fn await_answer(&self, waiter: &ThreadRecord) {
        static IS_ALONE: LazyLock<bool> = LazyLock::new(|| vm().processors() < 2);
        let [left, last] = &self.doubts;
        if left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() || *IS_ALONE {
            return;
        }
        let start = Instant::now();
        while !waiter.notified.load(SeqCst) || self.ownership.owner() != FREE {
            if start.elapsed() > ANSWER_TIME {
                let doubts = (2 * last.load(Relaxed) + 1).min(LONGEST_DOUBT);
                return [left, last].into_iter().for_each(|count| count.store(doubts, Relaxed));
            }
            std::hint::spin_loop();
        }
        last.store(0, Relaxed);
    }

    /// Leaves the wait set, and says whether a notification had already taken the thread out.
    pub(crate) fn end_wait(&self, id: u64) -> bool {
        self.ownership.end_wait(id)
    }

    /// The lock id of the owner, unless it is free or still stack-locked.
    pub fn owner(&self) -> Option<u64> {
        Some(self.ownership.owner()).filter(|owner| ![FREE, ANONYMOUS].contains(owner))
    }
}

impl<'s> Thread<'s> {
    pub fn lock(&mut self, object: Local) {
        if let Some(monitor) = self.try_lock(object.raw(self)) {
            monitor.retain();
            monitor.enter_blocking(self, 0);
        }
    }

    pub fn unlock(&mut self, object: Local) -> Result<()> {
        if self.try_unlock(object.raw(self)) { Ok(()) } else { Err(self.not_owner()) }
    }

    /// Runs `body` as a `synchronized` block would.
    pub fn synchronized<R>(&mut self, object: Local, body: impl FnOnce(&mut Self) -> R) -> R {
        self.lock(object);
        let result = body(self);
        self.try_unlock(object.raw(self));
        result
    }

    pub(crate) fn not_owner(&mut self) -> crate::Thrown {
        self.throw(errors::ILLEGAL_MONITOR_STATE, "current thread is not owner")
    }

    /// Makes the checks that come before a wait.
    pub(crate) fn monitor_to_wait_on(&mut self, object: Local) -> Result<&'static Monitor> {
        if !self.holds_lock(object.raw(self)) {
            return Err(self.not_owner());
        } else if self.take_interrupt() {
            return Err(self.throw_bare(errors::INTERRUPTED));
        }
        Ok(self.inflate(object.raw(self)))
    }

    pub fn wait(&mut self, object: Local, timeout: Option<Duration>) -> Result<()> {
        self.tell(News::Waiting(object, timeout));
        let (monitor, record) = (self.monitor_to_wait_on(object)?, self.record());
        let (id, deadline) =
            (record.head.lock_id.get(), timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        record.notified.store(false, SeqCst);
        record.blocked_on.set(Some(monitor));
        let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
        let recursions = self.with_status(status, |thread| {
            let hands_over = monitor.ownership.contenders.load(Relaxed) > 0;
            let recursions = monitor.begin_wait(id, Waiter::Platform(record));
            if hands_over {
                monitor.await_answer(record);
            }
            thread.sleep_until(deadline, || record.notified.load(SeqCst));
            recursions
        });
        let was_notified = monitor.end_wait(id);
        record.blocked_on.set(None);
        // A notification has made the thread count as blocked.
        if was_notified {
            monitor.contend(self, recursions)
        } else {
            monitor.enter_blocking(self, recursions)
        }
        self.conclude_wait(monitor, was_notified)
    }

    /// The thread has the monitor again.
    pub(crate) fn conclude_wait(&mut self, monitor: &Monitor, was_notified: bool) -> Result<()> {
        let is_interrupted = !was_notified && self.take_interrupt();
        self.tell_about(monitor, |object| News::Waited { object, timed_out: !was_notified && !is_interrupted });
        if is_interrupted { Err(self.throw_bare(errors::INTERRUPTED)) } else { Ok(()) }
    }

    /// The monitor is owned or retained.
    pub(crate) fn tell_about(&mut self, monitor: &Monitor, news: impl FnOnce(Local<'s>) -> News<'s>) {
        if let Some(object) = debugging::debugger().and_then(|_| self.keep(monitor.object(self))) {
            self.tell(news(object));
        }
    }

    pub fn notify(&mut self, object: Local, all: bool) -> Result<()> {
        if self.try_notify(object.raw(self), all) { Ok(()) } else { Err(self.not_owner()) }
    }
}

impl ThreadRecord {
    /// Says whether this thread holds the lock. A notified thread is not woken until the monitor is released.
    pub(crate) fn try_notify(&self, object: Raw, all: bool) -> bool {
        let holds = self.holds_lock(object);
        if holds && lock_bits(object) == INFLATED {
            self.inflate(object).ownership.notify(if all { usize::MAX } else { 1 }, |waiter| match waiter {
                Waiter::Platform(thread) => {
                    // SAFETY: this thread is running, so the other's reference is current.
                    let carrier = unsafe { Raw::from_bits(thread.head.carrier_thread.get()) };
                    carrier.inspect(|&carrier| Status::Blocked.give_to(carrier));
                    thread.notified.store(true, SeqCst);
                }
                Waiter::Virtual(unmounted) => unmounted.notify(),
            });
        }
        holds
    }
}
