//! Runs the built executable and the stock JDK in the same clean environment.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const PRONTO: &str = env!("CARGO_BIN_EXE_pronto");
const TIME_LIMIT: &str = "300";

pub fn stock_tool(name: &str) -> PathBuf {
    jdk::find().expect("the tests need a JDK").root.join("bin").join(name)
}

/// A command that uses this cache folder, and is ended if it hangs.
pub fn command(program: impl AsRef<Path>, cache: &Path) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", TIME_LIMIT]).arg(program.as_ref()).stdin(Stdio::null());
    for ambient in ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"] {
        command.env_remove(ambient);
    }
    command.env("PRONTO_CACHE_DIR", cache).env("LC_ALL", "C.UTF-8");
    command
}

/// What a run prints on standard output followed by how it ends, and what it prints on standard error.
pub fn outcome(command: &mut Command) -> (String, String) {
    let output = command.output().expect("the command can be started");
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    (format!("{out}[{}]", output.status), err)
}

pub fn compile(sources: &[PathBuf], options: &[&str], classes: &Path) {
    let status = Command::new(stock_tool("javac"))
        .args(options)
        .args(["-g", "-nowarn", "-XDignore.symbol.file", "-d"])
        .arg(classes)
        .args(sources)
        .status();
    assert!(status.expect("javac can be started").success());
}
