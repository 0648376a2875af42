//! Computes on vectors in the float registers, and moves them. A result may replace any input.

use super::packed::{LOAD, Packed, STORE, XOR, packed};
use super::processor::{has_avx512, vector_size};
use crate::x64::MacroAssembler;
use crate::x64::assembler::{Address, Place, Size::*};
use crate::x64::buffer::{Flag, Label};
use crate::x64::layout::{argument, frame};
use crate::x64::registers::{FLOAT_SCRATCH, RAX, Register};
use crate::{LaneOp, Memory, Operand, Shape, ShiftOp, Value, WIDEST_VECTOR};
use abi::{Site, WORD};
use classfile::Kind;

const FIRST: u8 = FLOAT_SCRATCH[0].0;
const SECOND: u8 = FLOAT_SCRATCH[1].0;
/// The one mask register of AVX-512 that is used, and only within a sequence.
const FLAGS: u8 = 1;
/// The bytes of the narrowest vector register.
const NARROWEST: usize = 16;
const SHUFFLE_BYTES: Packed = packed(2, 0x00);
const BLEND_BYTES: Packed = packed(3, 0x4C);
const SIGNS_TO_FLAGS: Packed = packed(2, 0x29).prefixed(2).newer_if(true);

fn number(operand: Operand) -> u8 {
    let Operand::Float(register) = operand else { unreachable!("a vector is in a register") };
    register.0
}

fn at(register: u8) -> Place {
    Place::Register(register)
}

impl LaneOp {
    pub fn is_supported(self, shape: Shape) -> bool {
        shape.bytes() <= vector_size()
            && match self {
                Self::Permute => shape.lane.size() % 2 == 1 || shape.lane.size() == 4 || shape.bytes() == WIDEST_VECTOR,
                Self::Indices | Self::Select | Self::Narrow | Self::Keep { .. } | Self::UpperHalf => true,
                _ => !self.gives_vector() || Packed::of(self, shape).is_some(),
            }
    }
}

impl Shape {
    /// Whether only some lanes can be loaded or stored. Nothing traps in the others.
    pub fn has_masked_access(self) -> bool {
        self.bytes() >= NARROWEST && (self.lane.size() >= 4 || has_avx512())
    }
}

impl MacroAssembler {
    /// A place that only moves use, to open a cycle.
    pub const SPARE_VECTOR: Operand = Operand::Float(FLOAT_SCRATCH[1]);

    /// Between registers and slots, which have at least 16 bytes.
    pub fn copy_vector(&mut self, to: Operand, from: Operand, bytes: usize) {
        match (to, from) {
            _ if to == from => {}
            (Operand::Frame(_), Operand::Frame(_)) => {
                self.copy_vector(FLOAT_SCRATCH[0].into(), from, bytes);
                self.copy_vector(to, FLOAT_SCRATCH[0].into(), bytes);
            }
            (Operand::Frame(offset), _) => self.packed(STORE, bytes, number(from), 0, frame(offset).into()),
            (_, Operand::Frame(offset)) => self.packed(LOAD, bytes, number(to), 0, frame(offset).into()),
            _ => self.packed(LOAD, bytes, number(to), 0, at(number(from))),
        }
    }

    /// Code that has used vectors does this before other code runs, which would otherwise be slowed.
    pub fn forget_vectors(&mut self) {
        self.asm.vzeroupper();
    }

    /// Calls a C function from vectors to a vector, whose address is the first input. No register survives it.
    pub fn call_with_vectors(&mut self, to: Operand, inputs: &[Value], bytes: usize) {
        self.load(RAX, inputs[0]);
        for (register, input) in FLOAT_SCRATCH.into_iter().zip(&inputs[1..]) {
            self.copy_vector(register.into(), input.operand, bytes);
        }
        self.asm.call(RAX);
        self.copy_vector(to, FLOAT_SCRATCH[0].into(), bytes);
    }

    /// Jumps if [`Self::poll`] would stop.
    pub fn branch_on_poll(&mut self, target: Label) {
        self.compare_stack_limit();
        self.asm.jump_if(Flag::Below, target);
    }

