//! The slow paths that compiled code calls.

use super::debugging::{self, News};
use super::frames::Frames;
use super::linkage::Linkage;
use super::tiers::{self, deoptimize};
use super::{enter, unwind};
use crate::linking::slots;
use crate::objects::collection;
use crate::thread::ThreadRecord;
use crate::{Class, Local, Raw, Result, Thread, errors, vm};
use abi::{Helper, Site, SlowFrame, WORD};
use classfile::Instruction;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Acquire;

/// A helper's result. The code goes on where it has called, unless the outcome has told the thread of another place.
/// No Java code may run after that.
pub(crate) struct Outcome(u64);

impl Outcome {
    pub(crate) fn proceeding(result: u64) -> Self {
        Self(result)
    }

    /// Goes on at an address, with this frame on top.
    pub(crate) fn resuming(thread: &Thread, frame: usize, address: usize, result: u64) -> Self {
        thread.head.resume_frame.set(frame);
        thread.head.resume_address.set(address);
        Self(result)
    }

    /// Returns to the frame at this address from the call that it is in.
    pub(crate) fn returning(thread: &Thread, frame: usize, result: u64) -> Self {
        // SAFETY: the return address lies directly below a frame.
        Self::resuming(thread, frame, unsafe { *((frame - WORD) as *const usize) }, result)
    }
}

/// # Safety
/// Only the helper stubs call this.
pub(crate) unsafe extern "C" fn run(record: &'static ThreadRecord, slow: *mut SlowFrame, helper: Helper) {
    // SAFETY: compiled code runs with access to the heap.
    let Outcome(result) = unsafe { Thread::assume(record) }.scope(|thread| {
        // SAFETY: the stub has filled the slow frame. A collection changes it too, so no reference to it is kept.
        let outcome = unsafe { perform(thread, slow, helper) };
        outcome.unwrap_or_else(|_| unwind::unwind(thread))
    });
    // SAFETY: as above.
    unsafe { (*slow).operands[0] = result };
    // A prologue would ask again at once.
    if !matches!(helper, Helper::EnterMethod | Helper::Safepoint) {
        collection::request_poll_if_stressed(record);
    }
}

/// The method and the site that have called the helper.
pub(super) fn caller(thread: &Thread) -> Option<(&'static Linkage, Site)> {
    Frames::of(thread).newest_call().next().map(|frame| (frame.linkage, frame.site()))
}

/// The value of the calling site's slot.
fn resolve(thread: &mut Thread) -> Result<u64> {
    let (linkage, site) = caller(thread).expect("only methods have slots");
    thread.unstepped(|thread| slots::resolve(thread, linkage, site.slot.into()))
}

/// The class in the calling site's slot, given what compiled code has read there.
fn slot_class(thread: &mut Thread, read: u64) -> Result<&'static Class> {
    let address = if read == 0 { resolve(thread)? } else { read };
    // SAFETY: the slots of allocations and casts hold classes.
    Ok(unsafe { &*(address as *const Class) })
}

