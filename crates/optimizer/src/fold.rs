//! Constant folding and algebra, one node at a time.

use crate::ir::{Graph, Inputs, Op, Value};
use classfile::Kind;
use masm::{DivisionOp, FloatOp, IntegerOp, OnNull, Operation, Relation, ShiftOp, Test};
use smallvec::smallvec;
use std::cmp::Ordering;

/// That a test gives an answer. A test with one input has [`Value::NONE`] as its second.
#[derive(Clone, Copy)]
pub struct Condition {
    pub test: Test,
    pub inputs: [Value; 2],
    pub answer: bool,
}

impl Condition {
    pub fn new(relation: Relation, left: Value, right: Value) -> Self {
        Self { test: Test::Compare(relation), inputs: [left, right], answer: true }
    }

    pub fn of(test: Test, inputs: &[Value]) -> Self {
        Self { test, inputs: [inputs[0], inputs.get(1).copied().unwrap_or(Value::NONE)], answer: true }
    }

    /// A signed comparison, as bytecode has them.
    pub fn signed(when: masm::Condition, left: Value, right: Value) -> Self {
        use masm::Condition::*;
        match when {
            Equal => Self::new(Relation::Equal, left, right),
            Less => Self::new(Relation::Less, left, right),
            Greater => Self::new(Relation::Less, right, left),
            _ => Self::signed(when.negated(), left, right).negated(),
        }
    }

    pub fn negated(self) -> Self {
        Self { answer: !self.answer, ..self }
    }

    pub fn answering(self, answer: bool) -> Self {
        if answer { self } else { self.negated() }
    }

    pub fn inputs(&self) -> &[Value] {
        &self.inputs[..if self.inputs[1] == Value::NONE { 1 } else { 2 }]
    }

    /// Looks through the nodes that turn a test into a number, and puts a constant on the right.
    pub fn simplified(mut self, graph: &Graph) -> Self {
        let Test::Compare(relation) = self.test else { return self };
        let rank = |value: Value| (graph[value].op.is_constant(), graph.as_number(value).is_some(), value);
        if relation == Relation::Equal && rank(self.inputs[0]) > rank(self.inputs[1]) {
            self.inputs.swap(0, 1);
        }
        let [left, right] = self.inputs;
        if relation == Relation::Disjoint
            && let Some(rest) = without_multiple(graph, left, right)
        {
            return Self { inputs: [rest, right], ..self }.simplified(graph);
        }
        let (number, when) = match (relation, graph.as_number(left), graph.as_number(right)) {
            (Relation::Equal, _, Some(0)) => (left, masm::Condition::Equal),
            (Relation::Less, _, Some(0)) => (left, masm::Condition::Less),
            (Relation::Less, Some(0), _) => (right, masm::Condition::Greater),
            _ => return self,
        };
        let inputs = &graph[number].inputs;
        let inner = match (graph[number].op, relation) {
            (Op::Compute(Operation::Sign(None)), _) => Self::signed(when, inputs[0], inputs[1]),
            (Op::Compute(Operation::Sign(Some(unordered))), _) => Self::of(Test::Floats(when, unordered), inputs),
            (Op::Compute(Operation::Integer(IntegerOp::And)), Relation::Equal) => {
                Self::new(Relation::Disjoint, inputs[0], inputs[1])
            }
            (Op::Test(test), Relation::Equal) => Self::of(test, inputs).negated(),
            (Op::Choose(relation), Relation::Equal) => match (graph.as_number(inputs[2]), graph.as_number(inputs[3])) {
                (Some(yes), Some(no)) if (yes == 0) != (no == 0) => {
                    Self::new(relation, inputs[0], inputs[1]).answering(yes == 0)
                }
                _ => return self,
            },
            _ => return self,
        };
        inner.answering(self.answer).simplified(graph)
    }
}

/// The answer of a condition's test, if its inputs alone decide it.
pub fn answer(graph: &Graph, condition: Condition) -> Option<bool> {
    answer_within(graph, condition, |value| range(graph, value))
}

/// The same, given the least and the greatest that each input can be.
pub fn answer_within(graph: &Graph, condition: Condition, range: impl Fn(Value) -> (i64, i64)) -> Option<bool> {
    let [left, right] = condition.inputs;
    let relation = match condition.test {
        Test::Compare(relation) => relation,
        Test::Instance { null, .. } | Test::Assignable(null) => {
            return graph.as_number(left).map(|_| null == OnNull::Passes);
        }
        Test::Floats(..) => return None,
    };
    if left == right && relation != Relation::Disjoint {
        return Some(relation == Relation::Equal);
    } else if graph[left].kind == Kind::Reference {
        let is_distinct =
            |value: Value| graph[value].op.is_constant() || matches!(graph[value].op, Op::Allocate { .. });
        return (is_distinct(left) && is_distinct(right)).then_some(false);
    }
    let ((low, high), (other_low, other_high)) = (range(left), range(right));
    match relation {
        Relation::Equal if [high, other_low, other_high] == [low; 3] => Some(true),
        Relation::Equal => (high < other_low || other_high < low).then_some(false),
        Relation::Disjoint => (low == high && other_low == other_high).then_some(low & other_low == 0),
        Relation::Below if high < 0 && other_low >= 0 => Some(false),
        Relation::Below if low < 0 || other_low < 0 => None,
        _ if high < other_low => Some(true),
        _ => (low >= other_high).then_some(false),
    }
}

