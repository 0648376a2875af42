//! The cache's files, its helper and its commands, also when things go wrong.

use crate::Site;
use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};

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