    /// The index of an element is scaled by the size of a lane.
    pub fn read_lanes(&mut self, to: Operand, shape: Shape, memory: Memory, mask: Option<Operand>, site: Option<Site>) {
        let (address, to) = (self.begin_transfer(shape, memory, mask, site), number(to));
        match (shape.bytes(), mask) {
            (bytes, Some(_)) if uses_flags(shape) => {
                self.packed_where_set(LOAD.prefixed(3), bytes, to, address.into(), true)
            }
            (bytes, Some(mask)) => self.packed(packed(2, 0x2C), bytes, to, number(mask), address.into()),
            (bytes @ ..NARROWEST, _) => {
                self.load_extended(low_kind(bytes), RAX, address);
                self.bits_to_lanes(to, RAX);
            }
            (bytes, _) => self.packed(LOAD, bytes, to, 0, address.into()),
        }
    }

    pub fn write_lanes(
        &mut self,
        memory: Memory,
        shape: Shape,
        from: Operand,
        mask: Option<Operand>,
        site: Option<Site>,
    ) {
        let (address, from) = (self.begin_transfer(shape, memory, mask, site), number(from));
        match (shape.bytes(), mask) {
            (bytes, Some(_)) if uses_flags(shape) => {
                self.packed_where_set(STORE.prefixed(3), bytes, from, address.into(), false)
            }
            (bytes, Some(mask)) => self.packed(packed(2, 0x2E), bytes, from, number(mask), address.into()),
            (2, _) => {
                self.packed(packed(3, 0x15), NARROWEST, from, 0, address.into());
                self.immediate_byte(0);
            }
            (bytes @ ..NARROWEST, _) => {
                self.packed(packed(1, 0x7E).always_long_if(bytes == 8), 0, from, 0, address.into())
            }
            (bytes, _) => self.packed(STORE, bytes, from, 0, address.into()),
        }
    }

    fn begin_transfer(&mut self, shape: Shape, memory: Memory, mask: Option<Operand>, site: Option<Site>) -> Address {
        if let Some(mask) = mask.filter(|_| uses_flags(shape)) {
            self.packed(SIGNS_TO_FLAGS, shape.bytes(), FLAGS, 0, at(number(mask)));
        }
        let address = self.locate(memory, shape.lane, RAX);
        site.inspect(|&site| self.trap(site));
        address
    }

    fn bits_to_lanes(&mut self, to: u8, from: Register) {
        self.packed(packed(1, 0x6E).always_long_if(true), NARROWEST, to, 0, from.into());
    }

    fn lanes_to_bits(&mut self, to: Register, from: u8) {
        self.packed(packed(1, 0x7E).always_long_if(true), NARROWEST, from, 0, to.into());
    }

