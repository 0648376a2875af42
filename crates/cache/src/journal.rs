//! What a run has needed, by name: the input from which an image is built.

use crate::folder::{Folder, Sort};
use crate::key::{BUILD, Configuration, Key, Program};
use crate::profiles::NamedProfile;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

/// Where one of the built-in loaders has got a class from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// The JDK, through the boot loader.
    Boot,
    /// The JDK through another loader, or the module path.
    Module,
    /// A jar of `-Xbootclasspath/a`.
    Appended,
    Jar,
    Folder,
    /// The program has defined it, so nothing may be loaded under its name in advance.
    Program,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ClassEntry {
    pub name: Vec<u8>,
    pub origin: Origin,
    pub is_linked: bool,
}

/// Classes are given by their position in `classes`, and each list is in the order of first use.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Needs {
    pub classes: Vec<ClassEntry>,
    /// Each class, and whether it was initialized before any code of the program ran.
    pub initializations: Vec<(u32, bool)>,
    /// Each method's class and index.
    pub methods: Vec<(u32, u16)>,
    /// The linked call sites: the class, the method and the pool index.
    pub sites: Vec<(u32, u16, u16)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Journal {
    pub configuration: Configuration,
    pub program: Program,
    /// When the run began, since the epoch. A file that is newer may have been written by the program.
    pub started: Duration,
    /// Whether it replaces what has been learned, rather than adding to it.
    pub is_complete: bool,
    pub changes: crate::guards::Changes,
    /// Whether the program has set a property that decides how jars are read.
    pub changes_jars: bool,
    pub needs: Needs,
    pub profiles: Vec<NamedProfile>,
    /// How many times it has been added to.
    pub generation: u32,
}

fn extend_unique<T: Copy + Eq + std::hash::Hash>(list: &mut Vec<T>, more: impl Iterator<Item = T>) {
    let mut known: HashSet<T> = list.iter().copied().collect();
    list.extend(more.filter(|&item| known.insert(item)));
}

impl Needs {
    /// Adds what concerns the classes that `is_wanted` picks.
    pub fn absorb(&mut self, other: &Self, is_wanted: impl Fn(&ClassEntry) -> bool) {
        let known: HashMap<_, _> =
            self.classes.iter().zip(0..).map(|(class, index)| (class.name.clone(), index)).collect();
        let mut place = |class: &ClassEntry| {
            let index = known.get(&class.name).copied().unwrap_or_else(|| {
                self.classes.push(class.clone());
                self.classes.len() as u32 - 1
            });
            let own = &mut self.classes[index as usize];
            own.is_linked |= class.is_linked;
            own.origin = if class.origin == Origin::Program { class.origin } else { own.origin };
            index
        };
        let places: Vec<_> = other.classes.iter().map(|class| is_wanted(class).then(|| place(class))).collect();
        let moved = |class: u32| places[class as usize];
        extend_unique(
            &mut self.initializations,
            other.initializations.iter().filter_map(|&(class, is_early)| Some((moved(class)?, is_early))),
        );
        extend_unique(
            &mut self.methods,
            other.methods.iter().filter_map(|&(class, method)| Some((moved(class)?, method))),
        );
        extend_unique(
            &mut self.sites,
            other.sites.iter().filter_map(|&(class, method, index)| Some((moved(class)?, method, index))),
        );
    }

    pub fn has(&self, origin: Origin) -> bool {
        self.classes.iter().any(|class| class.origin == origin)
    }
}

impl Journal {
    pub fn uses_class_path(&self) -> bool {
        self.needs.has(Origin::Jar) || self.needs.has(Origin::Folder)
    }

    /// `None` if the file is damaged or from another build.
    pub fn read(path: &Path) -> Option<Self> {
        let mut bytes = Vec::new();
        Folder::open_file(path)?.0.read_to_end(&mut bytes).ok()?;
        let (encoded, checksum) = bytes.split_last_chunk::<{ blake3::OUT_LEN }>()?;
        let journal: Self = postcard::from_bytes(encoded).ok().filter(|_| blake3::hash(encoded) == *checksum)?;
        (journal.configuration.build == BUILD).then_some(journal)
    }

    pub fn write(&self, folder: &Folder, key: Key, sort: Sort) -> std::io::Result<()> {
        let mut bytes = postcard::to_allocvec(self).map_err(std::io::Error::other)?;
        bytes.extend(*blake3::hash(&bytes).as_bytes());
        folder.write(key, sort, &bytes)
    }
}
