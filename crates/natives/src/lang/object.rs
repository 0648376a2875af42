//! `Object` and `String`.

use entry_macro::jvm_entry;
use runtime::objects::interning;
use runtime::{Local, Result, Thread, errors};
use std::time::Duration;

bindings! {
    b"java/lang/Object" {
        b"hashCode" => JVM_IHashCode,
        b"clone" => clone,
        b"notify" => notify,
        b"notifyAll" => notify_all,
        b"wait0" => wait,
        b"wait" => wait,
    }
}

#[jvm_entry]
fn JVM_IHashCode<'s>(thread: &mut Thread, object: Option<Local<'s>>) -> Option<u32> {
    thread.raw(object).map(|object| object.identity_hash(thread))
}

#[jvm_entry]
fn clone<'s>(thread: &mut Thread<'s>, object: Local<'s>) -> Result<Local<'s>> {
    thread.clone_object(object)
}

#[jvm_entry]
fn notify<'s>(thread: &mut Thread, object: Local<'s>) -> Result<()> {
    thread.notify(object, false)
}

#[jvm_entry]
fn notify_all<'s>(thread: &mut Thread, object: Local<'s>) -> Result<()> {
    thread.notify(object, true)
}

#[jvm_entry]
fn wait<'s>(thread: &mut Thread, object: Local<'s>, millis: i64) -> Result<()> {
    let millis =
        u64::try_from(millis).map_err(|_| thread.throw(errors::ILLEGAL_ARGUMENT, "timeout value is negative"))?;
    thread.wait_or_unmount(object, (millis != 0).then(|| Duration::from_millis(millis)))
}

#[jvm_entry]
fn JVM_InternString<'s>(thread: &mut Thread<'s>, string: Local<'s>) -> Local<'s> {
    thread.local(interning::intern(string.raw(thread)))
}
