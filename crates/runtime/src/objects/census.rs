//! Finds every reachable object, for diagnostics. It leaves the heap as it is.

use super::monitor;
use crate::thread::safepoint::World;
use crate::{Raw, globals, known, vm};
use heap::{Collection, Shape, Slot};

/// The objects that threads, handles and the permanent classes refer to, some of them more than once.
pub fn roots(world: &World) -> Vec<Raw<'_>> {
    let mut references = vec![super::raw::bits(globals().permanent.target().anchor())];
    let mut add = |slot: &Slot| references.push(slot.get());
    world.threads().iter().for_each(|thread| thread.visit_roots(Collection::Full, &mut add));
    vm().handles.strong.slots().iter().for_each(add);
    references.extend(monitor::owned(world).iter().map(|(_, object)| object.bits()));
    // SAFETY: roots are current while the world is stopped.
    references.into_iter().filter_map(|bits| unsafe { Raw::from_bits(bits) }).collect()
}

/// Visits each object once. Referents count as reachable until a collection has cleared them.
pub fn for_each_reachable<'w>(world: &'w World, mut visit: impl FnMut(Raw<'w>)) {
    // A bit for each possible reference, in pages that cost nothing until touched.
    let (mut seen, mut pending) = (vec![0u64; 1 << 26], roots(world));
    let mut is_new = |object: &Raw| {
        let (word, bit) = (&mut seen[object.bits() as usize / 64], 1 << (object.bits() % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    };
    pending.retain(&mut is_new);
    while let Some(object) = pending.pop() {
        visit(object);
        let mut follow = |target: Option<Raw<'w>>| pending.extend(target.filter(&mut is_new));
        // SAFETY: the object's references are as current as the object.
        object.object().for_each_reference(|slot| follow(unsafe { Raw::from_bits(slot.get()) }));
        follow(Some(object.class().mirror()));
        if let Shape::Reference(_) = object.class().layout.shape {
            follow(object.reference(known::reference::REFERENT));
        }
    }
}
