//! What the optimizing compiler returns: code, and the tables that turn its frames back into baseline frames.
//!
//! An optimized frame has a fixed size too. Its first word is negative, and is the offset from the heap base of the
//! runtime's record of the code. Spill slots and the return address follow.

use classfile::Kind;

/// A method record's offset from the heap base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct MethodId(pub i32);

/// See [`crate::ClassHead::id`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ClassId(pub u32);

/// An object that one compilation knows. Equal ids stand for the same object, and others for different ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

/// How optimized code finds a callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(MethodId),
    /// The offset of the vtable entry in the receiver's class.
    Virtual(u32),
    /// As in [`crate::interface_dispatch`].
    Interface {
        interface: u32,
        offset: u32,
    },
}

/// Something that a guess has missed. The runtime remembers it by instruction, and the guess is not made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Reason {
    /// A branch or a case that the profile had never seen.
    Unreached = 1,
    Null = 1 << 1,
    /// Any other check that throws.
    Check = 1 << 2,
    /// A class that the profile had never seen.
    Class = 1 << 3,
    /// A check that was moved out of the loop that starts here.
    Hoisted = 1 << 4,
    /// A test that stood for the range checks of the loop that starts here.
    Range = 1 << 5,
    /// The handler that starts here has caught something.
    Caught = 1 << 6,
    Unlinked = 1 << 7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Trap {
    pub method: MethodId,
    pub bci: u16,
    pub reason: Reason,
}

/// Where the innermost baseline frame goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Resume {
    /// At the start of its instruction.
    Before,
    /// Where its instruction's call returns, with the result register as it is.
    After,
}

/// The runtime marks the cards of a new instance, or a new array up to this length, if that is born old.
pub const SHORT_ARRAY: usize = 64;

pub const NO_SCOPE: u32 = u32::MAX;

/// A range in one of the tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Run {
    pub start: u32,
    pub end: u32,
}

impl Run {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.start as usize..self.end as usize]
    }
}

/// A place where an optimized frame can be inspected or left: a call, a failed guard or an instruction that traps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Stop {
    /// As [`crate::Site::offset`].
    pub offset: u32,
    /// The innermost method.
    pub scope: u32,
    /// The frame offsets of the live references.
    pub references: Run,
    pub objects: Run,
    pub landings: Run,
    /// The guess that has failed if the frame leaves from here. The code is then replaced.
    pub trap: Option<Trap>,
    /// Bit `i` is set if [`crate::SlowFrame::registers`]`[i]` holds a live reference.
    pub registers: u16,
    pub resume: Resume,
}

/// One baseline frame. Words that have no place are dead, and become 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Scope {
    pub method: MethodId,
    /// The caller, which is inside the call at its `bci`, or [`NO_SCOPE`].
    pub parent: u32,
    pub places: Run,
    pub bci: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Place {
    pub source: Source,
    /// The byte offset in the baseline frame, or in the object.
    pub offset: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, u8)]
pub enum Source {
    /// An index in [`crate::SlowFrame::registers`], or in its floats.
    Register(u32),
    Float(u32),
    Frame(u32),
    /// An index in the table of numbers.
    Number(u32),
    /// An index in [`OptimizedMethod::cells`].
    Cell(u32),
    /// An index in the stop's objects.
    Object(u32),
}

/// An object that the code has not allocated, and that baseline frames need.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct VirtualObject {
    pub class: ClassId,
    pub length: u32,
    /// Whether it is a result of `valueOf`, which may have to be a shared one.
    pub is_box: bool,
    pub places: Run,
}

/// The offset of the place that says how often a [`VirtualObject`] is locked. No field has it.
pub const LOCK_COUNT: u32 = 0;

/// Code that expects, in the result register, the exception that one handler of one scope catches.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Landing {
    /// How many callers the scope has in this frame.
    pub depth: u16,
    /// The index in the exception table.
    pub handler: u16,
    pub offset: u32,
}

/// Four bytes of code that become an offset from the heap base.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    /// The index of a cell, or `None` for the record of the code.
    pub cell: Option<u32>,
}

/// Something that was true while compiling. The code is wiped when it ceases to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// Every instance of `class` selects `target` for `method`.
    OneTarget {
        class: ClassId,
        method: MethodId,
        target: MethodId,
    },
    CallSite {
        site: ObjectId,
        target: ObjectId,
    },
}

#[derive(Default)]
pub struct OptimizedMethod {
    pub code: Vec<u8>,
    pub frame_size: u32,
    pub relocations: Vec<Relocation>,
    /// The objects that can move, which the code reads from cells.
    pub cells: Vec<ObjectId>,
    /// Sorted by offset.
    pub stops: Vec<Stop>,
    pub scopes: Vec<Scope>,
    pub places: Vec<Place>,
    pub numbers: Vec<u64>,
    pub references: Vec<u32>,
    pub objects: Vec<VirtualObject>,
    pub landings: Vec<Landing>,
}
