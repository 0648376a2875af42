//! Reads and creates `java.lang.String` objects.

use crate::metadata::hash;
use crate::{Local, Raw, Result, Thread, known};
use classfile::mutf8;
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

    pub(super) fn hash(&self) -> u32 {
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
}
