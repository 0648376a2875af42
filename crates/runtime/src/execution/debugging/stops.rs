//! Serves the stops of code that is being debugged, and changes its course for the debugger.
//!
//! A thread is sent to another stop by calling the stop's helper with the stop's return address. Exceptions leave one
//! frame at a time in that way, so that the debugger always sees the stack as it is.

use super::{Debugger, Diversion, Stop};
use crate::execution::frames::{Frame, Frames};
use crate::execution::helpers::Outcome;
use crate::execution::unwind::{find_handler, unlock_on_exit};
use crate::thread::snapshot::locked_in;
use crate::{Local, Method, Result, Thread};
use abi::{Helper, STOP_SLOT, WORD};
use classfile::Instruction;
use std::ops::ControlFlow;

/// The newest frames down to the newest call from Rust, which stay on the stack until the helper returns.
fn frames<'t>(thread: &Thread) -> Frames<'t> {
    // SAFETY: as described.
    unsafe { Frames::of(thread).newest_call().detach() }
}

/// `result` is what the first value register holds.
pub fn serve(thread: &mut Thread, debugger: &dyn Debugger, helper: Helper, result: u64) -> Result<Outcome> {
    let frame = frames(thread).next().expect("only methods have stops");
    let stop = match helper {
        Helper::StopAtEntry => Stop::Entry,
        Helper::StopAtResult => Stop::Result(thread.value(frame.method().result_kind, result)),
        Helper::StopAtHandler => {
            Stop::Handler(thread.keep(frame.object(frame.operands().start)).expect("null is never caught"))
        }
        _ => Stop::Instruction,
    };
    debugger.stopped(thread, stop).map_or_else(|diversion| divert(thread, diversion), |()| Ok(Outcome::proceeding(0)))
}

/// Makes the pending exception reach the newest frame's handler, or its caller.
pub fn unwind(thread: &mut Thread, debugger: &dyn Debugger) -> Outcome {
    let Some(frame) = frames(thread).next() else {
        return Outcome::returning(thread, thread.head.anchor_frame.get(), 0);
    };
    let mut exception = thread.take_exception().expect("a helper that fails has an exception");
    let outcome = debugger.stopped(thread, Stop::Exception(exception)).and_then(|()| {
        if let ControlFlow::Break((_, handler)) = find_handler(thread, frame, &mut exception) {
            frame.set_word(frame.operands().start, exception.raw(thread).bits().into());
            return Ok(go_to_stop(thread, frame, handler.target, Helper::StopAtHandler));
        }
        debugger.stopped(thread, Stop::Unwinding)?;
        let exception = unlock_on_exit(thread, frame, exception);
        thread.throw_object(exception);
        Ok(call_helper(thread, frame.end(), Helper::ThrowPending))
    });
    outcome.or_else(|diversion| divert(thread, diversion)).unwrap_or_else(|_| unwind(thread, debugger))
}

/// The place at which one of these frames would catch an exception.
pub fn handler_of<'s, 't>(
    thread: &mut Thread<'s>,
    mut frames: impl Iterator<Item = Frame<'t>>,
    mut exception: Local<'s>,
) -> Option<(&'static Method, u16)> {
    frames.find_map(|frame| Some((frame.method(), find_handler(thread, frame, &mut exception).break_value()?.1.target)))
}

/// Goes on as if the frame at this address had called a helper from where it has stopped.
fn call_helper(thread: &Thread, frame: usize, helper: Helper) -> Outcome {
    Outcome::resuming(thread, frame - WORD, thread.head.helper_stubs[helper as usize], 0)
}

/// The frame has the operands that the instruction expects.
fn go_to_stop(thread: &Thread, frame: Frame, bci: u16, helper: Helper) -> Outcome {
    let site = frame.linkage.info.sites.iter().find(|site| site.bci == bci && site.slot == STOP_SLOT);
    let address = frame.linkage.start() + site.expect("every live instruction has a stop").offset as usize;
    // SAFETY: the word below a frame is the address at which it goes on.
    unsafe { ((frame.address - WORD) as *mut usize).write(address) };
    call_helper(thread, frame.address, helper)
}

/// How many operand words the call has taken that a frame is in.
fn argument_words(caller: Frame) -> Option<usize> {
    let call = Instruction::decode(caller.linkage.code()?.bytecode, caller.bci().into())?;
    Some(call.effect(caller.method().class().pool()).0)
}

/// Whether a frame can be left for its caller to repeat the call, with the present values of the parameters.
pub fn can_repeat_call(frame: Frame, caller: Frame) -> bool {
    let parameters = frame.method().argument_slots();
    let (first, expected) = (caller.operands().end, caller.references_before_instruction());
    // The linker of a method handle drops an argument, and any method may reuse its parameters' words.
    let is_intact = |word: usize| frame.holds_reference(word) == expected.contains(&((first + word) as u16));
    frame.linkage.code().is_some()
        && frame.end() == caller.address
        && argument_words(caller).is_some_and(|count| count <= parameters && (0..count).all(is_intact))
}

fn divert(thread: &mut Thread, diversion: Diversion) -> Result<Outcome> {
    let mut frames = frames(thread);
    let frame = frames.next().expect("only methods have stops");
    let unlock = || locked_in(frame).for_each(|object| _ = thread.try_unlock(object));
    Ok(match diversion {
        Diversion::Throw(exception) => return Err(thread.throw_object(exception)),
        Diversion::Return(result) => {
            unlock();
            Outcome::returning(thread, frame.end(), result.word(thread))
        }
        Diversion::Pop => {
            let caller = frames.next().expect("the debugger has checked that there is a caller");
            let first = caller.operands().end;
            (0..argument_words(caller).unwrap_or(0)).for_each(|word| caller.set_word(first + word, frame.bits(word)));
            unlock();
            go_to_stop(thread, caller, caller.bci(), Helper::StopAtInstruction)
        }
    })
}
