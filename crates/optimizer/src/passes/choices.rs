//! Turns a branch that only picks values into choices, if it is hard to predict or picks constants.

use crate::ir::{BlockId, Graph, Op, Value};
use crate::order::Order;
use classfile::Kind;
use masm::{Operation, Test};

/// The least share that the rarer way must have.
const UNPREDICTABLE: f32 = 0.15;
const MOST_PHIS: usize = 3;
const LONGEST_ARM: usize = 3;

/// Says whether any branch has gone.
pub fn run(graph: &mut Graph, order: &Order) -> bool {
    let converted = order.blocks.iter().filter(|&&block| convert(graph, block).is_some()).count();
    graph.apply_replacements();
    converted > 0
}

fn convert(graph: &mut Graph, merge: BlockId) -> Option<()> {
    let arms: [BlockId; 2] = graph[merge].predecessors[..].try_into().ok().filter(|_| !graph[merge].is_loop_header)?;
    let &[fork] = &graph[arms[0]].predecessors[..] else { return None };
    let branch = graph.last(fork);
    let Op::Branch(Test::Compare(relation)) = graph[branch].op else { return None };
    let is_cheap = |op| {
        use Operation::*;
        matches!(op, Op::Goto | Op::Compute(Integer(_) | Shift(_) | Negate | Narrow(_)))
    };
    let is_arm = |arm: &BlockId| {
        let arm = &graph[*arm];
        arm.predecessors[..] == [fork]
            && arm.nodes.len() <= LONGEST_ARM
            && arm.nodes.iter().all(|&node| is_cheap(graph[node].op))
    };
    let phis = &graph[merge].phis;
    let picks_numbers = phis.iter().all(|&phi| graph[phi].inputs.iter().all(|&input| graph.as_number(input).is_some()));
    let is_close = arms.iter().all(|&arm| graph[arm].frequency >= UNPREDICTABLE * graph[fork].frequency);
    let is_word = |&phi: &Value| !matches!(graph[phi].kind, Kind::Float | Kind::Double);
    (arms.iter().all(is_arm) && phis.len() <= MOST_PHIS && phis.iter().all(is_word) && (picks_numbers || is_close))
        .then_some(())?;

    let yes = usize::from(graph[fork].successors[0] != arms[0]);
    for arm in arms {
        let mut nodes = std::mem::take(&mut graph[arm].nodes);
        nodes.pop();
        nodes.into_iter().for_each(|node| graph.insert_before_end(fork, node));
        graph[arm].predecessors.clear();
    }
    let compared = std::mem::take(&mut graph[branch].inputs);
    for phi in std::mem::take(&mut graph[merge].phis) {
        let inputs = [compared[0], compared[1], graph[phi].inputs[yes], graph[phi].inputs[1 - yes]];
        let choice = graph.create(Op::Choose(relation), graph[phi].kind, &inputs);
        graph.insert_before_end(fork, choice);
        graph.replace(phi, choice);
    }
    graph[branch].op = Op::Goto;
    graph[fork].successors.clear();
    graph[merge].predecessors.clear();
    graph.connect(fork, merge);
    Some(())
}
