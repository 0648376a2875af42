//! `UnixNativeDispatcher.stat0`. Opening a jar needs nothing else of `libnio`, which with the two libraries that it
//! brings takes a tenth of a start to load.

use entry_macro::jvm_entry;
use runtime::thread::doorway::Handle;
use runtime::{Field, Local, Thread, dialect};
use std::ffi::CStr;
use std::sync::OnceLock;

pub(crate) fn find(class: &[u8], name: &[u8]) -> Option<usize> {
    let is_ours = (class, name) == (b"sun/nio/fs/UnixNativeDispatcher", b"stat0") && dialect().tells_of_birth_time;
    is_ours.then_some(read_status as *const () as usize)
}

fn status_of(path: &CStr) -> std::io::Result<libc::statx> {
    loop {
        // SAFETY: the record is plain data, which the call fills.
        unsafe {
            let mut status = std::mem::zeroed();
            if libc::statx(libc::AT_FDCWD, path.as_ptr(), 0, libc::STATX_ALL, &mut status) == 0 {
                return Ok(status);
            }
        }
        let error = std::io::Error::last_os_error();
        if error.kind() != std::io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

/// Returns the error's number, or 0.
#[jvm_entry]
fn read_status<'s>(thread: &mut Thread, _: Handle, path: &'s CStr, attributes: Local<'s>) -> i32 {
    static FIELDS: OnceLock<Vec<&'static Field>> = OnceLock::new();
    let status = match thread.blocking(|| status_of(path)) {
        Ok(status) => status,
        Err(error) => return error.raw_os_error().unwrap_or(libc::EIO),
    };
    let values: [(&str, u64); _] = [
        ("st_mode", status.stx_mode.into()),
        ("st_ino", status.stx_ino),
        ("st_dev", libc::makedev(status.stx_dev_major, status.stx_dev_minor)),
        ("st_rdev", libc::makedev(status.stx_rdev_major, status.stx_rdev_minor)),
        ("st_nlink", status.stx_nlink.into()),
        ("st_uid", status.stx_uid.into()),
        ("st_gid", status.stx_gid.into()),
        ("st_size", status.stx_size),
        ("st_atime_sec", status.stx_atime.tv_sec as u64),
        ("st_atime_nsec", status.stx_atime.tv_nsec.into()),
        ("st_mtime_sec", status.stx_mtime.tv_sec as u64),
        ("st_mtime_nsec", status.stx_mtime.tv_nsec.into()),
        ("st_ctime_sec", status.stx_ctime.tv_sec as u64),
        ("st_ctime_nsec", status.stx_ctime.tv_nsec.into()),
        ("st_birthtime_sec", status.stx_btime.tv_sec as u64),
        ("st_birthtime_nsec", status.stx_btime.tv_nsec.into()),
        ("birthtime_available", (status.stx_mask & libc::STATX_BTIME != 0).into()),
    ];
    let attributes = attributes.raw(thread);
    let fields = FIELDS.get_or_init(|| values.iter().map(|(name, _)| crate::named_field(attributes, name)).collect());
    for (field, (_, bits)) in fields.iter().zip(values) {
        attributes.write_bits(field.offset as usize, field.kind, bits);
    }
    0
}
