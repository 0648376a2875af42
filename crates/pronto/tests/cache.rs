//! A start from the cache behaves like a cold one, whatever has happened to the program or to the cache.

mod support;

use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Command;
use support::{PRONTO, command, compile, outcome, stock_tool};

/// A folder with `Probe` in `classes` and in `probe.jar`, and two versions of the class `Part` in `1` and `2`.
struct Site(tempfile::TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        for version in ["1", "2"] {
            fs::write(site.path("Part.java"), format!("class Part {{ static int value() {{ return {version}; }} }}"))
                .unwrap();
            let probe = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/cache/Probe.java");
            compile(&[site.path("Part.java"), probe], &[], &site.path(version));
        }
        site.shell("cp -r 1 classes && for v in 1 2; do \"$JAR\" -c -0 -f $v.jar -C $v .; done && cp 1.jar probe.jar");
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, script: &str) -> Command {
        let mut shell = command("bash", &self.path("cache"));
        shell.args(["-c", script]).current_dir(&self.0).env("JAVA", PRONTO).env("JAR", stock_tool("jar"));
        shell
    }

    /// What the script prints. It must succeed, and print no error.
    fn shell(&self, script: &str) -> String {
        let (printed, errors) = outcome(&mut self.command(script));
        assert_eq!(errors, "", "{script}");
        printed.strip_suffix("[exit status: 0]").unwrap_or_else(|| panic!("{script}: {printed}")).trim_end().to_owned()
    }

    fn fill(&self, arguments: &str) -> String {
        self.shell(&format!("\"$JAVA\" --cache=fill {arguments}"))
    }

    /// What a run prints, and whether it has started from the program's own image. It starts no helper.
    fn run(&self, arguments: &str) -> (String, bool) {
        let (printed, trace) =
            outcome(&mut self.command(&format!("PRONTO_CACHE_FILL=1 \"$JAVA\" -XX:+ProntoTraceCache {arguments}")));
        (printed.lines().next().unwrap().to_owned(), trace.contains("restored the program's image"))
    }

    fn images(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.path("cache")).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|extension| extension == "image")).collect()
    }
}

#[test]
fn a_restored_vm_has_its_own_surroundings() {
    let site = Site::new();
    site.fill("-cp \"$PWD/classes\" Probe state");
    for (before, options) in [
        ("", ""),
        ("mkdir -p 'é x'; cd 'é x';", "-Xmx77m -Dunknown=é -Duser.home=/elsewhere -Djava.io.tmpdir=\"$PWD\""),
        ("", "-Duser.dir=/usr"),
        ("export LC_ALL=C;", ""),
        (
            "",
            "-Duser.language=tr -Dfile.encoding=ISO-8859-1 -XX:AutoBoxCacheMax=1000 --add-opens=java.base/java.io=ALL-UNNAMED",
        ),
    ] {
        let script = format!("classes=$PWD/classes; {before} \"$JAVA\" $FIRST {options} -cp \"$classes\" Probe state");
        let expected = outcome(site.command(&script).env("JAVA", stock_tool("java"))).0;
        assert_eq!(outcome(site.command(&script).env("FIRST", "--cache=fill")).0, expected, "{script}");
        assert_eq!(outcome(&mut site.command(&script)).0, expected, "{script}");
    }
}

#[test]
fn a_program_can_still_set_what_the_library_reads_late() {
    let site = Site::new();
    site.fill("-cp classes Probe state");
    let expected = site.shell("\"$JAVA\" -Xshare:off -cp classes Probe switches");
    assert_eq!(site.run("-cp classes Probe switches"), (expected, true));
}

#[test]
fn the_content_of_the_class_path_decides() {
    let site = Site::new();
    let arguments = "-cp first:probe.jar Probe part";
    site.fill(arguments);
    assert_eq!(site.run(arguments), ("1".into(), true));
    site.shell("rm probe.jar; cp 1.jar probe.jar");
    assert_eq!(site.run(arguments), ("1".into(), true));
    site.shell("touch -r probe.jar date; cat 2.jar > probe.jar; touch -r date probe.jar");
    assert_eq!(site.run(arguments), ("2".into(), false));
    site.shell("cp 1.jar probe.jar; mkdir first; cp 2/Part.class first");
    assert_eq!(site.run(arguments), ("2".into(), false));

    // A link that is pointed at a copy changes the classes' code source.
    site.shell("cp 1.jar copy.jar; ln -s 1.jar link.jar");
    site.fill("-cp link.jar Probe part");
    site.shell("ln -sf copy.jar link.jar");
    assert!(!site.run("-cp link.jar Probe part").1);
}

