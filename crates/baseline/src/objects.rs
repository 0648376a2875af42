//! Translates constants, field and array accesses, allocation, type checks and locking.

use crate::stack::reference_bit;
use crate::translator::Translator;
use abi::{OwnField, Site};
use classfile::{Constant, Kind, Opcode};
use masm::{Element, Field, Index, MacroAssembler, Operand, Register, Value};

impl Translator<'_> {
    pub fn load_constant(&mut self, index: u16) {
        let pool = self.source.pool;
        match pool.get(index) {
            Some(Constant::Integer(value)) => self.stack.push(Operand::Immediate(value.into()), Kind::Int),
            Some(Constant::Long(value)) => self.stack.push(Operand::Immediate(value), Kind::Long),
            Some(Constant::Float(bits)) => self.push_float(bits),
            Some(Constant::Double(bits)) => self.push_double(bits),
            _ => {
                let kind = Kind::of(pool.loadable_type(index).expect("verified code loads only constants"));
                self.read_field(Opcode::Ldc, index, kind, None);
            }
        }
    }

    pub fn load_field(&mut self, opcode: Opcode, index: u16) {
        let object = (opcode == Opcode::Getfield).then(|| self.pop_register());
        self.read_field(opcode, index, self.field_kind(index), object);
    }

    pub fn store_field(&mut self, opcode: Opcode, index: u16) {
        let mut value = Value { kind: self.field_kind(index), ..self.stack.pop() };
        let object = (opcode == Opcode::Putfield).then(|| self.pop_register());
        match value.operand {
            Operand::Immediate(bits) if value.kind == Kind::Boolean => value.operand = Operand::Immediate(bits & 1),
            Operand::Immediate(_) => {}
            _ => {
                // Only a value register is sure to survive resolution.
                let register = self.stack.in_register(self.masm, value);
                if value.kind == Kind::Boolean {
                    self.masm.narrow(register, value.kind);
                }
                value.operand = register.into();
            }
        }
        let (field, mut site) = self.locate_field(opcode, index, object);
        site.references |= reference_bit(value);
        self.masm.store_field(field, value, site);
    }

    pub fn load_element(&mut self, kind: Kind) {
        let element = self.pop_element(kind);
        let result = self.stack.allocate_for(self.masm, kind, Some(element.array));
        self.masm.load_element(result, element, self.throwing_site());
        self.stack.push(result, kind);
    }

    pub fn store_element(&mut self, kind: Kind) {
        let mut value = self.stack.pop();
        let element = self.pop_element(kind);
        if kind == Kind::Reference {
            self.record_class(element.array.into());
        }
        if kind == Kind::Reference && value.operand != Operand::Immediate(0) {
            value.operand = self.stack.in_register(self.masm, value).into();
        }
        self.masm.store_element(element, value.operand, self.throwing_site());
    }

    pub fn new_instance(&mut self, index: u16) {
        let site = self.site_with_slot(Opcode::New, index);
        self.masm.new_instance(site);
        self.push_result(Kind::Reference);
    }

    pub fn new_array(&mut self, opcode: Opcode, index: u16) {
        let length = self.stack.pop();
        let site = self.site_with_slot(opcode, index);
        self.masm.new_array(length, site);
        self.push_result(Kind::Reference);
    }

    pub fn new_multi_array(&mut self, index: u16, dimensions: usize) {
        self.stack.spill_all(self.masm);
        let site = self.site_with_slot(Opcode::Multianewarray, index);
        self.masm.new_multi_array(site);
        self.stack.pop_words(dimensions, self.values);
        self.push_result(Kind::Reference);
    }

    pub fn check_type(
        &mut self,
        opcode: Opcode,
        index: u16,
        result: Kind,
        emit: fn(&mut MacroAssembler, Register, Site),
    ) {
        let object = self.pop_register();
        self.record_class(object.into());
        let mut site = self.site_with_slot(opcode, index);
        site.references |= object.value_bit();
        emit(self.masm, object, site);
        self.stack.push(object, result);
    }

    pub fn monitor(&mut self, emit: fn(&mut MacroAssembler, Operand, Site)) {
        let object = self.pop_register();
        let site = self.site();
        self.masm.null_check(object, site);
        emit(self.masm, object.into(), site);
    }

    fn field_kind(&self, index: u16) -> Kind {
        Kind::of(self.source.pool.name_and_type(index).1)
    }

    fn read_field(&mut self, opcode: Opcode, index: u16, kind: Kind, object: Option<Register>) {
        let operand = self.stack.allocate_for(self.masm, kind, object);
        let (field, site) = self.locate_field(opcode, index, object);
        self.masm.load_field(Value { operand, kind }, field, site);
        self.stack.push(operand, kind);
    }

    fn locate_field(&mut self, opcode: Opcode, index: u16, object: Option<Register>) -> (Field, Site) {
        let Some(object) = object else { return (Field::Static, self.site_with_slot(opcode, index)) };
        if let Some(OwnField { offset, volatile }) = self.source.class.instance_field(index, opcode == Opcode::Putfield)
        {
            return (Field::Fixed { object, offset, volatile }, self.throwing_site());
        }
        let mut site = self.site_with_slot(opcode, index);
        site.references |= object.value_bit();
        (Field::Instance { object }, site)
    }

    fn pop_element(&mut self, kind: Kind) -> Element {
        let (array, index) = self.pop_pair();
        let array = self.stack.in_register(self.masm, array);
        let index = match index.operand {
            Operand::Immediate(index @ 0..=0xFFFF) => Index::Constant(index as u16),
            _ => Index::Register(self.stack.in_register(self.masm, index)),
        };
        Element { array, index, kind }
    }
}
