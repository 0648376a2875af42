//! The functions of the `JavaVM`: attaching and detaching threads, and ending the VM.

use crate::{ERROR, OK, is_supported_version};
use runtime::thread::doorway::{Env, Handle, enter_unscoped};
use runtime::thread::{self, lifecycle, safepoint};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

const DETACHED: i32 = -2;
pub const WRONG_VERSION: i32 = -3;

#[repr(C)]
struct Functions {
    reserved: [usize; 3],
    destroy: unsafe extern "C" fn() -> i32,
    attach: unsafe extern "C" fn(usize, *mut Env, *const Attachment) -> i32,
    detach: unsafe extern "C" fn() -> i32,
    get_env: unsafe extern "C" fn(usize, *mut Env, i32) -> i32,
    attach_daemon: unsafe extern "C" fn(usize, *mut Env, *const Attachment) -> i32,
}

/// A `JavaVMAttachArgs`.
#[repr(C)]
struct Attachment {
    version: i32,
    name: *const c_char,
    group: Handle,
}

static JAVA_VM: &Functions = &Functions {
    reserved: [0; 3],
    destroy,
    attach: attach::<false>,
    detach: detach_current,
    get_env,
    attach_daemon: attach::<true>,
};
static IS_DESTROYED: AtomicBool = AtomicBool::new(false);
/// The kernel's id for the thread that is ending the VM or the process, or 0.
static CLOSER: AtomicI32 = AtomicI32::new(0);

/// The `JavaVM *`.
pub fn java_vm() -> usize {
    &raw const JAVA_VM as usize
}

pub fn is_destroyed() -> bool {
    IS_DESTROYED.load(SeqCst)
}

/// From now on no thread can attach or detach, and the calling one counts as detached.
pub fn close() {
    CLOSER.store(sys::thread::id(), SeqCst);
}

fn is_closed() -> bool {
    CLOSER.load(SeqCst) != 0
}

pub(crate) unsafe extern "C" fn get_java_vm(_: Env, result: *mut usize) -> i32 {
    // SAFETY: the caller passes a place for the result.
    unsafe { result.write(java_vm()) };
    OK
}

/// Gives the calling thread a record and an object, unless it has them.
///
/// # Safety
/// `group` is null or a global reference.
pub unsafe fn attach_current(
    name: Option<&[u8]>,
    group: Handle,
    is_daemon: bool,
) -> Option<&'static thread::ThreadRecord> {
    if is_closed() || thread::current().is_some() {
        return thread::current().filter(|_| !is_closed());
    }
    let record = lifecycle::attach(is_daemon).ok()?;
    // SAFETY: the record is this thread's and has no frames, and the caller vouches for the group.
    unsafe {
        let created = enter_unscoped(record, |thread| {
            thread.scope(|thread| {
                thread.create_object(name, thread.import(group)).map_err(|_| thread.take_exception()).is_ok()
            })
        });
        (!created).then(|| lifecycle::detach(record));
        created.then_some(record)
    }
}

/// Attaches one of the VM's own threads, as a daemon in the system group.
pub fn attach_service(name: &str) -> Option<&'static thread::ThreadRecord> {
    let group = runtime::globals().system_group.target().as_ptr() as Handle;
    // SAFETY: the collector keeps the cell current, as it does a global reference.
    unsafe { attach_current(Some(name.as_bytes()), group, true) }
}

unsafe extern "C" fn attach<const IS_DAEMON: bool>(_: usize, env: *mut Env, arguments: *const Attachment) -> i32 {
    // SAFETY: the caller passes a place for the result, and null or valid arguments.
    unsafe {
        let arguments = arguments.as_ref().filter(|arguments| is_supported_version(arguments.version));
        let name = arguments
            .filter(|arguments| !arguments.name.is_null())
            .map(|arguments| CStr::from_ptr(arguments.name).to_bytes());
        let record = attach_current(name, arguments.map_or(0, |arguments| arguments.group), IS_DAEMON);
        env.write(record.map_or(std::ptr::null(), std::ptr::from_ref));
        record.map_or(ERROR, |_| OK)
    }
}

/// Ends the calling thread as Java sees it, unless it is inside a Java method.
pub extern "C" fn detach_current() -> i32 {
    match thread::current() {
        _ if is_closed() => return ERROR,
        Some(record) if lifecycle::has_java_frames(record) => return ERROR,
        // SAFETY: the record is this thread's, which is in native code and has no Java frames.
        Some(record) => unsafe { lifecycle::detach(record) },
        None => {}
    }
    OK
}

unsafe extern "C" fn get_env(_: usize, env: *mut Env, version: i32) -> i32 {
    // Daemon threads may still be in native code that takes its environment for granted.
    let (status, record) = match thread::current().filter(|record| record.system_id.load(SeqCst) != CLOSER.load(SeqCst))
    {
        None => (DETACHED, std::ptr::null()),
        Some(_) if !is_supported_version(version) => match runtime::vm().services.tool_environment(version) {
            Some(tool) => (OK, tool as Env),
            None => (WRONG_VERSION, std::ptr::null()),
        },
        Some(record) => (OK, std::ptr::from_ref(record)),
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { env.write(record) };
    status
}

unsafe extern "C" fn destroy() -> i32 {
    // SAFETY: no group is passed.
    let record = unsafe { attach_current(Some(b"DestroyJavaVM"), 0, false) };
    let Some(record) = record.filter(|record| !lifecycle::has_java_frames(record)) else { return ERROR };
    // SAFETY: the record is this thread's, which is in native code.
    unsafe {
        enter_unscoped(record, |thread| {
            runtime::boot::shut_down(thread);
            runtime::vm().services.before_exit(thread);
            IS_DESTROYED.store(true, SeqCst);
            close();
            // The daemon threads stay stopped for good.
            std::mem::forget(safepoint::stop(thread));
        });
    }
    OK
}
