//! A quick, seeded round of fuzzing: every parser gets thousands of damaged samples.

use pronto_checks::TARGETS;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

#[test]
fn damaged_input_never_panics() {
    for target in TARGETS {
        let samples = (target.samples)();
        assert!(!samples.is_empty() && samples.iter().all(|sample| (target.run)(sample)), "{}", target.name);
        let config = ProptestConfig {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        };
        let edits = prop::collection::vec((any::<Index>(), prop_oneof![Just(1u8), Just(255), any::<u8>()]), 1..4);
        proptest!(config, |(sample: Index, edits in edits, cut in prop::option::weighted(0.1, any::<Index>()))| {
            let mut bytes = sample.get(&samples).clone();
            for (position, change) in edits {
                let byte = position.get_mut(&mut bytes);
                *byte = byte.wrapping_add(change);
            }
            (target.run)(&bytes[..cut.map_or(bytes.len(), |cut| cut.index(bytes.len()))]);
        });
    }
}
