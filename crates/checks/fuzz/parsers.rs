//! Fuzzes the parser that `PARSER` names. Its samples are added to `corpus/PARSER` first.

#![no_main]

use pronto_checks::{TARGETS, Target};
use std::sync::LazyLock;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("PARSER").unwrap_or_default();
    let target = TARGETS.into_iter().find(|target| target.name == name);
    target.unwrap_or_else(|| panic!("set PARSER to one of {:?}", TARGETS.map(|target| target.name)))
});

libfuzzer_sys::fuzz_target!(
    init: for (index, sample) in (TARGET.samples)().iter().enumerate() {
        let path = format!("{}/corpus/{}/sample-{index}", env!("CARGO_MANIFEST_DIR"), TARGET.name);
        std::fs::write(path, sample).expect("the corpus has a folder");
    },
    |bytes: &[u8]| {
        (TARGET.run)(bytes);
    }
);
