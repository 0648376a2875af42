//! Hand-made methods that each break, or just keep, one rule.

use pronto_verifier::{Error, verify};

use crate::support::{ClassBuilder, code, parse};
use crate::{ByName, bytecode};

/// "ok" or the first line of the error, and the classes that were loaded.
fn outcome(class: &mut ClassBuilder) -> (String, Vec<String>) {
    let bytes = class.build(61, "Base");
    let mut hierarchy = ByName::default();
    let verdict = match verify(&bytes, &parse(&bytes).unwrap(), &mut hierarchy) {
        Ok(()) => "ok".into(),
        Err(Error::Aborted) => "aborted".into(),
        Err(Error::Verify(message) | Error::Format(message)) => message.lines().next().unwrap().into(),
    };
    (verdict, hierarchy.loaded)
}

fn plain_outcome(descriptor: &str, bytecode: &[u8]) -> (String, Vec<String>) {
    outcome(ClassBuilder::default().method("m", descriptor, &code(bytecode, &[], &[])))
}

#[test]
fn single_rules() {
    for (descriptor, bytecode, expected) in [
        ("()V", bytecode![Pop, Return], "Operand stack underflow"),
        ("()V", bytecode![Lconst0, Dup2, Dup2, Return], "Operand stack overflow"),
        ("()V", bytecode![Lconst0, Pop, Return], "Bad type on operand stack"),
        ("()V", bytecode![Lconst0, Iconst0, Pop2, Return], "Bad type on operand stack"),
        ("()V", bytecode![Lconst0, Iconst0, DupX2, Return], "ok"),
        ("(J)J", bytecode![Iconst0, Istore1, Lload0, Lreturn], "Bad local variable type"),
        ("([Z)I", bytecode![Aload0, Iconst0, Baload, Ireturn], "ok"),
        ("([[I)I", bytecode![Aload0, Iconst0, Iaload, Ireturn], "Bad type on operand stack in iaload"),
        ("()I", bytecode![Return], "Method expects a return value"),
        ("()V", bytecode![Nop], "Control flow falls through code end"),
        ("()V", bytecode![Return, Return], "Expecting a stack map frame"),
        ("()V", bytecode![Goto, 0, 0], "Expecting a stackmap frame at branch target 0"),
        ("()V", bytecode![Jsr, 0, 3, Return], "Bad instruction: a8"),
    ] {
        assert_eq!(plain_outcome(descriptor, &bytecode).0, expected, "{bytecode:?}");
    }
}

#[test]
fn only_needed_classes_are_loaded() {
    let cases: [(_, _, &[&str]); 9] = [
        ("(LMissing;)LMissing;", "ok", &[]),
        ("(LMissing;)Ljava/lang/Object;", "ok", &[]),
        ("(LMissing;)LRunnable;", "ok", &["Runnable"]),
        ("([LA;)[LBase;", "ok", &["Base", "A"]),
        ("(LA;)LB;", "Bad return type", &["B", "A"]),
        ("(LA;)LMissing;", "aborted", &["Missing"]),
        ("([[I)[Ljava/lang/Cloneable;", "ok", &["java/lang/Cloneable"]),
        ("([I)LRunnable;", "Bad return type", &["Runnable"]),
        ("([I)[Ljava/lang/Object;", "Bad return type", &[]),
    ];
    for (descriptor, expected, expected_loads) in cases {
        let (verdict, loaded) = plain_outcome(descriptor, &bytecode![Aload0, Areturn]);
        assert_eq!(verdict, expected, "{descriptor}");
        assert_eq!(loaded, expected_loads, "{descriptor}");
    }
}

#[test]
fn a_constructor_must_call_its_own_or_its_superclass_constructor() {
    for (owner, expected) in [("Base", "ok"), ("T", "ok"), ("Other", "Bad <init> method call")] {
        let mut class = ClassBuilder::default();
        let callee = class.member(owner, "<init>", "()V");
        class.method("<init>", "()V", &code(&bytecode![Aload0, Invokespecial, 0, callee, Return], &[], &[]));
        assert_eq!(outcome(&mut class).0, expected);
    }
    let (verdict, _) = outcome(ClassBuilder::default().method("<init>", "()V", &code(&bytecode![Return], &[], &[])));
    assert_eq!(verdict, "Constructor must call super() or this() before return");
}

#[test]
fn protected_members_need_a_receiver_of_this_class() {
    for (descriptor, expected) in [("(LT;)I", "ok"), ("(LBase;)I", "Bad access to protected data in getfield")] {
        let mut class = ClassBuilder::default();
        let field = class.member("Base", "guarded", "I");
        class.method("m", descriptor, &code(&bytecode![Aload0, Getfield, 0, field, Ireturn], &[], &[]));
        assert_eq!(outcome(&mut class).0, expected);
    }
}

#[test]
fn a_handler_sees_stores_only_once_they_are_complete() {
    for (end, expected) in [(2, "ok"), (3, "Stack map does not match the one at exception handler 3")] {
        let mut class = ClassBuilder::default();
        let throwable = class.class("java/lang/Throwable") as u8;
        let maps = class.attribute("StackMapTable", &[0, 1, 64 + 3, 7, 0, throwable]);
        class.method("m", "(I)V", &code(&bytecode![Fconst0, Fstore0, Return, Athrow], &[[0, end, 3, 0]], &[maps]));
        assert_eq!(outcome(&mut class).0, expected);
    }
}
