//! Keeps paths apart until after a branch that some of them decide, so that those need no test.

use super::Builder;
use super::paths::Path;
use crate::ir::Value;
use abi::optimized::ClassId;
use classfile::{Instruction, Opcode};
use smallvec::SmallVec;

/// How many copies of a branch there may be, and of how many instructions before it.
pub const MOST_APART: usize = 8;
const LONGEST_APPROACH: usize = 6;

/// A branch that follows closely, and compares with a constant.
struct Question {
    /// The words that may be what it examines.
    words: SmallVec<[usize; 4]>,
    asks_class: bool,
    asks_presence: bool,
}

/// What a path knows about a word that may answer a question.
#[derive(PartialEq)]
enum Answer {
    Constant(Value),
    Class(ClassId),
    Present,
    Unknown,
}

impl Builder<'_> {
    /// `top` is the number of words in use before the instruction at the bci.
    fn question_at(&self, mut bci: usize, top: usize) -> Option<Question> {
        use Opcode::*;
        let flow = &self.scope().flow;
        let operands = usize::from(flow.body.code.max_locals).max(top.saturating_sub(1))..top;
        let (mut words, mut asks_class, mut has_constant): (SmallVec<_>, _, _) = (operands.collect(), false, false);
        for _ in 0..LONGEST_APPROACH {
            let Instruction { opcode, index, length, .. } = Instruction::decode(flow.body.code.bytecode, bci)?;
            match opcode {
                Iload | Aload => words.push(index.into()),
                Istore | Astore | Dup | Checkcast => {}
                Instanceof => asks_class = true,
                Sipush | Ldc | Getstatic | AconstNull => has_constant = true,
                _ => {
                    let asks_presence = matches!(opcode, Ifnull | Ifnonnull);
                    let is_unary = asks_presence
                        || opcode.is_switch()
                        || matches!(opcode, Ifeq | Ifne | Iflt | Ifge | Ifgt | Ifle);
                    let is_binary = opcode.is_branch() && opcode.falls_through();
                    return (is_unary || is_binary && has_constant).then_some(Question {
                        words,
                        asks_class,
                        asks_presence,
                    });
                }
            }
            bci = Some(bci + length).filter(|&next| !flow.starts_at(next))?;
        }
        None
    }

    /// Sorts the paths that meet before a bci by what they know about the next branch. Mostly there is one group.
    pub fn group(&self, paths: Vec<Path>, bci: usize, is_dead: impl Fn(usize) -> bool) -> Vec<Vec<Path>> {
        let Some(mut question) = paths.get(1).and_then(|path| self.question_at(bci, path.top)) else {
            return vec![paths];
        };
        question.words.retain(|&mut word| {
            let mut values = paths.iter().map(|path| path.words[word]);
            !is_dead(word)
                && values.clone().all(|value| value != Value::NONE)
                && values.any(|value| value != paths[0].words[word])
        });
        let answer = |path: &Path, value: Value| match self.type_in(path.block, value) {
            _ if self.graph[value].op.is_constant() => Answer::Constant(value),
            known
                if question.asks_class
                    && known.is_exact
                    && let Some(class) = known.class =>
            {
                Answer::Class(class)
            }
            known if question.asks_presence && known.is_present => Answer::Present,
            _ => Answer::Unknown,
        };
        let mut groups: Vec<(Vec<Answer>, Vec<Path>)> = Vec::new();
        for path in paths {
            let answers: Vec<_> = question.words.iter().map(|&word| answer(&path, path.words[word])).collect();
            match groups.iter().position(|group| group.0 == answers).or((groups.len() == MOST_APART).then_some(0)) {
                Some(index) => groups[index].1.push(path),
                None => groups.push((answers, vec![path])),
            }
        }
        groups.into_iter().map(|group| group.1).collect()
    }
}
