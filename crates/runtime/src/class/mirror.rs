//! Creates the `java.lang.Class` objects, which also hold the static fields.

use super::Class;
use super::build::STATICS_OFFSET;
use crate::known::class as fields;
use crate::objects::allocation::fixed_object;
use crate::{Raw, globals};
use abi::object::{MIRROR_CLASS_OFFSET, aligned_size};
use classfile::Constant;
use heap::{MIRROR_SIZE_OFFSET, MIRROR_STATIC_REFERENCES_OFFSET};
use std::sync::atomic::Ordering::Relaxed;

pub(crate) fn create_mirror(class: &'static Class) -> Raw<'static> {
    let size = aligned_size((STATICS_OFFSET + class.relations.statics_size) as usize);
    let mirror = fixed_object(fields::CLASS.loaded(), size);
    // SAFETY: every mirror has this word, and `write` needs it to know the object's size.
    unsafe { ((mirror.address() + MIRROR_SIZE_OFFSET) as *mut u32).write(size as u32) };
    mirror.write(MIRROR_STATIC_REFERENCES_OFFSET, class.relations.static_references);
    mirror.write(MIRROR_CLASS_OFFSET, class.address());
    mirror.set(fields::MODIFIERS, class.relations.modifiers);
    mirror.set(fields::PRIMITIVE, class.is_primitive().into());
    mirror.set_reference(fields::COMPONENT, class.component().map(Class::mirror));
    mirror.set_reference(fields::LOADER, class.loader.object_while_running());
    mirror.set_reference(fields::MODULE, class.module().object_while_running());
    mirror.set_reference(fields::ANCHOR, class.unit.anchor().filter(|_| !class.unit.is_permanent()));
    for field in class.fields.iter().filter(|field| field.is_static()) {
        let bits = match class.pool().get(field.info.constant_value) {
            Some(Constant::Integer(value)) => u64::from(value as u32),
            Some(Constant::Float(bits)) => bits.into(),
            Some(Constant::Long(value)) => value as u64,
            Some(Constant::Double(bits)) => bits,
            _ => continue,
        };
        mirror.write_bits(field.offset as usize, field.kind, bits);
    }
    class.layout.head.mirror.store(mirror.bits(), Relaxed);
    class.unit.hold(Some(mirror));
    mirror
}

/// Gives mirrors to the classes that had to be loaded before a mirror could be made.
pub(crate) fn create_early_mirrors() {
    let classes: Vec<_> = globals().permanent.target().classes().collect();
    // Oldest first, because an array's mirror refers to its component's.
    classes.into_iter().rev().for_each(|class| _ = create_mirror(class));
    globals().has_mirrors.store(true, Relaxed);
}

/// Completes the mirrors that are older than the `java.base` module's object.
pub(crate) fn attach_base_module(module: Raw) {
    for class in globals().permanent.target().classes().filter(|class| class.module().is_base()) {
        class.mirror().set_reference(fields::MODULE, Some(module));
    }
}
