//! `Throwable` and `StackTraceElement`.

use entry_macro::jvm_entry;
use runtime::execution::backtrace;
use runtime::known::throwable;
use runtime::{Local, Result, Thread, vm};

#[jvm_entry]
fn JVM_FillInStackTrace<'s>(thread: &mut Thread, exception: Local<'s>) -> Result<()> {
    backtrace::fill(thread, exception)
}

#[jvm_entry]
fn JVM_InitStackTraceElementArray<'s>(
    thread: &mut Thread,
    elements: Local<'s>,
    record: Option<Local<'s>>,
) -> Result<()> {
    // Some releases pass the throwable in place of its record.
    let record = thread.raw(record).and_then(|given| {
        if throwable::CLASS.includes(given.class()) { given.reference(throwable::BACKTRACE) } else { Some(given) }
    });
    let entries: Vec<_> = record.into_iter().flat_map(backtrace::recorded).collect();
    for (index, entry) in entries.into_iter().enumerate().take(elements.raw(thread).length()) {
        thread.scope(|thread| {
            let element = thread.keep(elements.raw(thread).element(index));
            element.map_or(Ok(()), |element| backtrace::describe(thread, element, entry))
        })?;
    }
    Ok(())
}

#[jvm_entry]
fn JVM_GetExtendedNPEMessage<'s>(thread: &mut Thread<'s>, exception: Local<'s>) -> Result<Option<Local<'s>>> {
    let message = vm().options.helpful_null_messages.then(|| backtrace::describe_null(exception.raw(thread))).flatten();
    message.map(|message| thread.new_string(message)).transpose()
}
