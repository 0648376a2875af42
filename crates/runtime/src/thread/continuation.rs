//! Continuations: Java frames that leave the stack for the heap, and come back.
//!
//! Frames hold no pointer into the stack, so a yield copies them as they are to a `long[]`, and their references to an
//! `Object[]`. A frame of Rust or C in between pins the continuation.

use super::{Thread, virtual_threads};
use crate::execution::frames::Frames;
use crate::execution::{exception, helpers::Outcome};
use crate::known::{continuation as fields, stack_chunk};
use crate::linking::handles;
use crate::objects::monitor::Monitor;
use crate::objects::raw::bits;
use crate::{Class, Local, Raw, Result, Thrown, Value, dialect, known, vm};
use abi::{SlowFrame, Stub, WORD};
use classfile::Kind;
use heap::Slot;
use smallvec::SmallVec;
use std::cell::Cell;
use std::mem::offset_of;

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

/// The start of the saved words. A slow frame, the Java frames, a zero and a [`Map`] follow it.
#[repr(C)]
struct Header {
    resumption: Resumption,
    /// The bytes of the Java frames.
    size: usize,
    /// The saved objects are the frames' references, then what keeps their code alive, and last the stack locks.
    references: usize,
    keepers: usize,
    lock_depth: usize,
}

/// Two bits for each saved word, from the slow frame on. They spare a walk if the next yield has the same frames.
#[derive(Clone, Copy)]
struct Map<'t> {
    references: &'t [Cell<u64>],
    /// The words that tell which code a frame has, and where that goes on.
    landmarks: &'t [Cell<u64>],
}

impl<'t> Map<'t> {
    /// The saved words, and those of each half of the map, for so many bytes of Java frames.
    fn lengths(size: usize) -> (usize, usize) {
        let words = (size_of::<SlowFrame>() + size) / WORD + 1;
        (words, words.div_ceil(u64::BITS as usize))
    }

    /// The saved words, and their map.
    #[inline]
    fn of(words: Raw<'t>, size: usize) -> (&'t [Cell<u64>], Self) {
        // SAFETY: only the continuation's carrier uses the array, which stays in place during `'t`.
        let all = unsafe { std::slice::from_raw_parts(words.data::<Cell<u64>>(), words.length()) };
        let (count, half) = Self::lengths(size);
        let (saved, rest) = all[size_of::<Header>() / WORD..].split_at(count);
        (saved, Self { references: &rest[..half], landmarks: &rest[half..2 * half] })
    }
}

fn mark(bits: &[Cell<u64>], index: usize) {
    bits[index / 64].update(|word| word | 1 << (index % 64));
}