fn kind_range(kind: Kind) -> (i64, i64) {
    match kind {
        Kind::Boolean => (0, 1),
        Kind::Byte => (i8::MIN.into(), i8::MAX.into()),
        Kind::Char => (0, u16::MAX.into()),
        Kind::Short => (i16::MIN.into(), i16::MAX.into()),
        Kind::Int => (i32::MIN.into(), i32::MAX.into()),
        _ => (i64::MIN, i64::MAX),
    }
}

/// The least and the greatest that an integer can be, anywhere.
pub fn range(graph: &Graph, value: Value) -> (i64, i64) {
    range_within(graph, value, 3)
}

fn range_within(graph: &Graph, value: Value, depth: u32) -> (i64, i64) {
    let node = &graph[value];
    let whole = kind_range(node.kind);
    let of = |index: usize| range_within(graph, node.inputs[index], depth - 1);
    let join = |one: (i64, i64), other: (i64, i64)| (one.0.min(other.0), one.1.max(other.1));
    let constant = || graph.as_number(node.inputs[1]);
    match node.op {
        Op::Number(bits) => (bits, bits),
        Op::Length => (0, whole.1),
        Op::Test(_) | Op::SameBytes => (0, 1),
        Op::Load(access) => kind_range(access.kind),
        Op::Call { result: kind, .. } | Op::Compute(Operation::Narrow(kind)) => kind_range(kind),
        Op::Compute(Operation::BitCount | Operation::LeadingZeros | Operation::TrailingZeros) => (0, 64),
        _ if depth == 0 => whole,
        Op::Choose(_) => join(of(2), of(3)),
        // The inputs of a loop's phi may be incomplete.
        Op::Phi if !graph[node.block].is_loop_header && node.inputs.len() <= 4 => {
            (0..node.inputs.len()).map(of).reduce(join).unwrap_or(whole)
        }
        Op::Compute(Operation::Convert) if graph[node.inputs[0]].kind == Kind::Int => of(0),
        Op::Compute(Operation::Integer(IntegerOp::And)) => {
            let bound = [of(0), of(1)].into_iter().filter(|range| range.0 >= 0).map(|range| range.1).min();
            bound.map_or(whole, |bound| (0, bound))
        }
        Op::Compute(Operation::Integer(IntegerOp::Add)) => {
            let (one, other) = (of(0), of(1));
            let sum = one.0.checked_add(other.0).zip(one.1.checked_add(other.1));
            sum.filter(|sum| sum.0 >= whole.0 && sum.1 <= whole.1).unwrap_or(whole)
        }
        Op::Compute(Operation::Shift(op @ (ShiftOp::Right | ShiftOp::UnsignedRight))) => match (constant(), of(0)) {
            (Some(count), (low, high)) if low >= 0 || op == ShiftOp::Right => (low >> count, high >> count),
            (Some(count @ 1..), _) => (0, whole.1 >> (count - 1)),
            (None, (0.., high)) => (0, high),
            _ => whole,
        },
        Op::Compute(Operation::Divide(DivisionOp::Remainder)) => match constant() {
            Some(divisor @ 1..) => (if of(0).0 >= 0 { 0 } else { 1 - divisor }, divisor - 1),
            _ => whole,
        },
        _ => whole,
    }
}

pub enum Folded {
    Value(Value),
    Node(Op, Inputs),
}

/// The simplest form of a function. It creates no node but constants.
pub fn fold(graph: &mut Graph, op: Op, kind: Kind, inputs: &[Value]) -> Folded {
    let unchanged = || Folded::Node(op, Inputs::from_slice(inputs));
    match op {
        Op::Compute(operation) => match evaluate(graph, operation, kind, inputs) {
            Some(bits) => Folded::Value(graph.number(kind, bits)),
            None => rewrite(graph, operation, kind, inputs).unwrap_or_else(unchanged),
        },
        Op::Choose(_) if inputs[2] == inputs[3] => Folded::Value(inputs[2]),
        Op::Choose(relation) => answer(graph, Condition::new(relation, inputs[0], inputs[1]))
            .map_or_else(unchanged, |holds| Folded::Value(inputs[if holds { 2 } else { 3 }])),
        Op::Length if matches!(graph[inputs[0]].op, Op::Allocate { .. }) => {
            graph[inputs[0]].inputs.first().map_or_else(unchanged, |&length| Folded::Value(length))
        }
        _ => unchanged(),
    }
}

