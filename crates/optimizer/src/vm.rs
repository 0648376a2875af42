//! What the optimizer may ask the VM. No answer loads, links or initializes anything.

use crate::ir::Access;
use abi::optimized::{Callee, ClassId, MethodId, ObjectId, Reason};
use abi::{CallKind, Intrinsic, ProfileLayout, type_cells};
use classfile::{Code, ConstantPool, Kind, Opcode};
use masm::{Boxing, Search, Shape};
use smallvec::SmallVec;

/// The part that needs no access to the heap.
pub trait Hierarchy {
    fn is_subtype(&self, class: ClassId, other: ClassId) -> bool;
    fn class(&self, class: ClassId) -> ClassInfo;
}

/// An instruction's operand is `None` for as long as running the instruction might do more than use it.
pub trait Vm: Hierarchy {
    fn method(&mut self, method: MethodId) -> MethodInfo;
    fn body(&mut self, method: MethodId) -> Option<Body>;

    fn field_operand(&mut self, user: MethodId, opcode: Opcode, index: u16) -> Option<Field>;
    fn class_operand(&mut self, user: MethodId, opcode: Opcode, index: u16) -> Option<ClassId>;
    fn constant_operand(&mut self, user: MethodId, index: u16, kind: Kind) -> Option<Constant>;
    fn call_operand(&mut self, user: MethodId, bci: usize, opcode: Opcode, index: u16) -> Option<Call>;
    /// What must hold before the operand that was last asked for is used, if its class is not initialized yet.
    fn take_barrier(&mut self) -> Option<Barrier>;
    /// The class that a reference type in one of a class's descriptors stands for, unless it is an interface.
    fn declared_class(&mut self, user: ClassId, descriptor: &[u8]) -> Option<ClassId>;

    /// The method with a body that a receiver of exactly this class runs.
    fn select(&mut self, class: ClassId, method: MethodId) -> Option<MethodId>;
    /// The same, if it is one method for all the subclasses that have instances so far.
    fn only_target(&mut self, class: ClassId, method: MethodId) -> Option<MethodId>;
    /// The class of arrays of this one, if it exists yet.
    fn array_class(&mut self, class: ClassId) -> Option<ClassId>;

    /// What a method does if it is a `valueOf` whose shared boxes exist, and the array of those.
    fn boxing(&mut self, method: MethodId) -> Option<(Boxing, Object)>;
    /// What a class of the Vector API holds, if that fits in a register.
    fn vector_class(&mut self, class: ClassId) -> Option<VectorClass>;

    fn mirror(&mut self, class: ClassId) -> Object;
    fn mirrored(&mut self, object: ObjectId) -> Option<ClassId>;
    /// The offset is that of a field, an element or the length.
    fn read(&mut self, object: ObjectId, offset: u32, kind: Kind) -> Constant;
    /// What a linker jumps to, given its method handle or its `MemberName`.
    fn linker_target(&mut self, linker: Linker, object: ObjectId) -> Option<Call>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub id: ObjectId,
    pub class: ClassId,
    /// The reference if the object never moves, or else 0.
    pub fixed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    /// A number as a register holds it, or null.
    Bits(u64),
    Object(Object),
}

#[derive(Clone, Copy)]
pub struct ClassInfo {
    pub search: Search,
    /// As in [`abi::ClassHead`].
    pub size: u32,
    pub component: Option<ClassId>,
    /// The kind of a variable of this type.
    pub kind: Kind,
    pub is_object: bool,
    /// Whether it is an interface or an array of them. The verifier does not check such types.
    pub is_interface: bool,
    pub is_initialized: bool,
    pub has_finalizer: bool,
    /// Whether instances need nothing but memory.
    pub is_plain: bool,
}

/// A vector, a mask or a shuffle: an object without identity, whose one field is an array that never changes.
#[derive(Clone, Copy, PartialEq)]
pub struct VectorClass {
    pub class: ClassId,
    pub shape: Shape,
    pub is_mask: bool,
    pub is_shuffle: bool,
    pub payload: Access,
    pub array: ClassId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    Never,
    Allowed,
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    InvokeBasic,
    LinkTo(CallKind),
}

