//! The image file: the areas of a VM as they lie in memory, each on its own pages.

use crate::folder::{Folder, Sort};
use crate::guards::Guard;
use crate::key::Key;
use crate::sealed::{self, Opened};
use runtime::metadata::{AddressSpace, Area};
use runtime::vm;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io;
use sys::memory::PAGE;

/// The metadata areas, and then the fixed space.
const PARTS: [Option<Area>; Area::COUNT + 1] =
    [Some(Area::Constant), Some(Area::Mutable), Some(Area::Class), Some(Area::Code), None];

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub key: Key,
    pub is_general: bool,
    /// For `--cache=info`.
    pub main: Vec<u8>,
    pub guards: Vec<Guard>,
    /// Of its classes from outside the JDK.
    pub class_names: crate::jars::Names,
    /// The addresses of the native methods that have set up C code, in their order.
    pub replays: Vec<usize>,
    /// What the boot has printed to standard error.
    pub warnings: Vec<u8>,
    /// How many of the methods in its journals it has code for, and how many it lacks.
    pub methods: usize,
    pub missed_methods: usize,
    pub generation: u32,
    pub classes: u64,
    /// The processor features that the optimized code may use.
    pub features: u32,
    pub sizes: [usize; PARTS.len()],
}

impl Header {
    pub fn content_size(&self) -> Option<usize> {
        self.sizes.iter().try_fold(0, |sum, size| size.checked_next_multiple_of(PAGE)?.checked_add(sum))
    }

    pub fn holds(&self, class: &runtime::Class) -> bool {
        (class.id() as usize) < self.sizes[Area::Class as usize]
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
    sealed::write(folder, (header.key, Sort::Image), PARTS.into_iter().zip(&header.sizes).map(bytes), &header)
}

pub fn open(folder: &Folder, key: Key) -> Option<(File, Header)> {
    open_path(&folder.path(key, Sort::Image)).filter(|(_, header)| header.key == key)
}

/// `None` unless the file is whole.
pub fn open_path(path: &std::path::Path) -> Option<(File, Header)> {
    let Opened::<Header> { file, header, content_size } = sealed::open(path)?;
    (header.content_size() == Some(content_size)).then_some((file, header))
}

pub fn map(file: &File, header: &Header, space: &mut AddressSpace, jdk: &jdk::Jdk) -> io::Result<()> {
    let mut offset = 0;
    for (part, &size) in PARTS.into_iter().zip(&header.sizes) {
        space.map_saved(part, file, offset, size)?;
        offset += size.next_multiple_of(PAGE) as u64;
    }
    space.map_modules(jdk).map(drop)
}
