//! Reads and writes fields and array elements, with their null checks, bounds checks and card marks.

use super::MacroAssembler;
use super::assembler::{Address, Alu, Scalar, Shift, Size::*, Unary};
use super::buffer::Flag;
use super::layout::{biased_class_field, helper, memory_size, slot};
use super::references::OBJECT_SCALE;
use super::registers::{HEAP, R11, RAX, Register, SCRATCH};
use super::slow_paths::{ENTRY_SITE, Slow};
use crate::{Element, Field, Index, Operand, Value};
use abi::object::*;
use abi::{ClassHead, Helper, Site};
use classfile::Kind;
use std::mem::offset_of;

const NULL: Operand = Operand::Immediate(0);

impl MacroAssembler {
    pub fn null_check(&mut self, object: Register, site: Site) {
        self.trap(site);
        self.load_from_object(S32, RAX, object, 0);
    }

    /// `to` names a register of either file, and the field's kind.
    pub fn load_field(&mut self, to: Value, field: Field, site: Site) {
        if !matches!(field, Field::Fixed { .. }) {
            self.resolve(site);
        }
        let address = self.field_address(field, site);
        self.read(to, address);
    }

    /// The value has the field's kind; a `boolean` is narrowed already. If the field has a slot, the value must
    /// survive the site.
    pub fn store_field(&mut self, field: Field, value: Value, site: Site) {
        if let Field::Fixed { volatile, .. } = field {
            self.write_field(field, value, site);
            if volatile {
                self.asm.full_fence();
            }
        } else {
            self.asm.mov(S64, RAX, slot(site.slot));
            self.asm.test(S64, RAX);
            let stored = self.slow_if(Flag::LessOrEqual, site, Slow::Store { field, value });
            self.write_field(field, value, site);
            self.bind(stored);
        }
        if value.kind != Kind::Reference || value.operand == NULL {
            return;
        }
        match field {
            Field::Fixed { object, .. } | Field::Instance { object } => self.mark_card_of(object),
            Field::Static => self.mark_card_at(RAX),
        }
    }

    pub fn array_length(&mut self, to: Register, array: Register, site: Site) {
        self.trap(site);
        self.load_from_object(S32, to, array, ARRAY_LENGTH_OFFSET);
    }

    /// `to` is a register of either file.
    pub fn load_element(&mut self, to: Operand, element: Element, site: Site) {
        self.check_bounds(element, site);
        let address = self.element_address(element);
        self.read(Value { operand: to, kind: element.kind }, address);
    }

    pub fn store_element(&mut self, element: Element, mut value: Operand, site: Site) {
        self.check_bounds(element, site);
        let needs_barrier = element.kind == Kind::Reference && value != NULL;
        if needs_barrier {
            let Operand::Register(object) = value else { panic!("a reference to store must be in a register") };
            self.check_element_class(element.array, object, site);
        } else if element.kind == Kind::Byte && !matches!(value, Operand::Immediate(0 | 1)) {
            self.load_class(RAX, element.array);
            self.load_sized(S32, SCRATCH, value);
            self.asm.alu(Alu::And, S32, SCRATCH, biased_class_field(RAX, offset_of!(ClassHead, store_mask)));
            value = SCRATCH.into();
        }
        let address = self.element_address(element);
        self.store_operand(memory_size(element.kind), address, value);
        if needs_barrier {
            self.asm.lea(S64, RAX, address);
            self.mark_card_at(RAX);
        }
    }

    /// Throws the exception, which may be null.
    pub fn throw(&mut self, exception: Value, site: Site) {
        self.load(RAX, exception);
        self.call_thrower(Helper::Throw, site);
    }

    /// Leaves the value of the site's slot in `rax`.
    pub(super) fn resolve(&mut self, site: Site) {
        self.asm.mov(S64, RAX, slot(site.slot));
        self.asm.test(S64, RAX);
        let resolved = self.slow_if(Flag::Equal, site, Slow::Call(Helper::Resolve));
        self.bind(resolved);
    }

