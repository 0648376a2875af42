//! A unit of unloading: the records and objects that die together.
//!
//! Metadata refers to objects through *cells*, which are elements of arrays in the fixed space. The arrays are
//! chained from the unit's anchor, and a unit lives exactly as long as its anchor does. So the collector needs no
//! roots in metadata, and a nursery collection finds the cells through their cards.

use super::{Area, Link, record_identity};
use crate::locks::{Mutex, Rank};
use crate::objects::allocation;
use crate::{Class, Raw, globals, known, vm};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const FIRST_CELLS: usize = 4;
const MOST_CELLS: usize = 1024;
const CODE_ALIGNMENT: usize = 16;

static CELLS: Mutex<()> = Mutex::new(Rank::Cells, ());

/// One for each class loader that can be collected and each weak hidden class, and one for all the rest.
#[repr(C)]
#[derive(Default)]
pub struct Unit {
    pub(super) id: u32,
    /// The first and the last array of cells. Element 0 of each is the next.
    anchor: AtomicU32,
    last_cells: AtomicU32,
    used_cells: AtomicU32,
    pub(crate) newest_class: Link<Class>,
}

record_identity!(Unit);

impl Unit {
    pub(crate) fn create_permanent() -> &'static Self {
        Self::default().store(Area::Mutable, Self::default())
    }

    /// The caller makes some object refer to the [`Self::anchor`] before the next safepoint.
    pub(crate) fn create_unloadable() -> &'static Self {
        // An image's classes are never unloaded.
        if vm().observer.is_some() {
            return globals().permanent.target();
        }
        let id = vm().metadata.new_unit_id();
        let unit = Self { id, ..Self::default() }.store(Area::Mutable, Self { id, ..Self::default() });
        vm().metadata.register(unit);
        unit.hold(None);
        unit
    }

    pub fn is_permanent(&self) -> bool {
        self.id == 0
    }

    pub fn anchor(&self) -> Option<Raw<'static>> {
        // SAFETY: arrays of cells are fixed.
        unsafe { Raw::from_bits(self.anchor.load(Relaxed)) }
    }

    pub fn classes(&self) -> impl Iterator<Item = &'static Class> + use<> {
        std::iter::successors(self.newest_class.get(), |class| class.older.get())
    }

    /// Uninitialized memory.
    pub(crate) fn allocate(&self, area: Area, size: usize, alignment: usize) -> usize {
        let metadata = &vm().metadata;
        metadata.space.start(area) + metadata.allocate(self.id, area, size, alignment)
    }

    pub fn store<T>(&self, area: Area, record: T) -> &'static T {
        &self.store_all(area, std::iter::once(record))[0]
    }

    pub fn store_all<T>(&self, area: Area, records: impl ExactSizeIterator<Item = T>) -> &'static [T] {
        let count = records.len();
        if count == 0 {
            return &[];
        }
        let start = self.allocate(area, count * size_of::<T>(), align_of::<T>()) as *mut T;
        // SAFETY: the memory is fresh and has room for `count` records, of which only written ones are returned.
        unsafe {
            let written = records.take(count).enumerate().map(|(index, record)| start.add(index).write(record)).count();
            std::slice::from_raw_parts(start, written)
        }
    }

    pub fn copy<T: Copy>(&self, items: &[T]) -> &'static [T] {
        self.store_all(Area::Constant, items.iter().copied())
    }

    /// Returns the code's offset from the code base.
    pub fn install_code(&self, code: &[u8]) -> u32 {
        let metadata = &vm().metadata;
        let offset = metadata.allocate(self.id, Area::Code, code.len(), CODE_ALIGNMENT);
        let alias = (metadata.space.writable_start(Area::Code) + offset) as *mut u8;
        // SAFETY: the range was just allocated.
        unsafe { std::ptr::copy_nonoverlapping(code.as_ptr(), alias, code.len()) };
        offset as u32
    }

    /// Overwrites code that this unit has installed, while no thread runs it.
    pub(crate) fn fill_code(&self, offset: u32, size: usize, byte: u8) {
        vm().metadata.space.make_code_writable(offset as usize..offset as usize + size);
        let alias = (vm().metadata.space.writable_start(Area::Code) + offset as usize) as *mut u8;
        // SAFETY: `install_code` has allocated the range.
        unsafe { alias.write_bytes(byte, size) };
    }

    /// Keeps an object alive as long as this unit, in a new cell.
    pub fn hold(&self, object: Option<Raw>) -> &'static AtomicU32 {
        let _guard = CELLS.lock();
        // SAFETY: arrays of cells are fixed.
        let last = unsafe { Raw::from_bits(self.last_cells.load(Relaxed)) };
        let cells = last.filter(|last| (self.used_cells.load(Relaxed) as usize) < last.length()).unwrap_or_else(|| {
            let length = last.map_or(FIRST_CELLS, |last| (2 * last.length()).min(MOST_CELLS));
            let cells = allocation::fixed_array(known::object::CLASS.loaded().array.target(), length);
            match last {
                Some(last) => last.set_element(0, Some(cells)),
                None => self.anchor.store(cells.bits(), Relaxed),
            }
            self.last_cells.store(cells.bits(), Relaxed);
            self.used_cells.store(1, Relaxed);
            cells
        });
        let index = self.used_cells.fetch_add(1, Relaxed) as usize;
        cells.set_element(index, object);
        // SAFETY: the element never moves, and lives as long as the unit.
        unsafe { AtomicU32::from_ptr(cells.data::<u32>().add(index)) }
    }

    /// Keeps another unit's class loaded as long as this unit.
    pub fn depend_on(&self, class: &Class) {
        if !class.unit.is_permanent() && class.unit != self {
            self.hold(Some(class.mirror()));
        }
    }
}
