//! The record of a piece of optimized code.
//!
//! Each has a unit of its own, whose cells hold its constants and the classes that it names. The method keeps the
//! unit alive while the code can be entered, and so does each frame. A collection then frees it like any other.

use super::view::View;
use super::{TIERS, Tiers};
use crate::metadata::{Area, Unit, record_identity};
use crate::{Method, Raw, vm};
use abi::optimized::{Landing, OptimizedMethod, Place, Scope, Stop, VirtualObject};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

#[repr(C)]
pub struct Optimized {
    pub(super) unit: &'static Unit,
    pub(super) method: &'static Method,
    /// The loop at which it is entered, if not at the method's start.
    pub(super) entry: Option<u16>,
    /// From the code base.
    pub(super) offset: u32,
    pub(super) size: u32,
    pub frame_size: u32,
    /// Whether it names classes of a loader that could be unloaded before its method's.
    pub(super) holds_foreign_classes: bool,
    is_wiped: AtomicBool,
    stops: &'static [Stop],
    pub scopes: &'static [Scope],
    pub places: &'static [Place],
    pub numbers: &'static [u64],
    pub references: &'static [u32],
    pub objects: &'static [VirtualObject],
    pub landings: &'static [Landing],
    pub cells: &'static [&'static AtomicU32],
}

record_identity!(Optimized);

impl Optimized {
    /// The caller makes something refer to the anchor before the next safepoint.
    pub(super) fn install(
        view: &View,
        method: &'static Method,
        entry: Option<u16>,
        mut compiled: OptimizedMethod,
    ) -> &'static Self {
        let (unit, own) = (Unit::create_unloadable(), method.class());
        view.classes.iter().for_each(|class| unit.depend_on(class));
        let cells: Vec<_> = compiled.cells.iter().map(|&object| unit.hold(Some(view.raw(object)))).collect();
        let record = unit.allocate(Area::Mutable, size_of::<Self>(), align_of::<Self>());
        for relocation in &compiled.relocations {
            let address = relocation.cell.map_or(record, |cell| cells[cell as usize].as_ptr() as usize);
            let offset = address.wrapping_sub(vm().metadata.space.heap_base()) as i32;
            compiled.code[relocation.offset as usize..][..size_of::<i32>()].copy_from_slice(&offset.to_ne_bytes());
        }
        let code = Self {
            unit,
            method,
            entry,
            offset: unit.install_code(&compiled.code),
            size: compiled.code.len() as u32,
            frame_size: compiled.frame_size,
            holds_foreign_classes: view
                .classes
                .iter()
                .any(|class| !class.loader.unit.is_permanent() && class.loader != own.loader),
            is_wiped: AtomicBool::new(false),
            stops: unit.copy(&compiled.stops),
            scopes: unit.copy(&compiled.scopes),
            places: unit.copy(&compiled.places),
            numbers: unit.copy(&compiled.numbers),
            references: unit.copy(&compiled.references),
            objects: unit.copy(&compiled.objects),
            landings: unit.copy(&compiled.landings),
            cells: unit.copy(&cells),
        };
        // SAFETY: the memory was allocated for it.
        unsafe {
            (record as *mut Self).write(code);
            &*(record as *const Self)
        }
    }

    /// The code of the frame that starts with this word, if that is an optimized one.
    ///
    /// # Safety
    /// The word is the first of a Java frame, or a return address.
    #[inline]
    pub unsafe fn of_frame(word: usize) -> Option<&'static Self> {
        // SAFETY: only an optimized frame starts with a negative word, and it keeps its record alive.
        ((word as isize) < 0).then(|| unsafe { &*(vm().metadata.space.heap_base().wrapping_add(word) as *const Self) })
    }

    pub fn anchor(&self) -> Raw<'static> {
        self.unit.anchor().expect("a unit that can be freed has an anchor")
    }

    #[inline]
    pub fn start(&self) -> usize {
        vm().metadata.space.start(Area::Code) + self.offset as usize
    }

    #[inline]
    pub fn stop(&self, return_address: usize) -> Option<&'static Stop> {
        let offset = u32::try_from(return_address.checked_sub(self.start())?).ok()?;
        self.stops.binary_search_by_key(&offset, |stop| stop.offset).ok().map(|index| &self.stops[index])
    }

    pub fn announce(&self) {
        crate::execution::perf_map::announce(
            self.start(),
            self.size as usize,
            format_args!("optimized {}", self.method),
        );
    }

    /// Names an address for a crash report.
    pub fn locate(&self, address: usize) -> String {
        format!("optimized {}+{:#x}", self.method, address.wrapping_sub(self.start()))
    }

    pub fn is_wiped(&self) -> bool {
        self.is_wiped.load(Relaxed)
    }

    /// Lets no more calls enter it.
    pub(in crate::execution) fn retire(&self) {
        self.retire_in(&mut TIERS.lock());
    }

    fn retire_in(&self, tiers: &mut Tiers) {
        if let Some(linkage) = self.method.linkage() {
            super::Warm::progress(tiers, linkage).retire_where(|code| code == self);
        }
    }

    /// Also makes each of its frames trap when it goes on, even one that a continuation holds. The world is stopped.
    pub(super) fn wipe(&self, tiers: &mut Tiers) {
        if !self.is_wiped.swap(true, Relaxed) {
            super::trace(format_args!("wiped {}", self.method));
            self.retire_in(tiers);
            self.unit.fill_code(self.offset, self.size as usize, masm::trap::ILLEGAL_BYTE);
        }
    }
}
