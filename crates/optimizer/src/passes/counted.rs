//! Recognizes a loop that counts up to a limit, and whose rounds have no branch.

use crate::ir::{BlockId, Graph, Op, Value};
use crate::order::{Loop, Order};
use masm::{IntegerOp, Operation, Relation, Test};

pub const ADD: Op = Op::Compute(Operation::Integer(IntegerOp::Add));
pub const LESS: Test = Test::Compare(Relation::Less);

/// A few dozen such steps do not overflow.
pub const LONGEST_STEP: i64 = 1 << 20;

pub struct Counted {
    pub header: BlockId,
    /// The block before the loop.
    pub entry: BlockId,
    /// A round runs while this phi is below the limit.
    pub counter: Value,
    pub limit: Value,
    pub step: i64,
    /// What follows the test, with the counter's step and without jumps.
    pub body: Vec<Value>,
}

impl Counted {
    pub fn of(graph: &Graph, order: &Order, inside: &Loop) -> Option<Self> {
        let blocks = &order.blocks[inside.span.clone()];
        let header = &graph[blocks[0]];
        let is_straight =
            header.predecessors.len() == 2 && blocks[1..].iter().all(|&block| graph[block].successors.len() == 1);
        let nodes = blocks.iter().flat_map(|&block| &graph[block].nodes).copied();
        let mut nodes = nodes.filter(|&node| graph[node].op != Op::Goto);
        let (poll, test) = (&graph[nodes.next()?], &graph[nodes.next()?]);
        let goes_on = match test.op {
            Op::Guard(LESS, true) => header.successors.len() == 1,
            op => op == Op::Branch(LESS) && blocks.get(1) == header.successors.first(),
        };
        let &[counter, limit] = &test.inputs[..] else { return None };
        let is_counter = header.phis.contains(&counter);
        (is_straight && poll.op == Op::Poll && goes_on && is_counter && !order.contains(inside, graph[limit].block))
            .then_some(())?;
        let next = &graph[graph[counter].inputs[1]];
        let step = (next.op == ADD && next.inputs[0] == counter).then(|| graph.as_number(next.inputs[1]))??;
        let (entry, body) = (header.predecessors[0], nodes.collect());
        (1..LONGEST_STEP).contains(&step).then_some(Self { header: blocks[0], entry, counter, limit, step, body })
    }
}

/// Starts a loop at its limit if all that it does is count.
pub fn skip_if_empty(
    graph: &mut Graph,
    &Counted { header, entry, counter, limit, step, ref body }: &Counted,
) -> Option<()> {
    (step == 1 && body.len() == 1 && graph[header].phis.len() == 1).then_some(())?;
    let first = graph[counter].inputs[0];
    let last = graph.create(Op::Choose(Relation::Less), graph[counter].kind, &[first, limit, limit, first]);
    graph.insert_before_end(entry, last);
    graph[counter].inputs[0] = last;
    Some(())
}
