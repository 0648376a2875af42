//! Value numbering: remembers each computation and each answered test, for the blocks that it dominates.

use crate::fold::{self, Condition};
use crate::ir::{BlockId, Graph, Op, Value};
use classfile::Kind;
use hashbrown::HashMap;
use masm::{Relation, Test};
use smallvec::SmallVec;

type Answers = SmallVec<[(BlockId, bool); 2]>;

#[derive(Default)]
pub struct Numbering {
    values: HashMap<(Op, Kind, [Value; 4]), Value>,
    answers: HashMap<(Test, [Value; 2]), Answers>,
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
    pub fn learn(&mut self, block: BlockId, condition: Condition) {
        self.answers.entry((condition.test, condition.inputs)).or_default().push((block, condition.answer));
    }

    /// Whether a condition holds in a block, if that is known.
    pub fn decide(&self, graph: &Graph, block: BlockId, condition: Condition) -> Option<bool> {
        let recall = |test| {
            let answers = self.answers.get(&(test, condition.inputs))?;
            answers.iter().rev().find(|(place, _)| graph.dominates(*place, block)).map(|answer| answer.1)
        };
        let is_natural = |value| fold::range(graph, value).0 >= 0;
        let answer =
            fold::answer(graph, condition).or_else(|| recall(condition.test)).or_else(|| match condition.test {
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
