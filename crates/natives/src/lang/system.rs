//! `System`, `Runtime` and `Shutdown`.

use entry_macro::jvm_entry;
use heap::Collection;
use runtime::objects::{arrays, collection, statistics};
use runtime::thread::doorway::{Env, Handle};
use runtime::{Local, OrThrow, Result, Thread, vm};

#[jvm_entry]
fn JVM_ArrayCopy<'s>(
    thread: &mut Thread,
    _: Handle,
    source: Local<'s>,
    from: i32,
    target: Local<'s>,
    to: i32,
    length: i32,
) -> Result<()> {
    arrays::copy(source.raw(thread), from, target.raw(thread), to, length).or_throw(thread)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    sys::time::since_epoch().as_millis() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NanoTime() -> i64 {
    sys::time::monotonic().as_nanos() as i64
}

/// The nanoseconds since a second of the epoch, or -1 if that is too far away.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetNanoTimeAdjustment(_: Env, _: Handle, second: i64) -> i64 {
    let now = sys::time::since_epoch();
    let seconds = (now.as_secs() as i64).saturating_sub(second);
    if seconds.unsigned_abs() >= 1 << 32 { -1 } else { seconds * 1_000_000_000 + i64::from(now.subsec_nanos()) }
}

#[jvm_entry(no_env)]
fn JVM_GC(thread: &mut Thread) {
    if !vm().options.disable_explicit_gc {
        statistics::IS_EXPLICIT.set(true);
        collection::collect(thread, Collection::Full);
        statistics::IS_EXPLICIT.set(false);
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_TotalMemory() -> usize {
    vm().heap.committed().iter().sum()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FreeMemory() -> usize {
    JVM_TotalMemory().saturating_sub(vm().heap.used().iter().sum())
}

#[unsafe(no_mangle)]
extern "C" fn JVM_MaxMemory() -> usize {
    vm().heap.max_size()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> u32 {
    vm().processors()
}

// It comes before the shutdown hooks, which are still part of the program.
crate::inert!(JVM_BeforeHalt);

#[jvm_entry(no_env)]
fn JVM_Halt(thread: &mut Thread, status: i32) {
    vm().services.before_exit(thread);
    thread.blocking(|| vm().services.halt(status))
}
