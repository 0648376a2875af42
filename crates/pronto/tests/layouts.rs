//! Pronto starts, cold and from an image, on runtimes that `jlink` has made, and at the limits of its address space.

mod support;

use std::path::Path;
use support::{PRONTO, command, compile, outcome, stock_tool};

const PROGRAM: &str = r#"
    public class Main {
        public static void main(String[] arguments) throws Exception {
            var kept = new java.util.ArrayDeque<long[]>();
            Thread thread = new Thread(() -> {
                for (int index = 0; index < 20_000; index++) {
                    kept.add(new long[1000]);
                    if (index > 300) kept.remove();
                }
            });
            thread.start();
            thread.join();
            System.gc();
            System.out.printf("%d %s%n", kept.size(), Object.class.getResource("Object.class").openStream().read());
        }
    }"#;

/// Runs the program after a line of shell, and expects the stock JDK's output of each way to start.
fn check(folder: &Path, setting: &str, options: &str) {
    std::fs::write(folder.join("Main.java"), PROGRAM).unwrap();
    compile(&[folder.join("Main.java")], &[], folder);
    let run = |script: &str| outcome(command("bash", &folder.join("cache")).current_dir(folder).args(["-c", script]));
    let (expected, _) = run(&format!("{} Main", stock_tool("java").display()));
    for mode in ["-Xshare:off", "--cache=fill", "-XX:+ProntoTraceCache"] {
        let (actual, errors) = run(&format!("{setting}; {PRONTO} {mode} {options} Main"));
        assert_eq!(actual, expected, "{mode}: {errors}");
        assert_eq!(errors.contains("restored the program's image"), mode.contains("Trace"), "{mode}: {errors}");
    }
}

#[test]
fn on_a_compressed_runtime_without_tools() {
    let folder = tempfile::tempdir().unwrap();
    let mut jlink = command(stock_tool("jlink"), folder.path());
    jlink.args(["--add-modules=java.base", "--compress=2", "--strip-native-commands", "--output"]);
    assert!(jlink.arg(folder.path().join("runtime")).output().unwrap().status.success());
    check(folder.path(), "export PRONTO_JDK=$PWD/runtime", "");
}

#[test]
fn in_one_gigabyte_of_addresses() {
    check(tempfile::tempdir().unwrap().path(), "ulimit -v 1048576", "");
}

#[test]
fn in_the_smallest_and_the_largest_heap() {
    ["-Xmx8m", "-Xmx31g", "-Xmx1020g"]
        .into_iter()
        .for_each(|size| check(tempfile::tempdir().unwrap().path(), ":", size));
}

/// Runs a program in `layouts/` that the stock JDK cannot judge, once for each set of options.
fn expect(name: &str, setting: &str, modes: &[&str], expected: &str) {
    let folder = tempfile::tempdir().unwrap();
    compile(&[Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/layouts/{name}.java"))], &[], folder.path());
    for mode in modes {
        let script = format!("{setting}; {PRONTO} -Xshare:off {mode} {name}");
        let (actual, errors) = outcome(command("bash", folder.path()).current_dir(&folder).args(["-c", &script]));
        assert_eq!(actual, format!("{expected}[exit status: 0]"), "{mode}: {errors}");
    }
}

#[test]
fn with_objects_beyond_32_gigabytes() {
    expect(
        "Sparse",
        ":",
        &["-Xmx72g -XX:+ProntoVerifyHeap"],
        "64 GB in 4 arrays, and a list that sums to 4499998500000\n",
    );
}

#[test]
fn with_more_code_than_there_is_room_for() {
    let expected = "Metaspace\nrecovered\n".repeat(2);
    expect("Prolific", "ulimit -v 1048576", &["", "-XX:ProntoOptimizeAfter=2"], &expected);
}
