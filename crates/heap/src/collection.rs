//! Runs a collection of the kind that is needed, and then fits the spaces to their new sizes.

use crate::cards::ObjectStarts;
use crate::limits::survivor_size;
use crate::marks::Marks;
use crate::space::Space;
use crate::{Heap, Object, ReferenceFields, Slot, address, full, verify, young};
use std::time::{Duration, Instant};
use sys::memory::HUGE_PAGE;

/// Everything outside the heap that refers to objects.
pub trait Roots {
    /// Visits each strong root exactly once. A full collection calls this twice: to mark, and to update.
    fn visit_strong(&mut self, kind: Collection, visit: &mut dyn FnMut(&Slot));
    /// Replaces each weak root with what `survivor` answers, and drops those that have none.
    fn update_weak(&mut self, kind: Collection, survivor: &dyn Fn(Object) -> Option<Object>);
    /// Called last in a full collection, when dead classes are no longer needed to parse the heap.
    fn release_dead_classes(&mut self) {}
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Collection {
    Young,
    Full,
    /// Full, and gives back all the memory that is not in use.
    Idle,
    /// Full, and clears every soft reference.
    LastResort,
    /// Full, clears no reference, and moves every survivor into the fixed space, from which an image can be saved.
    IntoFixed,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub count: u64,
    pub time: Duration,
}

impl Totals {
    fn add(&mut self, since: &mut Instant) {
        self.count += 1;
        self.time += std::mem::replace(since, Instant::now()).elapsed();
    }
}

impl Heap {
    /// The totals of young and of full collections.
    pub fn totals(&self) -> [Totals; 2] {
        self.state.lock().totals
    }

    /// Collects, and returns the kind that it took: a young collection that fills the old space goes on to a full one.
    ///
    /// # Safety
    /// Every other thread is stopped with no allocation buffer, and `roots` reaches every reference outside the heap.
    pub unsafe fn collect(&self, mut kind: Collection, roots: &mut dyn Roots, fields: ReferenceFields) -> Collection {
        let state = &mut *self.state.lock();
        if self.limits.verify {
            verify::check(self, roots, fields);
        }
        if state.sizing.is_lasting() && self.pager.keep_huge_pages() {
            self.prefer_huge_pages();
        }
        let mut started = Instant::now();
        if kind == Collection::Young {
            let work_before = sys::time::of_this_thread();
            young::collect(self, state, roots, fields);
            let survived = self.survivors[state.occupied].used();
            state.sizing.after_young(
                sys::time::of_this_thread() - work_before,
                self.old.used() + survived,
                state.last_copied,
            );
            state.totals[0].add(&mut started);
            if self.old.used() > state.sizing.old {
                kind = Collection::Full;
            }
        }
        if kind != Collection::Young {
            full::collect(self, state, kind, roots, fields);
            if kind == Collection::Idle {
                state.sizing.start_over();
            }
            state.sizing.after_full(self.old.used());
            state.totals[1].add(&mut started);
        }
        if kind == Collection::Idle {
            self.release(0, 0)
        } else {
            self.release(state.sizing.old, state.sizing.eden)
        }
        self.apply(&state.sizing);
        if self.limits.verify {
            verify::check(self, roots, fields);
        }
        kind
    }

    /// Gives back the pages that the spaces will not need with these budgets, and keeps the rest within the limit.
    fn release(&self, old_size: usize, eden_size: usize) {
        self.old.release_beyond(old_size.min(self.limits.max.saturating_sub(eden_size + 2 * survivor_size(eden_size))));
        self.pager.forget(self.eden.release_beyond(eden_size));
        self.survivors.iter().for_each(|space| _ = space.release_beyond(survivor_size(eden_size)));
    }

    /// Empties a nursery space whose survivors have left.
    pub(crate) fn evacuated(&self, space: &Space) {
        if self.limits.verify {
            // SAFETY: nothing lives there. The pattern makes any stale reference fail at once.
            unsafe { std::ptr::write_bytes(address(space.start) as *mut u8, 0xF0, space.used()) };
        }
        space.set_top(space.start);
    }

    pub(crate) fn pending_slot(&self) -> &Slot {
        // SAFETY: the layouts agree, and this is used only while the world is stopped.
        unsafe { &*self.pending_references.as_ptr().cast() }
    }

    /// One collection at a time may have them.
    pub(crate) fn clear_marks(&self, is_shared: bool) -> Marks {
        // SAFETY: this is the table's place in the span, and the last user has left it zeroed.
        unsafe { Marks::at(self.marks_address(), self.limits.objects_end(), is_shared) }
    }

    fn marks_address(&self) -> usize {
        let end = self.limits.objects_end();
        address(end + ObjectStarts::size_for(end))
    }

    /// A small heap's marks stay in small pages.
    pub(crate) fn prefer_huge_marks(&self) {
        let [start, end] = [self.old.start, self.old.end].map(Marks::size_for);
        sys::memory::prefer_huge_pages(
            self.marks_address() + start + HUGE_PAGE,
            (end - start).saturating_sub(HUGE_PAGE),
        );
    }
}
