//! `cargo xtask`: the project's test, benchmark and packaging commands.

mod bench;
mod chart;
mod contest;
mod dist;
mod memory;
mod order;
mod server;
mod test_jdk;
mod warm;
mod workspace;

use std::path::Path;

use anyhow::{Result, bail};

use crate::workspace::{build_release, cargo, run};

const USAGE: &str = "usage: cargo xtask COMMAND
  test [ARGUMENT...]      run the tests on each release, installing JDKs if need be; with arguments, cargo test on one
  bench [NAME...]         time short programs on Pronto and on the stock JDK
  bench --chart FILE      time all of those, and draw the first few as SVG
  kernels [NAME...]       time warm loops on both
  features [NAME...]      time the VM's services and the class library on both
  memory [NAME...]        measure the collector, class unloading and many threads on both
  server [SECONDS]        load Tomcat on both, by default for 20 minutes each
  fuzz PARSER SECONDS     run cargo fuzz on classes, images, arguments, options or cache
  order                   list the functions that a start runs, which the linker then groups
  dist [--output FOLDER]  build a tarball and a .deb, by default in target/dist";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test", ref for_cargo @ ..] => test(for_cargo),
        ["bench", "--chart", file] => bench::compare(&[], Some(Path::new(file))),
        ["bench", ref names @ ..] => bench::compare(names, None),
        ["kernels", ref names @ ..] => warm::kernels(names),
        ["features", ref names @ ..] => warm::features(names),
        ["memory", ref names @ ..] => memory::compare(names),
        ["server"] => server::compare(20 * 60),
        ["server", seconds] => server::compare(seconds.parse()?),
        ["fuzz", parser, seconds] => fuzz(parser, seconds.parse()?),
        ["order"] => order::write_list(),
        ["dist"] => dist::build(&workspace::target_folder()?.join("dist")),
        ["dist", "--output", folder] => dist::build(Path::new(folder)),
        ["--help" | "help"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!(USAGE),
    }
}

/// The tests that depend on the JDK's release, and those of their modes that do not.
const FOR_EVERY_RELEASE: [&str; 6] = ["--test", "programs", "--test", "cache", "--test", "layouts"];
const FOR_ONE_RELEASE: [&str; 4] = ["--skip", "with_", "--skip", "in_baseline_code_alone"];

fn test(for_cargo: &[&str]) -> Result<()> {
    let test_on = |jdk: &Path, arguments: &[&str]| {
        eprintln!("Testing on {}.", jdk.display());
        run(cargo().args(["test", "--release", "--workspace"]).args(arguments).env("PRONTO_JDK", jdk))
    };
    build_release()?;
    if !for_cargo.is_empty() {
        return test_on(&test_jdk::find_or_install()?, for_cargo);
    }
    let [older @ .., newest] = jdk::SUPPORTED_RELEASES;
    test_on(&test_jdk::of_release(newest)?, &[])?;
    let arguments = [&FOR_EVERY_RELEASE[..], &["--"], &FOR_ONE_RELEASE].concat();
    older.into_iter().try_for_each(|release| test_on(&test_jdk::of_release(release)?, &arguments))
}

/// The parsers have no `unsafe`, so they need no sanitizer, and no nightly compiler.
fn fuzz(parser: &str, seconds: u32) -> Result<()> {
    let folder = workspace::root().join("crates/checks");
    let corpus = folder.join("fuzz/corpus").join(parser);
    std::fs::create_dir_all(&corpus)?;
    let limits = [format!("-max_total_time={seconds}"), "-timeout=20".into()];
    let mut command = cargo();
    command.current_dir(folder).env("PARSER", parser).args(["fuzz", "run", "--sanitizer=none", "parsers"]);
    run(command.arg(corpus).arg("--").args(limits))
}
