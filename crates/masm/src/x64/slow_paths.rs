//! The rarely taken parts of sequences, which are emitted after a method's main line, and the sites of calls and traps.

use super::assembler::{Address, Size, Size::*, Unary};
use super::buffer::Flag;
use super::layout::{helper, stub};
use super::registers::{FloatRegister, OPERANDS, Register};
use super::{Label, MacroAssembler};
use crate::{DivisionOp, Field, Operand, Value};
use abi::object::{ARRAY_LENGTH_OFFSET, DIRTY_CARD};
use abi::optimized::ClassId;
use abi::{Helper, NO_SLOT, Site, Stub};

/// The site of anything in a prologue or a native wrapper.
pub const ENTRY_SITE: Site = Site { offset: 0, bci: 0, depth: 0, slot: NO_SLOT, references: 0 };

#[derive(Clone, Copy)]
pub enum Slow {
    /// Calls a helper that takes no operands.
    Call(Helper),
    /// Leaves for a helper, before there is a frame.
    Leave(Helper),
    /// Calls a helper that takes no operands and throws.
    Throw(Helper),
    DivideByMinusOne {
        op: DivisionOp,
        size: Size,
        left: Register,
    },
    Saturate {
        size: Size,
        to: Register,
        precision: Size,
        from: FloatRegister,
    },
    IndexOutOfBounds {
        array: Register,
        index: Operand,
    },
    /// The store to a field that is unresolved or volatile.
    Store {
        field: Field,
        value: Value,
    },
    /// The rest of a subtype check, which throws about `object` if it fails.
    RequireSubtype {
        object: Register,
        throw: Helper,
    },
    /// The rest of a subtype check, which leaves its answer in the flags.
    TestSubtype,
    /// Adds to the profile's cell at this offset from the heap base.
    Count(i32),
    MarkCard(Address),
    /// The allocation of an instance, or of an array with a length, in optimized code.
    Allocate {
        to: Register,
        class: ClassId,
        length: Option<Operand>,
    },
}

#[derive(Clone, Copy)]
pub struct SlowPath {
    entry: Label,
    resume: Label,
    site: Site,
    work: Slow,
}

/// Nothing is live where a method can only throw.
fn throwing(site: Site) -> Site {
    Site { depth: 0, references: 0, ..site }
}

impl MacroAssembler {
    /// Branches to a slow path, and returns the label at which that resumes, for the caller to bind.
    pub(super) fn slow_if(&mut self, flag: Flag, site: Site, work: Slow) -> Label {
        let resume = self.new_label();
        let entry = self.detour(resume, site, work);
        self.asm.jump_if(flag, entry);
        resume
    }

    /// Returns the label of a slow path that goes on at `resume`.
    pub(super) fn detour(&mut self, resume: Label, site: Site, work: Slow) -> Label {
        let entry = self.new_label();
        self.slow_paths.push(SlowPath { entry, resume, site, work });
        entry
    }

    /// Branches to a slow path that never resumes.
    pub(super) fn throw_if(&mut self, flag: Flag, site: Site, work: Slow) {
        self.slow_if(flag, site, work);
    }

    /// Marks the next instruction as one that faults on null.
    pub(super) fn trap(&mut self, site: Site) {
        self.asm.buffer.site(throwing(site), 1);
    }

    pub(super) fn call_at(&mut self, target: Address, site: Site) {
        self.asm.call(target);
        self.asm.buffer.site(site, 0);
    }

    pub(super) fn call_thrower(&mut self, thrower: Helper, site: Site) {
        self.call_at(helper(thrower), throwing(site));
    }

    pub(super) fn emit_slow_paths(&mut self) {
        let mut paths = std::mem::take(&mut self.slow_paths);
        for path in paths.drain(..) {
            self.bind(path.entry);
            self.emit_slow_path(path);
        }
        self.slow_paths = paths;
    }

    fn emit_slow_path(&mut self, SlowPath { resume, site, work, .. }: SlowPath) {
        match work {
            Slow::Call(target) => self.call_at(helper(target), site),
            Slow::Leave(target) => return self.asm.jump_indirect(helper(target)),
            Slow::Throw(thrower) => return self.call_thrower(thrower, site),
            Slow::DivideByMinusOne { op: DivisionOp::Quotient, size, left } => self.asm.unary(Unary::Neg, size, left),
            Slow::DivideByMinusOne { op: DivisionOp::Remainder, left, .. } => self.asm.zero(left),
            Slow::Saturate { size, to, precision, from } => self.saturate(size, to, precision, from, resume),
            Slow::IndexOutOfBounds { array, index } => {
                self.load_sized(S32, OPERANDS[0], index);
                self.load_from_object(S32, OPERANDS[1], array, ARRAY_LENGTH_OFFSET);
                return self.call_thrower(Helper::ThrowIndexOutOfBounds, site);
            }
            Slow::Store { field, value } => {
                self.call_at(stub(Stub::ResolveStore), site);
                self.write_field(field, value, site);
                self.asm.full_fence();
            }
            Slow::RequireSubtype { object, throw } => {
                self.asm.call(stub(Stub::IsSecondarySubtype));
                self.asm.jump_if(Flag::Equal, resume);
                self.asm.mov(S32, OPERANDS[0], object);
                return self.call_thrower(throw, site);
            }
            Slow::TestSubtype => self.asm.call(stub(Stub::IsSecondarySubtype)),
            Slow::MarkCard(card) => self.asm.store_immediate(S8, card, DIRTY_CARD.into()),
            Slow::Count(cell) => self.count(cell),
            Slow::Allocate { to, class, length } => self.allocate_slowly(to, class, length, site),
        }
        self.asm.jump(resume);
    }
}
