//! The small C services that the JDK's libraries take from the VM.

use masm::VaList;
use std::ffi::{c_char, c_void};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut VaList) -> i32;
    fn vfprintf(stream: *mut c_void, format: *const c_char, arguments: *mut VaList) -> i32;
}

pub type PrintHook = unsafe extern "C" fn(*mut c_void, *const c_char, *mut VaList) -> i32;

/// What an embedding program wants in place of `vfprintf`.
pub static PRINT_HOOK: std::sync::OnceLock<PrintHook> = std::sync::OnceLock::new();

/// Unlike `vsnprintf`, it answers -1 if the text was cut.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    arguments: *mut VaList,
) -> i32 {
    // SAFETY: the caller's contract is that of `vsnprintf`.
    let length = if size > 0 { unsafe { vsnprintf(buffer, size as usize, format, arguments) } } else { -1 };
    if length as isize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(stream: *mut c_void, format: *const c_char, arguments: *mut VaList) -> i32 {
    // SAFETY: the caller's contract is that of `vfprintf`.
    unsafe { PRINT_HOOK.get().copied().unwrap_or(vfprintf)(stream, format, arguments) }
}

masm::variadic_function!(#[unsafe(no_mangle)] pub fn jio_snprintf, 3, jio_vsnprintf);
masm::variadic_function!(#[unsafe(no_mangle)] pub fn jio_fprintf, 2, jio_vfprintf);

#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<libc::pthread_mutex_t> {
    Box::new(libc::PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_: Box<libc::pthread_mutex_t>) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorEnter(mutex: *mut libc::pthread_mutex_t) -> i32 {
    // SAFETY: the caller passes a mutex that it has created.
    unsafe { libc::pthread_mutex_lock(mutex) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(mutex: *mut libc::pthread_mutex_t) {
    // SAFETY: the caller passes a mutex that it has locked.
    unsafe { libc::pthread_mutex_unlock(mutex) };
}

/// Writes one of the VM's own messages to standard output, or hands it to the hook.
pub fn print(text: &str) {
    use std::io::Write;
    unsafe extern "C" {
        static stdout: *mut c_void;
    }
    match std::ffi::CString::new(text).ok().filter(|_| PRINT_HOOK.get().is_some()) {
        // SAFETY: `jio_fprintf` is variadic, and the format takes one string.
        Some(text) => unsafe {
            let print = std::mem::transmute::<
                unsafe extern "C" fn(),
                unsafe extern "C" fn(*mut c_void, *const c_char, ...),
            >(jio_fprintf);
            print(stdout, c"%s".as_ptr(), text.as_ptr());
        },
        None if runtime::Vm::exists() && runtime::vm().options.prints_to_stderr => {
            _ = std::io::stderr().write_all(text.as_bytes())
        }
        None => _ = std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()),
    }
}
