//! The management interface's numbered counters and switches.

use super::{flags, memory};
use entry_macro::jvm_entry;
use runtime::objects::collection::UNLOADED_CLASSES;
use runtime::objects::statistics::{self, HISTORY};
use runtime::thread::doorway::{Env, Handle};
use runtime::thread::lifecycle::{MOST_THREADS, STARTED_THREADS};
use runtime::thread::{TIMES_DELAYS, safepoint};
use runtime::{Local, Result, Thread, globals, known, vm};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const LOADED_CLASSES: i32 = 1;
const UNLOADED: i32 = 2;
const STARTED: i32 = 3;
const LIVE_THREADS: i32 = 4;
const PEAK_THREADS: i32 = 5;
const DAEMON_THREADS: i32 = 6;
const START_TIME: i32 = 7;
const COLLECTION_TIME: i32 = 9;
const COLLECTION_COUNT: i32 = 10;
const UPTIME: i32 = 11;
const FLAG_COUNT: i32 = 104;
const INTERNAL_THREADS: i32 = 109;
const PROCESS_ID: i32 = 201;
const COLLECTION_EXTRAS: i32 = 401;

const VERBOSE_COLLECTIONS: i32 = 21;
const VERBOSE_CLASSES: i32 = 22;
const CONTENTION_MONITORING: i32 = 23;
const PROCESSOR_TIME: i32 = 24;

const RESET_PEAK_THREADS: i32 = 801;
const RESET_CONTENTION_TIMES: i32 = 803;
const RESET_PEAK_USAGE: i32 = 805;

/// Both are always measured, and the class library withholds what is switched off.
static SHOWS_PROCESSOR_TIME: AtomicBool = AtomicBool::new(true);
static SHOWS_ALLOCATION: AtomicBool = AtomicBool::new(true);

/// -1 stands for a counter of HotSpot's own machinery.
#[jvm_entry]
pub(super) fn number<'s>(thread: &mut Thread, collector: Option<Local<'s>>, attribute: i32) -> Result<i64> {
    Ok(match (attribute, collector) {
        (LOADED_CLASSES, _) => globals().class_count.load(Relaxed) as i64,
        (UNLOADED, _) => UNLOADED_CLASSES.load(Relaxed) as i64,
        (LIVE_THREADS, _) => thread.all_threads().len() as i64,
        (STARTED | PEAK_THREADS, _) => {
            thread.start_deferred();
            (if attribute == STARTED { &STARTED_THREADS } else { &MOST_THREADS }).load(Relaxed) as i64
        }
        (DAEMON_THREADS, _) => {
            let objects = thread.all_threads();
            let holders = objects.iter().filter_map(|object| object.raw(thread).reference(known::thread::HOLDER));
            holders.filter(|holder| holder.get(known::thread_holder::DAEMON) != 0).count() as i64
        }
        (START_TIME, _) => vm().started_at.as_millis() as i64,
        (UPTIME, _) => (sys::time::monotonic() - vm().started).as_millis() as i64,
        (COLLECTION_TIME, Some(bean)) => {
            vm().heap.totals()[memory::manager_index(thread, bean)?].time.as_millis() as i64
        }
        (COLLECTION_COUNT, Some(bean)) => vm().heap.totals()[memory::manager_index(thread, bean)?].count as i64,
        (COLLECTION_EXTRAS, _) => 1,
        (FLAG_COUNT, _) => flags::all().len() as i64,
        (INTERNAL_THREADS, _) => 0,
        (PROCESS_ID, _) => std::process::id().into(),
        _ => -1,
    })
}

/// Whether the program has switched a log itself, and expects to read that back wherever the lines go.
static HAS_SET_LOG: AtomicBool = AtomicBool::new(false);

fn switch_named(attribute: i32) -> &'static AtomicBool {
    match attribute {
        VERBOSE_COLLECTIONS => &vm().logs_collections,
        VERBOSE_CLASSES => &vm().logs_classes,
        CONTENTION_MONITORING => &TIMES_DELAYS,
        PROCESSOR_TIME => &SHOWS_PROCESSOR_TIME,
        _ => &SHOWS_ALLOCATION,
    }
}

pub(super) extern "C" fn switch(_: Env, attribute: i32) -> bool {
    // Being verbose means writing to standard output.
    let is_log = matches!(attribute, VERBOSE_COLLECTIONS | VERBOSE_CLASSES);
    let is_diverted = || (vm().options.log.file.is_some() || vm().options.log.to_stderr) && !HAS_SET_LOG.load(Relaxed);
    switch_named(attribute).load(Relaxed) && !(is_log && is_diverted())
}

pub(super) extern "C" fn set_switch(_: Env, attribute: i32, is_on: u8) -> bool {
    HAS_SET_LOG.fetch_or(matches!(attribute, VERBOSE_COLLECTIONS | VERBOSE_CLASSES), Relaxed);
    switch_named(attribute).swap(is_on != 0, Relaxed)
}

/// `subject` is a `jvalue`.
#[jvm_entry]
pub(super) fn reset(thread: &mut Thread, subject: Handle, statistic: i32) -> Result<bool> {
    match statistic {
        RESET_PEAK_THREADS => MOST_THREADS.store(thread.all_threads().len() as u64, Relaxed),
        RESET_CONTENTION_TIMES => {
            let threads = safepoint::lock_threads(thread);
            let chosen = threads.iter().filter(|other| subject == 0 || other.head.lock_id.get() == subject as u64);
            chosen.flat_map(|other| &other.delays).for_each(|delays| delays.clear_time());
        }
        RESET_PEAK_USAGE => {
            // SAFETY: for this statistic the value is a reference.
            if let Some(pool) = unsafe { thread.import(subject) } {
                let index = memory::pool_index(thread, pool)?;
                HISTORY.lock().peaks[index] = statistics::usage()[index];
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}
