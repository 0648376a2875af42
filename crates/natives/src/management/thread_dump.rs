//! The text of a thread dump, in the format that tools for HotSpot's dumps read.

use runtime::execution::backtrace::Entry;
use runtime::thread::snapshot::{self, Obstacle, Snapshot};
use runtime::thread::{Status, lifecycle};
use runtime::{Class, Local, Raw, Thread, known, text, vm};
use std::sync::atomic::Ordering::Relaxed;

/// Each status with what the thread's first line says, and its `Thread.State`.
const STATES: [(Status, &str, &str); 6] = [
    (Status::Sleeping, "waiting on condition", "TIMED_WAITING (sleeping)"),
    (Status::Waiting, "in Object.wait()", "WAITING (on object monitor)"),
    (Status::TimedWaiting, "in Object.wait()", "TIMED_WAITING (on object monitor)"),
    (Status::Parked, "waiting on condition", "WAITING (parking)"),
    (Status::TimedParked, "waiting on condition", "TIMED_WAITING (parking)"),
    (Status::Blocked, "waiting for monitor entry", "BLOCKED (on object monitor)"),
];

fn name(thread: &Thread, object: Local) -> String {
    object.raw(thread).reference(known::thread::NAME).map(Raw::to_text).unwrap_or_default()
}

fn lock(thread: &Thread, object: Local) -> String {
    let object = object.raw(thread);
    let mirrored = known::class::CLASS.is(object.class()).then(|| format!(" for {}", object.mirrored()));
    format!("<{:#018x}> (a {}{})", object.address(), object.class(), mirrored.unwrap_or_default())
}

/// A frame as a stack trace shows it, but with the module inside the parentheses.
fn frame(entry: Entry) -> String {
    let module = entry.method().class().module();
    let version = module.version().map(|version| format!("@{}", text(version))).unwrap_or_default();
    let opening = module.name.map(|name| format!("({}{version}/", text(name)));
    format!("\tat {}\n", entry.to_string().replacen('(', opening.as_deref().unwrap_or("("), 1))
}

fn awaited_class(thread: &Thread, snapshot: &Snapshot) -> Option<&'static Class> {
    Class::awaited_by(snapshot.thread.raw(thread).get(known::thread::ID))
}

fn stack(thread: &Thread, snapshot: &Snapshot) -> String {
    let mut lines = String::new();
    for (depth, &entry) in snapshot.trace.iter().enumerate() {
        lines += &frame(entry);
        if let Some(blocker) = snapshot.blocker.filter(|_| depth == 0) {
            let action = match blocker.obstacle {
                Obstacle::Parked => "parking to wait for ",
                Obstacle::Entering => "waiting to lock",
                Obstacle::Waiting => "waiting on",
            };
            lines += &format!("\t- {action} {}\n", lock(thread, blocker.object));
        }
        if let Some(class) = awaited_class(thread, snapshot).filter(|_| depth == 0) {
            lines += &format!("\t- waiting on the Class initialization monitor for {class}\n");
        }
        let locked = snapshot.monitors.iter().filter(|(_, at)| *at == Some(depth));
        lines.extend(locked.map(|&(object, _)| format!("\t- locked {}\n", lock(thread, object))));
    }
    lines
}

fn heading(thread: &Thread, snapshot: &Snapshot) -> Option<String> {
    let object = snapshot.thread.raw(thread);
    let (holder, record) = (object.reference(known::thread::HOLDER)?, lifecycle::running_record(object)?);
    let state = STATES.iter().find(|state| state.0 as i32 == snapshot.status);
    let activity = awaited_class(thread, snapshot).map_or("runnable", |_| "in Object.wait()");
    let (activity, state) = state.map_or((activity, "RUNNABLE"), |&(_, activity, state)| (activity, state));
    let (id, system_id) = (object.get(known::thread::ID), record.system_id.load(Relaxed));
    Some(format!(
        "\"{}\" #{id} [{system_id}] {}prio={} os_prio=0 cpu={:.2}ms tid={:#018x} nid={system_id} {activity}  [{:#018x}]\n   \
         java.lang.Thread.State: {state}\n",
        name(thread, snapshot.thread),
        if holder.get(known::thread_holder::DAEMON) != 0 { "daemon " } else { "" },
        holder.get(known::thread_holder::PRIORITY),
        record.processor_time(false).as_secs_f64() * 1e3,
        record.address(),
        record.head.anchor_frame.get() & !(sys::memory::PAGE - 1),
    ))
}

fn deadlock(thread: &Thread, cycle: &[&Snapshot]) -> String {
    let mut report = format!("Found one Java-level deadlock:\n{}\n", "=".repeat(29));
    for (snapshot, blocker) in cycle.iter().filter_map(|snapshot| Some((snapshot, snapshot.blocker?))) {
        let action = if blocker.obstacle == Obstacle::Parked { "for ownable synchronizer" } else { "to lock monitor" };
        let (own, owner) =
            (name(thread, snapshot.thread), blocker.owner.map(|it| name(thread, it)).unwrap_or_default());
        report += &format!(
            "\"{own}\":\n  waiting {action} {},\n  which is held by \"{owner}\"\n\n",
            lock(thread, blocker.object)
        );
    }
    report += &format!("Java stack information for the threads listed above:\n{}\n", "=".repeat(51));
    report.extend(cycle.iter().map(|it| format!("\"{}\":\n{}", name(thread, it.thread), stack(thread, it))));
    report + "\n"
}

/// Describes every platform thread, and their deadlocks.
pub fn describe(thread: &mut Thread, with_synchronizers: bool) -> String {
    let snapshots = snapshot::take_all(thread, vm().options.max_stack_trace_depth, with_synchronizers);
    let (now, version) = (sys::time::local_now(), &vm().jdk.runtime_version);
    let mut dump = format!("{now}\nFull thread dump Pronto 64-Bit Server VM ({version} compiled mode):\n\n");
    for (snapshot, heading) in snapshots.iter().filter_map(|snapshot| Some((snapshot, heading(thread, snapshot)?))) {
        dump += &format!("{heading}{}\n", stack(thread, snapshot));
        if with_synchronizers {
            let held: String = snapshot.synchronizers.iter().map(|&it| format!("\t- {}\n", lock(thread, it))).collect();
            dump +=
                &format!("   Locked ownable synchronizers:\n{}\n", if held.is_empty() { "\t- None\n" } else { &held });
        }
    }
    let cycles = snapshot::deadlocks(thread, &snapshots, false);
    dump.extend(cycles.iter().map(|cycle| deadlock(thread, cycle)));
    match cycles.len() {
        0 => dump,
        1 => dump + "Found 1 deadlock.\n\n",
        count => format!("{dump}Found {count} deadlocks.\n\n"),
    }
}
