//! Inlining subroutines must not change what a method computes on the stock JVM.

use pronto_classfile::{Code, ConstantPool, Opcode, inline_subroutines, instructions};

use crate::bytecode;
use crate::support::{ClassBuilder, code, numbers, parse, run_tool};

fn inline(body: &[u8]) -> Result<Option<Vec<u8>>, String> {
    inline_subroutines(ConstantPool::new(&[], &[]), body)
}

/// Methods from int to int.
fn samples() -> Vec<Vec<u8>> {
    #[rustfmt::skip]
    let nested = bytecode![
        Jsr, 0, 8, Jsr, 0, 5, Iload0, Ireturn,
        Astore1, Jsr, 0, 8, Jsr, 0, 5, Ret, 1,
        Astore2, Iinc, 0, 3, Ret, 2,
    ];
    #[rustfmt::skip]
    let returns_from_both = bytecode![
        Jsr, 0, 5, Iload0, Ireturn,
        Astore1, Jsr, 0, 8, Iinc, 0, 100, Iload0, Ireturn,
        Astore2, Iload0, Ifeq, 0, 5, Ret, 1, Ret, 2,
    ];
    #[rustfmt::skip]
    let continues_a_loop = bytecode![
        Iinc, 0, 7, Jsr, 0, 5, Iload0, Ireturn,
        Astore1, Iload0, Bipush, 50, IfIcmplt, 255, 244, Ret, 1,
    ];
    #[rustfmt::skip]
    let throws_to_the_caller = bytecode![
        Jsr, 0, 5, Iload0, Ireturn,
        Astore1, Bipush, 60, Iload0, Idiv, Istore0, Ret, 1,
        Pop, IconstM1, Ireturn,
    ];
    let switches = [
        bytecode![Jsr, 0, 8, Jsr, 0, 5, Iload0, Ireturn, Astore1, Iload0, Tableswitch, 0],
        [28, 0, 1, 22, 25].map(i32::to_be_bytes).concat(),
        bytecode![Iinc, 0, 1, Iinc, 0, 5, Iload0, Lookupswitch],
        [20, 1, 6, 17].map(i32::to_be_bytes).concat(),
        bytecode![Iinc, 0, 9, Ret, 1],
    ];
    let needs_far_jumps = [
        bytecode![Jsr, 0, 11, Jsr, 0, 8, Jsr, 0, 5, Iload0, Ireturn, Astore1, Iload0, Ifeq, 0, 6, Iinc, 0, 2],
        bytecode![Nop].repeat(20_000),
        bytecode![Ret, 1],
    ];
    let plain = [nested, returns_from_both, continues_a_loop, switches.concat(), needs_far_jumps.concat()];
    plain
        .iter()
        .map(|bytecode| code(bytecode, &[], &[]))
        .chain([code(&throws_to_the_caller, &[[0, 13, 13, 0]], &[])])
        .collect()
}

/// Calls each method with a few arguments on the stock JVM, which also verifies it.
fn results(methods: &[Vec<u8>]) -> String {
    let mut class = ClassBuilder::default();
    let out = class.member("java/lang/System", "out", "Ljava/io/PrintStream;");
    let print = class.member("java/io/PrintStream", "println", "(I)V");
    let mut main = Vec::new();
    for (number, body) in methods.iter().enumerate() {
        let name = format!("m{number}");
        let method = class.method(&name, "(I)I", body).member("T", &name, "(I)I");
        for argument in 0..3 {
            main.extend(bytecode![
                Getstatic,
                0,
                out,
                Bipush,
                argument,
                Invokestatic,
                0,
                method,
                Invokevirtual,
                0,
                print
            ]);
        }
    }
    main.extend(bytecode![Return]);
    class.method("main", "([Ljava/lang/String;)V", &code(&main, &[], &[]));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("T.class"), class.build(49, "java/lang/Object")).unwrap();
    run_tool("java", folder.path(), &["-cp", ".", "T"])
}

#[test]
fn inlined_methods_compute_the_same() {
    let inlined: Vec<_> = samples().iter().map(|body| inline(body).unwrap().unwrap()).collect();
    for body in &inlined {
        assert!(instructions(Code::new(body).bytecode).all(|(_, i)| !matches!(i.opcode, Opcode::Jsr | Opcode::Ret)));
    }
    assert_eq!(results(&inlined), results(&samples()));
}

#[test]
fn each_copy_keeps_its_line() {
    let mut class = ClassBuilder::default();
    let lines = class.attribute("LineNumberTable", &numbers(&[2, 0, 10, 7, 20]));
    let body = code(&bytecode![Jsr, 0, 7, Jsr, 0, 4, Return, Astore0, Ret, 0], &[], &[lines]);
    let bytes = class.build(49, "Base");
    let class = parse(&bytes).unwrap();
    let inlined = inline_subroutines(class.pool(&bytes), &body).unwrap().unwrap();
    let code = Code::new(&inlined);
    let stores = instructions(code.bytecode).filter(|(_, instruction)| instruction.opcode == Opcode::Astore);
    assert!(stores.map(|(bci, _)| code.line_of(class.pool(&bytes), bci as u16)).eq([Some(20), Some(20)]));
}

#[test]
fn other_methods_are_left_alone_or_refused() {
    assert_eq!(inline(&code(&bytecode![Bipush, Jsr, Ireturn], &[], &[])), Ok(None));
    let recursive = bytecode![Jsr, 0, 4, Return, Astore0, Jsr, 255, 255, Ret, 0];
    assert!(inline(&code(&recursive, &[], &[])).is_err());
    let huge = [bytecode![Jsr, 0, 7, Jsr, 0, 4, Return, Astore0], bytecode![Nop].repeat(40_000), bytecode![Ret, 0]];
    assert!(inline(&code(&huge.concat(), &[], &[])).is_err());
}
