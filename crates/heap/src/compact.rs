//! Slides the marked objects together, and updates the references in them.
//!
//! Threads take stretches of the heap in address order. Updating is most of the work, and needs only the marks, so
//! it runs in parallel. A stretch then moves, still in the cache, once those whose place it takes have left.

use crate::cards::ObjectStarts;
use crate::marks::Marks;
use crate::object::write_filler;
use crate::{ReferenceFields, address, team};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use sys::memory::CACHE_LINE;

const STRETCH_SIZE: usize = 256 << 10;
/// Each object's place depends on the header before it, so the walk would otherwise wait for one miss after another.
const LOOK_AHEAD: usize = 1536;

pub struct Compaction<'a> {
    pub marks: &'a Marks,
    pub starts: &'a ObjectStarts,
    pub fields: ReferenceFields,
}

/// Live objects that are adjacent, and where the first goes.
type Run = (Range<usize>, usize);

/// Where the stretches end that are not worth moving, with at most `tolerated` dead bytes, and how many they have.
pub fn dense_prefix(marks: &Marks, old: Range<usize>, tolerated: usize) -> (usize, usize) {
    /// A prefix has at most one dead byte in this many.
    const DENSITY: usize = 16;
    let (mut prefix, mut dead) = ((old.start, 0), 0);
    for end in (old.start + STRETCH_SIZE..=old.end).step_by(STRETCH_SIZE) {
        let gaps = STRETCH_SIZE - marks.live_size(end - STRETCH_SIZE..end);
        dead += gaps;
        if dead > tolerated {
            break;
        } else if dead * DENSITY <= end - old.start && gaps * DENSITY <= STRETCH_SIZE {
            prefix = (end, dead);
        }
    }
    prefix
}

impl Compaction<'_> {
    /// The ranges are in address order, and have been planned.
    pub fn slide(&self, ranges: &[Range<usize>], helpers: usize) {
        let split = |range: &Range<usize>| {
            let end = range.end;
            range
                .clone()
                .step_by(STRETCH_SIZE)
                .map(move |start| (start..end.min(start + STRETCH_SIZE), AtomicBool::new(false)))
        };
        let (stretches, next) = (ranges.iter().flat_map(split).collect::<Vec<_>>(), AtomicUsize::new(0));
        let work = || {
            // The stretches before this one are known to have left.
            let (mut runs, mut settled) = (Vec::new(), 0);
            while let index = next.fetch_add(1, Relaxed)
                && let Some((range, has_left)) = stretches.get(index)
            {
                self.update(range.clone(), &mut runs);
                let end = runs.last().map_or(0, |(source, target)| target + source.len());
                let moves = runs.iter().any(|(source, target)| source.start != *target);
                while moves && settled < index && stretches[settled].0.start < end {
                    team::wait_until(|| stretches[settled].1.load(Acquire));
                    settled += 1;
                }
                for (source, target) in runs.drain(..).filter(|(source, target)| source.start != *target) {
                    // SAFETY: objects move downwards, and what was at the target is dead or has left.
                    unsafe {
                        std::ptr::copy(address(source.start) as *const u8, address(target) as *mut u8, source.len())
                    };
                }
                has_left.store(true, Release);
            }
        };
        team::together(helpers, work, work);
    }

    fn update(&self, range: Range<usize>, runs: &mut Vec<Run>) {
        let stays = self.marks.stays(range.start);
        let (mut fetched, mut covered) = (range.start, self.marks.past_overhang(range.start));
        for (object, extent) in self.marks.objects_in(range.clone()) {
            fetched = fetched.max(extent.start);
            while fetched < extent.start + LOOK_AHEAD {
                sys::memory::prefetch(address(fetched));
                fetched += CACHE_LINE;
            }
            object.for_each_field(self.fields, |slot| self.marks.forward(slot));
            if stays {
                self.cover(std::mem::replace(&mut covered, extent.end)..extent.start);
                continue;
            }
            let target = match runs.last_mut() {
                Some((source, target)) if source.end == extent.start => {
                    source.end = extent.end;
                    *target + (extent.start - source.start)
                }
                _ => runs.push_mut((extent.clone(), self.marks.destination(object).offset())).1,
            };
            self.starts.record(target..target + extent.len());
        }
        if stays {
            self.cover(covered..range.end);
        }
    }

    /// Hides dead objects that stay, whose classes and references may be gone.
    #[inline]
    fn cover(&self, gap: Range<usize>) {
        if !gap.is_empty() {
            self.starts.record(gap.clone());
            // SAFETY: nothing in it is marked.
            unsafe { write_filler(gap) };
        }
    }
}
