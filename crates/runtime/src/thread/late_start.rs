//! Puts off starting the thread that serves signals, because a process with one thread starts and ends a seventh sooner.
//!
//! An alarm interrupts the main thread, whose handler starts the other. That is sound where the C library can hold no
//! lock: in Java code, and in a system call that waits. Anywhere else the alarm is set again. Only the VM and the JDK
//! ever see the interruption, because the thread starts at once when a library is loaded.

use crate::vm;
use masm::trap;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use sys::alarm::Alarm;
use sys::signal::Disposition;

const STACK_SIZE: usize = 1 << 20;
const RETRY: Duration = Duration::from_micros(500);

static BODY: OnceLock<fn()> = OnceLock::new();
static ALARM: OnceLock<Alarm> = OnceLock::new();
static IS_DUE: AtomicBool = AtomicBool::new(false);
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// The JDK's libraries use the one below.
fn signal() -> i32 {
    libc::SIGRTMAX() - 1
}

/// Runs `body` in a new thread, after `delay` at the latest. Only the first call counts.
pub fn schedule(body: fn(), delay: Duration) {
    if BODY.set(body).is_err() {
        return;
    }
    let is_alone = sys::thread::has_claimed_first_stack() && !vm().options.has_agents() && !IS_DUE.load(SeqCst);
    let Some(alarm) = is_alone.then(|| Alarm::new(signal())).flatten() else { return start_now() };
    // SAFETY: see the module's description.
    unsafe { Disposition::from_address(on_alarm as *const () as usize).install(signal()) };
    sys::signal::unblock(&[signal()]);
    ALARM.get_or_init(|| alarm).set(delay);
}

/// Has the thread start soon. Safe to call from a signal handler.
pub fn hurry() {
    ALARM.get().filter(|_| !HAS_STARTED.load(SeqCst)).inspect(|alarm| alarm.set(RETRY));
}

pub fn start_now() {
    IS_DUE.store(true, SeqCst);
    if let Some(&body) = BODY.get().filter(|_| !HAS_STARTED.swap(true, SeqCst)) {
        ALARM.get().inspect(|alarm| alarm.set(Duration::ZERO));
        // Without the thread, a signal is only counted.
        _ = sys::thread::spawn(STACK_SIZE, Box::new(body));
    }
}

unsafe extern "C" fn on_alarm(_: i32, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid context, and each thread has an `errno`.
    unsafe {
        let errno = *libc::__errno_location();
        let holds_no_lock = vm().metadata.space.is_code(trap::program_counter(context)) || trap::was_waiting(context);
        if holds_no_lock {
            start_now()
        } else {
            hurry()
        }
        *libc::__errno_location() = errno;
    }
}
