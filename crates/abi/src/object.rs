//! The layout of objects, and of the address space around the heap base.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// References count units of 8 bytes, which reaches 32 GB. A larger heap has larger units.
pub const USUAL_REFERENCE_SHIFT: u32 = 3;
pub const WIDEST_REFERENCE_SHIFT: u32 = 8;
pub const REFERENCE_SIZE: usize = 4;

static REFERENCE_SHIFT: AtomicU32 = AtomicU32::new(USUAL_REFERENCE_SHIFT);

/// An object lies at `heap base + (reference << reference_shift())`. Reference 0 is null.
///
/// Machine code and the sizes of objects depend on it, so it is part of the key of whatever is saved.
#[inline]
pub fn reference_shift() -> u32 {
    REFERENCE_SHIFT.load(Relaxed)
}

/// A process does this before it has any object or machine code.
pub fn set_reference_shift(shift: u32) {
    assert!((USUAL_REFERENCE_SHIFT..=WIDEST_REFERENCE_SHIFT).contains(&shift));
    REFERENCE_SHIFT.store(shift, Relaxed);
}

#[inline]
pub fn object_alignment() -> usize {
    1 << reference_shift()
}

/// The room that an object of this many bytes takes.
#[inline]
pub fn aligned_size(size: usize) -> usize {
    (size + object_alignment() - 1) & object_alignment().wrapping_neg()
}

/// Inaccessible bytes at the heap base. Any field of null falls inside, so null checks are traps.
pub const NULL_GUARD_SIZE: usize = 16 << 20;

pub const HEADER_SIZE: usize = 8;
/// The header's first 32-bit word holds the lock bits, the age and the class id.
pub const LOCK_MASK: u32 = 0b11;
pub const UNLOCKED: u32 = 0;
/// Held by the thread whose lock stack lists the object.
pub const STACK_LOCKED: u32 = 1;
/// The lock's state is in the monitor table.
pub const INFLATED: u32 = 2;
/// Seen only during a collection.
pub const FORWARDED: u32 = 3;
pub const AGE_SHIFT: u32 = 3;
pub const AGE_MASK: u32 = 0xF << AGE_SHIFT;
/// A class id is the class's byte offset in the class space, so masking the header is all the decoding it needs.
/// The bits above it are zero.
pub const CLASS_MASK: u32 = !(CLASS_ALIGNMENT as u32 - 1);
pub const CLASS_ALIGNMENT: usize = 128;
/// The header's second word is the identity hash, or 0 before the first request.
pub const HASH_OFFSET: usize = 4;

pub const ARRAY_LENGTH_OFFSET: usize = 8;
pub const ARRAY_DATA_OFFSET: usize = 16;
/// Where a `java.lang.Class` object holds the address of its class.
pub const MIRROR_CLASS_OFFSET: usize = 8;

/// After storing a reference, write [`DIRTY_CARD`] to `card table + (offset from the heap base >> card_shift())`.
/// The offset is the element's for an array, and either the field's or the object's for an instance.
#[inline]
pub fn card_shift() -> u32 {
    reference_shift() + REFERENCE_TO_CARD_SHIFT
}

/// Cards grow with the unit of references, so that all that lies below the heap base is the same for any heap.
pub const REFERENCE_TO_CARD_SHIFT: u32 = 6;
pub const DIRTY_CARD: u8 = 1;
pub const CARD_TABLE_SIZE: usize = 1 << (u32::BITS - REFERENCE_TO_CARD_SHIFT);
/// The card table starts this far below the heap base.
pub const CARD_TABLE_DISTANCE: usize = CARD_TABLE_SIZE;

pub const CLASS_SPACE_SIZE: usize = CLASS_ALIGNMENT << 22;
/// The class space starts this far below the heap base.
pub const CLASS_SPACE_DISTANCE: usize = CARD_TABLE_DISTANCE + CLASS_SPACE_SIZE;
