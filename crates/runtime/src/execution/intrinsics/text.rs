//! Leaf functions that search, compare, convert and hash arrays. Each declines a range that is out of bounds.

use super::Call;
use crate::objects::raw::Primitive;
use classfile::Kind;

pub(super) fn equals(call: Call) -> Option<bool> {
    Some(call.object(0)?.elements::<u8>() == call.object(1)?.elements::<u8>())
}

/// The index of the first byte that differs.
#[inline]
fn first_difference(left: &[u8], right: &[u8]) -> Option<usize> {
    let words = left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0);
    let same = 8 * words.take_while(|(left, right)| left == right).count();
    left[same..].iter().zip(&right[same..]).position(|(left, right)| left != right).map(|index| same + index)
}

pub(super) fn compare(call: Call) -> Option<i32> {
    let (left, right) = (call.object(0)?.elements::<u8>(), call.object(1)?.elements::<u8>());
    let by_length = left.len() as i32 - right.len() as i32;
    Some(first_difference(left, right).map_or(by_length, |index| i32::from(left[index]) - i32::from(right[index])))
}

pub(super) fn index_of_byte(call: Call) -> Option<i32> {
    let (from, byte) = (call.size(2)?, u8::try_from(call.int(1)).ok()?);
    let text: &[u8] = call.object(0)?.elements().get(from..call.size(3)?)?;
    // The first search by vectors asks the processor for its features, which in a virtual machine is slow.
    let found = if text.len() < 32 { text.iter().position(|&other| other == byte) } else { memchr::memchr(byte, text) };
    Some(found.map_or(-1, |index| (from + index) as i32))
}

pub(super) fn index_of(call: Call) -> Option<i32> {
    let (from, needle) = (call.size(4)?, call.object(2)?.elements().get(..call.size(3)?)?);
    let found = memchr::memmem::find(call.object(0)?.elements().get(from..call.size(1)?)?, needle);
    Some(found.map_or(-1, |index| (from + index) as i32))
}

pub(super) fn inflate(call: Call) -> Option<()> {
    let length = call.size(4)?;
    let (source, target) = (call.range::<u8>(0, length)?, call.target::<u16>(2, length, 0)?);
    target.iter_mut().zip(source).for_each(|(wide, &byte)| *wide = byte.into());
    Some(())
}

pub(super) fn compress(call: Call) -> Option<i32> {
    narrow(call, 0xFF).filter(|&count| count == call.int(4) || crate::dialect().counts_compressed)
}

/// Copies characters to bytes until one is above `highest`, a mask, and returns how many it copied.
#[inline]
pub(super) fn narrow(call: Call, highest: u16) -> Option<i32> {
    let length = call.size(4)?;
    let (source, target) = (call.range::<u16>(0, length)?, call.target::<u8>(2, length, 0)?);
    let runs =
        source.as_chunks::<16>().0.iter().take_while(|run| run.iter().fold(0, |all, unit| all | unit) <= highest);
    let mut count = 16 * runs.count();
    count += source[count..].iter().take_while(|&&unit| unit <= highest).count();
    target.iter_mut().zip(&source[..count]).for_each(|(byte, &unit)| *byte = unit as u8);
    Some(count as i32)
}

pub(super) fn has_negatives(call: Call) -> Option<bool> {
    Some(!call.range::<u8>(0, call.size(2)?)?.is_ascii())
}

pub(super) fn count_ascii(call: Call) -> Option<i32> {
    let bytes = call.range::<u8>(0, call.size(2)?)?;
    let count = 32 * bytes.as_chunks::<32>().0.iter().take_while(|run| run.is_ascii()).count();
    Some((count + bytes[count..].iter().take_while(|byte| byte.is_ascii()).count()) as i32)
}

/// `31 * hash + element` over the elements, four at a time to shorten the chain of multiplications.
#[inline]
fn polynomial<T: Primitive + Into<i32>>(call: Call) -> Option<i32> {
    let step = |hash: i32, element: &T| hash.wrapping_mul(31).wrapping_add((*element).into());
    let (runs, rest) = call.range::<T>(0, call.size(2)?)?.as_chunks::<4>();
    let hash = runs
        .iter()
        .fold(call.int(3), |hash, run| hash.wrapping_mul(31i32.pow(4)).wrapping_add(run.iter().fold(0, step)));
    Some(rest.iter().fold(hash, step))
}

pub(super) fn hash(call: Call) -> Option<i32> {
    match Kind::from_array_code(call.int(4) as u8)? {
        // The class library uses this code for unsigned bytes.
        Kind::Boolean => polynomial::<u8>(call),
        Kind::Byte => polynomial::<i8>(call),
        Kind::Char => polynomial::<u16>(call),
        Kind::Short => polynomial::<i16>(call),
        Kind::Int => polynomial::<i32>(call),
        _ => None,
    }
}

/// Memory outside the heap is declined, because it may belong to a file that has shrunk.
pub(super) fn mismatch(call: Call) -> Option<i32> {
    let (length, shift) = (call.size(4)?, call.size(5)?);
    let bytes = |array: usize| {
        let start = (call.long(array + 1) as usize).checked_sub(abi::object::ARRAY_DATA_OFFSET)?;
        call.object(array)?.elements::<u8>().get(start..)?.get(..length << shift)
    };
    // The complement of 0 says that no element is left unchecked.
    Some(first_difference(bytes(0)?, bytes(2)?).map_or(!0, |index| (index >> shift) as i32))
}
