//! Replaces the library's copies and comparisons of whole arrays by nodes, where the arrays' types are known.

use super::Builder;
use super::intrinsics::Replaced;
use crate::fold::Condition;
use crate::ir::{Access, Mutability, Op, Value};
use abi::ClassHead;
use abi::optimized::Reason;
use classfile::Kind;
use masm::{IntegerOp, Operation, Relation, Search};
use std::mem::offset_of;

impl Builder<'_> {
    fn element_kind(&self, array: Value) -> Option<Kind> {
        self.component_of(array).map(|class| self.vm.class(class).kind)
    }

    /// `System.arraycopy`.
    pub fn copy_array(&mut self, arguments: &[Value]) -> Replaced {
        let &[source, from, target, to, count] = arguments else { return None };
        let kind = self.element_kind(source).or(self.element_kind(target)).filter(|_| self.may_guess(Reason::Check))?;
        let [source_type, target_type] = [source, target].map(|array| self.type_of(array));
        let fits = source == target
            || target_type.is_exact
                && self.element_kind(target).is_some()
                && source_type.class.zip(target_type.class).is_some_and(|(one, other)| self.vm.is_subtype(one, other));
        // Once the arrays' classes have differed, each element is tested.
        let tested = self
            .component_of(target)
            .filter(|_| !fits && !self.may_guess(Reason::Class))
            .map(|class| (class, self.vm.class(class).search));
        let can_test = tested.is_some_and(|(_, search)| search != Search::Secondary)
            && target_type.is_exact
            && [source, target].iter().all(|&array| self.element_kind(array) == Some(Kind::Reference));
        (fits || self.may_guess(Reason::Class) || can_test).then_some(())?;

        let mut copy = || {
            [source, target].into_iter().try_for_each(|array| self.check_null(array))?;
            if can_test {
                self.guard(Condition::new(Relation::Equal, source, target).negated(), Reason::Check)?;
            } else if !fits {
                let id = Op::ClassWord(offset_of!(ClassHead, id) as u32);
                let [one, other] = [source, target].map(|array| self.function(id, Kind::Int, &[array]));
                self.guard(Condition::new(Relation::Equal, one, other), Reason::Class)?;
            }
            let zero = self.int(0);
            for number in [from, to, count] {
                self.guard(Condition::new(Relation::Less, number, zero).negated(), Reason::Check)?;
            }
            for (array, start) in [(source, from), (target, to)] {
                // What is known to be an array only by the guard above must not have its length read before that.
                let length =
                    if self.element_kind(array).is_some() { self.length(array)? } else { self.pinned_length(array) };
                let end = self.compute(Operation::Integer(IntegerOp::Add), Kind::Int, &[start, count]);
                self.guard(Condition::new(Relation::Below, length, end).negated(), Reason::Check)?;
            }
            let Some((class, search)) = tested else {
                return Some(self.add(Op::CopyElements(kind), Kind::Void, arguments));
            };
            // Copying the same elements again is harmless.
            let left = self.add(Op::CopyFitting(class, search), Kind::Int, arguments);
            self.guard(Condition::new(Relation::Equal, left, zero), Reason::Check).map(|()| Value::NONE)
        };
        Some(copy())
    }

    fn pinned_length(&mut self, array: Value) -> Value {
        let offset = abi::object::ARRAY_LENGTH_OFFSET as u32;
        self.load(
            &[array],
            Access { offset, alias: Kind::Void as u32, kind: Kind::Int, mutability: Mutability::Pinned },
            None,
        )
    }

    /// `Object.clone`, for an array whose class is known.
    pub fn clone_array(&mut self, array: Value) -> Replaced {
        let known = Some(self.type_of(array)).filter(|known| known.is_exact)?;
        let (kind, class) = self.element_kind(array).zip(known.class)?;
        Some(self.length(array).map(|length| {
            let (copy, zero) = (self.allocate(class, &[length]), self.int(0));
            self.add(Op::CopyElements(kind), Kind::Void, &[array, zero, copy, zero, length]);
            copy
        }))
    }

    pub fn compare_bytes(&mut self, arrays: &[Value]) -> Option<Value> {
        arrays.iter().try_for_each(|&array| self.check_null(array))?;
        Some(self.add(Op::SameBytes, Kind::Int, arrays))
    }

    /// The elements that a store of `Unsafe` with this base can change, if it can change nothing else.
    pub fn raw_target(&self, base: Value) -> Option<Kind> {
        if self.graph.as_number(base).is_some() { Some(Kind::Void) } else { self.element_kind(base) }
    }
}
