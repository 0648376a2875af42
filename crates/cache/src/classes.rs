//! The store of classes by content, for those that no image holds: the classes of other loaders, generated ones, and
//! those that an agent sees. Each program has one, whatever its class path.
//!
//! A store is a run of [`Recollection`]s and an index. A run writes what is new in the same form, and the helper merges.

use crate::folder::{Folder, Sort};
use crate::key::{BUILD, Key, Program};
use crate::recorder::is_kept_for_agents;
use crate::{START, commands, sealed, trace};
use runtime::class::memo::{Digest, Memo, Recollection};
use runtime::loading::define::Request;
use runtime::metadata::{RECOLLECTIONS_CAPACITY, Unit};
use runtime::{Settings, Thread, vm};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use sys::memory::Mapping;

/// A run is worth a new store if it has made or checked this many bytes, and this share of those it was spared.
const LEAST_NEWS: usize = 128 << 10;
const LEAST_SHARE: usize = 40;

/// A digest, and the offset of its recollection.
const ENTRY: usize = size_of::<Digest>() + size_of::<u32>();

#[derive(Serialize, Deserialize)]
pub struct Header {
    key: Key,
    /// Only the same build can read the rest.
    build: String,
    /// For `--cache=info`.
    pub main: Vec<u8>,
    /// Where the index starts. It is in the order of the digests.
    index: usize,
}

#[derive(Clone, Copy)]
struct Store<'a> {
    recollections: &'a [u8],
    index: &'a [[u8; ENTRY]],
}

impl<'a> Store<'a> {
    fn new(content: &'a [u8], opened: &sealed::Opened<Header>) -> Option<Self> {
        let (recollections, index) = content.get(..opened.content_size)?.split_at_checked(opened.header.index)?;
        Some(Self { recollections, index: index.as_chunks().0 })
    }

    fn read(self, entry: &'a [u8; ENTRY]) -> (&'a Digest, &'a Recollection) {
        let (digest, offset) = (entry.first_chunk(), entry.last_chunk().copied().map(u32::from_le_bytes));
        let (digest, offset) = digest.zip(offset).expect("an entry has both");
        // SAFETY: the file is whole, and its key names this build.
        (digest, unsafe { Recollection::at(&self.recollections[offset as usize..]) })
    }

    fn find(self, digest: &Digest) -> Option<&'a Recollection> {
        let position = self.index.binary_search_by(|entry| self.read(entry).0.cmp(digest)).ok()?;
        Some(self.read(&self.index[position]).1)
    }

    /// In the order in which they lie.
    fn entries(self) -> Vec<(&'a Digest, &'a Recollection)> {
        let mut entries: Vec<_> = self.index.iter().map(|entry| self.read(entry)).collect();
        entries.sort_by_key(|entry| std::ptr::from_ref(entry.1));
        entries
    }
}

#[derive(Default)]
struct Writer {
    recollections: Vec<u8>,
    index: Vec<[u8; ENTRY]>,
    digests: HashSet<Digest>,
}

impl Writer {
    /// The first for each digest counts, as long as there is room.
    fn add(&mut self, digest: &Digest, append: impl FnOnce(&mut Vec<u8>)) {
        let start = self.recollections.len();
        if start < RECOLLECTIONS_CAPACITY / 2 && self.digests.insert(*digest) {
            append(&mut self.recollections);
            let entry = [&digest[..], &(start as u32).to_le_bytes()].concat();
            self.index.extend(entry.first_chunk());
        }
    }

    fn write(mut self, folder: &Folder, key: Key, main: Vec<u8>, sort: Sort) -> io::Result<()> {
        self.index.sort_unstable();
        let content = [&self.recollections[..], self.index.as_flattened()];
        let header = Header { key, build: BUILD.into(), main, index: self.recollections.len() };
        sealed::write(folder, (key, sort), content.into_iter(), &header)
    }
}

/// This process's use of the store. It is found when the first class asks.
struct Access {
    folder: Folder,
    key: Key,
    main: Vec<u8>,
    store: Option<Store<'static>>,
}

static IS_ALLOWED: OnceLock<()> = OnceLock::new();
static ACCESS: OnceLock<Option<Access>> = OnceLock::new();

pub(crate) fn allow(Settings { options, .. }: &Settings) {
    if options.share && !options.has_native_agents() {
        IS_ALLOWED.get_or_init(|| ());
    }
}

