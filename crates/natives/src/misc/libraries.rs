//! Loads native libraries for the class library.
//!
//! While an image is being built, a library's handle is a *token*: the address of its stored path, plus one. A token
//! stays valid in later processes, where the library is opened when its first symbol is needed.

use entry_macro::jvm_entry;
use runtime::locks::{Mutex, Rank};
use runtime::metadata::Area;
use runtime::{Result, Thread, errors, globals, vm};
use std::ffi::{CStr, c_char};
use sys::library::Library;

const TOKEN: usize = 1;

/// The tokens whose libraries this process has opened.
static OPENED: Mutex<Vec<(usize, Library)>> = Mutex::new(Rank::Leaf, Vec::new());

#[jvm_entry(no_env)]
fn JVM_LoadLibrary<'s>(thread: &mut Thread, path: &'s CStr, must_load: bool) -> Result<usize> {
    runtime::thread::late_start::start_now();
    // Every library that is linked to the JDK's expects this one to be there.
    match thread.blocking(|| vm().natives.jdk_library("java").and_then(|_| Library::open(path.to_bytes()))) {
        Ok(_) if vm().observer.is_some() => {
            let permanent = globals().permanent.target();
            Ok(std::ptr::from_ref(permanent.store(Area::Constant, permanent.copy(path.to_bytes()))) as usize | TOKEN)
        }
        Ok(library) => Ok(library.0),
        Err(why) if must_load => {
            Err(thread.throw(errors::UNSATISFIED_LINK, format!("{}: {why}", path.to_string_lossy())))
        }
        Err(_) => Ok(0),
    }
}

fn library(handle: usize) -> Option<Library> {
    if handle & TOKEN == 0 {
        return Some(Library(handle));
    }
    let opened = OPENED.lock().iter().find(|(token, _)| *token == handle).map(|&(_, library)| library);
    opened.or_else(|| {
        // SAFETY: see the module's description.
        let library = Library::open(unsafe { *((handle - TOKEN) as *const &[u8]) }).ok()?;
        OPENED.lock().push((handle, library));
        Some(library)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(handle: usize, name: *const c_char) -> usize {
    // SAFETY: the caller passes a string.
    library(handle).and_then(|library| library.symbol(unsafe { CStr::from_ptr(name) })).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(handle: usize) {
    if handle & TOKEN == 0 {
        // SAFETY: the class library unloads a library only when its users are gone.
        unsafe { Library(handle).close() };
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> usize {
    vm().natives.jdk_library("zip").map_or(0, |library| library.0)
}
