//! Describes baseline frames, and gives nodes their exits.
//!
//! A guard leaves to the latest checkpoint, and baseline code repeats what has happened since. So most guards share
//! a state, and a small inlined method needs none of its own.

use super::Builder;
use crate::fold::Condition;
use crate::ir::{Exit, Op, State, StateId, Value};
use abi::optimized::{Reason, Resume, Trap};
use classfile::Kind;
use masm::Relation;

impl Builder<'_> {
    /// The innermost frame with its lowest `height` words, at a bci.
    pub fn state(&mut self, bci: usize, height: usize) -> StateId {
        let words = std::mem::take(&mut self.path.words);
        let state = self.scope_state(self.scopes.len() - 1, bci, &words[..height]);
        self.path.words = words;
        state
    }

    fn scope_state(&mut self, depth: usize, bci: usize, words: &[Value]) -> StateId {
        let parent = depth.checked_sub(1).map(|caller| self.suspended_state(caller));
        let scope = &self.scopes[depth];
        let locals = usize::from(scope.flow.body.code.max_locals);
        let is_live = |&(word, &value): &(usize, &Value)| {
            value != Value::NONE
                && (word >= locals || scope.flow.liveness.is_live(bci, word))
                && self.graph.as_number(value) != Some(0)
        };
        let words =
            words.iter().enumerate().filter(is_live).map(|(word, &value)| (abi::frame_local(word) as u32, value));
        let words = words.chain(scope.locked.map(|object| (abi::FRAME_LOCK as u32, object))).collect();
        self.graph.states.push(State { method: scope.method, bci: bci as u16, parent, words });
        StateId(self.graph.states.len() as u32 - 1)
    }

    fn suspended_state(&mut self, depth: usize) -> StateId {
        self.scopes[depth].suspended_state.unwrap_or_else(|| {
            let words = std::mem::take(&mut self.scopes[depth].suspended);
            let state = self.scope_state(depth, self.scopes[depth].bci, &words);
            (self.scopes[depth].suspended, self.scopes[depth].suspended_state) = (words, Some(state));
            state
        })
    }

    /// The current instruction has pushed nothing and had no effect yet.
    pub fn checkpoint(&mut self) -> StateId {
        let state = self.path.checkpoint.unwrap_or_else(|| self.state(self.scope().bci, self.scope().height));
        *self.path.checkpoint.insert(state)
    }

    pub fn attach_exit(&mut self, node: Value, state: StateId, resume: Resume, trap: Option<Trap>) {
        let exit = Exit { state, resume, trap, has_failed: false, objects: self.vectors_in(state) };
        self.graph[node].exit = Some(self.graph.add_exit(exit));
    }

    /// Appends a node that can be seen at the current instruction, and from which that can start again.
    pub fn add_with_state(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let (node, state) = (self.add(op, kind, inputs), self.state(self.scope().bci, self.scope().height));
        self.attach_exit(node, state, Resume::Before, None);
        self.path.checkpoint = (op != Op::Unlock).then_some(state);
        node
    }

    /// Appends a node that stands for the current instruction's call. The operands have been popped.
    pub fn add_call(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let (node, state) = (self.add(op, kind, inputs), self.state(self.scope().bci, self.path.top));
        self.attach_exit(node, state, Resume::After, None);
        node
    }

    pub fn has_trapped(&self, reason: Reason) -> bool {
        self.scope().flow.body.has_trapped(self.scope().bci, reason)
    }

    /// Whether to guess at the current instruction.
    pub fn may_guess(&self, reason: Reason) -> bool {
        self.request.speculates && !self.has_trapped(reason)
    }

    /// Appends a node that leaves to the checkpoint.
    pub fn add_leaving(&mut self, op: Op, kind: Kind, inputs: &[Value], reason: Option<Reason>) -> Value {
        let state = self.checkpoint();
        let node = self.add(op, kind, inputs);
        // A check that is known to throw now and then would be compiled the same way again.
        let has_failed =
            reason.is_some_and(|reason| matches!(reason, Reason::Null | Reason::Check) && self.has_trapped(reason));
        let (method, bci) = (self.scope().method, self.scope().bci as u16);
        let trap = reason.filter(|_| !has_failed).map(|reason| Trap { method, bci, reason });
        let exit = Exit { state, resume: Resume::Before, trap, has_failed, objects: self.vectors_in(state) };
        self.graph[node].exit = Some(self.graph.add_exit(exit));
        node
    }

    pub fn deoptimize<T>(&mut self, reason: Reason) -> Option<T> {
        self.add_leaving(Op::Deoptimize, Kind::Void, &[], Some(reason));
        None
    }

    /// Ends the path if an instruction's operand is not linked.
    pub fn linked<T>(&mut self, operand: Option<T>) -> Option<T> {
        if let Some(barrier) = self.vm.take_barrier().filter(|_| operand.is_some()) {
            self.pass_barrier(barrier);
        }
        operand.or_else(|| self.deoptimize(Reason::Unlinked))
    }

    /// Goes on only if the condition holds.
    pub fn guard(&mut self, condition: Condition, reason: Reason) -> Option<()> {
        match self.examine(condition) {
            Ok(true) => Some(()),
            Ok(false) => self.deoptimize(reason),
            Err(condition) => {
                self.add_leaving(
                    Op::Guard(condition.test, condition.answer),
                    Kind::Void,
                    condition.inputs(),
                    Some(reason),
                );
                self.learn(self.path.block, condition);
                Some(())
            }
        }
    }

    pub fn is_null(&mut self, object: Value) -> Condition {
        Condition::new(Relation::Equal, object, self.graph.number(Kind::Reference, 0))
    }

    pub fn check_null(&mut self, object: Value) -> Option<()> {
        let is_null = self.is_null(object);
        self.guard(is_null.negated(), Reason::Null)
    }

    /// Implements [`super::Request::exit_interval`] after an instruction that has had an effect.
    pub fn exit_if_stressed(&mut self) -> Option<()> {
        let Some(interval) = self.request.exit_interval.filter(|_| self.path.checkpoint.is_none()) else {
            return Some(());
        };
        self.checkpoints += 1;
        let position = self.checkpoints + self.scope().bci as u32;
        if position.is_multiple_of(interval) {
            self.add_leaving(Op::Deoptimize, Kind::Void, &[], None);
            return None;
        }
        Some(())
    }
}
