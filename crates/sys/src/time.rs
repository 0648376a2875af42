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

/// The processor time of the calling thread.
pub fn of_this_thread() -> Duration {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The processor time of one of this process's threads, given the kernel's id for it.
pub fn of_thread(id: i32, user_only: bool) -> Duration {
    // Linux derives a thread's clocks from its id.
    read(!id << 3 | if user_only { 5 } else { 6 })
}

/// The date and time in the local zone, to the second.
pub fn local_now() -> String {
    let (now, mut text) = (since_epoch().as_secs() as libc::time_t, [0u8; 32]);
    // SAFETY: `tm` is plain data, and the buffer has the stated length.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        libc::localtime_r(&now, &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%F %T".as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}
