//! The layout of Java frames, and of the registers that a slow path saves below one.
//!
//! A frame has a fixed size and holds no pointer into the stack. From its lowest address:
//!
//! | Word | Content |
//! |---|---|
//! | 0 | the address of the method's [`crate::LinkageHead`]; 0 marks the call stub's frame |
//! | 1 | the object that a synchronized method has locked, or the class of a static native |
//! | 2.. | the locals, then the operand stack, numbered as in the bytecode; a `long` or `double` is in the lower word |
//! | last | the return address, directly below the caller's frame |

pub const WORD: usize = 8;
pub const FRAME_LINKAGE: usize = 0;
pub const FRAME_LOCK: usize = WORD;

pub const fn frame_local(index: usize) -> usize {
    (2 + index) * WORD
}

/// The size of a frame with `slots` locals and operands, the return address included.
pub const fn frame_size(slots: usize) -> usize {
    (frame_local(slots) + WORD).next_multiple_of(16)
}

/// A prologue compares the stack pointer itself with the limit if its frame is no larger than this.
pub const SMALL_FRAME: usize = 1024;

/// Registers that may hold Java values across a slow path. The first ones carry arguments.
pub const VALUE_REGISTERS: usize = 8;
pub const REGISTER_ARGUMENTS: usize = 5;
/// The registers that a helper preserves, which are those of optimized code. The value registers come first.
pub const SAVED_REGISTERS: usize = 11;
pub const SAVED_FLOATS: usize = 14;

/// What a helper's stub saves, and restores afterwards. The Java frame lies directly above it.
#[repr(C)]
pub struct SlowFrame {
    pub registers: [u64; SAVED_REGISTERS],
    pub floats: [u64; SAVED_FLOATS],
    /// The helper's operands. The first is replaced by its result.
    pub operands: [u64; 2],
    /// The register in which a callee receives its method record.
    pub method: usize,
    pub helper: usize,
    pub return_address: usize,
}
