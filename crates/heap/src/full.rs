//! The full collection: marks every live word in a side bitmap, then slides the survivors together in one pass.
//!
//! An object's new place follows from the marks before it, so headers are left alone and the boot image's pages
//! stay clean.

use crate::object::{objects_in, write_filler};
use crate::references::{self, Discovered, Tracer};
use crate::team::Team;
use crate::{Collection, FIXED_SPACE, Heap, Object, ReferenceFields, Roots, Shape, Slot, State, address, cards};
use abi::object::{OBJECT_ALIGNMENT, REFERENCE_SHIFT};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use sys::memory::{Access, Mapping, PAGE};

/// The heap bytes that one word of marks covers.
const BLOCK_SIZE: usize = 64 * OBJECT_ALIGNMENT;

#[repr(C)]
struct Block {
    marks: AtomicU64,
    /// Where the block's first live word goes, as a reference.
    destination: AtomicU32,
}

struct Marker<'a> {
    blocks: &'a [Block],
    unscanned: Vec<Object>,
    discovered: Discovered,
    fields: ReferenceFields,
    soft_lifetime: i64,
    keeps_referents: bool,
    team: &'a Team,
    is_parallel: bool,
}

pub(crate) fn collect(
    heap: &Heap,
    state: &mut State,
    kind: Collection,
    roots: &mut dyn Roots,
    fields: ReferenceFields,
) {
    let count = heap.survivors[1].end / BLOCK_SIZE;
    let table = Mapping::anonymous(0, count * size_of::<Block>(), Access::Write).expect("no memory for mark bits");
    let soft_lifetime = match kind {
        Collection::LastResort => -1,
        _ => state.sizing.soft_lifetime_millis(heap.old.used()),
    };
    // SAFETY: the mapping holds that many zeroed blocks, and outlives the marker.
    let blocks = unsafe { std::slice::from_raw_parts(table.start() as *const Block, count) };
    let (team, helpers) =
        (Team::default(), heap.limits.helpers(heap.old.used() + heap.survivors[state.occupied].used()));
    let new_marker = || Marker {
        blocks,
        unscanned: Vec::new(),
        discovered: Discovered::default(),
        fields,
        soft_lifetime,
        keeps_referents: kind == Collection::IntoFixed,
        team: &team,
        is_parallel: helpers > 0,
    };
    let lead = || {
        let mut marker = new_marker();
        roots.visit_strong(kind, &mut |slot| marker.trace_field(slot));
        marker.trace_field(heap.pending_slot());
        marker.work()
    };
    let mut markers = team.run(helpers, lead, || new_marker().work());
    let mut marker = markers.swap_remove(0);
    markers.into_iter().for_each(|other| marker.discovered.absorb(other.discovered));
    references::process(&mut marker, fields, heap.pending_slot());

    let moving = [&heap.old, &heap.eden, &heap.survivors[state.occupied]].map(|space| space.occupied());
    let start = if kind == Collection::IntoFixed { heap.fixed.top() } else { heap.old.start };
    let end = marker.plan(&moving, start);
    roots.visit_strong(kind, &mut |slot| marker.forward(slot));
    marker.forward(heap.pending_slot());
    roots.update_weak(kind, &|object| marker.is_reached(object).then(|| marker.destination(object)));
    state.holes = marker.sweep_fixed(heap.fixed.occupied(), state.image_end);
    moving.iter().for_each(|range| marker.slide(range.clone()));
    roots.release_dead_classes();

    cards::take_dirty(heap.fixed.occupied());
    cards::take_dirty(heap.old.occupied());
    state.starts = None;
    if kind == Collection::IntoFixed {
        heap.fixed.set_top(end);
    }
    shrink_old(heap, end.max(heap.old.start));
    heap.evacuated(&heap.eden);
    heap.evacuated(&heap.survivors[state.occupied]);
}

/// Sets the old space's top, and restores the zeros above it that allocation relies on.
fn shrink_old(heap: &Heap, top: usize) {
    let page = top.next_multiple_of(PAGE);
    // SAFETY: nothing lives above the new top.
    unsafe {
        std::ptr::write_bytes(address(top) as *mut u8, 0, page - top);
        sys::memory::discard(address(page), heap.old.top().saturating_sub(page).next_multiple_of(PAGE));
    }
    heap.old.set_top(top);
}

