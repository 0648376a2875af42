//! `Array`.

use super::invocation::convert;
use abi::object::ARRAY_DATA_OFFSET;
use classfile::Kind;
use classfile::descriptor::MAX_DIMENSIONS;
use entry_macro::jvm_entry;
use runtime::objects::boxes;
use runtime::{Class, Local, Result, Thread, Value, errors};

fn component(thread: &mut Thread, array: Local) -> Result<&'static Class> {
    array.class(thread).component().ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Argument is not an array"))
}

/// The type and the offset of an element.
fn locate(thread: &mut Thread, array: Local, index: i32) -> Result<(&'static Class, usize)> {
    let component = component(thread, array)?;
    let index = usize::try_from(index).ok().filter(|&index| index < array.raw(thread).length());
    Ok((
        component,
        ARRAY_DATA_OFFSET + index.ok_or_else(|| thread.throw_bare(errors::ARRAY_INDEX))? * component.kind.size(),
    ))
}

fn locate_primitive(thread: &mut Thread, array: Local, index: i32) -> Result<(Kind, usize)> {
    if !component(thread, array)?.is_primitive() {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Argument is not an array of primitive type"));
    }
    locate(thread, array, index).map(|(component, offset)| (component.kind, offset))
}

fn widen(thread: &mut Thread, from: Option<Kind>, bits: u64, to: Option<Kind>) -> Result<u64> {
    let widened = from.zip(to).and_then(|(from, to)| boxes::widen(from, bits, to));
    widened.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "argument type mismatch"))
}

#[jvm_entry]
fn JVM_GetArrayLength<'s>(thread: &mut Thread, array: Local<'s>) -> Result<i32> {
    component(thread, array).map(|_| array.raw(thread).length() as i32)
}

#[jvm_entry]
fn JVM_GetArrayElement<'s>(thread: &mut Thread<'s>, array: Local<'s>, index: i32) -> Result<Option<Local<'s>>> {
    let (component, offset) = locate(thread, array, index)?;
    match component.kind {
        Kind::Reference => Ok(thread.keep(array.raw(thread).read_reference(offset))),
        kind => boxes::wrap(thread, kind, Value::Bits(array.raw(thread).read_bits(offset, kind))),
    }
}

/// The result is a `jvalue`.
#[jvm_entry]
fn JVM_GetPrimitiveArrayElement<'s>(thread: &mut Thread, array: Local<'s>, index: i32, wanted: u8) -> Result<u64> {
    let (kind, offset) = locate_primitive(thread, array, index)?;
    widen(thread, Some(kind), array.raw(thread).read_bits(offset, kind), Kind::from_array_code(wanted))
}

#[jvm_entry]
fn JVM_SetArrayElement<'s>(thread: &mut Thread, array: Local<'s>, index: i32, value: Option<Local<'s>>) -> Result<()> {
    let (component, offset) = locate(thread, array, index)?;
    if !component.is_primitive() && thread.raw(value).is_some_and(|value| !value.is_instance_of(component)) {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "array element type mismatch"));
    }
    match convert(thread, value, component)? {
        Value::Bits(bits) => array.raw(thread).write_bits(offset, component.kind, bits),
        Value::Object(object) => array.raw(thread).write_reference(offset, thread.raw(object)),
    }
    Ok(())
}

#[jvm_entry]
fn JVM_SetPrimitiveArrayElement<'s>(
    thread: &mut Thread,
    array: Local<'s>,
    index: i32,
    value: u64,
    given: u8,
) -> Result<()> {
    let ((kind, offset), given) = (locate_primitive(thread, array, index)?, Kind::from_array_code(given));
    let bits = widen(thread, given, given.map_or(0, |given| boxes::normalize(given, value)), Some(kind))?;
    array.raw(thread).write_bits(offset, kind, bits);
    Ok(())
}

fn create<'s>(thread: &mut Thread<'s>, element: &'static Class, lengths: &[i32]) -> Result<Local<'s>> {
    lengths.iter().try_for_each(|&length| thread.checked_length(length).map(drop))?;
    if element.kind == Kind::Void || element.dimensions() + lengths.len() > MAX_DIMENSIONS {
        return Err(thread.throw_bare(errors::ILLEGAL_ARGUMENT));
    }
    thread.new_multi_array(lengths.iter().fold(element, |class, _| class.array_class()), lengths)
}

#[jvm_entry]
fn JVM_NewArray<'s>(thread: &mut Thread<'s>, element: &'static Class, length: i32) -> Result<Local<'s>> {
    create(thread, element, &[length])
}

#[jvm_entry]
fn JVM_NewMultiArray<'s>(thread: &mut Thread<'s>, element: &'static Class, lengths: Local<'s>) -> Result<Local<'s>> {
    match lengths.raw(thread).elements::<i32>().to_vec() {
        lengths if (1..=MAX_DIMENSIONS).contains(&lengths.len()) => create(thread, element, &lengths),
        _ => Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Wrong number of dimensions")),
    }
}
