//! Computes on vectors as Java does, with several nodes where the processor has no single operation.
//!
//! A function that gives `None` has found no way. The nodes that it has made by then are unused.

use crate::ir::{Op, Value};
use classfile::Kind;
use masm::{FloatOp, IntegerOp, IntegerOp::*, LaneOp, LaneOp::*, Operation, Shape, ShiftOp};

fn sign_bit(shape: Shape) -> i64 {
    1 << (8 * shape.lane.size() - 1)
}

/// The bits of a float in a lane of this shape.
fn real_bits(shape: Shape, real: f64) -> i64 {
    if shape.lane == Kind::Float { (real as f32).to_bits().into() } else { real.to_bits() as i64 }
}

/// The bits of the lane that changes nothing in a reduction.
pub fn identity(op: LaneOp, shape: Shape) -> Option<i64> {
    Some(match op {
        // The library starts these from the signed extremes, and each tier must give the same result.
        LaneOp::Least { signed: false } | LaneOp::Greatest { signed: false } => return None,
        LaneOp::Float(FloatOp::Multiply) => real_bits(shape, 1.0),
        LaneOp::Least { .. } if shape.is_real() => real_bits(shape, f64::INFINITY),
        LaneOp::Greatest { .. } if shape.is_real() => real_bits(shape, f64::NEG_INFINITY),
        LaneOp::Integer(IntegerOp::Multiply) => 1,
        LaneOp::Integer(IntegerOp::And) => -1,
        LaneOp::Least { .. } => !sign_bit(shape),
        LaneOp::Greatest { .. } => sign_bit(shape),
        LaneOp::Float(_) | LaneOp::Integer(_) => 0,
        _ => return None,
    })
}

