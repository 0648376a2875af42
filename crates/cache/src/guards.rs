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

/// Also gives the entries, if the file is a jar.
fn examine(path: &Path, identity: Identity, classes: &Names) -> Option<(Found, Vec<jars::Entry>)> {
    (identity.is_folder || path.is_file()).then_some(())?;
    let entries = (!identity.is_folder && !is_class_file(path)).then(|| jars::entries(path, classes)).flatten();
    let content = match &entries {
        Some(entries) => Content::Jar(entries.iter().map(|entry| entry.sum).collect()),
        None if identity.is_folder => Content::Folder,
        None => Content::File(blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize().into()),
    };
    let canonical = path.canonicalize().ok()?.into_os_string().into_vec();
    Some((Found { identity, canonical, content }, entries.unwrap_or_default()))
}

/// `classes` are those that the image has from outside the JDK.
impl Guard {
    /// `None` if the file is not what it was when it had this identity.
    pub fn new(path: &Path, identity: Option<Identity>, classes: &Names) -> Option<Self> {
        let found = match identity {
            Some(identity) => Some(examine(path, identity, classes)?.0),
            None => None,
        };
        (Identity::of(path) == identity).then(|| Self { path: path.as_os_str().as_bytes().to_vec(), found })
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    /// `None` if the guard holds.
    pub fn changes(&self, classes: &Names) -> Option<Changes> {
        let (then, identity) = (self.found.as_ref(), Identity::of(self.path()));
        if then.map(|then| then.identity) == identity {
            return None;
        }
        let (now, mut entries) = identity.and_then(|identity| examine(self.path(), identity, classes)).unzip();
        match (then, now) {
            (Some(then), Some(now)) if (&then.canonical, &then.content) == (&now.canonical, &now.content) => {
                return None;
            }
            (Some(Found { content: Content::Jar(sums), .. }), _) => {
                entries.iter_mut().for_each(|entries| entries.retain(|entry| sums.binary_search(&entry.sum).is_err()));
            }
            _ => entries = None,
        }
        let packages = Names::of(entries.iter().flatten().filter_map(|entry| entry.package.as_deref()));
        Some(Changes { has_folders: is_class_file(self.path()), packages })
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
