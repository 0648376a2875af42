//! The addresses of what [`abi`] lays out.

use super::assembler::{Address, Size};
use super::registers::{LINKAGE, RSP, Register, THREAD};
use abi::object::CLASS_SPACE_DISTANCE;
use abi::{Helper, Stub, WORD};
use classfile::Kind;

/// The address of a field of the current [`abi::ThreadHead`].
macro_rules! thread_field {
    ($field:ident) => {
        $crate::x64::layout::field($crate::x64::registers::THREAD, std::mem::offset_of!(abi::ThreadHead, $field))
    };
}
pub(super) use thread_field;

pub const fn field(base: Register, offset: usize) -> Address {
    Address::new(base, offset as i32)
}

pub const fn frame(offset: u32) -> Address {
    Address::new(RSP, offset as i32)
}

/// A field of a *biased* class: the heap base plus a class id, which saves subtracting the class space's distance.
pub const fn biased_class_field(class: Register, offset: usize) -> Address {
    field(class, offset).plus(-(CLASS_SPACE_DISTANCE as i32))
}

pub const fn slot(index: u16) -> Address {
    field(LINKAGE, abi::SLOTS_OFFSET + WORD * index as usize)
}

pub const fn argument(index: usize) -> Address {
    thread_word(std::mem::offset_of!(abi::ThreadHead, arguments), index)
}

pub const fn stub(stub: Stub) -> Address {
    thread_word(std::mem::offset_of!(abi::ThreadHead, stubs), stub as usize)
}

pub const fn helper(helper: Helper) -> Address {
    thread_word(std::mem::offset_of!(abi::ThreadHead, helper_stubs), helper as usize)
}

const fn thread_word(table: usize, index: usize) -> Address {
    field(THREAD, table + WORD * index)
}

/// The size of a value in a register or a frame word.
pub fn word_size(kind: Kind) -> Size {
    if matches!(kind, Kind::Long | Kind::Double) { Size::S64 } else { Size::S32 }
}

/// The size of a value in a field or an array.
pub fn memory_size(kind: Kind) -> Size {
    match kind {
        Kind::Boolean | Kind::Byte => Size::S8,
        Kind::Char | Kind::Short => Size::S16,
        _ => word_size(kind),
    }
}
