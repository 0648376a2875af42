//! Orders the blocks, and finds the loops and the dominators.

use crate::ir::{BlockId, ENTRY, Graph};
use std::ops::Range;

pub struct Loop {
    /// Positions in [`Order::blocks`]. The header is the first.
    pub span: Range<usize>,
    pub parent: Option<usize>,
}

/// The blocks that can be reached. Each comes after its forward predecessors, and those of a loop are adjacent.
pub struct Order {
    pub blocks: Vec<BlockId>,
    /// Each loop comes before those inside it.
    pub loops: Vec<Loop>,
    /// By block: its position, and its innermost loop.
    positions: Vec<u32>,
    innermost: Vec<Option<usize>>,
}

const UNREACHED: u32 = u32::MAX;

impl Order {
    /// Also removes the edges that come from unreachable blocks, and updates the dominators and the loop headers.
    pub fn of(graph: &mut Graph) -> Self {
        let count = graph.blocks.len();
        let plain = reverse_postorder(graph);
        let mut order = Self {
            blocks: Vec::with_capacity(plain.len()),
            loops: Vec::new(),
            positions: vec![UNREACHED; count],
            innermost: vec![None; count],
        };
        plain.iter().zip(0..).for_each(|(block, position)| order.positions[block.index()] = position);
        for &block in &plain[1..] {
            for index in (0..graph[block].predecessors.len()).rev() {
                if order.positions[graph[block].predecessors[index].index()] == UNREACHED {
                    graph.remove_predecessor(block, index);
                }
            }
            let predecessors = graph[block].predecessors.iter().copied();
            let is_forward = |other: &BlockId| order.position(*other) < order.position(block);
            let is_loop_header = !predecessors.clone().all(|other| is_forward(&other));
            let dominator = predecessors.filter(is_forward).reduce(|one, other| graph.common_dominator(one, other));
            graph.set_dominator(block, dominator.expect("a block that is reached has a way in"));
            graph[block].is_loop_header = is_loop_header;
        }
        let members = members(graph, &plain);
        order.place(&members, ENTRY, None);
        order
    }

    #[inline]
    pub fn position(&self, block: BlockId) -> usize {
        self.positions[block.index()] as usize
    }

    pub fn innermost(&self, block: BlockId) -> Option<usize> {
        self.innermost[block.index()]
    }

    /// False of [`BlockId::NONE`], where constants are.
    #[inline]
    pub fn contains(&self, inside: &Loop, block: BlockId) -> bool {
        self.positions.get(block.index()).is_some_and(|&position| inside.span.contains(&(position as usize)))
    }

    fn place(&mut self, members: &[Vec<BlockId>], header: BlockId, inside: Option<usize>) {
        self.push(header, inside);
        for &block in &members[header.index()] {
            if members[block.index()].is_empty() {
                self.push(block, inside);
                continue;
            }
            let (index, start) = (self.loops.len(), self.blocks.len());
            self.loops.push(Loop { span: start..start, parent: inside });
            self.place(members, block, Some(index));
            self.loops[index].span.end = self.blocks.len();
        }
    }

    fn push(&mut self, block: BlockId, inside: Option<usize>) {
        self.positions[block.index()] = self.blocks.len() as u32;
        self.innermost[block.index()] = inside;
        self.blocks.push(block);
    }
}

/// Among the successors of a block, the most frequent comes first.
fn reverse_postorder(graph: &Graph) -> Vec<BlockId> {
    let mut is_seen = vec![false; graph.blocks.len()];
    let (mut order, mut stack) = (Vec::with_capacity(graph.blocks.len()), vec![(ENTRY, false)]);
    while let Some((block, is_done)) = stack.pop() {
        if is_done {
            order.push(block);
        } else if !std::mem::replace(&mut is_seen[block.index()], true) {
            stack.push((block, true));
            let start = stack.len();
            stack.extend(graph[block].successors.iter().map(|&successor| (successor, false)));
            stack[start..].sort_by(|one, other| graph[other.0].frequency.total_cmp(&graph[one.0].frequency));
        }
    }
    order.reverse();
    order
}

/// For each loop header and for the entry, the blocks and inner headers that belong directly to it, in order.
/// A header has at least one, because the block that jumps back is never the header itself.
fn members(graph: &Graph, plain: &[BlockId]) -> Vec<Vec<BlockId>> {
    let mut owners = vec![ENTRY; graph.blocks.len()];
    let mut pending = Vec::new();
    for &header in plain.iter().rev().filter(|&&block| graph[block].is_loop_header) {
        pending.extend_from_slice(&graph[header].predecessors[1..]);
        while let Some(mut block) = pending.pop() {
            while owners[block.index()] != ENTRY {
                block = owners[block.index()];
            }
            if block != header {
                owners[block.index()] = header;
                pending.extend_from_slice(&graph[block].predecessors);
            }
        }
    }
    let mut members = vec![Vec::new(); graph.blocks.len()];
    plain[1..].iter().for_each(|&block| members[owners[block.index()].index()].push(block));
    members
}
