//! The VM's address space: the metadata areas, the card table and the heap, in one reservation.

use abi::object::{CLASS_SPACE_DISTANCE, CLASS_SPACE_SIZE, NULL_GUARD_SIZE};
use heap::{FIXED_SPACE, Heap, Limits};
use std::fs::File;
use std::io::Result;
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

    pub const fn capacity(self) -> usize {
        match self {
            Self::Constant | Self::Code => 1 << 30,
            Self::Mutable => 512 << 20,
            Self::Class => CLASS_SPACE_SIZE,
        }
    }
}

const BELOW_HEAP: usize = Area::Constant.capacity() + Area::Mutable.capacity() + CLASS_SPACE_DISTANCE;

pub struct AddressSpace {
    data: Mapping,
    /// Code lies at a random address, and is written through another.
    code: Mapping,
    code_alias: Mapping,
    pub(crate) limits: Limits,
    /// How many bytes of objects an image has put in the fixed space.
    pub(crate) fixed_size: usize,
}

impl AddressSpace {
    pub fn reserve(limits: Limits) -> Result<Self> {
        let data = Mapping::anonymous(PREFERRED_ADDRESS, BELOW_HEAP + Heap::span(&limits), Access::Write)?;
        data.protect(data.start() + BELOW_HEAP, NULL_GUARD_SIZE, Access::None)?;
        let (code, code_alias) = Mapping::executable_with_alias(Area::Code.capacity())?;
        Ok(Self { data, code, code_alias, limits, fixed_size: 0 })
    }

    /// Whether the records of an image would be at the addresses that they link to.
    pub fn suits_images(&self) -> bool {
        self.data.start() == PREFERRED_ADDRESS
    }

    pub fn heap_base(&self) -> usize {
        self.data.start() + BELOW_HEAP
    }

    pub fn start(&self, area: Area) -> usize {
        match area {
            Area::Constant => self.data.start(),
            Area::Mutable => self.data.start() + Area::Constant.capacity(),
            Area::Class => self.heap_base() - CLASS_SPACE_DISTANCE,
            Area::Code => self.code.start(),
        }
    }

    /// Where to write an area's content.
    pub(super) fn writable_start(&self, area: Area) -> usize {
        if area == Area::Code { self.code_alias.start() } else { self.start(area) }
    }

    pub fn is_code(&self, address: usize) -> bool {
        self.code.contains(address)
    }

    /// Maps saved content over the start of an area, or of the fixed space if `area` is `None`.
    pub fn map_saved(&mut self, area: Option<Area>, file: &File, offset: u64, size: usize) -> Result<()> {
        let (mapping, access) = match area {
            Some(Area::Code) => (&self.code, Access::Execute),
            _ => (&self.data, Access::Write),
        };
        let start = area.map_or(self.heap_base() + FIXED_SPACE.start, |area| self.start(area));
        if area.is_none() {
            self.fixed_size = size;
        }
        // SAFETY: a VM takes its space by value, so none is using this one yet.
        unsafe { mapping.overlay(start, size.next_multiple_of(PAGE), access, file, offset) }
    }
}
