//! Hands each node to the macro-assembler.

use crate::allocate::Allocation;
use crate::layout;
use crate::liveness::Liveness;
use crate::moves::Move;
use crate::registers::{self, NOWHERE};
use crate::slots::Frame;
use crate::stops::Tables;
use abi::object::ARRAY_LENGTH_OFFSET;
use abi::optimized::{Landing, OptimizedMethod, Relocation, Run, Stop};
use abi::{Intrinsic, Site};
use classfile::Kind;
use masm::{Label, MacroAssembler, Memory, Operand, Register};
use optimizer::ir::{Access, BlockId, Graph, Node, Op, Transfer, Value};
use optimizer::order::Order;
use smallvec::SmallVec;

/// A switch gets a table if it has this many cases, and they fill at least a quarter of it.
const SMALLEST_TABLE: usize = 5;

pub struct Emitter<'a> {
    pub graph: &'a Graph,
    pub liveness: &'a Liveness,
    pub allocation: &'a Allocation,
    pub frame: &'a Frame,
    pub masm: MacroAssembler,
    pub tables: Tables,
    /// The label behind each relocation, with its cell.
    pub relocations: Vec<(Label, Option<u32>)>,
    /// By block: its label, and the moves before its jump.
    labels: Vec<Label>,
    moves: Vec<Vec<Move>>,
    /// The label of the block that comes next in the code.
    next: Option<Label>,
    failed_guards: Vec<(Label, Site)>,
    /// The polls that vectors must survive, each with the labels of its slow path and of what follows it.
    vector_polls: Vec<(Value, [Label; 2], Site)>,
    /// The number of each stop that has landings, with the block that leads to them.
    catching: Vec<(u16, BlockId)>,
}

pub fn run(
    graph: &Graph,
    order: &Order,
    liveness: &Liveness,
    allocation: &Allocation,
    frame: &Frame,
    intrinsic: Option<(Intrinsic, usize)>,
) -> OptimizedMethod {
    let mut masm = MacroAssembler::default();
    let labels = graph.blocks.iter().map(|_| masm.new_label()).collect();
    intrinsic.inspect(|&(intrinsic, arguments)| masm.intrinsic(intrinsic, arguments));
    let mut nodes = order.blocks.iter().flat_map(|&block| &graph[block].nodes);
    // Baseline code that takes over from an exit may make calls too, and does so again if the exit is no trap.
    let may_recur = |node: &Node| match node.op {
        Op::Guard(..) | Op::Deoptimize => node.exit.is_some_and(|exit| graph[exit].trap.is_none()),
        op => matches!(op, Op::Call { .. }),
    };
    let checks_stack = !graph.is_loop_entry && nodes.any(|&node| may_recur(&graph[node]));
    let record = masm.enter_optimized(frame.size, checks_stack);
    let mut emitter = Emitter {
        graph,
        liveness,
        allocation,
        frame,
        masm,
        tables: Tables::new(graph.states.len()),
        relocations: vec![(record, None)],
        labels,
        moves: vec![Vec::new(); graph.blocks.len()],
        next: None,
        failed_guards: Vec::new(),
        vector_polls: Vec::new(),
        catching: Vec::new(),
    };
    let is_empty = emitter.skip_empty_blocks(order);
    let mut blocks = layout::arrange(graph, order);
    blocks.retain(|block| !is_empty[block.index()]);
    for (index, &block) in blocks.iter().enumerate() {
        emitter.next = blocks.get(index + 1).map(|next| emitter.labels[next.index()]);
        emitter.block(block);
    }
    emitter.finish()
}

impl<'a> Emitter<'a> {
    /// Gives each block that would only jump the label of its target, and says which blocks those are.
    fn skip_empty_blocks(&mut self, order: &Order) -> Vec<bool> {
        let graph = self.graph;
        let mut is_empty = vec![false; graph.blocks.len()];
        // A loop's header does something, so going backwards finds every target's label settled.
        for (position, &block) in order.blocks.iter().enumerate().rev() {
            let (Op::Goto, &[target]) = (graph[graph.last(block)].op, &graph[block].successors[..]) else { continue };
            self.moves[block.index()] = self.edge_moves(block, target);
            let does_nothing = graph[block].nodes.len() == 1 && graph[block].phis.is_empty();
            if does_nothing && self.moves[block.index()].is_empty() && position > 0 {
                is_empty[block.index()] = true;
                self.labels[block.index()] = self.labels[target.index()];
            }
        }
        is_empty
    }

