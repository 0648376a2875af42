//! Modified UTF-8 and descriptors.

use pronto_classfile::{descriptor, mutf8};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_units_survive_encoding(units: Vec<u16>) {
        let mut bytes = Vec::new();
        mutf8::encode(units.iter().copied(), &mut bytes);
        prop_assert!(mutf8::is_valid(&bytes, false));
        prop_assert!(mutf8::decode(&bytes).eq(units));
    }

    #[test]
    fn standard_utf8_decodes(text: String) {
        prop_assert!(mutf8::decode(text.as_bytes()).eq(text.encode_utf16()));
    }

    #[test]
    fn any_bytes_decode(bytes: Vec<u8>) {
        prop_assert!(mutf8::decode(&bytes).count() <= bytes.len());
    }
}

#[test]
fn method_descriptors_split() {
    let method = b"(J[[DLodd)name;)[I";
    assert!(descriptor::is_method(method));
    assert!(descriptor::parameters(method).eq([&b"J"[..], b"[[D", b"Lodd)name;"]));
    assert_eq!(descriptor::parameter_slots(method), 4);
    assert_eq!(descriptor::result(method), b"[I");
    for method in [&method[..], b"()V", b"(Lodd)I;)J", b"()Lodd);", b"()Lodd)I;"] {
        assert_eq!(descriptor::result_kind(method), pronto_classfile::Kind::of(descriptor::result(method)));
    }
}

#[test]
fn malformed_descriptors_are_refused() {
    for text in ["", "V", "[", "L;", "La.b;", "La//b;", "La/;", "La", "II", "(V)V", "()", "()VV", "(I", "()[V"] {
        assert!(!descriptor::is_field(text.as_bytes()) && !descriptor::is_method(text.as_bytes()), "{text}");
    }
}
