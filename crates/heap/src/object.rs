//! Objects as the collector sees them: a header, a size, and the places that hold references.

use crate::{ReferenceFields, Slot, Strength};
use abi::ClassHead;
use abi::object::*;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

pub(crate) static BASE: AtomicUsize = AtomicUsize::new(0);

/// The address at an offset from the heap base.
#[inline]
pub fn address(offset: usize) -> usize {
    BASE.load(Relaxed) + offset
}

/// A mirror holds its class's static fields after its own: the references first.
pub const MIRROR_SIZE_OFFSET: usize = MIRROR_CLASS_OFFSET + 8;
pub const MIRROR_STATIC_REFERENCES_OFFSET: usize = MIRROR_SIZE_OFFSET + 4;
/// Where the fields that `java.lang.Class` declares can start.
pub const MIRROR_FIELDS_OFFSET: usize = MIRROR_STATIC_REFERENCES_OFFSET + 4;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Shape {
    Instance,
    PrimitiveArray,
    ObjectArray,
    Mirror,
    /// Its referent is not among the layout's references.
    Reference(Strength),
}

/// The start of every class record, as far as the collector reads it.
#[repr(C)]
pub struct Layout {
    pub head: ClassHead,
    /// Bit `i` is set if an instance has a reference at offset `4 * i`.
    pub near_references: u64,
    /// The offsets of the references beyond those.
    pub far_references: &'static [u32],
    pub shape: Shape,
    /// Whether instances have to keep the mirror alive, because the class can be unloaded.
    pub unloadable: bool,
}

impl Layout {
    #[inline]
    pub(crate) fn may_refer(&self) -> bool {
        self.near_references != 0
            || !self.far_references.is_empty()
            || !matches!(self.shape, Shape::Instance | Shape::PrimitiveArray)
    }
}

/// A compressed reference that is not null. It is valid until the next collection, unless its object is fixed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Object(NonZeroU32);

/// The size of an array whose elements take `1 << element_shift` bytes.
#[inline]
pub fn array_size(element_shift: u32, length: usize) -> usize {
    aligned_size(ARRAY_DATA_OFFSET + (length << element_shift))
}

#[inline]
pub(crate) fn layout_of(header: u32) -> &'static Layout {
    // SAFETY: a class id is the offset of a class record, which outlives its instances.
    unsafe { &*((address((header & CLASS_MASK) as usize) - CLASS_SPACE_DISTANCE) as *const Layout) }
}

impl Object {
    /// # Safety
    /// `bits` is 0 or refers to an object, and the result is not used after that object has moved.
    #[inline]
    pub unsafe fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(Self)
    }

    /// # Safety
    /// As for [`Self::from_bits`], with an offset from the heap base.
    #[inline]
    pub unsafe fn at(offset: usize) -> Self {
        // SAFETY: no object lies in the null guard.
        Self(unsafe { NonZeroU32::new_unchecked((offset >> reference_shift()) as u32) })
    }

    /// Slots hold only valid references while the collector runs.
    #[inline]
    pub(crate) fn in_slot(slot: &Slot) -> Option<Self> {
        NonZeroU32::new(slot.get()).map(Self)
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub fn offset(self) -> usize {
        (self.bits() as usize) << reference_shift()
    }

    #[inline]
    pub fn address(self) -> usize {
        address(self.offset())
    }

    #[inline]
    pub(crate) fn slot(self, offset: usize) -> &'static Slot {
        // SAFETY: callers in this crate take offsets from the object's layout.
        unsafe { &*((self.address() + offset) as *const Slot) }
    }

    /// The word with the lock bits, the age and the class id.
    #[inline]
    pub fn header(self) -> &'static AtomicU32 {
        // SAFETY: every object starts with its header.
        unsafe { AtomicU32::from_ptr(self.address() as *mut u32) }
    }

    #[inline]
    pub fn layout(self) -> &'static Layout {
        layout_of(self.header().load(Relaxed))
    }

    #[inline]
    pub fn array_length(self) -> usize {
        self.slot(ARRAY_LENGTH_OFFSET).get() as usize
    }

    /// A filler covers dead memory. It has class id 0, and its size in place of a hash.
    #[inline]
    pub(crate) fn is_filler(self) -> bool {
        self.header().load(Relaxed) == 0
    }

    #[inline]
    pub fn size(self) -> usize {
        if self.is_filler() { self.slot(HASH_OFFSET).get() as usize } else { self.size_by(self.layout()) }
    }

    #[inline]
    pub(crate) fn size_by(self, layout: &Layout) -> usize {
        match layout.shape {
            Shape::Instance | Shape::Reference(_) => layout.head.size as usize,
            Shape::PrimitiveArray | Shape::ObjectArray => array_size(layout.head.size, self.array_length()),
            Shape::Mirror => self.slot(MIRROR_SIZE_OFFSET).get() as usize,
        }
    }

    #[inline]
    pub(crate) fn slots(self, offset: usize, count: usize) -> &'static [Slot] {
        // SAFETY: as for `slot`.
        unsafe { std::slice::from_raw_parts((self.address() + offset) as *const Slot, count) }
    }

    /// Visits every reference, a referent included.
    #[inline]
    pub(crate) fn for_each_field(self, fields: ReferenceFields, mut visit: impl FnMut(&'static Slot)) {
        if let Shape::Reference(_) = self.layout().shape {
            visit(self.slot(fields.referent));
        }
        self.for_each_reference(visit);
    }

    /// Starts to load the object's first bytes into the cache.
    #[inline]
    pub(crate) fn prefetch(self) {
        sys::memory::prefetch(self.address());
    }

    /// Visits the strong references, which leaves out a `Reference`'s referent.
    #[inline]
    pub fn for_each_reference(self, mut visit: impl FnMut(&'static Slot)) {
        let layout = self.layout();
        let run = match layout.shape {
            Shape::ObjectArray => self.slots(ARRAY_DATA_OFFSET, self.array_length()),
            Shape::Mirror => {
                self.slots(layout.head.size as usize, self.slot(MIRROR_STATIC_REFERENCES_OFFSET).get() as usize)
            }
            _ => &[],
        };
        run.iter().for_each(&mut visit);
        let mut near = layout.near_references;
        while near != 0 {
            visit(self.slot(near.trailing_zeros() as usize * REFERENCE_SIZE));
            near &= near - 1;
        }
        layout.far_references.iter().for_each(|&offset| visit(self.slot(offset as usize)));
    }
}

/// # Safety
/// The range holds no live object.
pub(crate) unsafe fn write_filler(range: Range<usize>) {
    if !range.is_empty() {
        // SAFETY: the smallest gap has room for a header.
        let filler = unsafe { Object::at(range.start) };
        filler.header().store(0, Relaxed);
        filler.slot(HASH_OFFSET).set(range.len() as u32);
    }
}

/// The objects and fillers that start in a range without gaps, given that one starts at its beginning.
pub(crate) fn objects_in(mut range: Range<usize>) -> impl Iterator<Item = Object> {
    std::iter::from_fn(move || {
        // SAFETY: each object ends where the next one starts.
        let object = (!range.is_empty()).then(|| unsafe { Object::at(range.start) })?;
        range.start += object.size();
        Some(object)
    })
}

/// The write barrier: records that references were stored in `size` bytes at an address inside the heap.
#[inline]
pub fn remember(start: usize, size: usize) {
    let offset = start - address(0);
    crate::cards::mark(offset..offset + size);
}
