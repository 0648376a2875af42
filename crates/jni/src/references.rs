//! Local, global and weak references, and what else applies to any object.

use crate::{ERROR, OK};
use entry_macro::jvm_entry;
use runtime::objects::global::{HandleTable, WEAK_TAG};
use runtime::thread::doorway::{Env, Handle, enter_unscoped};
use runtime::{Local, Result, Thread, errors, known, vm};

fn check_capacity(thread: &Thread, capacity: i32) -> i32 {
    if usize::try_from(capacity).is_ok_and(|capacity| thread.has_handles(capacity)) { OK } else { ERROR }
}

#[jvm_entry]
pub(crate) fn ensure_local_capacity(thread: &mut Thread, capacity: i32) -> i32 {
    check_capacity(thread, capacity)
}

pub(crate) unsafe extern "C" fn push_local_frame(env: Env, capacity: i32) -> i32 {
    let push = |thread: &mut Thread| {
        let status = check_capacity(thread, capacity);
        (status == OK).then(|| thread.push_handle_frame());
        status
    };
    // SAFETY: C passes its thread's environment.
    unsafe { enter_unscoped(env, push) }
}

pub(crate) unsafe extern "C" fn pop_local_frame(env: Env, result: Handle) -> Handle {
    // SAFETY: C passes its thread's environment, and a handle that is valid until the frame is popped.
    unsafe {
        enter_unscoped(env, |thread| {
            let result = thread.raw(thread.import(result));
            thread.pop_handle_frame();
            thread.export_handle(result)
        })
    }
}

pub(crate) unsafe extern "C" fn delete_local(env: Env, handle: Handle) {
    // SAFETY: C passes its thread's environment.
    unsafe { enter_unscoped(env, |thread| thread.delete_handle(handle)) }
}

#[jvm_entry]
pub(crate) fn new_local<'s>(_: &mut Thread, object: Option<Local<'s>>) -> Option<Local<'s>> {
    object
}

fn add(thread: &mut Thread, table: &HandleTable, object: Option<Local>) -> Result<Option<Handle>> {
    let add = |object: Local| {
        table.add(object.raw(thread)).ok_or_else(|| thread.throw(errors::OUT_OF_MEMORY, "C heap space"))
    };
    object.map(add).transpose()
}

#[jvm_entry]
pub(crate) fn new_global<'s>(thread: &mut Thread, object: Option<Local<'s>>) -> Result<Option<Handle>> {
    add(thread, &vm().handles.strong, object)
}

#[jvm_entry]
pub(crate) fn delete_global(_: &mut Thread, handle: Handle) {
    vm().handles.strong.remove(handle);
}

#[jvm_entry]
pub(crate) fn new_weak<'s>(thread: &mut Thread, object: Option<Local<'s>>) -> Result<Option<Handle>> {
    Ok(add(thread, &vm().handles.weak, object)?.map(|handle| handle | WEAK_TAG))
}

#[jvm_entry]
pub(crate) fn delete_weak(_: &mut Thread, handle: Handle) {
    vm().handles.weak.remove(handle & !WEAK_TAG);
}

/// A `jobjectRefType`.
#[jvm_entry]
pub(crate) fn reference_type(thread: &mut Thread, handle: Handle) -> i32 {
    let sorts =
        [thread.is_local_handle(handle), vm().handles.strong.contains(handle), vm().handles.weak.contains(handle)];
    sorts.iter().position(|&is_it| is_it).map_or(0, |index| index as i32 + 1)
}

#[jvm_entry]
pub(crate) fn is_same_object<'s>(thread: &mut Thread, first: Option<Local<'s>>, second: Option<Local<'s>>) -> bool {
    thread.raw(first) == thread.raw(second)
}

#[jvm_entry]
pub(crate) fn is_virtual_thread<'s>(thread: &mut Thread, object: Option<Local<'s>>) -> bool {
    object.is_some_and(|object| known::virtual_thread::CLASS.is(object.class(thread)))
}

#[jvm_entry]
pub(crate) fn monitor_enter<'s>(thread: &mut Thread, object: Option<Local<'s>>) -> i32 {
    thread.has_native_locks.set(true);
    object
        .map(|object| thread.lock(object))
        .ok_or_else(|| thread.throw_bare(errors::NULL_POINTER))
        .map_or(ERROR, |()| OK)
}

#[jvm_entry]
pub(crate) fn monitor_exit<'s>(thread: &mut Thread, object: Option<Local<'s>>) -> i32 {
    object
        .ok_or_else(|| thread.throw_bare(errors::NULL_POINTER))
        .and_then(|object| thread.unlock(object))
        .map_or(ERROR, |()| OK)
}
