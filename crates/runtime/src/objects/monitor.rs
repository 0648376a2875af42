//! Java monitors.
//!
//! An uncontended lock is two header bits and an entry in its owner's lock stack. Contention or waiting inflates it
//! into a [`Monitor`], found in a table by the object's reference. Each collection rebuilds the table, and drops the
//! monitors that have become idle.

use super::ownership::{FREE, Ownership};
use super::waiters::Waiter;
use crate::execution::debugging::{self, News};
use crate::locks::{Mutex, Rank};
use crate::metadata::record_identity;
use crate::thread::safepoint::World;
use crate::thread::{Status, ThreadRecord};
use crate::{Local, Raw, Result, Thread, errors};
use abi::LOCK_STACK_CAPACITY;
use abi::object::{INFLATED, LOCK_MASK, STACK_LOCKED, UNLOCKED};
use hashbrown::HashTable;
use heap::{Object, Slot};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// The owner inflated nothing itself, and still lists the object in its lock stack.
const ANONYMOUS: u64 = u64::MAX;
const SPINS: u32 = 100;
const SHARDS: usize = 32;

pub struct Monitor {
    object: AtomicU32,
    ownership: Ownership,
    /// How many more times than once the owner has entered.
    recursions: AtomicU32,
    /// The threads that will need this record after a safepoint.
    users: AtomicU32,
}

record_identity!(Monitor);

static TABLE: [Mutex<HashTable<Box<Monitor>>>; SHARDS] =
    [const { Mutex::new(Rank::Monitors, HashTable::new()) }; SHARDS];
/// The monitors while a collection moves their objects.
#[allow(clippy::vec_box, reason = "threads hold their addresses")]
static IN_TRANSIT: Mutex<Vec<Box<Monitor>>> = Mutex::new(Rank::Leaf, Vec::new());

fn hash(reference: u32) -> u64 {
    u64::from(reference).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(16)
}

fn shard(reference: u32) -> &'static Mutex<HashTable<Box<Monitor>>> {
    &TABLE[(hash(reference) >> 40) as usize % SHARDS]
}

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
        self.inflated_entries.set(self.inflated_entries.get().wrapping_add_signed(change));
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
        let bits = object.bits();
        let monitor = self.last_monitor.get().filter(|monitor| monitor.object.load(Relaxed) == bits);
        let monitor = monitor.unwrap_or_else(|| {
            let mut table = shard(bits).lock();
            let entry =
                table.entry(hash(bits), |monitor| monitor.object.load(Relaxed) == bits, |monitor| monitor.hash());
            let monitor = entry.or_insert_with(|| Monitor::inflating(object)).into_mut();
            // SAFETY: only a collection frees a monitor, and it clears `last_monitor`.
            unsafe { &*std::ptr::from_ref(&**monitor) }
        });
        self.last_monitor.set(Some(monitor));
        if monitor.ownership.owner() == ANONYMOUS
            && let count @ 1.. = self.remove_stack_locks(object)
        {
            self.count_inflated_entries(count as i32);
            monitor.recursions.store(count - 1, Relaxed);
            monitor.ownership.rename_owner(self.lock_id.get());
        }
        monitor
    }

    pub fn holds_lock(&self, object: Raw) -> bool {
        match lock_bits(object) {
            INFLATED => self.inflate(object).ownership.owner() == self.lock_id.get(),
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
        let (monitor, id) = (self.inflate(object), self.lock_id.get());
        self.count_inflated_entries(1);
        if monitor.ownership.owner() == id {
            monitor.recursions.fetch_add(1, Relaxed);
            return None;
        }
        let is_taken = (0..SPINS).any(|_| {
            std::hint::spin_loop();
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
            users: 0.into(),
        })
    }

    fn hash(&self) -> u64 {
        hash(self.object.load(Relaxed))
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
        if debugging::holding(thread).is_none() && self.ownership.try_acquire(thread.lock_id.get()) {
            self.ownership.leave_queue(thread.lock_id.get());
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
                while !self.enter_or_queue(record.lock_id.get(), &Waiter::Platform(record), recursions) {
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
        let (id, deadline) = (record.lock_id.get(), timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        record.notified.store(false, SeqCst);
        record.blocked_on.set(Some(monitor));
        let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
        let recursions = self.with_status(status, |thread| {
            let recursions = monitor.begin_wait(id, Waiter::Platform(record));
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

/// The inflated monitors that have an owner: its lock id, and the object.
pub(crate) fn owned(_: &World) -> Vec<(u64, Raw<'_>)> {
    // SAFETY: the table is rebuilt whenever objects move.
    let describe = |monitor: &Monitor| monitor.owner().zip(unsafe { Raw::from_bits(monitor.object.load(Relaxed)) });
    TABLE
        .iter()
        .flat_map(|shard| shard.lock().iter().filter_map(|monitor| describe(monitor)).collect::<Vec<_>>())
        .collect()
}

/// The object whose monitor has the thread with this lock id in one of its queues.
pub(crate) fn awaited_by(_: &World, id: u64) -> Option<Raw<'_>> {
    let is_queued = |monitor: &Monitor| monitor.ownership.is_awaited_by(id);
    let find =
        |table: &HashTable<Box<Monitor>>| Some(table.iter().find(|monitor| is_queued(monitor))?.object.load(Relaxed));
    // SAFETY: as for `owned`.
    unsafe { Raw::from_bits(TABLE.iter().find_map(|shard| find(&shard.lock()))?) }
}

/// Releases what a thread that is about to end has locked through JNI.
pub(crate) fn release_all(thread: &Thread) {
    thread.inflate_stack_locks();
    for shard in TABLE.iter().take(if thread.has_native_locks.take() { SHARDS } else { 0 }) {
        shard.lock().iter().filter(|monitor| monitor.owner() == Some(thread.lock_id.get())).for_each(|monitor| {
            monitor.recursions.store(0, Relaxed);
            monitor.ownership.release();
        });
    }
}

/// Deflates the idle monitors, and sets the others aside as roots.
pub(super) fn before_collection() {
    let mut busy = Vec::new();
    for monitor in TABLE.iter().flat_map(|shard| std::mem::take(&mut *shard.lock())) {
        if monitor.ownership.owner() != FREE || monitor.users.load(Relaxed) != 0 {
            busy.push(monitor);
        // SAFETY: the table is rebuilt whenever objects move.
        } else if let Some(object) = unsafe { Object::from_bits(monitor.object.load(Relaxed)) } {
            object.header().fetch_and(!LOCK_MASK, Relaxed);
        }
    }
    *IN_TRANSIT.lock() = busy;
}

pub(super) fn visit_roots(visit: &mut dyn FnMut(&Slot)) {
    IN_TRANSIT.lock().iter_mut().for_each(|monitor| visit(Slot::from_mut(monitor.object.get_mut())));
}

pub(super) fn after_collection() {
    let busy = std::mem::take(&mut *IN_TRANSIT.lock());
    for monitor in busy {
        shard(monitor.object.load(Relaxed)).lock().insert_unique(monitor.hash(), monitor, |monitor| monitor.hash());
    }
}