fn count_mask(kind: Kind) -> i64 {
    8 * kind.size() as i64 - 1
}

fn rewrite(graph: &mut Graph, operation: Operation, kind: Kind, inputs: &[Value]) -> Option<Folded> {
    use {IntegerOp::*, Operation::*};
    let (left, right) = (inputs[0], inputs[inputs.len() - 1]);
    let inner = |graph: &Graph| (graph[left].op, graph[left].inputs.clone());
    let again = |graph: &mut Graph, operation, left, bits| {
        let right = graph.number(if matches!(operation, Shift(_)) { Kind::Int } else { kind }, bits);
        Some(fold(graph, Op::Compute(operation), kind, &[left, right]))
    };
    match (operation, graph.as_number(right)) {
        (Integer(op), None) if op != Subtract && graph.as_number(left).is_some() => {
            Some(fold(graph, Op::Compute(operation), kind, &[right, left]))
        }
        (Integer(Add | Subtract | Or | Xor) | Shift(_) | RotateLeft, Some(0))
        | (Integer(Multiply) | Divide(DivisionOp::Quotient), Some(1))
        | (Integer(And), Some(-1)) => Some(Folded::Value(left)),
        (Integer(Multiply | And), Some(0)) => Some(Folded::Value(right)),
        (Integer(Subtract), Some(bits)) => again(graph, Integer(Add), left, bits.wrapping_neg()),
        (Integer(Multiply), Some(bits @ 2..)) if bits.count_ones() == 1 => {
            again(graph, Shift(ShiftOp::Left), left, bits.ilog2().into())
        }
        (Integer(And), Some(mask @ 1..)) if mask & mask.wrapping_add(1) == 0 && is_within(graph, left, (0, mask)) => {
            Some(Folded::Value(left))
        }
        (Integer(op @ (Add | And)), Some(bits)) => {
            let (inner, operands) = inner(graph);
            let earlier = (inner == Op::Compute(operation)).then(|| graph.as_number(operands[1]))??;
            again(graph, operation, operands[0], if op == Add { bits.wrapping_add(earlier) } else { bits & earlier })
        }
        (Integer(Subtract | Xor), None) if left == right => Some(Folded::Value(graph.number(kind, 0))),
        (Integer(Or), None) => rotation(graph, kind, left, right).or_else(|| rotation(graph, kind, right, left)),
        (Shift(_), Some(count)) if count & count_mask(kind) != count => {
            again(graph, operation, left, count & count_mask(kind))
        }
        (Shift(_), None) if graph.as_number(left) == Some(0) => Some(Folded::Value(left)),
        (Narrow(narrow), _) => is_within(graph, left, kind_range(narrow)).then_some(Folded::Value(left)),
        (Convert | Reinterpret, _) => {
            let (inner, operands) = inner(graph);
            let is_exact = operation == Reinterpret || (kind, graph[left].kind) == (Kind::Int, Kind::Long);
            let is_undone = inner == Op::Compute(operation) && graph[operands[0]].kind == kind;
            (is_undone && is_exact).then(|| Folded::Value(operands[0]))
        }
        _ => None,
    }
}

fn is_within(graph: &Graph, value: Value, bounds: (i64, i64)) -> bool {
    let (low, high) = range(graph, value);
    low >= bounds.0 && high <= bounds.1
}

/// `x << n | x >>> -n`.
fn rotation(graph: &Graph, kind: Kind, upper: Value, lower: Value) -> Option<Folded> {
    let is_shift = |value: Value, op| graph[value].op == Op::Compute(Operation::Shift(op));
    if !is_shift(upper, ShiftOp::Left) || !is_shift(lower, ShiftOp::UnsignedRight) {
        return None;
    }
    let (upper, lower) = (&graph[upper].inputs, &graph[lower].inputs);
    let negates = |one: Value, other| graph[one].op == Op::Compute(Operation::Negate) && graph[one].inputs[0] == other;
    let is_opposite = match (graph.as_number(upper[1]), graph.as_number(lower[1])) {
        (Some(up), Some(down)) => (up + down) & count_mask(kind) == 0,
        _ => negates(upper[1], lower[1]) || negates(lower[1], upper[1]),
    };
    (upper[0] == lower[0] && is_opposite)
        .then(|| Folded::Node(Op::Compute(Operation::RotateLeft), smallvec![upper[0], upper[1]]))
}

