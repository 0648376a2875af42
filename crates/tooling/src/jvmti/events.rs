//! Lets agents choose events, and calls their callbacks.

use super::calls::{Agent, Argument, Call, Caller, List};
use super::capabilities::*;
use super::control::Who;
use super::errors::*;
use super::threads::Target;
use super::{
    DEAD, Environment, LIVE, LOADING, PHASE, Requests, class_bytes, control, debugger, environments, phase, tags,
};
use runtime::thread::doorway::Handle;
use runtime::{Thread, Value};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// JVMTI numbers its events from here, in the order of their callbacks.
const FIRST: i32 = 50;
pub const COUNT: usize = 39;

macro_rules! events {
    ($($name:ident = $number:literal needs $capability:expr,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Event { $($name = $number - FIRST as isize,)* }

        const EVENTS: &[(Event, u64)] = &[$((Event::$name, $capability)),*];
    };
}

events! {
    VmInit = 50 needs 0,
    VmDeath = 51 needs 0,
    ThreadStart = 52 needs 0,
    ThreadEnd = 53 needs 0,
    ClassBytes = 54 needs 0,
    ClassLoad = 55 needs 0,
    ClassPrepare = 56 needs 0,
    VmStart = 57 needs 0,
    Exception = 58 needs EXCEPTIONS,
    ExceptionCatch = 59 needs EXCEPTIONS,
    Step = 60 needs STEPS,
    FramePop = 61 needs FRAME_POPS,
    Breakpoint = 62 needs BREAKPOINTS,
    FieldRead = 63 needs FIELD_READS,
    FieldWrite = 64 needs FIELD_WRITES,
    MethodEntry = 65 needs METHOD_ENTRIES,
    MethodExit = 66 needs METHOD_EXITS,
    DataDump = 71 needs 0,
    MonitorWait = 73 needs MONITOR_EVENTS,
    MonitorWaited = 74 needs MONITOR_EVENTS,
    MonitorContend = 75 needs MONITOR_EVENTS,
    MonitorContended = 76 needs MONITOR_EVENTS,
    CollectionStart = 81 needs COLLECTIONS,
    CollectionEnd = 82 needs COLLECTIONS,
    ObjectFree = 83 needs FREED_OBJECTS,
    VirtualThreadStart = 87 needs VIRTUAL_THREADS,
    VirtualThreadEnd = 88 needs VIRTUAL_THREADS,
}

/// The events that any agent has ever enabled.
static EVER_ENABLED: AtomicU64 = AtomicU64::new(0);

impl Event {
    pub fn bit(self) -> u64 {
        1 << self as u32
    }

    pub fn was_ever_enabled(self) -> bool {
        EVER_ENABLED.load(SeqCst) & self.bit() != 0
    }
}

impl Requests {
    /// The events that are enabled for a thread.
    pub fn events_of(&self, id: u64) -> u64 {
        self.events | self.threads.get(&id).map_or(0, |thread| thread.events)
    }
}

pub(super) fn set_mode(agent: &mut Agent, is_on: i32, number: i32, thread: Handle) -> Outcome {
    require((0..COUNT as i32).contains(&(number - FIRST)), INVALID_EVENT_TYPE)?;
    let &(event, needs) = EVENTS.iter().find(|(event, _)| *event as i32 == number - FIRST).ok_or(NOT_AVAILABLE)?;
    let switch = |events: &mut u64| *events = *events & !event.bit() | u64::from(is_on != 0) << event as u32;
    if is_on != 0 {
        require(agent.can(needs), MUST_POSSESS_CAPABILITY)?;
        EVER_ENABLED.fetch_or(event.bit(), SeqCst);
        match event {
            Event::VmInit | Event::VmDeath | Event::VmStart | Event::DataDump => {}
            Event::ClassBytes => class_bytes::note_watching(),
            _ => debugger::install(),
        }
    }
    if phase() == LOADING && thread == 0 {
        switch(&mut agent.requests.lock().events);
        return Ok(());
    }
    Call::enter(agent.0, |call| {
        if thread == 0 {
            switch(&mut call.environment.requests.lock().events);
        } else {
            // SAFETY: the agent has passed a handle.
            let target = unsafe { Target::read(call, thread, 0) }?.alive(call)?;
            call.environment.for_thread(target.who.id, |requests| switch(&mut requests.events));
        }
        control::call_attention(call);
        Ok(())
    })
}

pub(super) fn set_callbacks(agent: &mut Agent, callbacks: List<usize>, size: i32) -> Outcome {
    let given = callbacks.items(size / size_of::<usize>() as i32).unwrap_or_default();
    let given = given.iter().copied().chain(std::iter::repeat(0));
    agent.callbacks.iter().zip(given).for_each(|(place, callback)| place.store(callback, SeqCst));
    Ok(())
}

/// An agent that wants an event.
#[derive(Clone, Copy)]
pub(super) struct Listener {
    pub environment: &'static Environment,
    callback: usize,
}

/// Those that want an event in the thread with this id, and whose requests pass a test.
pub(super) fn listeners(event: Event, id: u64, passes: impl Fn(&Requests) -> bool) -> Vec<Listener> {
    let all = if event.was_ever_enabled() && phase() == LIVE { environments() } else { Vec::new() };
    let listener = |environment: &'static Environment| {
        let (requests, callback) = (environment.requests.lock(), environment.callbacks[event as usize].load(SeqCst));
        (requests.events_of(id) & event.bit() != 0 && callback != 0 && passes(&requests))
            .then_some(Listener { environment, callback })
    };
    all.into_iter().filter_map(listener).collect()
}

