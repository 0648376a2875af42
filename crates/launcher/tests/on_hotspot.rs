//! Runs the launcher over the JDK's own VM, so that any difference from stock `java` is the launcher's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use jdk::option_syntax::split_words;
use tempfile::TempDir;

fn stock(tool: &str) -> PathBuf {
    jdk::find().unwrap_or_else(|error| panic!("{error}")).root.join("bin").join(tool)
}

/// A scratch folder with this crate's examples, which `cargo test` builds, installed as Pronto.
struct Installation(TempDir);

impl Installation {
    fn new() -> Installation {
        let installation = Installation(tempfile::tempdir().unwrap());
        installation.install("on_hotspot", "pronto");
        installation.install("without_vm", "pronto-altjvm");
        installation
    }

    fn install(&self, example: &str, name: &str) {
        let examples = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples");
        _ = fs::remove_file(self.path(name));
        // If this process wrote the file, a fork by another test could keep it busy.
        assert!(Command::new("cp").arg(examples.join(example)).arg(self.path(name)).status().unwrap().success());
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, program: &Path, line: &str) -> Output {
        let arguments = split_words(line.as_bytes()).unwrap().into_iter().map(|word| String::from_utf8(word).unwrap());
        Command::new(program)
            .args(arguments)
            .current_dir(&self.0)
            .env("XDG_DATA_HOME", self.path("data"))
            .output()
            .unwrap()
    }

    fn printed(&self, program: &Path, line: &str) -> String {
        let output = self.run(program, line);
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }
}

#[test]
fn answers_as_the_stock_launcher_does() {
    let scratch = Installation::new();
    fs::write(scratch.path("Echo.java"), include_str!("Echo.java")).unwrap();
    fs::write(scratch.path("arguments"), "# note\r\n\"-Da=x\\ty\" Echo 'a b'").unwrap();
    scratch.printed(&stock("javac"), "Echo.java");
    scratch.printed(&stock("jar"), "cfe echo.jar Echo Echo.class");
    for line in include_str!("command_lines.txt").lines() {
        assert_eq!(scratch.run(&scratch.path("pronto"), line), scratch.run(&stock("java"), line), "{line}");
    }
}

#[test]
fn a_home_runs_tools_and_refreshes_itself() {
    let scratch = Installation::new();
    let home = PathBuf::from(scratch.printed(&scratch.path("pronto"), "--home"));
    let version = scratch.printed(&stock("javac"), "--version");
    std::os::unix::fs::symlink(home.join("bin/javac"), scratch.path("any-name")).unwrap();
    assert_eq!(scratch.printed(&scratch.path("any-name"), "-J-Xmx64m --version"), version);

    scratch.install("without_vm", "pronto");
    let after_upgrade = scratch.run(&home.join("bin/java"), "--version");
    assert!(String::from_utf8_lossy(&after_upgrade.stderr).contains("libjvm.so is needed"), "{after_upgrade:?}");
}
