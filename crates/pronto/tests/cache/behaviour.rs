//! A start from the cache cannot be told from a cold one.

use crate::Site;
use crate::support::{outcome, stock_tool};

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
fn saved_code_assumes_nothing_about_the_run() {
    let site = Site::new();
    assert_eq!(site.fill("-Xbatch -cp probe.jar Probe hot"), "before initialized 3000000");
    assert_eq!(site.run("-Dfactor=5 -cp probe.jar Probe hot"), ("before initialized 15000000".into(), true));
    assert_eq!(site.run("-cp probe.jar Probe hot other"), ("before initialized 5999991".into(), true));
    let trace =
        site.shell("PRONTO_CACHE_FILL=1 \"$JAVA\" -XX:+ProntoTraceOptimizer -cp probe.jar Probe hot other 2>&1");
    assert!(trace.contains("wiped int Probe.measure"), "{trace}");
}
