//! Reads calls, and finds their targets from types, the class hierarchy, profiles and constant method handles.

use super::Builder;
use super::control::is_return;
use super::facts::{Type, passes};
use super::paths::Path;
use super::threading::MOST_APART;
use crate::ir::{Inputs, Op, Value};
use crate::vm::{Call, Linker};
use abi::CallKind;
use abi::optimized::{Assumption, Callee, MethodId, Reason};
use classfile::{Instruction, Kind, Opcode, descriptor};
use masm::{OnNull, Search};

/// The share of calls from which a class gets a test of its own, when there are more classes than the profile holds.
const WORTH_A_TEST: f32 = 0.3;

/// A call that is being read. Its arguments have been popped.
pub struct Invocation {
    pub arguments: Inputs,
    pub result: Kind,
    /// Whether the current instruction's profile is about this call's receiver.
    has_profile: bool,
    /// Each way in which it has returned so far, with the result pushed.
    pub returned: Vec<Path>,
}

impl Builder<'_> {
    pub fn invoke(&mut self, instruction: Instruction) -> Option<()> {
        let Instruction { opcode, index, .. } = instruction;
        let pool = self.scope().flow.body.pool;
        let (words, result) = instruction.effect(pool);
        self.path.top -= words;
        if opcode == Opcode::Invokespecial
            && pool.member(index).class == b"java/lang/Object"
            && pool.member(index).name == b"<init>"
        {
            return Some(());
        }
        let call = self.vm.call_operand(self.scope().method, self.scope().bci, opcode, index);
        let call = self.linked(call)?;
        let passed = self.path.words[self.path.top..][..words].iter().copied();
        let mut arguments: Inputs = passed.filter(|&word| word != Value::NONE).collect();
        if !matches!(opcode, Opcode::Invokestatic | Opcode::Invokedynamic) {
            self.check_null(arguments[0])?;
        }
        arguments.extend(call.appendix.map(|appendix| self.constant(appendix, Kind::Reference)));
        let has_profile = matches!(opcode, Opcode::Invokevirtual | Opcode::Invokeinterface);
        let mut invocation = Invocation { arguments, result, has_profile, returned: Vec::new() };
        self.dispatch(call, &mut invocation);
        self.go_on_after(invocation.returned)
    }

    /// Merges the paths that have returned, unless what comes next gains from keeping them apart.
    fn go_on_after(&mut self, returned: Vec<Path>) -> Option<()> {
        let (next, flow) = (self.scope().next, self.scope().flow.clone());
        let leaves =
            Opcode::from_byte(flow.body.code.bytecode[next]).is_some_and(is_return) && self.scope().locked.is_none();
        let mut groups = match returned.len() {
            ..2 => vec![returned],
            _ if flow.starts_at(next) => vec![returned],
            ..=MOST_APART if leaves => returned.into_iter().map(|path| vec![path]).collect(),
            _ => self.group(returned, next, |_| false),
        };
        if groups.len() == 1 {
            return self.merge(groups.pop()?, next, |_| false);
        }
        for group in groups {
            self.merge(group, next, |_| false).and_then(|()| self.read_block(next));
        }
        None
    }

    /// Ends the current path, which may become one of those that have returned.
    fn dispatch(&mut self, call: Call, invocation: &mut Invocation) -> Option<()> {
        if let Callee::Direct(method) = call.callee {
            return self.call_method(method, invocation);
        }
        let receiver = invocation.arguments[0];
        let known = self.type_of(receiver);
        let class = known.class.filter(|&class| self.vm.is_subtype(class, call.named));
        if let Some(target) = class.filter(|_| known.is_exact).and_then(|class| self.vm.select(class, call.method)) {
            return self.call_method(target, invocation);
        }
        let class = class.filter(|&class| !self.vm.class(class).is_interface).unwrap_or(call.named);
        if let Some(target) = self.vm.only_target(class, call.method) {
            let assumption = Assumption::OneTarget { class, method: call.method, target };
            if !self.graph.assumptions.contains(&assumption) {
                self.graph.assumptions.push(assumption);
            }
            return self.call_method(target, invocation);
        }
        if invocation.has_profile {
            self.try_seen_classes(call, invocation)?;
        }
        self.emit_call(call.callee, invocation)
    }

    /// Goes on if the receiver may have a class that is not among those that get a test.
    fn try_seen_classes(&mut self, call: Call, invocation: &mut Invocation) -> Option<()> {
        let (receiver, bci) = (invocation.arguments[0], self.scope().bci);
        let mut seen = self.scope().flow.body.receivers(bci);
        let known = self.type_of(receiver);
        seen.rows.retain(|row| {
            passes(self.vm, known, row.0, Search::Exact).is_none() && self.vm.is_subtype(row.0, call.named)
        });
        let is_complete = seen.others == 0 && self.may_guess(Reason::Class);
        let total = seen.rows.iter().map(|row| row.1 as f32).sum::<f32>() + seen.others as f32;
        let mut remaining = total;
        for (index, &(class, count)) in seen.rows.iter().enumerate() {
            let Some(target) = self.vm.select(class, call.method) else { break };
            let condition = self.is_exactly(receiver, class, OnNull::Impossible);
            self.checkpoint();
            if is_complete && index + 1 == seen.rows.len() {
                self.guard(condition, Reason::Class)?;
                return self.call_method(target, invocation);
            }
            let share = (count as f32 / remaining.max(1.0)).clamp(0.01, 0.99);
            if !is_complete && (count as f32) < WORTH_A_TEST * total {
                break;
            }
            let others = self.split(condition, share);
            let arguments = invocation.arguments.clone();
            self.call_method(target, invocation);
            (self.path, invocation.arguments) = (others, arguments);
            remaining -= count as f32;
        }
        Some(())
    }

    fn call_method(&mut self, method: MethodId, invocation: &mut Invocation) -> Option<()> {
        let info = self.vm.method(method);
        if let Some(linker) = info.linker {
            return self.call_linker(method, linker, invocation);
        }
        if let Some(result) = self.intrinsic(&info, &invocation.arguments) {
            return self.finish_call(result?, invocation);
        }
        if info.name == b"valueOf"
            && let Some((boxing, shared)) = self.vm.boxing(method)
        {
            let result = self.make_box(boxing, invocation.arguments[0], shared);
            return self.finish_call(result, invocation);
        }
        let (earlier, promised) = (invocation.returned.len(), self.promised_vector(&info, &invocation.arguments));
        match self.flow_to_inline(method, &info, &invocation.arguments) {
            Some(flow) => self.inline(method, info, flow, invocation),
            None => self.emit_call(Callee::Direct(method), invocation),
        };
        let promised = Type::exactly(promised?);
        for path in &invocation.returned[earlier..] {
            self.refine(path.block, path.words[path.top - 1], promised);
        }
        None
    }

    /// A linker has no frame, so its target takes its place.
    fn call_linker(&mut self, method: MethodId, linker: Linker, invocation: &mut Invocation) -> Option<()> {
        let arguments = &mut invocation.arguments;
        let selector = if linker == Linker::InvokeBasic { arguments[0] } else { arguments[arguments.len() - 1] };
        let target = self.graph.as_object(selector).and_then(|object| self.vm.linker_target(linker, object.id));
        let Some(mut call) = target else { return self.emit_call(Callee::Direct(method), invocation) };
        if let Linker::LinkTo(kind) = linker {
            if kind != CallKind::Static {
                self.check_null(arguments[0])?;
            }
            // Only the linker can tell why an interface call fails.
            if let Callee::Interface { .. } = call.callee {
                let known = self.type_of(arguments[0]);
                match known.class.filter(|_| known.is_exact).and_then(|class| self.vm.select(class, call.method)) {
                    Some(target) => call.callee = Callee::Direct(target),
                    None => return self.emit_call(Callee::Direct(method), invocation),
                }
            }
            arguments.pop();
        }
        invocation.has_profile = false;
        self.dispatch(call, invocation)
    }

    fn emit_call(&mut self, callee: Callee, invocation: &mut Invocation) -> Option<()> {
        let result = invocation.result;
        let call = self.add_call(Op::Call { callee, result }, result.widened(), &invocation.arguments);
        self.catch_from_call();
        if result == Kind::Reference {
            let scope = self.scope();
            let index = Instruction::decode(scope.flow.body.code.bytecode, scope.bci)?.index;
            self.declare(call, scope.info.class, descriptor::result(scope.flow.body.pool.name_and_type(index).1));
        }
        self.finish_call(call, invocation)
    }

    pub fn finish_call(&mut self, result: Value, invocation: &mut Invocation) -> Option<()> {
        if invocation.result != Kind::Void {
            self.push(result);
        }
        invocation.returned.push(self.take_path());
        None
    }
}