impl Listener {
    /// Passes the environment, and then these arguments.
    pub fn call_plainly(self, words: &[usize]) {
        /// Callbacks have only integer arguments, and C lets them ignore those that they do not declare.
        type Callback = extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize, usize, usize);
        let [a, b, c, d, e, f, g, h, i] = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
        // SAFETY: as described.
        let callback = unsafe { std::mem::transmute::<usize, Callback>(self.callback) };
        callback(self.environment.address(), a, b, c, d, e, f, g, h, i);
    }

    /// Runs the callback as native code, with a `JNIEnv` and handles of its own. What it throws is lost.
    pub fn call(self, thread: &mut Thread, arguments: &[Value]) {
        let earlier = thread.take_exception();
        thread.push_handle_frame();
        let word = |argument: &Value| match *argument {
            Value::Bits(bits) => bits as usize,
            Value::Object(object) => thread.export_handle(thread.raw(object)),
        };
        let words: Vec<_> = [thread.env()].into_iter().chain(arguments.iter().map(word)).collect();
        thread.blocking(|| self.call_plainly(&words));
        thread.take_exception();
        thread.pop_handle_frame();
        earlier.map(|exception| thread.throw_object(exception));
    }
}

/// Tells of an event whose first argument is the current thread.
pub(super) fn tell(thread: &mut Thread, listeners: Vec<Listener>, arguments: &[Value]) {
    for listener in listeners {
        let own = Value::from(thread.keep(thread.object()));
        listener.call(thread, &[&[own], arguments].concat());
        control::await_resumption(thread);
    }
}

pub(super) fn post(thread: &mut Thread, event: Event, arguments: &[Value]) {
    tell(thread, listeners(event, Who::current(thread).id, |_| true), arguments);
}

pub fn announce_start(thread: &mut Thread) {
    PHASE.store(LIVE, SeqCst);
    control::call_attention(thread);
    [Event::VmStart, Event::VmInit, Event::ThreadStart].into_iter().for_each(|event| post(thread, event, &[]));
}

pub fn request_dumps(thread: &mut Thread) {
    thread.blocking(|| listeners(Event::DataDump, 0, |_| true).iter().for_each(|listener| listener.call_plainly(&[])));
}

pub fn announce_death(thread: &mut Thread) {
    thread.blocking(tags::announce_freed);
    post(thread, Event::VmDeath, &[]);
    // Daemon threads that are inside an agent go on until the process ends.
    PHASE.store(DEAD, SeqCst);
}
