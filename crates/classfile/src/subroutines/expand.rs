//! Decides which copies of each instruction the inlined method needs, and how control flows between them.
//!
//! A subroutine can leave by a jump or an exception, so it has no clear end. An instruction therefore
//! belongs to the outermost active routine that reaches it without entering a subroutine.

use std::collections::{BTreeMap, HashMap};

use super::TOO_LARGE;
use crate::{Code, Instruction, Opcode};

/// One copy of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    activation: usize,
    pub bci: usize,
}

pub(super) struct Step {
    pub instruction: Instruction,
    /// Where control goes without a branch. For `jsr` and `ret` that is their destination.
    pub next: Option<Place>,
    /// In the order of [`Instruction::targets`].
    pub targets: Vec<Place>,
    /// The position in the exception table, and the target, of each handler that covers this step.
    pub handlers: Vec<(usize, Place)>,
}

/// In the order in which they are laid out.
pub(super) type Steps = BTreeMap<Place, Step>;

/// The method's own code, or a subroutine as called through one chain of `jsr`.
struct Activation {
    entry: usize,
    /// The instruction after the `jsr`, in the activation that made the call.
    continuation: Option<Place>,
}

struct Expander<'a> {
    code: Code<'a>,
    activations: Vec<Activation>,
    /// For each routine's entry, whether it reaches each bci.
    reach: HashMap<usize, Vec<bool>>,
}

pub(super) fn expand(code: Code) -> Result<Steps, &'static str> {
    let mut expander = Expander { code, activations: Vec::new(), reach: HashMap::new() };
    let mut pending = vec![expander.activate(0, None)];
    let mut steps = Steps::new();
    while let Some(place) = pending.pop() {
        if steps.contains_key(&place) {
            continue;
        }
        if steps.len() >= u16::MAX.into() {
            return Err(TOO_LARGE);
        }
        let step = expander.step(place)?;
        pending.extend(step.next.iter().chain(&step.targets).chain(step.handlers.iter().map(|(_, target)| target)));
        steps.insert(place, step);
    }
    Ok(steps)
}

impl Expander<'_> {
    fn step(&mut self, Place { activation, bci }: Place) -> Result<Step, &'static str> {
        let instruction = Instruction::decode(self.code.bytecode, bci).ok_or("Illegal instruction or jump target")?;
        let following = bci + instruction.length;
        let mut targets = Vec::new();
        let next = match instruction.opcode {
            Opcode::Jsr if self.callers(activation).any(|(_, active)| active.entry == instruction.target) => {
                return Err("Recursive call to jsr entry");
            }
            Opcode::Jsr => Some(self.activate(instruction.target, Some(Place { activation, bci: following }))),
            Opcode::Ret => Some(self.return_place(activation, instruction.index)?),
            opcode => {
                targets.extend(instruction.targets(self.code.bytecode, bci).map(|bci| self.place(activation, bci)));
                opcode.falls_through().then(|| self.place(activation, following))
            }
        };
        let covering = self.code.handlers().enumerate().filter(|(_, handler)| handler.covers(bci));
        let handlers = covering.map(|(row, handler)| (row, self.place(activation, handler.target.into()))).collect();
        Ok(Step { instruction, next, targets, handlers })
    }

    fn activate(&mut self, entry: usize, continuation: Option<Place>) -> Place {
        self.reach.entry(entry).or_insert_with(|| reached_from(self.code, entry));
        self.activations.push(Activation { entry, continuation });
        self.place(self.activations.len() - 1, entry)
    }

    /// The activation and those that led to it, innermost first.
    fn callers(&self, activation: usize) -> impl Iterator<Item = (usize, &Activation)> {
        std::iter::successors(Some(activation), |&inner| Some(self.activations[inner].continuation?.activation))
            .map(|number| (number, &self.activations[number]))
    }

    /// The copy of `bci` that control reaches from within `activation`.
    fn place(&self, activation: usize, bci: usize) -> Place {
        let owners = self.callers(activation).filter(|(_, active)| self.reach[&active.entry].get(bci) == Some(&true));
        Place { activation: owners.last().map_or(activation, |(owner, _)| owner), bci }
    }

    /// A `ret` can leave several subroutines at once: its local tells which return address it uses.
    fn return_place(&self, activation: usize, local: u16) -> Result<Place, &'static str> {
        let saves_address = |active: &&Activation| {
            Instruction::decode(self.code.bytecode, active.entry)
                .is_some_and(|first| first.opcode == Opcode::Astore && first.index == local)
        };
        let left = self.callers(activation).map(|(_, active)| active).find(saves_address);
        let continuation = left.unwrap_or(&self.activations[activation]).continuation;
        continuation.map(|to| self.place(to.activation, to.bci)).ok_or("Illegal return from subroutine")
    }
}

fn reached_from(code: Code, entry: usize) -> Vec<bool> {
    let mut reached = vec![false; code.bytecode.len()];
    let mut pending = vec![entry];
    while let Some(bci) = pending.pop() {
        let Some(instruction) = Instruction::decode(code.bytecode, bci).filter(|_| !reached[bci]) else { continue };
        reached[bci] = true;
        if instruction.opcode.falls_through() {
            pending.push(bci + instruction.length);
        }
        if instruction.opcode != Opcode::Jsr {
            pending.extend(instruction.targets(code.bytecode, bci));
        }
        pending
            .extend(code.handlers().filter(|handler| handler.covers(bci)).map(|handler| usize::from(handler.target)));
    }
    reached
}
