//! Runs collections: stops the world, supplies the roots, unloads classes and announces cleared references.

use super::{interning, monitor};
use crate::execution::exception::{self, Shortage};
use crate::execution::{debugging, tiers};
use crate::locks::{Mutex, Rank};
use crate::metadata::{Need, Unit};
use crate::thread::{ThreadRecord, safepoint};
use crate::{Loader, Local, Method, Raw, Result, Thread, globals, known, loading, vm};
use heap::{Collection, Object, ReferenceFields, Roots, Slot};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::Instant;

/// How much unloadable metadata is created before a full collection looks for dead classes.
const FIRST_METADATA_LIMIT: usize = 48 << 20;

static COUNT: AtomicU64 = AtomicU64::new(0);
static METADATA_LIMIT: AtomicUsize = AtomicUsize::new(FIRST_METADATA_LIMIT);
/// The size of the class files that this run has defined and not unloaded.
static CLASS_FILE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PENDING: (Mutex<()>, parking_lot::Condvar) = (Mutex::new(Rank::Leaf, ()), parking_lot::Condvar::new());
pub static UNLOADED_CLASSES: AtomicU64 = AtomicU64::new(0);

struct VmRoots<'a> {
    threads: &'a [&'static ThreadRecord],
    dead_units: Vec<&'static Unit>,
}

impl Roots for VmRoots<'_> {
    fn visit_strong(&mut self, kind: Collection, visit: &mut dyn FnMut(&Slot)) {
        self.threads.iter().for_each(|thread| thread.visit_roots(kind, visit));
        vm().handles.strong.slots().iter().for_each(&mut *visit);
        monitor::visit_roots(visit);
        visit(&Slot::new(super::raw::bits(globals().permanent.target().anchor())));
    }

    fn update_weak(&mut self, kind: Collection, survivor: &dyn Fn(Object) -> Option<Object>) {
        interning::update(kind, survivor);
        for slot in vm().handles.weak.slots() {
            // SAFETY: a weak handle holds null or an object.
            slot.set(unsafe { Object::from_bits(slot.get()) }.and_then(survivor).map_or(0, Object::bits));
        }
        if kind != Collection::Young {
            self.dead_units = vm().metadata.units();
            self.dead_units.retain(|unit| unit.anchor().is_some_and(|anchor| survivor(anchor.object()).is_none()));
        }
    }

    fn release_dead_classes(&mut self) {
        if self.dead_units.is_empty() {
            return;
        }
        loading::constraints::forget(&self.dead_units);
        tiers::forget(&self.dead_units);
        for unit in self.dead_units.drain(..) {
            UNLOADED_CLASSES.fetch_add(unit.classes().count() as u64, Relaxed);
            let freed: usize = unit.classes().map(|class| class.file.bytes.len()).sum();
            CLASS_FILE_BYTES.store(CLASS_FILE_BYTES.load(Relaxed).saturating_sub(freed), Relaxed);
            // SAFETY: whatever uses a unit's records keeps its anchor alive.
            unsafe { vm().metadata.release(unit) };
        }
    }
}

/// Reads the offsets of the reference classes, and advances the clock that soft references stamp themselves with.
fn reference_fields() -> ReferenceFields {
    let soft_clock = known::soft_reference::CLASS.if_loaded().map_or(0, |class| {
        let previous = class.mirror().get(known::soft_reference::CLOCK);
        // Counting from the start of the run keeps the stamps in an image, all zero, from looking old.
        let now = (sys::time::monotonic() - vm().started).as_millis() as i64;
        class.mirror().set(known::soft_reference::CLOCK, if vm().observer.is_some() { 0 } else { now });
        previous
    });
    ReferenceFields {
        referent: known::reference::REFERENT.offset(),
        next: known::reference::NEXT.offset(),
        discovered: known::reference::DISCOVERED.offset(),
        soft_timestamp: known::soft_reference::TIMESTAMP.offset(),
        soft_clock,
    }
}

pub fn collect(thread: &mut Thread, kind: Collection) {
    if thread.critical_depth.load(Relaxed) == 0 {
        if kind != Collection::Young {
            tiers::release_foreign_classes();
        }
        collect_then(thread, kind, |_, is_fresh| is_fresh.then_some(()));
        serve_references(thread);
    }
}

/// The right to collect next. The threads that want it too all go on at once afterwards, and not one after another.
struct Claim;

static CLAIMED: AtomicU32 = AtomicU32::new(0);

impl Claim {
    fn take_or_await(thread: &mut Thread) -> Option<Self> {
        if CLAIMED.swap(1, SeqCst) == 0 {
            return Some(Self);
        }
        thread.blocking(|| sys::futex::wait_for_change(&CLAIMED, 1));
        None
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.store(0, SeqCst);
        sys::futex::wake_all(&CLAIMED);
    }
}

