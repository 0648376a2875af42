//! The JDK for tests and benchmarks: one that is installed already, or a new one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use jdk::{Jdk, SUPPORTED_RELEASES};

use crate::workspace::{is_installed, run};

const RELEASE: u16 = SUPPORTED_RELEASES[SUPPORTED_RELEASES.len() - 1];

pub fn find_or_install() -> Result<PathBuf> {
    if env::var_os("PRONTO_JDK").is_some_and(|folder| !folder.is_empty()) {
        return with_compiler(jdk::find_outside_home()?);
    }
    let prefix = conda_prefix()?;
    let find = || with_compiler(jdk::find_outside_home()?);
    let find_in_prefix = || with_compiler(Jdk::at(&prefix.join("lib/jvm"))?);
    if let Ok(jdk) = find().or_else(|_| find_in_prefix()) {
        return Ok(jdk);
    }
    eprintln!("Installing JDK {RELEASE} for the tests.");
    install_from_conda_forge(&prefix)
        .and_then(|()| find_in_prefix())
        .inspect_err(|error| eprintln!("{error}; trying the distribution's package."))
        .or_else(|_| install_distribution_package().and_then(|()| find()))
        .with_context(|| format!("cannot install JDK {RELEASE}; install one yourself and set PRONTO_JDK to its folder"))
}

fn with_compiler(jdk: Jdk) -> Result<PathBuf> {
    if !jdk.root.join("bin/javac").exists() {
        bail!("{} has no javac, which the tests need", jdk.root.display());
    }
    Ok(jdk.root)
}

/// It lies outside Pronto's own cache folder, which is bounded in size.
fn conda_prefix() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).context("HOME is not set")?;
    Ok(cache.join(format!("pronto-xtask/jdk-{RELEASE}")))
}

fn install_from_conda_forge(prefix: &Path) -> Result<()> {
    let client = ["micromamba", "mamba", "conda"].into_iter().find(|client| is_installed(client));
    run(Command::new(client.context("there is no micromamba, mamba or conda")?)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .arg(format!("openjdk={RELEASE}")))
}

fn install_distribution_package() -> Result<()> {
    if is_installed("apt-get") {
        run(as_root("apt-get").arg("update"))?;
        run(as_root("apt-get").args(["install", "--yes", &format!("openjdk-{RELEASE}-jdk-headless")]))
    } else if is_installed("dnf") {
        run(as_root("dnf").args(["install", "--assumeyes", &format!("java-{RELEASE}-openjdk-devel")]))
    } else {
        bail!("there is no apt-get or dnf")
    }
}

fn as_root(program: &str) -> Command {
    // SAFETY: `geteuid` has no preconditions.
    let mut command = Command::new(if unsafe { libc::geteuid() } == 0 { "env" } else { "sudo" });
    command.arg(program);
    command
}
