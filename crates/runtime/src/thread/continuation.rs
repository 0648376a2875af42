//! Continuations: Java frames that leave the stack for the heap, and come back.
//!
//! Frames hold no pointer into the stack, so a yield copies them as they are to a `long[]`, and their references to an
//! `Object[]`. A frame of Rust or C in between pins the continuation.

use super::{Thread, virtual_threads};
use crate::execution::frames::{Frame, Frames};
use crate::execution::{exception, helpers::Outcome};
use crate::known::{continuation as fields, stack_chunk};
use crate::linking::handles;
use crate::objects::monitor::Monitor;
use crate::objects::raw::bits;
use crate::{Class, Local, Raw, Result, Thrown, Value, dialect, known, vm};
use abi::{SlowFrame, WORD};
use classfile::Kind;
use heap::Slot;

/// What a continuation does first when it goes on.
#[derive(Clone, Copy)]
#[repr(C, u32)]
pub(crate) enum Resumption {
    /// Returns 0 from the native method on top.
    Return,
    /// Enters a monitor, which has been retained.
    Lock(&'static Monitor),
    /// The same, from the wait set, and then returns from the native method on top.
    Wait { monitor: &'static Monitor, recursions: u32 },
    /// The same after leaving the wait set.
    Reenter { monitor: &'static Monitor, recursions: u32, was_notified: bool },
}

/// The start of the saved words. A slow frame, the Java frames and a zero follow it.
#[repr(C)]
struct Header {
    resumption: Resumption,
    /// The bytes of the Java frames.
    size: usize,
    lock_depth: usize,
}

/// The numbers by which the class library knows why a continuation cannot yield.
#[derive(Clone, Copy)]
pub enum Pinned {
    Critical = 2,
    Native = 3,
    Monitor = 4,
}

/// Room for the frames of the current continuation.
pub(super) struct Chunk<'s> {
    record: Local<'s>,
    size: usize,
}

fn chunk_parts(chunk: Raw) -> Option<(Raw, Raw)> {
    chunk.reference(stack_chunk::WORDS).zip(chunk.reference(stack_chunk::OBJECTS))
}

/// Only the continuation's carrier uses its array of objects. Whoever stores a reference here marks the card.
fn slots_of<'t>(objects: Raw<'t>) -> &'t [Slot] {
    // SAFETY: the elements are references, and the array stays in place during `'t`.
    unsafe { std::slice::from_raw_parts(objects.data(), objects.length()) }
}

/// The frames of a continuation that is not mounted. Their references are stale.
pub fn frames_of<'t>(continuation: Raw<'t>) -> Option<Frames<'t>> {
    let chunk = continuation.reference(fields::TAIL).filter(|chunk| chunk.get(stack_chunk::BOTTOM) != 0)?;
    // SAFETY: `freeze` has put a slow frame and Java frames there, and the array stays in place during `'t`.
    Some(unsafe { Frames::saved_at(chunk_parts(chunk)?.0.data::<Header>().add(1) as usize) })
}

/// As [`frames_of`], with references that are current while the world is stopped. Also returns the stack locks.
pub fn refresh<'t>(continuation: Raw<'t>) -> Option<(Frames<'t>, Vec<Raw<'t>>)> {
    let (frames, (words, objects)) = frames_of(continuation).zip(chunk_parts(continuation.reference(fields::TAIL)?))?;
    let mut saved = objects.references();
    // SAFETY: `freeze` wrote the header.
    let locks = saved.by_ref().take(unsafe { (*words.data::<Header>()).lock_depth }).flatten().collect();
    visit_frames(frames, &mut |slot| slot.set(bits(saved.next().flatten())));
    Some((frames, locks))
}

fn visit_frames(frames: Frames, visit: &mut dyn FnMut(&Slot)) {
    for frame in frames {
        frame.visit_references(visit);
        // Optimized code keeps its classes alive.
        let class = frame.method().class();
        if class.layout.unloadable && !frame.is_optimized() {
            visit(&Slot::new(class.mirror().bits()));
        }
    }
}

