//! Gives the library the name by which the JDK's libraries ask for it.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libjvm.so");
    println!("cargo::rerun-if-changed=build.rs");
}
