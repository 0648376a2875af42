//! Parses whole option lists. The expected messages are those of stock JDK 25.

use jdk::option_syntax::split_words;
use pronto_options::{Log, OptionError, VmOptions, parse};

const MEGABYTE: u64 = 1 << 20;

fn try_parse(line: &str) -> Result<VmOptions, OptionError> {
    parse(&split_words(line.as_bytes()).unwrap(), false, jdk::Dialect::newest())
}

fn options(line: &str) -> VmOptions {
    try_parse(line).unwrap()
}

fn property(line: &str, name: &str) -> Option<String> {
    options(line).property(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned())
}

#[test]
fn options_become_properties() {
    for (line, name, value) in [
        ("-Da=1 -Da=x=y", "a", Some("x=y")),
        ("-Da", "a", Some("")),
        ("--add-opens=a/b=c --add-opens=d/e=f", "jdk.module.addopens.1", Some("d/e=f")),
        ("--module-path=a --module-path=b:c", "jdk.module.path", Some("b:c")),
        ("-javaagent:a.jar=x", "jdk.module.addmods.0", Some("java.instrument")),
        ("-Xbootclasspath/a:a -Xbootclasspath/a:b:c", "jdk.boot.class.path.append", Some("a:b:c")),
        ("-XX:MaxDirectMemorySize=1k", "sun.nio.MaxDirectMemorySize", Some("1024")),
        ("-Djdk.module.addmods.0=x", "jdk.module.addmods.0", None),
        ("-Djdk.module.main=m", "jdk.module.main", Some("m")),
    ] {
        assert_eq!(property(line, name).as_deref(), value, "{line}");
    }
}

#[test]
fn bad_options_fail_as_on_stock() {
    for (line, ending) in [
        ("-Xbogus", "Unrecognized option: -Xbogus"),
        ("-XX:+Bogus", "Unrecognized VM option 'Bogus'"),
        ("-XX:", "Unrecognized VM option ''"),
        ("-XX:+UseG1Gc", "Did you mean '(+/-)UseG1GC'?"),
        ("-XX:UseG1GC=1", "Missing +/- setting for VM option 'UseG1GC=1'"),
        ("-XX:+MaxRAM", "Unexpected +/- setting in VM option 'MaxRAM'"),
        ("-XX:MaxRAM=-1", "Improperly specified VM option 'MaxRAM=-1'"),
        ("-XX:MaxRAMPercentage=200", "... 100.000000 ]\nImproperly specified VM option 'MaxRAMPercentage=200'"),
        ("-XX:+ShowHiddenFrames", "precede 'ShowHiddenFrames'.\nImproperly specified VM option 'ShowHiddenFrames'"),
        ("-Xmx12q", "Invalid maximum heap size: -Xmx12q"),
        ("-Xmx99999999999t", "Invalid maximum heap size: -Xmx99999999999t"),
        ("-Xss1x", "Invalid thread stack size: -Xss1x"),
        ("-Xss1k", "Specify at least 136k"),
        ("-Xms2g -Xmx1g", "of VM\nInitial heap size set to a larger value than the maximum heap size"),
        ("-XX:+UseG1GC -XX:+UseSerialGC", "Multiple garbage collectors selected"),
        ("-Xlog:gc=loud", "Invalid -Xlog option '-Xlog:gc=loud', see error log for details."),
        ("-XX:VMOptionsFile=none", "Could not open options file 'none'"),
    ] {
        let message = try_parse(line).unwrap_err().message;
        assert!(message.ends_with(ending), "{line}: {message}");
    }
}

#[test]
fn accepts_the_flags_of_older_releases_and_ignores_others_on_request() {
    assert!(options("-XX:+UseBiasedLocking -XX:-ZGenerational -XX:TieredStopAtLevel=1").notices.is_empty());
    assert!(options("-XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames").show_hidden_frames);
    options("-XX:+Bogus --bogus -XX:+IgnoreUnrecognizedVMOptions");
}

#[test]
fn reads_option_files_in_place() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().display();
    std::fs::write(folder.path().join("options"), "-Da='x y'\r\n-Db=file").unwrap();
    std::fs::write(folder.path().join("flags"), "# it's a comment\n+DisableExplicitGC\n").unwrap();
    let parsed = options(&format!("-Djava.class.path=. -XX:VMOptionsFile={path}/options -Db=2 -XX:Flags={path}/flags"));
    assert!(parsed.disable_explicit_gc);
    assert_eq!(parsed.input_arguments[..4], [&b"+DisableExplicitGC"[..], b"-Da=x y", b"-Db=file", b"-Db=2"]);
}

#[test]
fn sizes_the_heap_like_hotspot() {
    let megabytes = |line, memory| {
        let (initial, max) = options(line).heap_sizes(memory * MEGABYTE);
        (initial / MEGABYTE, max / MEGABYTE)
    };
    assert_eq!(megabytes("", 8192), (128, 2048));
    assert_eq!(megabytes("", 200), (8, 100));
    assert_eq!(megabytes("", 400), (8, 126));
    assert_eq!(megabytes("-Xmx64m", 8192), (64, 64));
    assert_eq!(megabytes("-Xms4g", 8192), (4096, 4096));
    assert_eq!(megabytes("-XX:MaxRAM=1g -XX:MaxRAMPercentage=50", 8192), (16, 512));
}

#[test]
fn the_most_specific_assertion_setting_wins() {
    let assertions = options("-ea:a.b.C -ea:a... -da:a.b... -ea:...").assertions;
    let enabled = |name: &str| assertions.enabled(name.as_bytes(), false);
    assert!(enabled("a.b.C") && enabled("a.x.D") && enabled("Unnamed"));
    assert!(!enabled("a.b.c.D") && !enabled("ab.D"));
    assert!(!options("-ea").assertions.enabled(b"java.lang.Object", true));
}

#[test]
fn selects_log_tags() {
    let all_classes = Log { class_load: true, class_init: true, to_stderr: true, ..Log::default() };
    assert_eq!(options("-Xlog:class*=debug,safepoint:stderr:uptime,tags").log, all_classes);
    let to_file = Log { gc: true, file: Some("gc.log".into()), ..Log::default() };
    assert_eq!(options("-Xlog:gc*:file=gc.log::filecount=5 -Xlog:all=off").log, to_file);
    assert_eq!(options("-verbose:gc -Xlog:disable -Xlog:gc+heap -Xlog:all=warning:stderr").log, Log::default());
}
