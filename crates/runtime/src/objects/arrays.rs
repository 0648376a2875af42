//! `System.arraycopy`.

use crate::{Failure, Raw, errors};
use abi::object::REFERENCE_SIZE;
use heap::Shape;

/// Copies if no check fails, and says whether it did.
#[inline]
pub(crate) fn copy_if_valid(source: Raw, from: i32, target: Raw, to: i32, length: i32) -> bool {
    let (source_class, target_class) = (source.class(), target.class());
    let is_compatible = source_class == target_class || source_class.is_subtype_of(target_class);
    let holds_objects = |class: &crate::Class| class.layout.shape == Shape::ObjectArray;
    if !(is_compatible || holds_objects(source_class) && holds_objects(target_class))
        || !target_class.is_array()
        || (from | to | length) < 0
    {
        return false;
    }
    let [from, to, length] = [from, to, length].map(|value| value as usize);
    if from + length > source.length() || to + length > target.length() {
        return false;
    }
    if !is_compatible {
        return copy_fitting(source, from, target, to, length);
    }
    let shift = target_class.layout.head.size;
    // SAFETY: both ranges are inside their arrays. The C library moves aligned words whole.
    let start = unsafe {
        let start = target.data::<u8>().add(to << shift);
        std::ptr::copy(source.data::<u8>().add(from << shift), start, length << shift);
        start
    };
    if target_class.layout.shape == Shape::ObjectArray {
        heap::remember(start as usize, length * REFERENCE_SIZE);
    }
    true
}

/// Copies up to the first element that the target cannot hold, and says whether there was none.
fn copy_fitting(source: Raw, from: usize, target: Raw, to: usize, length: usize) -> bool {
    let wanted = target.class().component().expect("the target is an array");
    let mut last_fit = wanted;
    // Each element is read once, because another thread may change it.
    let copy = |&index: &usize| {
        let element = source.element(from + index);
        match element.map(Raw::class) {
            Some(class) if class != last_fit && !class.is_subtype_of(wanted) => return false,
            class => last_fit = class.unwrap_or(last_fit),
        }
        // SAFETY: the caller has checked the range, whose cards are marked below.
        unsafe { target.data::<u32>().add(to + index).write_volatile(super::raw::bits(element)) };
        true
    };
    let count = (0..length).take_while(copy).count();
    heap::remember(target.data::<u32>().wrapping_add(to) as usize, count * REFERENCE_SIZE);
    count == length
}

pub fn copy(source: Raw, from: i32, target: Raw, to: i32, length: i32) -> Result<(), Failure> {
    if copy_if_valid(source, from, target, to, length) {
        return Ok(());
    }
    let mismatch = |detail: String| Err(Failure::new(errors::ARRAY_STORE, format!("arraycopy: {detail}")));
    let (Some(source_element), Some(target_element)) = (source.class().component(), target.class().component()) else {
        let (role, object) = if source.class().is_array() { ("destination", target) } else { ("source", source) };
        return mismatch(format!("{role} type {} is not an array", object.class()));
    };
    let [source_type, target_type] = [source_element, target_element]
        .map(|element| if element.is_primitive() { element.to_string() } else { "object array".to_owned() });
    if source_type != target_type {
        return mismatch(format!("type mismatch: can not copy {source_type}[] into {target_type}[]"));
    }
    let outside = |detail: String| Err(Failure::new(errors::ARRAY_INDEX, format!("arraycopy: {detail}")));
    let ends = [("source", source, from), ("destination", target, to)];
    if let Some((role, array, start)) = ends.iter().find(|(_, _, start)| *start < 0) {
        return outside(format!("{role} index {start} out of bounds for {source_type}[{}]", array.length()));
    } else if length < 0 {
        return outside(format!("length {length} is negative"));
    }
    for (role, array, start) in ends {
        let end = start as usize + length as usize;
        if end > array.length() {
            return outside(format!("last {role} index {end} out of bounds for {source_type}[{}]", array.length()));
        }
    }
    mismatch(match target_element.is_subtype_of(source_element) {
        true => format!(
            "element type mismatch: can not cast one of the elements of {source_element}[] to the type of the \
             destination array, {target_element}"
        ),
        false => format!("type mismatch: can not copy {source_element}[] into {target_element}[]"),
    })
}