    /// The operation is supported, and the inputs that are vectors are in registers.
    pub fn compute_lanes(&mut self, op: LaneOp, shape: Shape, to: Operand, inputs: &[Value]) {
        let (bytes, input) = (shape.bytes(), |index: usize| number(inputs[index].operand));
        if let Operand::Register(to) = to {
            return match (op, bytes) {
                (LaneOp::FirstBits, _) => self.lanes_to_bits(to, input(0)),
                (_, WIDEST_VECTOR) => {
                    self.packed(SIGNS_TO_FLAGS, bytes, FLAGS, 0, at(input(0)));
                    self.packed(packed(1, 0x93).prefixed(3).always_long_if(true), 0, to.0, 0, at(FLAGS));
                }
                _ => self.packed(packed(1, 0xD7), bytes, to.0, 0, at(input(0))),
            };
        }
        let (to, single) = (number(to), || Packed::of(op, shape).expect("the operation is supported"));
        match op {
            LaneOp::Broadcast if inputs[0].operand == Operand::Immediate(0) => self.packed(XOR, 0, to, to, at(to)),
            LaneOp::Broadcast => {
                self.load(RAX, inputs[0]);
                self.bits_to_lanes(to, RAX);
                self.packed(single(), bytes, to, 0, at(to));
            }
            LaneOp::Indices => self.number_lanes(shape, to),
            LaneOp::ShiftAll(op) if let Operand::Immediate(count) = inputs[1].operand => {
                self.shift_lanes(op, shape, to, input(0), count as u8)
            }
            LaneOp::ShiftAll(_) => {
                self.load(RAX, inputs[1]);
                self.asm.mov(S32, RAX, RAX);
                self.bits_to_lanes(FIRST, RAX);
                self.packed(single(), bytes, to, input(0), at(FIRST));
            }
            LaneOp::FusedMultiplyAdd => self.fuse_lanes(single(), bytes, to, [0, 1, 2].map(input)),
            LaneOp::Equal | LaneOp::Greater | LaneOp::GreaterOrEqual => {
                self.compare_lanes(op, shape, to, [0, 1].map(input))
            }
            LaneOp::Select => self.select_lanes(bytes, to, [0, 1, 2].map(input)),
            LaneOp::Permute => self.permute_lanes(shape, to, input(0), input(1)),
            LaneOp::Compress | LaneOp::Expand => {
                let size = shape.lane.size();
                let signs = packed(2, if size < 4 { 0x29 } else { 0x39 }).prefixed(2).long_if(size == 2 || size == 8);
                self.packed(signs.newer_if(true), bytes, FLAGS, 0, at(input(1)));
                let [register, other] = if op == LaneOp::Expand { [to, input(0)] } else { [input(0), to] };
                self.packed_where_set(single(), bytes, register, at(other), true);
            }
            LaneOp::Narrow => self.narrow_lanes(shape, to, input(0)),
            LaneOp::UpperHalf => self.upper_half(bytes, to, input(0)),
            LaneOp::Keep { bytes: kept @ ..16 } => {
                self.lanes_to_bits(RAX, input(0));
                self.load_extended(low_kind(kept.into()), RAX, RAX);
                self.bits_to_lanes(to, RAX);
            }
            LaneOp::Keep { bytes: kept } => self.packed(LOAD, kept.into(), to, 0, at(input(0))),
            LaneOp::Convert { from } => self.packed(single(), bytes.max(shape.with(from).bytes()), to, 0, at(input(0))),
            _ if inputs.len() == 1 => self.packed(single(), bytes, to, 0, at(input(0))),
            _ => self.packed(single(), bytes, to, input(0), at(input(1))),
        }
    }

    fn number_lanes(&mut self, shape: Shape, to: u8) {
        let lanes = (0..u64::from(shape.count)).flat_map(|lane| lane.to_le_bytes().into_iter().take(shape.lane.size()));
        let mut bytes: Vec<_> = lanes.collect();
        bytes.resize(bytes.len().max(NARROWEST), 0);
        for (index, &word) in bytes.as_chunks::<WORD>().0.iter().enumerate() {
            self.store_operand(S64, argument(index), Operand::Immediate(i64::from_le_bytes(word)));
        }
        self.packed(LOAD, bytes.len(), to, 0, argument(0).into());
    }

    /// `adding` is the form that adds to its first operand.
    fn fuse_lanes(&mut self, adding: Packed, bytes: usize, to: u8, [left, right, term]: [u8; 3]) {
        if to != term && (to == left || to == right) {
            return self.packed(adding.earlier(0x10), bytes, to, if to == left { right } else { left }, at(term));
        } else if to != term {
            self.packed(LOAD, bytes, to, 0, at(term));
        }
        self.packed(adding, bytes, to, left, at(right));
    }

    fn compare_lanes(&mut self, op: LaneOp, shape: Shape, to: u8, [left, right]: [u8; 2]) {
        let (bytes, size) = (shape.bytes(), shape.lane.size());
        let comparison = Packed::of(op, shape).expect("the operation is supported");
        self.packed(comparison, bytes, if bytes == WIDEST_VECTOR { FLAGS } else { to }, left, at(right));
        if shape.is_real() {
            self.immediate_byte(match op {
                LaneOp::Equal => 0x00,
                LaneOp::Greater => 0x1E,
                _ => 0x1D,
            });
        }
        if bytes == WIDEST_VECTOR {
            let spread = packed(2, if size < 4 { 0x28 } else { 0x38 }).prefixed(2).long_if(size == 2 || size == 8);
            self.packed(spread, bytes, to, 0, at(FLAGS));
        }
    }