#[derive(Clone, Copy)]
pub struct MethodInfo {
    pub class: ClassId,
    /// Empty unless the boot loader has defined the class.
    pub library_class: &'static [u8],
    pub name: &'static [u8],
    pub descriptor: &'static [u8],
    pub access: u16,
    pub intrinsic: Option<Intrinsic>,
    pub linker: Option<Linker>,
    pub inlining: Inlining,
    /// Whether another thread may free the memory that it uses, at any safepoint outside it.
    pub is_scoped: bool,
    /// Whether it may ask for its caller, and whether its own caller counts as that of what it calls.
    pub is_caller_sensitive: bool,
    pub is_transparent: bool,
    pub has_profile: bool,
    pub bytecode_size: usize,
    /// The size of its own optimized code, or 0.
    pub optimized_size: usize,
}

pub struct Body {
    pub pool: ConstantPool<'static>,
    pub code: Code<'static>,
    pub profile: Option<Profile>,
}

/// A copy, which stays the same throughout a compilation.
pub struct Profile {
    pub layout: &'static ProfileLayout,
    pub cells: Vec<u32>,
    /// For each bci, the [`Reason`]s that have been noted.
    pub traps: Vec<u8>,
}

/// The classes that an instruction has seen.
#[derive(Default)]
pub struct Receivers {
    /// The most frequent first.
    pub rows: SmallVec<[(ClassId, u32); type_cells::ROWS]>,
    pub others: u32,
    pub nulls: u32,
}

impl Body {
    pub fn has_trapped(&self, bci: usize, reason: Reason) -> bool {
        self.profile.as_ref().is_some_and(|profile| profile.traps[bci] & reason as u8 != 0)
    }

    /// The first `count` cells of an instruction, or none without a profile.
    pub fn cells(&self, bci: usize, count: usize) -> &[u32] {
        self.profile.as_ref().map_or(&[], |profile| &profile.cells[profile.layout.first_cell(bci)..][..count])
    }

    pub fn receivers(&self, bci: usize) -> Receivers {
        let cells @ [_, ..] = self.cells(bci, type_cells::COUNT) else { return Receivers::default() };
        let mut found =
            Receivers { others: cells[type_cells::OTHERS], nulls: cells[type_cells::NULLS], ..Receivers::default() };
        let rows = cells[..type_cells::OTHERS].chunks(2).filter(|row| row[0] != 0);
        found.rows.extend(rows.map(|row| (ClassId(row[0]), row[1])));
        found.rows.sort_by_key(|row| std::cmp::Reverse(row.1));
        found
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constancy {
    Varies,
    /// Only reflection changes it after construction.
    Final,
    /// Nothing does.
    Trusted,
    /// A call site's target, whose changes the VM hears of.
    Watched,
    /// The collector may clear it at any safepoint.
    Weak,
    /// The state of a memory session. Once the field with this id holds a thread, only that one changes it.
    Session {
        owner: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Field {
    /// Tells this field from all others, and is no [`Kind`]'s number.
    pub id: u32,
    pub holder: ClassId,
    pub offset: u32,
    pub kind: Kind,
    pub declared: Option<ClassId>,
    /// The mirror that holds a static field.
    pub statics: Option<Object>,
    pub is_volatile: bool,
    pub constancy: Constancy,
    /// For a field that changes only from its default value: one more than the dimensions of arrays that do so too.
    pub stability: u8,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub method: MethodId,
    /// The class or interface through which a dispatched call names it.
    pub named: ClassId,
    pub callee: Callee,
    pub appendix: Option<Constant>,
}

/// A thread may use a class if its id is below the number in the class's mirror. These are the offsets of the two.
#[derive(Clone, Copy)]
pub struct Barrier {
    pub mirror: Object,
    pub admitted: u32,
    pub thread_id: u32,
}
