//! Reads jumps, branches, switches, returns and throws.

use super::Builder;
use crate::fold::Condition;
use crate::ir::{Op, Value};
use crate::vm::Inlining;
use abi::optimized::Reason;
use classfile::{Instruction, Kind, Opcode, descriptor};
use masm::Relation;

/// How often a branch must have gone other ways before one is taken to be dead.
const EVIDENCE: u32 = 12;
/// How often a handler that has caught something is taken to run, for each call that it covers.
const CATCH_PROBABILITY: f32 = 0.005;

pub fn is_return(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Ireturn | Lreturn | Freturn | Dreturn | Areturn | Return)
}

/// The share of an edge, which is never 0 or 1.
fn probability(count: u32, total: f32, edges: usize) -> f32 {
    (count as f32 + 0.5) / (total + 0.5 * edges as f32)
}

impl Builder<'_> {
    pub fn jump(&mut self, bci: usize) -> Option<()> {
        // Returning at once keeps results apart, and the caller may be about to branch on them.
        let scope = self.scope();
        if scope.locked.is_none() && Opcode::from_byte(scope.flow.body.code.bytecode[bci]).is_some_and(is_return) {
            let instruction = self.move_to(bci);
            return self.instruction(instruction);
        }
        self.prepare_jump_back(bci);
        let path = self.take_path();
        self.arrive(self.scopes.len() - 1, bci, path);
        None
    }

    pub fn branch(&mut self, condition: Condition, target: usize) -> Option<()> {
        let (bci, next, height) = (self.scope().bci, self.scope().next, self.scope().height);
        let counts: [u32; 2] = self.scope().flow.body.cells(bci, 2).try_into().unwrap_or_default();
        let may_prune = self.may_guess(Reason::Unreached);
        let is_dead = |edge: usize| may_prune && counts[edge] == 0 && counts[1 - edge] >= EVIDENCE;
        let follow = |builder: &mut Self, edge: usize| {
            builder.path.count = counts[edge] as f32;
            builder.jump([target, next][edge])
        };
        match self.examine(condition) {
            // The profile of a method that is always inlined says little about any one caller.
            Ok(holds) if is_dead(usize::from(!holds)) && self.scope().info.inlining != Inlining::Always => {
                self.deoptimize(Reason::Unreached)
            }
            Ok(holds) => follow(self, usize::from(!holds)),
            Err(condition) if is_dead(0) || is_dead(1) => {
                self.guard(condition.answering(is_dead(1)), Reason::Unreached)?;
                follow(self, usize::from(is_dead(0)))
            }
            Err(condition) => {
                let other = self.split(condition, probability(counts[0], counts[0] as f32 + counts[1] as f32, 2));
                follow(self, 0);
                self.path = other;
                (self.scope_mut().bci, self.scope_mut().height) = (bci, height);
                follow(self, 1)
            }
        }
    }

    pub fn switch(&mut self, instruction: Instruction) -> Option<()> {
        let (bci, flow) = (self.scope().bci, self.scope().flow.clone());
        let switch = instruction.switch(flow.body.code.bytecode, bci)?;
        let key = self.pop();
        if let Some(key) = self.graph.as_number(key) {
            return self
                .jump(switch.cases().find(|case| i64::from(case.0) == key).map_or(switch.default, |case| case.1));
        }
        let counts = flow.body.cells(bci, switch.cases().len() + 1);
        let count_of = |edge: usize| counts.get(edge).copied().unwrap_or(0);
        // Each target with its count. The default comes first.
        let mut targets = vec![(switch.default, count_of(0))];
        let mut cases = Vec::new();
        for (edge, (value, target)) in switch.cases().enumerate() {
            let index = targets.iter().position(|known| known.0 == target).unwrap_or_else(|| {
                targets.push((target, 0));
                targets.len() - 1
            });
            targets[index].1 = targets[index].1.saturating_add(count_of(edge + 1));
            cases.push((value, index as u32));
        }
        let total: f32 = targets.iter().map(|target| target.1 as f32).sum();
        let prunes = self.may_guess(Reason::Unreached) && total >= (4 * EVIDENCE) as f32;
        if prunes {
            self.checkpoint();
        }
        let (height, top) = (self.scope().height, self.path.top);
        let dominant = cases.iter().enumerate().find(|(edge, _)| count_of(edge + 1) as f32 > 0.6 * total);
        if let Some((edge, &(value, index))) = dominant {
            let value = self.int(value.into());
            let share = probability(count_of(edge + 1), total, 2);
            let rest = self.split(Condition::new(Relation::Equal, key, value), share);
            self.jump(targets[index as usize].0);
            self.path = rest;
        }
        let rest = total - dominant.map_or(0.0, |(edge, _)| count_of(edge + 1) as f32);
        self.graph.switches.push(cases.iter().copied().filter(|case| case.1 != 0).collect());
        self.add(Op::Switch(self.graph.switches.len() as u32 - 1), Kind::Void, &[key]);
        let share = |count| probability(count, rest, targets.len()).min(1.0);
        let paths: Vec<_> = targets.iter().map(|target| self.fork(share(target.1))).collect();
        for (path, (target, count)) in paths.into_iter().zip(targets.iter().copied()) {
            self.path = path;
            (self.scope_mut().bci, self.scope_mut().height) = (bci, height);
            (self.path.top, self.path.count) = (top, count as f32);
            if prunes && count == 0 {
                self.deoptimize(Reason::Unreached)
            } else {
                self.jump(target)
            };
        }
        None
    }

    pub fn leave(&mut self, opcode: Opcode) -> Option<()> {
        let mut result = Value::NONE;
        if opcode != Opcode::Return {
            result = self.pop();
            result = self.narrow(result, descriptor::result_kind(self.scope().info.descriptor));
        }
        if let Some(object) = self.scope().locked {
            if result != Value::NONE {
                result = self.allocated(&[result])[0];
            }
            self.add_with_state(Op::Unlock, Kind::Void, &[object]);
        }
        if self.scopes.len() == 1 {
            self.add(Op::Return, Kind::Void, &[result][..usize::from(result != Value::NONE)]);
        } else {
            let path = self.take_path();
            self.scope_mut().returns.push((path, result));
        }
        None
    }

    pub fn throw(&mut self) -> Option<()> {
        let exception = self.pop();
        self.add_call(Op::Throw, Kind::Void, &[exception]);
        self.land(&self.landings(), 1.0);
        None
    }

    /// Leads what the call that was just added throws to the handlers that have caught something before.
    pub fn catch_from_call(&mut self) {
        let landings = self.landings();
        if !landings.is_empty() {
            self.add(Op::Goto, Kind::Void, &[]);
            let normal = self.fork(1.0);
            self.land(&landings, CATCH_PROBABILITY);
            self.path = normal;
        }
    }

    /// The depth of each one's scope, its index in the exception table, and its bci.
    fn landings(&self) -> Vec<(usize, usize, usize)> {
        let mut found = Vec::new();
        for (depth, scope) in self.scopes.iter().enumerate().rev() {
            let body = &scope.flow.body;
            for (index, handler) in body.code.handlers().enumerate().filter(|(_, handler)| handler.covers(scope.bci)) {
                if body.has_trapped(handler.target.into(), Reason::Caught) {
                    found.push((depth, index, handler.target.into()));
                }
                if handler.catch_type == 0 {
                    return found;
                }
            }
        }
        found
    }

    fn land(&mut self, landings: &[(usize, usize, usize)], probability: f32) {
        for &(depth, handler, bci) in landings {
            let mut path = self.fork(probability / landings.len() as f32);
            let op = Op::Caught { depth: depth as u16, handler: handler as u16 };
            let exception = self.graph.append(path.block, op, Kind::Reference, &[]);
            let code = self.scopes[depth].flow.body.code;
            if depth + 1 < self.scopes.len() {
                path.words.clone_from(&self.scopes[depth].suspended);
                path.words.resize(usize::from(code.max_locals) + usize::from(code.max_stack), Value::NONE);
            }
            path.top = usize::from(code.max_locals) + 1;
            path.words[path.top - 1] = exception;
            self.arrive(depth, bci, path);
        }
    }
}
