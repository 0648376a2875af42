//! Shared libraries that the launcher loads and keeps until the process ends.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

pub struct Library(NonNull<c_void>);

impl Library {
    /// Loads it globally, because the JDK's libraries find a VM's functions that way.
    pub fn open(path: &Path) -> Result<Library, String> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the path is a C string, and running the library's initializers is what the user asked for.
        found(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) }).map(Library)
    }

    /// # Safety
    /// `F` must be the function pointer type of the function called `name`.
    pub unsafe fn function<F>(&self, name: &CStr) -> Result<F, String> {
        // SAFETY: the handle came from `dlopen` and is never closed; the caller vouches for the type.
        unsafe { found(libc::dlsym(self.0.as_ptr(), name.as_ptr())).map(|address| std::mem::transmute_copy(&address)) }
    }
}

fn found(address: *mut c_void) -> Result<NonNull<c_void>, String> {
    NonNull::new(address).ok_or_else(|| {
        // SAFETY: `dlerror` gives null or a C string that lasts until this thread next calls the dynamic linker.
        let reason = unsafe { NonNull::new(libc::dlerror()).map(|text| CStr::from_ptr(text.as_ptr())) };
        reason.unwrap_or_default().to_string_lossy().into_owned()
    })
}
