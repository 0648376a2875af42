//! The records of a method's baseline code: its tables, its slots and its variants.

use super::tiers::Warm;
use crate::metadata::{Area, Link, record_identity};
use crate::{Method, vm};
use abi::{LinkageHead, NO_SLOT, SLOTS_OFFSET, Site, SlotKey};
use classfile::Code;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The tables of a piece of code. They follow from the class's bytes alone.
#[repr(C)]
pub struct CodeInfo {
    pub sites: &'static [Site],
    pub keys: &'static [SlotKey],
    pub handlers: &'static [u32],
    /// The `Code` attribute that was compiled. A native method has none.
    pub(crate) body: Option<&'static [u8]>,
    pub frame_size: u32,
    pub code_size: u32,
}

/// A compiled method's record. Its slots follow it.
#[repr(C)]
pub struct Linkage {
    pub head: LinkageHead,
    pub info: &'static CodeInfo,
    /// The first of the sites' reference maps, allocated when a collection first needs one.
    pub(super) maps: Link<AtomicUsize>,
    pub(super) warm: Link<Warm>,
}

/// More baseline code for a method. It has the same frame and the same slots as the first.
#[repr(C)]
pub struct Variant {
    /// From the code base.
    pub(super) offset: u32,
    pub(super) info: CodeInfo,
    pub(super) entries: &'static [(u16, u32)],
    pub(super) maps: Link<AtomicUsize>,
}

/// A method's first baseline code, or a variant.
#[derive(Clone, Copy)]
pub(super) struct Baseline {
    pub start: usize,
    pub info: &'static CodeInfo,
    pub maps: &'static Link<AtomicUsize>,
}

impl Baseline {
    /// The address for an entry of the exception table.
    pub fn handler(self, index: usize) -> usize {
        self.start + self.info.handlers[index] as usize
    }
}

impl CodeInfo {
    /// For a call or an allocation, the site at which it returns.
    fn site_with_slot(&self, bci: u16) -> Option<Site> {
        self.sites.iter().rfind(|site| site.bci == bci && site.slot != NO_SLOT).copied()
    }
}

impl Variant {
    #[inline]
    pub(super) fn baseline(&'static self) -> Baseline {
        Baseline {
            start: vm().metadata.space.start(Area::Code) + self.offset as usize,
            info: &self.info,
            maps: &self.maps,
        }
    }

    /// Where a frame can go on before an instruction.
    pub(super) fn entry(&'static self, bci: u16) -> Option<usize> {
        let index = self.entries.binary_search_by_key(&bci, |entry| entry.0).ok()?;
        Some(self.baseline().start + self.entries[index].1 as usize)
    }

    pub(super) fn return_address(&'static self, bci: u16) -> usize {
        self.baseline().start + self.info.site_with_slot(bci).expect("the instruction makes a call").offset as usize
    }
}

const _: () = assert!(size_of::<Linkage>() == SLOTS_OFFSET);
record_identity!(Linkage);

impl Linkage {
    #[inline]
    pub fn method(&self) -> &'static Method {
        // SAFETY: a method outlives its linkage.
        unsafe { &*(self.head.method as *const Method) }
    }

    pub fn code(&self) -> Option<Code<'static>> {
        self.info.body.map(Code::new)
    }

    #[inline]
    pub fn slots(&self) -> &'static [AtomicU64] {
        // SAFETY: `install` allocated a slot for each key.
        unsafe { std::slice::from_raw_parts((self.address() + SLOTS_OFFSET) as *const _, self.info.keys.len()) }
    }

    /// The address of the code's first byte.
    #[inline]
    pub fn start(&self) -> usize {
        vm().metadata.space.start(Area::Code) + self.head.code as usize
    }

    /// The baseline code in which a frame with this return address has stopped.
    #[inline]
    pub(super) fn baseline_at(&'static self, address: usize) -> Baseline {
        let mut variants = self.warm.get().into_iter().flat_map(Warm::variants).map(Variant::baseline);
        let found = variants.find(|code| address.wrapping_sub(code.start + 1) < code.info.code_size as usize);
        found.unwrap_or(Baseline { start: self.start(), info: self.info, maps: &self.maps })
    }

    pub(super) fn site_with_slot(&self, bci: u16) -> Option<Site> {
        self.info.site_with_slot(bci)
    }
}
