//! The cache folder: who may be trusted with it, how files get into it, and how it is kept small.

use crate::key::Key;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const DEFAULT_LIMIT: u64 = 2 << 30;

/// The kinds of file that one key can have.
#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Image,
    /// A journal that the helper has yet to read.
    Pending,
    /// The sum of the journals that the image was built from.
    Learned,
    /// The store of classes by content, and additions that the helper has yet to make to it.
    Classes,
    NewClasses,
    /// An empty mark that the program has been run.
    Seen,
    /// A file that is being written.
    Partial,
}

impl Sort {
    const ALL: [Self; 7] =
        [Self::Image, Self::Pending, Self::Learned, Self::Classes, Self::NewClasses, Self::Seen, Self::Partial];

    fn extension(self) -> &'static str {
        ["image", "journal", "learned", "classes", "additions", "seen", "partial"][self as usize]
    }

    /// Whether it is work for the helper.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Pending | Self::NewClasses)
    }
}

pub struct Folder(pub PathBuf);

pub struct Stored {
    pub path: PathBuf,
    pub sort: Sort,
    pub metadata: Metadata,
}

/// An image is run as code, so nobody but this user and root may be able to change it.
fn is_trusted(metadata: &Metadata) -> bool {
    // SAFETY: it has no preconditions.
    [0, unsafe { libc::geteuid() }].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
}

impl Folder {
    /// The folder need not exist yet.
    pub fn open() -> Option<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users = || {
            variable("XDG_CACHE_HOME")
                .filter(|path| path.is_absolute())
                .or_else(|| Some(variable("HOME")?.join(".cache")))
        };
        let path = std::path::absolute(variable("PRONTO_CACHE_DIR").or_else(|| Some(users()?.join("pronto")))?).ok()?;
        fs::metadata(&path).map_or(true, |metadata| is_trusted(&metadata)).then_some(Self(path))
    }

    /// Programs' classes may be private, so only a cache that is filled on purpose can be read by others.
    pub fn create(&self, is_shared: bool) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(if is_shared { 0o755 } else { 0o700 }).create(&self.0)
    }

    pub fn path(&self, key: Key, sort: Sort) -> PathBuf {
        self.0.join(format!("{key}.{}", sort.extension()))
    }

    pub fn open_file(path: &Path) -> Option<(File, Metadata)> {
        let file = File::open(path).ok()?;
        let metadata = file.metadata().ok().filter(is_trusted)?;
        Some((file, metadata))
    }

    /// Readers see the old file or the whole new one.
    pub fn write_with(&self, key: Key, sort: Sort, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let unique = sys::time::since_epoch().subsec_nanos() ^ std::process::id();
        let partial = self.0.join(format!("{key}-{unique:x}.{}", Sort::Partial.extension()));
        let mut file = File::options().write(true).create_new(true).mode(0o644).open(&partial)?;
        fill(&mut file)
            .and_then(|()| fs::rename(&partial, self.path(key, sort)))
            .inspect_err(|_| _ = fs::remove_file(&partial))
    }

    pub fn write(&self, key: Key, sort: Sort, bytes: &[u8]) -> io::Result<()> {
        self.write_with(key, sort, |file| file.write_all(bytes))
    }

    /// The lock that a builder holds.
    pub fn lock_file(&self) -> io::Result<File> {
        File::options().append(true).create(true).mode(0o644).open(self.0.join("lock"))
    }

    /// Only the files that Pronto has named, because the user may have chosen a folder with others.
    pub fn files(&self) -> Vec<Stored> {
        let describe = |entry: fs::DirEntry| {
            let path = entry.path();
            let sort = Sort::ALL
                .into_iter()
                .find(|sort| path.extension().is_some_and(|extension| extension == sort.extension()))?;
            let is_ours =
                path.file_stem()?.to_str()?.get(..Key::DIGITS)?.bytes().all(|digit| digit.is_ascii_hexdigit());
            is_ours.then_some(Stored { sort, metadata: entry.metadata().ok()?, path })
        };
        fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(describe).collect()
    }

    /// In bytes. `PRONTO_CACHE_LIMIT` gives it in megabytes.
    pub fn limit() -> u64 {
        std::env::var("PRONTO_CACHE_LIMIT")
            .ok()
            .and_then(|limit| limit.parse::<u64>().ok())
            .map_or(DEFAULT_LIMIT, |limit| limit.saturating_mul(1 << 20))
    }

    /// Removes what writers have left behind, and then what was used longest ago until the rest fits the limit.
    pub fn trim(&self) {
        const ABANDONED_AFTER: i64 = 600;
        let mut files = self.files();
        files.sort_by_key(|file| std::cmp::Reverse(file.metadata.atime().max(file.metadata.ctime())));
        let (now, mut total) = (sys::time::since_epoch().as_secs() as i64, 0);
        for Stored { path, sort, metadata } in files {
            total += metadata.len().next_multiple_of(sys::memory::PAGE as u64).max(sys::memory::PAGE as u64);
            if total > Self::limit() || sort == Sort::Partial && metadata.ctime() + ABANDONED_AFTER < now {
                _ = fs::remove_file(path);
            }
        }
    }
}
