//! Decides the fate of soft, weak, final and phantom references, the same way for both collectors.

use crate::{Object, Slot};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

/// The offsets of the fields of `java.lang.ref.Reference`.
#[derive(Clone, Copy)]
pub struct ReferenceFields {
    pub referent: usize,
    pub next: usize,
    pub discovered: usize,
    /// When a soft reference was last used, and the present on the same clock.
    pub soft_timestamp: usize,
    pub soft_clock: i64,
}

impl ReferenceFields {
    /// Whether the referent must be traced like any field. Soft references live for `soft_lifetime` after a use.
    pub(crate) fn holds_strongly(&self, reference: Object, strength: Strength, soft_lifetime: i64) -> bool {
        match strength {
            Strength::Soft => {
                // SAFETY: the object is a soft reference.
                let used = unsafe { *((reference.address() + self.soft_timestamp) as *const i64) };
                self.soft_clock.saturating_sub(used).max(0) <= soft_lifetime
            }
            // Once `next` is set, the referent is waiting for its finalizer.
            Strength::Final => reference.slot(self.next).get() != 0,
            Strength::Weak | Strength::Phantom => false,
        }
    }
}

/// The references that tracing has met, by what happens to them.
#[derive(Default)]
pub(crate) struct Discovered {
    cleared: Vec<Object>,
    finals: Vec<Object>,
    phantoms: Vec<Object>,
}

impl Discovered {
    pub fn absorb(&mut self, other: Self) {
        self.cleared.extend(other.cleared);
        self.finals.extend(other.finals);
        self.phantoms.extend(other.phantoms);
    }

    pub fn add(&mut self, reference: Object, strength: Strength) {
        match strength {
            Strength::Soft | Strength::Weak => self.cleared.push(reference),
            Strength::Final => self.finals.push(reference),
            Strength::Phantom => self.phantoms.push(reference),
        }
    }
}

pub(crate) trait Tracer {
    fn discovered(&mut self) -> &mut Discovered;
    fn is_reached(&self, object: Object) -> bool;
    /// Treats a field of a surviving object as strong.
    fn trace_field(&mut self, slot: &Slot);
    /// Traces everything that has been reached.
    fn drain(&mut self);
    /// Stores a reference to a survivor in a field of a survivor.
    fn store(&mut self, slot: &Slot, value: u32);
}

/// Runs once strong tracing is done, and prepends the references to notify to the `pending` list.
pub(crate) fn process(tracer: &mut impl Tracer, fields: ReferenceFields, pending: &Slot) {
    let cleared = std::mem::take(&mut tracer.discovered().cleared);
    notify_unreached(tracer, cleared, fields, pending, |_, reference| reference.slot(fields.referent).set(0));

    // Every dead referent is picked before any is revived, so objects that refer to each other are all finalized.
    let mut revived = Vec::new();
    let finals = std::mem::take(&mut tracer.discovered().finals);
    notify_unreached(tracer, finals, fields, pending, |tracer, reference| {
        tracer.store(reference.slot(fields.next), reference.bits());
        revived.push(reference);
    });
    while !revived.is_empty() {
        revived.iter().for_each(|reference| tracer.trace_field(reference.slot(fields.referent)));
        tracer.drain();
        revived = std::mem::take(&mut tracer.discovered().finals);
    }

    let Discovered { mut cleared, phantoms, .. } = std::mem::take(tracer.discovered());
    cleared.extend(phantoms);
    notify_unreached(tracer, cleared, fields, pending, |_, reference| reference.slot(fields.referent).set(0));
}

fn notify_unreached<T: Tracer>(
    tracer: &mut T,
    references: Vec<Object>,
    fields: ReferenceFields,
    pending: &Slot,
    mut on_unreached: impl FnMut(&mut T, Object),
) {
    for reference in references {
        let slot = reference.slot(fields.referent);
        if Object::in_slot(slot).is_none_or(|referent| tracer.is_reached(referent)) {
            tracer.trace_field(slot);
        } else {
            on_unreached(tracer, reference);
            tracer.store(reference.slot(fields.discovered), pending.replace(reference.bits()));
        }
    }
}
