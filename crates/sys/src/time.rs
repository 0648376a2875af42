//! The system's clocks.

use std::time::Duration;

/// Reads any POSIX clock; zero if there is no such clock.
pub fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid for the call.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn monotonic() -> Duration {
    read(libc::CLOCK_MONOTONIC)
}

pub fn since_epoch() -> Duration {
    read(libc::CLOCK_REALTIME)
}
