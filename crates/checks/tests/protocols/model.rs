//! What the protocols use of the runtime and the system, made of `shuttle`'s primitives.

use shuttle::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use shuttle::sync::{Condvar, Mutex};
use std::sync::atomic::Ordering::SeqCst;

pub mod locks {
    pub use shuttle::sync::MutexGuard as Guard;
    pub use shuttle::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

    pub enum Rank {
        Threads,
        MonitorQueue,
    }

    pub struct Mutex<T>(shuttle::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub const fn new(_: Rank, value: T) -> Self {
            Self(shuttle::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> Guard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

pub mod futex {
    use super::*;

    shuttle::lazy_static! {
        static ref SLEEPERS: (Mutex<()>, Condvar) = Default::default();
    }

    pub fn wait_for_change(word: &AtomicU32, value: u32) {
        let guard = SLEEPERS.0.lock().unwrap();
        if word.load(SeqCst) == value {
            drop(SLEEPERS.1.wait(guard));
        }
    }

    pub fn wake_all(_: &AtomicU32) {
        let _guard = SLEEPERS.0.lock().unwrap();
        SLEEPERS.1.notify_all();
    }
}

pub mod thread {
    pub use super::ThreadRecord;

    pub fn back_off(_: u32) {
        shuttle::thread::yield_now();
    }

    /// Every access is in order here.
    pub fn fence_all() {}

    pub fn prepare_fences() -> bool {
        true
    }

    pub mod virtual_threads {
        #[derive(Clone)]
        pub struct Unmounted(pub &'static super::ThreadRecord);

        impl Unmounted {
            pub fn unblock(self) {
                self.0.wakeup.set();
            }
        }
    }
}

#[derive(Default)]
pub struct Event(Mutex<bool>, Condvar);

impl Event {
    pub fn set(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    pub fn wait(&self) {
        *self.1.wait_while(self.0.lock().unwrap(), |is_set| !*is_set).unwrap() = false;
    }
}

#[derive(Default)]
pub struct Head {
    pub state: AtomicU32,
    pub skips_fence: AtomicBool,
    pub stack_limit: AtomicUsize,
}

#[derive(Default)]
pub struct ThreadRecord {
    pub head: Head,
    pub stack_end: AtomicUsize,
    pub critical_depth: AtomicU32,
    pub wakeup: Event,
    pub notified: AtomicBool,
    pub has_ended: AtomicBool,
}

impl ThreadRecord {
    pub fn new() -> &'static Self {
        Box::leak(Box::new(Self { head: Head { state: abi::PARKED.into(), ..Head::default() }, ..Self::default() }))
    }

    /// What compiled code does in a prologue or a loop.
    pub fn poll(&self) {
        if self.head.stack_limit.load(SeqCst) == usize::MAX {
            self.await_safepoint();
        }
    }
}

impl PartialEq for ThreadRecord {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

pub struct Thread(pub &'static ThreadRecord);

impl std::ops::Deref for Thread {
    type Target = ThreadRecord;

    fn deref(&self) -> &ThreadRecord {
        self.0
    }
}

impl Thread {
    pub fn blocking<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.leave_heap();
        let result = body();
        self.enter_heap();
        result
    }
}
