//! What an image assumes about the files that its builder has looked at.
//!
//! Content decides. A file's identity is only a shortcut, so a jar that was touched, copied over or rebuilt still holds.

use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    node: (u64, u64),
    is_folder: bool,
    /// These are 0 for a folder, whose entries have guards of their own.
    pub size: u64,
    pub modified: (i64, i64),
    changed: (i64, i64),
}

impl Identity {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = std::fs::metadata(path).ok()?;
        let folder = Self {
            node: (metadata.dev(), metadata.ino()),
            is_folder: true,
            size: 0,
            modified: (0, 0),
            changed: (0, 0),
        };
        let (modified, changed) =
            ((metadata.mtime(), metadata.mtime_nsec()), (metadata.ctime(), metadata.ctime_nsec()));
        Some(if metadata.is_dir() {
            folder
        } else {
            Self { is_folder: false, size: metadata.len(), modified, changed, ..folder }
        })
    }

    /// Since the epoch.
    pub fn changed(&self) -> Duration {
        Duration::new(self.changed.0.max(0) as u64, self.changed.1 as u32)
    }

    /// Waits until a further change would show in the file's times, which some file systems keep in steps of seconds.
    pub fn settle(&self) {
        let step = if self.changed.1 == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        std::thread::sleep((self.changed() + step).saturating_sub(sys::time::since_epoch()).min(step));
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Found {
    identity: Identity,
    /// It becomes part of a class's code source.
    canonical: Vec<u8>,
    content: Option<[u8; blake3::OUT_LEN]>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Guard {
    path: Vec<u8>,
    found: Option<Found>,
}

fn examine(path: &Path, identity: Identity) -> Option<Found> {
    let hash =
        || Some(*blake3::Hasher::new().update_reader(std::fs::File::open(path).ok()?).ok()?.finalize().as_bytes());
    let content = if identity.is_folder { None } else { Some(path.is_file().then(hash)??) };
    Some(Found { identity, canonical: path.canonicalize().ok()?.into_os_string().into_vec(), content })
}

impl Guard {
    /// `None` if the file is not what it was when it had this identity.
    pub fn new(path: &Path, identity: Option<Identity>) -> Option<Self> {
        let found = match identity {
            Some(identity) => Some(examine(path, identity)?),
            None => None,
        };
        (Identity::of(path) == identity).then(|| Self { path: path.as_os_str().as_bytes().to_vec(), found })
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    pub fn is_in_folder(&self) -> bool {
        self.path.ends_with(b".class")
    }

    pub fn holds(&self) -> bool {
        match (&self.found, Identity::of(self.path())) {
            (Some(then), Some(now)) if then.identity == now => true,
            (Some(then), Some(now)) if then.identity.size == now.size => examine(self.path(), now)
                .is_some_and(|now| (&then.canonical, then.content) == (&now.canonical, now.content)),
            (then, now) => then.is_none() && now.is_none(),
        }
    }
}
