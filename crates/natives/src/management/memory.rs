//! The memory pools and their managers.

use crate::NamedFields;
use entry_macro::jvm_entry;
use runtime::locks::{Mutex, Rank};
use runtime::metadata::Area;
use runtime::objects::global::Global;
use runtime::objects::statistics::{self, HISTORY, POOLS, Report, Usage};
use runtime::thread::doorway::Handle;
use runtime::{Local, Raw, Result, Thread, Value, errors, vm};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::ops::Range;

const POOL_NAMES: [&str; POOLS] = ["Pronto Eden Space", "Pronto Old Gen", "Metaspace", "CodeCache"];
const NURSERY: usize = 0;
const HEAP_POOLS: Range<usize> = 0..2;
/// Each with its pools. The two collectors come first.
pub(super) const MANAGERS: [(&str, Range<usize>); 4] =
    [("Pronto Young", 0..1), ("Pronto Full", HEAP_POOLS), ("Metaspace Manager", 2..3), ("CodeCacheManager", 3..4)];
const HELPER: &str = "sun/management/ManagementFactoryHelper";

/// The beans that have been made, by name.
static BEANS: Mutex<BTreeMap<&str, Global>> = Mutex::new(Rank::Strings, BTreeMap::new());

thread_local! {
    /// The collection that this thread is telling listeners of, which may no longer be the latest.
    pub(super) static ANNOUNCED: Cell<Option<Report>> = const { Cell::new(None) };
}

fn bean<'s>(
    thread: &mut Thread<'s>,
    name: &'static str,
    create: impl FnOnce(&mut Thread<'s>, Value<'s>) -> Result<Value<'s>>,
) -> Result<Option<Local<'s>>> {
    if !BEANS.lock().contains_key(name) {
        let text = thread.new_string(name)?;
        if let Some(made) = create(thread, text.into())?.object() {
            BEANS.lock().entry(name).or_insert_with(|| Global::new(made.raw(thread)));
        }
    }
    Ok(BEANS.lock().get(name).map(|bean| thread.local(bean.raw(thread))))
}

fn pool<'s>(thread: &mut Thread<'s>, index: usize) -> Result<Option<Local<'s>>> {
    bean(thread, POOL_NAMES[index], |thread, name| {
        // -1 says that the pool has no such threshold.
        let [usage, collected] = [index != NURSERY, HEAP_POOLS.contains(&index)].map(|has| i64::from(has) - 1);
        let (helper, arguments) =
            (thread.boot_class(HELPER)?, [name, HEAP_POOLS.contains(&index).into(), usage.into(), collected.into()]);
        thread.call_static(
            helper,
            "createMemoryPool",
            "(Ljava/lang/String;ZJJ)Ljava/lang/management/MemoryPoolMXBean;",
            &arguments,
        )
    })
}

pub(super) fn manager<'s>(thread: &mut Thread<'s>, index: usize) -> Result<Option<Local<'s>>> {
    bean(thread, MANAGERS[index].0, |thread, name| {
        let helper = thread.boot_class(HELPER)?;
        if !HEAP_POOLS.contains(&index) {
            let descriptor = "(Ljava/lang/String;)Ljava/lang/management/MemoryManagerMXBean;";
            return thread.call_static(helper, "createMemoryManager", descriptor, &[name]);
        }
        // The richer bean is in a module that may be absent.
        let richer =
            runtime::Loader::boot().try_load(thread, b"com/sun/management/internal/GarbageCollectorExtImpl")?;
        let descriptor = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;";
        thread.call_static(richer.unwrap_or(helper), "createGarbageCollector", descriptor, &[name, Value::NULL])
    })
}

fn index_among(thread: &mut Thread, bean: Local, names: &[&str]) -> Result<usize> {
    let name = bean.raw(thread).object_in("name").map(Raw::to_text).unwrap_or_default();
    let index = names.iter().position(|known| *known == name);
    index.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, format!("{name} is no bean of this VM")))
}

pub(super) fn pool_index(thread: &mut Thread, pool: Local) -> Result<usize> {
    index_among(thread, pool, &POOL_NAMES)
}

pub(super) fn manager_index(thread: &mut Thread, manager: Local) -> Result<usize> {
    index_among(thread, manager, &MANAGERS.map(|(name, _)| name))
}

/// Those of one manager, or all.
#[jvm_entry]
pub(super) fn pools<'s>(thread: &mut Thread<'s>, of: Option<Local<'s>>) -> Result<Local<'s>> {
    let indices = of.map(|of| manager_index(thread, of)).transpose()?.map_or(0..POOLS, |of| MANAGERS[of].1.clone());
    let class = thread.boot_class("java/lang/management/MemoryPoolMXBean")?;
    thread.array_of(class, indices, pool)
}

