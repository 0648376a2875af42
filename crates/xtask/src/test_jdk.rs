//! The JDKs for tests and benchmarks: those that are installed already, or new ones.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use jdk::{Dialect, Jdk};

use crate::workspace::{is_installed, run};

/// The JDK that `PRONTO_JDK` names, or else one of the newest release.
pub fn find_or_install() -> Result<PathBuf> {
    match chosen()? {
        Some(jdk) => with_compiler(jdk),
        None => of_release(Dialect::newest().release),
    }
}

fn chosen() -> Result<Option<Jdk>> {
    Ok(env::var_os("PRONTO_JDK").filter(|folder| !folder.is_empty()).map(|_| jdk::find_outside_home()).transpose()?)
}

pub fn of_release(release: u16) -> Result<PathBuf> {
    let prefix = conda_prefix(release)?;
    let find = || {
        let others =
            jdk::find_outside_home().into_iter().chain(jdk::installed()).chain(Jdk::at(&prefix.join("lib/jvm")));
        let mut candidates = chosen()?.into_iter().chain(others).filter(|jdk| jdk.feature == release);
        candidates.find_map(|jdk| with_compiler(jdk).ok()).with_context(|| format!("there is no JDK {release}"))
    };
    find().or_else(|_| {
        eprintln!("Installing JDK {release} for the tests.");
        install_from_conda_forge(release, &prefix)
            .and_then(|()| find())
            .inspect_err(|error| eprintln!("{error}; trying the distribution's package."))
            .or_else(|_| {
                install_package(
                    &[&format!("openjdk-{release}-jdk-headless")],
                    Some(&format!("java-{release}-openjdk-devel")),
                )
                .and_then(|()| find())
            })
            .with_context(|| format!("cannot install JDK {release}; install one yourself"))
    })
}

fn with_compiler(jdk: Jdk) -> Result<PathBuf> {
    ensure!(jdk.root.join("bin/javac").exists(), "{} has no javac, which the tests need", jdk.root.display());
    Ok(jdk.root)
}

/// It lies outside Pronto's own cache folder, which is bounded in size.
fn conda_prefix(release: u16) -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).context("HOME is not set")?;
    Ok(cache.join(format!("pronto-xtask/jdk-{release}")))
}

fn install_from_conda_forge(release: u16, prefix: &Path) -> Result<()> {
    let client = ["micromamba", "mamba", "conda"].into_iter().find(|client| is_installed(client));
    run(Command::new(client.context("there is no micromamba, mamba or conda")?)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .arg(format!("openjdk={release}")))
}

pub fn install_package(for_apt: &[&str], for_dnf: Option<&str>) -> Result<()> {
    if is_installed("apt-get") {
        run(as_root("apt-get").arg("update"))?;
        run(as_root("apt-get").args(["install", "--yes"]).args(for_apt))
    } else if let Some(package) = for_dnf.filter(|_| is_installed("dnf")) {
        run(as_root("dnf").args(["install", "--assumeyes", package]))
    } else {
        bail!("there is no package manager to install {} with", for_apt.join(", "))
    }
}

fn as_root(program: &str) -> Command {
    // SAFETY: `geteuid` has no preconditions.
    let mut command = Command::new(if unsafe { libc::geteuid() } == 0 { "env" } else { "sudo" });
    command.arg(program);
    command
}
