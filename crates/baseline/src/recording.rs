//! Counts calls and iterations, records the profile of a warm method, and stops for a debugger.

use crate::translator::Translator;
use abi::{CALLS_CELL, ENTRY_FLAG, EXIT_FLAG, Helper, LOOPS_CELL, Profiling, Recording, STOP_SLOT, Site};
use classfile::Opcode::*;
use masm::{Label, Operand};

impl<'a> Translator<'a> {
    pub fn profiling(&self) -> Option<Profiling<'a>> {
        if let Recording::Profile(profiling) = self.source.recording { Some(profiling) } else { None }
    }

    pub fn has_stops(&self) -> bool {
        matches!(self.source.recording, Recording::Stops(_))
    }

    /// Lets a debugger stop before the instruction that starts the current block.
    pub fn offer_stop(&mut self) {
        let Recording::Stops(seed) = self.source.recording else { return };
        let instruction = self.decode(self.bci);
        let special = match instruction.opcode {
            opcode if opcode.is_return() => Some(EXIT_FLAG),
            Getstatic | Putstatic | Getfield | Putfield => {
                Some(abi::field_flag(self.source.pool.name_and_type(instruction.index).0))
            }
            _ => None,
        };
        let flags = special.into_iter().chain([abi::location_flag(seed, self.bci)]);
        self.masm.stop_if_flagged(flags, Helper::StopAtInstruction, Site { slot: STOP_SLOT, ..self.site() });
    }

    pub fn record_call(&mut self) {
        if self.has_stops() {
            self.masm.stop_if_flagged([ENTRY_FLAG], Helper::StopAtEntry, self.throwing_site());
        }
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
            Recording::Nothing | Recording::Stops(_) => {}
            Recording::Warmth(counter) => self.masm.count_warmth(*counter, site),
            Recording::Profile(profiling) => self.masm.count_heat(profiling.cell(cell), mask(profiling), site),
        }
    }
}
