//! Builds the tarball and the Debian package, which hold the same tree.

use std::env::consts::ARCH;
use std::ffi::CStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use jdk::SUPPORTED_RELEASES;
use jdk::installation::PACKAGED_LIBRARY_FOLDER;

use crate::workspace::{build_release, is_installed, root, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Files of the checkout, and where they are installed.
const SOURCE_FILES: [(&str, &str); 6] = [
    ("packaging/pronto.1", "share/man/man1/pronto.1"),
    ("packaging/completions/pronto.bash", "share/bash-completion/completions/pronto"),
    ("packaging/completions/pronto.zsh", "share/zsh/vendor-completions/_pronto"),
    ("packaging/completions/pronto.fish", "share/fish/vendor_completions.d/pronto.fish"),
    ("LICENSE-APACHE", "share/doc/pronto/LICENSE-APACHE"),
    ("LICENSE-MIT", "share/doc/pronto/LICENSE-MIT"),
];

pub fn build(output: &Path) -> Result<()> {
    let built = build_release()?;
    fs::create_dir_all(output)?;
    let stage = tempfile::tempdir()?;
    let name = format!("pronto-{VERSION}-{ARCH}-linux");
    let tree = stage.path().join(&name);
    lay_out(&built, &tree)?;

    let tarball = output.join(format!("{name}.tar.gz"));
    let anonymous = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner"];
    run(Command::new("tar").args(anonymous).arg("-czf").arg(&tarball).arg("-C").arg(stage.path()).arg(&name))?;
    println!("{}", tarball.display());
    build_deb(&tree, &stage.path().join("deb"), output)
}

fn lay_out(built: &Path, tree: &Path) -> Result<()> {
    for executable in ["pronto", "pronto-altjvm"] {
        install(&built.join(executable), &tree.join("bin").join(executable), 0o755)?;
    }
    install(&built.join("libjvm.so"), &tree.join(PACKAGED_LIBRARY_FOLDER).join("libjvm.so"), 0o644)?;
    for (source, place) in SOURCE_FILES {
        install(&root().join(source), &tree.join(place), 0o644)?;
    }
    open_to_all(tree)
}

fn install(source: &Path, place: &Path, mode: u32) -> Result<()> {
    fs::create_dir_all(place.parent().context("a file needs a folder")?)?;
    fs::copy(source, place).with_context(|| format!("cannot copy {}", source.display()))?;
    Ok(fs::set_permissions(place, Permissions::from_mode(mode))?)
}

/// Keeps the builder's umask out of the packages.
fn open_to_all(folder: &Path) -> Result<()> {
    run(Command::new("chmod").args(["-R", "go=rX"]).arg(folder))
}

fn build_deb(tree: &Path, stage: &Path, output: &Path) -> Result<()> {
    ensure!(is_installed("dpkg-deb"), "the tarball is built, but the .deb needs dpkg-deb");
    let architecture = match ARCH {
        "x86_64" => "amd64",
        other => bail!("Pronto has no Debian package for {other}"),
    };
    // SAFETY: the C library returns a constant C string.
    let glibc = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_str()?;
    let runtimes: Vec<_> = SUPPORTED_RELEASES.iter().map(|release| format!("openjdk-{release}-jre-headless")).collect();
    let control = fs::read_to_string(root().join("packaging/debian-control"))?
        .replace("@VERSION@", VERSION)
        .replace("@ARCHITECTURE@", architecture)
        .replace("@GLIBC@", glibc)
        .replace("@RUNTIMES@", &runtimes.join(" | "));
    fs::create_dir_all(stage.join("DEBIAN"))?;
    fs::write(stage.join("DEBIAN/control"), control)?;
    fs::rename(tree, stage.join("usr"))?;
    run(Command::new("gzip").arg("-9n").arg(stage.join("usr/share/man/man1/pronto.1")))?;
    open_to_all(stage)?;

    let package = output.join(format!("pronto_{VERSION}_{architecture}.deb"));
    let mut dpkg = Command::new("dpkg-deb");
    run(dpkg.args(["--root-owner-group", "--build"]).args([stage, &package]).stdout(std::process::Stdio::null()))?;
    println!("{}", package.display());
    Ok(())
}
