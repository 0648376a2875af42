//! The crates use each other only as `ARCHITECTURE.md` says.

use std::process::Command;

use serde_json::Value;

/// Each may use only those before it.
const ORDER: &str = "classfile verifier sys jdk options abi masm baseline optimizer backend heap runtime entry-macro jni \
                     natives cache tooling vm launcher libjvm pronto checks xtask";
/// These may not use even all of those.
const ONLY: [(&str, &str); 4] =
    [("launcher", "sys jdk"), ("abi", "classfile"), ("heap", "abi sys"), ("optimizer", "abi classfile masm")];
const NEVER: [(&str, &str); 1] = [("tooling", "cache")];

fn name(package: &Value) -> &str {
    package["name"].as_str().unwrap().trim_start_matches("pronto-")
}

#[test]
fn each_crate_uses_only_lower_ones() {
    let output = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let rank =
        |name| ORDER.split(' ').position(|listed| listed == name).unwrap_or_else(|| panic!("{name} has no layer"));
    for package in metadata["packages"].as_array().unwrap() {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for used in dependencies.filter(|used| used["path"].is_string() && used["kind"].is_null()).map(name) {
            let user = name(package);
            let is_listed = ONLY.iter().all(|(other, list)| *other != user || list.split(' ').any(|name| name == used));
            assert!(
                rank(used) < rank(user) && is_listed && !NEVER.contains(&(user, used)),
                "{user} may not use {used}"
            );
        }
    }
}
