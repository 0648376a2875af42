//! The table through which the JDK's `libmanagement` serves the platform MBeans.

mod attributes;
pub mod flags;
pub mod heap_dump;
mod memory;
mod notifications;
pub mod thread_dump;
mod threads;

use entry_macro::jvm_entry;
use runtime::thread::doorway::Env;
use runtime::{Local, Result, Thread};

/// Low-memory detection, contention, own and others' processor time, monitors, synchronizers and allocated bytes.
/// Compilation time and diagnostic commands are left out.
const OPTIONAL_FEATURES: u32 = 0b0_1111_1101;

struct Table([*const (); 40]);

// SAFETY: the entries point to code.
unsafe impl Sync for Table {}

macro_rules! table {
    ($($function:expr),* $(,)?) => { Table([$($function as *const ()),*]) };
}

/// All entries but the one whose place depends on the release.
static TABLE: Table = table![
    unused,
    unused,
    version,
    optional_features,
    threads::fill_infos,
    memory::pools,
    memory::managers,
    memory::pool_usage,
    memory::peak_usage,
    threads::allocated,
    threads::fill_allocated,
    memory::total_usage,
    attributes::number,
    attributes::switch,
    attributes::set_switch,
    unused,
    threads::monitor_deadlocks,
    unused,
    flags::names,
    flags::describe,
    crate::nothing,
    attributes::reset,
    notifications::set_sensor,
    notifications::set_threshold,
    memory::collected_usage,
    memory::describe_extras,
    memory::latest_collection,
    threads::processor_time,
    threads::fill_processor_times,
    dump_heap,
    threads::deadlocks,
    flags::set,
    unused,
    threads::dump,
    notifications::announce_collections,
    unused,
    unused,
    unused,
    unused,
    unused,
];

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(wanted: i32) -> *const usize {
    static WHOLE: std::sync::OnceLock<Vec<usize>> = std::sync::OnceLock::new();
    let whole = WHOLE.get_or_init(|| {
        let (mut entries, place) = (TABLE.0.map(<*const ()>::addr).to_vec(), runtime::dialect().total_allocation_entry);
        let replaced = place..place + usize::from(entries[place] == unused as *const () as usize);
        entries.splice(replaced, [threads::total_allocated as *const () as usize]);
        entries
    });
    if wanted == version() { whole.as_ptr() } else { std::ptr::null() }
}

extern "C" fn version() -> i32 {
    runtime::dialect().management_version
}

extern "C" fn optional_features(_: Env, features: &mut u32) -> i32 {
    *features = OPTIONAL_FEATURES;
    0
}

/// Stands for the entries that the JDK does not call, or only for a feature that is reported as missing.
#[jvm_entry]
fn unused(thread: &mut Thread) -> Result<usize> {
    Err(thread.throw_unsupported("this function of the management interface"))
}

#[jvm_entry]
fn dump_heap<'s>(thread: &mut Thread, path: Local<'s>, only_live: bool) -> Result<i32> {
    let path = path.raw(thread).to_text();
    heap_dump::write(thread, path.as_ref(), only_live)
        .map(|_| 0)
        .map_err(|error| thread.throw("java/io/IOException", error))
}
