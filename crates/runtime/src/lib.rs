//! The core of the VM: classes, threads, objects, and the slow paths of compiled code.
//!
//! Whether code may trigger a collection shows in its signature. A [`Raw`] object borrows `&Thread`, whatever can
//! reach a safepoint takes `&mut Thread`, and what has to survive goes in a [`Local`].

pub mod boot;
pub mod class;
pub mod execution;
pub mod known;
pub mod linking;
pub mod loading;
pub mod locks;
pub mod metadata;
pub mod objects;
pub mod thread;
pub mod timeline;
mod vm;

pub use class::{Class, Field, Method};
pub use execution::call::Value;
pub use execution::exception::{Failure, OrThrow, Result, Thrown, errors};
pub use loading::loader::Loader;
pub use objects::raw::{Local, Raw};
pub use thread::Thread;
pub use vm::{Globals, Observer, Services, Settings, Vm, dialect, globals, vm};

/// A class or member name as text.
pub fn text(name: &[u8]) -> String {
    classfile::mutf8::to_string(name)
}

/// An internal class or package name as Java spells it.
pub fn dotted(name: &[u8]) -> String {
    text(name).replace('/', ".")
}
