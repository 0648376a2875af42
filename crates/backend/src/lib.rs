//! The optimizing compiler's back end: from a graph to machine code and its tables.
//!
//! Registers are allocated in one forward walk over the blocks. A value that ever loses its register is stored to its
//! own slot where it is defined, so the slot is right wherever the value is live, and reference maps follow from
//! liveness alone.

#![forbid(unsafe_code)]

mod allocate;
mod emit;
mod layout;
mod liveness;
mod merges;
mod moves;
mod registers;
mod slots;
mod stops;

use abi::Intrinsic;
use abi::optimized::OptimizedMethod;
use optimizer::Bailout;
use optimizer::ir::Graph;
use optimizer::order::Order;

/// A prologue does not count its own frame, which has to fit in the stack's reserve.
const LARGEST_FRAME: u32 = 16 << 10;

/// `intrinsic` is the fast path that stands before the method, with the number of its arguments.
pub fn generate(
    graph: &Graph,
    order: &Order,
    intrinsic: Option<(Intrinsic, usize)>,
) -> Result<OptimizedMethod, Bailout> {
    let liveness = liveness::Liveness::of(graph, order);
    let allocation = allocate::run(graph, order, &liveness);
    let frame = slots::assign(graph, &liveness, &allocation);
    if frame.size > LARGEST_FRAME || graph.exits.len() > u16::MAX.into() {
        return Err(Bailout::TooLarge);
    }
    Ok(emit::run(graph, order, &liveness, &allocation, &frame, intrinsic))
}
