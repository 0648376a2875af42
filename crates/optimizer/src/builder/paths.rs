//! Splits and merges paths, and leads them through a scope's blocks and around its loops.

use super::Builder;
use super::memory::Known;
use crate::fold::Condition;
use crate::ir::{BlockId, Inputs, Op, StateId, Value, Writes};
use abi::optimized::{Reason, Resume, Trap};
use classfile::{Instruction, Kind};

/// How often a loop without a profile is taken to repeat.
const USUAL_ROUNDS: f32 = 8.0;

/// One way through the code, up to a block that is still open.
#[derive(Clone)]
pub struct Path {
    pub block: BlockId,
    /// The locals and operands of the innermost scope. The upper word of a `long` or a `double` is `NONE`.
    pub words: Vec<Value>,
    pub top: usize,
    pub memory: Vec<Known>,
    /// A state since which nothing has happened that could not happen again.
    pub checkpoint: Option<StateId>,
    pub frequency: f32,
    /// How often the scope's own profile has seen this way.
    pub count: f32,
}

/// A loop whose jumps back are still to come.
#[derive(Clone)]
pub struct Header {
    block: BlockId,
    pub phis: Vec<(usize, Value)>,
}

impl Path {
    pub fn new(block: BlockId) -> Self {
        Self { block, words: Vec::new(), top: 0, memory: Vec::new(), checkpoint: None, frequency: 1.0, count: 0.0 }
    }
}

