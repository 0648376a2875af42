//! Finds the locals that each instruction's frame will still read.

use classfile::{Code, Instruction, Kind, Opcode};

pub struct Liveness {
    /// For each bci, a bit for each local.
    bits: Vec<u64>,
    stride: usize,
}

fn read_kind(instruction: &Instruction) -> Option<Kind> {
    Some(match instruction.opcode {
        Opcode::Iload | Opcode::Iinc => Kind::Int,
        Opcode::Lload => Kind::Long,
        Opcode::Fload => Kind::Float,
        Opcode::Dload => Kind::Double,
        Opcode::Aload => Kind::Reference,
        _ => return None,
    })
}

fn successors<'a>(code: Code<'a>, bci: usize, instruction: &Instruction) -> impl Iterator<Item = usize> + use<'a> {
    instruction
        .targets(code.bytecode, bci)
        .chain(instruction.opcode.falls_through().then_some(bci + instruction.length))
}

fn catchers(code: Code, bci: usize) -> impl Iterator<Item = usize> {
    code.handlers().filter(move |handler| handler.covers(bci)).map(|handler| handler.target.into())
}

impl Liveness {
    pub fn of(code: Code, instructions: &[(usize, Instruction)]) -> Self {
        let stride = usize::from(code.max_locals) / 64 + 1;
        let mut bits = vec![0; (code.bytecode.len() + 1) * stride];
        let mut again = true;
        while std::mem::take(&mut again) {
            let (mut has_changed, mut goes_back) = (false, false);
            for (bci, instruction) in instructions.iter().rev() {
                let (own_word, own_bit) = (usize::from(instruction.index) / 64, 1 << (instruction.index % 64));
                for word in 0..stride {
                    let mut union = |live, next: usize| {
                        goes_back |= next <= *bci;
                        live | bits[next * stride + word]
                    };
                    let mut live = successors(code, *bci, instruction).fold(0, &mut union);
                    if word == own_word && instruction.stored_kind().is_some() {
                        live &= !own_bit;
                    } else if word == own_word && read_kind(instruction).is_some() {
                        live |= own_bit;
                    }
                    live = catchers(code, *bci).fold(live, &mut union);
                    has_changed |= std::mem::replace(&mut bits[bci * stride + word], live) != live;
                }
            }
            again = has_changed && goes_back;
        }
        Self { bits, stride }
    }

    #[inline]
    pub fn is_live(&self, bci: usize, local: usize) -> bool {
        self.bits[bci * self.stride + local / 64] >> (local % 64) & 1 != 0
    }

    /// The kind of a live local, which the next instruction to read it tells.
    pub fn kind(&self, code: Code, bci: usize, local: usize) -> Option<Kind> {
        let (mut is_seen, mut pending) = (vec![false; code.bytecode.len() + 1], vec![bci]);
        while let Some(bci) = pending.pop() {
            if self.is_live(bci, local) && !std::mem::replace(&mut is_seen[bci], true) {
                let instruction = Instruction::decode(code.bytecode, bci)?;
                let is_own = usize::from(instruction.index) == local;
                if let Some(kind) = read_kind(&instruction).filter(|_| is_own) {
                    return Some(kind);
                } else if !is_own || instruction.stored_kind().is_none() {
                    pending.extend(successors(code, bci, &instruction));
                }
                pending.extend(catchers(code, bci));
            }
        }
        None
    }
}
