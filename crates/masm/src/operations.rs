//! The operations of optimized code. They take their inputs wherever those are, and the result may replace any input.

use crate::{Condition, DivisionOp, FloatOp, IntegerOp, Operand, Register, ShiftOp};
use abi::optimized::ClassId;
use classfile::Kind;
use std::cmp::Ordering;

/// Arithmetic without effects. The kinds of the inputs and of the result choose among its forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Integer(IntegerOp),
    Shift(ShiftOp),
    RotateLeft,
    /// The divisor is not 0.
    Divide(DivisionOp),
    MultiplyHigh {
        signed: bool,
    },
    Negate,
    Float(FloatOp),
    SquareRoot,
    FloatMagnitude,
    /// As the bytecodes convert among `int`, `long`, `float` and `double`.
    Convert,
    /// Keeps the bits.
    Reinterpret,
    Narrow(Kind),
    /// -1, 0 or 1, for two `long`s, or for two floats with what NaN compares as.
    Sign(Option<Ordering>),
    ReverseBytes,
    /// The operations from here on need [`crate::has_extensions`].
    BitCount,
    LeadingZeros,
    TrailingZeros,
    Round(Rounding),
    FusedMultiplyAdd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    Less,
    /// Less, without signs.
    Below,
    /// No bit is set in both.
    Disjoint,
}

/// What a type test answers for null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnNull {
    Impossible,
    Passes,
    Fails,
}

/// How to find that an object is an instance of a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Search {
    /// The object's class must be that very one.
    Exact,
    /// At this [`abi::ClassHead::check_offset`].
    Display(u8),
    Secondary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Of two integers or references.
    Compare(Relation),
    /// Of what [`Operation::Sign`] would give for two floats, and 0.
    Floats(Condition, Ordering),
    /// Of an object in a register.
    Instance { class: ClassId, search: Search, null: OnNull },
    /// Of an object in a register, and the address of a class.
    Assignable(OnNull),
}

/// The indices and offsets that need no register.
pub const NEAR: std::ops::Range<i64> = 0..1 << 24;

/// Where a value is in memory. Objects are in registers or immediate, as are indices and offsets that are [`NEAR`].
#[derive(Clone, Copy, Debug)]
pub enum Memory {
    Field {
        object: Operand,
        offset: u32,
    },
    /// The index is within bounds.
    Element {
        array: Operand,
        index: Operand,
    },
    /// From an object's address, by the index of an element or else by bytes.
    Addressed {
        address: Register,
        index: Operand,
        is_scaled: bool,
        displacement: i32,
    },
    /// As `Unsafe` has it: without a base, the offset is an address.
    Raw {
        base: Operand,
        offset: Operand,
        may_be_null: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Swap,
    Add,
    CompareAndSet,
    CompareAndExchange,
}

/// How `valueOf` makes a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Boxing {
    pub class: abi::optimized::ClassId,
    pub size: u32,
    /// Those of the box's field.
    pub offset: u32,
    pub kind: Kind,
    /// The first number that has a shared box, and how many do.
    pub lowest: i16,
    pub shared: u32,
}
