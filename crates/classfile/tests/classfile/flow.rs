//! Which words of a frame hold references.

use pronto_classfile::{Code, ConstantPool, FrameTypes};

use crate::bytecode;
use crate::support::code;

/// The method has an object in local 0 and an int in local 1. Its operands start at word 4.
fn references(bytecode: &[u8], handlers: &[[u16; 4]], bci: u16) -> Vec<u16> {
    let body = code(bytecode, handlers, &[]);
    let (pool, code) = (ConstantPool::new(&[], &[]), Code::new(&body));
    FrameTypes::analyze(pool, code, b"(I)V", false).references_at(pool, code, bci)
}

#[test]
fn references_follow_stack_shuffles() {
    assert_eq!(references(&bytecode![Lconst0, AconstNull, DupX2, Return], &[], 3), [0, 4, 7]);
}

#[test]
fn a_long_overwrites_two_locals() {
    assert_eq!(references(&bytecode![Aload0, Astore3, Lconst0, Lstore2, Return], &[], 4), [0]);
}

#[test]
fn a_local_must_be_a_reference_on_every_path() {
    let in_loop = bytecode![Aload0, Astore2, Iload1, Istore2, Goto, 255, 254];
    assert_eq!(references(&in_loop, &[], 2), [0]);
    let in_branch = bytecode![Iload1, Ifeq, 0, 5, Aload0, Astore2, Return];
    assert_eq!(references(&in_branch, &[], 6), [0]);
}

#[test]
fn handlers_see_the_locals_before_each_instruction() {
    let bytecode = bytecode![Iload1, Istore0, Return, Athrow];
    assert_eq!(references(&bytecode, &[[0, 2, 3, 0]], 3), [0, 4]);
    assert_eq!(references(&bytecode, &[[0, 3, 3, 0]], 3), [4]);
}
