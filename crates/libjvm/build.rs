//! Gives the library the name and the symbol version by which the JDK's libraries and embedding programs ask for it.

use std::path::Path;
use std::process::Command;

/// Of the usual linkers, only LLD takes a version script beside that of `rustc`.
fn links_with_lld() -> Option<bool> {
    let variable = |name| std::env::var(name).ok();
    let output = Command::new(variable("RUSTC")?).args(["--print", "target-libdir"]).output().ok()?;
    let is_bundled =
        Path::new(str::from_utf8(&output.stdout).ok()?.trim()).with_file_name("bin/gcc-ld/ld.lld").exists();
    Some(is_bundled && variable("RUSTC_LINKER").is_none() && !variable("CARGO_ENCODED_RUSTFLAGS")?.contains("link"))
}

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libjvm.so");
    // Without the version, a program that was linked to HotSpot's library still runs, but with a warning.
    if links_with_lld() == Some(true) {
        // Cargo keeps the paths in its own folder right when a checkout is moved.
        let script = Path::new(&std::env::var_os("OUT_DIR").expect("Cargo names a folder")).join("versions.txt");
        std::fs::write(&script, include_str!("versions.txt")).expect("the folder is writable");
        println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={}", script.display());
    }
    println!("cargo::rerun-if-changed=build.rs");
}
