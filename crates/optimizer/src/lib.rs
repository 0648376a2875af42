//! The optimizing compiler's front end: from bytecode and profiles to an SSA graph that is ready for the back end.
//!
//! [`build`] does most of the work as it reads the bytecode: inlining, folding, value numbering, and the removal of
//! loads and checks. [`improve`] then runs the passes that need the whole graph.

#![forbid(unsafe_code)]

mod builder;
mod fold;
pub mod ir;
mod lanes;
mod numbering;
mod operations;
pub mod order;
mod passes;
mod print;
mod verify;
pub mod vm;

pub use builder::{Bailout, Request, build};
pub use passes::improve;