    fn select_lanes(&mut self, bytes: usize, to: u8, [unset, set, mask]: [u8; 3]) {
        if bytes == WIDEST_VECTOR {
            const IF_THEN_ELSE: u8 = 0xCA;
            self.packed(LOAD, bytes, FIRST, 0, at(mask));
            self.packed(packed(3, 0x25), bytes, FIRST, set, at(unset));
            self.immediate_byte(IF_THEN_ELSE);
            self.packed(LOAD, bytes, to, 0, at(FIRST));
        } else {
            self.packed(BLEND_BYTES, bytes, to, unset, at(set));
            self.immediate_byte(mask << 4);
        }
    }

    fn permute_lanes(&mut self, shape: Shape, to: u8, from: u8, indices: u8) {
        match (shape.lane.size(), shape.bytes()) {
            (1, ..=NARROWEST) => self.packed(SHUFFLE_BYTES, NARROWEST, to, from, at(indices)),
            (4, ..=NARROWEST) => self.packed(packed(2, 0x0C), NARROWEST, to, from, at(indices)),
            // A byte moves only within its half, so each half is tried in both.
            (1, bytes @ 32) => {
                for (half, choice) in [(FIRST, 0x00), (SECOND, 0x11)] {
                    self.packed(packed(3, 0x46), bytes, half, from, at(from));
                    self.immediate_byte(choice);
                    self.packed(SHUFFLE_BYTES, bytes, half, half, at(indices));
                }
                self.shift_lanes(ShiftOp::Left, shape.seen_as(Kind::Short), to, indices, 3);
                self.select_lanes(bytes, to, [FIRST, SECOND, to]);
            }
            (size, bytes) => {
                let permutation = packed(2, if size < 4 { 0x8D } else { 0x36 }).long_if(size == 2 || size == 8);
                self.packed(permutation, bytes, to, indices, at(from));
            }
        }
    }

    fn narrow_lanes(&mut self, shape: Shape, to: u8, mut from: u8) {
        let (size, source) = (shape.lane.size(), shape.with_size(2 * shape.lane.size()));
        if source.bytes() == WIDEST_VECTOR {
            let truncation = packed(2, [0x30, 0x33, 0x35][size.ilog2() as usize]).prefixed(2);
            return self.packed(truncation, WIDEST_VECTOR, from, 0, at(to));
        } else if size < 4 {
            // Packing saturates, so each lane is first made to fit.
            self.shift_lanes(ShiftOp::Left, source, FIRST, from, 8 * size as u8);
            self.shift_lanes(ShiftOp::Right, source, FIRST, FIRST, 8 * size as u8);
            from = FIRST;
        }
        let upper = if source.bytes() > NARROWEST { SECOND } else { from };
        if upper != from {
            self.upper_half(NARROWEST, upper, from);
        }
        if size < 4 {
            self.packed(packed(1, if size == 1 { 0x63 } else { 0x6B }), NARROWEST, to, from, at(upper));
        } else {
            const EVEN_LANES: u8 = 0x88;
            self.packed(packed(1, 0xC6).prefixed(0), NARROWEST, to, from, at(upper));
            self.immediate_byte(EVEN_LANES);
        }
    }

    /// The result has so many bytes.
    fn upper_half(&mut self, bytes: usize, to: u8, from: u8) {
        if bytes < NARROWEST {
            self.packed(packed(1, 0x73), NARROWEST, 3, to, at(from));
            self.immediate_byte(bytes as u8);
        } else {
            self.packed(packed(3, if bytes == NARROWEST { 0x39 } else { 0x3B }), 2 * bytes, from, 0, at(to));
            self.immediate_byte(1);
        }
    }
}

/// Whether a masked access needs AVX-512.
fn uses_flags(shape: Shape) -> bool {
    shape.lane.size() < 4 || shape.bytes() == WIDEST_VECTOR
}

/// The kind that has so many bytes, and is widened with zeros.
fn low_kind(bytes: usize) -> Kind {
    [Kind::Boolean, Kind::Char, Kind::Int, Kind::Long][bytes.ilog2() as usize]
}
