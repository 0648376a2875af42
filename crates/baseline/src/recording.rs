//! Counts calls and iterations, and records the profile of a warm method.

use crate::translator::Translator;
use abi::{CALLS_CELL, LOOPS_CELL, Profiling, Recording, Site};
use masm::{Label, Operand};

impl<'a> Translator<'a> {
    pub fn profiling(&self) -> Option<Profiling<'a>> {
        if let Recording::Profile(profiling) = self.source.recording { Some(profiling) } else { None }
    }

    pub fn record_call(&mut self) {
        self.record_use(CALLS_CELL, |profiling| profiling.call_mask, self.throwing_site());
    }

    pub fn record_iteration(&mut self, site: Site) {
        self.record_use(LOOPS_CELL, |profiling| profiling.loop_mask, site);
    }

    /// Counts one of the current instruction's ways out.
    pub fn record_edge(&mut self, edge: usize) {
        if let Some(cell) = self.cell(edge) {
            self.masm.count(cell);
        }
    }

    /// A label that does the same, and leads to `target`.
    pub fn recording_label(&mut self, edge: usize, target: Label) -> Label {
        self.cell(edge).map_or(target, |cell| self.masm.counting_label(cell, target))
    }

    pub fn record_class(&mut self, object: Operand) {
        if let Some(cells) = self.cell(0) {
            self.masm.record_class(object, cells);
        }
    }

    fn cell(&self, index: usize) -> Option<i32> {
        self.profiling().map(|profiling| profiling.cell(profiling.layout.first_cell(self.bci) + index))
    }

    fn record_use(&mut self, cell: usize, mask: fn(&Profiling) -> i32, site: Site) {
        match &self.source.recording {
            Recording::Nothing => {}
            Recording::Warmth(counter) => self.masm.count_warmth(*counter, site),
            Recording::Profile(profiling) => self.masm.count_heat(profiling.cell(cell), mask(profiling), site),
        }
    }
}
