//! Points the stock JDK's tools and debuggers at a running Pronto, and runs a Java agent from the command line.

mod support;

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use support::{PRONTO, command, outcome, stock_tool};

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools").join(name).with_extension("java")
}

fn prepare(programs: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    support::compile(&programs.iter().copied().map(source).collect::<Vec<_>>(), &[], folder.path());
    folder
}

fn run(folder: &Path, program: impl AsRef<Path>, arguments: &[&str]) -> String {
    let (out, errors) = outcome(command(program, &folder.join("cache")).current_dir(folder).args(arguments));
    out + &errors
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// Checks that the records fill the file exactly, and that one holds the program's text.
fn check_dump(path: &Path) {
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let bytes = std::fs::read(path).unwrap();
    let mut rest = &bytes.strip_prefix(b"JAVA PROFILE 1.0.2\0").unwrap()[12..];
    while let [_, _, _, _, _, a, b, c, d, body @ ..] = rest {
        rest = &body[u32::from_be_bytes([*a, *b, *c, *d]) as usize..];
    }
    assert!(rest.is_empty() && bytes.windows(12).any(|text| text == b"marker 24680"));
}

#[test]
fn the_stock_tools_attach() {
    let scratch = prepare(&["Watched"]);
    let folder = scratch.path();
    let mut watched = command(PRONTO, &folder.join("cache"));
    watched.current_dir(folder).args(["-Dcolour=green", "-Djava.rmi.server.hostname=127.0.0.1", "Watched", "deadlock"]);
    let mut watched = watched.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut id) = (BufReader::new(watched.stdout.take().unwrap()), String::new());
    output.read_line(&mut id).unwrap();
    let id = id.trim();
    let tool = |name, arguments: &[&str]| run(folder, stock_tool(name), arguments);

    let deadlock = ["- locked <", "(a Watched$Fork)", "waiting to lock", "BLOCKED", "Found 1 deadlock."];
    assert_has(&tool("jstack", &["-l", id]), &deadlock);
    let has_waiter = |_| tool("jstack", &[id]).contains("Class initialization monitor for Watched$Unready");
    assert!((0..10).any(has_waiter));
    assert_has(&tool("jcmd", &[id, "VM.command_line"]), &["java_class_path (initial): ."]);
    assert_has(&tool("jmap", &["-histo:live", id]), &["             2             16  Watched$Fork\n"]);
    assert_has(&tool("jcmd", &[id, "VM.system_properties"]), &["colour=green"]);
    assert_has(&tool("jcmd", &[id, "VM.version"]), &["Pronto"]);
    assert_has(&tool("jcmd", &[id, "JFR.start"]), &["does not support"]);
    assert_has(&tool("jcmd", &[id, "GC.heap_dump", "live.hprof"]), &["Heap dump file created"]);
    check_dump(&folder.join("live.hprof"));
    assert_has(&tool("jps", &["-mv"]), &[&format!("{id} Watched deadlock -Dcolour=green ")]);
    assert_has(&tool("java", &["Watched", "connect", id]), &["Pronto 64-Bit Server VM"]);

    run(folder, "kill", &["-QUIT", id]);
    assert!(output.by_ref().lines().any(|line| line.unwrap() == "Found 1 deadlock."));
    drop(watched.stdin.take());
    assert!(watched.wait().unwrap().success());
    assert!(!Path::new(&format!("/tmp/.java_pid{id}")).exists());
}

#[test]
fn a_full_heap_is_dumped() {
    let folder = prepare(&["Watched"]);
    let options = ["-Xmx16m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=full.hprof", "Watched", "fill"];
    assert_has(&run(folder.path(), PRONTO, &options), &["Dumping heap to full.hprof", "Java heap space"]);
    check_dump(&folder.path().join("full.hprof"));
}

#[test]
fn scripts_find_the_flags_where_they_ask_for_them() {
    let folder = tempfile::tempdir().unwrap();
    let heap_size = |java: &Path| {
        let options =
            ["-Xmx64m", "-XX:+PrintFlagsFinal", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DisplayVMOutputToStderr"];
        let (_, table) = outcome(command(java, folder.path()).args(options).args(["-Xshare:off", "-version"]));
        table.lines().find(|line| line.contains(" MaxHeapSize ")).unwrap().to_owned()
    };
    assert_eq!(heap_size(PRONTO.as_ref()), heap_size(&stock_tool("java")));
}

#[test]
fn an_agent_sees_classes_as_they_load() {
    let scratch = prepare(&["Watched"]);
    let folder = scratch.path();
    std::fs::write(folder.join("manifest"), "Premain-Class: Watched\n").unwrap();
    run(folder, stock_tool("jar"), &["cfm", "agent.jar", "manifest", "Watched.class"]);
    // The later runs start from an image, which must lack what the agent is to see.
    for (first, prefix) in [("--cache=fill", "Watched$"), ("-ea", "Watched$"), ("-ea", "java/util/BitSet")] {
        let options = [first, &format!("-javaagent:agent.jar={prefix}"), "Watched", "fork"];
        let seen = if prefix == "Watched$" { "Watched$Fork" } else { prefix };
        assert_eq!(run(folder, PRONTO, &options), format!("loading {seen}\n[exit status: 0]"));
    }
    let trace = run(folder, PRONTO, &["-XX:+ProntoTraceCache", "-javaagent:agent.jar=none", "Watched", "fork"]);
    assert_has(&trace, &["restored the program's image"]);
}

#[test]
fn a_debugger_sees_what_it_sees_on_the_stock_vm() {
    let (folder, source) = (prepare(&["Debugger", "Debugged"]), source("Debugged"));
    let debug = |java: &Path, options: &[&str]| {
        let arguments = ["Debugger", java.to_str().unwrap(), source.to_str().unwrap()];
        run(folder.path(), stock_tool("java"), &[&arguments, options].concat())
    };
    let expected = debug(&stock_tool("java"), &[]);
    assert_has(&expected, &["4 changed 10.0\n5 -1 false\n", "later\n", "[status, 0]"]);
    assert_eq!(debug(PRONTO.as_ref(), &[]), expected);
    assert_eq!(debug(PRONTO.as_ref(), &["-XX:+ProntoVerifyHeap", "-XX:ProntoCollectInterval=200"]), expected);
}
