//! Runs each program in `java/` in each mode of the VM. The stock JDK decides what it must print.
//!
//! A program's first lines may be `// options: ...` for both VMs, `// releases: 21 25` if it is not for every JDK,
//! and `// collect every: N` to thin out the collections of the stress mode. `PRONTO_PROGRAMS=Name,Other` picks programs.

mod support;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use support::{PRONTO, command, outcome};

/// The internal packages and incubating modules that programs may use.
const EXPORTS: [&str; 3] = [
    "--add-modules=jdk.incubator.vector",
    "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
    "--add-exports=java.base/jdk.internal.vm=ALL-UNNAMED",
];

struct Program {
    name: String,
    source: String,
    expected: String,
}

impl Program {
    fn directive(&self, name: &str) -> Option<&str> {
        self.source
            .lines()
            .map_while(|line| line.strip_prefix("// "))
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    fn is_for_this_release(&self) -> bool {
        self.directive("releases").is_none_or(|releases| releases.split(' ').any(|listed| listed == release()))
    }

    fn run(&self, java: &Path, mode: &[String]) -> (String, String) {
        let options = self.directive("options").unwrap_or_default().split_whitespace();
        let folder = tempfile::tempdir().unwrap();
        let mut command = command(java, &scratch("cache"));
        outcome(
            command.current_dir(&folder).args(mode).args(options).arg("-cp").arg(scratch("classes")).arg(&self.name),
        )
    }
}

fn release() -> String {
    jdk::find().expect("the tests need a JDK").feature.to_string()
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs").join(release()).join(name)
}

static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| {
    let picked = std::env::var("PRONTO_PROGRAMS").ok();
    let name_of = |path: &PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/java"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = files
        .filter(|path| picked.as_ref().is_none_or(|picked| picked.split(',').any(|name| name == name_of(path))))
        .collect();
    files.sort();
    let read = |path: &PathBuf| Program {
        name: name_of(path),
        source: std::fs::read_to_string(path).unwrap(),
        expected: String::new(),
    };
    files.retain(|path| read(path).is_for_this_release());
    support::compile(&files, &EXPORTS, &scratch("classes"));
    let load = |mut program: Program| {
        let (expected, errors) = program.run(&support::stock_tool("java"), &[]);
        assert!(expected.contains('\n'), "{} prints nothing on the stock JDK:\n{errors}", program.name);
        program.expected = expected;
        program
    };
    files.iter().map(read).map(load).collect()
});

fn check(mode: impl Fn(&Program) -> String) {
    check_some(|_| true, mode);
}

fn check_some(is_chosen: impl Fn(&&Program) -> bool, mode: impl Fn(&Program) -> String) {
    let differs = |program: &Program| {
        let (actual, errors) =
            program.run(PRONTO.as_ref(), &mode(program).split_whitespace().map(String::from).collect::<Vec<_>>());
        let lines = program.expected.lines().zip(actual.lines());
        let (expected, actual) = lines.into_iter().find(|(expected, actual)| expected != actual)?;
        Some(format!("{}:\n  stock:  {expected}\n  pronto: {actual}\n{errors}", program.name))
    };
    let failures: Vec<_> = PROGRAMS.iter().filter(is_chosen).filter_map(differs).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn from_a_cold_boot() {
    check(|_| "-Xshare:off".into());
}

#[test]
fn from_their_own_images() {
    check(|_| "--cache=fill".into());
    check(|_| String::new());
}

#[test]
fn with_constant_collections() {
    check(|program| {
        format!(
            "-XX:+ProntoVerifyHeap -XX:ProntoCollectInterval={}",
            program.directive("collect every").unwrap_or("50")
        )
    });
}

/// As in a heap of 100 GB.
#[test]
fn with_wide_references() {
    check(|_| "-XX:ObjectAlignmentInBytes=32 -XX:ProntoOptimizeAfter=200 -XX:+ProntoVerifyHeap".into());
}

#[test]
fn in_baseline_code_alone() {
    check(|_| "-Xint".into());
}

#[test]
fn optimized_almost_at_once() {
    check(|_| "-XX:ProntoOptimizeAfter=16".into());
}

#[test]
fn on_older_processors() {
    let uses_vectors = |program: &&Program| ["Bulk", "Intrinsics", "Loops", "Vectors"].contains(&&*program.name);
    for level in [2, 0] {
        check_some(uses_vectors, |_| format!("-XX:ProntoOptimizeAfter=64 -XX:UseAVX={level}"));
    }
}

#[test]
fn with_constant_deoptimization() {
    check(|_| "-XX:ProntoOptimizeAfter=16 -XX:ProntoExitInterval=5".into());
}
