//! Decides which calls to inline, and reads the callees.

use super::Builder;
use super::calls::Invocation;
use super::flow::Flow;
use super::vector_api::VECTOR_SUPPORT;
use crate::ir::{Op, Value};
use crate::vm::{Inlining, MethodInfo};
use abi::optimized::MethodId;
use classfile::{access, descriptor};
use std::rc::Rc;

/// Such a method is no larger than its call.
const TRIVIAL_SIZE: usize = 12;
const SMALL_SIZE: usize = 36;
/// The least frequency from which methods of each size are inlined.
const SIZES: [(f32, usize); 3] = [(0.3, 325), (0.06, 120), (0.004, SMALL_SIZE)];
/// A method whose own code is larger gains too little from being inlined.
const LARGE_CODE: usize = 2000;
/// The sizes of the graph at which inlining ends: in general, for small methods and in hot loops, and altogether.
const USUAL_BUDGET: usize = 1400;
const WIDER_BUDGET: usize = 2800;
const LAST_BUDGET: usize = 12_000;
/// The same for the methods that take or give a vector, which a call would have to allocate.
const VECTOR_BUDGET: usize = 8000;
const USUAL_DEPTH: usize = 12;
const LAST_DEPTH: usize = 48;
/// The baseline frames that one exit makes must fit in the stack's reserve.
const MOST_FRAME_WORDS: usize = 3000;

fn argument_count(info: &MethodInfo) -> usize {
    descriptor::parameters(info.descriptor).count() + usize::from(info.access & access::STATIC == 0)
}

impl Builder<'_> {
    pub fn flow_to_inline(&mut self, method: MethodId, info: &MethodInfo, arguments: &[Value]) -> Option<Rc<Flow>> {
        (self.is_worth_inlining(method, info, arguments) && arguments.len() >= argument_count(info)).then_some(())?;
        let vm = &mut *self.vm;
        let flow = self.flows.entry(method).or_insert_with(|| Flow::of(vm.body(method)?, 0).map(Rc::new)).clone()?;
        let codes = self.scopes.iter().map(|scope| scope.flow.body.code).chain([flow.body.code]);
        let words: usize = codes.map(|code| usize::from(code.max_locals) + usize::from(code.max_stack)).sum();
        (words <= MOST_FRAME_WORDS).then_some(flow)
    }

    fn is_worth_inlining(&self, method: MethodId, info: &MethodInfo, arguments: &[Value]) -> bool {
        let (size, nodes, frequency) = (info.bytecode_size, self.graph.nodes.len(), self.path.frequency);
        if size == 0 || info.inlining == Inlining::Never || self.scopes.len() >= LAST_DEPTH || nodes > LAST_BUDGET {
            return false;
        } else if info.inlining == Inlining::Always {
            return true;
        }
        let counted = self.scopes.iter().filter(|scope| scope.info.inlining != Inlining::Always);
        let recursions = counted.clone().filter(|scope| scope.method == method).count();
        // A new object can only vanish if every method that sees it is inlined.
        let has_new_object = arguments.iter().any(|&argument| matches!(self.graph[argument].op, Op::Allocate { .. }));
        let has_vector = || {
            arguments.iter().any(|&argument| self.vectors.is_box(argument))
                || descriptor::result(info.descriptor).starts_with(b"Ljdk/incubator/vector/")
                || info.library_class == VECTOR_SUPPORT
        };
        let limit = SIZES.iter().find(|limit| frequency >= limit.0).map_or(TRIVIAL_SIZE, |limit| limit.1);
        match size {
            _ if recursions > 1 => false,
            ..=TRIVIAL_SIZE => recursions == 0 || nodes < USUAL_BUDGET,
            _ if size <= SIZES[0].1 && limit > TRIVIAL_SIZE && nodes < VECTOR_BUDGET && has_vector() => true,
            _ if size > limit || counted.count() > USUAL_DEPTH => false,
            _ if info.optimized_size > if has_new_object { 2 * LARGE_CODE } else { LARGE_CODE } => false,
            _ if size <= SMALL_SIZE => nodes < WIDER_BUDGET,
            _ => info.has_profile && nodes + size < if frequency > 4.0 { WIDER_BUDGET } else { USUAL_BUDGET },
        }
    }

    pub fn inline(
        &mut self,
        method: MethodId,
        info: MethodInfo,
        flow: Rc<Flow>,
        invocation: &mut Invocation,
    ) -> Option<()> {
        let checkpoint = self.checkpoint();
        let (words, top, count) = (std::mem::take(&mut self.path.words), self.path.top, self.path.count);
        let caller = self.scope_mut();
        (caller.suspended, caller.suspended_state) = (words[..top].to_vec(), None);
        self.open_scope(method, info, flow);
        // A call site passes its appendix even to a method that takes none.
        self.begin_method(&invocation.arguments[..argument_count(&info)]);
        self.read_scope(0);
        for (mut path, result) in self.scopes.pop()?.returns {
            path.words.clone_from(&words);
            // A checkpoint inside the callee would keep its values alive.
            (path.top, path.count, path.checkpoint) =
                (top, count, path.checkpoint.filter(|&latest| latest == checkpoint));
            self.path = path;
            self.finish_call(result, invocation);
        }
        None
    }
}
