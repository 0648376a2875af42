//! Throws Java exceptions from Rust. An exception is pending in its thread, and [`Thrown`] is the evidence of that.

use super::backtrace;
use crate::known::{self, KnownClass};
use crate::{Local, Thread, Value, globals, vm};
use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

pub type Result<T, E = Thrown> = std::result::Result<T, E>;

#[derive(Debug)]
#[non_exhaustive]
pub struct Thrown;

/// An exception that is yet to be created, for code that must not reach a safepoint.
#[derive(Debug)]
pub struct Failure {
    pub class: &'static str,
    pub message: String,
}

impl Failure {
    pub fn new(class: &'static str, message: impl Into<String>) -> Self {
        Self { class, message: message.into() }
    }
}

pub trait OrThrow<T> {
    fn or_throw(self, thread: &mut Thread) -> Result<T>;
}

impl<T> OrThrow<T> for Result<T, Failure> {
    #[inline]
    fn or_throw(self, thread: &mut Thread) -> Result<T> {
        self.map_err(|failure| thread.throw(failure.class, failure.message))
    }
}

/// The exception classes that the VM throws.
pub mod errors {
    macro_rules! in_java_lang {
        ($($constant:ident = $name:literal,)*) => { $(pub const $constant: &str = concat!("java/lang/", $name);)* };
    }

    in_java_lang! {
        ABSTRACT_METHOD = "AbstractMethodError",
        ARITHMETIC = "ArithmeticException",
        ARRAY_INDEX = "ArrayIndexOutOfBoundsException",
        ARRAY_STORE = "ArrayStoreException",
        CLASS_CAST = "ClassCastException",
        CLASS_CIRCULARITY = "ClassCircularityError",
        CLASS_FORMAT = "ClassFormatError",
        CLASS_NOT_FOUND = "ClassNotFoundException",
        CLASS_VERSION = "UnsupportedClassVersionError",
        CLONE_NOT_SUPPORTED = "CloneNotSupportedException",
        ILLEGAL_ACCESS = "IllegalAccessError",
        ILLEGAL_ACCESS_EXCEPTION = "IllegalAccessException",
        ILLEGAL_ARGUMENT = "IllegalArgumentException",
        ILLEGAL_MONITOR_STATE = "IllegalMonitorStateException",
        ILLEGAL_STATE = "IllegalStateException",
        INCOMPATIBLE_CLASS_CHANGE = "IncompatibleClassChangeError",
        INITIALIZER = "ExceptionInInitializerError",
        INSTANTIATION = "InstantiationError",
        INSTANTIATION_EXCEPTION = "InstantiationException",
        INTERNAL = "InternalError",
        INTERRUPTED = "InterruptedException",
        INVOCATION_TARGET = "reflect/InvocationTargetException",
        LINKAGE = "LinkageError",
        NEGATIVE_ARRAY_SIZE = "NegativeArraySizeException",
        NO_CLASS_DEF = "NoClassDefFoundError",
        NO_SUCH_FIELD = "NoSuchFieldError",
        NO_SUCH_METHOD = "NoSuchMethodError",
        NULL_POINTER = "NullPointerException",
        OUT_OF_MEMORY = "OutOfMemoryError",
        SECURITY = "SecurityException",
        STRING_INDEX = "StringIndexOutOfBoundsException",
        UNSATISFIED_LINK = "UnsatisfiedLinkError",
        UNSUPPORTED = "UnsupportedOperationException",
        VERIFY = "VerifyError",
    }
}

impl<'s> Thread<'s> {
    /// For a caller that knows of a pending exception.
    pub fn pending(&self) -> Thrown {
        debug_assert!(self.has_exception());
        Thrown
    }

    pub fn has_exception(&self) -> bool {
        self.head.pending_exception.get() != 0
    }

    #[inline]
    pub fn check_exception(&self) -> Result<()> {
        if self.has_exception() { Err(Thrown) } else { Ok(()) }
    }

    pub fn take_exception(&self) -> Option<Local<'s>> {
        self.keep(self.rooted(self.head.pending_exception.take()))
    }

    /// Takes the pending exception if it is an instance of `class`.
    pub fn catch(&self, class: KnownClass) -> Option<Local<'s>> {
        self.rooted(self.head.pending_exception.get()).filter(|exception| class.includes(exception.class()))?;
        self.take_exception()
    }

    /// Gives `None` if `body` throws an instance of `class`.
    pub fn unless_thrown<R>(
        &mut self,
        class: KnownClass,
        body: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<Option<R>> {
        body(self).map(Some).or_else(|thrown| self.catch(class).map(|_| None).ok_or(thrown))
    }

    pub fn throw_object(&self, exception: Local) -> Thrown {
        self.head.pending_exception.set(exception.raw(self).bits());
        Thrown
    }

    pub fn new_exception(&mut self, class: &str, message: Option<&str>) -> Result<Local<'s>> {
        if !globals().can_throw.load(Relaxed) {
            crate::boot::abandon(&format!("{class}: {}", message.unwrap_or_default()));
        }
        match message.map(|message| self.new_string(message)).transpose()? {
            Some(message) => self.new_object(class, "(Ljava/lang/String;)V", &[message.into()]),
            None => self.new_object(class, "()V", &[]),
        }
    }

    /// Throws what `create` returns, or whatever goes wrong in it.
    fn throw_new(&mut self, create: impl for<'i> FnOnce(&mut Thread<'i>) -> Result<Local<'i>>) -> Thrown {
        self.scope(|thread| create(thread).map_or_else(|thrown| thrown, |exception| thread.throw_object(exception)))
    }

    #[cold]
    pub fn throw(&mut self, class: &str, message: impl Display) -> Thrown {
        self.throw_caused(class, Some(&message.to_string()), None)
    }

    #[cold]
    pub fn throw_bare(&mut self, class: &str) -> Thrown {
        self.throw_caused(class, None, None)
    }

    pub fn throw_caused(&mut self, class: &str, message: Option<&str>, cause: Option<Local>) -> Thrown {
        self.throw_new(|thread| {
            let exception = thread.new_exception(class, message)?;
            if cause.is_some() {
                exception.raw(thread).set_reference(known::throwable::CAUSE, thread.raw(cause));
            }
            Ok(exception)
        })
    }

    /// Throws an exception whose constructor takes another.
    pub fn throw_wrapped(&mut self, class: &str, wrapped: Local) -> Thrown {
        self.throw_new(|thread| thread.new_object(class, "(Ljava/lang/Throwable;)V", &[Value::from(wrapped)]))
    }

    /// For a part of Java that Pronto lacks.
    pub fn throw_unsupported(&mut self, feature: &str) -> Thrown {
        self.throw(errors::UNSUPPORTED, format!("Pronto does not support {feature}"))
    }
}

