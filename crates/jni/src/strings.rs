//! Converts between strings and C's UTF-16 and modified UTF-8. C always gets a copy.

use crate::copy_for_c;
use classfile::mutf8;
use entry_macro::jvm_entry;
use runtime::objects::strings::Content;
use runtime::thread::doorway::{Env, Handle};
use runtime::{Local, OrThrow, Raw, Result, Thread, errors, known};
use std::ffi::{CStr, c_void};

#[jvm_entry]
pub(crate) fn new_string<'s>(thread: &mut Thread<'s>, units: *const u16, length: i32) -> Result<Local<'s>> {
    // SAFETY: the caller passes that many units.
    let units = (0..thread.checked_length(length)?).map(|index| unsafe { units.add(index).read_unaligned() });
    thread.string_from(&Content::from_units(units))
}

#[jvm_entry]
pub(crate) fn new_string_utf<'s>(thread: &mut Thread<'s>, text: Option<&'s CStr>) -> Result<Option<Local<'s>>> {
    text.map(|text| thread.new_string(text.to_bytes())).transpose()
}

/// `AllocObject` makes strings that have no characters at all.
fn constructed(string: Raw) -> Option<Raw> {
    string.reference(known::string::VALUE).map(|_| string)
}

/// The size in modified UTF-8 of the longest start of the string that is within `limit`.
fn utf_length(string: Raw, limit: usize) -> usize {
    let content = string.content();
    let sizes = content.units().map(|unit| match unit {
        1..0x80 => 1,
        ..0x800 => 2,
        _ => 3,
    });
    let totals = sizes.scan(0, |total, size| {
        *total += size;
        Some(*total)
    });
    totals.take_while(|&total| total <= limit).last().unwrap_or(0)
}

#[jvm_entry]
pub(crate) fn string_length<'s>(thread: &mut Thread, string: Local<'s>) -> i32 {
    string.raw(thread).content().len() as i32
}

#[jvm_entry]
pub(crate) fn string_utf_length<'s>(thread: &mut Thread, string: Local<'s>) -> i32 {
    utf_length(string.raw(thread), i32::MAX as usize - 1) as i32
}

#[jvm_entry]
pub(crate) fn string_utf_length_as_long<'s>(thread: &mut Thread, string: Local<'s>) -> usize {
    utf_length(string.raw(thread), usize::MAX)
}

#[jvm_entry]
pub(crate) fn string_chars<'s>(thread: &mut Thread, string: Local<'s>, is_copy: *mut u8) -> Result<*mut u8> {
    let bytes =
        constructed(string.raw(thread)).map(|string| string.content().units().flat_map(u16::to_ne_bytes).collect());
    bytes.map_or(Ok(std::ptr::null_mut()), |bytes: Vec<u8>| copy_for_c(&bytes, is_copy).or_throw(thread))
}

#[jvm_entry]
pub(crate) fn string_utf_chars<'s>(thread: &mut Thread, string: Local<'s>, is_copy: *mut u8) -> Result<*mut u8> {
    let bytes = constructed(string.raw(thread)).map(Raw::to_mutf8);
    bytes.map_or(Ok(std::ptr::null_mut()), |bytes: Vec<u8>| copy_for_c(&bytes, is_copy).or_throw(thread))
}

pub(crate) unsafe extern "C" fn release_string(_: Env, _: Handle, copy: *mut c_void) {
    // SAFETY: C hands back a copy that it has been given.
    unsafe { libc::free(copy) };
}

fn region(thread: &mut Thread, string: Local, start: i32, length: i32) -> Result<Vec<u16>> {
    let content = string.raw(thread).content();
    if start < 0 || length < 0 || start as usize + length as usize > content.len() {
        return Err(thread.throw_bare(errors::STRING_INDEX));
    }
    Ok(content.units_in(start as usize..start as usize + length as usize).collect())
}

#[jvm_entry]
pub(crate) fn string_region<'s>(
    thread: &mut Thread,
    string: Local<'s>,
    start: i32,
    length: i32,
    buffer: *mut u16,
) -> Result<()> {
    // SAFETY: the caller's buffer has room for the region.
    region(thread, string, start, length)?
        .iter()
        .enumerate()
        .for_each(|(index, &unit)| unsafe { buffer.add(index).write_unaligned(unit) });
    Ok(())
}

#[jvm_entry]
pub(crate) fn string_utf_region<'s>(
    thread: &mut Thread,
    string: Local<'s>,
    start: i32,
    length: i32,
    buffer: *mut u8,
) -> Result<()> {
    let mut encoded = Vec::new();
    mutf8::encode(region(thread, string, start, length)?.into_iter(), &mut encoded);
    encoded.push(0);
    if !buffer.is_null() {
        // SAFETY: the caller's buffer has room for the region and its terminator.
        unsafe { std::ptr::copy_nonoverlapping(encoded.as_ptr(), buffer, encoded.len()) };
    }
    Ok(())
}