#[inline]
fn for_each_marked(bits: &[Cell<u64>], mut visit: impl FnMut(usize)) {
    for (index, mut word) in bits.iter().map(Cell::get).enumerate() {
        while word != 0 {
            visit(64 * index + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
}

/// A reference is the lower half of its word.
fn slot_in(word: &Cell<u64>) -> &Slot {
    // SAFETY: the half is inside the word, and as freely shared.
    unsafe { &*word.as_ptr().cast() }
}

/// Copies between a stack and a chunk. The registers in the slow frame mean nothing to a native method.
fn copy_frames(from: &[Cell<u64>], to: &[Cell<u64>], resumption: Resumption) {
    let first = if let Resumption::Lock(_) = resumption { 0 } else { offset_of!(SlowFrame, return_address) / WORD };
    let (from, to) = (&from[first..], &to[first..from.len()]);
    // SAFETY: cells may be written through a shared reference, and one side is the stack and the other the heap.
    unsafe { std::ptr::copy_nonoverlapping(from.as_ptr(), to.as_ptr().cast_mut(), from.len()) }
}

fn header_of(words: Raw) -> Header {
    // SAFETY: the array starts with a header, or with zeros, which are one too.
    unsafe { words.data::<Header>().read() }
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
    /// Whether it has held the same frames before.
    has_map: bool,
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
    let Header { size, references, keepers, lock_depth, .. } = header_of(words);
    let ((saved, map), mut current) = (Map::of(words, size), objects.references());
    for_each_marked(map.references, |index| slot_in(&saved[index]).set(bits(current.next().flatten())));
    Some((frames, objects.references().skip(references + keepers).take(lock_depth).flatten().collect()))
}

impl<'s> Thread<'s> {
    /// The innermost continuation that is running.
    pub fn continuation(&self) -> Option<Raw<'_>> {
        self.carrier()?.reference(known::thread::CONTINUATION)
    }

    /// `Continuation.enterSpecial`: runs a continuation until it yields or ends.
    #[inline]
    pub fn run_continuation(&mut self, continuation: Local, is_started: bool) -> Result<()> {
        // A yield takes the whole lock stack with it.
        self.inflate_stack_locks();
        let outer_entries = self.head.inflated_entries.take();
        let outer_entry = self.continuation_entry.replace(self.head.anchor_frame.get());
        let result = self.enter_continuation(continuation, is_started);
        self.continuation_entry.set(outer_entry);
        self.head.inflated_entries.set(outer_entries);
        result
    }

    #[inline]
    fn enter_continuation(&mut self, continuation: Local, is_started: bool) -> Result<()> {
        let saved = continuation.raw(self).reference(fields::TAIL).and_then(chunk_parts).filter(|_| is_started);
        let Some((words, _)) = saved else {
            let (class, arguments) = (fields::CLASS.loaded(), [continuation.into(), false.into()]);
            return self.call_static(class, "enter", "(Ljdk/internal/vm/Continuation;Z)V", &arguments).map(drop);
        };
        let size = header_of(words).size;
        if !self.has_stack(masm::trap::current_stack_pointer().saturating_sub(size)) {
            return Err(exception::stack_overflow(self));
        }
        self.call_inline(handles::thaw_method(), &[Value::Bits(size as u64)]).map(drop)
    }

    /// Enters or leaves a section in which the current continuation may not yield, unless their count would overflow.
    pub fn change_pins(&self, change: i32) -> bool {
        self.continuation().is_none_or(|own| {
            own.get(fields::PINS).checked_add_signed(change).map(|pins| own.set(fields::PINS, pins)).is_some()
        })
    }

    /// Why the current continuation cannot yield, if it cannot.
    pub fn pinned(&self) -> Option<Pinned> {
        let Some(continuation) = self.continuation() else { return Some(Pinned::Native) };
        let is_direct = Frames::below_newest_call(self) == Some(self.continuation_entry.get());
        if continuation.get(fields::PINS) != 0 {
            Some(Pinned::Critical)
        } else if dialect().monitors_pin && (self.head.inflated_entries.get() != 0 || !self.stack_locks().is_empty()) {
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
        self.pinned().ok_or_else(|| self.yield_on_return(Resumption::Return))
    }

    /// The words from the slow frame to the zero with which the call stub's frame starts.
    fn newest_words(&self, size: usize) -> &[Cell<u64>] {
        // SAFETY: the caller has measured the frames, or the gap for them.
        unsafe { std::slice::from_raw_parts(self.head.anchor_slow.get() as *const Cell<u64>, Map::lengths(size).0) }
    }

    /// The size of the newest frames, if a chunk was last given the same ones and still has room.
    #[inline]
    fn size_if_unchanged(&self, record: Raw) -> Option<usize> {
        let ((words, objects), start) = (chunk_parts(record)?, self.head.anchor_slow.get() as *const u64);
        let Header { size, references, keepers, .. } = header_of(words);
        (!start.is_null() && size > 0 && references + keepers + self.stack_locks().len() <= objects.length())
            .then_some(())?;
        let ((saved, map), mut is_same) = (Map::of(words, size), true);
        // SAFETY: a frame's first word tells its size, so each landmark is on the stack if those before it agree. The
        // chunk has kept that frame's code alive, so no other can have its address.
        for_each_marked(map.landmarks, |index| is_same = is_same && unsafe { *start.add(index) } == saved[index].get());
        is_same.then_some(size)
    }

    /// Walks the newest frames to fill in their map. Returns the objects that keep their code alive.
    fn draw(&self, map: Map, stack: &[Cell<u64>]) -> SmallVec<[u32; 16]> {
        let (start, mut keepers) = (stack.as_ptr() as usize, SmallVec::new());
        map.references.iter().chain(map.landmarks).for_each(|word| word.set(0));
        mark(map.landmarks, stack.len() - 1);
        for frame in Frames::of(self).newest_call().filter(|frame| frame.size() > 0) {
            let first = (frame.address - start) / WORD;
            [first - 1, first].into_iter().for_each(|index| mark(map.landmarks, index));
            frame.visit_references(&mut |slot| match (std::ptr::from_ref(slot) as usize).wrapping_sub(start) / WORD {
                index if index < stack.len() => mark(map.references, index),
                _ => keepers.push(slot.get()),
            });
            // Optimized code keeps its classes alive.
            let class = frame.method().class();
            keepers.extend((class.layout.unloadable && !frame.is_optimized()).then(|| class.mirror().bits()));
        }
        keepers
    }

    /// Makes sure that the continuation's chunk can take the newest frames.
    #[inline]
    pub(super) fn reserve_chunk(&mut self) -> Result<Chunk<'s>> {
        let earlier = self.continuation().and_then(|own| own.reference(fields::TAIL));
        if let Some((record, size)) = earlier.and_then(|record| Some((record, self.size_if_unchanged(record)?))) {
            return Ok(Chunk { record: self.local(record), size, has_map: true });
        }
        self.fit_chunk()
    }

    #[inline(never)]
    fn fit_chunk(&mut self) -> Result<Chunk<'s>> {
        // Counting the references would take as long as saving them. A frame has no more than it has words.
        let size = Frames::size_of_newest_call(self);
        let references = size / WORD + abi::SAVED_REGISTERS + self.stack_locks().len();
        let continuation = self.keep(self.continuation()).expect("a thread that is not pinned has a continuation");
        let record = match self.keep(continuation.raw(self).reference(fields::TAIL)) {
            Some(record) => record,
            None => self.new_known(stack_chunk::CLASS)?,
        };
        let (saved, half) = Map::lengths(size);
        let words = size_of::<Header>() / WORD + saved + 2 * half;
        if chunk_parts(record.raw(self)).is_none_or(|old| old.0.length() < words || old.1.length() < references) {
            let words = self.new_array(Class::primitive(Kind::Long).array_class(), words)?;
            let objects = self.new_array(known::object::CLASS.loaded().array_class(), references)?;
            for (field, array) in [(stack_chunk::WORDS, words), (stack_chunk::OBJECTS, objects)] {
                record.raw(self).set_reference(field, Some(array.raw(self)));
            }
        }
        continuation.raw(self).set_reference(fields::TAIL, Some(record.raw(self)));
        Ok(Chunk { record, size, has_map: false })
    }

    /// Saves the newest frames, and leaves them for the caller of `enterSpecial`.
    #[inline(always)]
    pub(super) fn freeze(&self, chunk: &Chunk, resumption: Resumption) -> Outcome {
        let record = chunk.record.raw(self);
        let (words, objects) = chunk_parts(record).expect("the chunk was reserved");
        let (stack, (saved, map), slots) =
            (self.newest_words(chunk.size), Map::of(words, chunk.size), slots_of(objects));
        let mut header =
            Header { resumption, size: chunk.size, lock_depth: self.stack_locks().len(), ..header_of(words) };
        if !chunk.has_map {
            let keepers = self.draw(map, stack);
            slots[header.references..][..header.keepers].iter().for_each(|slot| slot.set(0));
            header.references = map.references.iter().map(|word| word.get().count_ones() as usize).sum();
            header.keepers = keepers.len();
            slots[header.references..][..keepers.len()].iter().zip(keepers).for_each(|(slot, keeper)| slot.set(keeper));
        }
        let (mut free, used) = (slots.iter(), header.references + header.keepers);
        for_each_marked(map.references, |index| {
            free.next().expect("the chunk has room").set(stack[index].get() as u32)
        });
        slots[used..][..header.lock_depth].iter().zip(self.stack_locks()).for_each(|(slot, lock)| slot.set(lock.get()));
        if !vm().heap.is_young(objects.object()) {
            heap::remember(slots.as_ptr() as usize, (used + header.lock_depth) * size_of::<Slot>());
        }
        copy_frames(stack, saved, resumption);
        // SAFETY: the array starts with room for it.
        unsafe { words.data::<Header>().write(header) };
        self.head.lock_depth.set(0);
        record.set(stack_chunk::BOTTOM, 1);
        Outcome::resuming(self, stack[stack.len() - 1].as_ptr() as usize, self.head.stubs[Stub::LeaveCall as usize], 0)
    }

    /// Takes over from a native method that has asked to yield.
    #[inline(never)]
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
        let (header, slots) = (header_of(words), slots_of(objects));
        let (stack, (saved, map), mut current) =
            (self.newest_words(header.size), Map::of(words, header.size), slots.iter());
        copy_frames(saved, stack, header.resumption);
        for_each_marked(map.references, |index| slot_in(&stack[index]).set(current.next().map_or(0, Slot::take)));
        self.head.lock_depth.set(header.lock_depth as u32);
        let locks = self.stack_locks().iter().zip(&slots[header.references + header.keepers..]);
        locks.for_each(|(lock, slot)| lock.set(slot.take()));
        record.set(stack_chunk::BOTTOM, 0);
        virtual_threads::resume(self, header.resumption)
    }

    /// Returns 0 from the native method on top.
    pub(super) fn return_from_native(&self) -> Outcome {
        Outcome::returning(self, Frames::end_of_native(self), 0)
    }
}
