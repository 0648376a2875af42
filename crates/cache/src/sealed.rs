//! Files that are mapped: some content, a header, and a trailer that shows whether they are whole.

use crate::folder::{Folder, Sort};
use crate::key::Key;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime};
use sys::memory::Mapping;

/// The header's length, the file's date and the checksum of all that comes before.
const TRAILER: usize = 2 * size_of::<u64>() + blake3::OUT_LEN;

/// Linux caches a file in pieces as large as the writes, and maps a whole piece at its first touch.
const WRITE_SIZE: usize = 64 << 10;

pub struct Opened<Header> {
    pub file: File,
    pub header: Header,
    pub content_size: usize,
}

fn set_date(file: &File, date: u64) -> io::Result<()> {
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(date))
}

/// Only what is pending does not wait for the disk, and its reader checks all of it instead.
pub fn write<'a>(
    folder: &Folder,
    (key, sort): (Key, Sort),
    content: impl Iterator<Item = &'a [u8]>,
    header: &impl Serialize,
) -> io::Result<()> {
    let encoded = postcard::to_allocvec(header).map_err(io::Error::other)?;
    // Any later write gives the file a newer date than this one, so an unchanged date vouches for the content.
    let date = sys::time::since_epoch().as_secs().saturating_sub(10) & !1;
    let ending = [&encoded[..], &(encoded.len() as u64).to_le_bytes(), &date.to_le_bytes()].concat();
    folder.write_with(key, sort, |file| {
        let mut hasher = blake3::Hasher::new();
        let mut add = |piece: &[u8]| {
            hasher.update(piece);
            piece.chunks(WRITE_SIZE).try_for_each(|chunk| file.write_all(chunk))
        };
        content.into_iter().try_for_each(&mut add)?;
        add(&ending)?;
        file.write_all(hasher.finalize().as_bytes())?;
        if sort.is_pending() { Ok(()) } else { file.sync_all().and_then(|()| set_date(file, date)) }
    })
}

/// `None` unless the file is whole.
pub fn open<Header: DeserializeOwned>(path: &Path) -> Option<Opened<Header>> {
    let (file, metadata) = Folder::open_file(path)?;
    let (mut trailer, end) = ([0; TRAILER], metadata.len().checked_sub(TRAILER as u64)?);
    file.read_exact_at(&mut trailer, end).ok()?;
    let (numbers, checksum) = trailer.split_last_chunk::<{ blake3::OUT_LEN }>()?;
    let [length, date] = [0, 1].map(|index| u64::from_le_bytes(numbers.as_chunks().0[index]));
    if (metadata.mtime() as u64, metadata.mtime_nsec()) != (date, 0) {
        let whole = Mapping::of_file(&file).ok()?;
        (blake3::hash(whole.bytes().split_last_chunk::<{ blake3::OUT_LEN }>()?.0) == *checksum).then_some(())?;
        // Its owner can spare later runs the check.
        _ = set_date(&file, date);
    }
    let (start, mut encoded) = (end.checked_sub(length)?, vec![0; length as usize]);
    file.read_exact_at(&mut encoded, start).ok()?;
    Some(Opened { header: postcard::from_bytes(&encoded).ok()?, file, content_size: start as usize })
}
