//! The VM's address space: the metadata areas, the card table and the heap, in one reservation.

use abi::object::{CARD_TABLE_DISTANCE, CLASS_SPACE_DISTANCE, CLASS_SPACE_SIZE, NULL_GUARD_SIZE};
use heap::{FIXED_SPACE, Heap, Limits};
use std::fs::File;
use std::io::Result;
use std::ops::Range;
use std::sync::OnceLock;
use sys::memory::{Access, Mapping, PAGE};

/// Far from where Linux puts executables, libraries and stacks, so that an image nearly always gets it.
const PREFERRED_ADDRESS: usize = 0x3000_0000_0000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Area {
    /// What follows from a class's bytes and is never written again.
    Constant,
    /// What a run resolves and counts.
    Mutable,
    Class,
    Code,
}

impl Area {
    pub const ALL: [Self; 4] = [Self::Constant, Self::Mutable, Self::Class, Self::Code];
    pub const COUNT: usize = Self::ALL.len();

    /// It is less than the room in the layout if the address space is limited.
    pub fn capacity(self) -> usize {
        sys::limits::share_of(self.span())
    }

    const fn span(self) -> usize {
        match self {
            Self::Constant | Self::Code => 1 << 30,
            Self::Mutable => 512 << 20,
            Self::Class => CLASS_SPACE_SIZE,
        }
    }
}

/// The JDK's `lib/modules` comes first, because buffers in an image hold its address.
const MODULES_CAPACITY: usize = 1 << 30;
const BELOW_HEAP: usize = MODULES_CAPACITY + Area::Constant.span() + Area::Mutable.span() + CLASS_SPACE_DISTANCE;

/// The offsets that can be used of a layout of this size. The JDK's file brings its own mapping.
fn used_parts(size: usize) -> [Range<usize>; 5] {
    let part = |start, area: Area| start..start + area.capacity();
    [
        part(MODULES_CAPACITY, Area::Constant),
        part(MODULES_CAPACITY + Area::Constant.span(), Area::Mutable),
        part(BELOW_HEAP - CLASS_SPACE_DISTANCE, Area::Class),
        BELOW_HEAP - CARD_TABLE_DISTANCE..BELOW_HEAP + FIXED_SPACE.start + heap::fixed_capacity(),
        BELOW_HEAP + FIXED_SPACE.end..size,
    ]
}

/// Behind the code area lies room for the code that the cache finds by content.
pub const RECOLLECTIONS_CAPACITY: usize = 256 << 20;

pub struct AddressSpace {
    data: Mapping,
    /// Code lies at a random address, and is written through another.
    code: Mapping,
    code_alias: Mapping,
    saved_code_size: usize,
    modules_size: OnceLock<usize>,
    pub(crate) limits: Limits,
    /// How many bytes of objects an image has put in the fixed space.
    pub(crate) fixed_size: usize,
}

impl AddressSpace {
    pub fn reserve(limits: Limits) -> Result<Self> {
        abi::object::set_reference_shift(limits.reference_shift());
        let size = BELOW_HEAP + Heap::span(&limits);
        let whole = || Mapping::anonymous(PREFERRED_ADDRESS, size, Access::Write);
        let data = match sys::limits::address_space() {
            None => whole(),
            Some(_) => {
                sys::memory::share_one_arena();
                Mapping::sparse(PREFERRED_ADDRESS, size, used_parts(size)).or_else(|_| whole())
            }
        }?;
        data.protect(data.start() + BELOW_HEAP, NULL_GUARD_SIZE, Access::None)?;
        let (code, code_alias) =
            Mapping::executable_with_alias(Area::Code.capacity() + sys::limits::share_of(RECOLLECTIONS_CAPACITY))?;
        Ok(Self { data, code, code_alias, saved_code_size: 0, modules_size: OnceLock::new(), limits, fixed_size: 0 })
    }

    /// Whether the records of an image would be at the addresses that they link to.
    pub fn suits_images(&self) -> bool {
        self.data.start() == PREFERRED_ADDRESS
    }