    fn block(&mut self, block: BlockId) {
        let (graph, allocation) = (self.graph, self.allocation);
        self.masm.bind(self.labels[block.index()]);
        for &phi in &graph[block].phis {
            self.fill_slot(phi, registers::find(&allocation.starts[block.index()], phi));
        }
        for &value in &graph[block].nodes {
            let assignment = allocation.assignments[value.index()];
            for load in assignment.loads.of(&allocation.loads) {
                let from = self.source(load.value, load.from);
                self.copy(registers::operand(load.to), from, load.value);
            }
            self.node(block, value);
            self.fill_slot(value, assignment.result);
        }
    }

    fn fill_slot(&mut self, value: Value, number: registers::Number) {
        if number != NOWHERE && self.allocation.has_slot[value.index()] {
            let held = self.source(value, number);
            self.copy(Operand::Frame(self.frame.offsets[value.index()]), held, value);
        }
    }

    fn jump(&mut self, target: Label) {
        if self.next != Some(target) {
            self.masm.jump(target);
        }
    }

    fn node(&mut self, block: BlockId, value: Value) {
        let (graph, node) = (self.graph, &self.graph[value]);
        let assignment = self.allocation.assignments[value.index()];
        let numbers = assignment.inputs.of(&self.allocation.inputs);
        let mut inputs = SmallVec::<[masm::Value; 4]>::new();
        if let Op::Call { .. } = node.op {
            self.pass_arguments(&node.inputs, numbers);
        } else {
            for (&input, &number) in node.inputs.iter().zip(numbers) {
                // Only what is returned or thrown can still be in a cell.
                let source = self.source(input, number);
                inputs.push(masm::Value { operand: self.loaded(source, Register::RESULT), kind: graph[input].kind });
            }
        }
        let operand =
            if node.kind == Kind::Void { Operand::Immediate(0) } else { registers::operand(assignment.result) };
        let to = masm::Value { operand, kind: node.kind };
        let null_site = node.null_exit.map(|exit| self.stop(value, exit));
        let site = node.exit.map(|exit| self.stop(value, exit));
        if let Some(site) = site.filter(|_| has_landings(graph, block, value)) {
            self.catching.push((site.bci, block));
        }
        if let Op::CallLanes(shape) = node.op {
            return self.masm.call_with_vectors(to.operand, &inputs, shape.bytes());
        } else if graph.has_unended_vectors && (node.op.is_call() || node.op == Op::Return) {
            self.masm.forget_vectors();
        }
        match node.op {
            Op::Poll if let Some(site) = site.filter(|_| self.vectors_held(value).next().is_some()) => {
                let labels = [self.masm.new_label(), self.masm.new_label()];
                self.masm.branch_on_poll(labels[0]);
                self.masm.bind(labels[1]);
                self.vector_polls.push((value, labels, site));
            }
            Op::Goto | Op::Branch(_) | Op::Switch(_) => self.leave_block(block, node.op, &inputs, null_site),
            _ => self.operate(node, to, &inputs, site, null_site),
        }
    }

