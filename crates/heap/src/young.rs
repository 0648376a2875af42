//! The nursery collection: copies survivors to the empty survivor space, or promotes them when they are old enough.
//!
//! Several threads may copy. Each object goes to whichever first swaps its header for a forwarding word. Two may both
//! scan an old object that spans two cards, and then write the same values.

use crate::cards::{self, ObjectStarts};
use crate::object::write_filler;
use crate::references::{self, Discovered, Tracer};
use crate::space::Space;
use crate::team::Team;
use crate::{Collection, Heap, Object, ReferenceFields, Roots, Shape, Slot, State, address, remember};
use abi::object::*;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// How many collections an object survives before it is promoted.
const TENURING_AGE: u32 = 2;
/// A thread takes the room for its copies in pieces that double up to this size, and large objects one by one.
/// What is left of the last piece is lost, which would make a steady program's old space creep if all were large.
const LARGEST_BUFFER: usize = 32 << 10;
const CARDS_AT_ONCE: usize = 64;
/// How far ahead the processor is told of the cards to scan, and of the bytes to copy.
const CARDS_AHEAD: usize = 4;
const BYTES_AHEAD: usize = 256;

/// The spaces that are copied to.
const OLD: usize = 0;
const SURVIVOR: usize = 1;

/// What the threads of a collection share.
struct Job<'h> {
    /// References from here up are young.
    first_young: u32,
    /// The references into the survivor space being filled.
    target: Range<u32>,
    /// The old space and that survivor space.
    spaces: [&'h Space; 2],
    starts: &'h ObjectStarts,
    /// The dirty cards.
    cards: Vec<Range<usize>>,
    next_card: AtomicUsize,
    fields: ReferenceFields,
    team: Team,
    is_parallel: bool,
}

struct Copier<'j> {
    job: &'j Job<'j>,
    /// What is free of this thread's piece of each space.
    buffers: [Range<usize>; 2],
    buffer_sizes: [usize; 2],
    /// Whether the survivor space still has room.
    keeps_young: bool,
    /// Copies whose fields are not updated yet. Last in, first out keeps children near their parents.
    unscanned: Vec<Object>,
    discovered: Discovered,
}

pub(crate) fn collect(heap: &Heap, state: &mut State, roots: &mut dyn Roots, fields: ReferenceFields) {
    let (source, target) = (&heap.survivors[state.occupied], &heap.survivors[1 - state.occupied]);
    let mut cards = cards::take_dirty(heap.fixed.occupied());
    // The fixed space is indexed only now, because most programs never collect.
    state.fixed_indexed = heap.starts.record_all(state.fixed_indexed..cards.last().map_or(0, |card| card.start + 1));
    cards.extend(cards::take_dirty(heap.old.occupied()));
    let (helpers, promoted_before) = (heap.limits.helpers(state.last_copied), heap.old.used());
    target.set_budget(state.sizing.survivor_room());
    heap.old.set_budget(heap.old.end - heap.old.start);
    let job = Job {
        first_young: (heap.eden.start >> reference_shift()) as u32,
        target: (target.start >> reference_shift()) as u32..(target.end >> reference_shift()) as u32,
        spaces: [&heap.old, target],
        starts: &heap.starts,
        cards,
        next_card: AtomicUsize::new(0),
        fields,
        team: Team::default(),
        is_parallel: helpers > 0,
    };
    let lead = || {
        let mut copier = Copier::new(&job);
        roots.visit_strong(Collection::Young, &mut |slot| _ = copier.update(slot));
        copier.update(heap.pending_slot());
        copier.work()
    };
    let mut copiers = job.team.run(helpers, lead, || Copier::new(&job).work());
    let mut copier = copiers.swap_remove(0);
    for other in copiers {
        copier.discovered.absorb(other.retire());
    }
    references::process(&mut copier, fields, heap.pending_slot());
    roots.update_weak(Collection::Young, &|object| copier.survivor(object));
    copier.retire();

    state.last_copied = target.used() + heap.old.used() - promoted_before;
    heap.evacuated(&heap.eden);
    heap.evacuated(source);
    state.occupied = 1 - state.occupied;
}