    /// Expects the value of the field's slot, if it has one, in `rax`. A static field's address stays there.
    pub(super) fn write_field(&mut self, field: Field, value: Value, site: Site) {
        let size = memory_size(value.kind);
        let operand = self.storable(size, value.operand);
        let address = self.field_address(field, site);
        self.store_operand(size, address, operand);
    }

    pub(super) fn mark_card_of(&mut self, object: Register) {
        self.asm.mov(S32, RAX, object);
        self.asm.shift(Shift::Shr, S32, RAX, REFERENCE_TO_CARD_SHIFT as u8);
        self.dirty_card(RAX);
    }

    /// Marks the card of the address in a register, which is lost.
    pub(super) fn mark_card_at(&mut self, address: Register) {
        self.asm.alu(Alu::Sub, S64, address, HEAP);
        self.asm.shift(Shift::Shr, S64, address, card_shift() as u8);
        self.dirty_card(address);
    }

    /// [`abi::Stub::ResolveStore`]: takes a slot's value that is 0 or negated, and returns the plain one.
    pub(super) fn resolve_store_stub(&mut self) {
        let unresolved = self.new_label();
        self.asm.unary(Unary::Neg, S64, RAX);
        self.asm.jump_if(Flag::Equal, unresolved);
        self.asm.ret();
        self.bind(unresolved);
        self.asm.jump_indirect(helper(Helper::Resolve));
    }

    pub(super) fn dirty_card(&mut self, card: Register) {
        self.mark_card(Address::new(HEAP, -(CARD_TABLE_DISTANCE as i32)).indexed(card, 0));
    }

    /// A line of the cache holds the cards of many objects. Threads that keep writing to it take it from each other.
    pub(super) fn mark_card(&mut self, card: Address) {
        if !self.reads_cards {
            return self.asm.store_immediate(S8, card, DIRTY_CARD.into());
        }
        self.asm.test_immediate(S8, card, DIRTY_CARD.into());
        let marked = self.slow_if(Flag::Equal, ENTRY_SITE, Slow::MarkCard(card));
        self.bind(marked);
    }

    /// The next instruction must be the access, because it is marked as the null check.
    fn field_address(&mut self, field: Field, site: Site) -> Address {
        let address = match field {
            Field::Static => return Address::new(RAX, 0),
            Field::Fixed { object, offset, .. } => self.object_field(object, offset as usize, R11),
            Field::Instance { object } => {
                self.asm.alu(Alu::Add, S64, RAX, HEAP);
                Address::new(RAX, 0).indexed(self.object_index(object, R11), OBJECT_SCALE)
            }
        };
        self.trap(site);
        address
    }

    pub(super) fn read(&mut self, to: Value, address: Address) {
        match to.operand {
            Operand::Register(register) => self.load_extended(to.kind, register, address),
            Operand::Float(register) => self.asm.scalar(Scalar::Load, memory_size(to.kind), register, address),
            _ => panic!("a load needs a register"),
        }
    }

    fn check_bounds(&mut self, Element { array, index, .. }: Element, site: Site) {
        let length = self.object_field(array, ARRAY_LENGTH_OFFSET, RAX);
        self.trap(site);
        let (outside, index) = match index {
            Index::Register(index) => {
                self.asm.alu(Alu::Cmp, S32, index, length);
                (Flag::AboveOrEqual, index.into())
            }
            Index::Constant(index) => {
                self.asm.alu_immediate(Alu::Cmp, S32, length, index.into());
                (Flag::BelowOrEqual, Operand::Immediate(index.into()))
            }
        };
        self.throw_if(outside, site, Slow::IndexOutOfBounds { array, index });
    }

    fn element_address(&mut self, Element { array, index, kind }: Element) -> Address {
        let scale = memory_size(kind) as u8;
        match index {
            Index::Constant(index) => self.object_field(array, ARRAY_DATA_OFFSET + (usize::from(index) << scale), RAX),
            Index::Register(index) => {
                self.load_address_in(RAX, array, 0);
                Address::new(RAX, ARRAY_DATA_OFFSET as i32).indexed(index, scale)
            }
        }
    }
}
