//! Hands out the memory of the metadata areas, and takes back that of unloaded units.

use super::free_ranges::FreeRanges;
use super::{AddressSpace, Area, Unit};
use crate::locks::{Mutex, Rank};
use crate::{Globals, globals};
use abi::object::CLASS_ALIGNMENT;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use sys::memory::{HUGE_PAGE, PAGE};

const SMALLEST_CHUNK: usize = 512;
const LARGEST_SHARED_CHUNK: usize = 64 << 10;
/// Code pages are shared memory, whose faults are slow enough to batch.
const CODE_BATCH: usize = 32 << 10;
/// Code that has been written leaves the writable view in pieces of this size, or it would count twice as resident.
const CODE_RELEASE: usize = 256 << 10;

/// What room is asked for, with how many parts of each area that must leave free. The last parts serve the records
/// that cannot be refused, such as reference maps.
#[derive(Clone, Copy)]
pub enum Need {
    /// Profiles and optimized code, which a program can do without.
    Speed = 16,
    Class = 8,
    Method = 4,
    /// The JDK's own classes and methods, which a program needs to deal with the error.
    Jdk = 2,
}

impl Need {
    const PARTS: usize = 64;
}

/// The memory of a unit that can be unloaded. Positions are offsets in their areas.
#[derive(Default)]
struct Holdings {
    free: [Range<usize>; Area::COUNT],
    chunks: Vec<(Area, Range<usize>)>,
    size: usize,
}

#[derive(Default)]
struct State {
    /// Indexed by unit id. Id 0 is the permanent unit, which allocates straight from the areas.
    units: Vec<Option<(Option<&'static Unit>, Holdings)>>,
    free_ids: Vec<u32>,
    free: [FreeRanges; Area::COUNT],
}

pub struct Metadata {
    pub space: AddressSpace,
    state: Mutex<State>,
    /// The bytes that units which can be unloaded hold.
    unloadable_size: AtomicUsize,
    largest_unit: AtomicUsize,
    pledged: AtomicUsize,
}

impl Metadata {
    pub(crate) fn new(space: AddressSpace) -> std::io::Result<Self> {
        let sizes = &globals().area_sizes;
        sizes[Area::Mutable as usize].fetch_max(size_of::<Globals>(), Relaxed);
        // Class id 0 marks fillers and empty table entries.
        sizes[Area::Class as usize].fetch_max(CLASS_ALIGNMENT, Relaxed);
        // An image's last page of code cannot be written through the alias.
        let code = &sizes[Area::Code as usize];
        code.store(code.load(Relaxed).next_multiple_of(PAGE), Relaxed);
        for area in [Area::Constant, Area::Mutable] {
            let small = (sizes[area as usize].load(Relaxed) + HUGE_PAGE / 4).next_multiple_of(HUGE_PAGE);
            sys::memory::prefer_huge_pages(space.start(area) + small, area.capacity().saturating_sub(small));
        }
        let state = State { units: vec![None], ..State::default() };
        let (unloadable_size, largest_unit, pledged) = Default::default();
        Ok(Self { space, state: Mutex::new(Rank::Metadata, state), unloadable_size, largest_unit, pledged })
    }

    pub fn size(&self, area: Area) -> usize {
        globals().area_sizes[area as usize].load(Relaxed)
    }

    pub fn unloadable_size(&self) -> usize {
        self.unloadable_size.load(Relaxed)
    }

    /// The same without the largest unit, whose growth says that it is in use and not that others have died.
    pub fn suspect_size(&self) -> usize {
        self.unloadable_size().saturating_sub(self.largest_unit.load(Relaxed))
    }

    /// Whether every area could give this many bytes, and keep what more urgent needs may take.
    pub fn has_room(&self, need: Need, size: usize) -> bool {
        let size = size + self.pledged.load(Relaxed);
        Area::ALL.into_iter().all(|area| {
            let (part, untouched) = (area.capacity() / Need::PARTS, area.capacity() - self.size(area));
            let wanted = need as usize * part + if area == Area::Class { 0 } else { size };
            untouched >= wanted || {
                let free = &self.state.lock().free[area as usize];
                untouched + free.total() >= wanted && untouched.max(free.longest()) >= wanted / 2
            }
        })
    }

