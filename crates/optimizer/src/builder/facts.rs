//! What is known about references, and the tests that this answers.
//!
//! A fact holds in the blocks that the place where it was learned dominates.

use super::Builder;
use crate::fold::Condition;
use crate::ir::{BlockId, ENTRY, Op, Value};
use crate::vm::Hierarchy;
use abi::ClassHead;
use abi::optimized::ClassId;
use classfile::Kind;
use masm::{Boxing, OnNull, Relation, Search, Test};
use std::mem::offset_of;

pub const MIRROR_WORD: Op = Op::ClassWord(offset_of!(ClassHead, mirror) as u32);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Type {
    /// If the reference is not null.
    pub class: Option<ClassId>,
    pub is_exact: bool,
    pub is_present: bool,
}

impl Type {
    pub fn exactly(class: ClassId) -> Self {
        Self { class: Some(class), is_exact: true, is_present: true }
    }
}

#[derive(Default)]
pub struct Facts {
    /// By value: one more than the index of the latest fact.
    latest: Vec<u32>,
    /// Each with the value's fact before it.
    facts: Vec<(BlockId, Type, u32)>,
}

/// Whether an object of this type, not null, passes a type test.
pub fn passes(hierarchy: &dyn Hierarchy, known: Type, class: ClassId, search: Search) -> Option<bool> {
    let target = hierarchy.class(class);
    let Some(own) = known.class else { return (target.is_object && search != Search::Exact).then_some(true) };
    if known.is_exact {
        Some(if search == Search::Exact { own == class } else { hierarchy.is_subtype(own, class) })
    } else if search == Search::Exact {
        (!hierarchy.is_subtype(class, own)).then_some(false)
    } else if hierarchy.is_subtype(own, class) {
        Some(true)
    } else {
        let may_meet = target.is_interface || hierarchy.class(own).is_interface || hierarchy.is_subtype(class, own);
        (!may_meet).then_some(false)
    }
}

