//! Runs the C programs in `embedding/` on `libjvm.so`. HotSpot's library decides what they must print.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use support::{PRONTO, command, outcome};

/// Holds the compiled programs.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/embedding");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("embedding");
    support::compile(&[sources.join("Guest.java")], &[], &folder);
    let include = jdk::find().unwrap().root.join("include");
    for (name, options) in [("table", &[][..]), ("invocation", &[]), ("library", &["-shared", "-fPIC"])] {
        let mut compiler = Command::new("gcc");
        compiler.args([&include, &include.join("linux")].map(|folder| format!("-I{}", folder.display())));
        compiler.args(options).arg(sources.join(name).with_extension("c")).arg("-o").arg(folder.join(name));
        assert!(compiler.args(["-ldl", "-lpthread"]).status().unwrap().success());
    }
    folder
});

fn library() -> PathBuf {
    let library = Path::new(PRONTO).with_file_name("libjvm.so");
    assert!(library.exists(), "build the package pronto-libjvm first, as `cargo xtask test` does");
    library
}

fn in_folder(program: impl AsRef<Path>) -> Command {
    let mut command = command(program, &FOLDER.join("cache"));
    command.current_dir(&*FOLDER);
    command
}

fn agree(program: &str, scenario: &str, expected_end: &str) {
    let interposer = jdk::find().unwrap().root.join("lib/libjsig.so");
    let preloaded = (scenario == "late-signals").then_some(("LD_PRELOAD", &interposer));
    let run = |library: PathBuf| outcome(in_folder(FOLDER.join(program)).arg(library).arg(scenario).envs(preloaded));
    let (expected, errors) = run(jdk::find().unwrap().root.join("lib/server/libjvm.so"));
    assert!(expected.ends_with(expected_end), "{expected}{errors}");
    let (actual, errors) = run(library());
    let difference = expected.lines().zip(actual.lines()).find(|(expected, actual)| expected != actual);
    assert_eq!(difference, None, "{errors}");
}

const SUCCESS: &str = "[exit status: 0]";

#[test]
fn the_function_table() {
    agree("table", "", SUCCESS);
}

#[test]
fn threads_attach_and_the_vm_outwaits_them() {
    agree("invocation", "threads", SUCCESS);
}

#[test]
fn the_hooks_are_called() {
    agree(
        "invocation",
        "exit",
        "exit hook: 7\n(*vm)->GetEnv(vm, (void **)&late, JNI_VERSION_9) = -2\n(*vm)->AttachCurrentThread(vm, (void **)&late, NULL) = -1\n[exit status: 7]",
    );
    agree("invocation", "abort", "abort hook, after printing: 1\n[exit status: 9]");
}

#[test]
fn the_host_keeps_its_signal_handlers_and_addresses() {
    agree("invocation", "signals", SUCCESS);
    agree("invocation", "late-signals", SUCCESS);
    agree("invocation", "crowded", SUCCESS);
}

#[test]
fn a_refused_option_allows_another_try() {
    agree("invocation", "retry", SUCCESS);
}

#[test]
fn the_stock_launcher_starts_the_library_from_an_image() {
    let choice = format!("-XXaltjvm={}", library().parent().unwrap().display());
    let stock_java = || in_folder(support::stock_tool("java"));
    assert_eq!(outcome(stock_java().args([&choice, "Guest"])).0, format!("Pronto 64-Bit Server VM\n{SUCCESS}"));
    let is_restored = |_| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        outcome(stock_java().args([&choice, "-XX:+ProntoTraceCache", "Guest"])).1.contains("restored")
    };
    assert!((0..600).any(is_restored), "no image was built");
}
