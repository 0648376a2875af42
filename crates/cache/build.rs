//! Derives the id that ties cache files to one build, from everything that decides their layout and code.

use std::path::{Path, PathBuf};

fn sources(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() { sources(&path, found) } else { found.push(path) }
    }
}

fn main() {
    let mut files = vec![PathBuf::from("../../Cargo.lock")];
    for member in std::fs::read_dir("..").expect("the crate is in the workspace").flatten() {
        println!("cargo::rerun-if-changed={}", member.path().join("src").display());
        sources(&member.path().join("src"), &mut files);
    }
    println!("cargo::rerun-if-changed=../../Cargo.lock");
    files.sort();
    let compiler =
        std::process::Command::new(std::env::var("RUSTC").expect("cargo names the compiler")).arg("-vV").output();
    let mut hasher = blake3::Hasher::new();
    hasher.update(&compiler.expect("the compiler runs").stdout);
    files.iter().for_each(|file| _ = hasher.update(&std::fs::read(file).unwrap_or_default()));
    println!("cargo::rustc-env=PRONTO_BUILD_ID={}", hasher.finalize().to_hex());
}
