//! Throws, inspects and clears the pending exception.

use crate::{ERROR, OK};
use entry_macro::jvm_entry;
use runtime::thread::doorway::Env;
use runtime::{Class, Local, Result, Thread, errors};
use std::ffi::CStr;

#[jvm_entry]
pub(crate) fn throw<'s>(thread: &mut Thread, exception: Local<'s>) -> i32 {
    thread.throw_object(exception);
    OK
}

fn create<'s>(thread: &mut Thread<'s>, class: &'static Class, message: Option<&CStr>) -> Result<Local<'s>> {
    let exception = thread.instantiate(class, errors::INSTANTIATION_EXCEPTION)?;
    match message.map(|message| thread.new_string(message.to_bytes())).transpose()? {
        Some(message) => thread.construct(exception, "(Ljava/lang/String;)V", &[message.into()]),
        None => thread.construct(exception, "()V", &[]),
    }
    .map(|()| exception)
}

#[jvm_entry]
pub(crate) fn throw_new<'s>(thread: &mut Thread, class: &'static Class, message: Option<&'s CStr>) -> i32 {
    create(thread, class, message).map(|exception| thread.throw_object(exception)).map_or(ERROR, |_| OK)
}

#[jvm_entry]
pub(crate) fn exception_occurred<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    thread.take_exception().inspect(|&exception| _ = thread.throw_object(exception))
}

#[jvm_entry]
pub(crate) fn exception_describe(thread: &mut Thread) {
    describe(thread);
}

/// Prints the pending exception, and clears it.
pub fn describe(thread: &mut Thread) {
    if let Some(exception) = thread.take_exception() {
        eprint!("Exception in thread \"{}\" ", thread.name());
        _ = thread.call_method(exception, "printStackTrace", "()V", &[]);
        thread.take_exception();
    }
}

#[jvm_entry]
pub(crate) fn exception_clear(thread: &mut Thread) {
    thread.take_exception();
}

/// It need not enter the VM, because a collection never changes whether there is an exception.
pub(crate) unsafe extern "C" fn exception_check(env: Env) -> u8 {
    // SAFETY: C passes its thread's environment.
    u8::from(unsafe { (*env).head.pending_exception.as_ptr().read_volatile() } != 0)
}

#[jvm_entry]
pub(crate) fn fatal_error<'s>(thread: &mut Thread, message: Option<&'s CStr>) {
    let services = runtime::vm().services;
    services.print(&format!("FATAL ERROR in native method: {}\n", message.unwrap_or_default().to_string_lossy()));
    let entries = runtime::execution::backtrace::entries(runtime::execution::frames::Frames::of(thread));
    entries.iter().for_each(|entry| services.print(&format!("\tat {entry}\n")));
    services.abort()
}
