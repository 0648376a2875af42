//! Turns references into addresses, and offsets from the heap base into references.
//!
//! An address scales its index by at most 8, so a wider reference is doubled in a spare register first.

use super::MacroAssembler;
use super::assembler::{Address, Shift, Size, Size::*};
use super::layout::field;
use super::registers::{HEAP, Register};
use abi::object::{USUAL_REFERENCE_SHIFT, reference_shift};

/// The scale of an index that [`MacroAssembler::object_index`] gives.
pub(super) const OBJECT_SCALE: u8 = USUAL_REFERENCE_SHIFT as u8;

impl MacroAssembler {
    /// The register that holds an eighth of the object's offset: its own, or `spare`, which may be the same.
    /// The flags are preserved, and a trap that has just been marked stays with the instruction that follows this.
    #[inline]
    pub(super) fn object_index(&mut self, object: Register, spare: Register) -> Register {
        if reference_shift() == USUAL_REFERENCE_SHIFT { object } else { self.widen(object, spare) }
    }

    #[cold]
    fn widen(&mut self, mut object: Register, spare: Register) -> Register {
        let trap = self.asm.buffer.take_site_ahead();
        for _ in USUAL_REFERENCE_SHIFT..reference_shift() {
            self.asm.lea(S64, spare, Address::new(object, 0).indexed(object, 0));
            object = spare;
        }
        trap.inspect(|&site| self.trap(site));
        spare
    }

    /// The address may use `spare`.
    #[inline]
    pub(super) fn object_field(&mut self, object: Register, offset: usize, spare: Register) -> Address {
        field(HEAP, offset).indexed(self.object_index(object, spare), OBJECT_SCALE)
    }

    #[inline]
    pub(super) fn load_from_object(&mut self, size: Size, to: Register, object: Register, offset: usize) {
        let address = self.object_field(object, offset, to);
        self.asm.mov(size, to, address);
    }

    pub(super) fn load_address_in(&mut self, to: Register, object: Register, offset: usize) {
        let address = self.object_field(object, offset, to);
        self.asm.lea(S64, to, address);
    }

    pub(super) fn offset_to_reference(&mut self, register: Register) {
        self.asm.shift(Shift::Shr, S64, register, reference_shift() as u8);
    }
}