/// Makes an error without running Java code, for which there may be no stack or no memory.
fn bare_error<'s>(thread: &mut Thread<'s>, class: KnownClass, message: Option<&str>) -> Result<Local<'s>> {
    let message = message.map(|message| thread.intern_text(message)).transpose()?;
    let error = thread.new_instance(class.loaded())?;
    let unassigned = known::throwable::CLASS.loaded().mirror().reference(known::throwable::UNASSIGNED_STACK);
    error.raw(thread).set_reference(known::throwable::MESSAGE, thread.raw(message));
    error.raw(thread).set_reference(known::throwable::STACK_TRACE, unassigned);
    Ok(error)
}

pub(crate) fn stack_overflow(thread: &mut Thread) -> Thrown {
    if !globals().can_throw.load(Relaxed) {
        crate::boot::abandon("java.lang.StackOverflowError");
    }
    thread.forget_scoped_values();
    thread.throw_new(|thread| {
        let error = bare_error(thread, known::stack_overflow::CLASS, None)?;
        backtrace::fill(thread, error).map(|()| error)
    })
}

#[derive(Clone, Copy)]
pub enum Shortage {
    Heap,
    ArraySize,
    Metaspace,
}

impl Shortage {
    pub(crate) fn message(self) -> &'static str {
        match self {
            Self::Heap => "Java heap space",
            Self::ArraySize => "Requested array size exceeds VM limit",
            Self::Metaspace => "Metaspace",
        }
    }
}

/// How many errors for a full heap are made in advance. All but the last are used once, and get a stack trace.
const SPARE_ERRORS: usize = 5;

pub(crate) fn create_spare_errors(thread: &mut Thread) -> Result<()> {
    let spare = thread.array_of(known::object::CLASS.loaded(), 0..SPARE_ERRORS, |thread, _| {
        let error = bare_error(thread, known::out_of_memory::CLASS, Some(Shortage::Heap.message()))?;
        backtrace::reserve(thread, error).map(|()| Some(error))
    })?;
    globals().spare_errors.set(Some(globals().permanent.target().hold(Some(spare.raw(thread)))));
    Ok(())
}

pub(crate) fn out_of_memory(thread: &mut Thread, shortage: Shortage) -> Thrown {
    static USED: AtomicUsize = AtomicUsize::new(0);
    report_shortage(thread, shortage.message());
    let Some(spare) = globals().spare_errors.get() else {
        crate::boot::abandon(&format!("java.lang.OutOfMemoryError: {}", shortage.message()));
    };
    thread.forget_scoped_values();
    if let Shortage::ArraySize | Shortage::Metaspace = shortage {
        return thread.throw_new(|thread| {
            let error = bare_error(thread, known::out_of_memory::CLASS, Some(shortage.message()))?;
            backtrace::fill(thread, error).map(|()| error)
        });
    }
    let index = USED.fetch_add(1, Relaxed).min(SPARE_ERRORS - 1);
    let error = thread.read_cell(spare).and_then(|spare| spare.element(index)).expect("the errors were made at boot");
    if index < SPARE_ERRORS - 1 {
        backtrace::fill_reserved(thread, error);
    }
    thread.head.pending_exception.set(error.bits());
    Thrown
}

/// Takes the actions that the options ask for at the first `OutOfMemoryError`.
fn report_shortage(thread: &mut Thread, message: &str) {
    use std::os::unix::ffi::OsStrExt;
    static REPORTED: AtomicBool = AtomicBool::new(false);
    let (options, say) = (&vm().options, |line: String| vm().services.print(&(line + "\n")));
    if REPORTED.swap(true, Relaxed) {
        return;
    }
    if options.heap_dump_on_out_of_memory && globals().has_booted.load(Relaxed) {
        say(format!("java.lang.OutOfMemoryError: {message}"));
        vm().services.dump_heap_for_shortage(thread);
    }
    for command in &options.on_out_of_memory {
        let command =
            std::ffi::OsStr::from_bytes(command).to_string_lossy().replace("%p", &std::process::id().to_string());
        say(format!("#\n# java.lang.OutOfMemoryError: {message}\n#   Executing /bin/sh -c \"{command}\"..."));
        if let Err(error) = std::process::Command::new("/bin/sh").args(["-c", &command]).status() {
            say(format!("# The command failed: {error}"));
        }
    }
    if options.crash_on_out_of_memory {
        say(format!("Aborting due to java.lang.OutOfMemoryError: {message}"));
        super::fault::crash(format_args!("OutOfMemory encountered: {message}"));
    } else if options.exit_on_out_of_memory {
        say(format!("Terminating due to java.lang.OutOfMemoryError: {message}"));
        vm().services.halt(3);
    }
}
