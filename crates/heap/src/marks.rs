//! The side bitmap of a full collection, with a bit for every live word.
//!
//! An object's new place follows from the marks before it, so headers are left alone and the boot image's pages
//! stay clean.

use crate::{Object, Slot};
use abi::object::reference_shift;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use sys::memory::PAGE;

/// The words that one word of marks covers.
const BLOCK_WORDS: usize = 64;

#[repr(C)]
struct Block {
    marks: AtomicU64,
    /// Where the block's first live word goes, as a reference.
    destination: AtomicU32,
    /// The end of the object that reaches into this block from an earlier one, as a reference, or 0.
    overhang: AtomicU32,
}

pub struct Marks {
    table: Range<usize>,
    is_shared: bool,
    /// The objects with lower references stay where they are.
    first_moving: u32,
}

impl Drop for Marks {
    fn drop(&mut self) {
        // SAFETY: the table is this value's alone.
        unsafe { sys::memory::discard(self.table.start, self.table.len()) };
    }
}

impl Marks {
    /// The table's size for a heap that ends at this offset.
    pub fn size_for(end: usize) -> usize {
        ((end >> reference_shift()) / BLOCK_WORDS * size_of::<Block>()).next_multiple_of(PAGE)
    }

    /// Only if it `is_shared` may several threads mark.
    ///
    /// # Safety
    /// The address has that many zeroed bytes, which nothing else uses until this is dropped.
    pub unsafe fn at(address: usize, end: usize, is_shared: bool) -> Self {
        Self { table: address..address + Self::size_for(end), is_shared, first_moving: 0 }
    }

    #[inline]
    fn block(&self, word: usize) -> &Block {
        // SAFETY: the table covers every object, and zeros are a valid block.
        unsafe { &*(self.table.start as *const Block).add(word / BLOCK_WORDS) }
    }

    /// Returns the marks as they were.
    #[inline]
    fn set(&self, block: &Block, marks: u64) -> u64 {
        if self.is_shared {
            return block.marks.fetch_or(marks, Relaxed);
        }
        let before = block.marks.load(Relaxed);
        block.marks.store(before | marks, Relaxed);
        before
    }

    #[inline]
    pub fn is_marked(&self, object: Object) -> bool {
        self.block(object.bits() as usize).marks.load(Relaxed) >> (object.bits() % 64) & 1 != 0
    }

    #[inline]
    pub fn prefetch(&self, object: Object) {
        sys::memory::prefetch(std::ptr::from_ref(self.block(object.bits() as usize)) as usize);
    }

    /// Marks all of an object, and says whether this call was the first to.
    #[inline]
    pub fn claim(&self, object: Object) -> bool {
        if self.is_marked(object) {
            return false;
        }
        let (first, end) = (object.bits() as usize, object.bits() as usize + (object.size() >> reference_shift()));
        let from = |word: usize| u64::MAX >> BLOCK_WORDS.saturating_sub(end - word) << (word % BLOCK_WORDS);
        if self.set(self.block(first), from(first)) >> (first % BLOCK_WORDS) & 1 != 0 {
            return false;
        }
        let mut word = (first + 1).next_multiple_of(BLOCK_WORDS);
        while word < end {
            self.set(self.block(word), from(word));
            self.block(word).overhang.store(end as u32, Relaxed);
            word += BLOCK_WORDS;
        }
        true
    }

    /// The range starts with a block.
    fn blocks_in(&self, range: Range<usize>) -> impl Iterator<Item = &Block> {
        (range.start >> reference_shift()..range.end >> reference_shift())
            .step_by(BLOCK_WORDS)
            .map(|word| self.block(word))
    }

    pub fn live_size(&self, range: Range<usize>) -> usize {
        self.blocks_in(range).map(|block| block.marks.load(Relaxed).count_ones() as usize).sum::<usize>()
            << reference_shift()
    }

    /// Sends what lies in the ranges from `moving` up to `start`, and returns where those survivors will end.
    pub fn plan(&mut self, ranges: &[Range<usize>], moving: usize, start: usize) -> usize {
        self.first_moving = (moving >> reference_shift()) as u32;
        let mut next = (start >> reference_shift()) as u32;
        for block in ranges.iter().flat_map(|range| self.blocks_in(range.start.max(moving)..range.end)) {
            if let count @ 1.. = block.marks.load(Relaxed).count_ones() {
                block.destination.store(next, Relaxed);
                next += count;
            }
        }
        (next as usize) << reference_shift()
    }

    #[inline]
    pub fn destination(&self, object: Object) -> Object {
        if object.bits() < self.first_moving {
            return object;
        }
        let (block, below) = (self.block(object.bits() as usize), (1 << (object.bits() % 64)) - 1);
        let word = block.destination.load(Relaxed) + (block.marks.load(Relaxed) & below).count_ones();
        // SAFETY: the object will be there when the collection ends.
        unsafe { Object::from_bits(word).unwrap_unchecked() }
    }

    #[inline]
    pub fn forward(&self, slot: &Slot) {
        if let Some(object) = Object::in_slot(slot).filter(|object| object.bits() >= self.first_moving) {
            slot.set(self.destination(object).bits());
        }
    }

    pub fn stays(&self, offset: usize) -> bool {
        offset >> reference_shift() < self.first_moving as usize
    }

    /// The first offset, from the start of this block on, that no object of an earlier block covers.
    pub fn past_overhang(&self, offset: usize) -> usize {
        offset.max((self.block(offset >> reference_shift()).overhang.load(Relaxed) as usize) << reference_shift())
    }

    /// The live objects that start in a range, which starts with a block. Each comes with its extent.
    pub fn objects_in(&self, range: Range<usize>) -> impl Iterator<Item = (Object, Range<usize>)> {
        let shift = reference_shift();
        let (mut word, end) = (self.past_overhang(range.start) >> shift, range.end >> shift);
        std::iter::from_fn(move || {
            while word < end {
                let marks = self.block(word).marks.load(Relaxed) >> (word % BLOCK_WORDS);
                if marks != 0 {
                    let start = (word + marks.trailing_zeros() as usize) << shift;
                    // SAFETY: the first marked word after an object or a gap starts a live object.
                    let object = unsafe { Object::at(start) };
                    let extent = start..start + object.size_by(object.layout());
                    word = extent.end >> shift;
                    return Some((object, extent));
                }
                word = (word + 1).next_multiple_of(BLOCK_WORDS);
            }
            None
        })
    }
}
