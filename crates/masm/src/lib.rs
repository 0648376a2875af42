//! The macro-assembler: each machine sequence of the VM, once, behind an interface that names no instruction set.
//!
//! A sequence preserves the value registers and the linkage register, unless it calls a method or a leaf function.
//! Float registers are lost wherever a sequence takes a [`abi::Site`] from which execution can continue.

mod operands;
#[cfg(target_arch = "x86_64")]
mod x64;

pub use operands::*;
#[cfg(target_arch = "x86_64")]
pub use x64::{FloatRegister, Label, MacroAssembler, Register, VaList, foreign, forwarder, linker, shared_code, trap};
