//! Checks the jar of `-jar`, and reads the few entries that a splash screen needs.
//!
//! The `zip` crate indexes a jar's whole directory on opening, which for a large jar takes longer
//! than the VM takes to start. The manifest is nearly always among the first entries.

#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::Bytes;
use crate::failure::Failure;

const MANIFEST: &[u8] = b"META-INF/MANIFEST.MF";
const END_SIZE: usize = 22;
/// The zip64 end record and its locator, which stand between the directory and the ordinary end record.
const ZIP64_END_SIZE: usize = 56 + 20;
const LONGEST_COMMENT: usize = 0xFFFF;

pub struct Jar {
    pub path: PathBuf,
    file: File,
    /// Where the directory of entries starts in the file.
    directory: u64,
    /// The length of what precedes the archive, such as a shell script.
    prefix: u64,
}

impl Jar {
    pub fn open(path: &Path) -> Result<Jar, Failure> {
        let file =
            File::open(path).map_err(|_| Failure::new(format!("Unable to access jarfile {}", path.display())))?;
        let found = [0, LONGEST_COMMENT].into_iter().find_map(|comment| find_directory(&file, comment));
        found
            .map(|(directory, prefix)| Jar { path: path.to_owned(), file, directory, prefix })
            .filter(|jar| jar.entry(MANIFEST).is_some())
            .ok_or_else(|| Failure::new(format!("Invalid or corrupt jarfile {}", path.display())))
    }

    /// The value of an attribute in the manifest's main section.
    pub fn main_attribute(&self, name: &str) -> Option<String> {
        let manifest = String::from_utf8_lossy(&self.read(MANIFEST)?).replace("\r\n", "\n").replace('\r', "\n");
        let unwrapped = manifest.split("\n\n").next()?.replace("\n ", "");
        let mut attributes = unwrapped.lines().filter_map(|line| line.split_once(": "));
        attributes.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
    }

    pub fn read(&self, name: &[u8]) -> Option<Bytes> {
        let entry = self.entry(name)?;
        let (method, stored_size, offset) = (number(&entry[10..12]), number(&entry[20..24]), number(&entry[42..46]));
        let mut reader = self.reader_at(self.prefix + offset)?;
        let local: [u8; 30] = reader.read_header()?;
        reader.0.seek_relative((number(&local[26..28]) + number(&local[28..30])) as i64).ok()?;
        let mut stored = reader.0.take(stored_size);
        let mut bytes = Bytes::new();
        match method {
            0 => stored.read_to_end(&mut bytes).ok()?,
            _ => flate2::bufread::DeflateDecoder::new(stored).read_to_end(&mut bytes).ok()?,
        };
        Some(bytes)
    }

    /// The fixed part of an entry's record in the directory.
    fn entry(&self, wanted: &[u8]) -> Option<[u8; 46]> {
        let mut reader = self.reader_at(self.directory)?;
        let mut name = Bytes::new();
        loop {
            let entry: [u8; 46] = reader.read_header()?;
            name.resize(number(&entry[28..30]) as usize, 0);
            reader.0.read_exact(&mut name).ok()?;
            if name.eq_ignore_ascii_case(wanted) {
                return Some(entry);
            }
            reader.0.seek_relative((number(&entry[30..32]) + number(&entry[32..34])) as i64).ok()?;
        }
    }

    fn reader_at(&self, position: u64) -> Option<Reader<'_>> {
        (&self.file).seek(SeekFrom::Start(position)).ok()?;
        Some(Reader(BufReader::with_capacity(4096, &self.file)))
    }
}

struct Reader<'f>(BufReader<&'f File>);

impl Reader<'_> {
    fn read_header<const SIZE: usize>(&mut self) -> Option<[u8; SIZE]> {
        let mut header = [0; SIZE];
        self.0.read_exact(&mut header).ok()?;
        header.starts_with(b"PK").then_some(header)
    }
}

/// The directory's position and the prefix's length, if the archive's comment is at most this long.
fn find_directory(mut file: &File, longest_comment: usize) -> Option<(u64, u64)> {
    let length = file.seek(SeekFrom::End(0)).ok()?;
    let tail_start = length.saturating_sub((ZIP64_END_SIZE + END_SIZE + longest_comment) as u64);
    let mut tail = vec![0; (length - tail_start) as usize];
    file.read_exact_at(&mut tail, tail_start).ok()?;
    let end = tail.windows(END_SIZE).rposition(|record| record.starts_with(b"PK\x05\x06"))?;
    let (after_directory, size, offset) = match end.checked_sub(ZIP64_END_SIZE) {
        Some(at) if tail[at..].starts_with(b"PK\x06\x06") => (at, &tail[at + 40..at + 48], &tail[at + 48..at + 56]),
        // A comment has pushed the place of the zip64 record out of this tail.
        None if tail_start > 0 => return None,
        _ => (end, &tail[end + 12..end + 16], &tail[end + 16..end + 20]),
    };
    let directory = (tail_start + after_directory as u64).checked_sub(number(size))?;
    Some((directory, directory.saturating_sub(number(offset))))
}

fn number(little_endian: &[u8]) -> u64 {
    little_endian.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_jar_behind_a_script_and_refuses_a_cut_one() {
        let original = std::fs::read(jdk::find().unwrap().root.join("lib/jrt-fs.jar")).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, [b"#!/bin/sh\n", &original[..], &[0; 300]].concat()).unwrap();
        assert_eq!(Jar::open(file.path()).unwrap().main_attribute("manifest-version").as_deref(), Some("1.0"));
        std::fs::write(&file, &original[..700]).unwrap();
        assert!(Jar::open(file.path()).is_err_and(|failure| failure.message.contains("Invalid or corrupt")));
    }
}
