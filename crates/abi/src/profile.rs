//! How baseline code counts, and the layout of the profile that a warm method keeps for the optimizer.

use classfile::{Opcode, instructions};

/// How many one-byte counters a thread has. Methods share them by hash, so a counter that overflows is a sample.
pub const COUNTERS: usize = 4096;

/// What a piece of baseline code records as it runs.
#[derive(Clone, Copy)]
pub enum Recording<'a> {
    Nothing,
    /// Counts calls and loop iterations in this entry of [`crate::ThreadHead::counters`].
    Warmth(u16),
    /// Such code holds the profile's address, so it is never saved.
    Profile(Profiling<'a>),
    /// Stops for a debugger instead. The number is the method's seed for [`crate::location_flag`].
    Stops(u16),
}

#[derive(Clone, Copy)]
pub struct Profiling<'a> {
    pub layout: &'a ProfileLayout,
    /// Where the profile's 32-bit cells start, from the heap base.
    pub cells: i32,
    /// [`crate::Helper::Hot`] is called when a count has none of these bits.
    pub call_mask: i32,
    pub loop_mask: i32,
    /// Whether every instruction is an entry, with all its operands in the frame.
    pub is_resumable: bool,
}

impl Profiling<'_> {
    /// Where a cell is, from the heap base.
    pub fn cell(&self, index: usize) -> i32 {
        self.cells + (index * size_of::<u32>()) as i32
    }
}

/// The first two cells count the method's calls and the iterations of all its loops.
pub const CALLS_CELL: usize = 0;
pub const LOOPS_CELL: usize = 1;

/// The cells of an instruction that looks at an object's class.
pub mod type_cells {
    /// Each row is a class id, or 0, and a count.
    pub const ROWS: usize = 2;
    pub const OTHERS: usize = 2 * ROWS;
    pub const NULLS: usize = OTHERS + 1;
    pub const COUNT: usize = NULLS + 1;
}

/// Where each instruction's cells are.
///
/// | Instruction | Cells |
/// |---|---|
/// | a conditional branch | taken, not taken |
/// | a switch | the default, then each case |
/// | `invokevirtual`, `invokeinterface`, `checkcast`, `instanceof` | [`type_cells`] for the object |
/// | `aastore` | [`type_cells`] for the array |
pub struct ProfileLayout {
    /// By bci: the first cell, and whether it starts [`type_cells`].
    points: Vec<(u16, u32, bool)>,
    pub size: usize,
}

impl ProfileLayout {
    pub fn of(bytecode: &[u8]) -> Self {
        use Opcode::*;
        let mut layout = Self { points: Vec::new(), size: LOOPS_CELL + 1 };
        for (bci, instruction) in instructions(bytecode) {
            let (count, has_types) = match instruction.opcode {
                Invokevirtual | Invokeinterface | Checkcast | Instanceof | Aastore => (type_cells::COUNT, true),
                Tableswitch | Lookupswitch => (instruction.targets(bytecode, bci).count(), false),
                opcode if opcode.is_branch() && opcode != Goto => (2, false),
                _ => continue,
            };
            layout.points.push((bci as u16, layout.size as u32, has_types));
            layout.size += count;
        }
        layout
    }

    /// The instruction is one of those that have cells.
    pub fn first_cell(&self, bci: usize) -> usize {
        self.points[self.points.partition_point(|point| usize::from(point.0) < bci)].1 as usize
    }

    /// Every cell that holds a class id.
    pub fn class_cells(&self) -> impl Iterator<Item = usize> {
        let firsts = self.points.iter().filter(|point| point.2).map(|point| point.1 as usize);
        firsts.flat_map(|first| (0..type_cells::ROWS).map(move |row| first + 2 * row))
    }
}
