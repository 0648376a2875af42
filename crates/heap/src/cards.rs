//! The card table, and the index that finds the objects on a card.

use crate::object::{Object, address, objects_in};
use crate::space::Space;
use abi::object::{CARD_SHIFT, CARD_TABLE_DISTANCE, DIRTY_CARD};
use std::ops::Range;
use sys::memory::{Access, Mapping};

const CARD_SIZE: usize = 1 << CARD_SHIFT;

#[inline]
fn card(offset: usize) -> *mut u8 {
    (address(offset >> CARD_SHIFT) - CARD_TABLE_DISTANCE) as *mut u8
}

/// Sets the cards of a range of heap offsets.
#[inline]
pub fn fill(range: Range<usize>, value: u8) {
    for index in range.start >> CARD_SHIFT..range.end.div_ceil(CARD_SIZE) {
        // SAFETY: the table covers the whole heap.
        unsafe { card(index << CARD_SHIFT).write_volatile(value) };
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
    for group in range.clone().step_by(CARDS_AT_ONCE * CARD_SIZE) {
        // SAFETY: spaces start and end on multiples of a group, and the world is stopped.
        let cards = unsafe { &mut *card(group).cast::<[u8; CARDS_AT_ONCE]>() };
        if *cards != [0; CARDS_AT_ONCE] {
            let starts = std::mem::take(cards).into_iter().zip((group..).step_by(CARD_SIZE));
            let starts = starts.filter(|&(card, start)| card != 0 && start < range.end);
            dirty.extend(starts.map(|(_, start)| start..(start + CARD_SIZE).min(range.end)));
        }
    }
    dirty
}

/// For each card of the fixed and old spaces, an object that starts at or before it.
/// It is extended only when a collection needs it, so allocation never pays for it.
pub struct ObjectStarts {
    table: Mapping,
    /// How far the fixed and the old space are covered.
    indexed: [usize; 2],
}

impl ObjectStarts {
    pub fn new(spaces: [&Space; 2]) -> Self {
        let size = (spaces[1].end >> CARD_SHIFT) * size_of::<Object>();
        let table = Mapping::anonymous(0, size, Access::Write).expect("no memory for the collector's card index");
        Self { table, indexed: spaces.map(|space| space.start) }
    }

    fn entry(&self, offset: usize) -> *mut Object {
        (self.table.start() as *mut Object).wrapping_add(offset >> CARD_SHIFT)
    }

    /// The offset of the object that covers the start of a card in one of the two spaces.
    pub fn first_on(&mut self, space: usize, card: usize) -> usize {
        for object in objects_in(self.indexed[space]..card + 1) {
            self.indexed[space] = object.offset() + object.size();
            for start in (object.offset().next_multiple_of(CARD_SIZE)..self.indexed[space]).step_by(CARD_SIZE) {
                // SAFETY: the table has an entry for each card of both spaces.
                unsafe { self.entry(start).write(object) };
            }
        }
        // SAFETY: the loop has covered this card.
        unsafe { self.entry(card).read() }.offset()
    }
}
