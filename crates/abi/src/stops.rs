//! Where code that is compiled for a debugger can stop.
//!
//! Such code counts nothing, and its thread's [`crate::ThreadHead::counters`] are *flags* instead. Each stop tests one
//! or two, and calls its helper if any is set. Stops share flags by hash, so the helper may find nothing to do.

use crate::{COUNTERS, NO_SLOT};

/// Marks the site of the stop before an instruction, where all operands are in the frame.
pub const STOP_SLOT: u16 = NO_SLOT - 1;

/// Tested at the start of every method, and before every return.
pub const ENTRY_FLAG: u16 = 0;
pub const EXIT_FLAG: u16 = 1;

fn shared_flag(hash: usize) -> u16 {
    let first = usize::from(EXIT_FLAG) + 1;
    (first + hash % (COUNTERS - first)) as u16
}

/// Tested before an instruction of the method that has this seed.
pub fn location_flag(seed: u16, bci: usize) -> u16 {
    shared_flag(usize::from(seed) + bci)
}

/// Also tested before an access to a field of this name.
pub fn field_flag(name: &[u8]) -> u16 {
    shared_flag(name.iter().fold(0, |hash: usize, &byte| hash.wrapping_mul(31).wrapping_add(byte.into())))
}
