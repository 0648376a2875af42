//! `Continuation` and `VirtualThread`.

use entry_macro::jvm_entry;
use runtime::execution::debugging::News;
use runtime::thread::doorway::Handle;
use runtime::thread::virtual_threads;
use runtime::{Local, Result, Thread, errors};

bindings! {
    b"jdk/internal/vm/Continuation" {
        b"enterSpecial" => enter,
        b"doYield" => do_yield,
        b"pin" => pin,
        b"unpin" => unpin,
        b"isPinned0" => pinned,
    }
}

// The methods are bound by name, and a debugger tells from a thread's frames whether it is being mounted.
crate::inert! {
    JVM_RegisterContinuationMethods, JVM_VirtualThreadDisableSuspend, JVM_VirtualThreadHideFrames,
    JVM_VirtualThreadMount, JVM_VirtualThreadPinnedEvent, JVM_VirtualThreadUnmount,
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContinuationsSupported() -> bool {
    true
}

#[jvm_entry]
fn JVM_VirtualThreadStart(thread: &mut Thread) {
    thread.tell(News::Started);
}

#[jvm_entry]
fn JVM_VirtualThreadEnd(thread: &mut Thread) {
    thread.tell(News::Ending);
}

#[jvm_entry]
fn enter<'s>(thread: &mut Thread, _: Handle, continuation: Local<'s>, is_started: bool) -> Result<()> {
    thread.run_continuation(continuation, is_started)
}

#[jvm_entry]
fn do_yield(thread: &mut Thread) -> Result<i32> {
    thread.yield_continuation().map(|reason| reason as i32)
}

fn change_pins(thread: &mut Thread, change: i32, problem: &str) -> Result<()> {
    thread.change_pins(change).then_some(()).ok_or_else(|| thread.throw(errors::ILLEGAL_STATE, problem))
}

#[jvm_entry]
fn pin(thread: &mut Thread) -> Result<()> {
    change_pins(thread, 1, "pin overflow")
}

#[jvm_entry]
fn unpin(thread: &mut Thread) -> Result<()> {
    change_pins(thread, -1, "not pinned")
}

#[jvm_entry]
fn pinned(thread: &mut Thread) -> Option<i32> {
    thread.continuation().and(thread.pinned()).map(|reason| reason as i32)
}

#[jvm_entry]
fn JVM_TakeVirtualThreadListToUnblock<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    virtual_threads::take_unblocked(thread)
}
