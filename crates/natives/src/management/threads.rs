//! `ThreadMXBean`. It knows only platform threads.

use classfile::Kind;
use entry_macro::jvm_entry;
use runtime::execution::backtrace;
use runtime::thread::lifecycle::{self, ALLOCATED_BY_ENDED};
use runtime::thread::snapshot::{self, Snapshot};
use runtime::thread::{TIMES_DELAYS, ThreadRecord, safepoint};
use runtime::{Class, Local, Result, Thread, Value, errors, known};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const INFO: &str = "java/lang/management/ThreadInfo";
const IN_NATIVE: i32 = 0x40_0000;

fn with_ids<'s>(thread: &mut Thread<'s>, ids: &[i64]) -> Result<Vec<Option<Local<'s>>>> {
    if ids.iter().any(|&id| id <= 0) {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Invalid thread ID entry"));
    }
    let all = thread.all_threads();
    let by_id: std::collections::HashMap<_, _> =
        all.into_iter().map(|it| (it.raw(thread).get(known::thread::ID), it)).collect();
    Ok(ids.iter().map(|&id| by_id.get(&(id as u64)).copied()).collect())
}

fn info<'s>(thread: &mut Thread<'s>, snapshot: &Snapshot, with_monitors: bool) -> Result<Local<'s>> {
    let monitors = if with_monitors { &snapshot.monitors[..] } else { &[] };
    let objects = known::object::CLASS.loaded();
    let locked =
        thread.array_of_locals(objects, &monitors.iter().map(|&(object, _)| Some(object)).collect::<Vec<_>>())?;
    let synchronizers =
        thread.array_of_locals(objects, &snapshot.synchronizers.iter().copied().map(Some).collect::<Vec<_>>())?;
    let depths = thread.new_array(Class::primitive(Kind::Int).array_class(), monitors.len())?;
    depths
        .raw(thread)
        .set_elements(0, &monitors.iter().map(|(_, depth)| depth.map_or(-1, |it| it as i32)).collect::<Vec<_>>());
    let mut arguments: Vec<Value> = vec![
        snapshot.thread.into(),
        (snapshot.status | if snapshot.is_in_native { IN_NATIVE } else { 0 }).into(),
        snapshot.blocker.map(|blocker| blocker.object).into(),
        snapshot.blocker.and_then(|blocker| blocker.owner).into(),
    ];
    for (count, time) in snapshot.delays {
        arguments.extend(
            [count as i64, if TIMES_DELAYS.load(Relaxed) { time.as_millis() as i64 } else { -1 }].map(Value::from),
        );
    }
    arguments.extend([backtrace::elements(thread, &snapshot.trace)?, locked, depths, synchronizers].map(Value::from));
    let descriptor = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
                      [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    thread.new_object(INFO, descriptor, &arguments)
}

fn infos<'s>(
    thread: &mut Thread<'s>,
    ids: Option<Local>,
    depth: i32,
    with_monitors: bool,
    with_synchronizers: bool,
) -> Result<Local<'s>> {
    let depth = usize::try_from(depth).unwrap_or(usize::MAX);
    let snapshots = match thread.raw(ids).map(|ids| ids.elements::<i64>().to_vec()) {
        Some(ids) => {
            with_ids(thread, &ids).map(|objects| snapshot::take(thread, &objects, depth, with_synchronizers))?
        }
        None => snapshot::take_all(thread, depth, with_synchronizers).into_iter().map(Some).collect(),
    };
    let class = thread.boot_class(INFO)?;
    thread.array_of(class, &snapshots, |thread, snapshot| {
        snapshot.as_ref().map(|it| info(thread, it, with_monitors)).transpose()
    })
}

#[jvm_entry]
pub(super) fn dump<'s>(
    thread: &mut Thread<'s>,
    ids: Option<Local<'s>>,
    with_monitors: bool,
    with_synchronizers: bool,
    depth: i32,
) -> Result<Local<'s>> {
    infos(thread, ids, depth, with_monitors, with_synchronizers)
}

