//! A timer that sends a signal to the thread that has made it.

use std::time::Duration;

pub struct Alarm(usize);

impl Alarm {
    /// It is silent until it is set.
    pub fn new(signal: i32) -> Option<Self> {
        // SAFETY: the description is plain data, and the call fills in the timer.
        unsafe {
            let (mut event, mut timer): (libc::sigevent, libc::timer_t) = std::mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            (event.sigev_signo, event.sigev_notify_thread_id) = (signal, crate::thread::id());
            (libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0).then_some(Self(timer as usize))
        }
    }

    /// It rings once, or never for a delay of zero. Safe to call from a signal handler.
    pub fn set(&self, delay: Duration) {
        let time =
            |time: Duration| libc::timespec { tv_sec: time.as_secs() as i64, tv_nsec: time.subsec_nanos().into() };
        let setting = libc::itimerspec { it_interval: time(Duration::ZERO), it_value: time(delay) };
        // SAFETY: the timer is never deleted.
        unsafe { libc::timer_settime(self.0 as libc::timer_t, 0, &setting, std::ptr::null_mut()) };
    }
}
