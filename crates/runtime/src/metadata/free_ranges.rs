//! The parts of an area that unloaded units have returned. Neighbours merge, so that any size can be served again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub(super) struct FreeRanges {
    ends: BTreeMap<usize, usize>,
    /// The length and the start of each.
    by_length: BTreeSet<(usize, usize)>,
    total: usize,
}

impl FreeRanges {
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn longest(&self) -> usize {
        self.by_length.last().map_or(0, |&(length, _)| length)
    }

    /// Takes the start of the shortest range that is long enough.
    pub fn take(&mut self, length: usize) -> Option<usize> {
        let &(_, start) = self.by_length.range((length, 0)..).next()?;
        let end = self.remove(start)?;
        self.insert(start + length..end);
        Some(start)
    }

    pub fn give(&mut self, Range { mut start, end }: Range<usize>) {
        if let Some((&before, _)) = self.ends.range(..start).next_back().filter(|&(_, &end)| end == start) {
            self.remove(before);
            start = before;
        }
        let end = self.remove(end).unwrap_or(end);
        self.insert(start..end);
    }

    fn insert(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.ends.insert(range.start, range.end);
            self.by_length.insert((range.len(), range.start));
            self.total += range.len();
        }
    }

    /// Returns the end of the range that has started there.
    fn remove(&mut self, start: usize) -> Option<usize> {
        let end = self.ends.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        self.total -= end - start;
        Some(end)
    }
}
