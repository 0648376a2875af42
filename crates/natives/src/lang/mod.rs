//! The natives of `java.lang`.

mod class;
pub mod class_loader;
pub mod continuation;
mod module;
pub mod object;
mod reference;
pub mod stack_walker;
mod system;
mod thread;
mod throwable;
