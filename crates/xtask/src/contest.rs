//! What the benchmarks share: the two VMs, and a folder with compiled programs to run them in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::test_jdk;
use crate::workspace::{build_release, root, run};

pub struct Contest {
    pub jdk: PathBuf,
    pub vms: [(&'static str, PathBuf); 2],
    pub folder: tempfile::TempDir,
}

pub fn source(path: &str) -> PathBuf {
    root().join("crates/xtask/benchmarks").join(path)
}

impl Contest {
    /// `PRONTO` names an executable to measure in place of a new build.
    pub fn new() -> Result<Self> {
        let (jdk, folder) = (test_jdk::find_or_install()?, tempfile::tempdir()?);
        let pronto = std::env::var_os("PRONTO")
            .map_or_else(|| build_release().map(|built| built.join("pronto")), |path| Ok(path.into()))?;
        Ok(Self { vms: [("Pronto", pronto), ("stock JDK", jdk.join("bin/java"))], jdk, folder })
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (mut command, folder) = (Command::new(program), self.folder.path());
        command.current_dir(folder).env("PRONTO_JDK", &self.jdk);
        command.env("PRONTO_CACHE_DIR", folder.join("cache")).env("XDG_DATA_HOME", folder.join("data"));
        command
    }

    /// One of the stock JDK's.
    pub fn tool(&self, name: &str) -> Command {
        self.command(self.jdk.join("bin").join(name))
    }

    /// Compiles a file, and those next to it that it uses.
    pub fn compile(&self, path: &str, options: &[&str]) -> Result<()> {
        let path = source(path);
        let neighbours = path.parent().unwrap_or(Path::new("."));
        run(self.tool("javac").args(["-nowarn", "-d", ".", "--source-path"]).arg(neighbours).args(options).arg(&path))
    }

    /// Compiles C code that uses JNI.
    pub fn compile_c(&self, path: &str, options: &[&str]) -> Result<()> {
        let headers = ["include", "include/linux"].map(|folder| format!("-I{}", self.jdk.join(folder).display()));
        run(self.command("cc").arg("-O2").args(headers).arg(source(path)).args(options))
    }
}

/// What a command prints. It must succeed.
pub fn printed(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
