//! The tags that agents give to objects, and the other functions about single objects.

use super::calls::*;
use super::environments;
use super::errors::*;
use super::events::{self, Event};
use abi::object::HASH_OFFSET;
use runtime::objects::collection;
use runtime::thread::doorway::Handle;
use runtime::thread::lifecycle;
use runtime::{Raw, Thread, vm};
use std::collections::HashMap;

const STACK_SIZE: usize = 1 << 20;

struct Tagged {
    /// The address of a weak handle.
    handle: usize,
    tag: i64,
}

impl Tagged {
    fn bits(&self) -> u32 {
        // SAFETY: the handle is this entry's own.
        unsafe { *(self.handle as *const u32) }
    }
}

impl Drop for Tagged {
    fn drop(&mut self) {
        vm().handles.weak.remove(self.handle);
    }
}

/// Only running threads use the entries, so no collection does meanwhile.
#[derive(Default)]
pub struct Tags {
    /// By identity hash, which stays when an object moves.
    entries: HashMap<u32, Vec<Tagged>>,
    /// The tags of dead objects, until the agent has heard of them.
    freed: Vec<i64>,
}

impl Tags {
    pub fn get(&self, object: Raw) -> i64 {
        let mut candidates = self.entries.get(&object.read(HASH_OFFSET)).into_iter().flatten();
        candidates.find(|it| it.bits() == object.bits()).map_or(0, |it| it.tag)
    }

    pub fn set(&mut self, thread: &Thread, object: Raw, tag: i64) -> Outcome {
        let hash = object.identity_hash(thread);
        let mut others = self.entries.remove(&hash).unwrap_or_default();
        others.retain(|it| it.bits() != object.bits());
        let added = (tag != 0).then(|| vm().handles.weak.add(object).map(|handle| others.push(Tagged { handle, tag })));
        self.entries.extend((!others.is_empty()).then_some((hash, others)));
        require(added != Some(None), OUT_OF_MEMORY)
    }
}

/// Drops the tags of the objects that a collection has just freed. The world is stopped.
pub fn sweep() {
    let listeners = events::listeners(Event::ObjectFree, 0, |_| true);
    let mut has_news = false;
    for environment in environments() {
        let wants = listeners.iter().any(|listener| listener.environment.address() == environment.address());
        let Tags { entries, freed } = &mut *environment.tags.lock();
        entries.retain(|_, list| {
            freed.extend(list.extract_if(.., |it| it.bits() == 0).filter(|_| wants).map(|it| it.tag));
            !list.is_empty()
        });
        has_news |= !freed.is_empty();
    }
    // The callback may wait for other threads. Without a thread of its own, the news waits for the next collection.
    let announce = || {
        // SAFETY: the record is this thread's, which has no Java frames.
        lifecycle::attach(true).map(|record| (announce_freed(), unsafe { lifecycle::detach(record) }))
    };
    _ = has_news.then(|| sys::thread::spawn(STACK_SIZE, Box::new(move || _ = announce())));
}

/// The calling thread is parked.
pub fn announce_freed() {
    // The VM must not end while another thread is still telling of earlier objects.
    static ANNOUNCING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let _guard = ANNOUNCING.lock();
    for listener in events::listeners(Event::ObjectFree, 0, |_| true) {
        let freed = std::mem::take(&mut listener.environment.tags.lock().freed);
        freed.into_iter().for_each(|tag| listener.call_plainly(&[tag as usize]));
    }
}

pub fn get(call: &mut Call, object: Object, result: Out<i64>) -> Outcome {
    result.give(call.environment.tags.lock().get(object.raw(call)))
}

pub fn set(call: &mut Call, object: Object, tag: i64) -> Outcome {
    call.environment.tags.lock().set(call, object.raw(call), tag)
}

pub fn find(
    call: &mut Call,
    wanted_count: i32,
    wanted: List<i64>,
    count: Out<i32>,
    objects: Option<Out<*mut Handle>>,
    tags: Option<Out<*mut i64>>,
) -> Outcome {
    let (wanted, all) = (wanted.items(wanted_count)?, call.environment.tags.lock());
    require(!wanted.contains(&0), ILLEGAL_ARGUMENT)?;
    let found: Vec<_> = all.entries.values().flatten().filter(|it| wanted.contains(&it.tag)).collect();
    // SAFETY: a weak handle holds null or a current reference.
    let handles = found.iter().map(|it| call.export(unsafe { Raw::from_bits(it.bits()) }));
    objects.map_or(Ok(()), |objects| objects.give(hand_over(&handles.collect::<Vec<_>>())?))?;
    tags.map_or(Ok(()), |tags| tags.give(hand_over(&found.iter().map(|it| it.tag).collect::<Vec<_>>())?))?;
    count.give(found.len() as i32)
}

pub fn hash_code(call: &mut Call, object: Object, result: Out<u32>) -> Outcome {
    result.give(object.raw(call).identity_hash(call))
}

pub fn object_size(call: &mut Call, object: Object, result: Out<usize>) -> Outcome {
    result.give(object.raw(call).object().size())
}

pub fn collect(call: &mut Call) -> Outcome {
    collection::collect(call, heap::Collection::Full);
    Ok(())
}
