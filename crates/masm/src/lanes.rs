//! The operations on vectors. A vector is bits, and each operation says how it divides them into lanes.
//!
//! A mask is a vector whose lanes have all bits set, or none. What a register holds beyond a vector is undefined.

use crate::{FloatOp, IntegerOp, ShiftOp};
use classfile::Kind;

/// The bytes of the widest vector on any processor.
pub const WIDEST_VECTOR: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub lane: Kind,
    pub count: u8,
}

impl Shape {
    pub fn bytes(self) -> usize {
        self.lane.size() * usize::from(self.count)
    }

    pub fn is_real(self) -> bool {
        matches!(self.lane, Kind::Float | Kind::Double)
    }

    /// As many lanes of another kind.
    pub fn with(self, lane: Kind) -> Self {
        Self { lane, ..self }
    }

    /// The same bytes as lanes of another kind.
    pub fn seen_as(self, lane: Kind) -> Self {
        Self { lane, count: (self.bytes() / lane.size()) as u8 }
    }

    /// As many lanes, of the integers that have this size.
    pub fn with_size(self, size: usize) -> Self {
        self.with([Kind::Byte, Kind::Short, Kind::Int, Kind::Long][size.ilog2() as usize])
    }

    pub fn integral(self) -> Self {
        self.with_size(self.lane.size())
    }
}

/// Each goes with a [`Shape`], which is that of the result unless that is a `long`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneOp {
    /// The low bits of an integer, in each lane.
    Broadcast,
    /// Each lane's own number.
    Indices,
    Integer(IntegerOp),
    Float(FloatOp),
    /// For floats, either input if they are equal or one is NaN, and the other if the inputs are swapped.
    Least {
        signed: bool,
    },
    Greatest {
        signed: bool,
    },
    Saturating {
        subtracts: bool,
        signed: bool,
    },
    Magnitude,
    SquareRoot,
    FusedMultiplyAdd,
    BitCount,
    /// By the lanes of a second vector. A count is less than a lane has bits.
    Shift(ShiftOp),
    /// By an `int`.
    ShiftAll(ShiftOp),
    Equal,
    Greater,
    GreaterOrEqual,
    /// The second input where the third, a mask, is set, and else the first.
    Select,
    /// The lanes of the first input that the second one names.
    Permute,
    /// The lanes where a mask is set, and zeros after them.
    Compress,
    /// The first lanes, in the places where a mask is set, and zeros in the others.
    Expand,
    /// From the first lanes of a vector of a smaller kind of integer.
    Widen {
        from: Kind,
        signed: bool,
    },
    /// The low halves of lanes that are twice as large.
    Narrow,
    /// From the first lanes of another kind, to or from floats. NaN and what is too large give the least integer.
    Convert {
        from: Kind,
    },
    /// So many of the input's bytes, and zeros after them.
    Keep {
        bytes: u8,
    },
    /// Of a vector that is twice as long.
    UpperHalf,
    /// A `long` that starts with the first lane.
    FirstBits,
    /// A `long` that starts with the highest bit of each byte.
    ByteSigns,
}

impl LaneOp {
    pub fn gives_vector(self) -> bool {
        !matches!(self, Self::FirstBits | Self::ByteSigns)
    }
}
