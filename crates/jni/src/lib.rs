//! The Java Native Interface: the table behind every `JNIEnv`, and the one behind the `JavaVM`.
//!
//! A method or field id is the address of its record, and the record knows its types. So one function serves all the
//! typed variants that C passes in the same kind of register.

mod arrays;
pub mod buffers;
mod calls;
mod classes;
pub mod exceptions;
mod fields;
pub mod invocation;
mod references;
mod strings;
mod table;

pub use table::functions;

pub const OK: i32 = 0;
pub const ERROR: i32 = -1;

pub fn is_supported_version(version: i32) -> bool {
    matches!((version >> 16, version & 0xFFFF), (1, 1 | 2 | 4 | 6 | 8) | (9 | 10 | 19 | 20 | 21 | 24, 0))
        && (!runtime::Vm::exists() || version <= runtime::dialect().jni_version)
}

/// Sets a `jboolean *` that may be null.
///
/// # Safety
/// It is null or writable.
unsafe fn set_flag(flag: *mut u8, value: bool) {
    // SAFETY: as the caller promises.
    if let Some(flag) = unsafe { flag.as_mut() } {
        *flag = value.into();
    }
}

/// A copy that C code later hands back to be freed. It ends with zeros, enough for a terminator of any width.
fn copy_for_c(thread: &mut runtime::Thread, bytes: Vec<u8>, is_copy: *mut u8) -> runtime::Result<*mut u8> {
    // SAFETY: the allocation has room for the bytes, and JNI lets the caller pass only null or a flag.
    unsafe {
        let copy = libc::calloc(bytes.len() + 2, 1).cast::<u8>();
        if copy.is_null() {
            return Err(thread.throw(runtime::errors::OUT_OF_MEMORY, "C heap space"));
        }
        std::ptr::copy_nonoverlapping(bytes.as_ptr(), copy, bytes.len());
        set_flag(is_copy, true);
        Ok(copy)
    }
}
