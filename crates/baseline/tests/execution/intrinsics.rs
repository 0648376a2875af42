//! The fast paths in front of methods.

use crate::helpers::LEAF_DECLINE;
use crate::vm::{Definition, Vm, int, read, write};
use abi::ClassHead;
use abi::Intrinsic::{self, *};
use abi::object::*;
use classfile::{Kind, Opcode};

/// Calls an intrinsic whose ordinary code returns its third argument.
fn run(vm: &mut Vm, intrinsic: Intrinsic, arguments: &[u64]) -> u64 {
    let definition = Definition::of_static("(JJJJJ)J", code![Opcode::Lload, 4, Opcode::Lreturn]);
    let method = vm.define(Definition { intrinsic: Some(intrinsic), ..definition });
    vm.call(method, arguments).unwrap()
}

#[test]
fn arithmetic_intrinsics_match_rust() {
    let vm = &mut Vm::new();
    for value in [0u64, 1, 0x8000_0000, 0x00F0_0000_0100, !0] {
        let (half, other) = (value as u32, 0xFEDC_BA98_7654_3210u64);
        assert_eq!(run(vm, Identity, &[value]), value);
        assert_eq!(run(vm, LeadingZeros(Kind::Long), &[value]), value.leading_zeros().into());
        assert_eq!(run(vm, TrailingZeros(Kind::Long), &[value]), value.trailing_zeros().into());
        assert_eq!(run(vm, LeadingZeros(Kind::Int), &[half.into()]), half.leading_zeros().into());
        assert_eq!(run(vm, TrailingZeros(Kind::Int), &[half.into()]), half.trailing_zeros().into());
        let unsigned = u128::from(value) * u128::from(other);
        assert_eq!(run(vm, MultiplyHigh { signed: false }, &[value, other]), (unsigned >> 64) as u64);
        let signed = i128::from(value as i64) * i128::from(other as i64);
        assert_eq!(run(vm, MultiplyHigh { signed: true }, &[value, other]), (signed >> 64) as u64);
    }
    assert_eq!(run(vm, SquareRoot, &[6.25f64.to_bits()]), 2.5f64.to_bits());
}

#[test]
fn object_intrinsics_answer_or_fall_through() {
    let vm = &mut Vm::new();
    let [interface, unrelated] = [(); 2].map(|()| vm.class(ClassHead::default()));
    let class = vm.subclass(&[], &[(interface, 0)]);
    let (object, mirror) = (u64::from(vm.object(class, 8)), u64::from(vm.mirror));
    write(class + std::mem::offset_of!(ClassHead, mirror), vm.mirror);
    assert_eq!(run(vm, GetClass, &[object]), mirror);
    for (tested, expected) in [(class, 1), (interface, 1), (unrelated, 0)] {
        write(vm.address(mirror) + MIRROR_CLASS_OFFSET, tested);
        assert_eq!([object, 0].map(|object| run(vm, IsInstance, &[mirror, object])), [expected, 0]);
    }
    assert_eq!([object, 0].map(|object| run(vm, IdentityHash, &[object, 0, 7])), [7, 7]);
    write(vm.address(object) + HASH_OFFSET, 42u32);
    assert_eq!(run(vm, IdentityHash, &[object]), 42);
    assert_eq!(run(vm, Leaf(LEAF_DECLINE), &[1, 2, 3]), 3);
    vm.thread.current_thread.set(5);
    vm.thread.carrier_thread.set(6);
    assert_eq!([CurrentThread, CarrierThread].map(|intrinsic| run(vm, intrinsic, &[])), [5, 6]);
}

#[test]
fn unsafe_accesses_work_on_objects_and_addresses() {
    let kinds = [(Kind::Byte, int(-3)), (Kind::Char, 0xFFFD), (Kind::Int, int(-3)), (Kind::Long, -3i64 as u64)];
    for (kind, value) in kinds.into_iter().chain([(Kind::Reference, 1234)]) {
        for is_raw in [false, true] {
            let vm = &mut Vm::new();
            let object = vm.object(0, 2048);
            let address = vm.address(object) + 1024;
            let [base, offset] = if is_raw { [0, address as u64] } else { [object.into(), 1024] };
            let mut access = |intrinsic, first, second| run(vm, intrinsic, &[0, base, offset, first, second]);
            for volatile in [false, true] {
                access(Put { kind, volatile }, value, 0);
                assert_eq!(access(Get(kind), 0, 0), value);
                assert_eq!([1, value].map(|expected| access(CompareAndSet(kind), expected, 2)), [0, 1]);
                assert_eq!([1, 2].map(|expected| access(CompareAndExchange(kind), expected, value)), [2, 2]);
                assert_eq!(access(GetAndSet(kind), 4, 0), value);
                assert_eq!(access(GetAndAdd(kind), 2, 0), 4);
                assert_eq!(access(Get(Kind::Boolean), 0, 0), 1);
            }
            assert_eq!((read::<u64>(address), vm.card(address)), (6, u8::from(kind == Kind::Reference)));
        }
    }
}
