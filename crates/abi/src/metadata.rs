//! The parts of classes and methods that machine code reads, and the meaning of resolved slots.

use std::sync::atomic::{AtomicU32, AtomicUsize};

/// How many levels of superclasses a subtype check finds with one load.
pub const DISPLAY_DEPTH: usize = 8;

/// The start of every class record.
///
/// `S` is a subtype of `T` if the word at `T.check_offset` in `S` equals `T.id`. If it does not, and `T.check_offset`
/// is the offset of `id`, then `S` is a subtype only if its [`Self::secondaries`] list `T`.
#[repr(C)]
#[derive(Default)]
pub struct ClassHead {
    /// The class id, which is also the first header word of a new instance.
    pub id: u32,
    pub check_offset: u32,
    /// The ids of this class and its superclasses, by depth; then zeros.
    pub display: [u32; DISPLAY_DEPTH],
    /// The aligned size of an instance; for an array class, log2 of the element size.
    pub size: u32,
    /// A reference to the `java.lang.Class` object, which never moves.
    pub mirror: AtomicU32,
    /// For an array class, the address of the component's class.
    pub component: usize,
    /// The address of a hash table of [`Secondary`] entries, with linear probing and at least one empty entry.
    pub secondaries: usize,
    /// The table's length less one. Probing for `id` starts at entry `(id / CLASS_ALIGNMENT) & secondary_mask`.
    pub secondary_mask: u32,
    /// What `bastore` masks its value with: 1 for `boolean[]`, and 0xFF otherwise.
    pub store_mask: u32,
}

/// A supertype that the display cannot hold. An empty entry is all zeros.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Secondary {
    pub id: u32,
    /// For an interface, the byte offset in the vtable at which its methods start.
    pub methods: u32,
}

/// The vtable, an array of [`MethodHead`] addresses, starts this far into a class record.
/// Entry 0 is the *unresolved* method, whose code is [`crate::Helper::EnterMethod`].
pub const VTABLE_OFFSET: usize = 256;

/// The start of every method record. A call goes to `code_base + entry`.
#[repr(C)]
#[derive(Default)]
pub struct MethodHead {
    pub entry: AtomicU32,
    /// For a native method, its index in [`crate::ThreadHead::native_targets`].
    pub native_index: u32,
    /// The address of the method's [`LinkageHead`], set before `entry` leads to its code.
    pub linkage: AtomicUsize,
}

/// What one compiled method has resolved. 64-bit slots follow it, one for each of [`crate::CompiledMethod::slots`].
///
/// | Instruction | Slot | Unresolved |
/// |---|---|---|
/// | `getfield`, `putfield` | the field's offset | 0 |
/// | `getstatic`, `putstatic` | the field's address, which is inside the heap | 0 |
/// | `checkcast`, `instanceof`, `new` | the class's address | 0 |
/// | `newarray`, `anewarray`, `multianewarray` | the array class's address | 0 |
/// | `ldc` of anything but a plain number | the address of the value | 0 |
/// | `invokestatic`, `invokespecial` | the method's address | the unresolved method |
/// | `invokedynamic`, `invokevirtual` of a method that [`crate::takes_appendix`] | the same; the next slot is the address of a reference to pass as one more argument, and is read second | the unresolved method, and the address of a null |
/// | `invokevirtual` | a [`virtual_dispatch`] word | one that selects the unresolved method |
/// | `invokeinterface` | an [`interface_dispatch`] word | 0 |
///
/// The slot of a store to a volatile field is negated, which takes it off the fast path. Code that finds 0 calls
/// [`crate::Helper::Resolve`] and uses its result, for the slot may stay 0. Calls need no check at all.
#[repr(C)]
pub struct LinkageHead {
    /// The address of the method record.
    pub method: usize,
    /// A reference to the `java.lang.Class` of the method's class, for static natives and static locking.
    pub mirror: u32,
    /// The code's offset from the code base.
    pub code: u32,
}

/// Slot `i` lies at `SLOTS_OFFSET + 8 * i` from the [`LinkageHead`].
pub const SLOTS_OFFSET: usize = 40;

/// The callee's address is stored at `class space + (receiver's header & mask) + offset`.
/// A mask of 0 selects one method whatever the receiver, so final methods need no branch. Read the word at once.
pub const fn virtual_dispatch(mask: u32, offset: i32) -> u64 {
    mask as u64 | (offset as u32 as u64) << 32
}

/// The callee's address is in the receiver's vtable, at `offset` past the [`Secondary::methods`] of `interface`.
/// Interface 0 matches an empty entry, and so reaches the plain vtable. If the receiver's class does not list the
/// interface, the callee is vtable entry 0. Read the word at once.
pub const fn interface_dispatch(interface: u32, offset: u32) -> u64 {
    interface as u64 | (offset as u64) << 32
}
