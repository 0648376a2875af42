//! `Signal`: hands the process's signals to Java handlers, and prints the threads on `SIGQUIT`.

use runtime::thread::doorway::enter_unscoped;
use runtime::thread::late_start;
use runtime::{Result, Thread, globals, vm};
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use sys::futex::Event;
use sys::signal::Disposition;

/// What the class library passes in place of a handler's address to get calls of `Signal.dispatch`.
pub const DISPATCH: usize = 2;
const REFUSED: usize = usize::MAX;
pub const SHUTDOWN_SIGNALS: [i32; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// By number, from 1.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
                     TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

/// How often each signal has arrived without being dispatched.
static ARRIVED: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];
static ARRIVAL: Event = Event::new();

extern "C" fn on_signal(signal: i32, _: *mut libc::siginfo_t, _: *mut c_void) {
    ARRIVED[signal as usize].fetch_add(1, SeqCst);
    ARRIVAL.set();
    late_start::hurry();
}

/// What the VM does for tools that come from outside.
pub struct Tools {
    /// Says whether a `SIGQUIT` was meant for it.
    pub take_quit: fn() -> bool,
    /// Called once, when the process has proved not to be a short one.
    pub on_lasting: fn(),
}

static TOOLS: OnceLock<Tools> = OnceLock::new();
const SHORT_RUN: Duration = Duration::from_millis(50);

/// The thread attaches to the VM only when the first signal has arrived.
fn dispatch_forever() {
    sys::signal::unblock(&[&SHUTDOWN_SIGNALS[..], &[libc::SIGQUIT]].concat());
    // Without `SIGQUIT` there are no tools to tell.
    let mut is_lasting = vm().options.reduce_signals;
    loop {
        ARRIVAL.wait((!is_lasting).then(|| SHORT_RUN.saturating_sub(sys::time::monotonic() - vm().started)));
        if let Some(tools) = TOOLS.get().filter(|_| !is_lasting) {
            (tools.on_lasting)();
            is_lasting = true;
        }
        for (signal, count) in (0..).zip(&ARRIVED) {
            for _ in 0..count.swap(0, SeqCst) {
                while !globals().has_booted.load(SeqCst) {
                    std::thread::yield_now();
                }
                if signal == libc::SIGQUIT && TOOLS.get().is_some_and(|tools| (tools.take_quit)()) {
                    continue;
                }
                let Some(record) = jni::invocation::attach_service("Signal Dispatcher") else { return };
                // SAFETY: the record is this thread's.
                unsafe {
                    enter_unscoped(record, |thread| {
                        thread.scope(|thread| dispatch(thread, signal).map_err(|_| thread.take_exception()).is_ok())
                    });
                }
            }
        }
    }
}

fn dispatch(thread: &mut Thread, signal: i32) -> Result<()> {
    if signal == libc::SIGQUIT {
        let dump = crate::management::thread_dump::describe(thread, false);
        vm().services.print(&dump);
        return Ok(());
    }
    let class = thread.boot_class("jdk/internal/misc/Signal")?;
    thread.call_static(class, "dispatch", "(I)V", &[signal.into()]).map(drop)
}

fn install(signal: i32, handler: usize) -> usize {
    let ours = on_signal as *const () as usize;
    if handler == DISPATCH && vm().observer.is_none() {
        late_start::schedule(dispatch_forever, SHORT_RUN);
    }
    // SAFETY: our handler only counts and wakes, and any other comes from native code that answers for it.
    let earlier =
        unsafe { Disposition::from_address(if handler == DISPATCH { ours } else { handler }).install(signal) };
    earlier.map_or(REFUSED, |earlier| if earlier.address() == ours { DISPATCH } else { earlier.address() })
}

/// Takes `SIGQUIT`, unless the options leave signals alone.
pub fn watch_for_quit(tools: Tools) {
    TOOLS.get_or_init(|| tools);
    if !vm().options.reduce_signals {
        install(libc::SIGQUIT, DISPATCH);
    }
}

/// Whether the signal is one that ends the VM, and the parent process wants it ignored.
fn is_ignored_shutdown(signal: i32) -> bool {
    SHUTDOWN_SIGNALS.contains(&signal) && Disposition::of(signal).address() == libc::SIG_IGN
}

/// Returns the earlier handler.
#[unsafe(no_mangle)]
pub extern "C" fn JVM_RegisterSignal(signal: i32, handler: usize) -> usize {
    match signal {
        libc::SIGFPE | libc::SIGILL | libc::SIGSEGV | libc::SIGBUS | libc::SIGQUIT => REFUSED,
        _ if SHUTDOWN_SIGNALS.contains(&signal) && vm().options.reduce_signals => REFUSED,
        _ if is_ignored_shutdown(signal) => libc::SIG_IGN,
        _ => install(signal, handler),
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RaiseSignal(signal: i32) -> bool {
    let is_withheld = vm().options.reduce_signals && (SHUTDOWN_SIGNALS.contains(&signal) || signal == libc::SIGQUIT);
    // SAFETY: raising a signal only runs its handler.
    !is_withheld && !is_ignored_shutdown(signal) && unsafe { libc::raise(signal) } == 0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindSignal(name: *const c_char) -> i32 {
    // SAFETY: the caller passes a string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let name = match &*name {
        "IOT" => "ABRT",
        "CLD" => "CHLD",
        "POLL" => "IO",
        name => name,
    };
    NAMES.split(' ').position(|known| known == name).map_or(-1, |index| index as i32 + 1)
}
