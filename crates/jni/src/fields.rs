//! Reads and writes fields, static or not.

use classfile::access;
use entry_macro::jvm_entry;
use runtime::{Field, Local, Raw, Thread};
use std::sync::atomic::{Ordering, fence};

/// The object that holds the field. For a static one, C may have passed any subclass, or nothing.
fn holder<'t>(thread: &'t Thread, object: Option<Local>, field: &Field) -> Raw<'t> {
    if field.is_static() {
        field.class().mirror()
    } else {
        thread.raw(object).expect("JNI code has used a field of null")
    }
}

fn after_store(field: &Field) {
    if field.has(access::VOLATILE) {
        fence(Ordering::SeqCst);
    }
}

#[jvm_entry]
pub(crate) fn get_object_field<'s>(
    thread: &mut Thread<'s>,
    object: Option<Local<'s>>,
    field: &'static Field,
) -> Option<Local<'s>> {
    thread.keep(holder(thread, object, field).read_reference(field.offset as usize))
}

#[jvm_entry]
pub(crate) fn get_word_field<'s>(thread: &mut Thread, object: Option<Local<'s>>, field: &'static Field) -> u64 {
    holder(thread, object, field).read_bits(field.offset as usize, field.kind)
}

/// A `float` travels in the lower half of the register that a `double` does.
#[jvm_entry]
pub(crate) fn get_float_field<'s>(thread: &mut Thread, object: Option<Local<'s>>, field: &'static Field) -> f64 {
    f64::from_bits(holder(thread, object, field).read_bits(field.offset as usize, field.kind))
}

#[jvm_entry]
pub(crate) fn set_object_field<'s>(
    thread: &mut Thread,
    object: Option<Local<'s>>,
    field: &'static Field,
    value: Option<Local<'s>>,
) {
    holder(thread, object, field).write_reference(field.offset as usize, thread.raw(value));
    after_store(field);
}

#[jvm_entry]
pub(crate) fn set_word_field<'s>(thread: &mut Thread, object: Option<Local<'s>>, field: &'static Field, value: u64) {
    holder(thread, object, field).write_bits(field.offset as usize, field.kind, value);
    after_store(field);
}

#[jvm_entry]
pub(crate) fn set_float_field<'s>(thread: &mut Thread, object: Option<Local<'s>>, field: &'static Field, value: f64) {
    holder(thread, object, field).write_bits(field.offset as usize, field.kind, value.to_bits());
    after_store(field);
}
