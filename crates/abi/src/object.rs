//! The layout of objects, and of the address space around the heap base.

/// An object lies at `heap base + (reference << REFERENCE_SHIFT)`. Reference 0 is null.
pub const REFERENCE_SHIFT: u32 = 3;
pub const REFERENCE_SIZE: usize = 4;
pub const OBJECT_ALIGNMENT: usize = 1 << REFERENCE_SHIFT;
/// How much memory references can span.
pub const HEAP_SPAN: usize = 1 << (32 + REFERENCE_SHIFT);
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

/// After storing a reference, write [`DIRTY_CARD`] to `card table + (offset from the heap base >> CARD_SHIFT)`.
/// The offset is the element's for an array, and either the field's or the object's for an instance.
pub const CARD_SHIFT: u32 = 9;
pub const DIRTY_CARD: u8 = 1;
pub const CARD_TABLE_SIZE: usize = HEAP_SPAN >> CARD_SHIFT;
/// The card table starts this far below the heap base.
pub const CARD_TABLE_DISTANCE: usize = CARD_TABLE_SIZE;

pub const CLASS_SPACE_SIZE: usize = CLASS_ALIGNMENT << 22;
/// The class space starts this far below the heap base.
pub const CLASS_SPACE_DISTANCE: usize = CARD_TABLE_DISTANCE + CLASS_SPACE_SIZE;
