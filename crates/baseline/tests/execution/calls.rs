//! Dispatch, appendices, method-handle linkers and native wrappers.

use crate::vm::{Definition, Vm, int, read, write};
use abi::object::CLASS_MASK;
use abi::*;
use classfile::Opcode::*;
use classfile::access;
use std::sync::atomic::Ordering::Relaxed;

/// A receiver whose vtable entry `i` returns `i`, and its interface, whose methods start at entry 2.
fn receiver(vm: &mut Vm) -> (u64, u32, [usize; 4]) {
    let [other, interface] = [(); 2].map(|()| vm.class(ClassHead::default()));
    let class = vm.subclass(&[], &[(other, 0), (interface, 16)]);
    let methods = [Iconst0, Iconst1, Iconst2, Iconst3].map(|value| vm.function("(LTest;)I", code![value, Ireturn]));
    write(class + VTABLE_OFFSET, methods);
    (vm.object(class, 8).into(), read(interface), methods)
}

#[test]
fn calls_and_linkers_find_their_callees() {
    let mut vm = Vm::new();
    let (object, interface, methods) = receiver(&mut vm);
    let second_entry = VTABLE_OFFSET as i32 + 8;
    let fixed_entry = (read::<u32>(vm.address(object)) as i32) + second_entry;
    let calls = [
        (Invokespecial, CallKind::Special, methods[2] as u64, 2),
        (Invokevirtual, CallKind::Virtual, virtual_dispatch(CLASS_MASK, second_entry), 1),
        (Invokevirtual, CallKind::Virtual, virtual_dispatch(0, fixed_entry), 1),
        (Invokeinterface, CallKind::Interface, interface_dispatch(interface, 8), 3),
        (Invokeinterface, CallKind::Interface, interface_dispatch(0, 8), 1),
        (Invokeinterface, CallKind::Interface, interface_dispatch(interface + 0x8000, 8), 0),
        (Invokeinterface, CallKind::Interface, 0, 0),
    ];
    for (opcode, call, word, expected) in calls {
        let index = vm.member("()I", word);
        let caller = vm.function("(LTest;)I", code![Iconst4, Aload0, opcode, 0, index, Nop, Nop, Iadd, Ireturn]);
        assert_eq!(vm.call(caller, &[object]), Ok(4 + expected));
        assert_eq!(vm.call(caller, &[0]), Err(Helper::ThrowNullPointer));

        let name = vm.object(0, 16).into();
        write(vm.address(name) + 8, word);
        for member in [1, 6] {
            let code = vm.install(&masm::linker(Linker::LinkTo { call, member, dispatch: 8 }));
            let linker = vm.method_at(code);
            let mut arguments = [0; 7];
            arguments[usize::from(member)] = name;
            assert_eq!(vm.call(linker, &arguments), Err(Helper::ThrowNullPointer));
            arguments[0] = object;
            assert_eq!(vm.call(linker, &arguments), Ok(expected));
        }
    }

    let direct = vm.member("()I", methods[3]);
    vm.direct_methods.push(direct);
    assert_eq!(vm.run("(LTest;)I", code![Aload0, Invokevirtual, 0, direct, Ireturn], &[object]), Ok(3));

    let handle = vm.object(0, 24);
    write(vm.address(handle) + 8, [handle, handle]);
    write(vm.address(handle) + 16, methods[2]);
    let code = vm.install(&masm::linker(Linker::InvokeBasic { form: 8, entry: 12, dispatch: 16 }));
    let linker = vm.method_at(code);
    assert_eq!(vm.call(linker, &[handle.into()]), Ok(2));
}

#[test]
fn an_appendix_follows_the_arguments() {
    let mut vm = Vm::new();
    vm.appendix = vm.reserve(4);
    write(vm.appendix, 77u32);
    for count in 0..8 {
        let parameters = "I".repeat(count);
        let callee = vm.function(&format!("({parameters}LTest;)LTest;"), code![Aload, count, Areturn]);
        let index = vm.member(&format!("({parameters})LTest;"), callee);
        let bytecode = [&vec![Iconst1 as u8; count][..], code![Invokedynamic, 0, index, 0, 0, Areturn]].concat();
        assert_eq!(vm.run("()LTest;", &bytecode, &[]), Ok(77));
    }
}

fn native(vm: &mut Vm, descriptor: &str, access: u16, function: *const ()) -> usize {
    vm.native_function = function as usize;
    vm.define(Definition { descriptor, access, ..Definition::default() })
}

#[test]
fn a_native_gets_its_arguments_as_c_expects_them() {
    #[rustfmt::skip]
    extern "C" fn sum(
        vm: &Vm, class: &u32, a: i8, b: f32, c: i64, d: Option<&u32>, e: i32, f: f64, g: f64, h: f64, i: f64, j: f64,
        k: f64, l: f64, m: f32, n: &u32, o: Option<&u32>, p: i64,
    ) -> f64 {
        assert_eq!((*class, vm.thread.state.load(Relaxed), vm.thread.anchor_slow.get()), (vm.mirror, PARKED, 0));
        assert_eq!((a, b, c, d, e, m, *n, o, p), (-1, 2.0, 3 << 40, None, 4, 5.0, 6, None, -7));
        f + g + h + i + j + k + l
    }
    let mut vm = Vm::new();
    let method = native(&mut vm, "(BFJLTest;IDDDDDDDFLTest;LTest;J)D", access::STATIC, sum as _);
    let head = [int(-1), 2f32.to_bits().into(), 3 << 40, 0, 4];
    let arguments = [&head[..], &[1.5f64.to_bits(); 7], &[5f32.to_bits().into(), 6, 0, -7i64 as u64]].concat();
    for _ in 0..2 {
        assert_eq!(vm.call(method, &arguments), Ok(10.5f64.to_bits()));
    }
    assert_eq!((vm.helper_log.as_slice(), vm.thread.state.load(Relaxed)), (&[Helper::BindNative][..], RUNNING));
}

#[test]
fn a_native_result_survives_a_safepoint_and_is_normalized() {
    extern "C" fn echo(vm: &Vm, _this: usize, word: u64) -> u64 {
        assert_eq!(vm.thread.lock_depth.get(), 1);
        vm.thread.stack_limit.store(usize::MAX, Relaxed);
        vm.thread.handle_top.set(64);
        word
    }
    let handle = 99u32;
    let tagged = &raw const handle as u64 | 2;
    let results = [("Z", 0x100, 0), ("Z", 2, 1), ("B", 0x180, int(-128)), ("C", !0, 0xFFFF), ("I", !0, int(-1))];
    for (kind, word, expected) in results.into_iter().chain([("J", !0, !0), ("LTest;", tagged, 99), ("LTest;", 0, 0)]) {
        let mut vm = Vm::new();
        let method = native(&mut vm, &format!("(J){kind}"), access::SYNCHRONIZED, echo as _);
        assert_eq!(vm.call(method, &[vm.mirror.into(), word]), Ok(expected));
        assert_eq!(vm.helper_log, [Helper::BindNative, Helper::Safepoint]);
        assert_eq!((vm.thread.handle_top.get(), vm.thread.lock_depth.get()), (0, 0));
    }
}

#[test]
fn a_native_that_throws_has_no_result() {
    extern "C" fn throw(vm: &Vm) -> usize {
        vm.thread.pending_exception.set(1);
        8
    }
    let mut vm = Vm::new();
    let method = native(&mut vm, "()LTest;", access::STATIC, throw as _);
    assert_eq!(vm.call(method, &[]), Err(Helper::ThrowPending));
}
