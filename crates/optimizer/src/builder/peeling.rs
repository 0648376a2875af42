//! Reads a small loop once for each round, if constants say that those are few. Its indices are then constants too.

use super::Builder;
use crate::ir::{Op, Value};
use classfile::{Instruction, Opcode};

const MOST_ROUNDS: i64 = 10;
/// The nodes that all the remaining rounds may take, and the size of the graph from which no loop is peeled.
const MOST_NODES: usize = 160;
const LAST_BUDGET: usize = 2400;
const LEAST_FREQUENCY: f32 = 0.1;

impl Builder<'_> {
    /// The path is at the loop's header. It still is afterwards, if rounds are left for a real loop.
    pub fn peel(&mut self, header: usize) -> Option<()> {
        let flow = self.scope().flow.clone();
        let Some(body) = flow.small_loops.get(&header).filter(|_| self.path.frequency >= LEAST_FREQUENCY) else {
            return Some(());
        };
        let (bci, mut most, mut size) = (flow.start(header), MOST_ROUNDS, 0);
        while let Some(rounds) = self.rounds_left(bci).filter(|&rounds| rounds <= most)
            && rounds as usize * size <= MOST_NODES
            && let before @ ..LAST_BUDGET = self.graph.nodes.len()
        {
            self.scope_mut().step = Some(header);
            self.read_block(bci);
            body.iter().for_each(|&step| self.read_step(step));
            (most, size) = (rounds - 1, self.graph.nodes.len() - before);
            let arrived = std::mem::take(&mut self.scope_mut().pending[header]);
            self.merge(arrived, bci, |word| flow.is_dead(bci, word))?;
        }
        Some(())
    }

    /// How far a counter is from its limit, if the loop starts by comparing two constants.
    fn rounds_left(&self, mut bci: usize) -> Option<i64> {
        let bytecode = self.scope().flow.body.code.bytecode;
        let mut next = || Instruction::decode(bytecode, bci).inspect(|instruction| bci += instruction.length);
        let local = |index: u16| Some(self.path.words[usize::from(index)]).filter(|&value| value != Value::NONE);
        let mut operand = || match next()? {
            Instruction { opcode: Opcode::Sipush, value, .. } => Some(value.into()),
            Instruction { opcode: Opcode::Iload, index, .. } => self.graph.as_number(local(index)?),
            Instruction { opcode: Opcode::Aload, index, .. } if next()?.opcode == Opcode::Arraylength => {
                let array = Some(&self.graph[local(index)?]).filter(|array| matches!(array.op, Op::Allocate { .. }))?;
                self.graph.as_number(*array.inputs.first()?)
            }
            _ => None,
        };
        let (counter, limit) = (operand()?, operand()?);
        match next()?.opcode {
            Opcode::IfIcmpge => Some((limit - counter).max(0)),
            Opcode::IfIcmpgt => Some((limit - counter + 1).max(0)),
            _ => None,
        }
    }
}
