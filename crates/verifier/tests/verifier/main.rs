//! Tests of the `verifier` crate, built as one executable.

mod mutation;
mod rules;
#[path = "../../../classfile/tests/classfile/support.rs"]
mod support;

// The shared support module knows this crate by its package name.
extern crate classfile as pronto_classfile;

use pronto_verifier::{Aborted, Hierarchy};

/// A hierarchy in which names tell all, and which records the classes that it is made to load.
#[derive(Default)]
struct ByName {
    loaded: Vec<String>,
}

impl ByName {
    fn load(&mut self, name: &[u8]) -> Result<(), Aborted> {
        self.loaded.push(classfile::mutf8::to_string(name));
        if name == b"Missing" { Err(Aborted) } else { Ok(()) }
    }
}

impl Hierarchy for ByName {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, Aborted> {
        self.load(name).map(|()| name.ends_with(b"able") && name != b"java/lang/Throwable")
    }

    fn is_subclass(&mut self, name: &[u8], of: &[u8]) -> Result<bool, Aborted> {
        self.load(name).map(|()| of == b"Base" || (name.ends_with(b"Exception") && of == b"java/lang/Throwable"))
    }

    fn is_protected_elsewhere(&mut self, class: &[u8], name: &[u8], _: &[u8], _: bool) -> Result<bool, Aborted> {
        Ok(class == b"Base" && name == b"guarded")
    }
}
