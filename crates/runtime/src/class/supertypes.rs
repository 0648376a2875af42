//! Subtype checks, and the display and secondary table behind them.

use super::Class;
use crate::metadata::{Area, Unit};
use crate::vm;
use abi::object::CLASS_ALIGNMENT;
use abi::{ClassHead, DISPLAY_DEPTH, Secondary};
use std::mem::offset_of;

/// The `check_offset` of a class that has no place in displays.
const SECONDARY: u32 = offset_of!(ClassHead, id) as u32;

fn probe(id: u32, mask: u32) -> impl Iterator<Item = usize> {
    (id / CLASS_ALIGNMENT as u32..).map(move |index| (index & mask) as usize)
}

impl Class {
    #[inline]
    pub fn is_subtype_of(&self, other: &Self) -> bool {
        let offset = other.layout.head.check_offset;
        // SAFETY: a check offset is that of a word in the head.
        let word = unsafe { *((self.address() + offset as usize) as *const u32) };
        word == other.id() || offset == SECONDARY && self.secondary(other).is_some()
    }

    fn secondary_table(&self) -> &'static [Secondary] {
        let head = &self.layout.head;
        // SAFETY: `fill_head` stored a table of that length.
        unsafe { std::slice::from_raw_parts(head.secondaries as *const Secondary, head.secondary_mask as usize + 1) }
    }

    pub(super) fn secondary(&self, other: &Self) -> Option<Secondary> {
        let table = self.secondary_table();
        let entries = probe(other.id(), self.layout.head.secondary_mask).map(|index| table[index]);
        entries.take_while(|entry| entry.id != 0).find(|entry| entry.id == other.id())
    }

    pub(crate) fn is_secondary(&self) -> bool {
        self.layout.head.check_offset == SECONDARY
    }

    /// The proper supertypes that are not in the display, in no particular order.
    pub(super) fn secondaries(&self) -> impl Iterator<Item = &'static Self> + Clone + use<> {
        let start = vm().metadata.space.start(Area::Class);
        let ids = self.secondary_table().iter().map(|entry| entry.id as usize).filter(|&id| id != 0);
        // SAFETY: an id is the offset of a class, and a supertype outlives its subtypes.
        ids.filter_map(move |id| unsafe { Self::at(start + id) })
    }

    /// Every superinterface, direct or not.
    pub fn all_interfaces(&self) -> impl Iterator<Item = &'static Self> + Clone + use<> {
        self.secondaries().filter(|class| class.is_interface())
    }
}

/// The secondary supertypes of a class whose direct supertypes are these, in the order of their ids.
pub(super) fn inherited_secondaries(direct: impl Iterator<Item = &'static Class>) -> Vec<&'static Class> {
    let mut all = Vec::new();
    for class in direct {
        all.extend(class.secondaries().chain(class.is_secondary().then_some(class)));
    }
    all.sort_unstable_by_key(|class| class.id());
    all.dedup();
    all
}

/// Fills in everything that subtype checks read, given the id. `parent` is the class whose display this one extends.
pub(super) fn fill_head(
    head: &mut ClassHead,
    unit: &Unit,
    parent: Option<&Class>,
    is_secondary: bool,
    entries: &[Secondary],
) {
    head.display = parent.map_or([0; DISPLAY_DEPTH], |parent| parent.layout.head.display);
    head.check_offset = SECONDARY;
    if let Some(depth) = head.display.iter().position(|&id| id == 0).filter(|_| !is_secondary) {
        head.display[depth] = head.id;
        head.check_offset = (offset_of!(ClassHead, display) + depth * size_of::<u32>()) as u32;
    }
    let mut table = vec![Secondary::default(); (2 * entries.len()).next_power_of_two()];
    head.secondary_mask = table.len() as u32 - 1;
    for &entry in entries {
        if let Some(free) = probe(entry.id, head.secondary_mask).find(|&index| table[index].id == 0) {
            table[free] = entry;
        }
    }
    head.secondaries = unit.store_all(Area::Mutable, table.into_iter()).as_ptr() as usize;
}
