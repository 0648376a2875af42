//! Lets the methods marked `@ReservedStackAccess` finish when the stack is full, so that no lock is left half changed.

use super::{STACK_RESERVE, Thread};
use crate::class::MethodFlags;
use crate::execution::exception;
use crate::execution::frames::Frames;
use crate::execution::helpers::Outcome;
use crate::{Method, Result, Value};
use std::sync::atomic::Ordering::Relaxed;

const ZONE: usize = STACK_RESERVE / 4;
/// Marked methods are short, so one that is further from the top has called the program's own code.
const SEARCHED_FRAMES: usize = 32;

/// Deals with a call for which there is no stack. Inside a marked method it completes the call in the reserve, and
/// returns to the caller.
pub(crate) fn overflow(thread: &mut Thread, method: &'static Method, arguments: &[Value]) -> Result<Outcome> {
    let is_marked =
        Frames::of(thread).take(SEARCHED_FRAMES).any(|frame| frame.method().is(MethodFlags::RESERVED_STACK));
    if !is_marked || thread.is_in_reserve.replace(true) {
        return Err(exception::stack_overflow(thread));
    }
    thread.stack_end.fetch_sub(ZONE, Relaxed);
    thread.restore_limit();
    let result = thread.call(method, arguments);
    thread.stack_end.fetch_add(ZONE, Relaxed);
    thread.restore_limit();
    thread.is_in_reserve.set(false);
    Ok(Outcome::returning(thread, thread.head.anchor_frame.get(), result?.word(thread)))
}
