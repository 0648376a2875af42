//! The types of the locals and operands at one point in a method.

use crate::class::Class;
use crate::types::Type;
use crate::{Checked, reject, require};

/// A frame's contents, borrowed from the running frame or from a stack map.
#[derive(Clone, Copy)]
pub(crate) struct State<'s, 'a> {
    /// Locals past the end are `Top`.
    pub locals: &'s [Type<'a>],
    pub stack: &'s [Type<'a>],
    pub is_this_uninitialized: bool,
}

impl State<'_, '_> {
    pub fn is_assignable(self, to: State, class: &mut Class) -> Checked<bool> {
        if self.stack.len() != to.stack.len() {
            return Ok(false);
        }
        let locals = self.locals.iter().chain(std::iter::repeat(&Type::Top)).zip(to.locals);
        for (&from, &to) in locals.chain(self.stack.iter().zip(to.stack)) {
            if !class.is_assignable(from, to)? {
                return Ok(false);
            }
        }
        Ok(to.is_this_uninitialized || !self.is_this_uninitialized)
    }
}

#[derive(Default)]
pub(crate) struct Frame<'a> {
    pub max_locals: usize,
    pub max_stack: usize,
    locals: Vec<Type<'a>>,
    stack: Vec<Type<'a>>,
    is_this_uninitialized: bool,
    /// Changes whenever the locals may have, so that handlers need not be checked at every instruction.
    pub revision: usize,
}

impl<'a> Frame<'a> {
    pub fn state(&self) -> State<'_, 'a> {
        State { locals: &self.locals, stack: &self.stack, is_this_uninitialized: self.is_this_uninitialized }
    }

    pub fn reset(&mut self, state: State<'_, 'a>) {
        state.locals.clone_into(&mut self.locals);
        state.stack.clone_into(&mut self.stack);
        self.is_this_uninitialized = state.is_this_uninitialized;
        self.revision += 1;
    }

    /// Sets up the frame that a method starts with.
    pub fn enter(&mut self, arguments: impl Iterator<Item = Type<'a>>) {
        self.reset(State { locals: &[], stack: &[], is_this_uninitialized: false });
        self.locals.extend(arguments.flat_map(Type::words));
        self.is_this_uninitialized = self.locals.first() == Some(&Type::UninitializedThis);
    }

    #[inline]
    pub fn push(&mut self, value: Type<'a>) -> Checked {
        self.stack.push(value);
        self.stack.extend(value.high_word());
        self.check_height()
    }

    #[inline]
    fn check_height(&self) -> Checked {
        require!(self.stack.len() <= self.max_stack, "Operand stack overflow");
        Ok(())
    }

    #[inline]
    pub fn pop_word(&mut self) -> Checked<Type<'a>> {
        let Some(word) = self.stack.pop() else { reject!("Operand stack underflow") };
        Ok(word)
    }

    #[inline]
    pub fn pop_if(&mut self, suits: impl FnOnce(Type) -> bool) -> Checked<Type<'a>> {
        let word = self.pop_word()?;
        require!(suits(word), "Bad type on operand stack");
        Ok(word)
    }

    /// Pops a value of one or two words that is assignable to `expected`, and returns its actual type.
    #[inline]
    pub fn pop(&mut self, expected: Type, class: &mut Class) -> Checked<Type<'a>> {
        if let Some(high) = expected.high_word() {
            self.pop_if(|word| word == high)?;
        }
        let word = self.pop_word()?;
        require!(class.is_assignable(word, expected)?, "Bad type on operand stack");
        Ok(word)
    }

    /// Carries out an [`Opcode::shuffle`](classfile::Opcode::shuffle).
    pub fn shuffle(&mut self, popped: usize, pushed: &[usize]) -> Checked {
        // The words form a moved group and a group that it passes, and neither may split a value.
        let moved = if pushed.is_empty() { popped } else { (pushed.len() - popped).max(1) };
        let mut words = [Type::Top; 4];
        let (passed, moved) = words[..popped].split_at_mut(popped - moved);
        for group in [moved, passed] {
            match group {
                [only] => *only = self.pop_if(|word| word.is_single())?,
                [low, high] => {
                    *high = self.pop_if(|word| word.is_single() || word.is_high_word())?;
                    *low = self
                        .pop_if(|word| if high.is_single() { word.is_single() } else { word.high_word().is_some() })?;
                }
                _ => {}
            }
        }
        self.stack.extend(pushed.iter().map(|&word| words[word]));
        self.check_height()
    }

    fn local_word(&self, index: usize) -> Type<'a> {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }

    /// The type of a local that must hold a value of the `expected` primitive type, or else any reference.
    #[inline]
    pub fn local(&self, index: usize, expected: Type) -> Checked<Type<'a>> {
        let high = expected.high_word();
        require!(high.is_none() || index + 1 < self.locals.len(), "get long/double overflows locals");
        require!(index < self.max_locals, "Local variable table overflow");
        let word = self.local_word(index);
        let suits = if expected.is_reference() { word.is_reference() } else { word == expected };
        require!(suits && high.is_none_or(|high| self.local_word(index + 1) == high), "Bad local variable type");
        Ok(word)
    }

    pub fn store(&mut self, index: usize, value: Type<'a>) -> Checked {
        let end = index + value.words().count();
        require!(end <= self.max_locals, "Local variable table overflow");
        if self.locals.len() < end {
            self.locals.resize(end, Type::Top);
        }
        // Overwriting half of a long or double spoils the other half.
        if self.locals[index].is_high_word() {
            self.locals[index - 1] = Type::Top;
        }
        if self.local_word(end).is_high_word() {
            self.locals[end] = Type::Top;
        }
        self.locals[index..].iter_mut().zip(value.words()).for_each(|(local, word)| *local = word);
        self.revision += 1;
        Ok(())
    }

    /// Gives every copy of an object whose constructor has run its real type.
    pub fn initialize(&mut self, object: Type, class: Type<'a>) {
        self.locals.iter_mut().chain(&mut self.stack).filter(|word| **word == object).for_each(|word| *word = class);
        self.is_this_uninitialized &= object != Type::UninitializedThis;
        self.revision += 1;
    }
}
