//! Runs compiled bytecode on a mock runtime.

/// Bytecode from opcodes and operand bytes.
macro_rules! code {
    ($($byte:expr),* $(,)?) => { &[$($byte as u8),*] };
}

mod calls;
mod control;
mod helpers;
mod intrinsics;
mod objects;
mod pool;
mod random_programs;
mod vm;