/// An object's header and hash, or [`FORWARDED`] and its copy.
#[inline]
fn first_word(object: Object) -> &'static AtomicU64 {
    // SAFETY: every object starts with these eight aligned bytes.
    unsafe { AtomicU64::from_ptr(object.address() as *mut u64) }
}

#[inline]
fn copy_in(word: u64) -> Option<Object> {
    // SAFETY: only `Copier::copy` writes a forwarding word.
    unsafe { Object::from_bits(if word as u32 & LOCK_MASK == FORWARDED { (word >> 32) as u32 } else { 0 }) }
}

/// Most objects are so small that a call would cost more than the copying.
///
/// # Safety
/// Both addresses have `size` bytes, which is at least 8, and the two do not overlap.
#[inline(always)]
unsafe fn copy_object(from: usize, to: usize, size: usize) {
    // SAFETY: each part lies inside the object.
    let copy_part = |offset, size| unsafe {
        std::ptr::copy_nonoverlapping((from + offset) as *const u8, (to + offset) as *mut u8, size)
    };
    let copy_ends = |width| {
        copy_part(0, width);
        copy_part(size - width, width);
    };
    match size {
        ..=16 => copy_ends(8),
        17..=32 => copy_ends(16),
        33..=64 => copy_ends(32),
        _ => copy_part(0, size),
    }
}

impl Job<'_> {
    /// An old object is taken to be alive, so its referent is too.
    #[inline]
    fn scan_on_card(&self, object: Object, card: &Range<usize>, visit: impl FnMut(&'static Slot)) {
        if object.is_filler() {
            return;
        } else if object.layout().shape != Shape::ObjectArray {
            return object.for_each_field(self.fields, visit);
        }
        let index = |offset: usize| offset.saturating_sub(object.offset() + ARRAY_DATA_OFFSET) / REFERENCE_SIZE;
        let elements = object.slots(ARRAY_DATA_OFFSET, object.array_length().min(index(card.end)));
        elements.iter().skip(index(card.start)).for_each(visit);
    }
}

impl<'j> Copier<'j> {
    fn new(job: &'j Job) -> Self {
        Self {
            job,
            buffers: Default::default(),
            buffer_sizes: [object_alignment(); 2],
            keeps_young: true,
            unscanned: Vec::new(),
            discovered: Discovered::default(),
        }
    }

