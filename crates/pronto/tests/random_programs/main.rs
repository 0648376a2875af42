//! Runs seeded random programs in each tier, and compares what they print with the stock JDK.
//!
//! `PRONTO_SEEDS=FIRST..END` runs other programs. One that fails is left in the target folder's `tmp`.

mod generator;
mod lanes;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use support::{PRONTO, command, outcome};

const USUAL_SEEDS: &str = "0..3";
const MODES: [&str; 7] = [
    "-Xint",
    "-XX:ProntoOptimizeAfter=1",
    "-XX:ProntoOptimizeAfter=64",
    "-XX:ProntoOptimizeAfter=64 -XX:UseAVX=2",
    "-XX:ProntoOptimizeAfter=64 -XX:UseAVX=0",
    "-XX:ProntoOptimizeAfter=32 -XX:ProntoExitInterval=7",
    "-XX:ProntoOptimizeAfter=32 -XX:ProntoCollectInterval=400",
];

#[test]
fn every_tier_agrees_with_the_stock_jdk() {
    let seeds = std::env::var("PRONTO_SEEDS").unwrap_or_else(|_| USUAL_SEEDS.into());
    let (first, end) = seeds.split_once("..").expect("the seeds are a range");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random_programs");
    std::fs::create_dir_all(&folder).unwrap();
    let write = |seed| {
        let source = folder.join(format!("Random{seed}.java"));
        std::fs::write(&source, generator::program(seed)).unwrap();
        source
    };
    support::compile(&seeds.clone().map(write).collect::<Vec<_>>(), &[], &folder);

    let mut failures = Vec::new();
    for seed in seeds {
        let run = |java: &Path, mode: &str| {
            outcome(
                command(java, &folder.join("cache"))
                    .args(mode.split(' '))
                    .arg("-cp")
                    .arg(&folder)
                    .arg(format!("Random{seed}")),
            )
        };
        let (expected, errors) = run(&support::stock_tool("java"), "-Xint");
        assert!(expected.lines().count() > generator::METHODS, "program {seed} fails on the stock JDK:\n{errors}");
        for mode in MODES {
            let (actual, errors) = run(PRONTO.as_ref(), mode);
            if let Some((expected, actual)) =
                expected.lines().zip(actual.lines()).find(|(expected, actual)| expected != actual)
            {
                failures.push(format!("Random{seed} with {mode}:\n  stock:  {expected}\n  pronto: {actual}\n{errors}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