    /// Keeps room for code that may have to be made at a moment when that cannot fail.
    pub(crate) fn pledge(&self, size: usize) {
        self.pledged.fetch_add(size, Relaxed);
    }

    pub(crate) fn end_pledge(&self, size: usize) {
        self.pledged.fetch_sub(size, Relaxed);
    }

    fn extend(&self, area: Area, size: usize, alignment: usize) -> usize {
        let old_end = self.size(area);
        let start = old_end.next_multiple_of(alignment);
        assert!(start + size <= area.capacity(), "out of memory for classes and code");
        globals().area_sizes[area as usize].store(start + size, Relaxed);
        let [ready, needed] = [old_end, start + size].map(|end| end.next_multiple_of(CODE_BATCH));
        if area == Area::Code && needed > ready {
            sys::memory::populate(self.space.writable_start(area) + ready, needed - ready, true);
            let [released, written] =
                [ready, needed].map(|end| end.saturating_sub(CODE_RELEASE / 2) / CODE_RELEASE * CODE_RELEASE);
            if written > released {
                // SAFETY: shared memory keeps its content, and comes back when it is written again.
                unsafe { sys::memory::discard(self.space.writable_start(area), written) };
            }
        }
        start
    }

    /// Returns an offset in the area. The memory's content is arbitrary.
    pub(super) fn allocate(&self, unit: u32, area: Area, size: usize, alignment: usize) -> usize {
        let State { units, free: returned, .. } = &mut *self.state.lock();
        let returned = &mut returned[area as usize];
        let Some((_, holdings)) = &mut units[unit as usize] else {
            // What stays would keep the returned ranges from merging, so it goes there only when room gets short.
            let is_short = returned.total() > 0 && self.size(area) > area.capacity() / 2;
            let reused = is_short.then(|| returned.take(size.next_multiple_of(CLASS_ALIGNMENT))).flatten();
            return reused.unwrap_or_else(|| self.extend(area, size, alignment));
        };
        let free = &mut holdings.free[area as usize];
        if free.start.next_multiple_of(alignment) + size > free.end {
            let usual = (SMALLEST_CHUNK << (holdings.chunks.len() / Area::COUNT).min(8)).min(LARGEST_SHARED_CHUNK);
            let length = size.max(usual).next_multiple_of(CLASS_ALIGNMENT);
            let start = returned.take(length).unwrap_or_else(|| self.extend(area, length, CLASS_ALIGNMENT));
            *free = start..start + length;
            holdings.chunks.push((area, free.clone()));
            self.unloadable_size.fetch_add(length, Relaxed);
            holdings.size += length;
            self.largest_unit.fetch_max(holdings.size, Relaxed);
        }
        let start = free.start.next_multiple_of(alignment);
        free.start = start + size;
        start
    }

    pub(super) fn new_unit_id(&self) -> u32 {
        let mut state = self.state.lock();
        let id = state.free_ids.pop().unwrap_or_else(|| {
            state.units.push(None);
            state.units.len() as u32 - 1
        });
        state.units[id as usize] = Some((None, Holdings::default()));
        id
    }

    pub(super) fn register(&self, unit: &'static Unit) {
        if let Some((record, _)) = &mut self.state.lock().units[unit.id as usize] {
            *record = Some(unit);
        }
    }

    /// Every unit, the permanent one first.
    pub fn units(&self) -> Vec<&'static Unit> {
        let unloadable = self.state.lock().units.iter().flatten().filter_map(|(unit, _)| *unit).collect();
        [vec![globals().permanent.target()], unloadable].concat()
    }

    /// # Safety
    /// Nothing refers to the unit's records any more.
    pub(crate) unsafe fn release(&self, unit: &'static Unit) {
        let (id, state) = (unit.id, &mut *self.state.lock());
        let Some((_, holdings)) = state.units[id as usize].take() else { return };
        _ = self.largest_unit.compare_exchange(holdings.size, 0, Relaxed, Relaxed);
        for (area, chunk) in holdings.chunks {
            self.unloadable_size.fetch_sub(chunk.len(), Relaxed);
            state.free[area as usize].give(chunk);
        }
        state.free_ids.push(id);
    }
}
