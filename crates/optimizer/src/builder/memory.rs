//! Reads the accesses of fields and elements, and leaves out the loads whose result is known.

use super::Builder;
use super::paths::Path;
use crate::fold::{self, Condition};
use crate::ir::{Access, Mutability, Op, Value, Writes};
use crate::vm::{Constancy, Constant, Field};
use abi::ClassHead;
use abi::object::{ARRAY_DATA_OFFSET, ARRAY_LENGTH_OFFSET};
use abi::optimized::{Assumption, ClassId, Reason};
use classfile::{Kind, Opcode};
use masm::{IntegerOp, OnNull, Operation, Relation, Test};
use std::mem::offset_of;

/// How many values in memory a path remembers.
const REMEMBERED: usize = 24;

/// What some place in memory holds.
#[derive(Clone, Copy, PartialEq)]
pub struct Known {
    /// The object, and the index or `NONE`.
    place: [Value; 2],
    access: Access,
    value: Value,
}

impl Path {
    pub fn forget(&mut self, writes: Writes) {
        match writes {
            Writes::Nothing => {}
            Writes::Alias(alias) => self.memory.retain(|known| known.access.alias != alias),
            Writes::Anything => self.memory.retain(|known| known.access.mutability == Mutability::Immutable),
        }
    }

    fn remember(&mut self, place: &[Value], access: Access, value: Value) {
        if access.mutability != Mutability::Pinned {
            self.memory.drain(..usize::from(self.memory.len() == REMEMBERED));
            self.memory.push(Known { place: padded(place), access, value });
        }
    }
}

fn padded(place: &[Value]) -> [Value; 2] {
    [place[0], place.get(1).copied().unwrap_or(Value::NONE)]
}

pub fn element_access(kind: Kind) -> Access {
    Access { offset: ARRAY_DATA_OFFSET as u32, alias: kind as u32, kind, mutability: Mutability::Mutable }
}