/// The result's bits, if all the inputs are numbers.
fn evaluate(graph: &Graph, operation: Operation, kind: Kind, inputs: &[Value]) -> Option<i64> {
    let (left, right) = (graph.as_number(inputs[0])?, graph.as_number(inputs[inputs.len() - 1])?);
    let from = graph[inputs[0]].kind;
    let real = |bits: i64| match from {
        Kind::Float => f64::from(f32::from_bits(bits as u32)),
        _ => f64::from_bits(bits as u64),
    };
    // One operation in double precision rounds to the same `float` as it would in single.
    let bits_of = |real: f64| if kind == Kind::Float { (real as f32).to_bits().into() } else { real.to_bits() as i64 };
    let unsigned = if from == Kind::Int { i64::from(left as u32) } else { left } as u64;
    let is_real = |kind| matches!(kind, Kind::Float | Kind::Double);
    Some(match operation {
        Operation::Integer(IntegerOp::Add) => left.wrapping_add(right),
        Operation::Integer(IntegerOp::Subtract) => left.wrapping_sub(right),
        Operation::Integer(IntegerOp::Multiply) => left.wrapping_mul(right),
        Operation::Integer(IntegerOp::And) => left & right,
        Operation::Integer(IntegerOp::Or) => left | right,
        Operation::Integer(IntegerOp::Xor) => left ^ right,
        Operation::Shift(ShiftOp::Left) => left << (right & count_mask(kind)),
        Operation::Shift(ShiftOp::Right) => left >> (right & count_mask(kind)),
        Operation::Shift(ShiftOp::UnsignedRight) => (unsigned >> (right & count_mask(kind))) as i64,
        Operation::Divide(DivisionOp::Quotient) if right != 0 => left.wrapping_div(right),
        Operation::Divide(DivisionOp::Remainder) if right != 0 => left.wrapping_rem(right),
        Operation::Negate if !is_real(kind) => left.wrapping_neg(),
        Operation::Negate => left ^ -1 << count_mask(kind),
        Operation::Reinterpret => left,
        Operation::Narrow(Kind::Boolean) => left & 1,
        Operation::Narrow(Kind::Byte) => (left as i8).into(),
        Operation::Narrow(Kind::Char) => (left as u16).into(),
        Operation::Narrow(Kind::Short) => (left as i16).into(),
        Operation::Sign(None) => left.cmp(&right) as i64,
        Operation::Sign(unordered) => {
            real(left).partial_cmp(&real(right)).or(unordered).unwrap_or(Ordering::Less) as i64
        }
        Operation::BitCount => unsigned.count_ones().into(),
        Operation::LeadingZeros => i64::from(unsigned.leading_zeros()) - (63 - count_mask(from)),
        Operation::TrailingZeros => i64::from(unsigned.trailing_zeros()).min(count_mask(from) + 1),
        Operation::Convert => match (is_real(from), kind) {
            (false, Kind::Float) => (left as f32).to_bits().into(),
            (false, Kind::Double) => bits_of(left as f64),
            (false, _) => left,
            (true, Kind::Int) => (real(left) as i32).into(),
            (true, Kind::Long) => real(left) as i64,
            (true, _) => bits_of(real(left)),
        },
        Operation::Float(op) => {
            let result = match op {
                FloatOp::Add => real(left) + real(right),
                FloatOp::Subtract => real(left) - real(right),
                FloatOp::Multiply => real(left) * real(right),
                FloatOp::Divide => real(left) / real(right),
            };
            // Which NaN it is depends on the processor.
            (!result.is_nan()).then(|| bits_of(result))?
        }
        _ => return None,
    })
}

/// The content of a field, if the object is a result of `valueOf`.
pub fn unboxed(graph: &Graph, object: Value, offset: u32, kind: Kind) -> Option<Value> {
    matches!(graph[object].op, Op::Box(boxing) if (boxing.offset, boxing.kind) == (offset, kind))
        .then(|| graph[object].inputs[0])
}

/// One term of a sum, if the other is shifted too far to change the bits of a constant mask.
fn without_multiple(graph: &Graph, sum: Value, mask: Value) -> Option<Value> {
    let (terms, mask) = (&graph[sum].inputs, graph.as_number(mask)?);
    let is_multiple = |&term: &Value| {
        graph[term].op == Op::Compute(Operation::Shift(ShiftOp::Left))
            && graph
                .as_number(graph[term].inputs[1])
                .is_some_and(|count| (0..32).contains(&count) && mask >> count == 0)
    };
    (graph[sum].op == Op::Compute(Operation::Integer(IntegerOp::Add))).then_some(())?;
    terms.iter().position(is_multiple).map(|side| terms[1 - side])
}
