//! The full collection: marks what is alive, then slides the survivors together in the old space.

use crate::compact::{self, Compaction};
use crate::marks::Marks;
use crate::object::{objects_in, write_filler};
use crate::references::{self, Discovered, Tracer};
use crate::team::Team;
use crate::{Collection, Heap, Object, ReferenceFields, Roots, Shape, Slot, State, cards};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// How many objects a marker lets the processor fetch while it scans another.
const PREFETCHED: usize = 16;

struct Marker<'a> {
    marks: &'a Marks,
    /// The objects that references have led to. Some may be marked by now.
    unscanned: Vec<Object>,
    discovered: Discovered,
    fields: ReferenceFields,
    soft_lifetime: i64,
    keeps_referents: bool,
    team: &'a Team,
}

pub(crate) fn collect(
    heap: &Heap,
    state: &mut State,
    kind: Collection,
    roots: &mut dyn Roots,
    fields: ReferenceFields,
) {
    let soft_lifetime = match kind {
        Collection::LastResort => -1,
        _ => state.sizing.soft_lifetime_millis(heap.old.used()),
    };
    let (team, helpers) =
        (Team::default(), heap.limits.helpers(heap.old.used() + heap.survivors[state.occupied].used()));
    let mut marks = heap.clear_marks(helpers > 0);
    let new_marker = || Marker {
        marks: &marks,
        unscanned: Vec::new(),
        discovered: Discovered::default(),
        fields,
        soft_lifetime,
        keeps_referents: kind == Collection::IntoFixed,
        team: &team,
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
    let tolerated_gaps = if kind == Collection::Full { heap.limits.tolerated_gaps(heap.old.used()) } else { 0 };
    let (dense_end, gaps) = match kind {
        Collection::IntoFixed => (heap.old.start, 0),
        _ => compact::dense_prefix(&marks, heap.old.occupied(), tolerated_gaps),
    };
    heap.old_gaps.store(gaps, Relaxed);
    let end = marks.plan(&moving, dense_end, if kind == Collection::IntoFixed { heap.fixed.top() } else { dense_end });
    let marks = &marks;
    roots.visit_strong(kind, &mut |slot| marks.forward(slot));
    marks.forward(heap.pending_slot());
    roots.update_weak(kind, &|object| marks.is_marked(object).then(|| marks.destination(object)));
    state.holes = sweep_fixed(marks, fields, heap.fixed.occupied(), state.image_end);
    Compaction { marks, starts: &heap.starts, fields }.slide(&moving, helpers);
    roots.release_dead_classes();

    cards::take_dirty(heap.fixed.occupied());
    cards::take_dirty(heap.old.occupied());
    state.fixed_indexed = state.fixed_indexed.min(state.image_end);
    if kind == Collection::IntoFixed {
        heap.fixed.set_top(end);
    }
    heap.old.set_top(end.max(heap.old.start));
    heap.evacuated(&heap.eden);
    heap.evacuated(&heap.survivors[state.occupied]);
}

/// Updates the live fixed objects, and returns the dead ranges above the image.
fn sweep_fixed(marks: &Marks, fields: ReferenceFields, range: Range<usize>, image_end: usize) -> Vec<Range<usize>> {
    let mut holes: Vec<Range<usize>> = Vec::new();
    for object in objects_in(range) {
        let extent = object.offset()..object.offset() + object.size();
        if marks.is_marked(object) {
            object.for_each_field(fields, |slot| marks.forward(slot));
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

impl Marker<'_> {
    fn work(mut self) -> Self {
        for batch in self.team.batches(std::mem::take(&mut self.unscanned)) {
            self.unscanned = batch;
            self.drain();
        }
        self
    }

    #[inline]
    fn scan(&mut self, object: Object) {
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
        // A look at the marks is likely to miss the cache, so it waits. But a long array could flood the stack.
        if layout.shape == Shape::ObjectArray {
            object.for_each_reference(|slot| self.trace_field(slot));
        } else {
            object.for_each_reference(|slot| self.unscanned.extend(Object::in_slot(slot)));
        }
    }
}

impl Tracer for Marker<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn is_reached(&self, object: Object) -> bool {
        self.marks.is_marked(object)
    }

    #[inline]
    fn trace_field(&mut self, slot: &Slot) {
        if let Some(object) = Object::in_slot(slot).filter(|&object| !self.marks.is_marked(object)) {
            self.unscanned.push(object);
        }
    }

    fn drain(&mut self) {
        let mut arriving = VecDeque::with_capacity(PREFETCHED);
        loop {
            while arriving.len() < PREFETCHED
                && let Some(object) = self.unscanned.pop()
            {
                object.prefetch();
                self.marks.prefetch(object);
                arriving.push_back(object);
            }
            let Some(object) = arriving.pop_front() else { return };
            if self.marks.claim(object) {
                self.scan(object);
                self.team.offer(&mut self.unscanned);
            }
        }
    }

    fn store(&mut self, slot: &Slot, value: u32) {
        slot.set(value);
    }
}
