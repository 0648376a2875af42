//! The functions about memory, the environment and the VM as a whole.

use super::calls::{Agent, Out, Text, hand_over_text};
use super::errors::*;
use super::{ENVIRONMENTS, INTERFACE, phase};
use runtime::vm;
use std::ffi::CStr;
use std::sync::atomic::Ordering::SeqCst;

pub fn allocate(_: &mut Agent, size: i64, result: Out<usize>) -> Outcome {
    let size = usize::try_from(size).map_err(|_| ILLEGAL_ARGUMENT)?;
    // SAFETY: it has no preconditions.
    let memory = if size == 0 { 0 } else { unsafe { libc::malloc(size) as usize } };
    require(memory != 0 || size == 0, OUT_OF_MEMORY).and_then(|()| result.give(memory))
}

pub fn deallocate(_: &mut Agent, memory: usize) -> Outcome {
    // SAFETY: the agent hands back what it has been given.
    unsafe { libc::free(memory as *mut _) };
    Ok(())
}

pub fn version(_: &mut Agent, result: Out<i32>) -> Outcome {
    result.give(INTERFACE | i32::from(vm().jdk.feature) << 16)
}

pub fn current_phase(_: &mut Agent, result: Out<i32>) -> Outcome {
    result.give(phase())
}

pub fn location_format(_: &mut Agent, result: Out<i32>) -> Outcome {
    const BYTECODE_INDEX: i32 = 1;
    result.give(BYTECODE_INDEX)
}

pub fn time(_: &mut Agent, result: Out<i64>) -> Outcome {
    result.give(sys::time::monotonic().as_nanos() as i64)
}

pub fn processors(_: &mut Agent, result: Out<u32>) -> Outcome {
    result.give(vm().processors())
}

pub fn property(_: &mut Agent, name: &'static CStr, result: Out<Text>) -> Outcome {
    let found = natives::misc::properties::all().into_iter().find(|(known, _)| known == name.to_bytes());
    result.give(hand_over_text(Some(&found.ok_or(NOT_AVAILABLE)?.1))?)
}

pub fn dispose(agent: &mut Agent) -> Outcome {
    ENVIRONMENTS.lock().retain(|other| other.address() != agent.address());
    Ok(())
}

pub fn storage(agent: &mut Agent, result: Out<usize>) -> Outcome {
    result.give(agent.storage.load(SeqCst))
}

pub fn set_storage(agent: &mut Agent, value: usize) -> Outcome {
    agent.storage.store(value, SeqCst);
    Ok(())
}
