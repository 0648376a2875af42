//! Shows the image of `-splash` or of a jar's `SplashScreen-Image`, through the JDK's own library.

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

use jdk::Jdk;
use sys::library::Library;

use crate::command::Command;
use crate::jar::Jar;
use crate::path_of;

/// As on stock, an image that cannot be shown is no error.
pub fn show(command: &Command, jar: Option<Jar>, jdk: &Jdk) -> Option<()> {
    let headless = std::env::var_os("DISPLAY").is_none() || command.vm_option(b"-Djava.awt.headless=") == Some(b"true");
    if headless || command.query.is_some() || command.dry_run {
        return None;
    }
    let (image, name, jar_name) = match &command.splash_image {
        Some(name) => (std::fs::read(path_of(name)).ok()?, name.clone(), None),
        None => {
            let jar = jar?;
            let name = jar.main_attribute("SplashScreen-Image")?.into_bytes();
            (jar.read(&name)?, name, CString::new(jar.path.as_os_str().as_bytes()).ok())
        }
    };
    let (name, size) = (CString::new(name).ok()?, c_int::try_from(image.len()).ok()?);
    let library = Library::open_globally(&jdk.root.join("lib/libsplashscreen.so")).ok()?;
    // SAFETY: these are the functions' C types; the library decodes the image and copies the names before it returns.
    unsafe {
        let start: unsafe extern "C" fn() -> c_int = library.function(c"SplashInit").ok()?;
        let load: unsafe extern "C" fn(*const u8, c_int) -> c_int = library.function(c"SplashLoadMemory").ok()?;
        let set_names: unsafe extern "C" fn(*const c_char, *const c_char) =
            library.function(c"SplashSetFileJarName").ok()?;
        if start() != 0 {
            load(image.as_ptr(), size);
            set_names(name.as_ptr(), jar_name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr()));
        }
    }
    Some(())
}
