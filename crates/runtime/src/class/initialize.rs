//! Links and initializes classes, by the procedure of JVMS 5.5.

use super::{Class, Signature, verify};
use crate::execution::debugging::{self, News};
use crate::locks::{Mutex, Rank};
use crate::timeline::{self, Activity};
use crate::{Local, OrThrow, Result, Thread, errors, known, vm};
use classfile::Constant;
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(u8)]
pub enum State {
    Loaded,
    Linked,
    Initializing,
    Failed,
    Initialized,
}

const MAIN_THREAD_ID: usize = 3;

/// Guards every class's state changes. Threads rarely wait, so they share one condition.
static PROGRESS: (Mutex<Progress>, parking_lot::Condvar) =
    (Mutex::new(Rank::Leaf, Progress { announcing: Vec::new(), waiting: Vec::new() }), parking_lot::Condvar::new());

/// So many uninitialized superclasses fit in the stack's reserve.
const SHALLOW_HIERARCHY: usize = 8;

/// Each entry is a thread's lock id and a class's address.
struct Progress {
    /// The threads that are telling a debugger of a class, which has to set its breakpoints before any code runs.
    announcing: Vec<(u64, usize)>,
    waiting: Vec<(u64, usize)>,
}

impl Class {
    #[inline]
    pub fn state(&self) -> State {
        // SAFETY: only `State` values are stored.
        unsafe { std::mem::transmute(self.state.load(Ordering::Acquire)) }
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state() == State::Initialized
    }

    /// Verifies the class and its supertypes. Two threads may both do it, with the same result.
    pub fn link(&'static self, thread: &mut Thread) -> Result<()> {
        if self.state() == State::Loaded {
            thread.check_stack()?;
            self.parent.iter().chain(self.relations.interfaces).try_for_each(|supertype| supertype.link(thread))?;
            if !self.is_trusted {
                let _span = timeline::span(Activity::Verifying, self);
                thread.scope(|thread| verify::verify(thread, self))?;
                if !self.is_interface() {
                    crate::loading::constraints::impose_for_interfaces(self).or_throw(thread)?;
                }
            }
            match debugging::debugger() {
                Some(_) => self.announce_linked(thread),
                None => _ = self.mark_linked(),
            }
        }
        Ok(())
    }

    /// Says whether this thread was the first.
    fn mark_linked(&self) -> bool {
        self.state.fetch_max(State::Linked as u8, Ordering::AcqRel) == State::Loaded as u8
    }

    fn announce_linked(&'static self, thread: &mut Thread) {
        let entry = (thread.head.lock_id.get(), self.address());
        PROGRESS.0.lock().announcing.push(entry);
        if self.mark_linked() {
            thread.tell(News::ClassPrepared(self));
        }
        PROGRESS.0.lock().announcing.retain(|other| *other != entry);
        PROGRESS.1.notify_all();
    }

