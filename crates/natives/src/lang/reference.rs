//! `java.lang.ref`.

use entry_macro::jvm_entry;
use runtime::known::reference::REFERENT;
use runtime::objects::collection;
use runtime::{Local, Thread, vm};

// It is an event for Flight Recorder.
crate::inert!(JVM_ReportFinalizationComplete);

#[unsafe(no_mangle)]
extern "C" fn JVM_IsFinalizationEnabled() -> bool {
    vm().options.finalization
}

#[jvm_entry]
fn JVM_GetAndClearReferencePendingList<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    collection::take_pending_references(thread)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_HasReferencePendingList() -> bool {
    collection::has_pending_references()
}

#[jvm_entry]
fn JVM_WaitForReferencePendingList(thread: &mut Thread) {
    collection::await_pending_references(thread);
}

#[jvm_entry]
fn JVM_ReferenceRefersTo<'s>(thread: &mut Thread, reference: Local<'s>, object: Option<Local<'s>>) -> bool {
    reference.raw(thread).reference(REFERENT) == thread.raw(object)
}

#[jvm_entry]
fn JVM_PhantomReferenceRefersTo<'s>(thread: &mut Thread, reference: Local<'s>, object: Option<Local<'s>>) -> bool {
    reference.raw(thread).reference(REFERENT) == thread.raw(object)
}

#[jvm_entry]
fn JVM_ReferenceClear<'s>(thread: &mut Thread, reference: Local<'s>) {
    reference.raw(thread).set_reference(REFERENT, None);
}
