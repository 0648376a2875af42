//! The contract between machine code and the rest of the VM. It knows no instruction set.
//!
//! # Calling convention
//!
//! One convention serves all Java code. The caller passes the callee's [`MethodHead`] and one 64-bit word per
//! parameter, the receiver first: [`REGISTER_ARGUMENTS`] of them in the first value registers, and word `i` of the
//! rest in [`ThreadHead::arguments`]`[i]`. The callee copies them to its frame before anything else can run, so a
//! frame never reads its caller's. Floating-point values travel as their bits, references stay compressed, and the
//! upper half of a 32-bit value's word is undefined in memory and zero in a register. The result comes back as one
//! word. No register is preserved, except those that hold the thread and the heap base.
//!
//! # Address space
//!
//! Code that can be saved holds no address. It reaches objects, classes and cards from the heap base, code from
//! [`ThreadHead::code_base`], and everything resolved at run time through its [`LinkageHead`].

#![forbid(unsafe_code)]

mod compiled;
mod frame;
mod helpers;
mod intrinsics;
mod metadata;
pub mod object;
pub mod optimized;
mod profile;
mod stops;
mod thread;

pub use compiled::*;
pub use frame::*;
pub use helpers::*;
pub use intrinsics::*;
pub use metadata::*;
pub use profile::*;
pub use stops::*;
pub use thread::*;
