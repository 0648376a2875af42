//! Runs Java's main thread on a stack of the requested size, where the process's first thread cannot offer it.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use jdk::option_syntax::{parse_size, split_words};

use crate::command::Command;
use crate::{Bytes, shown, variable};

const DEFAULT_STACK: u64 = 1 << 20;
/// Outside these bounds the VM refuses the option, and needs a thread to say so.
const SMALLEST_STACK: u64 = 128 << 10;
const LARGEST_STACK: u64 = 1 << 30;

/// The `-Xss` that the VM will arrive at.
pub fn stack_size(command: &Command) -> usize {
    let from_variable = |name| last_stack_size(&split_words(&variable(name)?)?);
    let size = from_variable("_JAVA_OPTIONS")
        .or_else(|| last_stack_size(&command.vm_options))
        .or_else(|| from_variable("JAVA_TOOL_OPTIONS"));
    size.filter(|size| (SMALLEST_STACK..=LARGEST_STACK).contains(size)).unwrap_or(DEFAULT_STACK) as usize
}

fn last_stack_size(options: &[Bytes]) -> Option<u64> {
    options.iter().rev().find_map(|option| match option.strip_prefix(b"-XX:ThreadStackSize=") {
        Some(kilobytes) => parse_size(&shown(kilobytes))?.checked_mul(1024),
        None => parse_size(&shown(option.strip_prefix(b"-Xss")?)),
    })
}

/// Calls `work` in a new thread and waits for it, or in this one if no thread can be made.
///
/// `std::thread` would add a signal stack and several system calls to every start.
pub fn run<R>(stack_size: usize, work: impl FnOnce() -> R) -> R {
    let (mut work, mut result) = (Some(work), None);
    let mut job: &mut dyn FnMut() = &mut || result = work.take().map(|work| work());
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each record is initialized by the call before its first use. This thread waits while the
    // other has `job`, so the job is neither shared nor outlived, and it holds nothing bound to a thread.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack_size);
        match libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), call_job, (&raw mut job).cast()) {
            0 => _ = libc::pthread_join(thread.assume_init(), null_mut()),
            _ => job(),
        }
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    result.expect("the main thread ends only by returning")
}

extern "C" fn call_job(job: *mut c_void) -> *mut c_void {
    // SAFETY: `run` passes the address of its job, and waits.
    unsafe { (*job.cast::<&mut dyn FnMut()>())() };
    null_mut()
}
