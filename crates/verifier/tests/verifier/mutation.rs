//! Damaged classes must be refused or be safe to analyze, and never cause a panic.

use classfile::{Code, FrameTypes, access, inline_subroutines, instructions, null_message};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::ByName;
use crate::support::{compile, parse};

/// Takes a class as far as the VM would, and tells whether it was accepted.
fn process(bytes: &[u8]) -> bool {
    let Ok(class) = parse(bytes) else { return false };
    let pool = class.pool(bytes);
    let is_verified = pronto_verifier::verify(bytes, &class, &mut ByName::default()).is_ok();
    for method in &class.methods {
        let Some(body) = method.code.of(bytes) else { continue };
        _ = inline_subroutines(pool, body);
        if is_verified {
            let (code, descriptor) = (Code::new(body), pool.utf8(method.descriptor));
            let is_static = method.access & access::STATIC != 0;
            let types = FrameTypes::analyze(pool, code, descriptor, is_static);
            for (bci, _) in instructions(code.bytecode) {
                types.references_at(pool, code, bci as u16);
                null_message::describe(pool, code, descriptor, is_static, bci as u16);
            }
        }
    }
    is_verified
}

#[test]
fn damaged_classes_never_panic() {
    let original = std::fs::read(compile(include_str!("java/varied.java"), "-g").path().join("T.class")).unwrap();
    assert!(process(&original));
    let config =
        ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let change = prop_oneof![Just(1u8), Just(255), any::<u8>()];
    proptest!(config, |(edits in prop::collection::vec((any::<Index>(), change), 1..3))| {
        let mut bytes = original.clone();
        for (position, change) in edits {
            let byte = position.get_mut(&mut bytes);
            *byte = byte.wrapping_add(change);
        }
        process(&bytes);
    });
}
