//! Finds a monitor by its object's reference. Each collection rebuilds the table, and drops the idle monitors.

use super::{FREE, Monitor};
use crate::locks::{Mutex, Rank};
use crate::thread::safepoint::World;
use crate::{Raw, Thread};
use abi::object::LOCK_MASK;
use hashbrown::HashTable;
use heap::{Object, Slot};
use std::sync::atomic::Ordering::Relaxed;

const SHARDS: usize = 32;

static TABLE: [Mutex<HashTable<Box<Monitor>>>; SHARDS] =
    [const { Mutex::new(Rank::Monitors, HashTable::new()) }; SHARDS];
/// The monitors while a collection moves their objects.
#[allow(clippy::vec_box, reason = "threads hold their addresses")]
static IN_TRANSIT: Mutex<Vec<Box<Monitor>>> = Mutex::new(Rank::Leaf, Vec::new());

fn hash(reference: u32) -> u64 {
    u64::from(reference).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(16)
}

fn shard(reference: u32) -> &'static Mutex<HashTable<Box<Monitor>>> {
    &TABLE[(hash(reference) >> 40) as usize % SHARDS]
}

impl Monitor {
    fn hash(&self) -> u64 {
        hash(self.object.load(Relaxed))
    }
}

/// The object's monitor, which is made if need be. It is valid until the next safepoint.
pub(super) fn find(object: Raw) -> &'static Monitor {
    let (bits, mut table) = (object.bits(), shard(object.bits()).lock());
    let entry = table.entry(hash(bits), |monitor| monitor.object.load(Relaxed) == bits, |monitor| monitor.hash());
    let monitor = entry.or_insert_with(|| Monitor::inflating(object)).into_mut();
    // SAFETY: only a collection frees a monitor.
    unsafe { &*std::ptr::from_ref(&**monitor) }
}

/// The inflated monitors that have an owner: its lock id, and the object.
pub(crate) fn owned(_: &World) -> Vec<(u64, Raw<'_>)> {
    // SAFETY: the table is rebuilt whenever objects move.
    let describe = |monitor: &Monitor| monitor.owner().zip(unsafe { Raw::from_bits(monitor.object.load(Relaxed)) });
    TABLE
        .iter()
        .flat_map(|shard| shard.lock().iter().filter_map(|monitor| describe(monitor)).collect::<Vec<_>>())
        .collect()
}

/// The object whose monitor has the thread with this lock id in one of its queues.
pub(crate) fn awaited_by(_: &World, id: u64) -> Option<Raw<'_>> {
    let is_queued = |monitor: &Monitor| monitor.ownership.is_awaited_by(id);
    let find =
        |table: &HashTable<Box<Monitor>>| Some(table.iter().find(|monitor| is_queued(monitor))?.object.load(Relaxed));
    // SAFETY: as for `owned`.
    unsafe { Raw::from_bits(TABLE.iter().find_map(|shard| find(&shard.lock()))?) }
}

/// Releases what a thread that is about to end has locked through JNI.
pub(crate) fn release_all(thread: &Thread) {
    thread.inflate_stack_locks();
    for shard in TABLE.iter().take(if thread.has_native_locks.take() { SHARDS } else { 0 }) {
        shard.lock().iter().filter(|monitor| monitor.owner() == Some(thread.head.lock_id.get())).for_each(|monitor| {
            monitor.recursions.store(0, Relaxed);
            monitor.ownership.release();
        });
    }
}

/// Deflates the idle monitors, and sets the others aside as roots.
pub(in crate::objects) fn before_collection() {
    let mut busy = Vec::new();
    for monitor in TABLE.iter().flat_map(|shard| std::mem::take(&mut *shard.lock())) {
        if monitor.ownership.owner() != FREE || monitor.users.load(Relaxed) != 0 {
            busy.push(monitor);
        // SAFETY: the table is rebuilt whenever objects move.
        } else if let Some(object) = unsafe { Object::from_bits(monitor.object.load(Relaxed)) } {
            object.header().fetch_and(!LOCK_MASK, Relaxed);
        }
    }
    *IN_TRANSIT.lock() = busy;
}

pub(in crate::objects) fn visit_roots(visit: &mut dyn FnMut(&Slot)) {
    IN_TRANSIT.lock().iter_mut().for_each(|monitor| visit(Slot::from_mut(monitor.object.get_mut())));
}

pub(in crate::objects) fn after_collection() {
    let busy = std::mem::take(&mut *IN_TRANSIT.lock());
    for monitor in busy {
        shard(monitor.object.load(Relaxed)).lock().insert_unique(monitor.hash(), monitor, |monitor| monitor.hash());
    }
}