#[jvm_entry]
pub(super) fn fill_infos<'s>(thread: &mut Thread, ids: Local<'s>, depth: i32, target: Local<'s>) -> Result<i32> {
    let made = infos(thread, Some(ids), depth, false, false)?;
    made.raw(thread).references().enumerate().for_each(|(index, info)| target.raw(thread).set_element(index, info));
    Ok(0)
}

fn deadlocked<'s>(thread: &mut Thread<'s>, monitors_only: bool) -> Result<Option<Local<'s>>> {
    let snapshots = snapshot::take_all(thread, 0, false);
    let stuck: Vec<_> =
        snapshot::deadlocks(thread, &snapshots, monitors_only).concat().iter().map(|it| Some(it.thread)).collect();
    (!stuck.is_empty()).then(|| thread.array_of_locals(known::thread::CLASS.loaded(), &stuck)).transpose()
}

#[jvm_entry]
pub(super) fn monitor_deadlocks<'s>(thread: &mut Thread<'s>) -> Result<Option<Local<'s>>> {
    deadlocked(thread, true)
}

#[jvm_entry]
pub(super) fn deadlocks<'s>(thread: &mut Thread<'s>, monitors_only: bool) -> Result<Option<Local<'s>>> {
    deadlocked(thread, monitors_only)
}

/// Measures the thread with this id, or for 0 the current one. The answer is -1 for a thread that is not alive.
fn measure(thread: &mut Thread, id: i64, measure: impl Fn(&ThreadRecord) -> i64) -> Result<i64> {
    if id == 0 {
        return Ok(if thread.object() == thread.carrier() { measure(thread) } else { -1 });
    }
    let object = with_ids(thread, &[id])?[0];
    Ok(thread.raw(object).and_then(lifecycle::running_record).map_or(-1, measure))
}

fn measure_each(thread: &mut Thread, ids: Local, results: Local, measure: impl Fn(&ThreadRecord) -> i64) -> Result<()> {
    let ids = ids.raw(thread).elements::<i64>().to_vec();
    for (index, object) in with_ids(thread, &ids)?.into_iter().enumerate() {
        if let Some(record) = thread.raw(object).and_then(lifecycle::running_record) {
            results.raw(thread).set_elements(index, &[measure(record)]);
        }
    }
    Ok(())
}

#[jvm_entry]
pub(super) fn processor_time(thread: &mut Thread, id: i64, with_system: bool) -> Result<i64> {
    measure(thread, id, |record| record.processor_time(!with_system).as_nanos() as i64)
}

#[jvm_entry]
pub(super) fn fill_processor_times<'s>(
    thread: &mut Thread,
    ids: Local<'s>,
    times: Local<'s>,
    with_system: bool,
) -> Result<()> {
    measure_each(thread, ids, times, |record| record.processor_time(!with_system).as_nanos() as i64)
}

/// The other thread may be allocating, which makes the answer off by at most its buffer.
fn bytes(record: &ThreadRecord) -> i64 {
    // SAFETY: the words are aligned, and any value will do.
    let [top, end] =
        [&record.head.allocation_top, &record.head.allocation_end].map(|it| unsafe { it.as_ptr().read_volatile() });
    let unused = Some(end.wrapping_sub(top)).filter(|&unused| unused <= record.buffer_size.get());
    record.allocated.load(Relaxed).saturating_sub(unused.unwrap_or(0) as u64) as i64
}

#[jvm_entry]
pub(super) fn allocated(thread: &mut Thread, id: i64) -> Result<i64> {
    measure(thread, id, bytes)
}

#[jvm_entry]
pub(super) fn fill_allocated<'s>(thread: &mut Thread, ids: Local<'s>, sizes: Local<'s>) -> Result<()> {
    measure_each(thread, ids, sizes, bytes)
}

/// It never goes down.
#[jvm_entry]
pub(super) fn total_allocated(thread: &mut Thread) -> u64 {
    static HIGHEST: AtomicU64 = AtomicU64::new(0);
    let threads = safepoint::lock_threads(thread);
    let total = ALLOCATED_BY_ENDED.load(Relaxed) + threads.iter().map(|record| bytes(record) as u64).sum::<u64>();
    HIGHEST.fetch_max(total, Relaxed).max(total)
}
