//! A start from the cache behaves like a cold one, whatever has happened to the program or to the cache.

mod behaviour;
mod changes;
#[path = "../support/mod.rs"]
mod support;
mod upkeep;

use std::fs;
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
