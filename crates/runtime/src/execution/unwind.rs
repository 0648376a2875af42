//! Finds the handler of the pending exception.

use super::debugging;
use super::frames::{Frame, Frames};
use super::helpers::Outcome;
use super::tiers::{Warm, deoptimize};
use crate::linking::pool;
use crate::{Local, Thread, errors};
use abi::optimized::Reason;
use classfile::Handler;
use std::ops::ControlFlow;

/// Leaves frames until one catches the exception, or the newest call from Rust is reached with it still pending.
pub(super) fn unwind(thread: &mut Thread) -> Outcome {
    if let Some(debugger) = debugging::debugger().filter(|_| debugging::has_stops()) {
        return debugging::unwind(thread, debugger);
    }
    let mut exception = thread.take_exception().expect("a helper that fails has an exception");
    let mut end = thread.head.anchor_frame.get();
    // SAFETY: the frames stay on the stack, and are updated by collections, until the helper returns.
    for frame in unsafe { Frames::of(thread).newest_call().detach() } {
        if let ControlFlow::Break((handler, _)) = find_handler(thread, frame, &mut exception) {
            let result = exception.raw(thread).bits().into();
            return match frame.inlined {
                Some(inlined) => deoptimize::catch(thread, frame, inlined, handler, result),
                None => Outcome::resuming(thread, frame.address, frame.baseline().handler(handler), result),
            };
        }
        exception = unlock_on_exit(thread, frame, exception);
        end = frame.end();
    }
    thread.throw_object(exception);
    Outcome::returning(thread, end, 0)
}

/// Unlocks for a synchronized method that an exception leaves, and returns the exception that goes on.
#[inline]
pub(super) fn unlock_on_exit<'s>(thread: &mut Thread<'s>, frame: Frame, exception: Local<'s>) -> Local<'s> {
    if frame.locked().is_none_or(|object| thread.try_unlock(object)) {
        return exception;
    }
    thread.throw_bare(errors::ILLEGAL_MONITOR_STATE);
    thread.take_exception().unwrap_or(exception)
}

/// Breaks with an entry of the exception table, and its index.
#[inline]
pub(super) fn find_handler<'s>(
    thread: &mut Thread<'s>,
    frame: Frame,
    exception: &mut Local<'s>,
) -> ControlFlow<(usize, Handler)> {
    let linkage = frame.linkage;
    let Some(code) = (!linkage.info.handlers.is_empty()).then(|| linkage.code()).flatten() else {
        return ControlFlow::Continue(());
    };
    let bci = frame.bci().into();
    for (index, handler) in code.handlers().enumerate().filter(|(_, handler)| handler.covers(bci)) {
        let catches = handler.catch_type == 0
            || match pool::class(thread, linkage.method().class(), handler.catch_type) {
                Ok(class) => exception.raw(thread).is_instance_of(class),
                // The error about the missing class takes the exception's place.
                Err(_) => thread.take_exception().map(|error| *exception = error).is_none(),
            };
        if catches {
            let warm = frame.inlined.map(|_| Warm::of(linkage)).or(linkage.warm.get());
            warm.inspect(|warm| warm.note(handler.target, Reason::Caught));
            return ControlFlow::Break((index, handler));
        }
    }
    ControlFlow::Continue(())
}
