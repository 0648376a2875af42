//! Reads allocations, type checks and locking.

use super::Builder;
use super::facts::{Type, passes};
use crate::ir::{Op, Value};
use crate::vm::{Constant, Object};
use abi::object::{ARRAY_DATA_OFFSET, REFERENCE_SIZE};
use abi::optimized::{ClassId, Reason};
use classfile::{Kind, Opcode};
use masm::{Boxing, OnNull, Search};

/// How often an instruction must have seen one class before it is taken to see no other.
const EVIDENCE: u32 = 12;
/// An array of so few arrays is made in line.
const MOST_ROWS: i64 = 4;

impl Builder<'_> {
    fn class(&mut self, opcode: Opcode, index: u16) -> Option<ClassId> {
        let class = self.vm.class_operand(self.scope().method, opcode, index);
        self.linked(class)
    }

    /// An array has a length.
    pub fn allocate(&mut self, class: ClassId, length: &[Value]) -> Value {
        let info = self.vm.class(class);
        self.add_with_state(Op::Allocate { class, size: info.size, is_plain: info.is_plain }, Kind::Reference, length)
    }

    pub fn make_box(&mut self, boxing: Boxing, number: Value, shared: Object) -> Value {
        let (number, array) =
            (self.narrow(number, boxing.kind), self.constant(Constant::Object(shared), Kind::Reference));
        let index = self.graph.as_number(number).map(|number| number.wrapping_sub(boxing.lowest.into()));
        match index.filter(|index| (0..boxing.shared.into()).contains(index)) {
            Some(index) => {
                let offset = ARRAY_DATA_OFFSET + index as usize * REFERENCE_SIZE;
                let element = self.vm.read(shared.id, offset as u32, Kind::Reference);
                self.constant(element, Kind::Reference)
            }
            None => self.add_with_state(Op::Box(boxing), Kind::Reference, &[number, array]),
        }
    }

    pub fn new_instance(&mut self, index: u16) -> Option<Value> {
        let class = self.class(Opcode::New, index)?;
        Some(match self.vm.class(class).has_finalizer {
            true => self.add_call(Op::AllocateFinalizable(class), Kind::Reference, &[]),
            false => self.allocate(class, &[]),
        })
    }

    pub fn new_array(&mut self, opcode: Opcode, index: u16) -> Option<Value> {
        let (class, length) = (self.class(opcode, index)?, self.pop());
        Some(self.allocate(class, &[length]))
    }

    pub fn new_multi_array(&mut self, index: u16, dimensions: usize) -> Option<Value> {
        let class = self.class(Opcode::Multianewarray, index)?;
        self.path.top -= dimensions;
        if let &[rows, columns] = &self.path.words[self.path.top..][..dimensions]
            && let Some(count @ 1..=MOST_ROWS) = self.graph.as_number(rows)
            && let Some(row_class) = self.vm.class(class).component
        {
            let array = self.allocate(class, &[rows]);
            for index in 0..count {
                let (row, index) = (self.allocate(row_class, &[columns]), self.int(index));
                self.store(&[array, index], super::memory::element_access(Kind::Reference), row);
            }
            return Some(array);
        }
        let array = self.add_with_state(Op::AllocateDimensions, Kind::Reference, &[]);
        self.refine(self.path.block, array, Type::exactly(class));
        Some(array)
    }

    /// Guards that an object has the one class that the current instruction has seen, if it has seen only one.
    pub fn guess_class(&mut self, object: Value, may_be_null: bool) -> Option<()> {
        let seen = self.scope().flow.body.receivers(self.scope().bci);
        let (known, may_guess) = (self.type_of(object), self.may_guess(Reason::Class));
        if may_guess && seen.nulls == 0 && seen.rows.first().is_some_and(|row| row.1 >= EVIDENCE) {
            let is_null = self.is_null(object);
            if !matches!(self.examine(is_null), Ok(true)) {
                self.guard(is_null.negated(), Reason::Class)?;
            }
        }
        match seen.rows[..] {
            [(class, EVIDENCE..)]
                if may_guess && seen.others == 0 && passes(self.vm, known, class, Search::Exact).is_none() =>
            {
                let null = if may_be_null { OnNull::Passes } else { OnNull::Impossible };
                self.guard(self.is_exactly(object, class, null), Reason::Class)
            }
            _ => Some(()),
        }
    }

    pub fn check_type(&mut self, opcode: Opcode, index: u16) -> Option<Value> {
        let (object, is_cast) = (self.pop(), opcode == Opcode::Checkcast);
        let Some(class) = self.vm.class_operand(self.scope().method, opcode, index) else {
            // Only null gets by without resolving the class.
            let is_null = self.is_null(object);
            self.guard(is_null, Reason::Unlinked)?;
            return Some(self.graph.number(if is_cast { Kind::Reference } else { Kind::Int }, 0));
        };
        let condition = self.is_instance(object, class, if is_cast { OnNull::Passes } else { OnNull::Fails });
        let search = self.vm.class(class).search;
        if passes(self.vm, self.type_of(object), class, search).is_none() && (is_cast || search == Search::Secondary) {
            self.guess_class(object, true)?;
        }
        if is_cast { self.guard(condition, Reason::Check).map(|()| object) } else { Some(self.truth(condition)) }
    }

    pub fn monitor(&mut self, opcode: Opcode) -> Option<()> {
        let object = self.pop();
        self.check_null(object)?;
        if opcode == Opcode::Monitorexit {
            self.add_with_state(Op::Unlock, Kind::Void, &[object]);
        } else {
            // A thread that has waited for the lock has it, so its frame goes on behind the instruction.
            let (lock, state) =
                (self.add(Op::Lock, Kind::Void, &[object]), self.state(self.scope().next, self.path.top));
            self.attach_exit(lock, state, abi::optimized::Resume::Before, None);
        }
        Some(())
    }
}
