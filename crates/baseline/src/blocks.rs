//! Finds the targets of jumps and handlers, and keeps what is known on entry to each.
//!
//! A block is compiled only after a path has reached it, which tells its operand stack. So dead code is skipped, and
//! no stack map is needed.

use classfile::{Code, Handler, Kind, instructions};
use masm::{Label, MacroAssembler};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Unreached,
    Reached,
    Compiled,
}

pub struct Block {
    pub label: Label,
    pub progress: Progress,
    /// Whether a backward jump leads here. Every loop has such a block.
    pub is_loop_header: bool,
    /// Whether every path arrives with the linkage register loaded. Once compiled, later paths must comply.
    pub has_linkage: bool,
    /// Where an exception enters, if this is a handler.
    pub handler_entry: Option<Label>,
    /// The kinds of the operand words, in [`Blocks::kinds`].
    stack: Range<usize>,
}

#[derive(Default)]
pub struct Blocks {
    blocks: Vec<Block>,
    /// For each bci, 0 or one more than the index of the block that starts there.
    numbers: Vec<u16>,
    kinds: Vec<Kind>,
    /// The bcis of reached blocks. Taking the lowest first keeps the bytecode's order.
    pending: BinaryHeap<Reverse<usize>>,
    /// For each bci, whether it has been compiled.
    is_live: Vec<bool>,
    is_resumable: bool,
}

impl Blocks {
    /// In resumable code, every instruction starts a block.
    pub fn scan(&mut self, code: Code, is_resumable: bool, masm: &mut MacroAssembler) {
        self.is_resumable = is_resumable;
        self.blocks.clear();
        self.kinds.clear();
        self.numbers.clear();
        self.numbers.resize(code.bytecode.len(), 0);
        self.is_live.clear();
        self.is_live.resize(code.bytecode.len(), false);
        for (bci, instruction) in instructions(code.bytecode) {
            if is_resumable {
                self.declare(bci, masm);
            }
            if instruction.opcode.is_branch() || instruction.opcode.is_switch() {
                for target in instruction.targets(code.bytecode, bci) {
                    self.declare(target, masm).is_loop_header |= target <= bci;
                }
            }
        }
        for handler in code.handlers() {
            self.declare(handler.target.into(), masm);
        }
    }

    pub fn starts_at(&self, bci: usize) -> bool {
        self.numbers[bci] != 0
    }

    pub fn at(&mut self, bci: usize) -> &mut Block {
        &mut self.blocks[usize::from(self.numbers[bci]) - 1]
    }

    /// Notes that a path arrives at a block, with operand words of these kinds.
    pub fn reach(&mut self, bci: usize, stack: impl Iterator<Item = Kind>, has_linkage: bool) -> &Block {
        let block = &mut self.blocks[usize::from(self.numbers[bci]) - 1];
        match block.progress {
            Progress::Unreached => {
                let start = self.kinds.len();
                self.kinds.extend(stack);
                block.stack = start..self.kinds.len();
                block.has_linkage = has_linkage && !block.is_loop_header && !self.is_resumable;
                block.progress = Progress::Reached;
                self.pending.push(Reverse(bci));
            }
            Progress::Reached => block.has_linkage &= has_linkage,
            Progress::Compiled => {}
        }
        block
    }

    /// Marks a reached block as compiled, and returns it with the kinds of its operand words.
    pub fn start(&mut self, bci: usize) -> (&Block, &[Kind]) {
        let block = &mut self.blocks[usize::from(self.numbers[bci]) - 1];
        block.progress = Progress::Compiled;
        (block, &self.kinds[block.stack.clone()])
    }

    /// The bci of a block that has been reached but not compiled.
    pub fn next_pending(&mut self) -> Option<usize> {
        loop {
            let Reverse(bci) = self.pending.pop()?;
            if self.at(bci).progress == Progress::Reached {
                return Some(bci);
            }
        }
    }

    /// The blocks that need nothing but the frame, by bci.
    pub fn entries(&self) -> impl Iterator<Item = (usize, Label)> {
        let numbered = self.numbers.iter().enumerate().filter(|&(_, &number)| number != 0);
        let blocks = numbered.map(|(bci, &number)| (bci, &self.blocks[usize::from(number) - 1]));
        let compiled = blocks.filter(|(_, block)| block.progress == Progress::Compiled);
        compiled.filter(|(_, block)| block.is_loop_header || self.is_resumable).map(|(bci, block)| (bci, block.label))
    }

    pub fn mark_live(&mut self, bcis: Range<usize>) {
        self.is_live[bcis].fill(true);
    }

    pub fn covers_live_code(&self, handler: Handler) -> bool {
        self.is_live[handler.start.into()..handler.end.into()].contains(&true)
    }

    fn declare(&mut self, bci: usize, masm: &mut MacroAssembler) -> &mut Block {
        if !self.starts_at(bci) {
            self.blocks.push(Block {
                label: masm.new_label(),
                progress: Progress::Unreached,
                is_loop_header: false,
                has_linkage: false,
                handler_entry: None,
                stack: 0..0,
            });
            self.numbers[bci] = self.blocks.len() as u16;
        }
        self.at(bci)
    }
}