impl Builder<'_> {
    pub fn take_path(&mut self) -> Path {
        std::mem::replace(&mut self.path, Path::new(BlockId::NONE))
    }

    /// Reads the innermost scope from a bci, until every path has left it.
    pub fn read_scope(&mut self, entry: usize) {
        let flow = self.scope().flow.clone();
        self.path.count = flow.body.profile.as_ref().map_or(0, |profile| profile.cells[abi::CALLS_CELL]) as f32;
        let path = self.take_path();
        self.arrive(self.scopes.len() - 1, entry, path);
        flow.order.iter().for_each(|&step| self.read_step(step));
    }

    /// Reads a block for the paths that have arrived at it.
    pub fn read_step(&mut self, step: usize) {
        let flow = self.scope().flow.clone();
        let (arrived, bci) = (std::mem::take(&mut self.scope_mut().pending[step]), flow.start(step));
        let is_dead = |word| flow.is_dead(bci, word);
        let Some(assigned) = &flow.assigned[step] else {
            for group in self.group(arrived, bci, is_dead) {
                self.scope_mut().step = Some(step);
                self.merge(group, bci, is_dead).and_then(|()| self.read_block(bci));
            }
            return;
        };
        if self.merge(arrived, bci, is_dead).and_then(|()| self.peel(step)).is_some() {
            self.scope_mut().step = Some(step);
            let header = self.begin_loop(bci, |word| !is_dead(word) && assigned.get(word) != Some(&false), is_dead);
            self.scope_mut().headers[step] = Some(header);
            self.read_block(bci);
        }
    }

    /// Makes the instruction at a bci the current one.
    pub fn move_to(&mut self, bci: usize) -> Instruction {
        let height = self.path.top;
        let scope = self.scope_mut();
        let instruction =
            Instruction::decode(scope.flow.body.code.bytecode, bci).expect("verified code is well formed");
        (scope.bci, scope.next, scope.height) = (bci, bci + instruction.length, height);
        instruction
    }

    pub fn read_block(&mut self, mut bci: usize) -> Option<()> {
        loop {
            let instruction = self.move_to(bci);
            self.instruction(instruction)?;
            bci = self.scope().next;
            if self.scope().flow.starts_at(bci) {
                return self.jump(bci);
            }
        }
    }

    /// Hands a path to a block of a scope, coming from that scope's current step.
    pub fn arrive(&mut self, scope: usize, bci: usize, path: Path) {
        let (method, scope) = (self.scopes[scope].method, &mut self.scopes[scope]);
        let step = scope.flow.target(scope.step, bci);
        let Some(header) = scope.headers[step].clone() else { return scope.pending[step].push(path) };
        // A loop needs a block besides its header.
        let latch = self.graph.new_block(Some(path.block), path.frequency);
        for &(word, phi) in &header.phis {
            let input = self.carried((method, bci, word), phi, path.words[word], latch);
            self.graph[phi].inputs.push(input);
        }
        for (from, to) in [(path.block, latch), (latch, header.block)] {
            self.graph.append(from, Op::Goto, Kind::Void, &[]);
            self.graph.connect(from, to);
        }
    }

    /// A new path in a successor of the current block, which it takes with some probability.
    pub fn fork(&mut self, probability: f32) -> Path {
        let frequency = self.path.frequency * probability;
        let block = self.graph.new_block(Some(self.path.block), frequency);
        self.graph.connect(self.path.block, block);
        Path { block, frequency, count: self.path.count * probability, ..self.path.clone() }
    }

    /// Goes on where a condition holds, and returns the path where it does not.
    pub fn split(&mut self, condition: Condition, probability: f32) -> Path {
        self.add(Op::Branch(condition.test), Kind::Void, condition.inputs());
        let yes = if condition.answer { probability } else { 1.0 - probability };
        let (mut holds, mut fails) = (self.fork(yes), self.fork(1.0 - yes));
        if !condition.answer {
            (holds, fails) = (fails, holds);
        }
        self.learn(holds.block, condition);
        self.learn(fails.block, condition.negated());
        self.path = holds;
        fails
    }

    /// Goes on where the paths meet, before the instruction at a bci, if there is any.
    pub fn merge(&mut self, mut paths: Vec<Path>, bci: usize, is_dead: impl Fn(usize) -> bool) -> Option<()> {
        if paths.len() <= 1 {
            self.path = paths.pop()?;
            return Some(());
        }
        let unboxed = self.prepare_merge(&mut paths, bci, &is_dead);
        let blocks: Vec<_> = paths.iter().map(|path| path.block).collect();
        let dominator = blocks.iter().copied().reduce(|one, other| self.graph.common_dominator(one, other));
        let (frequency, count) =
            paths.iter().fold((0.0, 0.0), |sums, path| (sums.0 + path.frequency, sums.1 + path.count));
        let block = self.graph.new_block(dominator, frequency);
        for &from in &blocks {
            self.graph.append(from, Op::Goto, Kind::Void, &[]);
            self.graph.connect(from, block);
        }
        let (first, others) = paths.split_first_mut()?;
        for word in 0..first.top {
            let value = first.words[word];
            if is_dead(word) {
                first.words[word] = Value::NONE;
            } else if others.iter().any(|other| other.words[word] != value) {
                let inputs: Inputs = [value].into_iter().chain(others.iter().map(|other| other.words[word])).collect();
                first.words[word] = self.phi(block, &inputs, &blocks);
            }
        }
        for (word, class) in unboxed {
            first.words[word] = self.box_phi(class, first.words[word]);
        }
        first.memory.retain(|known| others.iter().all(|other| other.memory.contains(known)));
        first.checkpoint = first.checkpoint.filter(|_| others.iter().all(|other| other.checkpoint == first.checkpoint));
        self.path = Path { block, frequency, count, ..paths.swap_remove(0) };
        Some(())
    }

    /// `NONE` for a word that the paths use in different ways, which nothing can read any more.
    fn phi(&mut self, block: BlockId, inputs: &[Value], predecessors: &[BlockId]) -> Value {
        let kind_of = |&value: &Value| (value != Value::NONE).then(|| self.graph[value].kind);
        let Some(kind) = kind_of(&inputs[0]).filter(|&kind| inputs.iter().all(|input| kind_of(input) == Some(kind)))
        else {
            return Value::NONE;
        };
        let phi = self.graph.append(block, Op::Phi, kind, inputs);
        if kind == Kind::Reference {
            self.declare_union(phi, predecessors);
        }
        phi
    }

    fn begin_loop(&mut self, bci: usize, varies: impl Fn(usize) -> bool, is_dead: impl Fn(usize) -> bool) -> Header {
        self.move_to(bci);
        let (method, flow) = (self.scope().method, self.scope().flow.clone());
        let allows = |reason| self.request.speculates && !flow.body.has_trapped(bci, reason);
        let op = Op::LoopEntry { hoists_checks: allows(Reason::Hoisted), hoists_ranges: allows(Reason::Range) };
        let entering = self.prepare_loop(bci, &varies);
        let (entry, state) = (self.add(op, Kind::Void, &[]), self.state(bci, self.path.top));
        self.attach_exit(entry, state, Resume::Before, Some(Trap { method, bci: bci as u16, reason: Reason::Hoisted }));

        let rounds =
            self.count_at(bci).map_or(USUAL_ROUNDS, |count| (count / self.path.count.max(1.0)).clamp(1.0, 1e4));
        self.add(Op::Goto, Kind::Void, &[]);
        self.path = self.fork(rounds);
        let block = self.path.block;
        self.graph[block].is_loop_header = true;
        let mut phis = Vec::new();
        for word in 0..self.path.top {
            let value = self.path.words[word];
            if is_dead(word) {
                self.path.words[word] = Value::NONE;
            } else if value != Value::NONE && varies(word) {
                let vector = entering.iter().find(|vector| vector.0 == word);
                let value = vector.map_or(value, |vector| vector.2);
                let phi = self.graph.append(block, Op::Phi, self.graph[value].kind, &[value]);
                self.path.words[word] = vector.map_or(phi, |vector| self.box_phi(vector.1, phi));
                phis.push((word, phi));
            }
        }
        self.path.forget(Writes::Anything);
        self.add_with_state(Op::Poll, Kind::Void, &[]);
        Header { block, phis }
    }

    /// How often the profile has seen the first branch that follows a bci.
    fn count_at(&self, bci: usize) -> Option<f32> {
        let body = &self.scope().flow.body;
        let mut bci = bci;
        loop {
            let instruction = Instruction::decode(body.code.bytecode, bci)?;
            let opcode = instruction.opcode;
            if opcode.is_switch() || opcode.is_branch() && opcode.falls_through() {
                let edges = instruction.targets(body.code.bytecode, bci).count() + usize::from(opcode.is_branch());
                return Some(body.cells(bci, edges).iter().map(|&count| count as f32).sum()).filter(|&sum| sum > 0.0);
            }
            bci += opcode.falls_through().then_some(instruction.length)?;
        }
    }
}
