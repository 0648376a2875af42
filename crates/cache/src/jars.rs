//! What an image depends on in a jar: the entries that bear its classes' names, and those that describe the whole jar.
//! A jar in which only other entries have changed still serves.

use runtime::loading::loader::package_name;
use runtime::metadata::hash;
use serde::{Deserialize, Serialize};
use std::io::Cursor;
use std::path::Path;
use sys::memory::Mapping;

/// Names, as sorted hashes. One that is wrongly taken to be among them only costs time.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Names(Vec<[u8; 4]>);

impl Names {
    fn short(name: &[u8]) -> [u8; 4] {
        (hash(&[name]) as u32).to_le_bytes()
    }

    pub fn of<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut all = Self::default();
        all.absorb(&Self(names.into_iter().map(Self::short).collect()));
        all
    }

    pub fn absorb(&mut self, other: &Self) {
        self.0.extend(&other.0);
        self.0.sort_unstable();
        self.0.dedup();
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        self.0.binary_search(&Self::short(name)).is_ok()
    }
}

/// Of an entry's name and stored bytes.
pub type Sum = [u8; 8];

pub struct Entry {
    pub sum: Sum,
    /// `None` for an entry that is no class.
    pub package: Option<Vec<u8>>,
}

/// The class that an entry holds, for any release.
fn class_in(entry: &[u8]) -> Option<&[u8]> {
    let versioned = entry.strip_prefix(b"META-INF/versions/");
    let path = versioned.and_then(|rest| rest.splitn(2, |&byte| byte == b'/').nth(1)).unwrap_or(entry);
    path.strip_suffix(b".class")
}

/// The manifest, signatures, an index, or a module's descriptor.
fn describes_jar(entry: &[u8]) -> bool {
    let is_on_top = entry.split_at_checked(b"META-INF/".len()).is_some_and(|(folder, rest)| {
        folder.eq_ignore_ascii_case(b"META-INF/") && !rest.is_empty() && !rest.contains(&b'/')
    });
    is_on_top || class_in(entry) == Some(b"module-info")
}

/// The entries that matter to an image with these classes, in the order of their sums. `None` if the file is no jar.
pub fn entries(path: &Path, classes: &Names) -> Option<Vec<Entry>> {
    let mapping = Mapping::of_file(&std::fs::File::open(path).ok()?).ok()?;
    let (mut archive, mut found) = (zip::ZipArchive::new(Cursor::new(mapping.bytes())).ok()?, Vec::new());
    for index in 0..archive.len() {
        let mut entry = archive.by_index_raw(index).ok()?;
        let name = entry.name_raw();
        // Other names are spelled differently in a class file.
        let class = class_in(name).filter(|class| classes.contains(class) || !class.is_ascii());
        if class.is_some() || describes_jar(name) {
            let (package, mut hasher) = (class.map(|class| package_name(class).to_vec()), blake3::Hasher::new());
            hasher.update(&hash(&[name]).to_le_bytes());
            std::io::copy(&mut entry, &mut hasher).ok()?;
            found.push(Entry { sum: *hasher.finalize().as_bytes().first_chunk()?, package });
        }
    }
    found.sort_unstable_by_key(|entry| entry.sum);
    Some(found)
}
