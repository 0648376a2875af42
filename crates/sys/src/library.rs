//! Shared libraries and their symbols.

use std::ffi::{CStr, CString, c_void};
use std::path::Path;

/// A handle from the dynamic loader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Library(pub usize);

impl Library {
    /// Loads a library, which runs its initializers. The error is the loader's message.
    pub fn open(path: &[u8]) -> Result<Self, String> {
        Self::open_with(path, libc::RTLD_LAZY)
    }

    /// Also lets later libraries use its symbols, which is how the JDK's find a VM's functions.
    pub fn open_globally(path: &Path) -> Result<Self, String> {
        Self::open_with(path.as_os_str().as_encoded_bytes(), libc::RTLD_NOW | libc::RTLD_GLOBAL)
    }

    fn open_with(path: &[u8], flags: i32) -> Result<Self, String> {
        let path = CString::new(path).map_err(|error| error.to_string())?;
        // SAFETY: the path is terminated.
        let handle = unsafe { libc::dlopen(path.as_ptr(), flags) } as usize;
        if handle == 0 { Err(last_error()) } else { Ok(Self(handle)) }
    }

    /// # Safety
    /// `F` is the pointer type of the function with this name.
    pub unsafe fn function<F>(self, name: &CStr) -> Result<F, String> {
        // SAFETY: as the caller promises.
        self.symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) }).ok_or_else(last_error)
    }

    pub fn symbol(self, name: &CStr) -> Option<usize> {
        // SAFETY: the name is terminated, and the handle came from `dlopen`.
        Some(unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) } as usize).filter(|&address| address != 0)
    }

    /// # Safety
    /// Nothing in the library may be used afterwards.
    pub unsafe fn close(self) {
        // SAFETY: as the caller promises.
        unsafe { libc::dlclose(self.0 as *mut c_void) };
    }
}

fn last_error() -> String {
    // SAFETY: the result is null, or a string that lasts until this thread next calls the loader.
    let reason = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
    reason.unwrap_or_default().to_string_lossy().into_owned()
}

/// Names the library and the exported symbol that hold `address`, for a crash report.
pub fn describe(address: usize) -> Option<String> {
    // SAFETY: `Dl_info` is plain data, and the strings in it live as long as their library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address as *const c_void, &mut info) == 0 {
            return None;
        }
        let text =
            |name: *const libc::c_char| if name.is_null() { "".into() } else { CStr::from_ptr(name).to_string_lossy() };
        Some(format!("{}+{:#x} {}", text(info.dli_fname), address - info.dli_fbase as usize, text(info.dli_sname)))
    }
}

/// The return addresses on the calling thread's stack, as far as unwinding tables lead.
pub fn return_addresses() -> Vec<usize> {
    let mut addresses = [std::ptr::null_mut(); 32];
    // SAFETY: the buffer has the stated length.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), addresses.len() as i32) };
    addresses[..count as usize].iter().map(|&address| address as usize).collect()
}