    #[inline]
    pub fn heap_base(&self) -> usize {
        self.data.start() + BELOW_HEAP
    }

    #[inline]
    pub fn start(&self, area: Area) -> usize {
        match area {
            Area::Constant => self.data.start() + MODULES_CAPACITY,
            Area::Mutable => self.start(Area::Constant) + Area::Constant.span(),
            Area::Class => self.heap_base() - CLASS_SPACE_DISTANCE,
            Area::Code => self.code.start(),
        }
    }

    /// Where to write an area's content.
    pub(super) fn writable_start(&self, area: Area) -> usize {
        if area == Area::Code { self.code_alias.start() } else { self.start(area) }
    }

    /// Moves the pages of an image's code in this range to the memory that can be written. Other threads may run meanwhile.
    pub(super) fn make_code_writable(&self, range: Range<usize>) {
        let pages = range.start / PAGE * PAGE
            ..range.end.next_multiple_of(PAGE).min(self.saved_code_size.next_multiple_of(PAGE));
        if !pages.is_empty() {
            self.code.adopt_pages(&self.code_alias, pages).expect("no memory to replace code");
        }
    }

    pub fn is_code(&self, address: usize) -> bool {
        self.code.contains(address)
    }

    /// The whole of the JDK's `lib/modules`, which the first call maps.
    pub fn map_modules(&self, jdk: &jdk::Jdk) -> Result<&[u8]> {
        if self.modules_size.get().is_none() {
            let file = File::open(jdk.root.join("lib/modules"))?;
            let size = Some(file.metadata()?.len() as usize).filter(|size| (1..MODULES_CAPACITY).contains(size));
            let size = size.ok_or(std::io::ErrorKind::InvalidData)?;
            // SAFETY: the range is kept for this file, so a thread that races here maps the same content.
            unsafe { self.data.overlay(self.data.start(), size.next_multiple_of(PAGE), Access::Read, &file, 0) }?;
            self.modules_size.get_or_init(|| size);
        }
        // SAFETY: that much has been mapped, for as long as `self` lives.
        Ok(unsafe {
            std::slice::from_raw_parts(self.data.start() as _, self.modules_size.get().copied().unwrap_or_default())
        })
    }

    /// Maps the start of a file where its code can run. A process does this once.
    pub fn map_recollections(&self, file: &File, size: usize) -> Result<&[u8]> {
        let (offset, pages) = (Area::Code.capacity(), size.next_multiple_of(PAGE));
        (1..=sys::limits::share_of(RECOLLECTIONS_CAPACITY))
            .contains(&pages)
            .then_some(())
            .ok_or(std::io::ErrorKind::InvalidData)?;
        // SAFETY: the range is kept for this file.
        unsafe { self.code.overlay(self.code.start() + offset, pages, Access::Execute, file, 0) }?;
        Ok(&self.code.bytes()[offset..][..size])
    }

    /// Where an area starts, or the fixed space if `area` is `None`.
    pub fn saved_start(&self, area: Option<Area>) -> usize {
        area.map_or(self.heap_base() + FIXED_SPACE.start, |area| self.start(area))
    }

    /// Maps saved content over the start of an area, or of the fixed space if `area` is `None`.
    pub fn map_saved(&mut self, area: Option<Area>, file: &File, offset: u64, size: usize) -> Result<()> {
        let (mapping, access) = match area {
            Some(Area::Code) => (&self.code, Access::Execute),
            _ => (&self.data, Access::Write),
        };
        if size > area.map_or(heap::fixed_capacity(), Area::capacity) / 2 {
            return Err(std::io::ErrorKind::OutOfMemory.into());
        }
        let start = self.saved_start(area);
        match area {
            Some(Area::Code) => self.saved_code_size = size,
            Some(_) => {}
            None => self.fixed_size = size,
        }
        // SAFETY: a VM takes its space by value, so none is using this one yet.
        unsafe { mapping.overlay(start, size.next_multiple_of(PAGE), access, file, offset) }
    }
}
