//! Divides a method's bytecode into blocks, finds its loops, and orders the blocks for one pass over them.
//!
//! A path that enters a loop in the middle, as a running frame or a resumed coroutine does, finishes that round in a
//! copy of the loop's blocks. That keeps every loop's header the only way in. A *step* is one copy of one block.

use super::liveness::Liveness;
use crate::vm::Body;
use abi::optimized::Reason;
use classfile::{Instruction, Opcode, instructions};
use hashbrown::HashMap;
use smallvec::SmallVec;

const NO_BLOCK: u32 = u32::MAX;
/// How many copies the blocks may have on average.
const MOST_COPIES: usize = 8;
/// In bytes of bytecode.
const SMALL_LOOP: usize = 64;

/// A bit for each of [`Flow::entered`] whose header a path has yet to reach.
type Unfinished = u64;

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
    has_side_entry: bool,
}

pub struct Flow {
    pub body: Body,
    pub liveness: Liveness,
    blocks: Vec<Block>,
    /// For each bci, the block that starts there.
    numbers: Vec<u32>,
    /// The loops that can be entered in the middle.
    entered: Vec<Loop>,
    /// The steps after the blocks themselves, each with its block, and the same the other way round.
    copies: Vec<(usize, Unfinished)>,
    copy_numbers: HashMap<(usize, Unfinished), usize>,
    /// Each step comes after all those that lead forwards to it.
    pub order: Vec<usize>,
    /// For each step that is a loop's header, which locals the loop assigns.
    pub assigned: Vec<Option<Vec<bool>>>,
    /// For the header of each short loop with none inside it, its other steps in order.
    pub small_loops: HashMap<usize, Vec<usize>>,
}

impl Flow {
    /// `None` if that takes too many copies.
    pub fn of(body: Body, entry: usize) -> Option<Self> {
        let decoded: Vec<_> = instructions(body.code.bytecode).collect();
        let liveness = Liveness::of(body.code, &decoded);
        let (blocks, numbers) = divide(&body, &decoded);
        let (entered, copies, copy_numbers, order, assigned, small_loops) = Default::default();
        let mut flow =
            Self { body, liveness, blocks, numbers, entered, copies, copy_numbers, order, assigned, small_loops };
        let mut loops = flow.sort(0);
        if entry != 0 || loops.iter().any(|found| found.has_side_entry) {
            let block = flow.numbers[entry] as usize;
            // A handler that has not caught anything yet cannot be reached.
            flow.order.contains(&block).then_some(())?;
            loops.retain(|found| found.has_side_entry || found.members[block]);
            flow.entered = Some(loops).filter(|loops| loops.len() <= Unfinished::BITS as usize)?;
            flow.make_copies(entry)?;
            loops = flow.sort(flow.target(None, entry));
            loops.iter().all(|found| !found.has_side_entry).then_some(())?;
        }
        flow.assigned.resize(flow.steps(), None);
        for found in &loops {
            let mut assigned = vec![false; flow.body.code.max_locals.into()];
            let members = (0..flow.steps()).filter(|&step| found.members[step]);
            let locals = members.flat_map(|step| &flow.blocks[flow.copied(step).0].assigned);
            locals.for_each(|&local| assigned[usize::from(local)] = true);
            flow.assigned[found.header] = Some(assigned);
        }
        for found in &loops {
            let body: Vec<_> =
                flow.order.iter().copied().filter(|&step| found.members[step] && step != found.header).collect();
            let size: usize = body.iter().map(|&step| flow.size(step)).sum();
            if size <= SMALL_LOOP && body.iter().all(|&step| flow.assigned[step].is_none()) {
                flow.small_loops.insert(found.header, body);
            }
        }
        Some(flow)
    }

    pub fn steps(&self) -> usize {
        self.blocks.len() + self.copies.len()
    }

    pub fn start(&self, step: usize) -> usize {
        self.blocks[self.copied(step).0].start
    }

    fn size(&self, step: usize) -> usize {
        let next = self.blocks.get(self.copied(step).0 + 1);
        next.map_or(self.body.code.bytecode.len(), |next| next.start) - self.start(step)
    }

    /// Whether a word of the frame is a local that nothing reads from a bci on.
    pub fn is_dead(&self, bci: usize, word: usize) -> bool {
        word < self.body.code.max_locals.into() && !self.liveness.is_live(bci, word)
    }

    #[inline]
    pub fn starts_at(&self, bci: usize) -> bool {
        self.numbers[bci] != NO_BLOCK
    }

    fn copied(&self, step: usize) -> (usize, Unfinished) {
        step.checked_sub(self.blocks.len()).map_or((step, 0), |copy| self.copies[copy])
    }

    fn follow(&self, from: Option<usize>, bci: usize) -> (usize, Unfinished) {
        let (block, from) = (self.numbers[bci] as usize, from.map(|step| self.copied(step)));
        let is_unfinished = |&(bit, found): &(usize, &Loop)| {
            let has_passed_header = from.is_some_and(|from| found.members[from.0] && from.1 >> bit & 1 == 0);
            found.members[block] && found.header != block && !has_passed_header
        };
        (block, self.entered.iter().enumerate().filter(is_unfinished).map(|(bit, _)| 1 << bit).sum())
    }

    /// The step that a jump from another leads to, or at which the code is entered.
    pub fn target(&self, from: Option<usize>, bci: usize) -> usize {
        match self.follow(from, bci) {
            (block, 0) => block,
            copy => self.copy_numbers[&copy],
        }
    }

    fn make_copies(&mut self, entry: usize) -> Option<()> {
        let edges = |flow: &Self, step: usize| {
            let successors = flow.blocks[flow.copied(step).0].successors.iter();
            successors.map(|&bci| (Some(step), bci as usize)).collect::<Vec<_>>()
        };
        let mut pending: Vec<_> =
            self.order.iter().flat_map(|&step| edges(self, step)).chain([(None, entry)]).collect();
        while let Some((from, bci)) = pending.pop() {
            let (copy, step) = (self.follow(from, bci), self.steps());
            if copy.1 != 0 && self.copy_numbers.try_insert(copy, step).is_ok() {
                (step < MOST_COPIES * self.blocks.len()).then_some(())?;
                self.copies.push(copy);
                pending.extend(edges(self, step));
            }
        }
        Some(())
    }

    fn successors(&self, step: usize) -> impl Iterator<Item = usize> {
        self.blocks[self.copied(step).0].successors.iter().map(move |&bci| self.target(Some(step), bci as usize))
    }

    /// Orders the steps that can be reached from `entry`, and returns their loops.
    fn sort(&mut self, entry: usize) -> Vec<Loop> {
        let (mut order, mut stack) = (Vec::new(), vec![(entry, false)]);
        // By step: how many were done when it was first seen. Those done from then until itself were reached from it.
        let mut firsts = vec![usize::MAX; self.steps()];
        while let Some((step, is_done)) = stack.pop() {
            if is_done {
                order.push(step);
            } else if firsts[step] == usize::MAX {
                firsts[step] = order.len();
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
                loops.push(Loop {
                    header,
                    members: (0..self.steps()).map(|step| step == header).collect(),
                    has_side_entry: false,
                });
                loops.len() - 1
            });
            let (mut pending, below) = (vec![latch], positions[header]..order.len() - firsts[header]);
            while let Some(step) = pending.pop() {
                if !below.contains(&positions[step]) {
                    loops[index].has_side_entry = true;
                } else if !std::mem::replace(&mut loops[index].members[step], true) {
                    pending.extend_from_slice(&predecessors[step]);
                }
            }
        }
        self.order = order;
        loops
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
