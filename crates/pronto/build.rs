//! Makes the executable stand in for `libjvm.so`, which the JDK's libraries are linked to, and lays it out for a start.

use std::{env, fs, path::Path};

fn main() {
    let exports = ["JVM_*", "JNI_*", "jio_*"].map(|pattern| format!("--export-dynamic-symbol={pattern}"));
    println!("cargo::rustc-link-arg-bin=pronto=-Wl,-soname,libjvm.so,{}", exports.join(","));
    // Loading the shared unwinder would take a twentieth of a start.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    println!("cargo::rerun-if-changed=build.rs");

    // Not every linker that a user may choose reads scripts.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    if env::var_os("RUSTC_LINKER").is_none() && !flags.contains("link") {
        group_start_functions();
    }
}

/// `cargo xtask order` writes the list. An outdated one only costs time.
fn group_start_functions() {
    let sections: String = include_str!("start-functions.txt")
        .lines()
        .map(|name| format!(".text.{name}* .text.unlikely.{name}*\n"))
        .collect();
    let script = Path::new(&env::var_os("OUT_DIR").expect("Cargo names a folder")).join("order.ld");
    fs::write(&script, format!("SECTIONS {{ .text.start : {{ *(.text.main {sections}) }} }} INSERT BEFORE .text;"))
        .expect("the folder is writable");
    println!("cargo::rustc-link-arg-bin=pronto=-T{}", script.display());
}
