//! Takes arbitrary bytes through each parser that Pronto has. Nothing may panic, hang or exhaust memory.
//!
//! `tests/mutations.rs` feeds these with damaged samples on every test run, and `fuzz/` under coverage guidance.

use abi::{MethodSource, OwnClass, OwnField, Recording};
use classfile::{Code, FrameTypes, ParseOptions, access, inline_subroutines, instructions, null_message};
use jdk::image::Image;
use verifier::{Aborted, Hierarchy};

pub struct Target {
    pub name: &'static str,
    /// Says whether the input was accepted.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that are.
    pub samples: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 5] = [
    Target { name: "classes", run: class_file, samples: class_samples },
    Target { name: "images", run: image, samples: image_samples },
    Target { name: "arguments", run: launcher::accepts_argument_file, samples: argument_samples },
    Target { name: "options", run: vm_options, samples: option_samples },
    Target {
        name: "cache",
        run: cache::accepts_header,
        samples: || vec![[&[0; 16][..], &[1, 2, b'H', b'i'], &[0; 16]].concat()],
    },
];

/// Agrees to as much as it can, so that the most code gets through.
struct Lenient;

impl Hierarchy for Lenient {
    fn is_interface(&mut self, _: &[u8]) -> Result<bool, Aborted> {
        Ok(false)
    }

    fn is_subclass(&mut self, _: &[u8], _: &[u8]) -> Result<bool, Aborted> {
        Ok(true)
    }

    fn is_protected_elsewhere(&mut self, _: &[u8], _: &[u8], _: &[u8], _: bool) -> Result<bool, Aborted> {
        Ok(false)
    }
}

impl OwnClass for Lenient {
    fn instance_field(&self, _: u16, _: bool) -> Option<OwnField> {
        None
    }

    fn is_direct_method(&self, _: u16) -> bool {
        false
    }
}

/// Whatever passes the verifier must compile.
fn class_file(bytes: &[u8]) -> bool {
    let options = ParseOptions { trusted: false, max_major: u16::MAX, preview: true, name: None };
    let Ok(class) = classfile::parse(bytes, options) else { return false };
    let is_verified = class.major >= 50 && verifier::verify(bytes, &class, &mut Lenient).is_ok();
    let (pool, mut compiler) = (class.pool(bytes), baseline::Compiler::default());
    for (method, body) in class.methods.iter().filter_map(|method| Some((method, method.code.of(bytes)?))) {
        _ = inline_subroutines(pool, body);
        if is_verified {
            let (code, descriptor, access) = (Code::new(body), pool.utf8(method.descriptor), method.access);
            let is_static = access & access::STATIC != 0;
            let recording = Recording::Warmth(0);
            let source = MethodSource {
                pool,
                code: Some(code),
                descriptor,
                access,
                intrinsic: None,
                class: &Lenient,
                recording,
            };
            let types = FrameTypes::analyze(pool, code, descriptor, is_static);
            compiler.compile(&source).sites.iter().for_each(|site| _ = types.references_at(pool, code, site.bci));
            instructions(code.bytecode)
                .step_by(7)
                .for_each(|(bci, _)| _ = null_message::describe(pool, code, descriptor, is_static, bci as u16));
        }
    }
    is_verified
}

fn class_samples() -> Vec<Vec<u8>> {
    let modules = std::fs::read(jdk::find().expect("the samples come from a JDK").root.join("lib/modules"));
    let image = Image::new(modules.expect("a JDK has classes").leak()).expect("a JDK's image is whole");
    let names = [
        "java/util/StringJoiner",
        "java/lang/ref/ReferenceQueue",
        "java/util/Map$Entry",
        "java/lang/Thread$State",
        "java/io/FilterOutputStream",
        "java/util/DoubleSummaryStatistics",
        "java/text/CalendarBuilder",
    ];
    names
        .iter()
        .filter_map(|name| image.find(b"java.base", format!("{name}.class").as_bytes()))
        .map(Vec::from)
        .collect()
}

fn image(bytes: &[u8]) -> bool {
    // SAFETY: the image and all that is taken from it are gone when this function returns.
    let Ok(image) = Image::new(unsafe { &*std::ptr::from_ref(bytes) }) else { return false };
    image.module_of_package(b"p");
    image.find(b"m", b"p/C.class").is_some()
}

/// One resource, plain and compressed.
fn image_samples() -> Vec<Vec<u8>> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>();
    let deflated = [0x78, 0x9C, 0x4B, 0x04, 0x00, 0x00, 0x62, 0x00, 0x62];
    let compressed = [&words(&[0xCAFE_FAFA, 9, 0, 1, 0, 13, 0])[..], &[1], &deflated].concat();
    let sample = |content: &[u8], compressed_size: u8| {
        let (strings, attributes) =
            (b"\0m\0p\0C\0class\0zip\0", [8, 1, 16, 3, 24, 5, 32, 7, 48, compressed_size, 56, 1, 0]);
        let head = words(&[0xCAFE_DADA, 1 << 16, 0, 1, 1, attributes.len() as u32, strings.len() as u32, u32::MAX, 0]);
        [&head[..], &attributes, strings, content].concat()
    };
    vec![sample(b"a", 0), sample(&compressed, compressed.len() as u8)]
}

fn argument_samples() -> Vec<Vec<u8>> {
    let samples = [
        "-cp \"a b\\\n  c\" # note\n--add-opens a/b=c -mx1g -verify Main 'x\\ty'",
        "-p m --source 21 -showversion -splash:s A.java",
        "--module=a/b.C -jar",
    ];
    samples.map(Vec::from).into()
}

fn vm_options(bytes: &[u8]) -> bool {
    // These would read whichever file the input names.
    let names_file = |word: &Vec<u8>| word.starts_with(b"-XX:Flags=") || word.starts_with(b"-XX:VMOptionsFile=");
    let words = jdk::option_syntax::split_words(bytes).filter(|words| !words.iter().any(names_file));
    let options = words.and_then(|words| options::parse(&words, false, jdk::Dialect::newest()).ok());
    options.map(|options| (options.heap_sizes(1 << 33), options.assertions.enabled(b"a/B", false))).is_some()
}

fn option_samples() -> Vec<Vec<u8>> {
    let samples = [
        "-Xmx0x40m -Xms8m -Xss1M -XX:MaxRAMPercentage=7.5 -XX:+UseG1GC -XX:ThreadStackSize=512 -Xmaxf0.5 -XX:MaxRAM=1t",
        "-Xlog:gc*=debug,class+load:file=\\a%p.log:uptime -ea:a... -da:a.B -Dk='v w' --patch-module=m=a:b -Xverify:none",
        "-XX:+UnlockDiagnosticVMOptions -XX:AVX3Threshold=64 --add-opens=a/b=c -javaagent:a=b --finalization=disabled",
    ];
    samples.map(Vec::from).into()
}
