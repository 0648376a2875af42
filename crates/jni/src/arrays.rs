//! Creates arrays, and moves their elements to and from C.

use crate::{copy_for_c, set_flag};
use classfile::Kind;
use entry_macro::jvm_entry;
use runtime::thread::doorway::Handle;
use runtime::{Class, Local, OrThrow, Result, Thread, errors};
use std::ops::Range;

/// The modes of releasing a copy, besides 0, which writes it back and frees it.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

#[jvm_entry]
pub(crate) fn array_length<'s>(thread: &mut Thread, array: Local<'s>) -> i32 {
    array.raw(thread).length() as i32
}

fn new_array<'s>(thread: &mut Thread<'s>, element: &'static Class, length: i32) -> Result<Local<'s>> {
    let length = thread.checked_length(length)?;
    thread.new_array(element.array_class(), length)
}

#[jvm_entry]
pub(crate) fn new_object_array<'s>(
    thread: &mut Thread<'s>,
    length: i32,
    element: &'static Class,
    first: Option<Local<'s>>,
) -> Result<Local<'s>> {
    element.initialize(thread)?;
    let array = new_array(thread, element, length)?;
    first.inspect(|first| {
        (0..length as usize).for_each(|index| array.raw(thread).set_element(index, Some(first.raw(thread))))
    });
    Ok(array)
}

macro_rules! primitive_arrays {
    ($($name:ident: $kind:ident),*) => {$(
        #[jvm_entry]
        pub(crate) fn $name<'s>(thread: &mut Thread<'s>, length: i32) -> Result<Local<'s>> {
            new_array(thread, Class::primitive(Kind::$kind), length)
        }
    )*};
}

primitive_arrays!(
    new_booleans: Boolean, new_bytes: Byte, new_chars: Char, new_shorts: Short,
    new_ints: Int, new_longs: Long, new_floats: Float, new_doubles: Double
);

#[jvm_entry]
pub(crate) fn get_element<'s>(thread: &mut Thread<'s>, array: Local<'s>, index: i32) -> Result<Option<Local<'s>>> {
    let index = thread.checked_index(array, index)?;
    Ok(thread.keep(array.raw(thread).element(index)))
}

#[jvm_entry]
pub(crate) fn set_element<'s>(
    thread: &mut Thread,
    array: Local<'s>,
    index: i32,
    value: Option<Local<'s>>,
) -> Result<()> {
    let (index, class) = (thread.checked_index(array, index)?, array.class(thread));
    let given = value.map(|value| value.class(thread));
    if let Some(given) = given.filter(|given| class.component().is_none_or(|component| !given.is_subtype_of(component)))
    {
        let (element, rest) = (class.element(), "[]".repeat(class.dimensions() - 1));
        return Err(thread
            .throw(errors::ARRAY_STORE, format!("type mismatch: can not store {given} to {element}[{index}]{rest}")));
    }
    array.raw(thread).set_element(index, thread.raw(value));
    Ok(())
}

#[jvm_entry]
pub(crate) fn get_elements<'s>(thread: &mut Thread, array: Local<'s>, is_copy: *mut u8) -> Result<*mut u8> {
    copy_for_c(array.raw(thread).elements(), is_copy).or_throw(thread)
}

#[jvm_entry]
pub(crate) fn release_elements<'s>(thread: &mut Thread, array: Local<'s>, copy: *mut u8, mode: i32) {
    let array = array.raw(thread);
    // SAFETY: C hands back a copy of this array that it has been given.
    unsafe {
        if mode != ABORT {
            std::ptr::copy_nonoverlapping(copy, array.data(), array.elements::<u8>().len());
        }
        if mode != COMMIT {
            libc::free(copy.cast());
        }
    }
}

/// The bytes of a range of elements.
fn region(thread: &mut Thread, array: Local, start: i32, length: i32) -> Result<Range<usize>> {
    let (end, size, shift) =
        (i64::from(start) + i64::from(length), array.raw(thread).length(), array.class(thread).layout.head.size);
    if length < 0 {
        return Err(thread.throw(errors::ARRAY_INDEX, format!("Length {length} is negative")));
    } else if start < 0 || end > size as i64 {
        return Err(
            thread.throw(errors::ARRAY_INDEX, format!("Array region {start}..{end} out of bounds for length {size}"))
        );
    }
    Ok((start as usize) << shift..(end as usize) << shift)
}

#[jvm_entry]
pub(crate) fn get_region<'s>(
    thread: &mut Thread,
    array: Local<'s>,
    start: i32,
    length: i32,
    buffer: *mut u8,
) -> Result<()> {
    let bytes = region(thread, array, start, length)?;
    // SAFETY: the range is inside the array, and the caller's buffer is as long.
    unsafe { std::ptr::copy(array.raw(thread).data::<u8>().add(bytes.start), buffer, bytes.len()) };
    Ok(())
}

#[jvm_entry]
pub(crate) fn set_region<'s>(
    thread: &mut Thread,
    array: Local<'s>,
    start: i32,
    length: i32,
    buffer: *const u8,
) -> Result<()> {
    let bytes = region(thread, array, start, length)?;
    // SAFETY: as for `get_region`.
    unsafe { std::ptr::copy(buffer, array.raw(thread).data::<u8>().add(bytes.start), bytes.len()) };
    Ok(())
}

#[jvm_entry]
pub(crate) fn get_critical<'s>(thread: &mut Thread, array: Local<'s>, is_copy: *mut u8) -> *mut u8 {
    thread.enter_critical();
    // SAFETY: JNI lets the caller pass only null or a flag.
    unsafe { set_flag(is_copy, false) };
    array.raw(thread).data()
}

#[jvm_entry]
pub(crate) fn release_critical(thread: &mut Thread, _: Handle) {
    thread.leave_critical();
}
