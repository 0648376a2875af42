//! Decodes instructions into one general form each.

use crate::opcode::Format;
use crate::reader::Reader;
use crate::{ConstantPool, Kind, Opcode, descriptor};

/// A decoded instruction. Operands that it does not have are 0.
///
/// | Encoded as | `opcode` is |
/// |---|---|
/// | `iload_0`, `wide iload`, and so for every load, store, `iinc` and `ret` | `Iload` |
/// | `iconst_m1` to `iconst_5`, `bipush` | `Sipush` |
/// | `ldc_w` (`ldc2_w` stays apart) | `Ldc` |
/// | `goto_w`, `jsr_w` | `Goto`, `Jsr` |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    /// The encoded length in bytes.
    pub length: usize,
    /// The local variable or pool entry.
    pub index: u16,
    /// The constant pushed (also by `lconst`, `fconst` and `dconst`), the increment, the array code of
    /// `newarray`, the dimensions of `multianewarray`, or the last two bytes of a five-byte call.
    pub value: i32,
    /// The bci that a branch leads to, or a switch's default. In unverified code it may be out of range.
    pub target: usize,
}

impl Instruction {
    /// `None` if the instruction is unknown, truncated or malformed.
    #[inline(always)]
    pub fn decode(bytecode: &[u8], bci: usize) -> Option<Instruction> {
        let mut reader = Reader::at(bytecode.get(bci..)?, bci);
        let mut opcode = Opcode::from_byte(reader.u8()?)?;
        let (mut index, mut value, mut target) = (0, 0, 0);
        match opcode.format() {
            Format::Plain => {}
            Format::Constant(general, constant) => (opcode, value) = (general, constant.into()),
            Format::Byte => (opcode, value) = (Opcode::Sipush, (reader.u8()? as i8).into()),
            Format::Short => value = (reader.u16()? as i16).into(),
            Format::Local | Format::NarrowPool => index = reader.u8()?.into(),
            Format::FixedLocal(general, local) => (opcode, index) = (general, local.into()),
            Format::Increment => (index, value) = (reader.u8()?.into(), (reader.u8()? as i8).into()),
            Format::WideLdc => (opcode, index) = (Opcode::Ldc, reader.u16()?),
            Format::Pool => index = reader.u16()?,
            Format::LongCall => (index, value) = (reader.u16()?, reader.u16()?.into()),
            Format::ArrayCode => value = reader.u8()?.into(),
            Format::Dimensions => (index, value) = (reader.u16()?, reader.u8()?.into()),
            Format::Branch => target = displaced(bci, (reader.u16()? as i16).into()),
            Format::FarBranch(general) => (opcode, target) = (general, displaced(bci, reader.u32()? as i32)),
            Format::Table => {
                let switch = Switch::decode(bytecode, bci)?;
                return Some(Instruction { opcode, length: switch.end - bci, index, value, target: switch.default });
            }
            Format::Prefix => {
                (opcode, index) = (Opcode::from_byte(reader.u8()?)?, reader.u16()?);
                match opcode.format() {
                    Format::Local => {}
                    Format::Increment => value = (reader.u16()? as i16).into(),
                    _ => return None,
                }
            }
        }
        Some(Instruction { opcode, length: reader.position() - bci, index, value, target })
    }

    /// The operand words that this verified instruction pops, and what it pushes. One that has an
    /// [`Opcode::shuffle`] pops and pushes nothing here.
    #[inline]
    pub fn effect(&self, pool: ConstantPool) -> (usize, Kind) {
        use Opcode::*;
        if let Some(effect) = self.opcode.effect() {
            return (effect.popped_words.into(), effect.result);
        }
        let member_type = || pool.name_and_type(self.index).1;
        let receiver = usize::from(!matches!(self.opcode, Getstatic | Putstatic | Invokestatic | Invokedynamic));
        match self.opcode {
            Ldc | Ldc2W => (0, pool.loadable_type(self.index).map_or(Kind::Void, Kind::of)),
            Getstatic | Getfield => (receiver, Kind::of(member_type())),
            Putstatic | Putfield => (receiver + Kind::of(member_type()).slots(), Kind::Void),
            Invokevirtual | Invokespecial | Invokestatic | Invokeinterface | Invokedynamic => {
                let method = member_type();
                (receiver + descriptor::parameter_slots(method), descriptor::result_kind(method))
            }
            Multianewarray => (self.value as usize, Kind::Reference),
            _ => (0, Kind::Void),
        }
    }