fn access() -> Option<&'static Access> {
    let find = || {
        let (folder, main) = (Folder::open()?, Program::of(&vm().options).main);
        let key = Key::of(&(BUILD, &vm().jdk.runtime_version, abi::object::reference_shift(), &main));
        let opened = sealed::open::<Header>(&folder.path(key, Sort::Classes)).filter(|opened| opened.header.key == key);
        let store = opened.and_then(|opened| {
            Store::new(vm().metadata.space.map_recollections(&opened.file, opened.content_size).ok()?, &opened)
        });
        store.inspect(|store| trace(&vm().options, format_args!("found {} classes in {key}", store.index.len())));
        Some(Access { folder, key, main, store })
    };
    ACCESS.get_or_init(find).as_ref()
}

/// `None` for a class that an image is going to hold.
pub fn recall(request: &Request, is_watched: bool) -> Option<Memo> {
    IS_ALLOWED.get()?;
    let loader = request.loader;
    let is_jdks = loader.is_boot() || request.source.is_some_and(|source| source.starts_with(b"jrt:/"));
    let is_left_out = |start: &crate::Start| start.own_image().is_some() || start.changes.is_some();
    let is_for_image =
        |start| loader.is_builtin && !is_kept_for_agents(is_jdks, is_watched) && (is_jdks || !is_left_out(start));
    if START.get().is_some_and(is_for_image) {
        return None;
    }
    let store = access()?.store;
    let circumstances = [request.is_trusted(), loader.is_boot(), request.is_privileged()].map(u8::from);
    let hash = blake3::Hasher::new().update(request.bytes()).update(&circumstances).finalize();
    let digest = *hash.as_bytes().first_chunk()?;
    Some(Memo::new(digest, store.and_then(|store| store.find(&digest))))
}

pub(crate) fn is_in_use() -> bool {
    ACCESS.get().is_some()
}

/// Oldest first. They stay loaded until the next safepoint.
fn remembered() -> Vec<&'static runtime::Class> {
    let units = is_in_use().then(|| vm().metadata.units()).into_iter().flatten();
    let image = START.get().and_then(|start| start.restored.as_ref());
    let of_this_run = |unit: &Unit| unit.classes().take_while(|class| image.is_none_or(|image| !image.holds(class)));
    let mut classes: Vec<_> = units.rev().flat_map(of_this_run).filter(|class| class.file.memo.is_some()).collect();
    classes.reverse();
    classes
}

/// How many classes have come from the store.
pub(crate) fn hits() -> usize {
    remembered().iter().filter(|class| class.file.memo.is_some_and(|memo| memo.earlier.is_some())).count()
}

/// Leaves what this run has worked out for the helper, if that is worth it, and returns the folder.
pub(crate) fn leave_news(thread: &mut Thread) -> io::Result<Option<&'static Folder>> {
    let Some(Some(Access { folder, key, main, .. })) = ACCESS.get() else { return Ok(None) };
    let balances: Vec<_> = remembered().into_iter().map(|class| (class, class.recall_balance())).collect();
    let (new, spared) = balances.iter().fold((0, 0), |sums, (_, balance)| (sums.0 + balance.0, sums.1 + balance.1));
    if new < LEAST_NEWS.max(spared / LEAST_SHARE) {
        return Ok(None);
    }
    let mut writer = Writer::default();
    for (class, _) in balances.into_iter().filter(|(_, (new, _))| *new > 0) {
        class.file.memo.inspect(|memo| writer.add(&memo.digest, |out| class.recollect(out)));
    }
    folder.create(commands::is_filling())?;
    trace(&vm().options, format_args!("left {} classes for {key}", writer.index.len()));
    thread.blocking(|| writer.write(folder, *key, main.clone(), Sort::NewClasses)).map(|()| Some(folder))
}

/// Adds what a run has left to its store. If that is full, what was added longest ago goes.
pub(crate) fn merge(folder: &Folder, news: sealed::Opened<Header>) -> io::Result<()> {
    let (key, main, mut writer) = (news.header.key, news.header.main.clone(), Writer::default());
    let older = sealed::open::<Header>(&folder.path(key, Sort::Classes)).filter(|older| older.header.key == key);
    for opened in [news].into_iter().chain(older) {
        let mapping = Mapping::of_file(&opened.file)?;
        for (digest, recollection) in Store::new(mapping.bytes(), &opened).into_iter().flat_map(Store::entries) {
            writer.add(digest, |out| out.extend_from_slice(recollection.bytes()));
        }
    }
    writer.write(folder, key, main, Sort::Classes)
}

pub(crate) fn open_news(path: &Path) -> Option<sealed::Opened<Header>> {
    sealed::open::<Header>(path).filter(|opened| opened.header.build == BUILD)
}
