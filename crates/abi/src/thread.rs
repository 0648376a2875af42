//! The part of a thread's record that machine code reads.

use crate::{COUNTERS, Helper, Stub};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

/// The thread may touch the heap, so a collection waits for it.
pub const RUNNING: u32 = 0;
/// The thread is in native code or blocked, and checks for a safepoint before it goes on.
pub const PARKED: u32 = 1;

pub const LOCK_STACK_CAPACITY: usize = 16;
/// 255 parameters and an appendix.
pub const MAX_ARGUMENTS: usize = 256;

/// The start of every thread record. Its address is also the thread's `JNIEnv`.
#[repr(C)]
pub struct ThreadHead {
    pub jni_functions: Cell<usize>,
    /// Prologues and loops take their slow path when the stack pointer is below this. Raising it to the highest
    /// address requests a safepoint, so one comparison serves both purposes.
    pub stack_limit: AtomicUsize,
    pub code_base: usize,
    /// The addresses of the shared stubs.
    pub stubs: [usize; Stub::COUNT],
    /// The addresses of the stubs that save a [`crate::SlowFrame`] and call each helper.
    pub helper_stubs: [usize; Helper::COUNT],
    /// The address of `extern "C" fn(&ThreadHead, &mut SlowFrame, helper: u32)`, which those stubs call.
    pub run_helper: usize,
    /// The address of `extern "C" fn(&ThreadHead)`, which a native wrapper calls if it finds a safepoint requested on
    /// its way back. It returns when the thread may touch the heap and change its anchor.
    pub await_safepoint: usize,
    /// The address of the table of `extern "C" fn(&ThreadHead) -> LeafResult`.
    pub leaf_functions: usize,
    /// The address of the table of bound native functions. An entry of 0 is not bound yet.
    pub native_targets: usize,
    pub heap_base: usize,
    /// Zeroed memory to allocate from, as byte offsets from the heap base.
    pub allocation_top: Cell<usize>,
    pub allocation_end: Cell<usize>,
    /// [`RUNNING`] or [`PARKED`]. Storing `RUNNING` needs a full fence before `stack_limit` is read.
    pub state: AtomicU32,
    /// Whether that fence is left to the thread that stops the world.
    pub skips_fence: AtomicBool,
    /// A reference to the exception that a native or a helper has raised, or 0.
    pub pending_exception: Cell<u32>,
    /// References to the current `java.lang.Thread` and to its carrier.
    pub current_thread: Cell<u32>,
    pub carrier_thread: Cell<u32>,
    /// The newest Java frame, set whenever machine code calls out of it (leaf functions aside).
    pub anchor_frame: Cell<usize>,
    /// The [`crate::SlowFrame`] below that frame; 0 while a native wrapper is in its function.
    pub anchor_slow: Cell<usize>,
    /// Set by a helper that throws. Its stub clears `resume_address`, makes `resume_frame` the stack pointer, and
    /// jumps to the address with the helper's result, the exception, in the result register.
    pub resume_address: Cell<usize>,
    pub resume_frame: Cell<usize>,
    /// If the size is not 0, the stub first clears it and copies that many bytes of frames to `resume_frame`.
    pub rebuilt_frames: Cell<usize>,
    pub rebuilt_size: Cell<usize>,
    /// The next free local handle. A native wrapper restores it. Any handle is the address of a reference, or 0.
    pub handle_top: Cell<usize>,
    /// The Java id of the current thread, virtual or not.
    pub lock_id: Cell<u64>,
    /// The address of the [`MonitorHead`] that the thread has used last since a collection, or 0.
    pub last_monitor: Cell<usize>,
    /// How often the current continuation has entered inflated monitors and not left them, if monitors pin it.
    pub inflated_entries: Cell<u32>,
    /// How many entries of `lock_stack` are in use.
    pub lock_depth: Cell<u32>,
    /// The objects that this thread has stack-locked, once per entry. Entries for one object are adjacent.
    pub lock_stack: [Cell<u32>; LOCK_STACK_CAPACITY],
    pub arguments: [Cell<u64>; MAX_ARGUMENTS],
    /// See [`crate::Recording::Warmth`].
    pub counters: [Cell<u8>; COUNTERS],
}

/// The layout of the start of an inflated monitor.
#[repr(C)]
pub struct MonitorHead {
    pub object: u32,
    /// How many more times than once the owner has entered.
    pub recursions: u32,
    /// A [`ThreadHead::lock_id`], or 0.
    pub owner: u64,
    /// Not 0 if a release has to wake a thread.
    pub contenders: u32,
}
