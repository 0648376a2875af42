//! Type-checks bytecode against its stack maps (JVMS 4.10.1), with the static constraints of JVMS 4.9.
//!
//! Programs can observe which classes verification loads, and rely on absent ones being left alone. So
//! the checks ask the [`Hierarchy`] only what stock `java` would, and within a method in the same order.
#![forbid(unsafe_code)]

mod class;
mod execute;
mod frame;
mod members;
mod method;
mod stack_maps;
mod types;

use classfile::ClassFile;

/// The error to throw, with its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Verify(String),
    Format(String),
    /// The [`Hierarchy`] gave up, and has an error of its own to report.
    Aborted,
}

/// A question could not be answered, because a class failed to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Aborted;

/// What the verifier needs to know about classes, as named by the loader of the class being verified.
///
/// A name is never an array's, but it can be that of the class being verified.
pub trait Hierarchy {
    /// Loads `name`.
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, Aborted>;

    /// Loads `name`, and tells whether `of`, which is already loaded, is among its superclasses.
    fn is_subclass(&mut self, name: &[u8], of: &[u8]) -> Result<bool, Aborted>;

    /// Whether `class` names a superclass of the class being verified, and the member found from there is
    /// protected and declared in another run-time package. Loads nothing if it names no superclass.
    fn is_protected_elsewhere(
        &mut self,
        class: &[u8],
        name: &[u8],
        descriptor: &[u8],
        is_method: bool,
    ) -> Result<bool, Aborted>;
}

/// Verifies every method of a class that passed format checking and has version 50 or later.
///
/// A class of version 50 may lack stack maps or use `jsr`. It fails here, and then deserves a second
/// opinion from verification by type inference.
pub fn verify(bytes: &[u8], class: &ClassFile, hierarchy: &mut dyn Hierarchy) -> Result<(), Error> {
    let mut verifier = method::Verifier::new(class::Class::new(bytes, class, hierarchy));
    for method in &class.methods {
        if let Some(body) = method.code.of(bytes) {
            verifier.verify(method, body)?;
        }
    }
    Ok(())
}

/// An [`Error`] that has no location yet. It is boxed so that results fit in registers.
type Failure = Box<Error>;
type Checked<T = ()> = Result<T, Failure>;

impl From<Aborted> for Failure {
    #[cold]
    fn from(_: Aborted) -> Failure {
        Box::new(Error::Aborted)
    }
}

#[cold]
fn rejection(message: std::fmt::Arguments) -> Failure {
    Box::new(Error::Verify(message.to_string()))
}

/// Fails with a `VerifyError`.
macro_rules! reject {
    ($($message:tt)+) => {
        return Err($crate::rejection(format_args!($($message)+)))
    };
}

/// Fails with a `VerifyError` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::reject!($($message)+);
        }
    }};
}

use {reject, require};
