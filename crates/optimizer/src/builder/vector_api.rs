//! Replaces the calls through which the Vector API reaches the VM.
//!
//! Each has the operation and the classes as constants, and ends with a function that does the work in Java. That one
//! runs wherever something here gives `None`. The library has checked the bounds and the species by then.

use super::Builder;
use crate::fold::Condition;
use crate::ir::{Op, Transfer, Value};
use crate::lanes::{Lanes, all_bytes, identity};
use crate::vm::{MethodInfo, VectorClass};
use abi::optimized::{ClassId, Reason};
use classfile::Kind;
use masm::{FloatOp, IntegerOp, LaneOp, OnNull, Operation, Relation, Shape, ShiftOp};

pub const VECTOR_SUPPORT: &[u8] = b"jdk/internal/vm/vector/VectorSupport";

/// The library's numbers for the operations that are no single [`LaneOp`].
mod code {
    pub const NEGATE: i64 = 1;
    pub const UNSIGNED_CAST: i64 = 18;
    pub const REINTERPRET: i64 = 19;
    pub const TRUE_COUNT: i64 = 20;
    pub const FIRST_TRUE: i64 = 21;
    pub const LAST_TRUE: i64 = 22;
    pub const TO_LONG: i64 = 23;
    pub const ROTATE_LEFT: i64 = 24;
    pub const ROTATE_RIGHT: i64 = 25;

    pub const EQUAL: i64 = 0;
    pub const GREATER: i64 = 1;
    pub const ALL_TRUE: i64 = 2;
    pub const LESS: i64 = 3;
    /// Added to one of those, it gives the opposite for integers. Alone it also asks whether any lane of a mask is set.
    pub const NOT: i64 = 4;
    pub const UNSIGNED: i64 = 16;
}

fn lane_op(code: i64, shape: Shape) -> Option<LaneOp> {
    let either = |real, integer| if shape.is_real() { LaneOp::Float(real) } else { LaneOp::Integer(integer) };
    Some(match code {
        0 => LaneOp::Magnitude,
        2 => LaneOp::SquareRoot,
        3 => LaneOp::BitCount,
        4 => either(FloatOp::Add, IntegerOp::Add),
        5 => either(FloatOp::Subtract, IntegerOp::Subtract),
        6 => either(FloatOp::Multiply, IntegerOp::Multiply),
        7 => LaneOp::Float(FloatOp::Divide),
        8 | 123 => LaneOp::Least { signed: code == 8 },
        9 | 124 => LaneOp::Greatest { signed: code == 9 },
        10 => LaneOp::Integer(IntegerOp::And),
        11 => LaneOp::Integer(IntegerOp::Or),
        12 => LaneOp::Integer(IntegerOp::Xor),
        13 => LaneOp::FusedMultiplyAdd,
        14 => LaneOp::Shift(ShiftOp::Left),
        15 => LaneOp::Shift(ShiftOp::Right),
        16 => LaneOp::Shift(ShiftOp::UnsignedRight),
        26 => LaneOp::Compress,
        27 => LaneOp::Expand,
        119..=122 => LaneOp::Saturating { subtracts: code % 2 == 0, signed: code <= 120 },
        _ => return None,
    })
}

/// An object that is passed, after the argument that names its class.
type Passed = [Value; 2];

