//! The file from which `perf` reads the names of compiled code.

use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;

pub fn announce(start: usize, size: usize, name: impl std::fmt::Display) {
    static FILE: OnceLock<Option<File>> = OnceLock::new();
    let create = || File::create_new(format!("/tmp/perf-{}.map", std::process::id())).ok();
    if let Some(mut file) = FILE.get_or_init(create).as_ref() {
        _ = file.write_all(format!("{start:x} {size:x} {name}\n").as_bytes());
    }
}
