//! Finds the handler of the pending exception.

use super::frames::{Frame, Frames};
use super::helpers::Outcome;
use super::tiers::{Warm, deoptimize};
use crate::linking::pool;
use crate::{Local, Thread, errors};
use abi::optimized::Reason;
use std::ops::ControlFlow;

/// Leaves frames until one catches the exception, or the newest call from Rust is reached with it still pending.
pub(super) fn unwind(thread: &mut Thread) -> Outcome {
    let mut exception = thread.take_exception().expect("a helper that fails has an exception");
    let mut end = thread.head.anchor_frame.get();
    // SAFETY: the frames stay on the stack, and are updated by collections, until the helper returns.
    for frame in unsafe { Frames::of(thread).newest_call().detach() } {
        if let ControlFlow::Break(handler) = find_handler(thread, frame, &mut exception) {
            let result = exception.raw(thread).bits().into();
            return match frame.inlined {
                Some(inlined) => deoptimize::catch(thread, frame, inlined, handler, result),
                None => Outcome::Resume { frame: frame.address, address: frame.baseline().handler(handler), result },
            };
        }
        if frame.locked().is_some_and(|object| !thread.try_unlock(object)) {
            thread.throw_bare(errors::ILLEGAL_MONITOR_STATE);
            exception = thread.take_exception().unwrap_or(exception);
        }
        end = frame.end();
    }
    thread.throw_object(exception);
    Outcome::returning_to(end)
}

/// Breaks with an index in the exception table.
fn find_handler<'s>(thread: &mut Thread<'s>, frame: Frame, exception: &mut Local<'s>) -> ControlFlow<usize> {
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
            return ControlFlow::Break(index);
        }
    }
    ControlFlow::Continue(())
}
