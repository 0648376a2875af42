//! Works out which words of a frame hold references, by dataflow over verified bytecode without `jsr`.
//!
//! A word counts as a reference where it is one on every path. Stack maps could not tell this: old classes
//! have none, and unverified ones may have wrong ones.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Code, ConstantPool, Instruction, Kind, descriptor, instructions};

/// The state of a method's frame at the start of each basic block.
#[derive(Clone, Debug)]
pub struct FrameTypes {
    /// The first bci of each block, ascending.
    starts: Vec<u16>,
    /// The number of locals and operand words in use, or `None` for a block that cannot be reached.
    heights: Vec<Option<u32>>,
    /// `stride` elements for each block, with one bit for each frame word.
    bits: Vec<u64>,
    stride: usize,
}

impl FrameTypes {
    pub fn analyze(pool: ConstantPool, code: Code, descriptor: &[u8], is_static: bool) -> FrameTypes {
        let starts = block_starts(code);
        let stride = (usize::from(code.max_locals) + usize::from(code.max_stack)) / 64 + 1;
        let blocks = starts.len();
        let types = FrameTypes { starts, heights: vec![None; blocks], bits: vec![0; blocks * stride], stride };
        let mut solver = Solver { types, pending: BinaryHeap::new(), is_pending: vec![false; blocks] };

        let mut frame = Frame { bits: vec![0; stride], height: 0 };
        if !is_static {
            frame.push(Kind::Reference);
        }
        descriptor::parameters(descriptor).for_each(|parameter| frame.push(Kind::of(parameter)));
        frame.height = code.max_locals.into();
        solver.merge(0, &frame);
        solver.solve(pool, code, frame);
        solver.types
    }

    /// The words that hold references before the instruction at `bci` executes, ascending. Locals come first,
    /// and operand word `j` is `max_locals + j`. Null and uninitialized objects count.
    pub fn references_at(&self, pool: ConstantPool, code: Code, bci: u16) -> Vec<u16> {
        let block = self.block_of(bci.into());
        let mut frame = Frame { bits: vec![0; self.stride], height: 0 };
        if !self.load(block, &mut frame) {
            return Vec::new();
        }
        let mut position = usize::from(self.starts[block]);
        while position < bci.into()
            && let Some(instruction) = Instruction::decode(code.bytecode, position)
        {
            frame.execute(pool, &instruction);
            position += instruction.length;
        }
        (0..frame.height).filter(|&word| frame.is_reference(word)).map(|word| word as u16).collect()
    }

    fn block_of(&self, bci: usize) -> usize {
        self.starts.partition_point(|&start| usize::from(start) <= bci) - 1
    }

    /// Sets `frame` to the block's entry state, if the block can be reached.
    fn load(&self, block: usize, frame: &mut Frame) -> bool {
        let Some(height) = self.heights[block] else { return false };
        frame.height = height as usize;
        frame.bits.copy_from_slice(&self.bits[block * self.stride..][..self.stride]);
        true
    }
}

/// Blocks also end where a handler's range does, so that each has one set of handlers.
fn block_starts(code: Code) -> Vec<u16> {
    let mut starts = vec![0];
    for (bci, instruction) in instructions(code.bytecode) {
        if instruction.opcode.is_branch() || !instruction.opcode.falls_through() {
            starts.push((bci + instruction.length) as u16);
            starts.extend(instruction.targets(code.bytecode, bci).map(|target| target as u16));
        }
    }
    starts.extend(code.handlers().flat_map(|handler| [handler.start, handler.end, handler.target]));
    starts.sort_unstable();
    starts.dedup();
    starts
}

struct Solver {
    types: FrameTypes,
    /// Taking the earliest block first visits most blocks only once.
    pending: BinaryHeap<Reverse<usize>>,
    is_pending: Vec<bool>,
}

impl Solver {
    fn solve(&mut self, pool: ConstantPool, code: Code, mut frame: Frame) {
        let mut catching = frame.clone();
        while let Some(Reverse(block)) = self.pending.pop() {
            self.is_pending[block] = false;
            self.types.load(block, &mut frame);
            self.types.load(block, &mut catching);
            let start = usize::from(self.types.starts[block]);
            let end = self.types.starts.get(block + 1).map_or(code.bytecode.len(), |&end| end.into());

            let mut bci = start;
            while let Some(instruction) = Instruction::decode(code.bytecode, bci) {
                frame.execute(pool, &instruction);
                if bci + instruction.length >= end {
                    instruction.targets(code.bytecode, bci).for_each(|target| self.merge(target, &frame));
                    if instruction.opcode.falls_through() {
                        self.merge(end, &frame);
                    }
                    break;
                }
                // Handlers see the locals before each instruction, so the block's last store does not reach them.
                if let Some(kind) = instruction.stored_kind().filter(|&kind| kind != Kind::Reference) {
                    catching.write(instruction.index.into(), kind);
                }
                bci += instruction.length;
            }

            for handler in code.handlers().filter(|handler| handler.covers(start)) {
                catching.height = code.max_locals.into();
                catching.push(Kind::Reference);
                self.merge(handler.target.into(), &catching);
            }
        }
    }

    fn merge(&mut self, bci: usize, frame: &Frame) {
        let types = &mut self.types;
        let block = types.block_of(bci);
        let bits = &mut types.bits[block * types.stride..][..types.stride];
        let mut changed = types.heights[block].is_none();
        if changed {
            types.heights[block] = Some(frame.height as u32);
            bits.copy_from_slice(&frame.bits);
        }
        for (known, incoming) in bits.iter_mut().zip(&frame.bits) {
            changed |= *known & !incoming != 0;
            *known &= incoming;
        }
        if changed && !std::mem::replace(&mut self.is_pending[block], true) {
            self.pending.push(Reverse(block));
        }
    }
}

/// The locals and then the operands. Bits from `height` on mean nothing.
#[derive(Clone)]
struct Frame {
    bits: Vec<u64>,
    height: usize,
}

impl Frame {
    fn is_reference(&self, word: usize) -> bool {
        self.bits[word / 64] >> (word % 64) & 1 != 0
    }

    fn set(&mut self, word: usize, is_reference: bool) {
        let bits = &mut self.bits[word / 64];
        *bits = *bits & !(1 << (word % 64)) | u64::from(is_reference) << (word % 64);
    }

    fn write(&mut self, first: usize, kind: Kind) {
        (first..first + kind.slots()).for_each(|word| self.set(word, kind == Kind::Reference));
    }

    fn push(&mut self, kind: Kind) {
        self.write(self.height, kind);
        self.height += kind.slots();
    }

    fn execute(&mut self, pool: ConstantPool, instruction: &Instruction) {
        if let Some((popped, pushed)) = instruction.opcode.shuffle() {
            self.height -= popped;
            let words: [bool; 4] = std::array::from_fn(|word| word < popped && self.is_reference(self.height + word));
            pushed.iter().for_each(|&word| self.push(if words[word] { Kind::Reference } else { Kind::Int }));
            return;
        }
        let (popped, result) = instruction.effect(pool);
        self.height -= popped;
        self.push(result);
        if let Some(kind) = instruction.stored_kind() {
            self.write(instruction.index.into(), kind);
        }
    }
}
