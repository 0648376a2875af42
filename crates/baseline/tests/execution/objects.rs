//! Fields, arrays, allocation, type checks and locks.

use crate::vm::{Definition, Vm, int, read, write};
use abi::object::*;
use abi::{ClassHead, Helper, LOCK_STACK_CAPACITY, OwnField};
use classfile::Opcode::*;
use classfile::access;

const BITS: u64 = 0x0123_4567_89AB_CDEE;

#[test]
fn fields_of_every_kind_keep_their_values() {
    let kinds = [
        ("Z", Iload1, 0),
        ("B", Iload1, 0xFFFF_FFEE),
        ("C", Iload1, 0xCDEE),
        ("S", Iload1, 0xFFFF_CDEE),
        ("I", Iload1, 0x89AB_CDEE),
        ("F", Fload1, 0x89AB_CDEE),
        ("LTest;", Aload1, 0x89AB_CDEE),
        ("J", Lload1, BITS),
        ("D", Dload1, BITS),
    ];
    for (kind, load, expected) in kinds {
        for (is_own, volatile) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut vm = Vm::new();
            let sign = if volatile { -1 } else { 1 };
            let (object, cell) = (vm.object(0, 4096), vm.reserve(8));
            let (field, global) = (vm.member(kind, 16 * sign), vm.member(kind, cell as i64 * sign));
            vm.own_fields.extend(is_own.then_some((field, OwnField { offset: 16, volatile })));
            let bytecode = code![
                Aload0, load, Putfield, 0, field, Aload0, Getfield, 0, field, Putstatic, 0, global, Getstatic, 0,
                global, Areturn
            ];
            let result_kind = if matches!(kind, "J" | "D") { "J" } else { "I" };
            let method = vm.function(&format!("(LTest;{kind}){result_kind}"), bytecode);
            assert_eq!(vm.call(method, &[0, 0]), Err(Helper::ThrowNullPointer));
            for _ in 0..2 {
                assert_eq!(vm.call(method, &[object.into(), BITS]), Ok(expected), "{kind}");
            }
            assert_eq!(vm.call(method, &[0, 0]), Err(Helper::ThrowNullPointer));
            let card = if load == Aload1 { DIRTY_CARD } else { 0 };
            assert_eq!([vm.card(vm.address(object)), vm.card(cell)], [card; 2]);
        }
    }
}

#[test]
fn elements_of_every_kind_are_checked_and_kept() {
    let kinds = [
        ("I", Iload2, Bastore, Baload, 0xFF, 0xFFFF_FFEE),
        ("I", Iload2, Bastore, Baload, 1, 0),
        ("I", Iload2, Castore, Caload, 0xFF, 0xCDEE),
        ("I", Iload2, Sastore, Saload, 0xFF, 0xFFFF_CDEE),
        ("I", Iload2, Iastore, Iaload, 0xFF, 0x89AB_CDEE),
        ("F", Fload2, Fastore, Faload, 0xFF, 0x89AB_CDEE),
        ("J", Lload2, Lastore, Laload, 0xFF, BITS),
        ("D", Dload2, Dastore, Daload, 0xFF, BITS),
    ];
    let mut vm = Vm::new();
    for (kind, value, store, load, store_mask, expected) in kinds {
        let class = vm.class(ClassHead { store_mask, ..ClassHead::default() });
        let (long, short) = (vm.array(class, 4).into(), vm.array(class, 3).into());
        let bytecode = code![Aload0, Iload1, value, store, Aload0, Iconst3, load, Areturn];
        let method = vm.function(&format!("([{kind}I{kind}){kind}"), bytecode);
        assert_eq!(vm.call(method, &[long, 3, BITS]), Ok(expected));
        assert_eq!(vm.call(method, &[0, 3, BITS]), Err(Helper::ThrowNullPointer));
        for (index, bci, reported) in [(-1, 3, -1), (3, 3, 3), (2, 6, 3)] {
            assert_eq!(vm.call(method, &[short, int(index), BITS]), Err(Helper::ThrowIndexOutOfBounds));
            assert_eq!(vm.thrown.map(|thrown| (thrown.bci, thrown.operands)), Some((bci, [int(reported), 3])));
        }
        assert_eq!(vm.run("([I)I", code![Aload0, Arraylength, Ireturn], &[long]), Ok(4));
    }
}

