//! Compares random programs of arithmetic, shuffles, branches, calls and collections with their evaluation in Rust.

use crate::helpers::LEAF_LOG;
use crate::vm::{Definition, MAX_STACK, Vm};
use abi::Intrinsic;
use classfile::Opcode::{self, *};
use classfile::{Kind, tag};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::cmp::Ordering;

const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
const LOCALS: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Value {
    I(i32),
    J(i64),
    F(f32),
    D(f64),
    /// Never followed. Each collection adds 1 to it, unless it is null.
    L(u32),
}

use Value::*;

impl Value {
    /// The position of its kind in [`KINDS`], which is also that of its load and store among the others.
    fn family(self) -> u8 {
        match self {
            I(_) => 0,
            J(_) => 1,
            F(_) => 2,
            D(_) => 3,
            L(_) => 4,
        }
    }

    fn kind(self) -> Kind {
        KINDS[usize::from(self.family())]
    }

    fn is_in(self, word: u64) -> bool {
        match self {
            I(value) => word as i32 == value,
            J(value) => word as i64 == value,
            F(value) => word as u32 == value.to_bits() || value.is_nan() && f32::from_bits(word as u32).is_nan(),
            D(value) => word == value.to_bits() || value.is_nan() && f64::from_bits(word).is_nan(),
            L(value) => word as u32 == value,
        }
    }
}

/// `None` for a division by zero.
fn evaluate(opcode: Opcode, operands: &[Value]) -> Option<Value> {
    let sign = |ordering: Option<Ordering>| {
        I(ordering.map_or(if matches!(opcode, Fcmpl | Dcmpl) { -1 } else { 1 }, |o| o as i32))
    };
    macro_rules! integer {
        ($left:ident, $right:ident) => {
            match &opcode.mnemonic()[1..] {
                "add" => $left.wrapping_add($right),
                "sub" => $left.wrapping_sub($right),
                "mul" => $left.wrapping_mul($right),
                "div" => ($right != 0).then(|| $left.wrapping_div($right))?,
                "rem" => ($right != 0).then(|| $left.wrapping_rem($right))?,
                "and" => $left & $right,
                "or" => $left | $right,
                _ => $left ^ $right,
            }
        };
    }
    macro_rules! float {
        ($wrap:ident, $left:ident, $right:ident) => {
            match &opcode.mnemonic()[1..] {
                "add" => $wrap($left + $right),
                "sub" => $wrap($left - $right),
                "mul" => $wrap($left * $right),
                "div" => $wrap($left / $right),
                "rem" => $wrap($left % $right),
                _ => sign($left.partial_cmp(&$right)),
            }
        };
    }
    macro_rules! unary {
        ($value:ident, $negated:expr) => {
            match opcode.mnemonic().as_bytes()[2] {
                b'i' => I($value as i32),
                b'l' => J($value as i64),
                b'f' => F($value as f32),
                b'd' => D($value as f64),
                b'b' => I($value as i8 as i32),
                b'c' => I($value as u16 as i32),
                b's' => I($value as i16 as i32),
                _ => $negated,
            }
        };
    }
    #[allow(clippy::unnecessary_cast)]
    Some(match (opcode, operands) {
        (Ishl, &[I(value), I(count)]) => I(value.wrapping_shl(count as u32)),
        (Ishr, &[I(value), I(count)]) => I(value.wrapping_shr(count as u32)),
        (Iushr, &[I(value), I(count)]) => I((value as u32).wrapping_shr(count as u32) as i32),
        (Lshl, &[J(value), I(count)]) => J(value.wrapping_shl(count as u32)),
        (Lshr, &[J(value), I(count)]) => J(value.wrapping_shr(count as u32)),
        (Lushr, &[J(value), I(count)]) => J((value as u64).wrapping_shr(count as u32) as i64),
        (Lcmp, &[J(left), J(right)]) => sign(left.partial_cmp(&right)),
        (_, &[I(left), I(right)]) => I(integer!(left, right)),
        (_, &[J(left), J(right)]) => J(integer!(left, right)),
        (_, &[F(left), F(right)]) => float!(F, left, right),
        (_, &[D(left), D(right)]) => float!(D, left, right),
        (_, &[I(value)]) => unary!(value, I(value.wrapping_neg())),
        (_, &[J(value)]) => unary!(value, J(value.wrapping_neg())),
        (_, &[F(value)]) => unary!(value, F(-value)),
        (_, &[D(value)]) => unary!(value, D(-value)),
        _ => unreachable!("{opcode:?} of {operands:?}"),
    })
}

