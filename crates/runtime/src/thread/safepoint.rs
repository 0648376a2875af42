//! Stops the world: raises every thread's stack limit, and waits until each has parked.

use super::{Thread, ThreadRecord};
use crate::locks::{AtomicBool, AtomicU32, Guard, Mutex, Rank};
use abi::{PARKED, RUNNING};
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

pub type Threads = Guard<'static, Vec<&'static ThreadRecord>>;

static THREADS: Mutex<Vec<&'static ThreadRecord>> = Mutex::new(Rank::Threads, Vec::new());
static STOPPING: AtomicBool = AtomicBool::new(false);
/// Whether whoever stops the world makes every thread pass a fence. It is set while the list is locked.
static FENCES_ALL: AtomicBool = AtomicBool::new(false);
/// Counts the restarts. Stopped threads sleep on it.
static RESTARTS: AtomicU32 = AtomicU32::new(0);

/// While the list is locked, no thread starts or ends, and no other thread stops the world.
pub fn lock_threads(thread: &mut Thread) -> Threads {
    thread.blocking(lock_threads_unattached)
}

/// For a thread that is parked, or not in the list.
pub(super) fn lock_threads_unattached() -> Threads {
    THREADS.lock()
}

/// Spares each return from native code its fence, if the system allows. It takes a while, so it is for long runs.
pub(crate) fn move_fences_to_stops() {
    if sys::thread::prepare_fences() {
        let threads = lock_threads_unattached();
        FENCES_ALL.store(true, SeqCst);
        threads.iter().for_each(|thread| thread.head.skips_fence.store(true, Relaxed));
    }
}

/// The other threads go on when this is dropped.
pub struct World(Threads);

pub fn stop(thread: &mut Thread) -> World {
    let threads = lock_threads(thread);
    stop_world(thread, threads)
}

pub fn stop_world(thread: &ThreadRecord, threads: Threads) -> World {
    STOPPING.store(true, SeqCst);
    let others = || threads.iter().filter(|other| **other != thread);
    others().for_each(|other| other.head.stack_limit.store(usize::MAX, SeqCst));
    if FENCES_ALL.load(Relaxed) && others().next().is_some() {
        sys::thread::fence_all();
    }
    for other in others() {
        let is_parked = || other.head.state.load(SeqCst) == PARKED;
        // The second look catches a thread that was just leaving its critical section.
        for attempt in (0u32..).take_while(|_| !(is_parked() && other.critical_depth.load(SeqCst) == 0 && is_parked()))
        {
            sys::thread::back_off(attempt);
        }
    }
    World(threads)
}

impl World {
    pub fn threads(&self) -> &[&'static ThreadRecord] {
        &self.0
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.0.iter().for_each(|thread| thread.head.stack_limit.store(thread.stack_end.load(Relaxed), SeqCst));
        STOPPING.store(false, SeqCst);
        RESTARTS.fetch_add(1, SeqCst);
        if self.0.len() > 1 {
            sys::futex::wake_all(&RESTARTS);
        }
    }
}

impl ThreadRecord {
    #[inline]
    pub(crate) fn leave_heap(&self) {
        self.head.state.store(PARKED, Release);
    }

    #[inline]
    pub(crate) fn enter_heap(&self) {
        if self.head.skips_fence.load(Relaxed) {
            self.head.state.store(RUNNING, Relaxed);
            std::sync::atomic::compiler_fence(SeqCst);
        } else {
            self.head.state.swap(RUNNING, SeqCst);
            // A thread that is attached later learns of it here.
            if FENCES_ALL.load(SeqCst) {
                self.head.skips_fence.store(true, Relaxed);
            }
        }
        if STOPPING.load(SeqCst) {
            self.await_safepoint();
        }
    }

    /// Stands still for as long as another thread wants the world stopped.
    #[cold]
    pub(crate) fn await_safepoint(&self) {
        while let restarts = RESTARTS.load(SeqCst)
            && STOPPING.load(SeqCst)
            && self.critical_depth.load(Relaxed) == 0
        {
            self.leave_heap();
            sys::futex::wait_for_change(&RESTARTS, restarts);
            self.head.state.swap(RUNNING, SeqCst);
        }
        self.restore_limit();
    }

    /// Lowers the stack limit again, without losing a request that arrives meanwhile.
    pub(crate) fn restore_limit(&self) {
        self.head.stack_limit.store(self.stack_end.load(Relaxed), SeqCst);
        if STOPPING.load(SeqCst) && self.critical_depth.load(Relaxed) == 0 {
            self.head.stack_limit.store(usize::MAX, SeqCst);
        }
    }

    pub fn enter_critical(&self) {
        self.critical_depth.fetch_add(1, SeqCst);
    }

    pub fn leave_critical(&self) {
        if self.critical_depth.fetch_update(SeqCst, Relaxed, |depth| depth.checked_sub(1)) == Ok(1)
            && STOPPING.load(SeqCst)
        {
            self.restore_limit();
        }
    }
}

pub(super) extern "C" fn await_in_native(thread: &ThreadRecord) {
    thread.await_safepoint();
}
