//! Folds and numbers again what other passes have made known, and removes the tests that this answers.

use crate::builder::{Type, passes};
use crate::fold::{self, Condition, Folded};
use crate::ir::{Access, BlockId, Graph, Inputs, Op, Value};
use crate::numbering::Numbering;
use crate::order::Order;
use crate::vm::{Hierarchy, Object};
use masm::{Boxing, Relation, Test};

/// Replaces each phi that only ever has one value, and says whether there was any.
pub fn remove_needless_phis(graph: &mut Graph, order: &Order) -> bool {
    let (mut found, mut again) = (false, true);
    while std::mem::take(&mut again) {
        for &block in &order.blocks {
            let mut phis = std::mem::take(&mut graph[block].phis);
            phis.retain(|&phi| {
                let mut others =
                    graph[phi].inputs.iter().map(|&input| graph.current(input)).filter(|&input| input != phi);
                let only = others.next().filter(|&first| others.all(|other| other == first));
                only.inspect(|&only| graph.replace(phi, only));
                again |= only.is_some();
                only.is_none()
            });
            graph[block].phis = phis;
        }
        found |= again;
    }
    graph.apply_replacements();
    found
}

pub fn run(graph: &mut Graph, order: &mut Order, hierarchy: &dyn Hierarchy) {
    remove_needless_phis(graph, order);
    let mut pass = Pass { graph, hierarchy, numbering: Numbering::default(), has_cut_edges: false };
    for &block in &order.blocks {
        let mut nodes = std::mem::take(&mut pass.graph[block].nodes);
        nodes.retain(|&value| pass.keeps(block, value));
        pass.graph[block].nodes = nodes;
    }
    if pass.has_cut_edges {
        *order = Order::of(graph);
    }
    remove_needless_phis(graph, order);
}

struct Pass<'a> {
    graph: &'a mut Graph,
    hierarchy: &'a dyn Hierarchy,
    numbering: Numbering,
    has_cut_edges: bool,
}

impl Pass<'_> {
    fn keeps(&mut self, block: BlockId, value: Value) -> bool {
        self.graph.update_inputs(value);
        match self.graph[value].op {
            Op::Guard(test, answer) => match self.examine(block, value, test, answer) {
                Ok(holds) => return !holds,
                Err(condition) => {
                    self.rewrite(value, Op::Guard(condition.test, condition.answer), condition);
                    self.numbering.learn(self.graph, block, condition);
                }
            },
            Op::Branch(test) => self.branch(block, value, test),
            Op::Load(Access { offset, kind, .. })
                if let Some(number) = fold::unboxed(self.graph, self.graph[value].inputs[0], offset, kind) =>
            {
                self.graph.replace(value, self.graph.current(number));
                return false;
            }
            op if op.is_function() => {
                let replacement = self.equal(block, value);
                if replacement != value {
                    self.graph.replace(value, replacement);
                    return false;
                }
            }
            _ => {}
        }
        true
    }

    fn equal(&mut self, block: BlockId, value: Value) -> Value {
        let (op, kind, inputs) = (self.graph[value].op, self.graph[value].kind, self.graph[value].inputs.clone());
        if let Op::Test(test) = op
            && let Ok(answer) = self.examine(block, value, test, true)
        {
            return self.graph.number(kind, answer.into());
        }
        match fold::fold(self.graph, op, kind, &inputs) {
            Folded::Value(known) => self.graph.current(known),
            Folded::Node(op, inputs) => {
                let found = self.numbering.find_or(self.graph, block, (op, kind, &inputs), |_| value);
                (self.graph[value].op, self.graph[value].inputs) = (op, inputs);
                found
            }
        }
    }

    fn branch(&mut self, block: BlockId, value: Value, test: Test) {
        match self.examine(block, value, test, true) {
            Ok(holds) => {
                let cut = self.graph[block].successors.remove(holds.into());
                self.graph[cut].predecessors.clear();
                (self.graph[value].op, self.graph[value].inputs) = (Op::Goto, Inputs::new());
                self.has_cut_edges = true;
            }
            Err(condition) => {
                self.rewrite(value, Op::Branch(condition.test), condition);
                if !condition.answer {
                    self.graph[block].successors.swap(0, 1);
                }
                for (&successor, answer) in self.graph[block].successors.iter().zip([true, false]) {
                    self.numbering.learn(self.graph, successor, Condition { answer, ..condition });
                }
            }
        }
    }

    fn rewrite(&mut self, value: Value, op: Op, condition: Condition) {
        (self.graph[value].op, self.graph[value].inputs) = (op, Inputs::from_slice(condition.inputs()));
    }

    fn examine(&self, block: BlockId, value: Value, test: Test, answer: bool) -> Result<bool, Condition> {
        let condition = Condition::of(test, &self.graph[value].inputs).answering(answer).simplified(self.graph);
        if let Test::Instance { class, search, .. } = condition.test
            && let Op::Allocate { class: own, .. }
            | Op::Object(Object { class: own, .. })
            | Op::Box(Boxing { class: own, .. }) = self.graph[condition.inputs[0]].op
            && let Some(passes) = passes(self.hierarchy, Type::exactly(own), class, search)
        {
            return Ok(passes == condition.answer);
        }
        let [left, right] = condition.inputs;
        if condition.test == Test::Compare(Relation::Equal)
            && matches!(self.graph[left].op, Op::Box(_))
            && self.graph.as_number(right).is_some()
        {
            return Ok(!condition.answer);
        }
        self.numbering.decide(self.graph, block, condition).ok_or(condition)
    }
}
