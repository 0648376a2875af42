//! The stock JVM decides how each `NullPointerException` is worded.

use pronto_classfile::{Code, access, instructions, null_message};

use crate::support::{compile, parse, run_tool};

fn assert_worded_like_stock(debug_option: &str) {
    let folder = compile(include_str!("java/null_messages.java"), debug_option);
    let bytes = std::fs::read(folder.path().join("T.class")).unwrap();
    let class = parse(&bytes).unwrap();
    let pool = class.pool(&bytes);
    let mut mismatches = Vec::new();
    for line in run_tool("java", folder.path(), &["-cp", ".", "T"]).lines() {
        let (name, expected) = line.split_once(' ').unwrap();
        let method = class.methods.iter().find(|method| pool.utf8(method.name) == name.as_bytes()).unwrap();
        let (code, descriptor) = (Code::new(method.code.of(&bytes).unwrap()), pool.utf8(method.descriptor));
        let is_static = method.access & access::STATIC != 0;
        // A stack trace does not give the bci, so any instruction of the method may match.
        let messages: Vec<_> = instructions(code.bytecode)
            .filter_map(|(bci, _)| null_message::describe(pool, code, descriptor, is_static, bci as u16))
            .collect();
        if !messages.iter().any(|message| message == expected) {
            mismatches.push((line.to_owned(), messages));
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn with_names_of_locals() {
    assert_worded_like_stock("-g");
}

#[test]
fn without_names_of_locals() {
    assert_worded_like_stock("-g:none");
}