pub trait Lanes: Sized {
    fn number(&mut self, kind: Kind, bits: i64) -> Value;
    /// The value of a function.
    fn node(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value;

    /// The processor has this operation.
    fn lanes_node(&mut self, op: LaneOp, shape: Shape, inputs: &[Value]) -> Value {
        self.node(Op::Lanes(op, shape), if op.gives_vector() { Kind::Double } else { Kind::Long }, inputs)
    }

    fn splat(&mut self, shape: Shape, bits: i64) -> Value {
        let bits = self.number(Kind::Long, bits);
        self.lanes_node(Broadcast, shape.integral(), &[bits])
    }

    fn bitwise(&mut self, op: IntegerOp, shape: Shape, left: Value, right: Value) -> Value {
        self.lanes_node(Integer(op), shape.integral(), &[left, right])
    }

    fn with_bits(&mut self, op: IntegerOp, shape: Shape, vector: Value, bits: i64) -> Value {
        let bits = self.splat(shape, bits);
        self.bitwise(op, shape, vector, bits)
    }

    fn shift_by(&mut self, op: ShiftOp, shape: Shape, vector: Value, count: usize) -> Option<Value> {
        let count = self.number(Kind::Int, count as i64);
        self.lanes(ShiftAll(op), shape, &[vector, count])
    }

    fn negate_lanes(&mut self, shape: Shape, vector: Value) -> Value {
        if shape.is_real() {
            return self.with_bits(Xor, shape, vector, sign_bit(shape));
        }
        let zero = self.splat(shape, 0);
        self.bitwise(Subtract, shape, zero, vector)
    }

    fn lanes(&mut self, op: LaneOp, shape: Shape, inputs: &[Value]) -> Option<Value> {
        let (first, last, size) = (inputs[0], inputs[inputs.len() - 1], shape.lane.size());
        Some(match op {
            // Together the two results have the sign of a negative zero, and the bits that make a NaN.
            Least { .. } if shape.is_real() => {
                let [one, other] = [[first, last], [last, first]].map(|inputs| self.lanes_node(op, shape, &inputs));
                self.bitwise(Or, shape, one, other)
            }
            _ if op.is_supported(shape) => self.lanes_node(op, shape, inputs),
            Greatest { signed } if shape.is_real() => {
                let negated = [first, last].map(|input| self.negate_lanes(shape, input));
                let least = self.lanes(Least { signed }, shape, &negated)?;
                self.negate_lanes(shape, least)
            }
            Least { signed } | Greatest { signed } => {
                let is_greater = self.exceeds(shape, first, last, signed)?;
                let [less, more] = if matches!(op, Least { .. }) { [first, last] } else { [last, first] };
                self.lanes_node(Select, shape, &[less, more, is_greater])
            }
            Magnitude if shape.is_real() => self.with_bits(And, shape, first, !sign_bit(shape)),
            Magnitude => {
                let negated = self.negate_lanes(shape, first);
                self.lanes(Greatest { signed: true }, shape, &[first, negated])?
            }
            Integer(Multiply) if size == 1 => {
                let pairs = shape.seen_as(Kind::Short);
                let even = self.lanes(op, pairs, inputs)?;
                let upper =
                    [self.shift_by(ShiftOp::UnsignedRight, pairs, first, 8)?, self.with_bits(And, pairs, last, 0xFF00)];
                let [even, odd] = [self.with_bits(And, pairs, even, 0xFF), self.lanes(op, pairs, &upper)?];
                self.bitwise(Or, shape, even, odd)
            }
            // Without its sign bit flipped, a lane is shifted as if it had none.
            ShiftAll(ShiftOp::Right) | Shift(ShiftOp::Right) => {
                let op =
                    if let Shift(_) = op { Shift(ShiftOp::UnsignedRight) } else { ShiftAll(ShiftOp::UnsignedRight) };
                let sign = self.splat(shape, sign_bit(shape));
                let raised = self.bitwise(Xor, shape, first, sign);
                let [raised, bias] = [self.lanes(op, shape, &[raised, last])?, self.lanes(op, shape, &[sign, last])?];
                self.bitwise(Subtract, shape, raised, bias)
            }
            ShiftAll(direction) if size == 1 => {
                let (shifted, byte) =
                    (self.lanes(op, shape.seen_as(Kind::Short), inputs)?, self.number(Kind::Int, 0xFF));
                let kept = self.node(Op::Compute(Operation::Shift(direction)), Kind::Int, &[byte, last]);
                let kept = self.lanes_node(Broadcast, shape, &[kept]);
                self.bitwise(And, shape, shifted, kept)
            }
            // A lane moves as its two halves would.
            Permute if size > 1 => {
                let lower = self.bitwise(Add, shape, last, last);
                let upper = self.with_bits(Add, shape, lower, 1);
                let upper = self.shift_by(ShiftOp::Left, shape, upper, 4 * size)?;
                let indices = self.bitwise(Or, shape, lower, upper);
                self.lanes(op, shape.seen_as(shape.with_size(size / 2).lane), &[first, indices])?
            }
            _ => return None,
        })
    }

    fn exceeds(&mut self, shape: Shape, left: Value, right: Value, signed: bool) -> Option<Value> {
        let inputs =
            [left, right].map(|input| if signed { input } else { self.with_bits(Xor, shape, input, sign_bit(shape)) });
        self.lanes(Greater, shape, &inputs)
    }

    /// Combines the halves until one lane is left.
    fn reduce(&mut self, op: LaneOp, mut shape: Shape, mut vector: Value) -> Option<Value> {
        while shape.count > 1 {
            shape.count /= 2;
            let upper = self.lanes_node(UpperHalf, shape, &[vector]);
            vector = self.lanes(op, Shape { count: shape.count.max(2), ..shape }, &[vector, upper])?;
        }
        if op == Float(FloatOp::Add) {
            // A sum starts at the positive zero.
            let zero = self.splat(shape, 0);
            vector = self.lanes(op, shape, &[vector, zero])?;
        }
        Some(self.first_lane(shape, vector))
    }

    /// Its bits, widened to a `long` with their sign.
    fn first_lane(&mut self, shape: Shape, vector: Value) -> Value {
        let (bits, lane) = (self.lanes_node(FirstBits, shape, &[vector]), shape.integral().lane);
        if lane == Kind::Long {
            return bits;
        }
        let bits = self.node(Op::Compute(Operation::Convert), Kind::Int, &[bits]);
        let bits =
            if lane == Kind::Int { bits } else { self.node(Op::Compute(Operation::Narrow(lane)), Kind::Int, &[bits]) };
        self.node(Op::Compute(Operation::Convert), Kind::Long, &[bits])
    }

    /// A `long` with a bit for each byte of a mask.
    fn mask_bits(&mut self, shape: Shape, mask: Value) -> Value {
        let inputs = [self.lanes_node(ByteSigns, shape, &[mask]), self.number(Kind::Long, all_bytes(shape))];
        self.node(Op::Compute(Operation::Integer(And)), Kind::Long, &inputs)
    }

    /// The shapes have the same number of lanes.
    fn resize_integers(&mut self, mut from: Shape, to: Shape, mut vector: Value, signed: bool) -> Value {
        if from.lane.size() < to.lane.size() {
            return self.lanes_node(Widen { from: from.lane, signed }, to, &[vector]);
        }
        while from.lane.size() > to.lane.size() {
            from = from.with_size(from.lane.size() / 2);
            vector = self.lanes_node(Narrow, from, &[vector]);
        }
        vector
    }

    /// Casts each lane. The shapes have the same number of them.
    fn convert_lanes(&mut self, from: Shape, to: Shape, vector: Value, signed: bool) -> Option<Value> {
        let through = |maker: &mut Self, lane| {
            let between = maker.convert_lanes(from, from.with(lane), vector, signed)?;
            maker.convert_lanes(from.with(lane), to, between, signed)
        };
        match (from.lane, to.lane) {
            _ if !from.is_real() && !to.is_real() => Some(self.resize_integers(from, to, vector, signed)),
            _ if from == to => Some(vector),
            (Kind::Byte | Kind::Short, _) | (_, Kind::Byte | Kind::Short) => through(self, Kind::Int),
            (Kind::Float, Kind::Long) => through(self, Kind::Double),
            _ if to.is_real() => self.lanes(Convert { from: from.lane }, to, &[vector]),
            _ => {
                let truncated = self.lanes(Convert { from: from.lane }, to, &[vector])?;
                let limit = self.splat(from, real_bits(from, (sign_bit(to) as f64).abs()));
                let masks =
                    [self.lanes(GreaterOrEqual, from, &[vector, limit])?, self.lanes(Equal, from, &[vector; 2])?];
                let [is_large, is_number] = masks.map(|mask| self.resize_integers(from.integral(), to, mask, true));
                let saturated = self.bitwise(Xor, to, truncated, is_large);
                Some(self.bitwise(And, to, saturated, is_number))
            }
        }
    }

    /// Drops bytes at the end, or adds zeros there.
    fn fit(&mut self, vector: Value, bytes: usize, to: Shape) -> Value {
        if bytes == to.bytes() {
            vector
        } else {
            self.lanes_node(Keep { bytes: bytes.min(to.bytes()) as u8 }, to, &[vector])
        }
    }
}

/// What [`Lanes::mask_bits`] gives if every lane is set.
pub fn all_bytes(shape: Shape) -> i64 {
    (u64::MAX >> (64 - shape.bytes())) as i64
}
