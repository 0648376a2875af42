//! The macro-assembler: each machine sequence of the VM, once, behind an interface that names no instruction set.
//!
//! A sequence preserves the value registers and the linkage register, unless it calls a method or a leaf function.
//! Those for optimized code preserve all its registers, but for the temporaries where they say so.

mod lanes;
mod operands;
mod operations;
#[cfg(target_arch = "x86_64")]
mod x64;

pub use lanes::*;
pub use operands::*;
pub use operations::*;
#[cfg(target_arch = "x86_64")]
pub use x64::{
    FloatRegister, Label, MacroAssembler, Register, VaList, features, foreign, forwarder, has_extensions, limit_avx,
    linker, listing, shared_code, short_crc32c, trap, vector_features, vector_size, with_widest_vectors,
};