/// Collects, and runs `then` before any other thread goes on, telling it `true`.
/// If another thread has collected in the meantime, `then` first gets a chance without, and is told `false`.
pub(super) fn collect_then<R>(
    thread: &mut Thread,
    kind: Collection,
    then: impl Fn(&ThreadRecord, bool) -> Option<R>,
) -> Option<R> {
    let seen = COUNT.load(Relaxed);
    let _claim = loop {
        let claim = Claim::take_or_await(thread);
        if COUNT.load(Relaxed) != seen
            && let Some(result) = then(thread, false)
        {
            return Some(result);
        } else if let Some(claim) = claim {
            break claim;
        }
    };
    let threads = safepoint::lock_threads(thread);
    let _span = crate::timeline::span(crate::timeline::Activity::Collecting, format_args!("{kind:?}"));
    let world = safepoint::stop_world(thread, threads);
    let heap = &vm().heap;
    let (started, before, usage) = (Instant::now(), heap.used(), super::statistics::usage());
    world.threads().iter().for_each(|thread| thread.retire_buffer());
    debugging::debugger().inspect(|debugger| debugger.collecting(false));
    monitor::before_collection();
    let mut roots = VmRoots { threads: world.threads(), dead_units: Vec::new() };
    // SAFETY: the world is stopped, and the buffers are retired.
    let kind = unsafe { heap.collect(kind, &mut roots, reference_fields()) };
    monitor::after_collection();
    debugging::debugger().inspect(|debugger| debugger.collecting(true));
    super::statistics::record(kind != Collection::Young, started.elapsed(), usage);
    let number = COUNT.fetch_add(1, Relaxed);
    if kind != Collection::Young {
        METADATA_LIMIT.store(2 * vm().metadata.suspect_size() + FIRST_METADATA_LIMIT, Relaxed);
    }
    if vm().logs_collections.load(Relaxed) {
        let [before, after, size] = [before, heap.used(), heap.committed()].map(|[young, old]| (young + old) >> 20);
        let (name, millis) =
            (if kind == Collection::Young { "Young" } else { "Full" }, started.elapsed().as_secs_f64());
        vm().log("gc", format_args!("GC({number}) Pause {name} {before}M->{after}M({size}M) {:.3}ms", millis * 1e3));
    }
    let result = then(thread, true);
    drop(world);
    if has_pending_references() {
        let _guard = PENDING.0.lock();
        PENDING.1.notify_all();
    }
    result
}

/// Starts the threads that handle references once there is work for them. It may reach a safepoint.
pub(super) fn serve_references(thread: &mut Thread) {
    if has_pending_references() && globals().has_booted.load(Relaxed) {
        thread.start_deferred();
    }
}

/// Collects if so many classes have been defined that some are likely to be dead, or there is no room for another.
pub(crate) fn make_room_for_class(thread: &mut Thread, loader: &Loader, file_size: usize) -> Result<()> {
    if vm().metadata.suspect_size() > METADATA_LIMIT.load(Relaxed) {
        collect(thread, Collection::Full);
    }
    require_room(thread, || match loader.is_boot() {
        true => vm().metadata.has_room(Need::Jdk, file_size),
        false => {
            vm().metadata.has_room(Need::Class, file_size)
                && !vm().heap.is_fixed_nearly_full()
                && !exceeds_metaspace(file_size)
        }
    })?;
    CLASS_FILE_BYTES.fetch_add(file_size, Relaxed);
    Ok(())
}

pub(crate) fn make_room_for_code(thread: &mut Thread, method: &'static Method) -> Result<()> {
    require_room(thread, || method.has_room_for_code())
}

fn require_room(thread: &mut Thread, has_room: impl Fn() -> bool) -> Result<()> {
    if !has_room() {
        collect(thread, Collection::LastResort);
        if !has_room() {
            return Err(exception::out_of_memory(thread, Shortage::Metaspace));
        }
    }
    Ok(())
}

/// The limit is meant for HotSpot's records. Class files are smaller than those, so what fits there fits here.
fn exceeds_metaspace(file_size: usize) -> bool {
    vm().options.max_metaspace.is_some_and(|limit| (CLASS_FILE_BYTES.load(Relaxed) + file_size) as u64 > limit)
}

/// Implements `-XX:ProntoCollectInterval`. Some of the collections are full ones.
#[inline]
pub(crate) fn collect_if_stressed(thread: &mut Thread) {
    static CHANCES: AtomicU32 = AtomicU32::new(0);
    let Some(interval) = vm().options.collect_interval else { return };
    if CHANCES.fetch_add(1, Relaxed).is_multiple_of(interval) && globals().has_mirrors.load(Relaxed) {
        collect(thread, if COUNT.load(Relaxed) % 16 == 15 { Collection::Full } else { Collection::Young });
    }
}

/// Makes the next loop or call take its slow path, where the stress option can collect.
#[inline]
pub(crate) fn request_poll_if_stressed(thread: &ThreadRecord) {
    if vm().options.collect_interval.is_some() {
        thread.head.stack_limit.store(usize::MAX, Relaxed);
    }
}

pub fn has_pending_references() -> bool {
    vm().heap.pending_references.load(Relaxed) != 0
}

pub fn await_pending_references(thread: &mut Thread) {
    thread.blocking(|| PENDING.0.lock().wait_while(&PENDING.1, |_| !has_pending_references()));
}

pub fn take_pending_references<'s>(thread: &Thread<'s>) -> Option<Local<'s>> {
    // SAFETY: the collector keeps the list's head current.
    thread.keep(unsafe { Raw::from_bits(vm().heap.pending_references.swap(0, Relaxed)) })
}