    fn operate(
        &mut self,
        node: &Node,
        to: masm::Value,
        inputs: &[masm::Value],
        site: Option<Site>,
        null_site: Option<Site>,
    ) {
        let (masm, op) = (&mut self.masm, node.op);
        let exit = || site.expect("such a node has an exit");
        let last = |kind| masm::Value { kind, ..inputs[inputs.len() - 1] };
        let addressed = |is_scaled| {
            let (address, displacement) = (inputs[0], node.displacement);
            let memory =
                || Memory::Addressed { address: register(address), index: inputs[1].operand, is_scaled, displacement };
            (address.kind == Kind::Long).then(memory)
        };
        let raw = |may_be_null| {
            addressed(false).unwrap_or(Memory::Raw { base: inputs[0].operand, offset: inputs[1].operand, may_be_null })
        };
        let element =
            || addressed(true).unwrap_or(Memory::Element { array: inputs[0].operand, index: inputs[1].operand });
        let memory = |Access { offset, .. }, place: &[masm::Value]| match place {
            [object] => Memory::Field { object: object.operand, offset },
            _ => element(),
        };
        let lanes = |Transfer { is_raw, may_be_null, .. }| if is_raw { raw(may_be_null) } else { element() };
        let optional = |index: usize| inputs.get(index).map(|input| input.operand);
        match op {
            Op::Parameter(index) => {
                masm.copy(to.operand, masm::Value { operand: Register::VALUES[usize::from(index)].into(), ..to })
            }
            Op::Argument(index) => masm.load_argument(to, index.into()),
            Op::Caught { .. } => {}
            Op::Compute(operation) => masm.compute(operation, to, inputs),
            Op::Choose(relation) => masm.choose(relation, register(to), inputs),
            Op::Test(test) => masm.answer(test, register(to), inputs),
            Op::FloatRemainder => masm.float_remainder(inputs[0], inputs[1]),
            Op::Lanes(op, shape) => masm.compute_lanes(op, shape, to.operand, inputs),
            Op::Payload(shape) => {
                let whole = Memory::Element { array: inputs[0].operand, index: Operand::Immediate(0) };
                masm.read_lanes(to.operand, shape, whole, None, None);
            }
            Op::LoadLanes(transfer) => masm.read_lanes(to.operand, transfer.shape, lanes(transfer), optional(2), site),
            Op::StoreLanes(transfer, _) => {
                masm.write_lanes(lanes(transfer), transfer.shape, inputs[2].operand, optional(3), site)
            }
            Op::Length => {
                masm.read_memory(
                    to,
                    Memory::Field { object: inputs[0].operand, offset: ARRAY_LENGTH_OFFSET as u32 },
                    null_site,
                );
            }
            Op::ClassWord(offset) => masm.read_class_word(to, register(inputs[0]), offset, null_site),
            Op::Thread { is_carrier } => masm.load_thread(register(to), is_carrier),
            Op::Address => masm.find_object(register(to), register(inputs[0])),
            Op::Load(access) => {
                masm.read_memory(masm::Value { kind: access.kind, ..to }, memory(access, inputs), null_site)
            }
            Op::Store { access, marks_card } => {
                masm.write_memory(
                    memory(access, &inputs[..inputs.len() - 1]),
                    last(access.kind),
                    marks_card,
                    null_site,
                );
            }
            Op::RawLoad { kind, may_be_null } => masm.read_memory(masm::Value { kind, ..to }, raw(may_be_null), site),
            Op::RawStore { kind, may_be_null, .. } => {
                masm.write_memory(raw(may_be_null), last(kind), kind == Kind::Reference, site)
            }
            Op::RawUpdate { atomic, may_be_null } => {
                masm.update_memory(atomic, register(to), raw(may_be_null), &inputs[2..], exit())
            }
            Op::CopyElements(kind) => masm.copy_elements(kind, inputs),
            Op::CopyFitting(class, search) => masm.copy_fitting(register(to), class, search, inputs),
            Op::SameBytes => masm.compare_bytes(register(to), inputs[0], inputs[1]),
            Op::EndVectors => masm.forget_vectors(),
            Op::Barrier { is_fence: true } => masm.fence(),
            Op::Barrier { is_fence: false } => {}
            Op::Allocate { class, size, .. } => {
                masm.allocate(register(to), class, size, inputs.first().map(|length| length.operand), exit());
            }
            Op::Box(boxing) => masm.make_box(register(to), boxing, inputs[0], inputs[1].operand, exit()),
            Op::AllocateFinalizable(class) => masm.call_new_instance(class, exit()),
            Op::AllocateDimensions => masm.new_multi_array(exit()),
            Op::Lock => masm.lock(inputs[0].operand, exit()),
            Op::Unlock => masm.unlock(inputs[0].operand, exit()),
            Op::Call { callee, .. } => masm.call_callee(callee, exit()),
            Op::Guard(test, answer) => {
                let failed = masm.new_label();
                masm.branch_on(test, !answer, inputs, null_site, failed);
                self.failed_guards.push((failed, exit()));
            }
            Op::Poll => masm.poll(exit()),
            Op::Return => {
                inputs.iter().for_each(|&result| masm.load(Register::RESULT, result));
                masm.leave_optimized(self.frame.size);
            }
            Op::Throw => masm.throw(inputs[0], exit()),
            Op::Deoptimize => masm.deoptimize(exit()),
            _ => unreachable!("{op:?} is not among a block's nodes"),
        }
        if to.kind != Kind::Void && (op.is_call() || matches!(op, Op::Caught { .. })) {
            masm.copy(to.operand, masm::Value { operand: Register::RESULT.into(), ..to });
        }
    }