impl Builder<'_> {
    pub fn load(&mut self, place: &[Value], access: Access, declared: Option<ClassId>) -> Value {
        let is_it = |known: &&Known| known.place == padded(place) && known.access.alias == access.alias;
        if let Some(known) = self.path.memory.iter().find(is_it).filter(|_| access.mutability != Mutability::Pinned) {
            return known.value;
        }
        let value = self.add(Op::Load(access), access.kind.widened(), place);
        self.refine(self.path.block, value, self.within(declared));
        self.path.remember(place, access, value);
        value
    }

    pub fn store(&mut self, place: &[Value], access: Access, value: Value) {
        let value = self.narrow(value, access.kind);
        let is_old = self.graph.as_object(value).is_some_and(|object| object.fixed != 0);
        let marks_card = access.kind == Kind::Reference && self.graph.as_number(value).is_none() && !is_old;
        // A store to a new object changes no other.
        let is_new = |object: Value| matches!(self.graph[object].op, Op::Allocate { .. });
        let is_apart = |known: &&Known| known.place[0] != place[0] && is_new(known.place[0]) && is_new(place[0]);
        let apart = self.path.memory.iter().filter(|known| known.access.alias == access.alias).filter(is_apart);
        let apart: Vec<_> = apart.copied().collect();
        self.add(Op::Store { access, marks_card }, Kind::Void, &[place, &[value]].concat());
        self.path.memory.extend(apart);
        self.path.remember(place, access, value);
    }

    /// Leaves it to baseline code to initialize a class. That happens once, so the code is kept.
    pub fn pass_barrier(&mut self, crate::vm::Barrier { mirror, admitted, thread_id }: crate::vm::Barrier) {
        // A stale limit is never too high. No field and no element has these aliases.
        let access = |offset: u32| Access {
            offset,
            alias: 1 << 30 | offset,
            kind: Kind::Long,
            mutability: Mutability::Immutable,
        };
        let mirror = self.constant(Constant::Object(mirror), Kind::Reference);
        if !self
            .path
            .memory
            .iter()
            .any(|known| known.place[0] == mirror && known.access.alias == access(admitted).alias)
        {
            let (limit, thread) = (
                self.load(&[mirror], access(admitted), None),
                self.add(Op::Thread { is_carrier: true }, Kind::Reference, &[]),
            );
            let id = self.add(Op::Load(access(thread_id)), Kind::Long, &[thread]);
            let guard =
                self.add_leaving(Op::Guard(masm::Test::Compare(Relation::Less), true), Kind::Void, &[id, limit], None);
            // This keeps it where it is.
            if let Some(exit) = self.graph[guard].exit {
                self.graph[exit].has_failed = true;
            }
        }
    }

    fn field(&mut self, opcode: Opcode, index: u16) -> Option<Field> {
        let field = self.vm.field_operand(self.scope().method, opcode, index);
        self.linked(field)
    }

    fn holder(&mut self, field: &Field) -> Option<Value> {
        match field.statics {
            Some(mirror) => Some(self.constant(Constant::Object(mirror), Kind::Reference)),
            None => {
                let object = self.pop();
                self.check_null(object).map(|()| object)
            }
        }
    }

    fn field_access(&self, field: &Field, object: Value) -> Access {
        let is_owner = |known: &Known, owner| {
            (known.place[0], known.access.alias) == (object, owner) && self.type_of(known.value).is_present
        };
        let mutability = match field.constancy {
            Constancy::Trusted => Mutability::Immutable,
            Constancy::Final if matches!(self.graph[object].op, Op::Allocate { .. }) => Mutability::Immutable,
            Constancy::Final => Mutability::Mutable,
            Constancy::Weak => Mutability::Pinned,
            Constancy::Session { owner } if self.path.memory.iter().any(|known| is_owner(known, owner)) => {
                Mutability::Mutable
            }
            _ if field.is_volatile || self.scopes.iter().any(|scope| scope.info.is_scoped) => Mutability::Pinned,
            _ => Mutability::Mutable,
        };
        Access { offset: field.offset, alias: field.id, kind: field.kind, mutability }
    }

    pub fn load_field(&mut self, opcode: Opcode, index: u16) -> Option<Value> {
        let field = self.field(opcode, index)?;
        let object = self.holder(&field)?;
        if let Some(number) = fold::unboxed(&self.graph, object, field.offset, field.kind) {
            return Some(number);
        } else if let Some(constant) = self.constant_field(&field, object) {
            return Some(self.stable(constant, field.kind, field.stability));
        }
        let value = self.load(&[object], self.field_access(&field, object), field.declared);
        if field.is_volatile {
            // Reading it again is harmless.
            let checkpoint = self.path.checkpoint;
            self.add(Op::Barrier { is_fence: false }, Kind::Void, &[]);
            self.path.checkpoint = checkpoint;
        }
        Some(value)
    }

    fn constant_field(&mut self, field: &Field, object: Value) -> Option<Constant> {
        let object = self.graph.as_object(object)?;
        let is_fixed = matches!(field.constancy, Constancy::Trusted | Constancy::Watched);
        let has_it = field.statics.is_some() || self.vm.is_subtype(object.class, field.holder);
        let constant =
            (has_it && (is_fixed || field.stability > 0)).then(|| self.vm.read(object.id, field.offset, field.kind))?;
        match (field.constancy, constant) {
            (Constancy::Trusted, _) => {}
            (_, Constant::Bits(0)) => return None,
            (Constancy::Watched, Constant::Object(target)) if self.request.speculates => {
                self.graph.assumptions.push(Assumption::CallSite { site: object.id, target: target.id });
            }
            (Constancy::Watched, _) => return None,
            _ => {}
        }
        Some(constant)
    }

    /// A constant that was read from a place with [`Field::stability`].
    fn stable(&mut self, constant: Constant, kind: Kind, stability: u8) -> Value {
        if let (Constant::Object(array), 2..) = (constant, stability) {
            self.stable_arrays.insert(array.id, stability - 1);
        }
        self.constant(constant, kind)
    }

    pub fn store_field(&mut self, opcode: Opcode, index: u16) -> Option<()> {
        let field = self.field(opcode, index)?;
        let value = self.pop();
        let object = self.holder(&field)?;
        self.store(&[object], self.field_access(&field, object), value);
        if field.is_volatile {
            self.add(Op::Barrier { is_fence: true }, Kind::Void, &[]);
        }
        Some(())
    }

    pub fn length(&mut self, array: Value) -> Option<Value> {
        self.check_null(array)?;
        let known = self.graph.as_object(array).filter(|object| self.vm.class(object.class).component.is_some());
        Some(match known.map(|array| self.vm.read(array.id, ARRAY_LENGTH_OFFSET as u32, Kind::Int)) {
            Some(length) => self.constant(length, Kind::Int),
            None => self.function(Op::Length, Kind::Int, &[array]),
        })
    }

    /// Pops an array and an index, and checks them.
    fn pop_element(&mut self) -> Option<[Value; 2]> {
        let place @ [array, index] = self.pop_pair();
        let length = self.length(array)?;
        self.guard(Condition::new(Relation::Below, index, length), Reason::Check).map(|()| place)
    }

    pub fn component_of(&self, array: Value) -> Option<ClassId> {
        self.vm.class(self.type_of(array).class?).component
    }

    pub fn load_element(&mut self, kind: Kind) -> Option<Value> {
        let place = self.pop_element()?;
        let declared =
            self.component_of(place[0]).filter(|&class| kind == Kind::Reference && !self.vm.class(class).is_object);
        Some(self.read_element(place, kind, declared))
    }

    /// The index is within bounds.
    pub fn read_element(&mut self, place: [Value; 2], kind: Kind, declared: Option<ClassId>) -> Value {
        if let (Some(array), Some(index)) = (self.graph.as_object(place[0]), self.graph.as_number(place[1]))
            && let Some(&stability) = self.stable_arrays.get(&array.id)
            && let Ok(offset) = u32::try_from(ARRAY_DATA_OFFSET as i64 + index * kind.size() as i64)
            && let element = self.vm.read(array.id, offset, kind)
            && element != Constant::Bits(0)
        {
            return self.stable(element, kind, stability);
        }
        self.load(&place, element_access(kind), declared)
    }

    pub fn store_element(&mut self, kind: Kind) -> Option<()> {
        let mut value = self.pop();
        let place @ [array, _] = self.pop_element()?;
        if kind == Kind::Reference {
            self.check_element_class(array, value)?;
        } else if kind == Kind::Byte && !matches!(fold::range(&self.graph, value), (0.., ..=1)) {
            let mask = match self.component_of(array).map(|class| self.vm.class(class).kind) {
                Some(Kind::Boolean) => self.int(1),
                Some(Kind::Byte) => self.int(-1),
                _ => self.function(Op::ClassWord(offset_of!(ClassHead, store_mask) as u32), Kind::Int, &[array]),
            };
            value = self.compute(Operation::Integer(IntegerOp::And), Kind::Int, &[value, mask]);
        }
        self.store(&place, element_access(kind), value);
        Some(())
    }

    fn check_element_class(&mut self, array: Value, value: Value) -> Option<()> {
        let is_own = matches!(self.graph[value].op, Op::Load(_)) && self.graph[value].inputs[0] == array;
        if is_own || self.graph.as_number(value).is_some() {
            return Some(());
        }
        if !self.type_of(array).is_exact {
            self.guess_class(array, false)?;
        }
        let fits = match self.component_of(array).filter(|_| self.type_of(array).is_exact) {
            Some(class) => self.is_instance(value, class, OnNull::Passes),
            None => {
                let component = Op::ClassWord(offset_of!(ClassHead, component) as u32);
                Condition::of(
                    Test::Assignable(OnNull::Passes),
                    &[value, self.function(component, Kind::Long, &[array])],
                )
            }
        };
        self.guard(fits, Reason::Check)
    }
}
