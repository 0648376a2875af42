//! What a method gains when it gets warm: a profile, and the baseline code that fills it.

use crate::execution::linkage::{Linkage, Variant};
use crate::metadata::{Area, Link, Need, Unit};
use crate::{Class, vm};
use abi::optimized::Reason;
use abi::{CALLS_CELL, LOOPS_CELL, ProfileLayout, Profiling};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

/// Profiling code asks what to do next after this many calls, and this many rounds of loops.
const CALL_PERIOD: u32 = 128;
const LOOP_PERIOD: u32 = 1024;

pub struct Warm {
    pub(super) linkage: &'static Linkage,
    pub(super) layout: ProfileLayout,
    pub(super) cells: &'static [AtomicU32],
    /// For each bci, the [`Reason`]s that have been noted.
    pub(super) traps: Box<[AtomicU8]>,
    /// The size of the method's current optimized code, or 0.
    pub(super) optimized_size: AtomicU32,
    profiling: Link<Variant>,
    resumable: Link<Variant>,
}

/// A generous bound on the room that one variant takes. Deoptimization cannot be refused it.
fn variant_size(linkage: &Linkage) -> usize {
    3 * linkage.info.code_size as usize
}

impl Warm {
    /// Whether the method is warm, or there is room to make it so.
    pub(super) fn is_affordable(linkage: &Linkage) -> bool {
        linkage.warm.get().is_some() || vm().metadata.has_room(Need::Speed, 2 * variant_size(linkage))
    }

    /// The method has bytecode.
    pub(in crate::execution) fn of(linkage: &'static Linkage) -> &'static Self {
        linkage.warm.get().unwrap_or_else(|| {
            let mut tiers = super::TIERS.lock();
            Self::progress(&mut tiers, linkage).warm
        })
    }

    pub(super) fn progress<'t>(tiers: &'t mut super::Tiers, linkage: &'static Linkage) -> &'t mut super::Progress {
        tiers.methods.entry(linkage.method().id()).or_insert_with(|| {
            let (warm, saved) = (Self::create(linkage), super::saved::find(linkage.method()));
            match saved {
                Some(saved) => warm.fill(saved.cells, saved.traps),
                None => super::saved::note_unprofiled(linkage.method()),
            }
            super::Progress::new(warm, saved.and_then(|saved| saved.code))
        })
    }

    pub(super) fn fill(&self, cells: &[u32], traps: &[(u16, u8)]) {
        self.cells.iter().zip(cells).for_each(|(cell, &count)| cell.store(count, Relaxed));
        traps.iter().for_each(|&(bci, reasons)| {
            _ = self.traps.get(usize::from(bci)).map(|noted| noted.store(reasons, Relaxed))
        });
    }

    fn create(linkage: &'static Linkage) -> &'static Self {
        let bytecode = linkage.code().unwrap_or_default().bytecode;
        let layout = ProfileLayout::of(bytecode);
        let cells = linkage.method().class().unit.store_all(Area::Mutable, (0..layout.size).map(|_| AtomicU32::new(0)));
        vm().metadata.pledge(2 * variant_size(linkage));
        linkage.warm.set_once(Box::leak(Box::new(Self {
            linkage,
            layout,
            cells,
            traps: bytecode.iter().map(|_| AtomicU8::new(0)).collect(),
            optimized_size: AtomicU32::new(0),
            profiling: Link::default(),
            resumable: Link::default(),
        })))
    }

    /// # Safety
    /// Nothing uses the record any more.
    pub(super) unsafe fn free(&'static self) {
        vm().metadata.end_pledge((2 - self.variants().count()) * variant_size(self.linkage));
        // SAFETY: `create` has leaked it.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(self).cast_mut()) });
    }

    pub(super) fn profiling(&self) -> &'static Variant {
        self.profiling.get().unwrap_or_else(|| self.add_variant(&self.profiling, false))
    }

    pub(super) fn resumable(&self) -> &'static Variant {
        self.resumable.get().unwrap_or_else(|| self.add_variant(&self.resumable, true))
    }

    #[inline]
    pub(in crate::execution) fn variants(&self) -> impl Iterator<Item = &'static Variant> {
        self.profiling.get().into_iter().chain(self.resumable.get())
    }

    fn add_variant(&self, link: &Link<Variant>, is_resumable: bool) -> &'static Variant {
        let compiled = self.compile(is_resumable);
        let kept = link.set_once(compiled);
        if std::ptr::eq(kept, compiled) {
            vm().metadata.end_pledge(variant_size(self.linkage));
        }
        kept
    }

    fn compile(&self, is_resumable: bool) -> &'static Variant {
        let eager = vm().options.optimizer.threshold;
        let mask = |period: u32| eager.map_or(period, |threshold| (1 << threshold.ilog2()).min(period)) as i32 - 1;
        self.linkage.compile_variant(Profiling {
            layout: &self.layout,
            cells: (self.cells.as_ptr() as usize).wrapping_sub(vm().metadata.space.heap_base()) as i32,
            call_mask: mask(CALL_PERIOD),
            loop_mask: mask(LOOP_PERIOD) | 7,
            is_resumable,
        })
    }

    /// The calls and the rounds of loops so far. They wrap around.
    pub(super) fn counts(&self) -> [u32; 2] {
        [CALLS_CELL, LOOPS_CELL].map(|cell| self.cells[cell].load(Relaxed))
    }

    pub(in crate::execution) fn note(&self, bci: u16, reason: Reason) {
        self.traps[usize::from(bci)].fetch_or(reason as u8, Relaxed);
    }

    /// Each class in the profile, with its cell.
    pub(super) fn classes(&self) -> impl Iterator<Item = (usize, &'static Class)> {
        let ids = self.layout.class_cells().map(|cell| (cell, self.cells[cell].load(Relaxed)));
        ids.filter(|&(_, id)| id != 0).map(|(cell, id)| (cell, super::view::class_with_id(id)))
    }

    pub(super) fn forget_classes(&self, is_dead: &dyn Fn(&Unit) -> bool) {
        for (cell, _) in self.classes().filter(|(_, class)| class.layout.unloadable && is_dead(class.unit)) {
            self.cells[cell..][..2].iter().for_each(|cell| cell.store(0, Relaxed));
        }
    }
}
