//! `Thread` and `ScopedValue`.

use crate::NamedFields;
use entry_macro::jvm_entry;
use runtime::execution::backtrace;
use runtime::thread::doorway::Handle;
use runtime::thread::snapshot;
use runtime::{Local, Raw, Result, Thread, dialect, errors, globals, known};
use std::time::Duration;

// Java keeps the priority, which Linux would ignore, and every frame is always complete.
crate::inert!(JVM_SetThreadPriority, JVM_EnsureMaterializedForStackWalk_func);

#[jvm_entry]
fn JVM_CurrentThread<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    thread.keep(thread.object())
}

#[jvm_entry]
fn JVM_CurrentCarrierThread<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    thread.keep(thread.carrier())
}

#[jvm_entry]
fn JVM_SetCurrentThread<'s>(thread: &mut Thread, _: Handle, object: Local<'s>) {
    thread.set_object(object.raw(thread));
}

#[jvm_entry]
fn JVM_StartThread<'s>(thread: &mut Thread, object: Local<'s>) -> Result<()> {
    thread.start(object)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_Yield() {
    std::thread::yield_now();
}

#[jvm_entry]
fn JVM_SleepNanos(thread: &mut Thread, _: Handle, nanos: i64) -> Result<()> {
    let nanos = u64::try_from(nanos)
        .map_err(|_| thread.throw(errors::ILLEGAL_ARGUMENT, "nanosecond timeout value out of range"))?;
    thread.sleep(Duration::from_nanos(nanos))
}

#[jvm_entry]
fn JVM_Sleep(thread: &mut Thread, _: Handle, time: i64) -> Result<()> {
    let time = u64::try_from(time).map_err(|_| thread.throw(errors::ILLEGAL_ARGUMENT, "timeout value is negative"))?;
    thread.sleep(Duration::from_nanos(time.saturating_mul(dialect().sleep_unit)))
}

// No thread is ever suspended.
crate::inert!(JVM_ResumeThread);

#[jvm_entry]
fn JVM_StopThread<'s>(thread: &mut Thread, object: Local<'s>, exception: Local<'s>) -> Result<()> {
    match thread.record_of(object) {
        None => Ok(()),
        Some(record) if record == thread.record() => Err(thread.throw_object(exception)),
        Some(_) => Err(thread.throw_unsupported("Thread.stop on another thread")),
    }
}

#[jvm_entry]
fn JVM_Interrupt<'s>(thread: &mut Thread, object: Local<'s>) {
    thread.record_of(object).inspect(|record| record.interrupt());
}

#[jvm_entry]
fn JVM_HoldsLock<'s>(thread: &mut Thread, _: Handle, object: Local<'s>) -> bool {
    thread.holds_lock(object.raw(thread))
}

#[jvm_entry]
fn JVM_SetNativeThreadName<'s>(thread: &mut Thread, object: Local<'s>, name: Local<'s>) {
    if thread.carrier() == Some(object.raw(thread)) {
        sys::thread::set_name(&name.raw(thread).to_text());
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetNextThreadIdOffset() -> *mut u64 {
    globals().next_thread_id.as_ptr()
}

#[jvm_entry]
fn JVM_GetAllThreads<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    let all: Vec<_> = thread.all_threads().into_iter().map(Some).collect();
    thread.array_of_locals(known::thread::CLASS.loaded(), &all)
}

#[jvm_entry]
fn JVM_GetStackTrace<'s>(thread: &mut Thread<'s>, object: Local<'s>) -> Result<Option<Local<'s>>> {
    // For a virtual thread that is not mounted, the class library first keeps it from being resumed.
    let trace = backtrace::traces_of_threads(thread, &[object]).pop().flatten();
    trace.map(|entries| backtrace::elements(thread, &entries)).transpose()
}

#[jvm_entry]
fn JVM_DumpThreads<'s>(thread: &mut Thread<'s>, _: Handle, objects: Local<'s>) -> Result<Local<'s>> {
    let objects: Vec<_> = objects.raw(thread).references().flatten().map(|object| thread.local(object)).collect();
    let traces = backtrace::traces_of_threads(thread, &objects);
    let class = known::stack_element::CLASS.load(thread)?.array_class();
    thread
        .array_of(class, traces, |thread, trace| trace.map(|entries| backtrace::elements(thread, &entries)).transpose())
}

/// Describes a thread, virtual or not, for the class library's own thread dumps.
#[jvm_entry]
fn JVM_CreateThreadSnapshot<'s>(thread: &mut Thread<'s>, object: Local<'s>) -> Result<Option<Local<'s>>> {
    let Some(snapshot) = snapshot::take(thread, &[Some(object)], usize::MAX, false).pop().flatten() else {
        return Ok(None);
    };
    let lock_class = thread.boot_class("jdk/internal/vm/ThreadSnapshot$ThreadLock")?;
    let locks = thread.array_of(lock_class, &snapshot.monitors, |thread, &(locked, depth)| {
        let lock = thread.new_instance(lock_class)?;
        lock.raw(thread).assign(thread, "depth", depth.map_or(-1, |depth| depth as i32).into());
        lock.raw(thread).assign(thread, "obj", locked.into());
        Ok(Some(lock))
    })?;
    let trace = backtrace::elements(thread, &snapshot.trace)?;
    let made = thread.new_object("jdk/internal/vm/ThreadSnapshot", "()V", &[])?;
    for (name, value) in [
        ("name", thread.keep(object.raw(thread).reference(known::thread::NAME)).into()),
        ("threadStatus", snapshot.status.into()),
        ("carrierThread", snapshot.carrier.into()),
        ("stackTrace", trace.into()),
        ("locks", locks.into()),
        ("blockerTypeOrdinal", snapshot.blocker.map_or(0, |blocker| blocker.obstacle as i32).into()),
        ("blockerObject", snapshot.blocker.map(|blocker| blocker.object).into()),
    ] {
        made.raw(thread).assign(thread, name, value);
    }
    // It works out which parts of each element's text to show.
    thread.call_static(
        known::stack_element::CLASS.loaded(),
        "of",
        "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;",
        &[trace.into()],
    )?;
    Ok(Some(made))
}

#[jvm_entry]
fn JVM_ScopedValueCache<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    thread.keep(thread.scoped_value_cache())
}

#[jvm_entry]
fn JVM_SetScopedValueCache<'s>(thread: &mut Thread, _: Handle, cache: Option<Local<'s>>) {
    thread.set_scoped_value_cache(thread.raw(cache));
}

/// After a stack overflow, the bindings are those that the newest `runWith` was given.
#[jvm_entry]
fn JVM_FindScopedValueBindings<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    let holders = ["java/lang/Thread", "java/lang/VirtualThread", "java/lang/ScopedValue$Carrier"];
    let runs = backtrace::own_frames(thread)
        .filter(|frame| holders.iter().any(|holder| frame.method().is_named(holder, "runWith")));
    let bindings: Option<Raw> = runs.filter_map(|frame| frame.object(1)).next();
    thread.keep(bindings)
}
