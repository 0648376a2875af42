//! The thread that tells listeners of collections, and of pools that have crossed their thresholds.

use super::memory::{self, ANNOUNCED, MANAGERS};
use entry_macro::jvm_entry;
use runtime::locks::{Mutex, Rank};
use runtime::objects::global::Global;
use runtime::objects::statistics::{self, COLLECTED, HISTORY, POOLS, Report, Usage};
use runtime::thread::doorway::enter_unscoped;
use runtime::{Local, Result, Thread, errors, vm};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// The interface numbers the upper and lower threshold of a pool's usage, and then those after a collection.
const FIRST_THRESHOLD: i32 = 901;
/// Pools also grow between collections.
const POLLING_INTERVAL: Duration = Duration::from_millis(100);
const STACK_SIZE: usize = 1 << 20;

struct Gauge {
    sensor: Option<Global>,
    /// The upper and the lower one. They are off while 0.
    thresholds: [usize; 2],
    is_triggered: bool,
}

/// For each pool, that of its usage at any time and that of its usage after a collection.
static GAUGES: Mutex<[[Gauge; 2]; POOLS]> = Mutex::new(
    Rank::Strings,
    [const { [const { Gauge { sensor: None, thresholds: [0; 2], is_triggered: false } }; 2] }; POOLS],
);
static ANNOUNCES: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

#[jvm_entry]
pub(super) fn set_sensor<'s>(thread: &mut Thread, pool: Local<'s>, threshold: i32, sensor: Local<'s>) -> Result<()> {
    let pool = memory::pool_index(thread, pool)?;
    GAUGES.lock()[pool][(threshold - FIRST_THRESHOLD) as usize / 2].sensor = Some(Global::new(sensor.raw(thread)));
    Ok(())
}

/// Returns the earlier value.
#[jvm_entry]
pub(super) fn set_threshold<'s>(thread: &mut Thread, pool: Local<'s>, threshold: i32, size: i64) -> Result<usize> {
    let (pool, which) = (memory::pool_index(thread, pool)?, (threshold - FIRST_THRESHOLD) as usize);
    let size = usize::try_from(size).map_err(|_| thread.throw(errors::ILLEGAL_ARGUMENT, "Invalid threshold value"))?;
    let earlier = std::mem::replace(&mut GAUGES.lock()[pool][which / 2].thresholds[which % 2], size);
    start();
    Ok(earlier)
}

#[jvm_entry]
pub(super) fn announce_collections<'s>(thread: &mut Thread, collector: Local<'s>, is_on: bool) -> Result<()> {
    ANNOUNCES[memory::manager_index(thread, collector)?].store(is_on, Relaxed);
    start();
    Ok(())
}

fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        HISTORY.lock().unread = Some(Default::default());
        // Without the thread, listeners hear nothing.
        _ = sys::thread::spawn(STACK_SIZE, Box::new(serve));
    });
    COLLECTED.set();
}

fn serve() {
    let Some(record) = jni::invocation::attach_service("Notification Thread") else { return };
    loop {
        let is_polling = GAUGES.lock().iter().any(|[usage, _]| usage.thresholds[0] != 0);
        COLLECTED.wait(is_polling.then_some(POLLING_INTERVAL));
        let reports = HISTORY.lock().unread.replace(Default::default()).unwrap_or_default();
        for report in reports.into_iter().map(Some).chain([None]) {
            // SAFETY: the record is this thread's. What a listener throws has nowhere to go.
            unsafe {
                enter_unscoped(record, |thread| {
                    thread.scope(|thread| deliver(thread, report).map_err(|_| thread.take_exception()).is_ok())
                })
            };
        }
    }
}

/// Tells of a collection, or without one of the usage now.
fn deliver(thread: &mut Thread, report: Option<Report>) -> Result<()> {
    let usage = report.map_or_else(statistics::usage, |report| report.after);
    (0..POOLS).try_for_each(|pool| check(thread, pool, false, &usage))?;
    let Some(report) = report else { return Ok(()) };
    let (index, (name, pools)) = (usize::from(report.is_full), MANAGERS[usize::from(report.is_full)].clone());
    pools.into_iter().try_for_each(|pool| check(thread, pool, true, &usage))?;
    let Some(bean) = memory::manager(thread, index)?.filter(|_| ANNOUNCES[index].load(Relaxed)) else { return Ok(()) };
    ANNOUNCED.set(Some(report));
    let info = thread.call_method(bean, "getLastGcInfo", "()Lcom/sun/management/GcInfo;", &[])?;
    let action = if report.is_full { "end of major GC" } else { "end of minor GC" };
    let cause = if report.is_explicit { "System.gc()" } else { "Allocation Failure" };
    let time = (vm().started_at + report.times[1]).as_millis() as i64;
    let arguments = [
        time.into(),
        thread.new_string(name)?.into(),
        thread.new_string(action)?.into(),
        thread.new_string(cause)?.into(),
        info,
    ];
    let descriptor = "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V";
    thread.call_method(bean, "createGCNotification", descriptor, &arguments).map(drop)
}

/// A usage sensor fires when its threshold is crossed, and a collection sensor after each collection above it.
fn check(thread: &mut Thread, pool: usize, is_collected: bool, usage: &[Usage; POOLS]) -> Result<()> {
    let (sensor, is_triggered) = {
        let gauge = &mut GAUGES.lock()[pool][usize::from(is_collected)];
        let ([upper, lower], used) = (gauge.thresholds, usage[pool].used);
        let is_above = upper != 0 && used >= upper;
        let fires = is_above && (is_collected || !gauge.is_triggered);
        let clears = gauge.is_triggered && !is_above && (upper == 0 || used < lower);
        let Some(sensor) = gauge.sensor.as_ref().filter(|_| fires || clears) else { return Ok(()) };
        gauge.is_triggered = fires;
        (thread.local(sensor.raw(thread)), fires)
    };
    if !is_triggered {
        return thread.call_method(sensor, "clear", "()V", &[]).map(drop);
    }
    let arguments = [1.into(), memory::describe(thread, pool..pool + 1, usage)?.into()];
    thread.call_method(sensor, "trigger", "(ILjava/lang/management/MemoryUsage;)V", &arguments).map(drop)
}
