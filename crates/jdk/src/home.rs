//! The record that marks a folder as a Pronto home and says what the home was made from.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::installation;
use crate::release::read_small_file;

/// The record's name inside a home.
pub const RECORD_NAME: &str = "pronto-home";

/// A JDK-shaped folder whose launchers and `libjvm.so` are Pronto's.
#[derive(Debug)]
pub struct Home {
    pub folder: PathBuf,
    /// The installed executable that the home's launchers are copies of.
    pub pronto: PathBuf,
    /// The JDK that everything else links to.
    pub jdk_root: PathBuf,
    pub(crate) runtime_version: String,
    pronto_stamp: String,
    jdk_stamp: String,
    /// Both the search for the JDK and the launcher ask, and one system call serves them.
    jdk_changed: OnceLock<bool>,
}

impl Home {
    /// Describes a home made from the files as they are now.
    pub fn new(folder: &Path, pronto: &Path, jdk: &crate::Jdk) -> Home {
        Home {
            folder: folder.to_owned(),
            pronto: pronto.to_owned(),
            jdk_root: jdk.root.clone(),
            runtime_version: jdk.runtime_version.clone(),
            pronto_stamp: stamp(pronto).unwrap_or_default(),
            jdk_stamp: jdk_stamp(&jdk.root).unwrap_or_default(),
            jdk_changed: OnceLock::new(),
        }
    }

    pub fn read(folder: &Path) -> Option<Home> {
        let record = read_small_file(&folder.join(RECORD_NAME)).ok()?;
        let mut fields = record.split(|&byte| byte == 0).map(OsStr::from_bytes);
        Some(Home {
            folder: folder.to_owned(),
            pronto: fields.next()?.into(),
            jdk_root: fields.next()?.into(),
            runtime_version: fields.next()?.to_str()?.into(),
            pronto_stamp: fields.next()?.to_str()?.into(),
            jdk_stamp: fields.next()?.to_str()?.into(),
            jdk_changed: OnceLock::new(),
        })
    }

    /// The contents of the record file. Zero bytes separate the fields because no path holds one.
    pub fn record(&self) -> Vec<u8> {
        let paths = [&self.pronto, &self.jdk_root].map(|path| path.as_os_str().as_bytes());
        let texts = [&self.runtime_version, &self.pronto_stamp, &self.jdk_stamp].map(String::as_bytes);
        [&paths[..], &texts[..]].concat().join(&0)
    }

    /// Whether Pronto or the JDK has been replaced since the home was made.
    pub fn is_stale(&self) -> bool {
        self.jdk_changed() || stamp(&self.pronto).is_some_and(|now| now != self.pronto_stamp)
    }

    /// Whether the JDK has been upgraded or removed since the home was made.
    pub(crate) fn jdk_changed(&self) -> bool {
        *self.jdk_changed.get_or_init(|| jdk_stamp(&self.jdk_root).is_none_or(|now| now != self.jdk_stamp))
    }
}

/// The Pronto home that this executable or library runs from.
pub fn current() -> Option<&'static Home> {
    static HOME: OnceLock<Option<Home>> = OnceLock::new();
    HOME.get_or_init(|| Home::read(enclosing_folder()?)).as_ref()
}

/// The folder that would be our home, going by where our file lies: `bin/java` or `lib/server/libjvm.so`.
pub(crate) fn enclosing_folder() -> Option<&'static Path> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    let locate = || match installation::library() {
        // Only the folders are resolved: the library itself is a link out of the home.
        Some(library) => above(library.parent()?.canonicalize().ok()?.parent()?, "lib").map(Path::to_owned),
        None => folder_of_executable().map(Path::to_owned),
    };
    FOLDER.get_or_init(locate).as_deref()
}

pub(crate) fn folder_of_executable() -> Option<&'static Path> {
    above(installation::executable()?.parent()?, "bin")
}

fn above<'p>(folder: &'p Path, expected_name: &str) -> Option<&'p Path> {
    folder.parent().filter(|_| folder.ends_with(expected_name))
}

fn jdk_stamp(root: &Path) -> Option<String> {
    stamp(&root.join("lib/modules"))
}

/// Inode numbers are left out because they change when a container image is unpacked.
fn stamp(file: &Path) -> Option<String> {
    let status = file.metadata().ok()?;
    Some(format!("{} {}.{}", status.size(), status.mtime(), status.mtime_nsec()))
}
