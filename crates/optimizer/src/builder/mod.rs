//! Builds the graph in one pass over the bytecode of a method and of those that it inlines.
//!
//! The builder follows one path at a time. A function that returns `None` has ended the path.

mod arrays;
mod calls;
mod control;
mod facts;
mod flow;
mod inlining;
mod instructions;
mod intrinsics;
mod liveness;
mod memory;
mod objects;
mod paths;
mod peeling;
mod states;
mod threading;
mod vector_api;
mod vector_boxes;

pub use facts::{Type, passes};

use crate::fold::{self, Folded};
use crate::ir::{Graph, Op, StateId, Value, Writes};
use crate::lanes::Lanes;
use crate::numbering::Numbering;
use crate::vm::{Constant, MethodInfo, Vm};
use abi::optimized::{MethodId, ObjectId};
use abi::{MAX_ARGUMENTS, REGISTER_ARGUMENTS};
use classfile::{Kind, access, descriptor};
use facts::Facts;
use flow::Flow;
use hashbrown::HashMap;
use masm::Operation;
use paths::{Header, Path};
use std::rc::Rc;
use vector_boxes::VectorBoxes;

const LONGEST_METHOD: usize = 24_000;

#[derive(Clone, Copy)]
pub struct Request {
    pub method: MethodId,
    /// The loop at which a running frame enters. The frame's words are then in [`abi::ThreadHead::arguments`].
    pub entry: Option<u16>,
    /// Whether to leave out what the profile has never seen.
    pub speculates: bool,
    /// For tests: every so many places where the code could be left, it is.
    pub exit_interval: Option<u32>,
}

/// Why a method stays in baseline code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bailout {
    TooLarge,
    /// Its loops have too many ways in.
    TangledLoop,
}

/// A method whose bytecode is being read.
struct Scope {
    method: MethodId,
    info: MethodInfo,
    flow: Rc<Flow>,
    /// `None` until it has been entered.
    step: Option<usize>,
    /// The current instruction, the one after it, and how many words were in use before it.
    bci: usize,
    next: usize,
    height: usize,
    /// By step: the paths that have arrived, and the header once a loop has begun.
    pending: Vec<Vec<Path>>,
    headers: Vec<Option<Header>>,
    /// The object that a synchronized method has locked.
    locked: Option<Value>,
    /// While a callee is being read: the frame's words without the arguments, and their state.
    suspended: Vec<Value>,
    suspended_state: Option<StateId>,
    returns: Vec<(Path, Value)>,
}

struct Builder<'v> {
    vm: &'v mut dyn Vm,
    request: Request,
    graph: Graph,
    numbering: Numbering,
    facts: Facts,
    /// The root method first.
    scopes: Vec<Scope>,
    path: Path,
    flows: HashMap<MethodId, Option<Rc<Flow>>>,
    /// The constant arrays whose elements change only from their default, each with how many levels do.
    stable_arrays: HashMap<ObjectId, u8>,
    checkpoints: u32,
    vectors: VectorBoxes,
}

pub fn build(vm: &mut dyn Vm, request: Request) -> Result<Graph, Bailout> {
    let mut vectors = VectorBoxes::default();
    loop {
        let builder = read_method(vm, request, vectors)?;
        match builder.vectors.for_next_attempt()? {
            Some(wiser) => vectors = wiser,
            None => return Ok(builder.graph),
        }
    }
}

fn read_method(vm: &mut dyn Vm, request: Request, vectors: VectorBoxes) -> Result<Builder<'_>, Bailout> {
    let info = vm.method(request.method);
    let body = vm.body(request.method).filter(|_| info.bytecode_size <= LONGEST_METHOD).ok_or(Bailout::TooLarge)?;
    let entry = request.entry.map_or(0, usize::from);
    let flow = Rc::new(Flow::of(body, entry).ok_or(Bailout::TangledLoop)?);
    let mut graph = Graph::default();
    graph.is_loop_entry = request.entry.is_some();
    let path = Path::new(graph.new_block(None, 1.0));
    let mut builder = Builder {
        vm,
        request,
        graph,
        numbering: Numbering::default(),
        facts: Facts::default(),
        scopes: Vec::new(),
        path,
        flows: HashMap::new(),
        stable_arrays: HashMap::new(),
        checkpoints: 0,
        vectors,
    };
    builder.open_scope(request.method, info, flow);
    match request.entry {
        Some(_) => builder.take_over_frame(entry)?,
        None => {
            let parameters = builder.parameters();
            builder.begin_method(&parameters);
        }
    }
    builder.read_scope(entry);
    builder.graph.has_unended_vectors = builder.graph.nodes.iter().any(|node| node.width > 0);
    Ok(builder)
}