    /// The class whose initialization a thread is waiting for, while the world is stopped or the thread still waits.
    pub fn awaited_by(id: u64) -> Option<&'static Self> {
        // SAFETY: a thread keeps the class loaded that it waits for.
        PROGRESS.0.lock().waiting.iter().find(|entry| entry.0 == id).and_then(|entry| unsafe { Self::at(entry.1) })
    }

    fn is_held_by_another(&self, progress: &Progress, id: u64) -> bool {
        match self.state() {
            State::Initializing => self.initialization.load(Ordering::Relaxed) != id as usize,
            State::Linked => progress.announcing.iter().any(|&(other, class)| other != id && class == self.address()),
            _ => false,
        }
    }

    /// Returns once the class is initialized, or at once if this thread is initializing it.
    #[inline]
    pub fn initialize(&'static self, thread: &mut Thread) -> Result<()> {
        if self.is_initialized() { Ok(()) } else { thread.scope(|thread| self.initialize_slowly(thread)) }
    }

    pub fn initializer(&self) -> Option<&'static crate::Method> {
        self.declared_method(Signature::new(b"<clinit>", b"()V"))
    }

    fn initialize_slowly(&'static self, thread: &mut Thread) -> Result<()> {
        self.link(thread)?;
        let entry @ (id, _) = (thread.head.lock_id.get(), self.address());
        loop {
            let mut guard = PROGRESS.0.lock();
            match self.state() {
                _ if self.is_held_by_another(&guard, id) => guard.waiting.push(entry),
                State::Loaded | State::Linked => break self.change_state(State::Initializing, id as usize),
                State::Initializing | State::Initialized => return Ok(()),
                State::Failed => {
                    drop(guard);
                    return Err(self.report_earlier_failure(thread));
                }
            }
            drop(guard);
            thread.blocking(|| {
                let mut guard = PROGRESS.0.lock();
                guard.wait_while(&PROGRESS.1, |progress| self.is_held_by_another(progress, id));
                guard.waiting.retain(|other| *other != entry);
            });
        }
        let result = self.run_initializers(thread);
        let failure = result.is_err().then(|| self.convert_failure(thread));
        let _guard = PROGRESS.0.lock();
        match failure {
            Some(cause) => self.change_state(State::Failed, std::ptr::from_ref(cause) as usize),
            None => self.change_state(State::Initialized, 0),
        }
        PROGRESS.1.notify_all();
        result
    }

    fn change_state(&self, state: State, detail: usize) {
        self.initialization.store(detail, Ordering::Relaxed);
        self.state.store(state as u8, Ordering::Release);
        // Optimized code lets in the threads below this id. The main thread has the lowest, so it need not wait for itself.
        let admitted = match state {
            State::Initialized => i64::MAX,
            State::Initializing if detail == MAIN_THREAD_ID => MAIN_THREAD_ID as i64 + 1,
            _ => 0,
        };
        self.mirror().set(known::class::ADMITTED, admitted);
    }

    fn run_initializers(&'static self, thread: &mut Thread) -> Result<()> {
        crate::execution::tiers::note_initialization(thread, self);
        vm().services.initializing(self);
        for field in self.fields.iter().filter(|field| field.is_static()) {
            if let Some(Constant::String(index)) = self.pool().get(field.info.constant_value) {
                let string = thread.intern_text(self.pool().utf8(index))?;
                self.mirror().write_reference(field.offset as usize, Some(string.raw(thread)));
            }
        }
        if !self.is_interface() {
            // An overflow here fails the class for good, although it may have no initializer at all.
            if self.lineage().nth(SHALLOW_HIERARCHY).is_some_and(|ancestor| !ancestor.is_initialized()) {
                thread.check_stack()?;
            }
            self.parent.map_or(Ok(()), |parent| parent.initialize(thread))?;
            self.initialize_interfaces(thread)?;
        }
        if vm().options.log.class_init {
            vm().log("class,init", format_args!("Initializing '{}'", crate::text(self.name)));
        }
        let _span = self.initializer().map(|_| timeline::span(Activity::Initializing, self));
        self.initializer().map_or(Ok(()), |initializer| thread.call(initializer, &[]).map(drop))
    }

    fn initialize_interfaces(&self, thread: &mut Thread) -> Result<()> {
        for interface in self.relations.interfaces {
            interface.initialize_interfaces(thread)?;
            if interface.has_defaults {
                interface.initialize(thread)?;
            }
        }
        Ok(())
    }

    /// Wraps the pending exception if it is no `Error`, and returns a cell with a summary for later attempts.
    fn convert_failure(&'static self, thread: &mut Thread) -> &'static AtomicU32 {
        let Some(exception) = thread.take_exception() else { return self.unit.hold(None) };
        let summary = summarize(thread, exception).ok();
        thread.take_exception();
        match known::error::CLASS.includes(exception.class(thread)) {
            true => thread.throw_object(exception),
            false => thread.throw_wrapped(errors::INITIALIZER, exception),
        };
        self.unit.hold(thread.raw(summary))
    }

    fn report_earlier_failure(&self, thread: &mut Thread) -> crate::Thrown {
        // SAFETY: a failed class keeps the address of a cell there.
        let cause =
            thread.keep(thread.read_cell(unsafe { &*(self.initialization.load(Ordering::Relaxed) as *const _) }));
        thread.throw_caused(errors::NO_CLASS_DEF, Some(&format!("Could not initialize class {self}")), cause)
    }
}

/// An error with the exception's text and trace, which keeps none of its other objects alive.
fn summarize<'s>(thread: &mut Thread<'s>, exception: Local) -> Result<Local<'s>> {
    let raw = exception.raw(thread);
    let message = raw.message().map(|message| format!(": {message}")).unwrap_or_default();
    let message = format!("Exception {}{message} [in thread \"{}\"]", raw.class(), thread.name());
    let summary = thread.new_exception(errors::INITIALIZER, Some(&message))?;
    let trace = thread.call_method(exception, "getStackTrace", "()[Ljava/lang/StackTraceElement;", &[])?;
    summary.raw(thread).set_reference(known::throwable::STACK_TRACE, thread.raw(trace.object()));
    summary.raw(thread).set_reference(known::throwable::BACKTRACE, None);
    Ok(summary)
}