impl Builder<'_> {
    pub fn type_of(&self, value: Value) -> Type {
        self.type_in(self.path.block, value)
    }

    pub fn type_in(&self, block: BlockId, value: Value) -> Type {
        match self.graph[value].op {
            Op::Object(object) => return Type::exactly(object.class),
            Op::Allocate { class, .. } | Op::AllocateFinalizable(class) | Op::Box(Boxing { class, .. }) => {
                return Type::exactly(class);
            }
            _ => {}
        }
        let mut next = self.facts.latest.get(value.index()).copied().unwrap_or(0);
        // Each fact includes those that held where it was learned.
        while let Some(&(place, known, earlier)) = self.facts.facts.get(next.wrapping_sub(1) as usize) {
            if self.graph.dominates(place, block) {
                return known;
            }
            next = earlier;
        }
        Type::default()
    }

    pub fn refine(&mut self, block: BlockId, value: Value, mut new: Type) {
        let old = self.type_in(block, value);
        let keeps = |own| old.is_exact || new.class.is_none_or(|class| !new.is_exact && self.vm.is_subtype(own, class));
        if old.class.is_some_and(keeps) {
            (new.class, new.is_exact) = (old.class, old.is_exact);
        }
        new.is_present |= old.is_present;
        if new != old && !self.graph[value].op.is_constant() {
            let Facts { latest, facts } = &mut self.facts;
            if latest.len() <= value.index() {
                latest.resize(self.graph.nodes.len() + 64, 0);
            }
            facts.push((block, new, latest[value.index()]));
            latest[value.index()] = facts.len() as u32;
        }
    }

    /// The type of a reference that may be null, or an instance of a class.
    pub fn within(&self, class: Option<ClassId>) -> Type {
        Type {
            class,
            is_exact: class.is_some_and(|class| self.vm.class(class).search == Search::Exact),
            is_present: false,
        }
    }

    /// Gives a new value the type that a descriptor in a class names.
    pub fn declare(&mut self, value: Value, user: ClassId, descriptor: &[u8]) {
        if Kind::of(descriptor) == Kind::Reference {
            let class = self.vm.declared_class(user, descriptor);
            self.refine(self.path.block, value, self.within(class));
        }
    }

    pub fn declare_receiver(&mut self, value: Value, class: ClassId) {
        self.refine(ENTRY, value, Type { is_present: true, ..self.within(Some(class)) });
    }

    pub fn declare_present(&mut self, value: Value) {
        self.refine(self.path.block, value, Type { is_present: true, ..Type::default() });
    }

    /// Gives a phi what its inputs have in common.
    pub fn declare_union(&mut self, phi: Value, predecessors: &[BlockId]) {
        let inputs = self.graph[phi].inputs.iter().zip(predecessors);
        let has_null = inputs.clone().any(|(&input, _)| self.graph.as_number(input).is_some());
        let objects = inputs.filter(|&(&input, _)| self.graph.as_number(input).is_none());
        let union = objects.map(|(&input, &block)| self.type_in(block, input)).reduce(|one, other| Type {
            class: one.class.zip(other.class).and_then(|(one, other)| {
                [(one, other), (other, one)]
                    .into_iter()
                    .find(|pair| self.vm.is_subtype(pair.0, pair.1))
                    .map(|pair| pair.1)
            }),
            is_exact: one.is_exact && other.is_exact && one.class == other.class,
            is_present: one.is_present && other.is_present,
        });
        let union = union.unwrap_or_default();
        self.refine(self.graph[phi].block, phi, Type { is_present: union.is_present && !has_null, ..union });
    }

    pub fn is_instance(&self, object: Value, class: ClassId, null: OnNull) -> Condition {
        Condition::of(Test::Instance { class, search: self.vm.class(class).search, null }, &[object])
    }

    pub fn is_exactly(&self, object: Value, class: ClassId, null: OnNull) -> Condition {
        Condition::of(Test::Instance { class, search: Search::Exact, null }, &[object])
    }

    /// Notes that a condition holds from here on in a block.
    pub fn learn(&mut self, block: BlockId, condition: Condition) {
        let [object, other] = condition.inputs;
        let present = Type { is_present: true, ..Type::default() };
        match (condition.test, condition.answer) {
            (Test::Compare(Relation::Equal), false) if self.is_null_constant(other) => {
                return self.refine(block, object, present);
            }
            (Test::Instance { class, search, null }, true) => {
                let (is_exact, is_present) = (search == Search::Exact, null != OnNull::Passes);
                self.refine(block, object, Type { class: Some(class), is_exact, is_present });
            }
            (Test::Instance { null: OnNull::Passes, .. }, false) | (Test::Assignable(OnNull::Fails), true) => {
                self.refine(block, object, present);
            }
            _ => {}
        }
        self.numbering.learn(&self.graph, block, condition);
    }

    fn is_null_constant(&self, value: Value) -> bool {
        self.graph[value].kind == Kind::Reference && self.graph.as_number(value).is_some()
    }

    /// Whether a condition holds on this path, or else the simplest way to find out.
    pub fn examine(&mut self, condition: Condition) -> Result<bool, Condition> {
        let mut condition = condition.simplified(&self.graph);
        let [object, other] = condition.inputs;
        match &mut condition.test {
            Test::Compare(Relation::Equal) if self.graph[object].kind == Kind::Reference => {
                if self.is_null_constant(other) && self.type_of(object).is_present {
                    return Ok(!condition.answer);
                } else if self.graph[object].op == MIRROR_WORD
                    && let Some(class) = self.mirrored(other)
                {
                    let test = self.is_exactly(self.graph[object].inputs[0], class, OnNull::Impossible);
                    return self.examine(test.answering(condition.answer));
                }
            }
            Test::Instance { null, .. } | Test::Assignable(null) if self.type_of(object).is_present => {
                *null = OnNull::Impossible;
            }
            _ => {}
        }
        if let Test::Instance { class, search, null } = condition.test
            && let Some(passes) = passes(self.vm, self.type_of(object), class, search)
        {
            if null == OnNull::Impossible || passes == (null == OnNull::Passes) {
                return Ok(passes == condition.answer);
            }
            let is_null = self.is_null(object);
            return self.examine(is_null.answering(passes != condition.answer));
        }
        self.numbering.decide(&self.graph, self.path.block, condition).ok_or(condition)
    }

    /// 1 if the condition holds, and else 0.
    pub fn truth(&mut self, condition: Condition) -> Value {
        match self.examine(condition) {
            Ok(holds) => self.int(holds.into()),
            Err(Condition { test: Test::Compare(relation), inputs: [left, right], answer }) => {
                let choices = [left, right, self.int(answer.into()), self.int((!answer).into())];
                self.function(Op::Choose(relation), Kind::Int, &choices)
            }
            Err(condition) => {
                let (value, zero) =
                    (self.function(Op::Test(condition.test), Kind::Int, condition.inputs()), self.int(0));
                let choices = [value, zero, self.int(1), zero];
                if condition.answer { value } else { self.function(Op::Choose(Relation::Equal), Kind::Int, &choices) }
            }
        }
    }

    /// The class that a constant mirror stands for.
    pub fn mirrored(&mut self, value: Value) -> Option<ClassId> {
        self.vm.mirrored(self.graph.as_object(value)?.id)
    }
}
