//! What a debugger needs from the runtime: news of classes, threads and monitors, and control at each instruction.
//!
//! Control must be asked for before the boot. All code is then baseline code with *stops*, as [`abi::STOP_SLOT`] and
//! its neighbours describe. Any other run pays one test in the few slow paths that have news.

mod stops;

pub use stops::{can_repeat_call, handler_of};
pub(super) use stops::{serve, unwind};

use crate::thread::ThreadRecord;
use crate::{Class, Local, Thread, Value};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::time::Duration;

/// What has happened to the current thread.
#[derive(Clone, Copy)]
pub enum News<'s> {
    ClassLoaded(&'static Class),
    ClassPrepared(&'static Class),
    /// The thread may be virtual.
    Started,
    Ending,
    Contending(Local<'s>),
    Contended(Local<'s>),
    Waiting(Local<'s>, Option<Duration>),
    Waited {
        object: Local<'s>,
        timed_out: bool,
    },
}

/// Why the newest frame has stopped.
#[derive(Clone, Copy)]
pub enum Stop<'s> {
    Entry,
    Instruction,
    /// The first instruction of a handler, which has just caught the exception.
    Handler(Local<'s>),
    /// A native method is about to return this.
    Result(Value<'s>),
    /// An exception has been thrown in the frame, or has reached it.
    Exception(Local<'s>),
    /// The frame has no handler for it.
    Unwinding,
}

/// What a frame does instead of going on.
pub enum Diversion<'s> {
    Throw(Local<'s>),
    Return(Value<'s>),
    /// Goes back to before the call. See [`can_repeat_call`].
    Pop,
}

pub trait Debugger: Sync {
    fn hear(&self, thread: &mut Thread, news: News);
    fn stopped<'s>(&self, thread: &mut Thread<'s>, stop: Stop<'s>) -> Result<(), Diversion<'s>>;
    fn has_suspended(&self, thread: &Thread) -> bool;
    fn await_resumption(&self, thread: &mut Thread);
    /// A virtual thread has been mounted or unmounted.
    fn switched(&self, thread: &Thread);
    /// Called at both ends of a collection, while the world is stopped.
    fn collecting(&self, is_done: bool);
    /// Runs `body`, whose Java code links an instruction and is not part of the program's steps.
    fn linking(&self, body: &mut dyn FnMut());
}

static DEBUGGER: OnceLock<&dyn Debugger> = OnceLock::new();
static HAS_STOPS: AtomicBool = AtomicBool::new(false);

pub fn install(debugger: &'static dyn Debugger) {
    DEBUGGER.get_or_init(|| debugger);
}

#[inline]
pub fn debugger() -> Option<&'static dyn Debugger> {
    DEBUGGER.get().copied()
}

/// The debugger, if it has suspended the calling thread.
#[inline]
pub(crate) fn holding(thread: &Thread) -> Option<&'static dyn Debugger> {
    debugger().filter(|debugger| debugger.has_suspended(thread))
}

/// No method has been compiled yet.
pub fn require_stops() {
    HAS_STOPS.store(true, Relaxed);
}

#[inline]
pub fn has_stops() -> bool {
    HAS_STOPS.load(Relaxed)
}

impl Thread<'_> {
    /// May run any code if there is a debugger.
    #[inline]
    pub fn tell(&mut self, news: News) {
        if let Some(debugger) = debugger() {
            self.scope(|thread| debugger.hear(thread, news));
        }
    }

    /// See [`Debugger::linking`].
    #[inline]
    pub fn unstepped<R>(&mut self, mut body: impl FnMut(&mut Self) -> R) -> R {
        let Some(debugger) = debugger() else { return body(self) };
        let mut result = None;
        debugger.linking(&mut || result = Some(body(self)));
        result.expect("the debugger runs the body")
    }
}

impl ThreadRecord {
    /// The flags that this thread's stops test. Any thread may set them.
    pub fn stop_flags(&self) -> &[AtomicU8] {
        let count = if has_stops() { abi::COUNTERS } else { 0 };
        // SAFETY: the two types have one layout, and code with stops never writes the counters.
        unsafe { std::slice::from_raw_parts(self.head.counters.as_ptr().cast(), count) }
    }
}
