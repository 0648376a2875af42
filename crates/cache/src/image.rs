//! The image file: the areas of a VM as they lie in memory, each on its own pages; then a header, and its length.

use crate::folder::{Folder, Sort};
use crate::guards::Guard;
use crate::key::Key;
use runtime::metadata::{AddressSpace, Area};
use runtime::vm;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, SystemTime};
use sys::memory::{Mapping, PAGE};

/// The metadata areas, and then the fixed space.
const PARTS: [Option<Area>; Area::COUNT + 1] =
    [Some(Area::Constant), Some(Area::Mutable), Some(Area::Class), Some(Area::Code), None];
/// The header's length, the file's date and the checksum of all that comes before.
const TRAILER: usize = 2 * size_of::<u64>() + blake3::OUT_LEN;

/// Linux caches a file in pieces as large as the writes, and maps a whole piece at its first touch.
const WRITE_SIZE: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub key: Key,
    pub is_general: bool,
    /// For `--cache=info`.
    pub main: Vec<u8>,
    pub guards: Vec<Guard>,
    /// The addresses of the native methods that have set up C code, in their order.
    pub replays: Vec<usize>,
    /// How many methods a run will have called if it needs nothing that the journals did not know.
    pub known_methods: usize,
    pub generation: u32,
    pub classes: u64,
    /// The processor features that the optimized code may use.
    pub features: u32,
    pub sizes: [usize; PARTS.len()],
}

impl Header {
    pub fn code_size(&self) -> usize {
        self.sizes[Area::Code as usize]
    }
}

/// Saves this process's VM, whose objects are all fixed.
pub fn write(folder: &Folder, mut header: Header) -> io::Result<()> {
    let (metadata, space) = (&vm().metadata, &vm().metadata.space);
    header.sizes = PARTS.map(|part| part.map_or(vm().heap.fixed_size(), |area| metadata.size(area)));
    // SAFETY: each area is mapped to the end of its last page, and nothing else runs.
    let bytes = |(part, size): (_, &usize)| unsafe {
        std::slice::from_raw_parts(space.saved_start(part) as *const u8, size.next_multiple_of(PAGE))
    };
    let encoded = postcard::to_allocvec(&header).map_err(io::Error::other)?;
    // Any later write gives the file a newer date than this one, so an unchanged date vouches for the content.
    let date = sys::time::since_epoch().as_secs().saturating_sub(10) & !1;
    let numbers = [(encoded.len() as u64).to_le_bytes(), date.to_le_bytes()].concat();
    folder.write_with(header.key, Sort::Image, |file| {
        let mut hasher = blake3::Hasher::new();
        for piece in PARTS.into_iter().zip(&header.sizes).map(bytes).chain([&encoded[..], &numbers]) {
            hasher.update(piece);
            piece.chunks(WRITE_SIZE).try_for_each(|chunk| file.write_all(chunk))?;
        }
        file.write_all(hasher.finalize().as_bytes())?;
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(date))?;
        file.sync_all()
    })
}

pub fn open(folder: &Folder, key: Key) -> Option<(File, Header)> {
    open_path(&folder.path(key, Sort::Image)).filter(|(_, header)| header.key == key)
}

/// `None` unless the file is whole.
pub fn open_path(path: &std::path::Path) -> Option<(File, Header)> {
    let (file, metadata) = Folder::open_file(path)?;
    let (mut trailer, end) = ([0; TRAILER], metadata.len().checked_sub(TRAILER as u64)?);
    file.read_exact_at(&mut trailer, end).ok()?;
    let (numbers, checksum) = trailer.split_last_chunk::<{ blake3::OUT_LEN }>()?;
    let [length, date] = [0, 1].map(|index| u64::from_le_bytes(numbers.as_chunks().0[index]));
    if (metadata.mtime() as u64, metadata.mtime_nsec()) != (date, 0) {
        let whole = Mapping::of_file(&file).ok()?;
        (blake3::hash(whole.bytes().split_last_chunk::<{ blake3::OUT_LEN }>()?.0) == *checksum).then_some(())?;
        // Its owner can spare later runs the check.
        _ = file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(date));
    }
    let (start, mut encoded) = (end.checked_sub(length)?, vec![0; length as usize]);
    file.read_exact_at(&mut encoded, start).ok()?;
    let header: Header = postcard::from_bytes(&encoded).ok()?;
    (header.sizes.iter().map(|size| size.next_multiple_of(PAGE) as u64).sum::<u64>() == start).then_some((file, header))
}

pub fn map(file: &File, header: &Header, space: &mut AddressSpace, jdk: &jdk::Jdk) -> io::Result<()> {
    let mut offset = 0;
    for (part, &size) in PARTS.into_iter().zip(&header.sizes) {
        space.map_saved(part, file, offset, size)?;
        offset += size.next_multiple_of(PAGE) as u64;
    }
    space.map_modules(jdk).map(drop)
}
