//! Reads, creates and interns `java.lang.String` objects.

use crate::locks::{Mutex, Rank};
use crate::metadata::{Area, hash};
use crate::{Local, Raw, Result, Thread, globals, known, vm};
use classfile::mutf8;
use hashbrown::HashTable;
use heap::{Collection, Object};
use std::borrow::Cow;

const LATIN1: u8 = 0;
const UTF16: u8 = 1;

/// A string's characters as its `value` array holds them. Text that fits Latin-1 is always stored so.
#[derive(PartialEq)]
pub struct Content<'a> {
    bytes: Cow<'a, [u8]>,
    coder: u8,
}

impl<'a> Content<'a> {
    pub fn from_units(units: impl Iterator<Item = u16> + Clone) -> Self {
        match units.clone().all(|unit| unit <= 0xFF) {
            true => Self { bytes: units.map(|unit| unit as u8).collect(), coder: LATIN1 },
            false => Self { bytes: units.flat_map(u16::to_ne_bytes).collect(), coder: UTF16 },
        }
    }

    /// From modified or standard UTF-8.
    pub fn from_utf8(bytes: &'a [u8]) -> Self {
        match bytes.is_ascii() {
            true => Self { bytes: bytes.into(), coder: LATIN1 },
            false => Self::from_units(mutf8::decode(bytes).collect::<Vec<_>>().into_iter()),
        }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() >> self.coder
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn units(&self) -> impl ExactSizeIterator<Item = u16> {
        self.units_in(0..self.len())
    }

    pub fn units_in(&self, range: std::ops::Range<usize>) -> impl ExactSizeIterator<Item = u16> {
        range.map(|index| match self.coder {
            LATIN1 => self.bytes[index].into(),
            _ => u16::from_ne_bytes([self.bytes[2 * index], self.bytes[2 * index + 1]]),
        })
    }

    fn hash(&self) -> u32 {
        hash(&[&self.bytes]) as u32
    }
}

impl<'t> Raw<'t> {
    pub fn content(self) -> Content<'t> {
        let bytes = self.reference(known::string::VALUE).map_or(&[][..], Raw::elements);
        Content { bytes: bytes.into(), coder: self.get(known::string::CODER) }
    }

    /// Unpaired surrogates become replacement characters.
    pub fn to_text(self) -> String {
        char::decode_utf16(self.content().units()).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }

    pub fn to_mutf8(self) -> Vec<u8> {
        let content = self.content();
        if content.coder == LATIN1 && content.bytes.iter().all(|&byte| byte as i8 > 0) {
            return content.bytes.into_owned();
        }
        let mut encoded = Vec::new();
        mutf8::encode(content.units(), &mut encoded);
        encoded
    }

    /// A dotted name in its internal form.
    pub fn to_internal_name(self) -> Vec<u8> {
        let mut name = self.to_mutf8();
        name.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
        name
    }
}

impl<'s> Thread<'s> {
    /// From modified or standard UTF-8.
    pub fn new_string(&mut self, text: impl AsRef<[u8]>) -> Result<Local<'s>> {
        self.string_from(&Content::from_utf8(text.as_ref()))
    }

    pub fn string_from(&mut self, content: &Content) -> Result<Local<'s>> {
        let value = self.byte_array(&content.bytes)?;
        let string = self.new_instance(known::string::CLASS.loaded())?;
        string.raw(self).set_reference(known::string::VALUE, Some(value.raw(self)));
        string.raw(self).set(known::string::CODER, content.coder);
        Ok(string)
    }

    pub fn intern_text(&mut self, text: impl AsRef<[u8]>) -> Result<Local<'s>> {
        let content = Content::from_utf8(text.as_ref());
        if let Some(found) = INTERNED.lock().find(&content) {
            return Ok(self.local(found));
        }
        let string = self.string_from(&content)?;
        Ok(self.local(intern(string.raw(self))))
    }
}

/// The strings interned since the image was made. They are weak, and split by age to keep young collections short.
struct Interned {
    young: HashTable<Entry>,
    old: HashTable<Entry>,
}

type Entry = (u32, Object);

static INTERNED: Mutex<Interned> =
    Mutex::new(Rank::Strings, Interned { young: HashTable::new(), old: HashTable::new() });

/// The table takes its control bits from the top of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Interned {
    /// The caller is running, so the result is current.
    fn find<'t>(&self, content: &Content) -> Option<Raw<'t>> {
        let hash = content.hash();
        // SAFETY: each collection updates the tables.
        let matching = |bits: u32| unsafe { Raw::from_bits(bits) }.filter(|string| string.content() == *content);
        let frozen = globals().frozen_strings.get().and_then(|table| {
            let entries = (hash as usize..).map(|index| table[index & (table.len() - 1)]);
            let candidates = entries.take_while(|&entry| entry != 0).filter(|entry| (entry >> 32) as u32 == hash);
            candidates.map(|entry| entry as u32).find_map(matching)
        });
        frozen.or_else(|| {
            let is_match = |entry: &Entry| entry.0 == hash && matching(entry.1.bits()).is_some();
            matching([&self.old, &self.young].iter().find_map(|table| table.find(spread(hash), is_match))?.1.bits())
        })
    }

    fn insert(&mut self, entry: Entry) {
        let table = if vm().heap.is_young(entry.1) { &mut self.young } else { &mut self.old };
        table.insert_unique(spread(entry.0), entry, |entry| spread(entry.0));
    }
}

pub fn intern(string: Raw) -> Raw {
    let (content, mut interned) = (string.content(), INTERNED.lock());
    interned.find(&content).unwrap_or_else(|| {
        interned.insert((content.hash(), string.object()));
        string
    })
}

pub(super) fn update_interned(kind: Collection, survivor: &dyn Fn(Object) -> Option<Object>) {
    let mut interned = INTERNED.lock();
    if kind != Collection::Young {
        interned.old.retain(|entry| survivor(entry.1).map(|moved| entry.1 = moved).is_some());
    }
    for (hash, string) in std::mem::take(&mut interned.young) {
        survivor(string).into_iter().for_each(|moved| interned.insert((hash, moved)));
    }
}

/// Moves the interned strings, which must all be fixed, into a mappable table that keeps them for good.
pub fn freeze_interned() {
    let strings = std::mem::take(&mut INTERNED.lock().old);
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
