//! The object heap and its generational collector.
//!
//! From the heap base upwards: the null guard, the *fixed* space, the old space, and the nursery (eden and two
//! survivor spaces). Fixed objects never move. They are the boot image's objects, class mirrors and the cells that
//! metadata points to, so machine code and metadata can hold their addresses.
//!
//! The old space has room for a whole nursery beyond the heap limit, so a promotion cannot fail.
//! This crate knows classes only by their [`Layout`], and everything else that holds references as [`Roots`].

mod cards;
mod compact;
mod full;
mod limits;
mod marks;
mod object;
mod pager;
mod references;
mod sizing;
mod space;
mod team;
mod verify;
mod young;

pub use limits::{LARGEST_HEAP, Limits};
pub use object::*;
pub use references::{ReferenceFields, Strength};

use abi::object::{CARD_TABLE_DISTANCE, NULL_GUARD_SIZE};
use cards::ObjectStarts;
use marks::Marks;
use pager::Pager;
use parking_lot::Mutex;
use sizing::Sizing;
use space::Space;
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use sys::memory::HUGE_PAGE;

/// Offsets from the heap base.
pub const FIXED_SPACE: Range<usize> = NULL_GUARD_SIZE..512 << 20;
/// The start of eden uses small pages, because a short program would pay for zeroing a huge one.
const SMALL_PAGED_EDEN: usize = 2 * HUGE_PAGE;

/// How much of the fixed space can be used.
pub fn fixed_capacity() -> usize {
    sys::limits::share_of(FIXED_SPACE.len())
}

/// A place that holds a reference, or 0.
pub type Slot = Cell<u32>;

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

pub struct Heap {
    fixed: Space,
    old: Space,
    eden: Space,
    survivors: [Space; 2],
    pager: Pager,
    /// The head of the list of references for the class library to enqueue.
    pub pending_references: AtomicU32,
    starts: ObjectStarts,
    limits: Limits,
    state: Mutex<State>,
}

struct State {
    sizing: Sizing,
    /// Which survivor space is in use.
    occupied: usize,
    /// Dead ranges of the fixed space, each covered by one filler.
    holes: Vec<Range<usize>>,
    /// Where the mapped image ends. Its dead objects are not reused, which would copy their pages.
    image_end: usize,
    /// How much of the fixed space the index of object starts covers.
    fixed_indexed: usize,
    /// How many bytes the last young collection has copied.
    last_copied: usize,
    totals: [Totals; 2],
}

impl Heap {
    /// How many bytes from the heap base [`Heap::new`] needs. The collector's tables follow the objects, so that a
    /// collection needs no addresses that might have run out.
    pub fn span(limits: &Limits) -> usize {
        let end = limits.objects_end();
        end + ObjectStarts::size_for(end) + Marks::size_for(end)
    }

    /// # Safety
    /// [`Heap::span`] bytes from `base`, and the card table and class space below it, must be zeroed memory that
    /// belongs to this heap for the rest of the process, except that `image_size` bytes of the fixed space hold
    /// objects. A process has one heap.
    pub unsafe fn new(base: usize, limits: Limits, image_size: usize) -> Self {
        assert!(limits.reference_shift() == abi::object::reference_shift() && base > CARD_TABLE_DISTANCE);
        object::BASE.store(base, Relaxed);
        let nursery = FIXED_SPACE.end + limits.old_capacity();
        let (eden_end, end) = (nursery + limits.eden_capacity(), limits.objects_end());
        let between_survivors = eden_end.midpoint(end);
        let sizing = Sizing::new(limits);
        let heap = Self {
            fixed: Space::new(FIXED_SPACE.start..FIXED_SPACE.start + fixed_capacity()),
            old: Space::new(FIXED_SPACE.end..nursery),
            eden: Space::new(nursery..eden_end),
            survivors: [eden_end..between_survivors, between_survivors..end].map(Space::new),
            pager: Pager::new(nursery),
            pending_references: AtomicU32::new(0),
            // SAFETY: this is the table's place in the span.
            starts: unsafe { ObjectStarts::at(base + limits.objects_end()) },
            limits,
            state: Mutex::new(State {
                sizing,
                occupied: 0,
                holes: Vec::new(),
                image_end: FIXED_SPACE.start + image_size,
                fixed_indexed: FIXED_SPACE.start,
                last_copied: usize::MAX,
                totals: Default::default(),
            }),
        };
        heap.fixed.set_top(FIXED_SPACE.start + image_size);
        heap.apply(&heap.state.lock().sizing);
        sys::memory::prefer_huge_pages(base + nursery + SMALL_PAGED_EDEN, end - nursery - SMALL_PAGED_EDEN);
        sys::memory::prefer_huge_pages(base + FIXED_SPACE.end + HUGE_PAGE, limits.old_capacity() - HUGE_PAGE);
        heap
    }

    fn apply(&self, sizing: &Sizing) {
        self.eden.set_budget(sizing.eden);
        self.old.set_budget(sizing.old);
    }

    /// Takes zeroed memory from eden, as offsets from the heap base. `None` calls for a collection.
    pub fn take_young(&'static self, size: usize) -> Option<usize> {
        let start = self.eden.take_zeroed(size)?;
        if start + size > self.eden.touched() {
            self.pager.follow(start + size, self.eden.start + self.eden.budget(), || self.limits.has_spare_processor());
        }
        Some(start)
    }

