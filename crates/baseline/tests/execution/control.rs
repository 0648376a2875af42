//! Loops, switches, dead code, handlers, polls and returns.

use crate::helpers::EXCEPTION;
use crate::vm::{Definition, Vm, int};
use abi::Helper;
use classfile::Opcode::{self, *};
use std::sync::atomic::Ordering::Relaxed;

#[test]
fn a_loop_body_that_only_a_backward_jump_reaches_keeps_its_stack() {
    let sum = code![Iconst0, Goto, 0, 8, Iload0, Iadd, Iinc, 0, -1i8, Iload0, Ifgt, 0xFF, -6i8, Ireturn];
    assert_eq!(Vm::new().run("(I)I", sum, &[100]), Ok(5050));
}

#[test]
fn dead_code_and_its_handlers_are_skipped() {
    let mut vm = Vm::new();
    let bytecode = code![Iconst3, Ireturn, Pop, Athrow, Pop2, Pop2, Athrow];
    let method = vm.define(Definition { handlers: &[[2, 4, 4]], ..Definition::of_static("()I", bytecode) });
    assert_eq!(vm.call(method, &[]), Ok(3));
}

#[test]
fn handlers_catch_from_their_range_and_from_each_other() {
    let mut vm = Vm::new();
    let bytecode = code![Iconst5, Iload0, Idiv, Ireturn, Athrow, Ireturn];
    let handlers = &[[4, 5, 5], [0, 4, 4]];
    let method = vm.define(Definition { handlers, ..Definition::of_static("(I)I", bytecode) });
    assert_eq!(vm.call(method, &[2]), Ok(2));
    assert_eq!(vm.call(method, &[0]), Ok(EXCEPTION.into()));
    assert_eq!(vm.helper_log, [Helper::ThrowDivisionByZero, Helper::Throw]);
}

#[test]
fn prologues_and_loops_poll() {
    let mut vm = Vm::new();
    let identity = vm.function("(IIIIIII)I", code![Iload, 6, Iload1, Iadd, Ireturn]);
    vm.thread.stack_limit.store(usize::MAX, Relaxed);
    assert_eq!(vm.call(identity, &[0, 1, 2, 3, 4, 5, 6]), Ok(7));
    assert_eq!(vm.helper_log, [Helper::EnterMethod]);

    let limit = vm.member("J", vm.thread.stack_limit.as_ptr() as usize);
    let bytecode = code![IconstM1, I2l, Putstatic, 0, limit, Iinc, 0, -1i8, Iload0, Ifgt, 0xFF, -4i8, Iload0, Ireturn];
    assert_eq!(vm.run("(I)I", bytecode, &[3]), Ok(0));
    assert_eq!(vm.helper_log[1..], [Helper::Resolve, Helper::Safepoint]);
}

/// Returns the position of the argument among the keys, or -1.
fn switch(opcode: Opcode, keys: &[i32]) -> Vec<u8> {
    let is_table = opcode == Tableswitch;
    let default = 3 + 4 * if is_table { 3 + keys.len() } else { 2 + 2 * keys.len() } as i32;
    let mut words =
        if is_table { vec![default, keys[0], keys[keys.len() - 1]] } else { vec![default, keys.len() as i32] };
    for (position, &key) in keys.iter().enumerate() {
        words.extend((!is_table).then_some(key));
        words.push(default + 2 + 3 * position as i32);
    }
    let mut bytecode = code![Iload0, opcode, 0, 0].to_vec();
    bytecode.extend(words.into_iter().flat_map(i32::to_be_bytes));
    bytecode.extend(code![IconstM1, Ireturn]);
    (0..keys.len()).for_each(|position| bytecode.extend(code![Bipush, position, Ireturn]));
    bytecode
}

#[test]
fn switches_find_every_key_and_no_other() {
    let mut vm = Vm::new();
    let tables = [0..=1, 0..=40, -7..=7, i32::MAX - 9..=i32::MAX, i32::MIN..=i32::MIN + 9];
    let tables = tables.map(|keys| (Tableswitch, keys.collect()));
    let lookups = [vec![], vec![5], vec![i32::MIN, -9, 0, 1, 300, i32::MAX], (-30..30).map(|key| key * 1000).collect()];
    for (opcode, keys) in tables.into_iter().chain(lookups.map(|keys: Vec<i32>| (Lookupswitch, keys))) {
        let method = vm.function("(I)I", &switch(opcode, &keys));
        for key in keys.iter().chain(&[0, i32::MIN]).flat_map(|key| [-1, 0, 1].map(|step| key.wrapping_add(step))) {
            let position = keys.iter().position(|&other| other == key).map_or(-1, |position| position as i32);
            assert_eq!(vm.call(method, &[int(key)]), Ok(int(position)), "{key} in {keys:?}");
        }
    }
}

#[test]
fn results_are_narrowed() {
    let mut vm = Vm::new();
    for (descriptor, result) in [("(I)Z", 0), ("(I)B", -0x7E), ("(I)C", 0x8382), ("(I)S", -0x7C7E)] {
        assert_eq!(vm.run(descriptor, code![Iload0, Ireturn], &[0x1_8382]), Ok(int(result)));
    }
}
