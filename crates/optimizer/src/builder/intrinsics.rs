//! Replaces calls of the class library by nodes.
//!
//! Each function gives `None` if the call has to be made after all, and `Some(None)` if the path has ended.

use super::Builder;
use super::facts::MIRROR_WORD;
use super::memory::element_access;
use super::vector_api::VECTOR_SUPPORT;
use crate::fold::Condition;
use crate::ir::{Access, Mutability, Op, Value};
use crate::vm::MethodInfo;
use abi::Intrinsic;
use abi::object::MIRROR_CLASS_OFFSET;
use abi::optimized::Reason;
use classfile::{Kind, descriptor};
use masm::{Atomic, FloatOp, OnNull, Operation, Relation, Rounding, ShiftOp, Test};

pub type Replaced = Option<Option<Value>>;

/// The address of a mirror's class.
const MIRRORED: Access = Access {
    offset: MIRROR_CLASS_OFFSET as u32,
    alias: Kind::Void as u32,
    kind: Kind::Long,
    mutability: Mutability::Immutable,
};

impl Builder<'_> {
    pub fn intrinsic(&mut self, info: &MethodInfo, arguments: &[Value]) -> Replaced {
        if info.library_class.is_empty() {
            return None;
        }
        let result = descriptor::result_kind(info.descriptor);
        if let Some(operation) = operation(info) {
            return Some(Some(self.compute(operation, result, arguments)));
        }
        match info.intrinsic {
            Some(Intrinsic::Leaf(_)) | None => self.by_name(info, result, arguments),
            Some(intrinsic) => {
                // A base that is declared as an array is hardly ever null.
                if let (Intrinsic::Get(_) | Intrinsic::Put { .. }, &[_, base, ..]) = (intrinsic, arguments)
                    && self.component_of(base).is_some()
                    && self.may_guess(Reason::Class)
                    && let is_null = self.is_null(base)
                    && self.guard(is_null.negated(), Reason::Class).is_none()
                {
                    return Some(None);
                }
                self.shared(intrinsic, info, arguments).map(Some)
            }
        }
    }

    /// The intrinsics that baseline code has too.
    fn shared(&mut self, intrinsic: Intrinsic, info: &MethodInfo, arguments: &[Value]) -> Option<Value> {
        Some(match intrinsic {
            Intrinsic::Nothing | Intrinsic::FullFence => {
                self.add(Op::Barrier { is_fence: intrinsic == Intrinsic::FullFence }, Kind::Void, &[])
            }
            Intrinsic::GetClass => match self.type_of(arguments[0]) {
                known if known.is_exact => self.mirror(known.class?),
                _ => {
                    let mirror = self.function(MIRROR_WORD, Kind::Reference, arguments);
                    self.declare(mirror, info.class, descriptor::result(info.descriptor));
                    self.declare_present(mirror);
                    mirror
                }
            },
            Intrinsic::IsInstance => {
                let condition = self.fits_mirror(arguments[1], arguments[0], OnNull::Fails);
                self.truth(condition)
            }
            Intrinsic::RefersTo(offset) => {
                let access = Access { offset, kind: Kind::Reference, mutability: Mutability::Pinned, ..MIRRORED };
                let referent = self.load(&arguments[..1], access, None);
                self.truth(Condition::new(Relation::Equal, referent, arguments[1]))
            }
            Intrinsic::CurrentThread | Intrinsic::CarrierThread => {
                let thread =
                    self.add(Op::Thread { is_carrier: intrinsic == Intrinsic::CarrierThread }, Kind::Reference, &[]);
                self.declare_receiver(thread, info.class);
                thread
            }
            _ => return self.raw_access(intrinsic, info, arguments.get(1..).filter(|rest| rest.len() >= 2)?),
        })
    }

    /// Such an access may touch a mapped file. If that traps, baseline code repeats it.
    fn raw_access(&mut self, intrinsic: Intrinsic, info: &MethodInfo, inputs: &[Value]) -> Option<Value> {
        let may_be_null = !self.type_of(inputs[0]).is_present;
        let update = |atomic| Op::RawUpdate { atomic, may_be_null };
        let (op, result) = match intrinsic {
            Intrinsic::Get(kind) => (Op::RawLoad { kind, may_be_null }, kind.widened()),
            Intrinsic::Put { kind, .. } => {
                (Op::RawStore { kind, may_be_null, target: self.raw_target(inputs[0]) }, Kind::Void)
            }
            Intrinsic::CompareAndSet(_) => (update(Atomic::CompareAndSet), Kind::Int),
            Intrinsic::CompareAndExchange(kind) => (update(Atomic::CompareAndExchange), kind),
            Intrinsic::GetAndAdd(kind) => (update(Atomic::Add), kind),
            Intrinsic::GetAndSet(kind) => (update(Atomic::Swap), kind),
            _ => return None,
        };
        let mut value = self.add_leaving(op, result, inputs, None);
        let is_ordered = [&b"Volatile"[..], b"Acquire", b"Opaque"].iter().any(|order| info.name.ends_with(order));
        match intrinsic {
            Intrinsic::Put { volatile: true, .. } => _ = self.add(Op::Barrier { is_fence: true }, Kind::Void, &[]),
            Intrinsic::Get(_) if is_ordered => _ = self.add(Op::Barrier { is_fence: false }, Kind::Void, &[]),
            _ => {}
        }
        if intrinsic == Intrinsic::Get(Kind::Boolean) {
            let is_zero = Condition::new(Relation::Equal, value, self.int(0));
            value = self.truth(is_zero.negated());
        }
        Some(value)
    }

    fn fits_mirror(&mut self, object: Value, mirror: Value, null: OnNull) -> Condition {
        match self.mirrored(mirror) {
            Some(class) => self.is_instance(object, class, null),
            None => Condition::of(Test::Assignable(null), &[object, self.load(&[mirror], MIRRORED, None)]),
        }
    }

    /// Whether a check that stands for this call has failed here before. Its own code then deals with that.
    fn may_replace_by_check(&self) -> bool {
        self.may_guess(Reason::Check)
    }

    fn by_name(&mut self, info: &MethodInfo, result: Kind, arguments: &[Value]) -> Replaced {
        let is_integer = matches!(result, Kind::Int | Kind::Long);
        let value = match (info.library_class, info.name, arguments) {
            (b"java/lang/Math", b"min", &[left, right]) if is_integer => {
                self.function(Op::Choose(Relation::Less), result, &[left, right, left, right])
            }
            (b"java/lang/Math", b"max", &[left, right]) if is_integer => {
                self.function(Op::Choose(Relation::Less), result, &[left, right, right, left])
            }
            (b"java/lang/Math", b"abs", &[value]) if is_integer => {
                let (zero, negated) = (self.graph.number(result, 0), self.compute(Operation::Negate, result, &[value]));
                self.function(Op::Choose(Relation::Less), result, &[value, zero, negated, value])
            }
            (b"jdk/internal/util/Preconditions", b"checkIndex", &[index, length, _]) if self.may_replace_by_check() => {
                let is_negative = Condition::new(Relation::Less, length, self.graph.number(result, 0));
                let checked = self.guard(is_negative.negated(), Reason::Check);
                let checked =
                    checked.and_then(|()| self.guard(Condition::new(Relation::Below, index, length), Reason::Check));
                return Some(checked.map(|()| index));
            }
            (b"java/lang/Class", b"cast", &[mirror, object]) if self.may_replace_by_check() => {
                let condition = self.fits_mirror(object, mirror, OnNull::Passes);
                return Some(self.guard(condition, Reason::Check).map(|()| object));
            }
            (b"java/lang/Class", b"isAssignableFrom", &[upper, lower]) => {
                let (upper, lower) = (self.mirrored(upper)?, self.mirrored(lower)?);
                self.int(self.vm.is_subtype(lower, upper).into())
            }
            (b"jdk/internal/reflect/Reflection", b"getCallerClass", []) => {
                let mut methods = self.scopes.iter().rev().map(|scope| scope.info);
                methods.next().filter(|asking| asking.is_caller_sensitive)?;
                let caller = methods.find(|method| !method.is_transparent)?;
                self.mirror(caller.class)
            }
            (b"java/lang/Short" | b"java/lang/Character", b"reverseBytes", &[value]) => {
                // Only its low half is kept.
                let is_cut = self.graph[value].op == Op::Compute(Operation::Narrow(result));
                let value = if is_cut { self.graph[value].inputs[0] } else { value };
                let inputs = [self.compute(Operation::ReverseBytes, Kind::Int, &[value]), self.int(16)];
                let shift = if result == Kind::Short { ShiftOp::Right } else { ShiftOp::UnsignedRight };
                self.compute(Operation::Shift(shift), Kind::Int, &inputs)
            }
            (b"java/lang/Math", b"pow", &[base, power])
                if self.graph.as_number(power) == Some(2f64.to_bits() as i64) =>
            {
                self.compute(Operation::Float(FloatOp::Multiply), Kind::Double, &[base, base])
            }
            (VECTOR_SUPPORT, name, _) => self.vector_operation(name, arguments)?,
            (b"java/lang/System", b"arraycopy", _) => return self.copy_array(arguments),
            (b"java/lang/Object", b"clone", &[array]) => return self.clone_array(array),
            (b"java/lang/StringLatin1", b"equals", _) => return Some(self.compare_bytes(arguments)),
            // These index a `byte[]` by characters, and their callers have checked the bounds.
            (b"java/lang/StringUTF16", b"getChar", &[array, index]) => {
                let access =
                    Access { alias: Kind::Byte as u32, mutability: Mutability::Pinned, ..element_access(Kind::Char) };
                self.load(&[array, index], access, None)
            }
            (b"java/lang/StringUTF16", b"putChar", &[array, index, value]) => {
                let access =
                    Access { alias: Kind::Byte as u32, mutability: Mutability::Pinned, ..element_access(Kind::Char) };
                self.store(&[array, index], access, value);
                Value::NONE
            }
            (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant", &[value]) => {
                self.int(self.graph[value].op.is_constant().into())
            }
            (b"java/lang/invoke/MethodHandleImpl", b"profileBoolean", &[value, _]) => value,
            (b"jdk/internal/misc/Unsafe", b"allocateInstance", &[_, mirror]) => {
                let class = self.mirrored(mirror)?;
                let info = self.vm.class(class);
                (info.is_plain && info.is_initialized && info.component.is_none()).then(|| self.allocate(class, &[]))?
            }
            (b"java/lang/reflect/Array", b"newArray", &[mirror, length]) => {
                let component = self.mirrored(mirror)?;
                let class = self.vm.array_class(component)?;
                self.allocate(class, &[length])
            }
            _ => return None,
        };
        Some(Some(value))
    }
}