impl Builder<'_> {
    fn named_class(&mut self, mirror: Value) -> Option<VectorClass> {
        let class = self.mirrored(mirror)?;
        self.vm.vector_class(class)
    }

    /// The class of what a call gives that is left to Java.
    pub fn promised_vector(&mut self, info: &MethodInfo, arguments: &[Value]) -> Option<ClassId> {
        let position = match Some(info.name).filter(|_| info.library_class == VECTOR_SUPPORT)? {
            b"loadMasked" | b"loadWithMap" | b"indexVector" | b"indexPartiallyInUpperRange" | b"fromBitsCoerced" => 0,
            b"selectFromOp" | b"selectFromTwoVectorOp" | b"rearrangeOp" => 0,
            b"unaryOp" | b"binaryOp" | b"broadcastInt" => 1,
            b"convert" => 4,
            _ => return None,
        };
        self.named_class(arguments[position]).map(|class| class.class)
    }

    fn operand(&mut self, [mirror, object]: Passed) -> Option<Value> {
        let class = self.named_class(mirror)?;
        let condition = self.is_exactly(object, class.class, OnNull::Fails);
        match self.examine(condition) {
            Ok(holds) => holds.then_some(())?,
            Err(_) => self.may_guess(Reason::Class).then(|| self.guard(condition, Reason::Class))??,
        }
        Some(self.unbox(class, object))
    }

    /// `Some(None)` if the operation has no mask.
    fn mask(&mut self, mask: Passed) -> Option<Option<Value>> {
        if self.graph.as_number(mask[1]).is_some() { Some(None) } else { self.operand(mask).map(Some) }
    }

    fn masked(&mut self, shape: Shape, unset: Value, set: Value, mask: Passed) -> Option<Value> {
        Some(self.mask(mask)?.map_or(set, |mask| self.lanes_node(LaneOp::Select, shape, &[unset, set, mask])))
    }

    pub fn vector_operation(&mut self, name: &[u8], arguments: &[Value]) -> Option<Value> {
        let code = self.graph.as_number(*arguments.first()?);
        match (name, arguments) {
            (b"maybeRebox", &[object]) => Some(object),
            (b"fromBitsCoerced", &[class, _, _, bits, mode, ..]) if self.graph.as_number(mode) == Some(0) => {
                let class = self.named_class(class)?;
                let vector = self.lanes_node(LaneOp::Broadcast, class.shape.integral(), &[bits]);
                Some(self.box_vector(class, vector))
            }
            (b"load", &[class, _, _, base, offset, .., index, _, _]) => {
                self.load_vector(class, [base, offset, index], None)
            }
            (b"loadMasked", &[class, masks, _, _, base, offset, .., mask, _, _, index, _, _]) => {
                self.load_vector(class, [base, offset, index], Some([masks, mask]))
            }
            (b"store", &[class, _, _, base, offset, .., vector, _, index, _]) => {
                self.store_vector([class, vector], [base, offset, index], None)
            }
            (b"storeMasked", &[class, masks, _, _, base, offset, .., vector, mask, _, index, _]) => {
                self.store_vector([class, vector], [base, offset, index], Some([masks, mask]))
            }
            (
                b"unaryOp" | b"binaryOp" | b"ternaryOp" | b"broadcastInt",
                &[_, class, masks, _, _, ref operands @ .., mask, _],
            ) => self.lanewise(code?, class, operands, [masks, mask]),
            (b"compare", &[_, class, masks, _, _, left, right, mask, _]) => {
                let (shape, result) = (self.named_class(class)?.shape, self.named_class(masks)?);
                let inputs = [self.operand([class, left])?, self.operand([class, right])?];
                let answer = self.compare_vectors(code?, shape, inputs)?;
                let answer =
                    self.mask([masks, mask])?.map_or(answer, |mask| self.bitwise(IntegerOp::And, shape, answer, mask));
                Some(self.box_vector(result, answer))
            }
            (b"blend", &[class, masks, _, _, unset, set, mask, _]) => {
                let result = self.named_class(class)?;
                let inputs = [self.operand([class, unset])?, self.operand([class, set])?, self.operand([masks, mask])?];
                let vector = self.lanes_node(LaneOp::Select, result.shape, &inputs);
                Some(self.box_vector(result, vector))
            }
            (b"reductionCoerced", &[_, class, masks, _, _, vector, mask, _]) => {
                let shape = self.named_class(class)?.shape;
                let op = lane_op(code?, shape)?;
                let (neutral, vector) = (self.splat(shape, identity(op, shape)?), self.operand([class, vector])?);
                let vector = self.masked(shape, neutral, vector, [masks, mask])?;
                self.reduce(op, shape, vector)
            }
            (b"test" | b"maskReductionCoerced", &[_, class, _, _, mask, ..]) => self.examine_mask(code?, [class, mask]),
            (b"extract", &[class, _, _, vector, index, _]) => self.extract([class, vector], index),
            (b"insert", &[class, _, _, vector, index, bits, _]) => {
                let (result, vector) = (self.named_class(class)?, self.operand([class, vector])?);
                let shape = result.shape.integral();
                let [index, lane] = [index, bits].map(|number| self.lanes_node(LaneOp::Broadcast, shape, &[number]));
                let indices = self.lanes_node(LaneOp::Indices, shape, &[]);
                let is_it = self.lanes(LaneOp::Equal, shape, &[indices, index])?;
                let vector = self.lanes_node(LaneOp::Select, shape, &[vector, lane, is_it]);
                Some(self.box_vector(result, vector))
            }
            (b"rearrangeOp", &[class, shuffles, masks, _, _, vector, shuffle, mask, _]) => {
                self.rearrange([class, vector], [shuffles, shuffle], [masks, mask])
            }
            (b"compressExpandOp", &[_, class, masks, _, _, vector, mask, _]) => {
                let (result, op) = (self.named_class(class)?, lane_op(code?, self.named_class(class)?.shape)?);
                let inputs = [self.operand([class, vector])?, self.operand([masks, mask])?];
                let vector = self.lanes(op, result.shape, &inputs)?;
                Some(self.box_vector(result, vector))
            }
            // The library has found the function in one of its own native libraries.
            (b"libraryUnaryOp" | b"libraryBinaryOp", &[function, class, _, _, _, ref operands @ .., _]) => {
                let (result, mut inputs) = (self.named_class(class)?, vec![function]);
                for &operand in operands {
                    inputs.push(self.operand([class, operand])?);
                }
                let vector = self.add(Op::CallLanes(result.shape), Kind::Double, &inputs);
                Some(self.box_vector(result, vector))
            }
            (b"convert", &[_, class, _, _, result, _, _, vector, _, _]) => self.convert(code?, [class, vector], result),
            _ => None,
        }
    }

    /// The operands are vectors, but for the count of a shift.
    fn lanewise(&mut self, code: i64, class: Value, operands: &[Value], mask: Passed) -> Option<Value> {
        let result = self.named_class(class)?;
        let (shape, count) =
            (result.shape, operands.last().copied().filter(|&last| self.graph[last].kind == Kind::Int));
        let unbox = |&operand: &Value| if Some(operand) == count { count } else { self.operand([class, operand]) };
        let inputs: Vec<_> = operands.iter().map(unbox).collect::<Option<_>>()?;
        let vector = match (code, lane_op(code, shape)) {
            (code::NEGATE, _) => self.negate_lanes(shape, inputs[0]),
            (code::ROTATE_LEFT | code::ROTATE_RIGHT, _) => {
                self.rotate(code == code::ROTATE_LEFT, shape, inputs[0], count?)?
            }
            (_, Some(LaneOp::Shift(op))) if count.is_some() => self.lanes(LaneOp::ShiftAll(op), shape, &inputs)?,
            (_, op) => self.lanes(op?, shape, &inputs)?,
        };
        let vector = self.masked(shape, inputs[0], vector, mask)?;
        Some(self.box_vector(result, vector))
    }

    fn rotate(&mut self, is_left: bool, shape: Shape, vector: Value, count: Value) -> Option<Value> {
        let inputs = [self.compute(Operation::Negate, Kind::Int, &[count]), self.int(8 * shape.lane.size() as i64 - 1)];
        let rest = self.compute(Operation::Integer(IntegerOp::And), Kind::Int, &inputs);
        let [up, down] = if is_left { [count, rest] } else { [rest, count] };
        let upper = self.lanes(LaneOp::ShiftAll(ShiftOp::Left), shape, &[vector, up])?;
        let lower = self.lanes(LaneOp::ShiftAll(ShiftOp::UnsignedRight), shape, &[vector, down])?;
        Some(self.bitwise(IntegerOp::Or, shape, upper, lower))
    }

    fn compare_vectors(&mut self, code: i64, shape: Shape, [left, right]: [Value; 2]) -> Option<Value> {
        let (is_negated, signed) = (code & code::NOT != 0, code & code::UNSIGNED == 0);
        let answer = match code & !(code::NOT | code::UNSIGNED) {
            code::EQUAL => self.lanes(LaneOp::Equal, shape, &[left, right])?,
            relation @ (code::GREATER | code::LESS) => {
                let [left, right] = if relation == code::LESS { [right, left] } else { [left, right] };
                if is_negated && shape.is_real() {
                    return self.lanes(LaneOp::GreaterOrEqual, shape, &[right, left]);
                }
                self.exceeds(shape, left, right, signed)?
            }
            _ => return None,
        };
        Some(if is_negated { self.with_bits(IntegerOp::Xor, shape, answer, -1) } else { answer })
    }

    fn examine_mask(&mut self, code: i64, mask: Passed) -> Option<Value> {
        let (mut shape, mut mask) = (self.named_class(mask[0])?.shape.integral(), self.operand(mask)?);
        if code == code::TO_LONG {
            mask = self.resize_integers(shape, shape.with(Kind::Byte), mask, true);
            shape.lane = Kind::Byte;
        }
        let bits = self.mask_bits(shape, mask);
        let bytes = match code {
            code::TO_LONG => return Some(bits),
            code::ALL_TRUE | code::NOT => {
                let all = self.graph.number(Kind::Long, if code == code::NOT { 0 } else { all_bytes(shape) });
                return Some(self.truth(Condition::new(Relation::Equal, bits, all).answering(code != code::NOT)));
            }
            code::TRUE_COUNT => self.compute(Operation::BitCount, Kind::Int, &[bits]),
            code::FIRST_TRUE => {
                let inputs = [bits, self.graph.number(Kind::Long, !all_bytes(shape))];
                let ended = self.compute(Operation::Integer(IntegerOp::Or), Kind::Long, &inputs);
                self.compute(Operation::TrailingZeros, Kind::Int, &[ended])
            }
            code::LAST_TRUE => {
                let inputs = [self.int(63), self.compute(Operation::LeadingZeros, Kind::Int, &[bits])];
                self.compute(Operation::Integer(IntegerOp::Subtract), Kind::Int, &inputs)
            }
            _ => return None,
        };
        let inputs = [bytes, self.int(shape.lane.size().ilog2().into())];
        let lanes = self.compute(Operation::Shift(ShiftOp::Right), Kind::Int, &inputs);
        Some(self.compute(Operation::Convert, Kind::Long, &[lanes]))
    }

    fn extract(&mut self, vector: Passed, index: Value) -> Option<Value> {
        let (class, mut vector) = (self.named_class(vector[0])?, self.operand(vector)?);
        let shape = class.shape.integral();
        if self.graph.as_number(index) != Some(0) {
            let indices = self.lanes_node(LaneOp::Broadcast, shape, &[index]);
            vector = self.lanes(LaneOp::Permute, shape, &[vector, indices])?;
        }
        let lane = self.first_lane(shape, vector);
        Some(if class.is_mask { self.compute(Operation::Negate, Kind::Long, &[lane]) } else { lane })
    }

    fn rearrange(&mut self, vector: Passed, shuffle: Passed, mask: Passed) -> Option<Value> {
        let (result, vector, indices) = (self.named_class(vector[0])?, self.operand(vector)?, self.operand(shuffle)?);
        let shape = result.shape.integral();
        let indices = self.with_bits(IntegerOp::And, shape, indices, i64::from(shape.count) - 1);
        let (zero, moved) = (self.splat(shape, 0), self.lanes(LaneOp::Permute, shape, &[vector, indices])?);
        let vector = self.masked(shape, zero, moved, mask)?;
        Some(self.box_vector(result, vector))
    }

    fn convert(&mut self, code: i64, vector: Passed, result: Value) -> Option<Value> {
        let (from, result) = (self.named_class(vector[0])?.shape, self.named_class(result)?);
        let (to, vector) = (result.shape, self.operand(vector)?);
        let vector = match code {
            code::REINTERPRET => self.fit(vector, from.bytes(), to),
            _ if result.is_mask => self.resize_integers(from.integral(), to.integral(), vector, true),
            // Java wraps the indices of a shuffle that changes its size.
            _ if result.is_shuffle && from.lane.size() != to.lane.size() => return None,
            _ => {
                let [from, cast] = [from, to].map(|shape| Shape { count: from.count.min(to.count), ..shape });
                let converted = self.convert_lanes(from, cast, vector, code != code::UNSIGNED_CAST)?;
                let bytes = if converted == vector && cast.count == to.count {
                    self.graph[vector].width.into()
                } else {
                    cast.bytes()
                };
                self.fit(converted, bytes, to)
            }
        };
        Some(self.box_vector(result, vector))
    }

    /// The access and its first inputs, given a base, an offset from that, and the index that the program has used.
    fn transfer(
        &mut self,
        class: VectorClass,
        [base, offset, index]: [Value; 3],
        is_masked: bool,
    ) -> Option<(Transfer, Vec<Value>)> {
        let shape = if class.is_mask { class.shape.with(Kind::Boolean) } else { class.shape };
        (!is_masked || shape.has_masked_access()).then_some(())?;
        let element = self.raw_target(base).filter(|&element| element != Kind::Void);
        // A masked access may start before its array, and a segment counts its index from its own start.
        let is_element = !is_masked
            && element.is_some()
            && self.graph[index].op == Op::Compute(Operation::Convert)
            && self.is_offset_of(offset, index, shape.lane);
        let place = if is_element { self.compute(Operation::Convert, Kind::Int, &[index]) } else { offset };
        Some((Transfer { shape, is_raw: !is_element, may_be_null: !self.type_of(base).is_present }, vec![base, place]))
    }

    /// Whether an offset is that of an array's element.
    fn is_offset_of(&mut self, offset: Value, index: Value, kind: Kind) -> bool {
        let inputs = [index, self.int(kind.size().ilog2().into())];
        let scaled = self.compute(Operation::Shift(ShiftOp::Left), Kind::Long, &inputs);
        let inputs = [scaled, self.graph.number(Kind::Long, abi::object::ARRAY_DATA_OFFSET as i64)];
        self.compute(Operation::Integer(IntegerOp::Add), Kind::Long, &inputs) == offset
    }

    /// Memory outside the heap may be a mapped file. If that traps, baseline code repeats the access.
    fn add_transfer(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        if self.type_of(inputs[0]).is_present {
            self.add(op, kind, inputs)
        } else {
            self.add_leaving(op, kind, inputs, None)
        }
    }

    fn load_vector(&mut self, class: Value, place: [Value; 3], mask: Option<Passed>) -> Option<Value> {
        let result = self.named_class(class)?;
        let (transfer, mut inputs) = self.transfer(result, place, mask.is_some())?;
        inputs.extend(mask.map_or(Some(None), |mask| self.mask(mask))?);
        let loaded = self.add_transfer(Op::LoadLanes(transfer), Kind::Double, &inputs);
        let vector = if result.is_mask { self.mask_of_booleans(result.shape, loaded) } else { loaded };
        Some(self.box_vector(result, vector))
    }

    fn store_vector(&mut self, vector: Passed, place: [Value; 3], mask: Option<Passed>) -> Option<Value> {
        let (class, vector) = (self.named_class(vector[0])?, self.operand(vector)?);
        let (transfer, mut inputs) = self.transfer(class, place, mask.is_some())?;
        inputs.push(if class.is_mask { self.booleans_of_mask(class.shape, vector) } else { vector });
        inputs.extend(mask.map_or(Some(None), |mask| self.mask(mask))?);
        self.add_transfer(Op::StoreLanes(transfer, self.raw_target(place[0])), Kind::Void, &inputs);
        Some(Value::NONE)
    }
}
