//! The card table, and the index that finds the objects on a card.

use crate::object::{Object, address, objects_in};
use abi::object::{CARD_TABLE_DISTANCE, DIRTY_CARD, card_shift, reference_shift};
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};
use sys::memory::{CACHE_LINE, PAGE};

#[inline]
fn card_size() -> usize {
    1 << card_shift()
}

#[inline]
fn card(offset: usize) -> *mut u8 {
    (address(offset >> card_shift()) - CARD_TABLE_DISTANCE) as *mut u8
}

/// Marks the cards of a range of heap offsets. It looks first, so that threads can share the table's lines of the cache.
#[inline]
pub fn mark(range: Range<usize>) {
    for index in range.start >> card_shift()..(range.end + card_size() - 1) >> card_shift() {
        // SAFETY: the table covers the whole heap.
        let card = unsafe { AtomicU8::from_ptr(card(index << card_shift())) };
        if card.load(Relaxed) != DIRTY_CARD {
            card.store(DIRTY_CARD, Relaxed);
        }
    }
}

pub fn is_dirty(offset: usize) -> bool {
    // SAFETY: the table covers the whole heap.
    unsafe { card(offset).read() == DIRTY_CARD }
}

/// Cleans the dirty cards of `range`, and returns the part of the range on each.
pub fn take_dirty(range: Range<usize>) -> Vec<Range<usize>> {
    const CARDS_AT_ONCE: usize = 16;
    let mut dirty = Vec::new();
    for group in range.clone().step_by(CARDS_AT_ONCE * card_size()) {
        // SAFETY: spaces start and end on multiples of a group, and the world is stopped.
        let cards = unsafe { &mut *card(group).cast::<[u8; CARDS_AT_ONCE]>() };
        if *cards != [0; CARDS_AT_ONCE] {
            let starts = std::mem::take(cards).into_iter().zip((group..).step_by(card_size()));
            let starts = starts.filter(|&(card, start)| card != 0 && start < range.end);
            dirty.extend(starts.map(|(_, start)| start..(start + card_size()).min(range.end)));
        }
    }
    dirty
}

/// Starts to load a card's bytes, and those before them, where its first object is likely to start.
#[inline]
pub fn prefetch(card: &Range<usize>) {
    (card.start - CACHE_LINE..card.end).step_by(CACHE_LINE).for_each(|line| sys::memory::prefetch(address(line)));
}

/// For each card of the fixed and old spaces, the object that covers its start.
pub struct ObjectStarts(usize);

impl ObjectStarts {
    /// The table's size for a heap that ends at this offset.
    pub fn size_for(end: usize) -> usize {
        ((end >> card_shift()) * size_of::<AtomicU32>()).next_multiple_of(PAGE)
    }

    /// # Safety
    /// The table has [`Self::size_for`] the heap at this address, for good.
    pub unsafe fn at(address: usize) -> Self {
        Self(address)
    }

    #[inline]
    fn entry(&self, card: usize) -> &AtomicU32 {
        // SAFETY: the table has an entry for each card of both spaces.
        unsafe { &*(self.0 as *const AtomicU32).add(card >> card_shift()) }
    }

    #[inline]
    pub fn prefetch(&self, card: &Range<usize>) {
        sys::memory::prefetch(self.entry(card.start).as_ptr() as usize);
    }

    /// Notes the extent of an object or a filler.
    #[inline]
    pub fn record(&self, extent: Range<usize>) {
        let mut card = (extent.start + card_size() - 1) & card_size().wrapping_neg();
        while card < extent.end {
            self.entry(card).store((extent.start >> reference_shift()) as u32, Relaxed);
            card += card_size();
        }
    }

    /// Notes the objects that start in a range, and returns where the last one ends.
    pub fn record_all(&self, range: Range<usize>) -> usize {
        objects_in(range.clone()).fold(range.start, |start, object| {
            self.record(start..start + object.size());
            start + object.size()
        })
    }

    /// The objects that lie on a card, or on the first part of one.
    pub fn objects_on(&self, card: &Range<usize>) -> impl Iterator<Item = Object> + use<> {
        objects_in((self.entry(card.start).load(Relaxed) as usize) << reference_shift()..card.end)
    }
}