    /// Whether an object of this size should be born old, to spare the copying.
    pub fn is_large(&self, size: usize) -> bool {
        size > self.eden.budget() / 4
    }

    /// Takes zeroed memory from the old space. `after_collection` allows growth up to the heap limit.
    pub fn take_old(&self, size: usize, after_collection: bool) -> Option<usize> {
        if after_collection {
            let mut state = self.state.lock();
            state.sizing.make_room(self.old.used(), size).then_some(())?;
            self.apply(&state.sizing);
        }
        self.old.take_zeroed(size).inspect(|&start| self.starts.record(start..start + size))
    }

    /// One collection at a time may have them.
    fn clear_marks(&self, is_shared: bool) -> Marks {
        let end = self.limits.objects_end();
        // SAFETY: this is the table's place in the span, and the last user has left it zeroed.
        unsafe { Marks::at(address(end + ObjectStarts::size_for(end)), end, is_shared) }
    }

    /// Whether defining more classes could overflow the fixed space.
    pub fn is_fixed_nearly_full(&self) -> bool {
        let limit = self.fixed.budget() / 8 * 7;
        self.fixed.used() > limit
            && self.fixed.used() - self.state.lock().holes.iter().map(Range::len).sum::<usize>() > limit
    }

    /// Takes zeroed memory that will never move.
    pub fn take_fixed(&self, size: usize) -> Option<usize> {
        let holes = &mut self.state.lock().holes;
        while let Some(hole) = holes.last_mut() {
            if hole.len() >= size {
                let start = hole.start;
                hole.start += size;
                // SAFETY: a hole holds no live object.
                unsafe {
                    std::ptr::write_bytes(address(start) as *mut u8, 0, size);
                    write_filler(hole.clone());
                }
                return Some(start);
            }
            holes.pop();
        }
        self.fixed.take(size)
    }

    /// Whether a collection has left too little room for the program to make progress.
    pub fn is_exhausted(&self) -> bool {
        self.limits.is_exhausted(self.old.used())
    }

    pub fn is_young(&self, object: Object) -> bool {
        object.offset() >= self.eden.start
    }

    pub fn fixed_size(&self) -> usize {
        self.fixed.used()
    }

    /// About how much of the heap is in memory.
    pub fn resident_size(&self) -> usize {
        [&self.old, &self.eden, &self.survivors[0], &self.survivors[1]].map(Space::resident_size).iter().sum()
    }

    pub fn max_size(&self) -> usize {
        self.limits.max
    }

    /// The bytes in use in the nursery and in the old space.
    pub fn used(&self) -> [usize; 2] {
        [self.eden.used() + self.survivors[0].used() + self.survivors[1].used(), self.old.used()]
    }

    /// How much of the nursery and of the old space can be in use before their next collection.
    pub fn committed(&self) -> [usize; 2] {
        let [young, old] = self.used();
        let young = young - self.eden.used() + self.eden.budget().max(self.eden.used());
        [young, self.old.budget().min(self.limits.max.saturating_sub(young)).max(old)]
    }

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
            self.release_old(if kind == Collection::Idle { 0 } else { state.sizing.old });
            state.totals[1].add(&mut started);
        }
        self.release_nursery(state, if kind == Collection::Idle { 0 } else { state.sizing.eden });
        self.apply(&state.sizing);
        if self.limits.verify {
            verify::check(self, roots, fields);
        }
        kind
    }

    /// Gives back the pages that the old space will not need before its next collection.
    fn release_old(&self, budget: usize) {
        // The nursery needs its share of the heap limit now, and the old space can have it later.
        self.old.release_beyond(budget.min(self.old.used() + self.limits.max.saturating_sub(self.old.used()) / 2));
    }

    /// The same for the nursery, so that the whole heap stays within its limit as the old space grows.
    fn release_nursery(&self, state: &State, eden_size: usize) {
        self.pager.forget(self.eden.release_beyond(eden_size));
        self.survivors[1 - state.occupied].release_beyond(limits::survivor_size(eden_size));
        self.survivors[state.occupied].release_beyond(limits::survivor_size(eden_size));
    }

    /// Empties a nursery space whose survivors have left.
    fn evacuated(&self, space: &Space) {
        if self.limits.verify {
            // SAFETY: nothing lives there. The pattern makes any stale reference fail at once.
            unsafe { std::ptr::write_bytes(address(space.start) as *mut u8, 0xF0, space.used()) };
        }
        space.set_top(space.start);
    }

    fn pending_slot(&self) -> &Slot {
        // SAFETY: the layouts agree, and this is used only while the world is stopped.
        unsafe { &*self.pending_references.as_ptr().cast() }
    }

    /// Visits every object of the fixed space, dead ones included.
    ///
    /// # Safety
    /// No other thread may run.
    pub unsafe fn for_each_fixed(&self, mut visit: impl FnMut(Object)) {
        objects_in(self.fixed.start..self.fixed.top()).filter(|object| !object.is_filler()).for_each(&mut visit);
    }
}

impl Totals {
    fn add(&mut self, since: &mut Instant) {
        self.count += 1;
        self.time += std::mem::replace(since, Instant::now()).elapsed();
    }
}