#[test]
fn an_edit_in_a_jar_loses_only_its_package() {
    let site = Site::new();
    let build = |edited: u32, unused: u32| {
        site.shell(&format!(
            "echo 'package p; public class Edited {{ public static int value() {{ return {edited}; }} }}' > Edited.java
             echo 'class Unused {{ int value = {unused}; }}' > Unused.java
             echo 'class Main {{ public static void main(String[] a) {{ System.out.println(p.Edited.value()); }} }}' > Main.java
             \"${{JAR%jar}}javac\" -d app Edited.java Unused.java Main.java; \"$JAR\" -c -f app.jar -e Main -C app ."
        ))
    };
    build(1, 1);
    site.fill("-jar app.jar");
    build(1, 2);
    assert_eq!(site.run("-jar app.jar"), ("1".into(), true));
    build(2, 2);
    assert_eq!(site.fill("-jar app.jar"), "2");
    build(3, 2);
    assert_eq!(site.run("-jar app.jar"), ("3".into(), true));
}

#[test]
fn classes_of_other_loaders_are_found_by_content_and_checked_against_their_new_surroundings() {
    let site = Site::new();
    // Enough code to be worth a store. Its fields lie behind those of Base, and it passes a Leaf as a Base.
    let steps: String =
        (0..3000).map(|step| format!("static int m{step}(int n) {{ return n * {step} + 1; }}")).collect();
    let calls: String = (0..3000).map(|step| format!("own = m{step}(own);")).collect();
    let guest = format!(
        "public class Guest extends Base implements Runnable {{ int own; {steps} static void show(Base base) {{}}
         public void run() {{ {calls} show(new Leaf()); System.out.println(own + \" secret \" + this); }} }}"
    );
    let base = |fields: &str| format!("class Base {{ {fields} public String toString() {{ return \"\" + last; }} }}");
    let write = |sources: &[(&str, &str)]| {
        sources.iter().for_each(|(name, text)| fs::write(site.path(name), text).unwrap());
        let paths: Vec<_> = sources.iter().map(|(name, _)| site.path(name)).collect();
        compile(&paths, &["-cp", site.path("guest").to_str().unwrap()], &site.path("guest"));
    };
    let agrees = || {
        let script = "PRONTO_CACHE_FILL=1 \"$JAVA\" $TRACE -cp probe.jar Probe guest";
        let (printed, trace) = outcome(site.command(script).env("TRACE", "-XX:+ProntoTraceCache"));
        assert_eq!(printed, outcome(site.command(script).env("JAVA", stock_tool("java"))).0);
        assert!(trace.contains("classes in"), "{trace}");
        (printed, trace)
    };
    write(&[
        ("Guest.java", &guest),
        ("Base.java", &base("int last = 1;")),
        ("Leaf.java", "class Leaf extends Base {}"),
    ]);
    site.fill("-cp probe.jar Probe guest");
    let (_, trace) = agrees();
    assert!(!trace.contains("classes for"), "{trace}");
    assert_eq!(site.shell("grep -l secret cache/* || true"), "");
    site.shell("cp -p cache/*.classes whole; printf damage | dd of=$(echo cache/*.classes) seek=9000 bs=1 conv=notrunc status=none");
    let traced = site.shell("PRONTO_CACHE_FILL=1 \"$JAVA\" -XX:+ProntoTraceCache -cp probe.jar Probe guest 2>&1");
    assert!(traced.contains("secret 1") && !traced.contains("classes in"), "{traced}");
    site.shell("cp -p whole cache/*.classes");
    write(&[("Base.java", &base("long first = 2, second = 3; int last = 4;"))]);
    assert!(agrees().0.contains("secret 4"));
    write(&[("Leaf.java", "class Leaf {}")]);
    assert!(agrees().0.contains("VerifyError"));
}

#[test]
fn what_only_a_manifest_allows_still_links() {
    let site = Site::new();
    site.shell(
        "echo 'class Main { public static void main(String[] a) { System.out.println(jdk.internal.misc.VM.isBooted()); } }' > Main.java
         \"${JAR%jar}javac\" --add-exports java.base/jdk.internal.misc=ALL-UNNAMED -d app Main.java
         echo 'Add-Exports: java.base/jdk.internal.misc' > manifest; \"$JAR\" -c -f app.jar -m manifest -e Main -C app .",
    );
    site.fill("-jar app.jar");
    assert_eq!(site.run("-jar app.jar"), ("true".into(), true));
}

#[test]
fn a_security_manager_that_only_some_runs_install_guards_its_packages() {
    let site = Site::new();
    site.fill("-cp probe.jar Probe guard");
    let script = "\"$JAVA\" -cp probe.jar Probe guard now";
    let expected = outcome(site.command(script).env("JAVA", stock_tool("java"))).0;
    assert_eq!(site.run("-cp probe.jar Probe guard now"), (expected.lines().next().unwrap().into(), true));
}

#[test]
fn the_warnings_of_a_boot_are_repeated() {
    let site = Site::new();
    let arguments =
        "--add-modules=jdk.incubator.vector --add-opens=java.base/none=ALL-UNNAMED -cp probe.jar Probe part 2>&1";
    let expected = site.shell(&format!("\"${{JAR%jar}}java\" {arguments}"));
    assert!(expected.contains("WARNING") && site.fill(arguments) == expected);
    assert_eq!(site.fill(arguments), expected);
    assert!(
        site.shell(&format!("\"$JAVA\" -XX:+ProntoTraceCache {arguments}")).contains("restored the program's image")
    );
}

#[test]
fn a_signal_ends_a_program_that_has_one_thread() {
    let site = Site::new();
    for activity in ["reading", "sleeping", "computing"] {
        site.fill(&format!("-cp probe.jar Probe linger {activity} briefly </dev/null"));
        let script = format!(
            "coproc \"$JAVA\" -cp probe.jar Probe linger {activity}; id=$COPROC_PID; exec 5<&${{COPROC[0]}}
             read -r <&5; kill $id; cat <&5; wait $id; echo $?"
        );
        assert_eq!(site.shell(&script), "hook\n143");
    }
}

#[test]
fn a_class_that_the_program_writes_is_not_loaded_ahead() {
    let site = Site::new();
    assert_eq!(site.fill("-cp classes Probe rewrite 1/Part.class"), "1");
    assert_eq!(site.run("-cp classes Probe rewrite 2/Part.class"), ("2".into(), true));
}

#[test]
fn saved_code_assumes_nothing_about_the_run() {
    let site = Site::new();
    assert_eq!(site.fill("-Xbatch -cp probe.jar Probe hot"), "before initialized 3000000");
    assert_eq!(site.run("-Dfactor=5 -cp probe.jar Probe hot"), ("before initialized 15000000".into(), true));
    assert_eq!(site.run("-cp probe.jar Probe hot other"), ("before initialized 5999991".into(), true));
    let trace =
        site.shell("PRONTO_CACHE_FILL=1 \"$JAVA\" -XX:+ProntoTraceOptimizer -cp probe.jar Probe hot other 2>&1");
    assert!(trace.contains("wiped int Probe.measure"), "{trace}");
}

#[test]
fn modules_and_appended_jars_are_saved_while_they_stay_the_same() {
    let site = Site::new();
    site.shell("mkdir mods; for v in 1 2; do echo \"package p; class M { public static void main(String[] a) { System.out.println($v); } }\" > M.java
        \"${JAR%jar}javac\" -d m$v M.java; \"$JAR\" -c -f m$v.jar -C m$v .; done");
    for arguments in ["-p mods -m m/p.M", "-Xbootclasspath/a:\"$PWD/mods/m.jar\" p.M"] {
        site.shell("cp m1.jar mods/m.jar");
        site.fill(arguments);
        assert_eq!(site.run(arguments), ("1".into(), true));
        site.shell("cp m2.jar mods/m.jar");
        assert_eq!(site.run(arguments), ("2".into(), false));
    }
}

#[test]
fn a_traced_start_names_its_initializers() {
    let site = Site::new();
    let summary = site.shell("\"$JAVA\" -Xshare:off --trace-startup='a b.json' -cp probe.jar Probe hot 2>&1");
    assert!(summary.contains("The slowest initializers") && summary.contains("ms  Compiling"), "{summary}");
    assert!(fs::read_to_string(site.path("a b.json")).unwrap().contains(r#""name":"Probe$Scale""#));
}

#[test]
fn nothing_of_a_run_reaches_the_cache() {
    let site = Site::new();
    site.shell(
        "TOKEN=secret1 \"$JAVA\" --cache=fill -Dtoken=secret2 -Duser.name=secret3 -cp probe.jar Probe state secret4",
    );
    assert_eq!(site.images().len(), 2);
    assert_eq!(site.shell("grep -rlE 'secret[1-4]' cache || true"), "");
}

#[test]
fn a_damaged_or_unsafe_cache_costs_only_time() {
    let site = Site::new();
    let arguments = "-cp probe.jar Probe part";
    let damages: [fn(&fs::File, u64); 3] = [
        |file, size| file.set_len(size / 2).unwrap(),
        |file, size| file.write_all_at(&[0xA5; 5000], size / 3).unwrap(),
        |file, _| file.set_permissions(fs::Permissions::from_mode(0o666)).unwrap(),
    ];
    for damage in damages {
        site.fill(arguments);
        assert_eq!(site.run(arguments), ("1".into(), true));
        for image in site.images() {
            damage(&fs::File::options().write(true).open(&image).unwrap(), image.metadata().unwrap().len());
        }
        assert_eq!(site.run(arguments), ("1".into(), false));
    }
    site.fill(arguments);
    site.shell("cp -r cache copied; rm -r cache; mv copied cache");
    assert_eq!(site.run(arguments), ("1".into(), true));
    site.shell("chmod o+w cache");
    assert_eq!(site.run(arguments), ("1".into(), false));
}

#[test]
fn builders_that_are_killed_starved_or_many_leave_no_bad_image() {
    let site = Site::new();
    let arguments = "-cp probe.jar Probe part";
    for stop in ["timeout -s KILL 0.02", "timeout -s KILL 0.1", "timeout -s KILL 0.3", "ulimit -f 2000;"] {
        assert_eq!(site.run(arguments).0, "1");
        site.shell(&format!("( {stop} \"$JAVA\" --cache=build attached; true ) 2>/dev/null; true"));
        assert_eq!(site.run(arguments).0, "1");
        site.shell("\"$JAVA\" --cache=clear");
    }
    assert_eq!(
        site.shell(&format!("for i in 1 2 3 4 5 6; do \"$JAVA\" --cache=fill {arguments} & done | sort -u; wait")),
        "1"
    );
    assert_eq!(site.run(arguments), ("1".into(), true));
}

#[test]
fn the_helper_builds_unasked_and_then_rests() {
    let site = Site::new();
    let trace = "\"$JAVA\" -XX:+ProntoTraceCache -cp probe.jar Probe part 2>&1";
    site.shell(&format!("until {trace} | grep \"program's image\"; do sleep 0.2; done; flock cache/lock true"));
    assert!(!site.shell(trace).contains("journal"));
    assert!(site.shell("\"$JAVA\" --cache=info").contains("MB  Probe"));
}

#[test]
fn the_limit_and_clearing_touch_only_the_caches_own_files() {
    let site = Site::new();
    site.shell("mkdir -m 700 cache; touch cache/mine.image; PRONTO_CACHE_LIMIT=20 \"$JAVA\" --cache=fill -cp probe.jar Probe part");
    assert!(site.images().iter().map(|image| image.metadata().unwrap().len()).sum::<u64>() <= 20 << 20);
    site.shell("\"$JAVA\" --cache=clear");
    assert_eq!(site.images(), [site.path("cache/mine.image")]);
}