#[test]
fn type_checks_follow_classes_and_interfaces() {
    let mut vm = Vm::new();
    let [first, second, unrelated] = [(); 3].map(|()| vm.class(ClassHead::default()));
    let root = vm.subclass(&[], &[]);
    let sibling = vm.subclass(&[root], &[]);
    let leaf = vm.subclass(&[root], &[(first, 0), (second, 0)]);
    let object = vm.object(leaf, 24).into();
    for class in [root, leaf, first, second, sibling, unrelated] {
        let is_instance = class != sibling && class != unrelated;
        let index = vm.class_constant(class);
        let test = vm.function("(LTest;)I", code![Aload0, Instanceof, 0, index, Ireturn]);
        let cast = vm.function("(LTest;)LTest;", code![Aload0, Checkcast, 0, index, Areturn]);
        let store = code![Aload0, Sipush, 1, 0, Aload1, Aastore, Aload0, Sipush, 1, 0, Aaload, Areturn];
        let store = vm.function("([LTest;LTest;)LTest;", store);
        let array_class = vm.class(ClassHead { component: class, ..ClassHead::default() });
        let array = vm.array(array_class, 300).into();

        vm.helper_log.clear();
        assert_eq!([vm.call(test, &[0]), vm.call(cast, &[0])], [Ok(0); 2]);
        assert_eq!(vm.helper_log, []);
        let outcome = |failure| if is_instance { Ok(object) } else { Err(failure) };
        assert_eq!(vm.call(test, &[object]), Ok(is_instance.into()));
        assert_eq!(vm.call(cast, &[object]), outcome(Helper::ThrowClassCast));
        assert_eq!(vm.call(store, &[array, object]), outcome(Helper::ThrowArrayStore));
        assert_eq!(vm.card(vm.address(array) + ARRAY_DATA_OFFSET + 256 * REFERENCE_SIZE), u8::from(is_instance));
        assert_eq!(vm.call(store, &[array, 0]), Ok(0));
    }
}

#[test]
fn allocation_bumps_the_buffer_until_it_is_full() {
    let mut vm = Vm::new();
    let (class, shorts) = (vm.subclass(&[], &[]), vm.class(ClassHead { size: 1, ..ClassHead::default() }));
    let (index, array_index) = (vm.class_constant(class), vm.class_constant(shorts));
    let constructor = vm.pool.member("java/lang/Object", "<init>", "()V");
    let instance = vm.function("()LTest;", code![New, 0, index, Dup, Invokespecial, 0, constructor, Areturn]);
    let array = vm.function("(I)LTest;", code![Iload0, Anewarray, 0, array_index, Areturn]);
    let start = vm.reserve(56) - vm.thread.heap_base;
    vm.thread.allocation_top.set(start);
    vm.thread.allocation_end.set(start + 56);
    for in_buffer in [false, true, false] {
        vm.helper_log.clear();
        let objects = [vm.call(instance, &[]), vm.call(array, &[5])].map(|object| vm.address(object.unwrap()));
        assert_eq!(objects.map(read::<u32>), [class, shorts].map(read::<u32>));
        assert_eq!(read::<u32>(objects[1] + ARRAY_LENGTH_OFFSET), 5);
        assert_eq!(vm.helper_log.is_empty(), in_buffer);
    }
    assert_eq!(vm.thread.allocation_top.get(), start + 56);
    assert_eq!(vm.call(array, &[int(-1)]), Err(Helper::NewArray));
    assert_eq!(vm.run("()LTest;", code![Iconst2, Iconst4, Multianewarray, 0, index, 2, Areturn], &[]), Ok(4));
}

#[test]
fn locks_nest_on_the_lock_stack_and_fall_back_to_helpers() {
    let mut vm = Vm::new();
    let enter = vm.function("(LTest;)V", code![Aload0, Monitorenter, Return]);
    let exit = vm.function("(LTest;)V", code![Aload0, Monitorexit, Return]);
    let class = vm.subclass(&[], &[]);
    let [outer, inner] = [(); 2].map(|()| u64::from(vm.object(class, 8)));
    let mut step = |method, object, state, depth, helper: Option<Helper>| {
        vm.call(method, &[object]).unwrap();
        assert_eq!(read::<u32>(vm.address(object)), read::<u32>(class) | state);
        assert_eq!((vm.thread.lock_depth.get(), vm.helper_log.pop()), (depth, helper));
    };
    step(exit, outer, UNLOCKED, 0, Some(Helper::Unlock));
    step(enter, outer, STACK_LOCKED, 1, None);
    step(enter, inner, STACK_LOCKED, 2, None);
    step(enter, outer, STACK_LOCKED, 2, Some(Helper::Lock));
    step(exit, outer, STACK_LOCKED, 2, Some(Helper::Unlock));
    step(exit, inner, UNLOCKED, 1, None);
    let capacity = LOCK_STACK_CAPACITY as u32;
    (2..=capacity).for_each(|depth| step(enter, outer, STACK_LOCKED, depth, None));
    step(enter, outer, STACK_LOCKED, capacity, Some(Helper::Lock));
    (1..capacity).rev().for_each(|depth| step(exit, outer, STACK_LOCKED, depth, None));
    step(exit, outer, UNLOCKED, 0, None);
    assert_eq!(vm.call(enter, &[0]), Err(Helper::ThrowNullPointer));
}

#[test]
fn a_synchronized_method_holds_its_lock_until_it_returns() {
    let mut vm = Vm::new();
    let header = vm.address(vm.mirror);
    let field = vm.member("I", header);
    let bytecode = code![Getstatic, 0, field, Ireturn];
    let definition = Definition::of_static("()I", bytecode);
    let method = vm.define(Definition { access: access::STATIC | access::SYNCHRONIZED, ..definition });
    assert_eq!(vm.call(method, &[]), Ok(STACK_LOCKED.into()));
    assert_eq!(read::<u32>(header), UNLOCKED);
    write(header, INFLATED);
    assert_eq!(vm.call(method, &[]), Ok(INFLATED.into()));
    assert_eq!(vm.helper_log, [Helper::Resolve, Helper::Lock, Helper::Unlock]);
}
