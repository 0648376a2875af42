//! Divides a method's bytecode into blocks, finds its loops, and orders the blocks for one pass over them.
//!
//! Code that is entered in the middle of a loop first finishes the current round of each enclosing loop, in a copy
//! of the blocks concerned. That keeps every loop's header the only way in. A *step* is one copy of one block.

use super::liveness::Liveness;
use crate::vm::Body;
use abi::optimized::Reason;
use classfile::{Instruction, Opcode, instructions};
use smallvec::SmallVec;

const NO_BLOCK: u32 = u32::MAX;

#[derive(Default)]
struct Block {
    start: usize,
    successors: SmallVec<[u32; 2]>,
    assigned: SmallVec<[u16; 4]>,
}

struct Loop {
    header: usize,
    /// By step.
    members: Vec<bool>,
}

pub struct Flow {
    pub body: Body,
    pub liveness: Liveness,
    blocks: Vec<Block>,
    /// For each bci, the block that starts there.
    numbers: Vec<u32>,
    /// The loops around the entry, the innermost first.
    enclosing: Vec<Loop>,
    /// Each step comes after all those that lead forwards to it.
    pub order: Vec<usize>,
    /// For each step that is a loop's header, which locals the loop assigns.
    pub assigned: Vec<Option<Vec<bool>>>,
}

impl Flow {
    /// `None` if some loop has two ways in.
    pub fn of(body: Body, entry: usize) -> Option<Self> {
        let decoded: Vec<_> = instructions(body.code.bytecode).collect();
        let liveness = Liveness::of(body.code, &decoded);
        let (blocks, numbers) = divide(&body, &decoded);
        let mut flow =
            Self { body, liveness, blocks, numbers, enclosing: Vec::new(), order: Vec::new(), assigned: Vec::new() };
        let mut loops = flow.sort(0)?;
        if entry != 0 {
            let block = flow.numbers[entry] as usize;
            // A handler that has not caught anything yet cannot be reached.
            flow.order.contains(&block).then_some(())?;
            loops.retain(|found| found.members[block]);
            loops.sort_by_cached_key(|found| found.members.iter().filter(|&&is_member| is_member).count());
            flow.enclosing = loops;
            loops = flow.sort(flow.target(0, entry))?;
        }
        flow.assigned.resize(flow.steps(), None);
        for found in loops {
            let mut assigned = vec![false; flow.body.code.max_locals.into()];
            let members = (0..flow.steps()).filter(|&step| found.members[step]);
            let locals = members.flat_map(|step| &flow.blocks[step % flow.blocks.len()].assigned);
            locals.for_each(|&local| assigned[usize::from(local)] = true);
            flow.assigned[found.header] = Some(assigned);
        }
        Some(flow)
    }

    pub fn steps(&self) -> usize {
        self.blocks.len() * (self.enclosing.len() + 1)
    }

    pub fn start(&self, step: usize) -> usize {
        self.blocks[step % self.blocks.len()].start
    }

    #[inline]
    pub fn starts_at(&self, bci: usize) -> bool {
        self.numbers[bci] != NO_BLOCK
    }

    /// The step that a jump from another leads to.
    pub fn target(&self, from: usize, bci: usize) -> usize {
        let (block, count) = (self.numbers[bci] as usize, self.blocks.len());
        let depth = self.enclosing.iter().position(|found| found.members[block]).unwrap_or(self.enclosing.len());
        let is_header = self.enclosing.get(depth).is_some_and(|found| found.header == block);
        (from / count).max(depth + usize::from(is_header)) * count + block
    }

    fn successors(&self, step: usize) -> impl Iterator<Item = usize> {
        self.blocks[step % self.blocks.len()].successors.iter().map(move |&bci| self.target(step, bci as usize))
    }

    /// Orders the steps that can be reached from `entry`, and returns their loops.
    fn sort(&mut self, entry: usize) -> Option<Vec<Loop>> {
        let (mut order, mut stack) = (Vec::new(), vec![(entry, false)]);
        let mut is_seen = vec![false; self.steps()];
        while let Some((step, is_done)) = stack.pop() {
            if is_done {
                order.push(step);
            } else if !std::mem::replace(&mut is_seen[step], true) {
                stack.push((step, true));
                stack.extend(self.successors(step).map(|next| (next, false)));
            }
        }
        order.reverse();
        let mut positions = vec![0; self.steps()];
        order.iter().enumerate().for_each(|(position, &step)| positions[step] = position);
        let edges = || order.iter().flat_map(|&from| self.successors(from).map(move |to| (from, to)));
        let mut loops: Vec<Loop> = Vec::new();
        let mut predecessors = Vec::new();
        for (latch, header) in edges().filter(|&(from, to)| positions[to] <= positions[from]) {
            if predecessors.is_empty() {
                predecessors = vec![SmallVec::<[usize; 2]>::new(); self.steps()];
                edges().for_each(|(from, to)| predecessors[to].push(from));
            }
            let index = loops.iter().position(|found| found.header == header).unwrap_or_else(|| {
                loops.push(Loop { header, members: (0..self.steps()).map(|step| step == header).collect() });
                loops.len() - 1
            });
            let mut pending = vec![latch];
            while let Some(step) = pending.pop() {
                if !std::mem::replace(&mut loops[index].members[step], true) {
                    (positions[step] > positions[header]).then_some(())?;
                    pending.extend_from_slice(&predecessors[step]);
                }
            }
        }
        self.order = order;
        Some(loops)
    }
}

/// Whether an instruction's exceptions can be caught without leaving optimized code.
fn has_landings(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Invokevirtual | Invokespecial | Invokestatic | Invokeinterface | Invokedynamic | Athrow)
}

fn divide(body: &Body, decoded: &[(usize, Instruction)]) -> (Vec<Block>, Vec<u32>) {
    let code = body.code;
    let caught: Vec<_> =
        code.handlers().filter(|handler| body.has_trapped(handler.target.into(), Reason::Caught)).collect();
    let mut numbers = vec![NO_BLOCK; code.bytecode.len() + 1];
    numbers[0] = 0;
    caught.iter().for_each(|handler| numbers[usize::from(handler.target)] = 0);
    for (bci, instruction) in decoded {
        if instruction.opcode.is_branch() || !instruction.opcode.falls_through() {
            let next = bci + instruction.length;
            instruction.targets(code.bytecode, *bci).chain([next]).for_each(|start| numbers[start] = 0);
        }
    }
    let mut blocks: Vec<Block> = Vec::new();
    for (bci, instruction) in decoded {
        if numbers[*bci] != NO_BLOCK {
            numbers[*bci] = blocks.len() as u32;
            blocks.push(Block { start: *bci, ..Block::default() });
        }
        let (block, next) = (blocks.last_mut().expect("a block starts at 0"), bci + instruction.length);
        if instruction.stored_kind().is_some() || instruction.opcode == Opcode::Iinc {
            block.assigned.push(instruction.index);
        } else if has_landings(instruction.opcode) {
            let covering = caught.iter().filter(|handler| handler.covers(*bci));
            block.successors.extend(covering.map(|handler| u32::from(handler.target)));
        }
        if numbers[next] != NO_BLOCK {
            let falls = (instruction.opcode.falls_through() && next < code.bytecode.len()).then_some(next);
            block
                .successors
                .extend(falls.into_iter().chain(instruction.targets(code.bytecode, *bci)).map(|bci| bci as u32));
        }
    }
    (blocks, numbers)
}