/// Those of one pool, or all.
#[jvm_entry]
pub(super) fn managers<'s>(thread: &mut Thread<'s>, of: Option<Local<'s>>) -> Result<Local<'s>> {
    let pool = of.map(|of| pool_index(thread, of)).transpose()?;
    let indices = (0..MANAGERS.len()).filter(|&index| pool.is_none_or(|pool| MANAGERS[index].1.contains(&pool)));
    let class = thread.boot_class("java/lang/management/MemoryManagerMXBean")?;
    thread.array_of(class, indices.collect::<Vec<_>>(), manager)
}

/// Makes the `MemoryUsage` of a range of pools.
pub(super) fn describe<'s>(thread: &mut Thread<'s>, pools: Range<usize>, all: &[Usage; POOLS]) -> Result<Local<'s>> {
    let sum = |part: fn(&Usage) -> usize| all[pools.clone()].iter().map(part).sum::<usize>() as i64;
    let (used, committed) = (sum(|usage| usage.used), sum(|usage| usage.committed));
    // The old space can grow to the whole heap, so the nursery has no limit of its own.
    let (initial, limit) = match (pools.start, pools.end) {
        (_, 2) => (vm().options.initial_heap.unwrap_or(0) as i64, committed.max(vm().heap.max_size() as i64)),
        (3, _) => (0, Area::Code.capacity() as i64),
        _ => (0, -1),
    };
    thread.new_object(
        "java/lang/management/MemoryUsage",
        "(JJJJ)V",
        &[initial, used, committed, limit].map(Value::from),
    )
}

fn describe_pool<'s>(thread: &mut Thread<'s>, pool: Local, all: &[Usage; POOLS]) -> Result<Local<'s>> {
    let index = pool_index(thread, pool)?;
    describe(thread, index..index + 1, all)
}

/// The usage now. Whoever has seen it expects no lower peak.
fn observe() -> [Usage; POOLS] {
    let now = statistics::usage();
    HISTORY.lock().raise_peaks(&now);
    now
}

#[jvm_entry]
pub(super) fn total_usage<'s>(thread: &mut Thread<'s>, of_heap: bool) -> Result<Local<'s>> {
    describe(thread, if of_heap { HEAP_POOLS } else { HEAP_POOLS.end..POOLS }, &observe())
}

#[jvm_entry]
pub(super) fn pool_usage<'s>(thread: &mut Thread<'s>, pool: Local<'s>) -> Result<Local<'s>> {
    describe_pool(thread, pool, &observe())
}

#[jvm_entry]
pub(super) fn peak_usage<'s>(thread: &mut Thread<'s>, pool: Local<'s>) -> Result<Local<'s>> {
    observe();
    let peaks = HISTORY.lock().peaks;
    describe_pool(thread, pool, &peaks)
}

/// The usage after the latest collection of the pool, if it is collected.
#[jvm_entry]
pub(super) fn collected_usage<'s>(thread: &mut Thread<'s>, pool: Local<'s>) -> Result<Option<Local<'s>>> {
    let index = pool_index(thread, pool)?;
    let reports = HISTORY.lock().latest.into_iter().flatten().filter(|report| report.is_full || index == NURSERY);
    let usage = reports.max_by_key(|report| report.times[1]).map(|report| report.after).unwrap_or_default();
    HEAP_POOLS.contains(&index).then(|| describe(thread, index..index + 1, &usage)).transpose()
}

/// A `jmmExtAttributeInfo`.
#[repr(C)]
pub(super) struct Extra {
    name: *const c_char,
    sort: u8,
    description: *const c_char,
}

/// The class library insists on one item of the VM's own in each `GcInfo`.
pub(super) extern "C" fn describe_extras(_: Handle, _: Handle, first: &mut Extra) -> i32 {
    *first =
        Extra { name: c"Explicit".as_ptr(), sort: b'Z', description: c"Whether the program asked for it".as_ptr() };
    1
}

/// A `jmmGCStat`.
#[repr(C)]
pub(super) struct Collection {
    number: u64,
    times: [u64; 2],
    usages: [Handle; 2],
    extras_size: i32,
    extras: *mut u64,
    extra_count: i32,
}

#[jvm_entry]
pub(super) fn latest_collection<'s>(thread: &mut Thread, collector: Local<'s>, result: *mut Collection) -> Result<()> {
    let index = manager_index(thread, collector)?;
    // SAFETY: the library passes a record with two arrays, and with room for the one extra item.
    let (result, arrays) = unsafe { (&mut *result, (*result).usages.map(|handle| thread.import(handle))) };
    result.number = 0;
    let Some(report) = ANNOUNCED.take().or_else(|| HISTORY.lock().latest[index]) else { return Ok(()) };
    for (array, all) in arrays.into_iter().flatten().zip([report.before, report.after]) {
        for pool in 0..POOLS {
            let usage = describe(thread, pool..pool + 1, &all)?;
            array.raw(thread).set_element(pool, Some(usage.raw(thread)));
        }
    }
    (result.number, result.times, result.extra_count) =
        (report.number, report.times.map(|time| time.as_millis() as u64), 1);
    // SAFETY: as above.
    unsafe { result.extras.write(report.is_explicit.into()) };
    Ok(())
}
