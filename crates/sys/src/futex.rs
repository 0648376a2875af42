//! Futexes, and a one-permit event with which one thread sleeps and any other wakes it.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

const EMPTY: u32 = 0;
const SET: u32 = 1;
const SLEEPING: u32 = 2;

#[derive(Default)]
pub struct Event(AtomicU32);

impl Event {
    pub const fn new() -> Self {
        Self(AtomicU32::new(EMPTY))
    }

    /// Safe to call from a signal handler.
    pub fn set(&self) {
        if self.0.swap(SET, SeqCst) == SLEEPING {
            futex(&self.0, libc::FUTEX_WAKE, 1, None);
        }
    }

    /// Consumes the permit if there is one.
    pub fn take(&self) -> bool {
        self.0.swap(EMPTY, SeqCst) == SET
    }

    /// Waits for the permit and consumes it. May return early.
    pub fn wait(&self, timeout: Option<Duration>) {
        if self.0.compare_exchange(EMPTY, SLEEPING, SeqCst, SeqCst).is_ok() {
            let timeout = timeout.map(|time| libc::timespec {
                tv_sec: time.as_secs().min(i32::MAX as u64) as i64,
                tv_nsec: time.subsec_nanos().into(),
            });
            futex(&self.0, libc::FUTEX_WAIT, SLEEPING, timeout.as_ref());
        }
        self.take();
    }
}

/// Sleeps while the word has this value. May return early.
pub fn wait_for_change(word: &AtomicU32, value: u32) {
    futex(word, libc::FUTEX_WAIT, value, None);
}

pub fn wake_all(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, i32::MAX as u32, None);
}

fn futex(word: &AtomicU32, operation: i32, value: u32, timeout: Option<&libc::timespec>) {
    let timeout = timeout.map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: both pointers are valid for the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, timeout) };
}