    /// The kind of value that this instruction writes to the local `index`, if it is a store.
    #[inline]
    pub fn stored_kind(&self) -> Option<Kind> {
        Some(match self.opcode {
            Opcode::Istore => Kind::Int,
            Opcode::Lstore => Kind::Long,
            Opcode::Fstore => Kind::Float,
            Opcode::Dstore => Kind::Double,
            Opcode::Astore => Kind::Reference,
            _ => return None,
        })
    }

    /// The table of this instruction, which was decoded at `bci`, if it is a switch.
    #[inline]
    pub fn switch<'a>(&self, bytecode: &'a [u8], bci: usize) -> Option<Switch<'a>> {
        if self.opcode.is_switch() { Switch::decode(bytecode, bci) } else { None }
    }

    /// Every bci that this instruction, decoded at `bci`, can jump to; a switch's default comes first.
    #[inline]
    pub fn targets<'a>(&self, bytecode: &'a [u8], bci: usize) -> impl Iterator<Item = usize> + use<'a> {
        let first = (self.opcode.is_branch() || self.opcode.is_switch()).then_some(self.target);
        first.into_iter().chain(self.switch(bytecode, bci).into_iter().flat_map(Switch::cases).map(|(_, bci)| bci))
    }
}

#[inline]
fn displaced(bci: usize, offset: i32) -> usize {
    bci.wrapping_add_signed(offset as isize)
}

/// The table of a `tableswitch` or `lookupswitch`.
#[derive(Clone, Copy, Debug)]
pub struct Switch<'a> {
    pub default: usize,
    /// The first key of a `tableswitch`, whose keys are consecutive.
    pub low: Option<i32>,
    bci: usize,
    end: usize,
    entries: &'a [[u8; 4]],
}

impl<'a> Switch<'a> {
    fn decode(bytecode: &'a [u8], bci: usize) -> Option<Self> {
        let start = (bci + 1).next_multiple_of(4);
        let mut reader = Reader::at(bytecode.get(start..)?, start);
        let default = displaced(bci, reader.u32()? as i32);
        let (low, words) = if bytecode[bci] == Opcode::Tableswitch as u8 {
            let (low, high) = (reader.u32()? as i32, reader.u32()? as i32);
            (Some(low), usize::try_from(i64::from(high) - i64::from(low)).ok()? + 1)
        } else {
            (None, 2 * reader.u32()? as usize)
        };
        let (entries, _) = reader.take(4 * words)?.as_chunks();
        Some(Switch { default, low, bci, end: reader.position(), entries })
    }

    /// Each key with its target. In verified code the keys ascend.
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, usize)> + Clone {
        let word = move |position: usize| i32::from_be_bytes(self.entries[position]);
        let count = if self.low.is_some() { self.entries.len() } else { self.entries.len() / 2 };
        (0..count).map(move |case| match self.low {
            Some(low) => (low + case as i32, displaced(self.bci, word(case))),
            None => (word(2 * case), displaced(self.bci, word(2 * case + 1))),
        })
    }
}

/// Each instruction with its bci, up to the end or the first malformed one.
#[inline]
pub fn instructions(bytecode: &[u8]) -> impl Iterator<Item = (usize, Instruction)> + Clone {
    let mut next = 0;
    std::iter::from_fn(move || {
        let bci = next;
        let instruction = Instruction::decode(bytecode, bci)?;
        next += instruction.length;
        Some((bci, instruction))
    })
}
