//! Reads and writes memory that has been checked already. An access with a site may trap there.

use super::class_field;
use crate::x64::MacroAssembler;
use crate::x64::assembler::{Address, Size::*};
use crate::x64::buffer::Flag;
use crate::x64::layout::memory_size;
use crate::x64::moves::small_immediate;
use crate::x64::registers::{HEAP, RAX, Register, SCRATCH};
use crate::{Atomic, Memory, Operand, Value};
use abi::Site;
use abi::object::{ARRAY_DATA_OFFSET, CARD_TABLE_DISTANCE, card_shift, reference_shift};
use classfile::Kind;

impl MacroAssembler {
    /// `to` has the kind that the value has in memory.
    pub fn read_memory(&mut self, to: Value, memory: Memory, site: Option<Site>) {
        let address = self.locate(memory, to.kind, RAX);
        site.inspect(|&site| self.trap(site));
        self.read(to, address);
    }

    pub fn write_memory(&mut self, memory: Memory, value: Value, marks_card: bool, site: Option<Site>) {
        let size = memory_size(value.kind);
        let address = self.locate(memory, value.kind, RAX);
        let operand = self.storable(size, value.operand);
        site.inspect(|&site| self.trap(site));
        self.store_operand(size, address, operand);
        match memory {
            _ if !marks_card => {}
            Memory::Field { object: Operand::Register(object), .. } => self.mark_card_of(object),
            Memory::Field { object: Operand::Immediate(bits), offset } => {
                let card = (((bits as usize) << reference_shift()) + offset as usize) >> card_shift();
                self.mark_card(Address::new(HEAP, card as i32 - CARD_TABLE_DISTANCE as i32));
            }
            _ => {
                self.asm.lea(S64, RAX, address);
                self.mark_card_at(RAX);
            }
        }
    }

    /// The values are words in registers or immediate: the new one, after the expected one if there is any.
    pub fn update_memory(&mut self, atomic: Atomic, to: Register, memory: Memory, values: &[Value], site: Site) {
        let (kind, size) = (values[0].kind, memory_size(values[0].kind));
        let address = self.locate(memory, kind, SCRATCH);
        self.asm.lea(S64, SCRATCH, address);
        let target = Address::new(SCRATCH, 0);
        self.load(RAX, values[0]);
        self.trap(site);
        match (atomic, values[values.len() - 1].operand) {
            (Atomic::Swap, _) => self.asm.xchg(size, RAX, target),
            (Atomic::Add, _) => self.asm.lock_xadd(size, target, RAX),
            (_, Operand::Register(new)) => self.asm.lock_cmpxchg(size, target, new),
            _ => unreachable!("a value to compare and set is in a register"),
        }
        match atomic {
            Atomic::CompareAndSet => self.flag_to_boolean(Flag::Equal, to),
            _ => self.asm.mov(size, to, RAX),
        }
        if kind == Kind::Reference {
            self.mark_card_at(SCRATCH);
        }
    }

    pub fn find_object(&mut self, to: Register, object: Register) {
        self.load_address_in(to, object, 0);
    }

    /// Reads a word of an object's class.
    pub fn read_class_word(&mut self, to: Value, object: Register, offset: u32, site: Option<Site>) {
        site.inspect(|&site| self.trap(site));
        self.load_class_id(RAX, object);
        self.read(to, class_field(RAX, offset));
    }

    /// The address may use `spare`, and no other scratch register.
    pub(super) fn locate(&mut self, memory: Memory, kind: Kind, spare: Register) -> Address {
        let scale = memory_size(kind) as u8;
        match memory {
            Memory::Field { object, offset } => self.inside(object, offset as usize, spare),
            Memory::Element { array, index: Operand::Immediate(index) } => {
                self.inside(array, ARRAY_DATA_OFFSET + ((index as usize) << scale), spare)
            }
            Memory::Element { array, index } => self.indexed(array, ARRAY_DATA_OFFSET, index, scale, spare),
            Memory::Addressed { address, index, is_scaled, displacement } => {
                let (start, scale) = if is_scaled { (ARRAY_DATA_OFFSET as i32, scale) } else { (0, 0) };
                Address::new(address, start + displacement).indexed(self.in_register(S64, index, spare), scale)
            }
            Memory::Raw { base: Operand::Immediate(0), offset, .. } => {
                Address::new(self.in_register(S64, offset, spare), 0)
            }
            Memory::Raw { base: Operand::Register(base), offset, may_be_null: true } => {
                let absolute = self.new_label();
                self.asm.mov(S32, spare, base);
                self.jump_if_zero(S32, spare, absolute);
                self.load_address_in(spare, base, 0);
                self.bind(absolute);
                match offset {
                    Operand::Register(offset) => Address::new(spare, 0).indexed(offset, 0),
                    _ => Address::new(spare, small_immediate(offset).expect("a far offset is in a register")),
                }
            }
            Memory::Raw { base, offset: Operand::Immediate(offset), .. } => self.inside(base, offset as usize, spare),
            Memory::Raw { base, offset, .. } => self.indexed(base, 0, offset, 0, spare),
        }
    }

    /// An immediate reference is null or names a fixed object, so its offset is small.
    fn inside(&mut self, object: Operand, offset: usize, spare: Register) -> Address {
        match object {
            Operand::Register(object) => self.object_field(object, offset, spare),
            Operand::Immediate(bits) => Address::new(HEAP, (((bits as usize) << reference_shift()) + offset) as i32),
            _ => unreachable!("an object is in a register or immediate"),
        }
    }

    fn indexed(&mut self, object: Operand, offset: usize, index: Operand, scale: u8, spare: Register) -> Address {
        let Operand::Register(index) = index else { unreachable!("an index is in a register or immediate") };
        match object {
            Operand::Register(object) => {
                self.load_address_in(spare, object, 0);
                Address::new(spare, offset as i32).indexed(index, scale)
            }
            _ => self.inside(object, offset, spare).indexed(index, scale),
        }
    }
}
