//! Locates the files of the Pronto installation that this code was loaded from.

use std::ffi::{CStr, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::home;

/// Where a package puts `libjvm.so`, relative to the parent of the executable's folder.
pub const PACKAGED_LIBRARY_FOLDER: &str = "lib/pronto";

/// The file that this process runs, with links resolved.
pub fn executable() -> Option<&'static Path> {
    static PATH: OnceLock<Option<PathBuf>> = OnceLock::new();
    let read = || {
        let path = std::env::current_exe().ok()?;
        // The kernel adds this mark when an upgrade has replaced the file since it started.
        let replaced = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
        Some(replaced.map(|name| PathBuf::from(OsStr::from_bytes(name))).unwrap_or(path))
    };
    PATH.get_or_init(read).as_deref()
}

/// The path by which `libjvm.so` was loaded, or `None` if this code is part of the executable.
pub(crate) fn library() -> Option<PathBuf> {
    let ours = loaded_object_at(library as *const c_void)?;
    // SAFETY: `getauxval` only reads the process's auxiliary vector.
    let program_headers = unsafe { libc::getauxval(libc::AT_PHDR) } as *const c_void;
    if loaded_object_at(program_headers)?.dli_fbase == ours.dli_fbase {
        return None;
    }
    // SAFETY: the dynamic linker keeps the name, a C string, for as long as our code is loaded.
    let name = unsafe { CStr::from_ptr(ours.dli_fname) };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

fn loaded_object_at(address: *const c_void) -> Option<libc::Dl_info> {
    let mut object = MaybeUninit::uninit();
    // SAFETY: `dladdr` accepts any address, and fills `object` whenever it returns non-zero.
    unsafe { (libc::dladdr(address, object.as_mut_ptr()) != 0).then(|| object.assume_init()) }
}

/// A path that runs this installation's `pronto` executable, also when called inside `libjvm.so`.
pub fn pronto_executable() -> Option<PathBuf> {
    let Some(library) = library() else {
        // Under a tool's name, the same file would run that tool.
        let java = home::current().map(|home| home.folder.join("bin/java"));
        return java.or_else(|| executable().map(Path::to_owned));
    };
    let library = library.canonicalize().ok()?;
    let beside = library.with_file_name("pronto");
    let packaged = library.ancestors().nth(3).map(|prefix| prefix.join("bin/pronto"));
    [Some(beside), packaged].into_iter().flatten().find(|path| path.is_file())
}

/// A file that is installed with the executable `pronto`: beside it, or in a package's library folder.
pub fn companion_of(pronto: &Path, name: &str) -> Option<PathBuf> {
    let packaged = pronto.ancestors().nth(2).map(|prefix| prefix.join(PACKAGED_LIBRARY_FOLDER).join(name));
    [Some(pronto.with_file_name(name)), packaged].into_iter().flatten().find(|path| path.is_file())
}
