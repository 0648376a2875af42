//! Value numbering: remembers each computation and each answered test, for the blocks that it dominates.

use crate::fold::{self, Condition};
use crate::ir::{BlockId, Graph, Op, Value};
use classfile::Kind;
use hashbrown::HashMap;
use masm::{Relation, Test};
use smallvec::SmallVec;

const LATEST_BOUNDS: usize = 6;

type Bounds = SmallVec<[(BlockId, i64, i64); 2]>;
type Answers = SmallVec<[(BlockId, bool); 2]>;

#[derive(Default)]
pub struct Numbering {
    values: HashMap<(Op, Kind, [Value; 4]), Value>,
    answers: HashMap<(Test, [Value; 2]), Answers>,
    /// The least and the greatest that an integer can be, by its comparisons with constants.
    bounds: HashMap<Value, Bounds>,
}

impl Numbering {
    /// Returns an earlier equal of a function, or else what `make` gives.
    pub fn find_or(
        &mut self,
        graph: &mut Graph,
        block: BlockId,
        (op, kind, inputs): (Op, Kind, &[Value]),
        make: impl FnOnce(&mut Graph) -> Value,
    ) -> Value {
        let mut padded = [Value::NONE; 4];
        padded[..inputs.len()].copy_from_slice(inputs);
        let known = self.values.entry((op, kind, padded)).or_insert(Value::NONE);
        if *known == Value::NONE || !graph.dominates(graph[*known].block, block) {
            *known = make(graph);
        }
        *known
    }

    /// Notes that a condition holds from here on in the block.
    pub fn learn(&mut self, graph: &Graph, block: BlockId, condition: Condition) {
        if let Some((value, low, high)) = bound(graph, condition) {
            self.bounds.entry(value).or_default().push((block, low, high));
        }
        self.answers.entry((condition.test, condition.inputs)).or_default().push((block, condition.answer));
    }

    /// Whether a condition holds in a block, if that is known.
    pub fn decide(&self, graph: &Graph, block: BlockId, condition: Condition) -> Option<bool> {
        let recall = |test| {
            let answers = self.answers.get(&(test, condition.inputs))?;
            answers.iter().rev().find(|(place, _)| graph.dominates(*place, block)).map(|answer| answer.1)
        };
        let range = |value| {
            let known = self.bounds.get(&value).into_iter().flat_map(|bounds| bounds.iter().rev().take(LATEST_BOUNDS));
            // A load that leaves a loop must see the very test that stands for its range check.
            let known = known
                .filter(|bound| condition.test != Test::Compare(Relation::Below) && graph.dominates(bound.0, block));
            known.fold(fold::range(graph, value), |range, bound| (range.0.max(bound.1), range.1.min(bound.2)))
        };
        let is_natural = |value| fold::range(graph, value).0 >= 0;
        let answer =
            fold::answer_within(graph, condition, range).or_else(|| recall(condition.test)).or_else(|| match condition
                .test
            {
                Test::Compare(Relation::Below) if condition.inputs.into_iter().all(is_natural) => {
                    recall(Test::Compare(Relation::Less))
                }
                Test::Compare(Relation::Less) if is_natural(condition.inputs[1]) => {
                    recall(Test::Compare(Relation::Below)).filter(|&is_below| is_below)
                }
                _ => None,
            });
        answer.map(|answer| answer == condition.answer)
    }
}

/// The integer that a condition compares with a constant, and what it then lies between.
fn bound(graph: &Graph, Condition { test, inputs: [left, right], answer }: Condition) -> Option<(Value, i64, i64)> {
    let Test::Compare(relation) = test else { return None };
    Some(match (relation, graph.as_number(left), graph.as_number(right), answer) {
        (Relation::Less, None, Some(limit), true) => (left, i64::MIN, limit.checked_sub(1)?),
        (Relation::Less, None, Some(limit), false) => (left, limit, i64::MAX),
        (Relation::Less, Some(limit), None, true) => (right, limit.checked_add(1)?, i64::MAX),
        (Relation::Less, Some(limit), None, false) => (right, i64::MIN, limit),
        (Relation::Below, None, Some(limit @ 1..), true) => (left, 0, limit - 1),
        _ => return None,
    })
}
