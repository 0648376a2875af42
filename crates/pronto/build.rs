//! Makes the executable stand in for `libjvm.so`, which the JDK's libraries are linked to.

fn main() {
    let exports = ["JVM_*", "JNI_*", "jio_*"].map(|pattern| format!("--export-dynamic-symbol={pattern}"));
    println!("cargo::rustc-link-arg-bin=pronto=-Wl,-soname,libjvm.so,{}", exports.join(","));
    // Loading the shared unwinder would take a twentieth of a start.
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    println!("cargo::rerun-if-changed=build.rs");
}
