//! The functions about the monitors of Java objects.

use super::calls::*;
use super::errors::*;
use super::frames;
use super::threads::Target;
use runtime::execution::backtrace;
use runtime::thread::doorway::Handle;
use runtime::thread::snapshot::{self, Obstacle, Snapshot};

fn snapshot_of(call: &mut Call, target: Target) -> Outcome<Snapshot<'static>> {
    snapshot::take(call, &[Some(target.object)], usize::MAX, false).pop().flatten().ok_or(THREAD_NOT_ALIVE)
}

/// Each monitor once, with its newest frame's index in the trace. A thread that waits has released the monitor.
fn held(call: &Call, snapshot: &Snapshot<'static>) -> Vec<(Handle, Option<usize>)> {
    let monitors = &snapshot.monitors;
    let is_first = |index: usize| monitors[..index].iter().all(|it| it.0.raw(call) != monitors[index].0.raw(call));
    let firsts = (0..monitors.len()).filter(|&index| is_first(index)).map(|index| monitors[index]);
    firsts.map(|(object, index)| (call.export(Some(object.raw(call))), index)).collect()
}

pub fn owned(call: &mut Call, target: Target, count: Out<i32>, result: Out<*mut Handle>) -> Outcome {
    let snapshot = snapshot_of(call, target)?;
    give_list(count, result, &held(call, &snapshot).iter().map(|it| it.0).collect::<Vec<_>>())
}

/// A `jvmtiMonitorStackDepthInfo`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MonitorDepth(Handle, i32);

pub fn owned_with_depths(call: &mut Call, target: Target, count: Out<i32>, result: Out<*mut MonitorDepth>) -> Outcome {
    let snapshot = snapshot_of(call, target)?;
    // Agents also see the frames that a trace leaves out.
    let depths: Vec<_> = frames::inspect(call, target, |_, frames| {
        Ok((0..).zip(frames).filter(|(_, frame)| !backtrace::is_hidden(frame.method())).map(|it| it.0).collect())
    })?;
    let depth = |index: Option<usize>| index.and_then(|index| depths.get(index)).copied().unwrap_or(-1);
    let monitors = held(call, &snapshot).into_iter().map(|(handle, index)| MonitorDepth(handle, depth(index)));
    give_list(count, result, &monitors.collect::<Vec<_>>())
}

pub fn contended(call: &mut Call, target: Target, result: Out<Handle>) -> Outcome {
    let blocker = snapshot_of(call, target)?.blocker.filter(|blocker| blocker.obstacle == Obstacle::Entering);
    result.give(call.export(blocker.map(|blocker| blocker.object.raw(call))))
}

/// A `jvmtiMonitorUsage`.
#[repr(C)]
pub struct Usage {
    owner: Handle,
    entries: i32,
    entering_count: i32,
    entering: *mut Handle,
    waiting_count: i32,
    waiting: *mut Handle,
}

/// It covers only platform threads, as the specification says.
pub fn usage(call: &mut Call, object: Object, result: Out<Usage>) -> Outcome {
    let snapshots = snapshot::take_all(call, usize::MAX, false);
    let object = object.raw(call);
    let entries = |snapshot: &Snapshot| snapshot.monitors.iter().filter(|it| it.0.raw(call) == object).count();
    let owner = snapshots.iter().find(|snapshot| entries(snapshot) > 0);
    let [entering, waiting] = [Obstacle::Entering, Obstacle::Waiting].map(|obstacle| {
        let is_held_up =
            |it: &&Snapshot| it.blocker.is_some_and(|it| it.obstacle == obstacle && it.object.raw(call) == object);
        snapshots.iter().filter(is_held_up).map(|it| call.export(Some(it.thread.raw(call)))).collect::<Vec<_>>()
    });
    result.give(Usage {
        owner: call.export(owner.map(|owner| owner.thread.raw(call))),
        entries: owner.map_or(0, entries) as i32,
        entering_count: entering.len() as i32,
        entering: hand_over(&entering)?,
        waiting_count: waiting.len() as i32,
        waiting: hand_over(&waiting)?,
    })
}