/// The operation that a method stands for, with the method's arguments as its inputs.
fn operation(info: &MethodInfo) -> Option<Operation> {
    let is_real = matches!(info.descriptor.last(), Some(b'F' | b'D'));
    Some(match (info.intrinsic, info.library_class, info.name) {
        (Some(Intrinsic::Identity), ..) => Operation::Reinterpret,
        (Some(Intrinsic::SquareRoot), ..) => Operation::SquareRoot,
        (Some(Intrinsic::MultiplyHigh { signed }), ..) => Operation::MultiplyHigh { signed },
        (_, b"java/lang/Math", b"abs") if is_real => Operation::FloatMagnitude,
        (_, b"java/lang/Integer" | b"java/lang/Long", b"reverseBytes") => Operation::ReverseBytes,
        _ if !masm::has_extensions() => return None,
        (Some(Intrinsic::LeadingZeros(_)), ..) => Operation::LeadingZeros,
        (Some(Intrinsic::TrailingZeros(_)), ..) => Operation::TrailingZeros,
        (_, b"java/lang/Integer" | b"java/lang/Long", b"bitCount") => Operation::BitCount,
        (_, b"java/lang/Math" | b"java/lang/StrictMath", b"floor") => Operation::Round(Rounding::Down),
        (_, b"java/lang/Math" | b"java/lang/StrictMath", b"ceil") => Operation::Round(Rounding::Up),
        (_, b"java/lang/Math" | b"java/lang/StrictMath", b"rint") => Operation::Round(Rounding::Nearest),
        (_, b"java/lang/Math", b"fma") => Operation::FusedMultiplyAdd,
        _ => return None,
    })
}
