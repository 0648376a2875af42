//! Leaf functions for classes, references and allocation. Each declines whatever would throw or collect.

use super::Call;
use crate::objects::{allocation, arrays};
use crate::{Class, Raw, known};
use heap::Shape;

#[inline]
pub(super) fn copy_array(call: Call) -> Option<()> {
    arrays::copy_if_valid(call.object(0)?, call.int(1), call.object(2)?, call.int(3), call.int(4)).then_some(())
}

pub(super) fn clone(call: Call) -> Option<Raw> {
    let original = call.object(0)?;
    let class = original.class();
    let is_plain = class.is_array() || is_plain(class) && known::cloneable::CLASS.includes(class);
    let copy = call.0.try_allocate(is_plain.then_some(class)?, if class.is_array() { original.length() } else { 0 })?;
    allocation::copy_content(original, copy);
    Some(copy)
}

fn is_plain(class: &Class) -> bool {
    class.layout.shape == Shape::Instance && !class.has_finalizer
}

pub(super) fn new_instance(call: Call) -> Option<Raw> {
    let class = Some(call.object(1)?.mirrored())
        .filter(|class| is_plain(class) && !class.is_abstract() && class.is_initialized());
    call.0.try_allocate(class?, 0)
}

pub(super) fn new_array(call: Call) -> Option<Raw> {
    call.0.try_allocate(call.object(0)?.mirrored().array.get()?, call.size(1).filter(|&length| length < 1 << 20)?)
}

pub(super) fn array_length(call: Call) -> Option<i32> {
    call.object(0).filter(|object| object.class().is_array()).map(|array| array.length() as i32)
}

pub(super) fn is_assignable(call: Call) -> Option<bool> {
    Some(call.object(1)?.mirrored().is_subtype_of(call.object(0)?.mirrored()))
}

pub(super) fn superclass(call: Call) -> Option<Option<Raw>> {
    let class = call.object(0)?.mirrored();
    Some(class.parent.filter(|_| !class.is_interface()).map(Class::mirror))
}
