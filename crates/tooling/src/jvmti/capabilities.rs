//! The capabilities that agents can have, as bits in the order of `jvmtiCapabilities`.

use super::calls::{Agent, Out};
use super::errors::*;
use super::{LOADING, phase};
use runtime::execution::debugging;
use std::sync::atomic::Ordering::SeqCst;

pub const TAGS: u64 = 1;
pub const FIELD_WRITES: u64 = 1 << 1;
pub const FIELD_READS: u64 = 1 << 2;
pub const BYTECODE: u64 = 1 << 3;
pub const SYNTHETIC: u64 = 1 << 4;
pub const OWNED_MONITORS: u64 = 1 << 5;
pub const CONTENDED_MONITOR: u64 = 1 << 6;
pub const MONITOR_USAGE: u64 = 1 << 7;
pub const POP_FRAME: u64 = 1 << 8;
pub const REDEFINE: u64 = 1 << 9;
pub const SIGNAL_THREAD: u64 = 1 << 10;
pub const SOURCE_FILE: u64 = 1 << 11;
pub const LINES: u64 = 1 << 12;
pub const SOURCE_EXTENSION: u64 = 1 << 13;
pub const LOCALS: u64 = 1 << 14;
const METHOD_ORDER: u64 = 1 << 15;
pub const STEPS: u64 = 1 << 16;
pub const EXCEPTIONS: u64 = 1 << 17;
pub const FRAME_POPS: u64 = 1 << 18;
pub const BREAKPOINTS: u64 = 1 << 19;
pub const SUSPEND: u64 = 1 << 20;
const REDEFINE_ANY: u64 = 1 << 21;
pub const METHOD_ENTRIES: u64 = 1 << 24;
pub const METHOD_EXITS: u64 = 1 << 25;
pub const MONITOR_EVENTS: u64 = 1 << 28;
pub const COLLECTIONS: u64 = 1 << 31;
pub const FREED_OBJECTS: u64 = 1 << 32;
pub const EARLY_RETURN: u64 = 1 << 33;
pub const MONITOR_DEPTHS: u64 = 1 << 34;
pub const CONSTANT_POOL: u64 = 1 << 35;
pub const NATIVE_PREFIX: u64 = 1 << 36;
pub const RETRANSFORM: u64 = 1 << 37;
const RETRANSFORM_ANY: u64 = 1 << 38;
pub const VIRTUAL_THREADS: u64 = 1 << 44;

const fn union<const N: usize>(capabilities: [u64; N]) -> u64 {
    let (mut all, mut index) = (0, 0);
    while index < N {
        (all, index) = (all | capabilities[index], index + 1);
    }
    all
}

const ABOUT_CLASSES: u64 =
    union([BYTECODE, SYNTHETIC, SOURCE_FILE, LINES, SOURCE_EXTENSION, METHOD_ORDER, CONSTANT_POOL, NATIVE_PREFIX]);
const REDEFINING: u64 = union([REDEFINE, REDEFINE_ANY, RETRANSFORM, RETRANSFORM_ANY]);
const ABOUT_THREADS: u64 =
    union([OWNED_MONITORS, CONTENDED_MONITOR, MONITOR_USAGE, MONITOR_DEPTHS, MONITOR_EVENTS, VIRTUAL_THREADS]);
const ABOUT_OBJECTS: u64 = union([TAGS, COLLECTIONS, FREED_OBJECTS]);
/// These need code with stops, so the first agent to ask for one must do so before the boot.
const CONTROLLING: u64 = union([POP_FRAME, EARLY_RETURN, SIGNAL_THREAD, SUSPEND, LOCALS])
    | union([FIELD_WRITES, FIELD_READS, STEPS, EXCEPTIONS, FRAME_POPS, BREAKPOINTS, METHOD_ENTRIES, METHOD_EXITS]);

fn available() -> u64 {
    let can_control = phase() == LOADING || debugging::has_stops();
    ABOUT_CLASSES | REDEFINING | ABOUT_THREADS | ABOUT_OBJECTS | if can_control { CONTROLLING } else { 0 }
}

/// A `jvmtiCapabilities`.
type Capabilities = [u32; 4];

fn unpack(bits: u64) -> Capabilities {
    [bits as u32, (bits >> 32) as u32, 0, 0]
}

fn pack(capabilities: &Capabilities) -> u64 {
    u64::from(capabilities[0]) | u64::from(capabilities[1]) << 32
}

pub fn owned(agent: &mut Agent, result: Out<Capabilities>) -> Outcome {
    result.give(unpack(agent.capabilities.load(SeqCst)))
}

pub fn potential(_: &mut Agent, result: Out<Capabilities>) -> Outcome {
    result.give(unpack(available()))
}

pub fn add(agent: &mut Agent, wanted: &'static Capabilities) -> Outcome {
    require(pack(wanted) & !available() == 0, NOT_AVAILABLE)?;
    if pack(wanted) & CONTROLLING != 0 {
        debugging::require_stops();
        super::debugger::install();
    }
    agent.capabilities.fetch_or(pack(wanted), SeqCst);
    Ok(())
}

pub fn relinquish(agent: &mut Agent, unwanted: &'static Capabilities) -> Outcome {
    agent.capabilities.fetch_and(!pack(unwanted), SeqCst);
    Ok(())
}