/// # Safety
/// `slow` is the frame of the stub that has called this helper.
unsafe fn perform(thread: &mut Thread, slow: *mut SlowFrame, helper: Helper) -> Result<Outcome> {
    // SAFETY: as the caller promises.
    let [first, second] = unsafe { (*slow).operands };
    let object = |thread: &Thread, object: Local| allocated(object.raw(thread));
    let operand_class = |thread: &Thread| thread.rooted(first as u32).map(Raw::class).expect("null passes every cast");
    Ok(match helper {
        Helper::Resolve => Outcome::proceeding(resolve(thread)?),
        Helper::Safepoint => {
            thread.poll();
            Outcome::proceeding(0)
        }
        // SAFETY: as the caller promises.
        Helper::EnterMethod => unsafe { enter::enter_method(thread, slow) }?,
        Helper::NewInstance => {
            let class = slot_class(thread, first)?;
            thread.new_instance(class).map(|new| object(thread, new))?
        }
        Helper::NewArray => {
            let class = slot_class(thread, first)?;
            let length = thread.checked_length(second as i32)?;
            thread.new_array(class, length).map(|new| object(thread, new))?
        }
        Helper::NewMultiArray => {
            let (slot, lengths) = dimensions(thread);
            let class = slot_class(thread, slot)?;
            thread.new_multi_array(class, &lengths).map(|new| object(thread, new))?
        }
        Helper::Lock => match thread.rooted(first as u32).and_then(|object| thread.try_lock(object)) {
            None => Outcome::proceeding(0),
            Some(monitor) => {
                monitor.retain();
                thread.tell_about(monitor, News::Contending);
                thread.lock_or_unmount(monitor)?
            }
        },
        Helper::Unlock if thread.rooted(first as u32).is_some_and(|object| thread.try_unlock(object)) => {
            Outcome::proceeding(0)
        }
        Helper::Unlock => return Err(thread.not_owner()),
        Helper::Throw if first as u32 != 0 => {
            thread.head.pending_exception.set(first as u32);
            return Err(thread.pending());
        }
        Helper::Throw | Helper::ThrowNullPointer => return Err(thread.throw_bare(errors::NULL_POINTER)),
        Helper::ThrowPending => thread.complete_yield().unwrap_or_else(|| Err(thread.pending()))?,
        Helper::ThrowIndexOutOfBounds => {
            let message = format!("Index {} out of bounds for length {}", first as i32, second as i32);
            return Err(thread.throw(errors::ARRAY_INDEX, message));
        }
        Helper::ThrowDivisionByZero => return Err(thread.throw(errors::ARITHMETIC, "/ by zero")),
        Helper::ThrowClassCast => {
            let (from, to) = (operand_class(thread), slot_class(thread, 0)?);
            let message = format!("class {from} cannot be cast to class {to} ({})", from.locate_with(to));
            return Err(thread.throw(errors::CLASS_CAST, message));
        }
        Helper::ThrowArrayStore => return Err(thread.throw(errors::ARRAY_STORE, operand_class(thread))),
        Helper::ThrowMemoryFault => {
            return Err(thread.throw(errors::INTERNAL, "a fault occurred in an unsafe memory access operation"));
        }
        Helper::BindNative => {
            let (linkage, _) = caller(thread).expect("a wrapper has a frame");
            Outcome::proceeding(thread.unstepped(|thread| vm().natives.bind(thread, linkage.method()))? as u64)
        }
        Helper::Thaw => thread.thaw()?,
        Helper::Warm | Helper::Hot => tiers::on_count(thread),
        Helper::Deoptimize => deoptimize::leave(thread, first),
        Helper::StopAtEntry | Helper::StopAtInstruction | Helper::StopAtHandler | Helper::StopAtResult => {
            let debugger = debugging::debugger().expect("a debugger has asked for the stops");
            // SAFETY: as the caller promises.
            debugging::serve(thread, debugger, helper, unsafe { (*slow).registers[0] })?
        }
        Helper::Wiped => {
            // SAFETY: as the caller promises. The trap was at the very address to which a call has returned.
            unsafe { (*slow).return_address -= 1 };
            deoptimize::leave(thread, first)
        }
    })
}

/// Optimized code marks no card for its first stores to an instance or a short array, which is nearly always young.
fn allocated(object: Raw) -> Outcome {
    if !vm().heap.is_young(object.object())
        && (!object.class().is_array() || object.length() <= abi::optimized::SHORT_ARRAY)
    {
        heap::remember(object.address(), object.object().size());
    }
    Outcome::proceeding(object.bits().into())
}

/// What the slot of the `multianewarray` that is being executed holds, and its operands.
fn dimensions(thread: &Thread) -> (u64, SmallVec<[i32; 4]>) {
    let frame = Frames::of(thread).next().expect("only methods allocate");
    let (code, site) = (frame.linkage.code().unwrap_or_default(), frame.site());
    let count = Instruction::decode(code.bytecode, site.bci.into()).map_or(0, |instruction| instruction.value as usize);
    let end = usize::from(code.max_locals) + usize::from(site.depth);
    let slot = frame.linkage.slots()[usize::from(site.slot)].load(Acquire);
    (slot, (end - count..end).map(|index| frame.integer(index)).collect())
}

impl Thread<'_> {
    /// A safepoint.
    pub fn poll(&mut self) {
        self.await_safepoint();
        collection::collect_if_stressed(self);
    }
}
