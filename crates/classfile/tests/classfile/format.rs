//! Parsing and format checks.

use pronto_classfile::{ParseError, attribute};

use crate::bytecode;
use crate::support::{ClassBuilder, code, compile, parse};

fn class_with(methods: &[(&str, &str)]) -> Vec<u8> {
    let mut class = ClassBuilder::default();
    for (name, descriptor) in methods {
        class.method(name, descriptor, &code(&bytecode![Return], &[], &[]));
    }
    class.build(61, "Base")
}

fn assert_malformed(bytes: &[u8], message: &str) {
    assert_eq!(parse(bytes).err(), Some(ParseError::Format(message.into())));
}

#[test]
fn a_class_must_have_its_exact_length() {
    let bytes = class_with(&[("m", "()V")]);
    assert!(parse(&bytes).is_ok());
    (0..bytes.len()).for_each(|length| assert_malformed(&bytes[..length], "Truncated class file"));
    assert_malformed(&[bytes, vec![0]].concat(), "Extra bytes at the end of class file T");
}

#[test]
fn faulty_methods_are_named() {
    let cases: [(&[_], _); 4] = [
        (&[("a.b", "()V")], "Illegal method name \"a.b\" in class T"),
        (&[("<init>", "()I")], "Method \"<init>\" in class T has illegal signature \"()I\""),
        (&[("m", "(JJI)V")], "Arguments can't fit into locals in class file T"),
        (&[("m", "()V"), ("m", "()V")], "Duplicate method name \"m\" with signature \"()V\" in class file T"),
    ];
    cases.iter().for_each(|(methods, message)| assert_malformed(&class_with(methods), message));
}

#[test]
fn unknown_versions_are_refused() {
    for major in [44, 70] {
        assert!(matches!(parse(&ClassBuilder::default().build(major, "Base")), Err(ParseError::UnsupportedVersion(_))));
    }
}

#[test]
fn attributes_are_found() {
    let source = r#"
        @T.Tags({@Deprecated(since = "1")}) @Deprecated
        record T(java.util.List<String> names) {
            @java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy.RUNTIME)
            @interface Tags { Deprecated[] value(); }
        }"#;
    let bytes = std::fs::read(compile(source, "-g").path().join("T.class")).unwrap();
    let class = parse(&bytes).unwrap();
    let (pool, found) = (class.pool(&bytes), class.attributes);
    assert_eq!(pool.utf8(found.source_file), b"T.java");
    let annotations = attribute::annotation_types(found.annotations.of(&bytes).unwrap());
    assert!(annotations.map(|index| pool.utf8(index)).eq([&b"LT$Tags;"[..], b"Ljava/lang/Deprecated;"]));
    let components = attribute::record_components(&bytes, found.record, pool);
    assert_eq!(pool.utf8(components[0].signature), b"Ljava/util/List<Ljava/lang/String;>;");
    let (_, arguments) = attribute::bootstrap_method(found.bootstrap_methods.of(&bytes).unwrap(), 0);
    assert_eq!(pool.class_name(arguments[0]), b"T");
}
