//! Reads files from the folders and jars of `-Xbootclasspath/a` and `--patch-module`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use zip::ZipArchive;

/// One element of a class path.
pub struct Entry(Source);

enum Source {
    Folder(PathBuf),
    Jar(Mutex<ZipArchive<BufReader<File>>>),
}

impl Entry {
    /// Gives `None` for a path that is neither a folder nor a jar; class paths pass over those.
    pub fn open(path: impl AsRef<Path>) -> Option<Entry> {
        let path = path.as_ref();
        if path.is_dir() {
            return Some(Entry(Source::Folder(path.to_owned())));
        }
        let archive = ZipArchive::new(BufReader::new(File::open(path).ok()?)).ok()?;
        Some(Entry(Source::Jar(Mutex::new(archive))))
    }

    /// The contents of a file named like `java/lang/Object.class`.
    pub fn read(&self, name: &[u8]) -> Option<Vec<u8>> {
        match &self.0 {
            // Joining an absolute name would leave the folder.
            Source::Folder(_) if name.starts_with(b"/") => None,
            Source::Folder(folder) => fs::read(folder.join(OsStr::from_bytes(name))).ok(),
            Source::Jar(archive) => {
                let mut bytes = Vec::new();
                archive.lock().ok()?.by_name(str::from_utf8(name).ok()?).ok()?.read_to_end(&mut bytes).ok()?;
                Some(bytes)
            }
        }
    }
}
