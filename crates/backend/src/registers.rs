//! Numbers the registers of both files in one series, and says which of them an operation needs.

use abi::{SAVED_FLOATS, SAVED_REGISTERS};
use classfile::Kind;
use masm::{Atomic, FloatRegister, NEAR, Operand, Register, Test};
use optimizer::ir::{Graph, Node, Op, Value};

pub type Number = u8;
/// A bit for each number.
pub type Set = u32;
/// The value in each register, or `NONE`.
pub type Contents = [Value; COUNT];

pub const COUNT: usize = SAVED_REGISTERS + SAVED_FLOATS;
/// The value is in its slot, or is a constant.
pub const NOWHERE: Number = Number::MAX;
pub const EMPTY: Contents = [Value::NONE; COUNT];

const INTEGERS: Set = (1 << SAVED_REGISTERS) - 1;
const FLOATS: Set = ((1 << SAVED_FLOATS) - 1) << SAVED_REGISTERS;
pub const TEMPORARIES: Set = INTEGERS & !(INTEGERS >> Register::TEMPORARIES);

pub fn suiting(kind: Kind) -> Set {
    if matches!(kind, Kind::Float | Kind::Double) { FLOATS } else { INTEGERS }
}

pub fn members(set: Set) -> impl Iterator<Item = Number> {
    let rest = std::iter::successors(Some(set), |set| Some(set & set.wrapping_sub(1)));
    rest.take_while(|&set| set != 0).map(|set| set.trailing_zeros() as Number)
}

pub fn operand(number: Number) -> Operand {
    match Register::SAVED.get(usize::from(number)) {
        Some(&register) => register.into(),
        None => FloatRegister::value(usize::from(number) - SAVED_REGISTERS).into(),
    }
}

pub fn find(contents: &Contents, value: Value) -> Number {
    contents.iter().position(|&held| held == value).map_or(NOWHERE, |number| number as Number)
}

/// The bits of a constant that an instruction can hold. An object that can move has none.
pub fn immediate(op: Op) -> Option<i64> {
    match op {
        Op::Number(bits) => Some(bits),
        Op::Object(object) => (object.fixed != 0).then_some(object.fixed.into()),
        _ => None,
    }
}

pub fn uses_temporaries(graph: &Graph, node: &Node) -> bool {
    match node.op {
        Op::Compute(operation) => {
            operation.uses_temporaries(node.kind, node.inputs.last().and_then(|&last| graph.as_number(last)))
        }
        Op::Test(test) | Op::Guard(test, _) | Op::Branch(test) => test.uses_temporaries(),
        Op::Allocate { .. } => !node.inputs.is_empty(),
        Op::Box(_) | Op::Lock | Op::Unlock | Op::CopyElements(_) | Op::CopyFitting(..) | Op::SameBytes => true,
        _ => false,
    }
}

/// Whether an input of a node that is no call must be in a register.
pub fn needs_register(graph: &Graph, node: &Node, position: usize) -> bool {
    let input = graph[node.inputs[position]].op;
    let (bits, is_last) = (immediate(input), position + 1 == node.inputs.len());
    let is_address = match node.op {
        _ if graph[node.inputs[position]].width > 0 => return true,
        _ if input.is_constant() && bits.is_none() => return true,
        Op::Test(test) | Op::Guard(test, _) | Op::Branch(test) => {
            return position == 0 && matches!(test, Test::Instance { .. } | Test::Assignable(_));
        }
        Op::RawUpdate { atomic: Atomic::CompareAndSet | Atomic::CompareAndExchange, .. } if is_last => return true,
        Op::ClassWord(_) | Op::Address => return true,
        Op::Allocate { .. } => return bits.is_none(),
        Op::Load(_) | Op::Length | Op::Payload(_) => true,
        Op::Store { .. } => !is_last,
        Op::LoadLanes(_) | Op::StoreLanes(..) | Op::RawLoad { .. } | Op::RawStore { .. } | Op::RawUpdate { .. } => {
            position < 2
        }
        _ => false,
    };
    is_address && bits.is_none_or(|bits| position == 1 && !NEAR.contains(&bits))
}