impl<'s> Thread<'s> {
    /// The innermost continuation that is running.
    pub fn continuation(&self) -> Option<Raw<'_>> {
        self.carrier()?.reference(known::thread::CONTINUATION)
    }

    /// `Continuation.enterSpecial`: runs a continuation until it yields or ends.
    pub fn run_continuation(&mut self, continuation: Local, is_started: bool) -> Result<()> {
        // A yield takes the whole lock stack with it.
        self.inflate_stack_locks();
        let outer_entries = self.inflated_entries.take();
        let result = self.enter_continuation(continuation, is_started);
        self.inflated_entries.set(outer_entries);
        result
    }

    fn enter_continuation(&mut self, continuation: Local, is_started: bool) -> Result<()> {
        let saved = continuation.raw(self).reference(fields::TAIL).and_then(chunk_parts).filter(|_| is_started);
        let Some((words, _)) = saved else {
            let (class, arguments) = (fields::CLASS.loaded(), [continuation.into(), false.into()]);
            return self.call_static(class, "enter", "(Ljdk/internal/vm/Continuation;Z)V", &arguments).map(drop);
        };
        // SAFETY: `freeze` wrote the header.
        let size = unsafe { (*words.data::<Header>()).size };
        if !self.has_stack(masm::trap::current_stack_pointer().saturating_sub(size)) {
            return Err(exception::stack_overflow(self));
        }
        self.call(handles::thaw_method(), &[Value::Bits(size as u64)]).map(drop)
    }

    /// Why the current continuation cannot yield, if it cannot.
    pub fn pinned(&self) -> Option<Pinned> {
        let Some(continuation) = self.continuation() else { return Some(Pinned::Native) };
        let is_direct = Frames::below_newest_call(self).next().is_some_and(|frame| frame.enters_continuation());
        if continuation.get(fields::PINS) != 0 {
            Some(Pinned::Critical)
        } else if dialect().monitors_pin && (self.inflated_entries.get() != 0 || !self.stack_locks().is_empty()) {
            Some(Pinned::Monitor)
        } else {
            (!is_direct).then_some(Pinned::Native)
        }
    }

    /// Makes the native method that is running yield instead of returning. The result is for it to return.
    pub(super) fn yield_on_return(&mut self, resumption: Resumption) -> Thrown {
        self.yielding.set(Some(resumption));
        // Any pending object leads the wrapper to a helper, which has the frames in a state that can be saved.
        self.head.pending_exception.set(bits(self.continuation()));
        self.pending()
    }

    /// `Continuation.doYield`.
    pub fn yield_continuation(&mut self) -> Result<Pinned> {
        match self.pinned() {
            Some(reason) => Ok(reason),
            None => {
                Err(self.reserve_chunk().map_or_else(|thrown| thrown, |_| self.yield_on_return(Resumption::Return)))
            }
        }
    }

    /// Visits, always in the same order, everything that the newest frames keep alive.
    fn visit_continuation(&self, visit: &mut dyn FnMut(&Slot)) {
        self.stack_locks().iter().for_each(&mut *visit);
        visit_frames(Frames::of(self).newest_call(), visit);
    }

    /// Makes sure that the continuation's chunk can take the newest frames.
    pub(super) fn reserve_chunk(&mut self) -> Result<Chunk<'s>> {
        // Counting the references would take as long as saving them. A frame has no more than it has words.
        let size = Frames::size_of_newest_call(self);
        let references = size / WORD + abi::SAVED_REGISTERS + self.stack_locks().len();
        let continuation = self.keep(self.continuation()).expect("a thread that is not pinned has a continuation");
        let record = match self.keep(continuation.raw(self).reference(fields::TAIL)) {
            Some(record) => record,
            None => self.new_known(stack_chunk::CLASS)?,
        };
        let words = (size_of::<Header>() + size_of::<SlowFrame>() + size) / WORD + 1;
        let parts = [
            (stack_chunk::WORDS, Class::primitive(Kind::Long), words),
            (stack_chunk::OBJECTS, known::object::CLASS.loaded(), references),
        ];
        for (field, element, length) in parts {
            if record.raw(self).read_reference(field.offset()).is_none_or(|array| array.length() < length) {
                let array = self.new_array(element.array_class(), length)?;
                record.raw(self).set_reference(field, Some(array.raw(self)));
            }
        }
        continuation.raw(self).set_reference(fields::TAIL, Some(record.raw(self)));
        Ok(Chunk { record, size })
    }

    /// Saves the newest frames, and leaves them for the caller of `enterSpecial`.
    pub(super) fn freeze(&self, chunk: &Chunk, resumption: Resumption) -> Outcome {
        let record = chunk.record.raw(self);
        let (words, objects) = chunk_parts(record).expect("the chunk was reserved");
        let (start, size) = (self.head.anchor_slow.get(), size_of::<SlowFrame>() + chunk.size);
        // SAFETY: the array was sized for all of this, and the call stub's frame starts with the closing zero.
        unsafe {
            words.data::<Header>().write(Header { resumption, size: chunk.size, lock_depth: self.stack_locks().len() });
            std::ptr::copy_nonoverlapping(start as *const u8, words.data::<Header>().add(1).cast(), size + WORD);
        }
        let mut free = slots_of(objects).iter();
        self.visit_continuation(&mut |slot| free.next().expect("the chunk has room").set(slot.get()));
        if !vm().heap.is_young(objects.object()) {
            heap::remember(objects.data::<Slot>() as usize, (objects.length() - free.len()) * size_of::<Slot>());
        }
        self.head.lock_depth.set(0);
        record.set(stack_chunk::BOTTOM, 1);
        Outcome::returning_to(start + size)
    }

    /// Takes over from a native method that has asked to yield.
    pub(crate) fn complete_yield(&mut self) -> Option<Result<Outcome>> {
        let resumption = self.yielding.take()?;
        self.head.pending_exception.set(0);
        Some(self.reserve_chunk().map(|chunk| self.freeze(&chunk, resumption)))
    }

    /// Fills the gap that the stack has been given for the current continuation's frames.
    pub(crate) fn thaw(&mut self) -> Result<Outcome> {
        let record = self.continuation().and_then(|continuation| continuation.reference(fields::TAIL));
        let (record, (words, objects)) =
            record.zip(record.and_then(chunk_parts)).expect("only saved frames are thawed");
        // SAFETY: `freeze` wrote these, and the gap above the slow frame has the size that the header gives.
        let header = unsafe {
            let header = words.data::<Header>().read();
            let saved = words.data::<Header>().add(1).cast::<u8>();
            std::ptr::copy_nonoverlapping(
                saved,
                self.head.anchor_slow.get() as *mut u8,
                size_of::<SlowFrame>() + header.size,
            );
            header
        };
        self.head.lock_depth.set(header.lock_depth as u32);
        let mut saved = slots_of(objects).iter();
        self.visit_continuation(&mut |slot| slot.set(saved.next().map_or(0, Slot::take)));
        record.set(stack_chunk::BOTTOM, 0);
        virtual_threads::resume(self, header.resumption)
    }

    /// Returns 0 from the native method on top.
    pub(super) fn return_from_native(&self) -> Outcome {
        Outcome::returning_to(Frames::of(self).next().map_or(0, Frame::end))
    }
}
