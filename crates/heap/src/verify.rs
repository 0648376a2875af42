//! Checks that everything reachable is a well-formed object, and that the cards cover each old-to-young reference.

use crate::{Collection, Heap, Object, ReferenceFields, Roots, Shape, Slot, address, cards};
use abi::object::{CLASS_MASK, CLASS_SPACE_SIZE, FORWARDED, LOCK_MASK};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use sys::memory::{Access, Mapping};

pub(crate) fn check(heap: &Heap, roots: &mut dyn Roots, fields: ReferenceFields) {
    let spaces = [&heap.fixed, &heap.old, &heap.eden, &heap.survivors[0], &heap.survivors[1]];
    let size = heap.survivors[1].end / 64;
    let bitmap = Mapping::anonymous(0, size, Access::Write).expect("no memory to verify the heap");
    // SAFETY: the mapping holds that many zeroed bytes.
    let seen = unsafe { std::slice::from_raw_parts(bitmap.start() as *const Cell<u8>, size) };
    let reach = |slot: &Slot, holder: Option<Object>, unscanned: &mut Vec<Object>| {
        let Some(object) = Object::in_slot(slot) else { return };
        let is_inside = spaces.iter().any(|space| space.occupied().contains(&object.offset()));
        assert!(is_inside, "{holder:?} refers to {object:?}, outside every space");
        let (byte, bit) = (&seen[object.bits() as usize / 8], 1 << (object.bits() % 8));
        if byte.replace(byte.get() | bit) & bit == 0 {
            let header = object.header().load(Relaxed);
            let id = header & CLASS_MASK;
            let has_class = id != 0 && (id as usize) < CLASS_SPACE_SIZE && object.layout().head.id == id;
            assert!(has_class && header & LOCK_MASK != FORWARDED, "{holder:?} refers to {object:?}: {header:#x}");
            unscanned.push(object);
        }
    };
    let mut unscanned = Vec::new();
    roots.visit_strong(Collection::Full, &mut |slot| reach(slot, None, &mut unscanned));
    while let Some(holder) = unscanned.pop() {
        let shape = holder.layout().shape;
        let check_field = |slot: &Slot| {
            reach(slot, Some(holder), &mut unscanned);
            if !heap.is_young(holder) && Object::in_slot(slot).is_some_and(|object| heap.is_young(object)) {
                let by_holder = shape != Shape::ObjectArray && cards::is_dirty(holder.offset());
                assert!(by_holder || cards::is_dirty(slot.as_ptr() as usize - address(0)), "{holder:?} has no card");
            }
        };
        holder.for_each_field(fields, check_field);
    }
}
