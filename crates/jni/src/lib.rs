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

use runtime::{Failure, errors};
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
fn copy_for_c(bytes: &[u8], is_copy: *mut u8) -> Result<*mut u8, Failure> {
    // SAFETY: the allocation has room for the bytes, and JNI lets the caller pass only null or a flag.
    unsafe {
        let copy = libc::malloc(bytes.len() + 2).cast::<u8>();
        if copy.is_null() {
            return Err(Failure::new(errors::OUT_OF_MEMORY, "C heap space"));
        }
        copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        copy.add(bytes.len()).write_bytes(0, 2);
        set_flag(is_copy, true);
        Ok(copy)
    }
}
