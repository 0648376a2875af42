//! Expands a method's `StackMapTable` into whole frames.

use std::ops::Range;

use classfile::{ConstantPool, Opcode, Reader, tag};

use crate::frame::{Frame, State};
use crate::method::Listing;
use crate::types::Type;
use crate::{Checked, Error, Failure, reject, require};

#[derive(Clone)]
struct Entry {
    bci: usize,
    locals: Range<usize>,
    stack: Range<usize>,
    is_this_uninitialized: bool,
}

/// Entries share their locals wherever one's are a prefix of another's.
#[derive(Default)]
pub(crate) struct StackMaps<'a> {
    entries: Vec<Entry>,
    locals: Vec<Type<'a>>,
    stacks: Vec<Type<'a>>,
}

#[cold]
fn malformed(problem: &str) -> Failure {
    Box::new(Error::Format(format!("StackMapTable format error: {problem}")))
}

impl<'a> StackMaps<'a> {
    /// Replaces the contents with the maps in `table`, the first of which builds on the frame at entry.
    pub fn read(&mut self, table: &'a [u8], pool: ConstantPool<'a>, listing: &Listing, entry: &Frame<'a>) -> Checked {
        self.entries.clear();
        if table.is_empty() {
            return Ok(());
        }
        self.stacks.clear();
        let State { locals, is_this_uninitialized, .. } = entry.state();
        locals.clone_into(&mut self.locals);
        let mut current = Entry { bci: 0, locals: 0..locals.len(), stack: 0..0, is_this_uninitialized };
        let mut input = Input { reader: Reader::new(table), pool, listing };
        for _ in 0..input.u16()? {
            let delta = self.read_entry(&mut input, &mut current)?;
            if current.locals.len() > entry.max_locals || current.stack.len() > entry.max_stack {
                return Err(malformed("bad type array size"));
            }
            current.bci = self.entries.last().map_or(0, |previous| previous.bci + 1) + usize::from(delta);
            require!(listing.opcode_at(current.bci).is_some(), "StackMapTable error: bad offset");
            self.entries.push(current.clone());
        }
        if input.reader.rest().is_empty() { Ok(()) } else { Err(malformed("wrong attribute size")) }
    }

    /// Turns `entry` into the next one, and returns its offset delta.
    fn read_entry(&mut self, input: &mut Input<'a, '_>, entry: &mut Entry) -> Checked<u16> {
        let form = input.u8()?;
        let delta = match form {
            0..128 => u16::from(form % 64),
            128..247 => return Err(malformed("reserved frame type")),
            247.. => input.u16()?,
        };
        let mut operands = 0;
        match form {
            64..128 | 247 => operands = 1,
            248..=250 => self.chop(entry, 251 - form)?,
            252..=254 => self.append(input, entry, u16::from(form - 251))?,
            255 => {
                (entry.locals, entry.is_this_uninitialized) = (0..0, false);
                let count = input.u16()?;
                self.append(input, entry, count)?;
                operands = input.u16()?;
            }
            _ => {}
        }
        let start = self.stacks.len();
        entry.is_this_uninitialized |= input.types(operands, &mut self.stacks)?;
        entry.stack = start..self.stacks.len();
        Ok(delta)
    }

    fn chop(&self, entry: &mut Entry, count: u8) -> Checked {
        for _ in 0..count {
            let last = self.locals[entry.locals.clone()].last().ok_or_else(|| malformed("bad chop"))?;
            entry.locals.end -= 1 + usize::from(last.is_high_word());
        }
        entry.is_this_uninitialized = self.locals[entry.locals.clone()].contains(&Type::UninitializedThis);
        Ok(())
    }

    fn append(&mut self, input: &mut Input<'a, '_>, entry: &mut Entry, count: u16) -> Checked {
        let kept = entry.locals.len();
        if entry.locals.end != self.locals.len() {
            self.locals.extend_from_within(entry.locals.clone());
        }
        let start = self.locals.len() - kept;
        entry.is_this_uninitialized |= input.types(count, &mut self.locals)?;
        entry.locals = start..self.locals.len();
        Ok(())
    }

    /// The bci and the state of the entry at this position in the table.
    #[inline]
    pub fn get(&self, position: usize) -> Option<(usize, State<'_, 'a>)> {
        let Entry { bci, locals, stack, is_this_uninitialized } = self.entries.get(position)?.clone();
        Some((bci, State { locals: &self.locals[locals], stack: &self.stacks[stack], is_this_uninitialized }))
    }

    /// The state that a jump to `bci` must match.
    pub fn target(&self, bci: usize) -> Checked<State<'_, 'a>> {
        match self.get(self.entries.partition_point(|entry| entry.bci < bci)) {
            Some((found, state)) if found == bci => Ok(state),
            _ => reject!("Expecting a stackmap frame at branch target {}", bci as isize),
        }
    }
}

struct Input<'a, 'l> {
    reader: Reader<'a>,
    pool: ConstantPool<'a>,
    listing: &'l Listing,
}

impl<'a> Input<'a, '_> {
    fn u8(&mut self) -> Checked<u8> {
        self.reader.u8().ok_or_else(|| malformed("access beyond the end of attribute"))
    }

    fn u16(&mut self) -> Checked<u16> {
        Ok(u16::from_be_bytes([self.u8()?, self.u8()?]))
    }

    /// Appends the words of `count` types, and tells whether an uninitialized `this` is among them.
    fn types(&mut self, count: u16, words: &mut Vec<Type<'a>>) -> Checked<bool> {
        let start = words.len();
        for _ in 0..count {
            words.extend(self.one_type()?.words());
        }
        Ok(words[start..].contains(&Type::UninitializedThis))
    }

    fn one_type(&mut self) -> Checked<Type<'a>> {
        Ok(match self.u8()? {
            0 => Type::Top,
            1 => Type::Int,
            2 => Type::Float,
            3 => Type::Double,
            4 => Type::Long,
            5 => Type::Null,
            6 => Type::UninitializedThis,
            7 => match self.u16()? {
                index if self.pool.tag(index) == tag::CLASS => Type::named(self.pool.class_name(index)),
                _ => return Err(malformed("bad class index")),
            },
            8 => match self.u16()? {
                bci if self.listing.opcode_at(bci.into()) == Some(Opcode::New) => Type::Uninitialized(bci),
                _ => return Err(malformed("bad offset for Uninitialized")),
            },
            _ => return Err(malformed("bad verification type")),
        })
    }
}
