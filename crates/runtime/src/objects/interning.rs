//! Keeps one `String` for each text that has been interned.

use super::strings::Content;
use crate::locks::{Mutex, Rank};
use crate::metadata::Area;
use crate::{Local, Raw, Result, Thread, globals, vm};
use hashbrown::HashTable;
use heap::{Collection, Object};

/// Strings that were interned since the image was made. They are weak, and split by age to keep young collections short.
#[repr(align(64))]
struct Shard {
    young: HashTable<Entry>,
    old: HashTable<Entry>,
}

type Entry = (u32, Object);

const SHARD_BITS: u32 = 4;

static SHARDS: [Mutex<Shard>; 1 << SHARD_BITS] =
    [const { Mutex::new(Rank::Strings, Shard { young: HashTable::new(), old: HashTable::new() }) }; _];

fn shard(hash: u32) -> &'static Mutex<Shard> {
    &SHARDS[(hash >> (u32::BITS - SHARD_BITS)) as usize]
}

/// A table takes its place from the bottom of a hash and its control bits from the top, where the shard's must not be.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << (u32::BITS + SHARD_BITS) | u64::from(hash)
}

/// The caller is running, so the result is current.
fn matching<'t>(bits: u32, content: &Content) -> Option<Raw<'t>> {
    // SAFETY: each collection updates the tables.
    unsafe { Raw::from_bits(bits) }.filter(|string| string.content() == *content)
}

fn find_frozen<'t>(hash: u32, content: &Content) -> Option<Raw<'t>> {
    let table = globals().frozen_strings.get()?;
    let entries = (hash as usize..).map(|index| table[index & (table.len() - 1)]);
    let mut candidates = entries.take_while(|&entry| entry != 0).filter(|entry| (entry >> 32) as u32 == hash);
    candidates.find_map(|entry| matching(entry as u32, content))
}

impl Shard {
    fn find<'t>(&self, hash: u32, content: &Content) -> Option<Raw<'t>> {
        let candidates = [&self.old, &self.young].into_iter().flat_map(|table| table.iter_hash(spread(hash)));
        candidates.filter(|entry| entry.0 == hash).find_map(|entry| matching(entry.1.bits(), content))
    }

    fn insert(&mut self, entry: Entry) {
        let table = if vm().heap.is_young(entry.1) { &mut self.young } else { &mut self.old };
        table.insert_unique(spread(entry.0), entry, |entry| spread(entry.0));
    }
}

/// The string that has this content, which from now on is `candidate` if there was none.
fn find_or_add<'t>(content: &Content, candidate: Option<Raw<'t>>) -> Option<Raw<'t>> {
    let hash = content.hash();
    find_frozen(hash, content).or_else(|| {
        let mut shard = shard(hash).lock();
        shard.find(hash, content).or_else(|| candidate.inspect(|string| shard.insert((hash, string.object()))))
    })
}

pub fn intern(string: Raw) -> Raw {
    find_or_add(&string.content(), Some(string)).unwrap_or(string)
}

impl<'s> Thread<'s> {
    pub fn intern_text(&mut self, text: impl AsRef<[u8]>) -> Result<Local<'s>> {
        let content = Content::from_utf8(text.as_ref());
        if let Some(found) = find_or_add(&content, None) {
            return Ok(self.local(found));
        }
        let string = self.string_from(&content)?;
        Ok(self.local(intern(string.raw(self))))
    }
}

pub(super) fn update(kind: Collection, survivor: &dyn Fn(Object) -> Option<Object>) {
    for mut shard in SHARDS.iter().map(Mutex::lock) {
        if kind != Collection::Young {
            shard.old.retain(|entry| survivor(entry.1).map(|moved| entry.1 = moved).is_some());
        }
        for (hash, string) in std::mem::take(&mut shard.young) {
            survivor(string).into_iter().for_each(|moved| shard.insert((hash, moved)));
        }
    }
}

/// Moves the interned strings, which must all be fixed, into a mappable table that keeps them for good.
pub fn freeze() {
    let strings: Vec<_> = SHARDS.iter().flat_map(|shard| std::mem::take(&mut shard.lock().old)).collect();
    let mut table = vec![0; (2 * strings.len() + 1).next_power_of_two()];
    let (permanent, mask) = (globals().permanent.target(), table.len() - 1);
    for (hash, string) in strings {
        // SAFETY: the string is fixed.
        permanent.hold(unsafe { Raw::from_bits(string.bits()) });
        if let Some(free) = (hash as usize..).find(|index| table[index & mask] == 0) {
            table[free & mask] = u64::from(hash) << 32 | u64::from(string.bits());
        }
    }
    globals().frozen_strings.set(Some(permanent.store(Area::Constant, permanent.copy(&table))));
}
