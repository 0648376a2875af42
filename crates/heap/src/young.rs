//! The nursery collection: copies survivors to the empty survivor space, or promotes them when they are old enough.

use crate::cards::{self, ObjectStarts};
use crate::references::{self, Discovered, Tracer};
use crate::{Collection, Heap, Object, ReferenceFields, Roots, Shape, Slot, State, address, remember};
use abi::object::*;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// How many collections an object survives before it is promoted.
const TENURING_AGE: u32 = 2;

struct Copier {
    /// References from here up are young.
    first_young: u32,
    /// The survivor space being filled, and what is still free of it.
    target: Range<usize>,
    free: Range<usize>,
    old_top: usize,
    /// Copies whose fields are not updated yet. Last in, first out keeps children near their parents.
    unscanned: Vec<Object>,
    discovered: Discovered,
    fields: ReferenceFields,
}

pub(crate) fn collect(heap: &Heap, state: &mut State, roots: &mut dyn Roots, fields: ReferenceFields) {
    let (source, target) = (&heap.survivors[state.occupied], &heap.survivors[1 - state.occupied]);
    let mut copier = Copier {
        first_young: (heap.eden.start >> REFERENCE_SHIFT) as u32,
        target: target.start..target.end,
        free: target.start..target.start + state.sizing.eden / 4,
        old_top: heap.old.top(),
        unscanned: Vec::new(),
        discovered: Discovered::default(),
        fields,
    };
    let spaces = [&heap.fixed, &heap.old];
    let starts = state.starts.get_or_insert_with(|| ObjectStarts::new(spaces));
    for (index, dirty) in spaces.map(|space| cards::take_dirty(space.occupied())).into_iter().enumerate() {
        for card in dirty {
            starts.objects_on(index, card.clone()).for_each(|object| copier.scan_on_card(object, &card));
            copier.drain();
        }
    }
    roots.visit_strong(Collection::Young, &mut |slot| _ = copier.update(slot));
    copier.update(heap.pending_slot());
    copier.drain();
    references::process(&mut copier, fields, heap.pending_slot());
    roots.update_weak(Collection::Young, &|object| copier.survivor(object));

    heap.old.set_top(copier.old_top);
    target.set_top(copier.free.start);
    heap.evacuated(&heap.eden);
    heap.evacuated(source);
    state.occupied = 1 - state.occupied;
}

impl Copier {
    #[inline]
    fn survivor(&self, object: Object) -> Option<Object> {
        if object.bits() < self.first_young || self.target.contains(&object.offset()) {
            return Some(object);
        }
        let is_forwarded = object.header().load(Relaxed) & LOCK_MASK == FORWARDED;
        if is_forwarded { Object::in_slot(object.slot(HASH_OFFSET)) } else { None }
    }

    /// Points the slot at its object's survivor, and says whether that is young.
    #[inline]
    fn update(&mut self, slot: &Slot) -> bool {
        let Some(object) = Object::in_slot(slot).filter(|object| object.bits() >= self.first_young) else {
            return false;
        };
        let survivor = self.survivor(object).unwrap_or_else(|| self.copy(object));
        slot.set(survivor.bits());
        survivor.bits() >= self.first_young
    }

    fn copy(&mut self, object: Object) -> Object {
        let (header, layout) = (object.header().load(Relaxed), object.layout());
        let size = object.size_by(layout);
        let stays_young = header & AGE_MASK < TENURING_AGE << AGE_SHIFT && self.free.len() >= size;
        let top = if stays_young { &mut self.free.start } else { &mut self.old_top };
        let start = std::mem::replace(top, *top + size);
        // SAFETY: the destination was free, and the old space has room for the whole nursery.
        let copy = unsafe {
            std::ptr::copy_nonoverlapping(object.address() as *const u64, address(start) as *mut u64, size / 8);
            Object::at(start)
        };
        copy.header().store(header + (u32::from(stays_young) << AGE_SHIFT), Relaxed);
        object.header().store(FORWARDED, Relaxed);
        object.slot(HASH_OFFSET).set(copy.bits());
        if layout.shape != Shape::PrimitiveArray {
            self.unscanned.push(copy);
        }
        copy
    }

    /// An old object is taken to be alive, so its referent is too.
    fn scan_on_card(&mut self, object: Object, card: &Range<usize>) {
        if object.is_filler() {
            return;
        }
        match object.layout().shape {
            Shape::ObjectArray => {
                let index = |offset: usize| offset.saturating_sub(object.offset() + ARRAY_DATA_OFFSET) / REFERENCE_SIZE;
                let elements = object.slots(ARRAY_DATA_OFFSET, object.array_length().min(index(card.end)));
                return elements.iter().skip(index(card.start)).for_each(|slot| self.trace_field(slot));
            }
            Shape::Reference(_) => self.trace_field(object.slot(self.fields.referent)),
            _ => {}
        }
        object.for_each_reference(|slot| self.trace_field(slot));
    }

    #[inline]
    fn remember_if_old(&self, slot: &Slot) {
        let place = slot.as_ptr() as usize;
        if place < address(self.old_top) {
            remember(place, REFERENCE_SIZE);
        }
    }
}

impl Tracer for Copier {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    fn is_reached(&self, object: Object) -> bool {
        self.survivor(object).is_some()
    }

    #[inline]
    fn trace_field(&mut self, slot: &Slot) {
        if self.update(slot) {
            self.remember_if_old(slot);
        }
    }

    fn drain(&mut self) {
        while let Some(object) = self.unscanned.pop() {
            if let Shape::Reference(strength) = object.layout().shape {
                if self.fields.holds_strongly(object, strength, i64::MAX) {
                    self.trace_field(object.slot(self.fields.referent));
                } else {
                    self.discovered.add(object, strength);
                }
            }
            object.for_each_reference(|slot| self.trace_field(slot));
        }
    }

    fn store(&mut self, slot: &Slot, value: u32) {
        slot.set(value);
        self.remember_if_old(slot);
    }
}
