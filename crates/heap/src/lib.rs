//! The object heap and its generational collector.
//!
//! From the heap base upwards: the null guard, the *fixed* space, the old space, and the nursery (eden and two
//! survivor spaces). Fixed objects never move. They are the boot image's objects, class mirrors and the cells that
//! metadata points to, so machine code and metadata can hold their addresses.
//!
//! The old space has room for a whole nursery beyond the heap limit, so a promotion cannot fail.
//! This crate knows classes only by their [`Layout`], and everything else that holds references as [`Roots`].

mod allocation;
mod cards;
mod collection;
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

pub use collection::{Collection, Roots, Totals};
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
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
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

pub struct Heap {
    fixed: Space,
    old: Space,
    eden: Space,
    survivors: [Space; 2],
    pager: Pager,
    /// The head of the list of references for the class library to enqueue.
    pub pending_references: AtomicU32,
    starts: ObjectStarts,
    /// The dead bytes that the last full collection has left in the old space.
    old_gaps: AtomicUsize,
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
            old_gaps: AtomicUsize::new(0),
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
        heap.prefer_huge_pages();
        heap.prefer_huge_marks();
        heap
    }

    fn prefer_huge_pages(&self) {
        for range in
            [self.old.start + HUGE_PAGE..self.old.end, self.eden.start + SMALL_PAGED_EDEN..self.survivors[1].end]
        {
            sys::memory::prefer_huge_pages(address(range.start), range.len());
        }
    }

    fn apply(&self, sizing: &Sizing) {
        self.eden.set_budget(sizing.eden);
        self.old.set_budget(sizing.old);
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
        [
            self.eden.used() + self.survivors[0].used() + self.survivors[1].used(),
            self.old.used().saturating_sub(self.old_gaps.load(Relaxed)),
        ]
    }

    /// How much of the nursery and of the old space can be in use before their next collection.
    pub fn committed(&self) -> [usize; 2] {
        let [young, old] = self.used();
        let young = young - self.eden.used() + self.eden.budget().max(self.eden.used());
        [young, self.old.budget().min(self.limits.max.saturating_sub(young)).max(old)]
    }
}
