//! Reads big-endian numbers and counted tables from bytes.

use crate::Span;

#[inline]
pub(crate) fn u16_at(bytes: &[u8], position: usize) -> u16 {
    u16::from_be_bytes([bytes[position], bytes[position + 1]])
}

/// A cursor whose reads give `None` past the end.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    rest: &'a [u8],
    end: usize,
}

/// An attribute whose body has not been looked into.
#[derive(Clone, Copy)]
pub(crate) struct RawAttribute<'a> {
    pub name: u16,
    pub body: &'a [u8],
    pub span: Span,
}

impl RawAttribute<'_> {
    /// The pool index that the body starts with, or 0 if it is too short.
    #[inline]
    pub fn index(&self) -> u16 {
        Reader::new(self.body).u16().unwrap_or(0)
    }
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::at(bytes, 0)
    }

    /// Reads a part of a larger whole, in which it lies at `position`.
    #[inline]
    pub(crate) fn at(part: &'a [u8], position: usize) -> Self {
        Reader { rest: part, end: position + part.len() }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.end - self.rest.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*taken)
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// Reads a count and that many entries of `entry_size` bytes, and returns the entries.
    #[inline]
    pub(crate) fn table(&mut self, entry_size: usize) -> Option<&'a [u8]> {
        let count = self.u16()?;
        self.take(usize::from(count) * entry_size)
    }

    #[inline]
    pub(crate) fn attribute(&mut self) -> Option<RawAttribute<'a>> {
        let (name, len) = (self.u16()?, self.u32()?);
        let span = Span { start: self.position() as u32, len };
        Some(RawAttribute { name, body: self.take(len as usize)?, span })
    }

    /// Reads a count and that many attributes, stopping early at malformed data.
    #[inline]
    pub(crate) fn attributes(&mut self) -> impl Iterator<Item = RawAttribute<'a>> {
        (0..self.u16().unwrap_or(0)).map_while(|_| self.attribute())
    }
}

/// Splits table entries into rows of `N` numbers.
#[inline]
pub(crate) fn rows<const N: usize>(entries: &[u8]) -> impl ExactSizeIterator<Item = [u16; N]> + Clone {
    entries.chunks_exact(2 * N).map(|row| std::array::from_fn(|column| u16_at(row, 2 * column)))
}

/// The rows of an attribute that consists of a count and a table.
#[inline]
pub(crate) fn counted_rows<const N: usize>(body: &[u8]) -> impl ExactSizeIterator<Item = [u16; N]> + Clone {
    rows(Reader::new(body).table(2 * N).unwrap_or_default())
}
