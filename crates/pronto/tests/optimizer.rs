//! Keeps the graphs and the code of a few methods, so that a change to the optimizer shows what it does to them.
//!
//! `INSTA_UPDATE=always cargo test -p pronto --test optimizer` accepts new ones.

mod support;

use std::path::Path;
use support::{PRONTO, command, compile, outcome};

#[test]
fn samples_compile_as_recorded() {
    let folder = tempfile::tempdir().unwrap();
    compile(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/optimizer/Samples.java")], &[], folder.path());
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("optimizer");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    // These follow from where classes and fields lie.
    settings.add_filter(r"(ClassId\(|alias: )\d+", "$1…");
    settings.add_filter(r"0x[0-9a-f]{4,}", "…");
    for name in ["escape", "box", "loop", "prune"] {
        let options = ["-Xshare:off", "-XX:ProntoOptimizeAfter=200", &format!("-XX:ProntoDumpGraph=Samples.{name}(")];
        let (_, dump) =
            outcome(command(PRONTO, folder.path()).args(options).arg("-cp").arg(folder.path()).arg("Samples"));
        let last = dump.rfind("The graph of").unwrap_or_else(|| panic!("{name} is not optimized: {dump}"));
        settings.bind(|| insta::assert_snapshot!(name, &dump[last..]));
    }
}