impl Builder<'_> {
    fn scope(&self) -> &Scope {
        self.scopes.last().expect("the root scope stays open")
    }

    fn scope_mut(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the root scope stays open")
    }

    fn open_scope(&mut self, method: MethodId, info: MethodInfo, flow: Rc<Flow>) {
        let code = flow.body.code;
        self.path.words = vec![Value::NONE; usize::from(code.max_locals) + usize::from(code.max_stack)];
        self.path.top = code.max_locals.into();
        self.scopes.push(Scope {
            method,
            info,
            step: None,
            bci: 0,
            next: 0,
            height: self.path.top,
            pending: vec![Vec::new(); flow.steps()],
            headers: vec![None; flow.steps()],
            flow,
            locked: None,
            suspended: Vec::new(),
            suspended_state: None,
            returns: Vec::new(),
        });
    }

    fn parameters(&mut self) -> Vec<Value> {
        let info = self.scope().info;
        let receiver = (info.access & access::STATIC == 0).then_some(Kind::Reference);
        let kinds = receiver.into_iter().chain(descriptor::parameters(info.descriptor).map(Kind::of));
        let parameter = |(kind, index): (Kind, u16)| {
            let op = if usize::from(index) < REGISTER_ARGUMENTS { Op::Parameter(index) } else { Op::Argument(index) };
            self.add(op, kind.widened(), &[])
        };
        let parameters: Vec<_> = kinds.zip(0..).map(parameter).collect();
        let declared = descriptor::parameters(info.descriptor).zip(&parameters[receiver.iter().len()..]);
        declared.for_each(|(descriptor, &value)| self.declare(value, info.class, descriptor));
        if receiver.is_some() {
            self.declare_receiver(parameters[0], info.class);
        }
        parameters
    }

    /// Puts the arguments in their locals, and locks.
    fn begin_method(&mut self, arguments: &[Value]) {
        let mut local = 0;
        for &argument in arguments {
            self.path.words[local] = argument;
            local += self.graph[argument].kind.slots();
        }
        let info = self.scope().info;
        if info.access & access::SYNCHRONIZED != 0 {
            let object = if info.access & access::STATIC == 0 { arguments[0] } else { self.mirror(info.class) };
            self.scope_mut().locked = Some(object);
            self.add_with_state(Op::Lock, Kind::Void, &[object]);
        }
    }

    fn take_over_frame(&mut self, bci: usize) -> Result<(), Bailout> {
        let (flow, info) = (self.scope().flow.clone(), self.scope().info);
        let code = flow.body.code;
        let word = |offset: usize| Op::Argument((offset / abi::WORD) as u16);
        if abi::frame_local(code.max_locals.into()) > MAX_ARGUMENTS * abi::WORD {
            return Err(Bailout::TooLarge);
        }
        for local in 0..code.max_locals.into() {
            if let Some(kind) = flow.liveness.kind(code, bci, local) {
                self.path.words[local] = self.add(word(abi::frame_local(local)), kind, &[]);
            }
        }
        if info.access & access::SYNCHRONIZED != 0 {
            self.scope_mut().locked = Some(self.add(word(abi::FRAME_LOCK), Kind::Reference, &[]));
        }
        Ok(())
    }

    /// Appends a node to the path.
    fn add(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let inputs = &self.allocated(inputs);
        let writes = op.writes();
        if writes != Writes::Nothing || op == Op::Unlock {
            self.path.checkpoint = None;
            self.path.forget(writes);
        }
        self.graph.append(self.path.block, op, kind, inputs)
    }

    /// The value of a function, with a new node only if it needs one.
    fn function(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let (inputs, block) = (&self.allocated(inputs), self.path.block);
        match fold::fold(&mut self.graph, op, kind, inputs) {
            Folded::Value(value) => value,
            Folded::Node(op, inputs) => self
                .numbering
                .find_or(&mut self.graph, block, (op, kind, &inputs), |graph| graph.append(block, op, kind, &inputs)),
        }
    }

    fn compute(&mut self, operation: Operation, kind: Kind, inputs: &[Value]) -> Value {
        self.function(Op::Compute(operation), kind, inputs)
    }

    /// Cuts an `int` down to a smaller kind. Other kinds need nothing.
    fn narrow(&mut self, value: Value, kind: Kind) -> Value {
        if kind.widened() == kind { value } else { self.compute(Operation::Narrow(kind), Kind::Int, &[value]) }
    }

    fn int(&mut self, number: i64) -> Value {
        self.graph.number(Kind::Int, number)
    }

    fn constant(&mut self, constant: Constant, kind: Kind) -> Value {
        match constant {
            Constant::Bits(bits) => self.graph.number(kind, bits as i64),
            Constant::Object(object) => self.graph.constant(Op::Object(object), Kind::Reference),
        }
    }

    fn mirror(&mut self, class: abi::optimized::ClassId) -> Value {
        let mirror = self.vm.mirror(class);
        self.constant(Constant::Object(mirror), Kind::Reference)
    }

    /// [`Value::NONE`] stands for the result of a method that has none.
    fn push(&mut self, value: Value) {
        let slots = if value == Value::NONE { 0 } else { self.graph[value].kind.slots() };
        for word in [value, Value::NONE].into_iter().take(slots) {
            self.path.words[self.path.top] = word;
            self.path.top += 1;
        }
    }

    /// The words stay in place until the next push, so the instruction can still be repeated.
    fn pop(&mut self) -> Value {
        self.path.top -= if self.path.words[self.path.top - 1] == Value::NONE { 2 } else { 1 };
        self.path.words[self.path.top]
    }

    /// The deeper one first.
    fn pop_pair(&mut self) -> [Value; 2] {
        let right = self.pop();
        [self.pop(), right]
    }
}

impl Lanes for Builder<'_> {
    fn number(&mut self, kind: Kind, bits: i64) -> Value {
        self.graph.number(kind, bits)
    }

    fn node(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        self.function(op, kind, inputs)
    }
}
