//! What an image assumes about the files that its builder has looked at.
//!
//! Content decides. A file's identity is only a shortcut, so a jar that was touched, copied over or rebuilt still holds.

use crate::jars::{self, Names, Sum};
use crate::journal::Origin;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::fs::File;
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

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Content {
    Folder,
    File([u8; blake3::OUT_LEN]),
    /// In order.
    Jar(Vec<Sum>),
}

#[derive(Clone, Serialize, Deserialize)]
struct Found {
    identity: Identity,
    /// It becomes part of a class's code source.
    canonical: Vec<u8>,
    content: Content,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Guard {
    path: Vec<u8>,
    found: Option<Found>,
}

fn is_class_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "class")
}

fn examine(path: &Path, identity: Identity, classes: &Names) -> Option<Found> {
    let content = match identity.is_folder {
        true => Content::Folder,
        false if !path.is_file() => return None,
        false if let Some(entries) = (!is_class_file(path)).then(|| jars::entries(path, classes)).flatten() => {
            Content::Jar(entries.iter().map(|entry| entry.sum).collect())
        }
        false => Content::File(blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize().into()),
    };
    Some(Found { identity, canonical: path.canonicalize().ok()?.into_os_string().into_vec(), content })
}

/// `classes` are those that the image has from outside the JDK.
impl Guard {
    /// `None` if the file is not what it was when it had this identity.
    pub fn new(path: &Path, identity: Option<Identity>, classes: &Names) -> Option<Self> {
        let found = match identity {
            Some(identity) => Some(examine(path, identity, classes)?),
            None => None,
        };
        (Identity::of(path) == identity).then(|| Self { path: path.as_os_str().as_bytes().to_vec(), found })
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    pub fn holds(&self, classes: &Names) -> bool {
        match (&self.found, Identity::of(self.path())) {
            (Some(then), Some(now)) if then.identity == now => true,
            (Some(then), Some(now)) => examine(self.path(), now, classes)
                .is_some_and(|now| (&then.canonical, &then.content) == (&now.canonical, &now.content)),
            (then, now) => then.is_none() && now.is_none(),
        }
    }

    /// Adds what has changed behind a guard that does not hold.
    pub fn note_changes(&self, classes: &Names, changes: &mut Changes) {
        changes.has_folders |= is_class_file(self.path());
        if let Some(Found { content: Content::Jar(sums), .. }) = &self.found {
            let entries = jars::entries(self.path(), classes).unwrap_or_default();
            let changed: Vec<_> = entries.iter().filter(|entry| sums.binary_search(&entry.sum).is_err()).collect();
            changes.packages.absorb(&Names::of(changed.iter().filter_map(|entry| entry.package.as_deref())));
        }
    }
}

/// What has been seen to change between runs. It is left out of the program's image, which then outlasts an edit.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    /// All class folders count as one, because each class in them needs a guard.
    has_folders: bool,
    packages: Names,
}

impl Changes {
    pub fn absorb(&mut self, other: &Self) {
        self.has_folders |= other.has_folders;
        self.packages.absorb(&other.packages);
    }

    pub fn cover(&self, class: &[u8], origin: Origin) -> bool {
        match origin {
            Origin::Folder => self.has_folders,
            Origin::Jar => self.packages.contains(runtime::loading::loader::package_name(class)),
            _ => false,
        }
    }
}