    fn leave_block(&mut self, block: BlockId, op: Op, inputs: &[masm::Value], null_site: Option<Site>) {
        let successors = &self.graph[block].successors;
        let label = |index: usize| self.labels[successors[index].index()];
        let first = label(0);
        match op {
            Op::Branch(test) => {
                let second = label(1);
                let is_first_likely = self.graph[successors[0]].frequency >= self.graph[successors[1]].frequency;
                let answer = self.next == Some(second) || self.next != Some(first) && is_first_likely;
                self.masm.branch_on(test, answer, inputs, null_site, if answer { first } else { second });
                self.jump(if answer { second } else { first });
            }
            Op::Switch(index) => {
                let cases = self.graph.switches[index as usize].iter().map(|&(key, edge)| (key, label(edge as usize)));
                self.switch(inputs[0], &cases.collect::<Vec<_>>(), first);
            }
            _ => {
                let moves = std::mem::take(&mut self.moves[block.index()]);
                self.move_together(moves);
                self.jump(first);
            }
        }
    }

    fn switch(&mut self, key: masm::Value, cases: &[(i32, Label)], default: Label) {
        let key = self.masm.switch_key(key);
        let width = |(low, high): (&(i32, Label), &(i32, Label))| high.0.abs_diff(low.0) as usize;
        if cases.len() < SMALLEST_TABLE || cases.first().zip(cases.last()).map_or(0, width) >= 4 * cases.len() {
            return self.masm.search_switch(key, cases, default);
        }
        let mut table: Vec<_> = (cases[0].0..=cases[cases.len() - 1].0).map(|key| (key, default)).collect();
        cases.iter().for_each(|case| table[case.0.abs_diff(cases[0].0) as usize] = *case);
        self.masm.table_switch(key, &table, default);
    }

    /// The vectors that are in registers at a node with an exit.
    fn vectors_held(&self, node: Value) -> impl Iterator<Item = (Value, registers::Number)> + use<'a> {
        let (graph, snapshot) = (self.graph, self.allocation.assignments[node.index()].snapshot);
        let held = self.allocation.snapshots[snapshot as usize].into_iter().zip(0..);
        held.filter(move |&(value, _)| value != Value::NONE && graph[value].width > 0)
    }

    fn emit_vector_polls(&mut self) {
        for (poll, [slow, after], site) in std::mem::take(&mut self.vector_polls) {
            self.masm.bind(slow);
            self.masm.poll(site);
            for (vector, number) in self.vectors_held(poll) {
                let slot = self.source(vector, NOWHERE);
                self.copy(registers::operand(number), slot, vector);
            }
            self.masm.jump(after);
        }
    }

    fn finish(mut self) -> OptimizedMethod {
        self.emit_vector_polls();
        for (label, site) in self.failed_guards {
            self.masm.bind(label);
            self.masm.deoptimize(site);
        }
        let (mut method, mut sites) = (self.tables.method, Vec::new());
        self.masm.finish(&mut method.code, &mut sites);
        for (stop, block) in self.catching {
            let first = method.landings.len();
            for &successor in &self.graph[block].successors {
                if let Op::Caught { depth, handler } = self.graph[self.graph[successor].nodes[0]].op {
                    method.landings.push(Landing {
                        depth,
                        handler,
                        offset: self.masm.offset_of(self.labels[successor.index()]),
                    });
                }
            }
            method.stops[usize::from(stop)].landings = Run::new(first, method.landings.len());
        }
        method.stops =
            sites.iter().map(|site| Stop { offset: site.offset, ..method.stops[usize::from(site.bci)] }).collect();
        let relocation = |&(label, cell): &(Label, _)| Relocation {
            offset: self.masm.offset_of(label) - size_of::<i32>() as u32,
            cell,
        };
        method.relocations = self.relocations.iter().map(relocation).collect();
        method.frame_size = self.frame.size;
        method
    }
}

/// Whether the block's successors include the landings of this node.
fn has_landings(graph: &Graph, block: BlockId, value: Value) -> bool {
    match graph[block].nodes[..] {
        [.., last] if last == value => graph[value].op == Op::Throw,
        [.., call, last] => call == value && graph[last].op == Op::Goto && graph[block].successors.len() > 1,
        _ => false,
    }
}

fn register(value: masm::Value) -> Register {
    let Operand::Register(register) = value.operand else { unreachable!("the value was given a register") };
    register
}