/// Writes bytecode and evaluates it at the same time.
struct Program {
    vm: Box<Vm>,
    bytecode: Vec<u8>,
    stack: Vec<Value>,
    locals: [Option<Value>; LOCALS + 1],
    /// The arguments of each call.
    calls: Vec<Vec<Value>>,
    /// What is left of the current step's random number.
    entropy: u128,
}

impl Program {
    fn pick(&mut self, count: usize) -> usize {
        let choice = self.entropy % count as u128;
        self.entropy /= count as u128;
        choice as usize
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.pick(choices.len())]
    }

    fn emit(&mut self, opcode: Opcode, index: u16) {
        self.bytecode.extend(code![opcode, index >> 8, index]);
    }

    fn step(&mut self) {
        let words: usize = self.stack.iter().map(|value| value.kind().slots()).sum();
        match self.pick(32) {
            _ if words + 8 > MAX_STACK.into() => self.call(),
            0..8 => {
                let kind = self.choose(&KINDS);
                self.push(kind);
            }
            8..18 => {
                let opcode = Iadd as u8 + self.pick(Dcmpg as usize - Iadd as usize + 1) as u8;
                self.operate(Opcode::from_byte(opcode).unwrap());
            }
            18..24 => self.shuffle(),
            24..27 => self.store(),
            27 => self.increment(),
            28 => self.branch(),
            29 => self.call(),
            _ => self.collect(),
        }
    }

    fn push(&mut self, kind: Kind) {
        let first = self.pick(LOCALS);
        let found = (first..LOCALS).find_map(|index| Some((index, self.locals[index].filter(|v| v.kind() == kind)?)));
        if let Some((index, value)) = found.filter(|_| self.pick(4) != 0) {
            self.bytecode.extend(code![Iload as u8 + value.family(), index]);
            return self.stack.push(value);
        }
        let bits = (self.entropy >> 40) as i64 >> self.pick(64);
        let integer =
            self.choose(&[0, 1, -1, 2, 7, 64, i32::MIN.into(), i32::MAX.into(), i64::MIN, i64::MAX, bits, bits]);
        let float = self.choose(&[0.0, -0.0, 1.5, f64::NAN, f64::INFINITY, -1e30, integer as f64, bits as f64 / 8.0]);
        let pool = &mut self.vm.pool;
        let (value, index) = match kind {
            Kind::Int => (I(integer as i32), pool.add(tag::INTEGER, &(integer as i32).to_be_bytes())),
            Kind::Long => (J(integer), pool.add(tag::LONG, &integer.to_be_bytes())),
            Kind::Float => (F(float as f32), pool.add(tag::FLOAT, &(float as f32).to_be_bytes())),
            Kind::Double => (D(float), pool.add(tag::DOUBLE, &float.to_be_bytes())),
            _ => {
                let (reference, cell) = (u32::from(integer as u16), self.vm.reserve(4));
                crate::vm::write(cell, reference);
                (L(reference), self.vm.class_constant(cell))
            }
        };
        self.emit(if kind.slots() == 2 { Ldc2W } else { LdcW }, index);
        self.stack.push(value);
    }

    /// Takes the instruction's operands from the stack, after pushing those that are not there.
    fn operands(&mut self, opcode: Opcode) -> Vec<Value> {
        let kinds: Vec<_> = opcode.effect().unwrap().operands.chunks(1).map(Kind::of).collect();
        let present: Vec<_> = self.stack.iter().map(|value| value.kind()).collect();
        let found = (0..=kinds.len()).rfind(|&count| present.ends_with(&kinds[..count])).unwrap();
        kinds[found..].iter().for_each(|&kind| self.push(kind));
        self.stack.split_off(self.stack.len() - kinds.len())
    }

    fn operate(&mut self, opcode: Opcode) {
        if opcode == Iinc {
            return self.increment();
        }
        let operands = self.operands(opcode);
        match evaluate(opcode, &operands) {
            Some(result) => {
                self.bytecode.push(opcode as u8);
                self.stack.push(result);
            }
            None => self.stack.extend(operands),
        }
    }

    fn shuffle(&mut self) {
        let opcode = self.choose(&[Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap]);
        let (count, order) = opcode.shuffle().unwrap();
        let mut words: Vec<_> =
            self.stack.iter().flat_map(|&v| [Some(v), None].into_iter().take(v.kind().slots())).collect();
        let Some(start) = words.len().checked_sub(count) else { return };
        let popped = words.split_off(start);
        // Neither the popped words nor the moved ones may start in the middle of a value.
        if popped[0].is_some() && popped[order.first().copied().unwrap_or(0)].is_some() {
            self.stack = words.into_iter().chain(order.iter().map(|&word| popped[word])).flatten().collect();
            self.bytecode.push(opcode as u8);
        }
    }

    fn store(&mut self) {
        let Some(value) = self.stack.pop() else { return };
        let index = self.pick(LOCALS);
        if index > 0 {
            self.locals[index - 1].take_if(|below| below.kind().slots() == 2);
        }
        self.locals[index..index + value.kind().slots()].fill(None);
        self.locals[index] = Some(value);
        self.bytecode.extend(code![Istore as u8 + value.family(), index]);
    }

    fn increment(&mut self) {
        let (index, amount) = (self.pick(LOCALS), self.pick(256) as i8);
        if let Some(I(value)) = &mut self.locals[index] {
            *value = value.wrapping_add(amount.into());
            self.bytecode.extend(code![Iinc, index, amount]);
        }
    }

    /// Pushes whether a branch is taken.
    fn branch(&mut self) {
        let comparison = self.choose(&[Nop, Nop, Lcmp, Fcmpl, Fcmpg, Dcmpl, Dcmpg]);
        let condition = self.pick(6);
        if comparison != Nop {
            self.operate(comparison);
        }
        let first = if comparison == Nop { self.choose(&[Ifeq, IfIcmpeq]) } else { Ifeq };
        let order = match self.operands(first)[..] {
            [I(value)] => value.cmp(&0),
            [I(left), I(right)] => left.cmp(&right),
            _ => unreachable!(),
        };
        let taken = [order.is_eq(), order.is_ne(), order.is_lt(), order.is_ge(), order.is_gt(), order.is_le()];
        self.bytecode.extend(code![first as usize + condition, 0, 7, Iconst0, Goto, 0, 4, Iconst1]);
        self.stack.push(I(taken[condition].into()));
    }

    fn call(&mut self) {
        let count = self.pick(9).min(self.stack.len());
        self.call_with(count);
    }

    fn call_with(&mut self, count: usize) {
        let arguments = self.stack.split_off(self.stack.len() - count);
        let parameters = arguments.iter().map(|value| ["I", "J", "F", "D", "LTest;"][usize::from(value.family())]);
        let descriptor = format!("({})V", parameters.collect::<String>());
        let definition = Definition::of_static(&descriptor, code![Return]);
        let callee = self.vm.define(Definition { intrinsic: Some(Intrinsic::Leaf(LEAF_LOG)), ..definition });
        let index = self.vm.member(&descriptor, callee);
        self.emit(Invokestatic, index);
        self.calls.push(arguments);
    }

    fn collect(&mut self) {
        self.emit(Getstatic, self.vm.relocating_index);
        for value in self.stack.iter_mut().chain(self.locals.iter_mut().flatten()) {
            if let L(reference @ 1..) = value {
                *reference += 1;
            }
        }
        self.stack.push(I(0));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn compiled_code_agrees_with_evaluation(steps in prop::collection::vec(any::<u128>(), 0..400)) {
        let mut vm = Vm::new();
        let cell = vm.reserve(4);
        vm.relocating_index = vm.member("I", cell);
        let mut program =
            Program { vm, bytecode: vec![], stack: vec![], locals: [None; LOCALS + 1], calls: vec![], entropy: 0 };
        for entropy in steps {
            program.entropy = entropy;
            program.step();
        }
        while !program.stack.is_empty() {
            program.call_with(1);
        }
        program.bytecode.push(Return as u8);

        prop_assert!(program.vm.run("()V", &program.bytecode, &[]).is_ok());
        prop_assert_eq!(program.vm.leaf_log.len(), program.calls.len());
        for (expected, words) in program.calls.iter().zip(&program.vm.leaf_log) {
            let agrees = expected.iter().zip(words).all(|(value, &word)| value.is_in(word));
            prop_assert!(agrees, "expected {expected:?}, got {words:x?}");
        }
    }
}