    fn work(mut self) -> Self {
        let job = self.job;
        let mut slots = Vec::new();
        while let Some(cards) = job.cards.chunks(CARDS_AT_ONCE).nth(job.next_card.fetch_add(1, Relaxed)) {
            // The young objects are fetched all together, before any is needed.
            let mut note = |slot: &'static Slot| {
                if let Some(young) = Object::in_slot(slot).filter(|object| object.bits() >= job.first_young) {
                    young.prefetch();
                    slots.push(slot);
                }
            };
            cards.iter().for_each(|card| job.starts.prefetch(card));
            cards.iter().take(CARDS_AHEAD).for_each(cards::prefetch);
            for (index, card) in cards.iter().enumerate() {
                cards.get(index + CARDS_AHEAD).inspect(|card| cards::prefetch(card));
                job.starts.objects_on(card).for_each(|object| job.scan_on_card(object, card, &mut note));
            }
            slots.drain(..).for_each(|slot| self.trace_field(slot));
            self.drain();
        }
        for batch in job.team.batches(std::mem::take(&mut self.unscanned)) {
            self.unscanned = batch;
            self.drain();
        }
        self
    }

    /// Covers what is left of the buffers, because the old space must have no gaps.
    fn retire(mut self) -> Discovered {
        [OLD, SURVIVOR].into_iter().for_each(|space| self.replace_buffer(space, 0..0));
        self.discovered
    }

    fn replace_buffer(&mut self, space: usize, buffer: Range<usize>) {
        let free = std::mem::replace(&mut self.buffers[space], buffer);
        if space == OLD {
            self.job.starts.record(free.clone());
        }
        // SAFETY: nothing has been copied there.
        unsafe { write_filler(free) };
    }

    #[inline]
    fn is_settled(&self, object: Object) -> bool {
        object.bits() < self.job.first_young || self.job.target.contains(&object.bits())
    }

    fn survivor(&self, object: Object) -> Option<Object> {
        if self.is_settled(object) { Some(object) } else { copy_in(first_word(object).load(Acquire)) }
    }

    /// Points the slot at its object's survivor, and says whether that is young.
    #[inline]
    fn update(&mut self, slot: &Slot) -> bool {
        let Some(mut object) = Object::in_slot(slot) else { return false };
        if !self.is_settled(object) {
            let word = first_word(object).load(Acquire);
            object = copy_in(word).unwrap_or_else(|| self.copy(object, word));
            slot.set(object.bits());
        }
        object.bits() >= self.job.first_young
    }

    /// Takes room in one of the two spaces.
    #[inline(always)]
    fn take(&mut self, space: usize, size: usize) -> Option<usize> {
        let start = self.buffers[space].start;
        if start + size > self.buffers[space].end {
            return self.take_anew(space, size);
        }
        self.buffers[space].start = start + size;
        Some(start)
    }

    #[cold]
    fn take_anew(&mut self, space: usize, size: usize) -> Option<usize> {
        let buffer_size = (2 * self.buffer_sizes[space]).min(LARGEST_BUFFER);
        self.buffer_sizes[space] = buffer_size;
        if size > buffer_size / 8 {
            return self.job.spaces[space].take(size);
        }
        let start = self.job.spaces[space].take(buffer_size);
        self.keeps_young &= space == OLD || start.is_some();
        start.inspect(|start| self.replace_buffer(space, start + size..start + buffer_size))
    }

    fn copy(&mut self, object: Object, word: u64) -> Object {
        let layout = crate::object::layout_of(word as u32);
        let size = object.size_by(layout);
        let stays_young = self.keeps_young && word as u32 & AGE_MASK < TENURING_AGE << AGE_SHIFT;
        let young = if stays_young { self.take(SURVIVOR, size) } else { None };
        let start = young.unwrap_or_else(|| {
            let start = self.take(OLD, size).expect("the old space has room for the whole nursery");
            self.job.starts.record(start..start + size);
            start
        });
        let (from, to) = (object.address(), address(start));
        // The swap below waits for every store before it.
        sys::memory::prefetch(to + size + BYTES_AHEAD);
        // An object's parts tend to be made just before it, and the processor expects no walk downwards.
        sys::memory::prefetch(from - BYTES_AHEAD);
        // SAFETY: the destination was just taken.
        let copy = unsafe {
            copy_object(from, to, size);
            Object::at(start)
        };
        first_word(copy).store(word + (u64::from(young.is_some()) << AGE_SHIFT), Relaxed);
        let forwarding = u64::from(FORWARDED) | u64::from(copy.bits()) << 32;
        if !self.job.is_parallel {
            first_word(object).store(forwarding, Relaxed);
        } else if let Some(winner) =
            first_word(object).compare_exchange(word, forwarding, AcqRel, Acquire).err().and_then(copy_in)
        {
            // SAFETY: nobody has seen this copy.
            unsafe { write_filler(start..start + size) };
            return winner;
        }
        if layout.may_refer() {
            self.unscanned.push(copy);
        }
        copy
    }

    #[inline]
    fn remember_if_old(&self, slot: &Slot) {
        let place = slot.as_ptr() as usize;
        if (address(0)..address(self.job.spaces[OLD].end)).contains(&place) {
            remember(place, REFERENCE_SIZE);
        }
    }
}

impl Tracer for Copier<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn is_reached(&self, object: Object) -> bool {
        self.survivor(object).is_some()
    }

    #[inline]
    fn trace_field(&mut self, slot: &Slot) {
        if self.update(slot) {
            self.remember_if_old(slot);
        }
    }

    fn drain(&mut self) {
        let Job { fields, team, .. } = self.job;
        while let Some(object) = self.unscanned.pop() {
            if let Shape::Reference(strength) = object.layout().shape {
                if fields.holds_strongly(object, strength, i64::MAX) {
                    self.trace_field(object.slot(fields.referent));
                } else {
                    self.discovered.add(object, strength);
                }
            }
            object.for_each_reference(|slot| self.trace_field(slot));
            team.offer(&mut self.unscanned);
        }
    }

    fn store(&mut self, slot: &Slot, value: u32) {
        slot.set(value);
        self.remember_if_old(slot);
    }
}
