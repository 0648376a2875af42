//! Links and initializes classes, by the procedure of JVMS 5.5.

use super::{Class, Signature, verify};
use crate::execution::debugging::News;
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
static PROGRESS: (Mutex<()>, parking_lot::Condvar) = (Mutex::new(Rank::Leaf, ()), parking_lot::Condvar::new());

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
            if self.state.fetch_max(State::Linked as u8, Ordering::AcqRel) == State::Loaded as u8 {
                thread.tell(News::ClassPrepared(self));
            }
        }
        Ok(())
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
        let me = thread.lock_id.get() as usize;
        loop {
            let guard = PROGRESS.0.lock();
            match self.state() {
                State::Loaded | State::Linked => break self.change_state(State::Initializing, me),
                State::Initializing if self.initialization.load(Ordering::Relaxed) != me => drop(guard),
                State::Initializing | State::Initialized => return Ok(()),
                State::Failed => {
                    drop(guard);
                    return Err(self.report_earlier_failure(thread));
                }
            }
            thread.blocking(|| PROGRESS.0.lock().wait_while(&PROGRESS.1, |_| self.state() == State::Initializing));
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
            thread.check_stack()?;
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