impl Marker<'_> {
    fn work(mut self) -> Self {
        for batch in self.team.batches(std::mem::take(&mut self.unscanned)) {
            self.unscanned = batch;
            self.drain();
        }
        self
    }

    /// Returns the marks as they were.
    #[inline]
    fn set_marks(&self, block: &Block, marks: u64) -> u64 {
        if self.is_parallel {
            return block.marks.fetch_or(marks, Relaxed);
        }
        let before = block.marks.load(Relaxed);
        block.marks.store(before | marks, Relaxed);
        before
    }

    /// An object's block, and its word's position there.
    #[inline]
    fn locate(&self, object: Object) -> (&Block, u32) {
        (&self.blocks[object.bits() as usize / 64], object.bits() % 64)
    }

    #[inline]
    fn reach(&mut self, object: Object) {
        let (block, bit) = self.locate(object);
        if block.marks.load(Relaxed) >> bit & 1 == 0 && self.set_marks(block, 1 << bit) >> bit & 1 == 0 {
            self.unscanned.push(object);
        }
    }

    fn mark_words(&self, object: Object) {
        let (mut word, end) = (object.bits() as usize, object.bits() as usize + object.size() / OBJECT_ALIGNMENT);
        while word < end {
            let count = (64 - word % 64).min(end - word);
            self.set_marks(&self.blocks[word / 64], u64::MAX >> (64 - count) << (word % 64));
            word += count;
        }
    }

    /// Gives each block of the ranges its destination, and returns where the survivors will end.
    fn plan(&self, ranges: &[Range<usize>], start: usize) -> usize {
        let mut next = (start >> REFERENCE_SHIFT) as u32;
        for range in ranges {
            let blocks = &self.blocks[range.start / BLOCK_SIZE..range.end.div_ceil(BLOCK_SIZE)];
            for block in blocks.iter().filter(|block| block.marks.load(Relaxed) != 0) {
                block.destination.store(next, Relaxed);
                next += block.marks.load(Relaxed).count_ones();
            }
        }
        (next as usize) << REFERENCE_SHIFT
    }

    #[inline]
    fn destination(&self, object: Object) -> Object {
        if object.offset() < FIXED_SPACE.end {
            return object;
        }
        let (block, bit) = self.locate(object);
        let words = block.destination.load(Relaxed) + (block.marks.load(Relaxed) & ((1 << bit) - 1)).count_ones();
        // SAFETY: the object will be there when the collection ends.
        unsafe { Object::at((words as usize) << REFERENCE_SHIFT) }
    }

    #[inline]
    fn forward(&self, slot: &Slot) {
        if let Some(object) = Object::in_slot(slot).filter(|object| object.offset() >= FIXED_SPACE.end) {
            slot.set(self.destination(object).bits());
        }
    }

    #[inline]
    fn for_each_field(&self, object: Object, mut visit: impl FnMut(&Slot)) {
        if let Shape::Reference(_) = object.layout().shape {
            visit(object.slot(self.fields.referent));
        }
        object.for_each_reference(visit);
    }

    /// Updates the live fixed objects, and returns the dead ranges above the image.
    fn sweep_fixed(&self, range: Range<usize>, image_end: usize) -> Vec<Range<usize>> {
        let mut holes: Vec<Range<usize>> = Vec::new();
        for object in objects_in(range) {
            let extent = object.offset()..object.offset() + object.size();
            if self.is_reached(object) {
                self.for_each_field(object, |slot| self.forward(slot));
            } else if extent.start >= image_end {
                match holes.last_mut() {
                    Some(hole) if hole.end == extent.start => hole.end = extent.end,
                    _ => holes.push(extent),
                }
            } else if !object.is_filler() {
                // A dirty card could lead a young collection to this object's stale references.
                // SAFETY: the object is dead.
                unsafe { write_filler(extent) };
            }
        }
        // SAFETY: a hole holds only dead objects.
        holes.iter().for_each(|hole| unsafe { write_filler(hole.clone()) });
        holes
    }

    fn slide(&self, Range { mut start, end }: Range<usize>) {
        while start < end {
            let marks = self.blocks[start / BLOCK_SIZE].marks.load(Relaxed) >> (start % BLOCK_SIZE / OBJECT_ALIGNMENT);
            if marks == 0 {
                start = (start + 1).next_multiple_of(BLOCK_SIZE);
                continue;
            }
            // SAFETY: the first marked word after an object or a gap starts a live object.
            let object = unsafe { Object::at(start + marks.trailing_zeros() as usize * OBJECT_ALIGNMENT) };
            let (size, destination) = (object.size(), self.destination(object));
            self.for_each_field(object, |slot| self.forward(slot));
            if destination != object {
                // SAFETY: objects move downwards in address order, so only dead or moved ones are overwritten.
                unsafe { std::ptr::copy(object.address() as *const u8, destination.address() as *mut u8, size) };
            }
            start = object.offset() + size;
        }
    }
}

impl Tracer for Marker<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    #[inline]
    fn is_reached(&self, object: Object) -> bool {
        let (block, bit) = self.locate(object);
        block.marks.load(Relaxed) >> bit & 1 != 0
    }

    #[inline]
    fn trace_field(&mut self, slot: &Slot) {
        if let Some(object) = Object::in_slot(slot) {
            self.reach(object);
        }
    }

    fn drain(&mut self) {
        while let Some(object) = self.unscanned.pop() {
            self.mark_words(object);
            let layout = object.layout();
            if layout.unloadable {
                self.trace_field(&Slot::new(layout.head.mirror.load(Relaxed)));
            }
            if let Shape::Reference(strength) = layout.shape {
                if self.keeps_referents || self.fields.holds_strongly(object, strength, self.soft_lifetime) {
                    self.trace_field(object.slot(self.fields.referent));
                } else {
                    self.discovered.add(object, strength);
                }
            }
            object.for_each_reference(|slot| self.trace_field(slot));
            self.team.offer(&mut self.unscanned);
        }
    }

    fn store(&mut self, slot: &Slot, value: u32) {
        slot.set(value);
    }
}
