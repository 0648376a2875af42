//! A mappable hash table of named records, which is read without a lock.

use super::{Area, Link, Unit};
use std::hash::{BuildHasher, Hasher};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

/// Each entry keeps some of its name's hash above the address, so that a probe rarely touches another record's page.
const ADDRESS_BITS: u32 = 48;

/// The same in every process of one build, which images depend on.
#[inline]
pub fn hash(parts: &[&[u8]]) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    parts.iter().for_each(|part| hasher.write(part));
    hasher.finish()
}

pub trait Named {
    fn name(&self) -> &[u8];
}

#[repr(C)]
pub struct Table<T> {
    entries: Link<&'static [AtomicUsize]>,
    count: AtomicU32,
    records: PhantomData<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: Link::default(), count: AtomicU32::new(0), records: PhantomData }
    }
}

/// The entries to try for a hash, in order and without end.
fn probe(entries: &[AtomicUsize], hash: usize) -> impl Iterator<Item = &AtomicUsize> {
    (hash as u32 as usize..).map(|index| &entries[index & (entries.len() - 1)])
}

impl<T: Named + 'static> Table<T> {
    fn entries(&self) -> &'static [AtomicUsize] {
        self.entries.get().copied().unwrap_or_default()
    }

    fn record(entry: usize) -> &'static T {
        // SAFETY: `place` made the entry from a record.
        unsafe { &*((entry & ((1 << ADDRESS_BITS) - 1)) as *const T) }
    }

    pub fn find(&self, name: &[u8]) -> Option<&'static T> {
        let hash = hash(&[name]) as usize;
        probe(self.entries.get()?, hash)
            .map(|entry| entry.load(Ordering::Acquire))
            .take_while(|&entry| entry != 0)
            .filter(|entry| entry >> ADDRESS_BITS == hash >> ADDRESS_BITS)
            .map(Self::record)
            .find(|record| record.name() == name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        self.entries().iter().map(|entry| entry.load(Ordering::Acquire)).filter(|&entry| entry != 0).map(Self::record)
    }

    /// The caller holds the definition lock, and has checked that the name is new.
    pub(crate) fn insert(&self, unit: &Unit, record: &'static T) {
        let count = self.count.fetch_add(1, Ordering::Relaxed) as usize + 1;
        if count * 4 > self.entries().len() * 3 {
            // The old entries stay, because readers may be in them.
            let grown = unit.store_all(Area::Mutable, (0..(self.entries().len() * 2).max(8)).map(|_| 0.into()));
            self.iter().for_each(|record| Self::place(grown, record));
            self.entries.set(Some(unit.store(Area::Mutable, grown)));
        }
        Self::place(self.entries(), record);
    }

    fn place(entries: &[AtomicUsize], record: &'static T) {
        let hash = hash(&[record.name()]) as usize;
        if let Some(free) = probe(entries, hash).find(|entry| entry.load(Ordering::Relaxed) == 0) {
            free.store(hash >> ADDRESS_BITS << ADDRESS_BITS | std::ptr::from_ref(record) as usize, Ordering::Release);
        }
    }
}
