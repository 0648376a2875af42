//! `cargo xtask`: the project's test, benchmark and packaging commands.

mod bench;
mod dist;
mod kernels;
mod test_jdk;
mod workspace;

use std::path::Path;

use anyhow::{Result, bail};

use crate::workspace::{build_release, cargo, run};

const USAGE: &str = "usage: cargo xtask COMMAND
  test [ARGUMENT...]      run the tests, installing a JDK if there is none; arguments go to cargo test
  bench [--only NAME]     time short programs on Pronto and on the stock JDK
  kernels [NAME...]       time warm loops on both
  dist [--output FOLDER]  build a tarball and a .deb, by default in target/dist";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test", ref for_cargo @ ..] => test(for_cargo),
        ["bench"] => bench::compare(None),
        ["bench", "--only", name] => bench::compare(Some(name)),
        ["kernels", ref names @ ..] => kernels::compare(names),
        ["dist"] => dist::build(&workspace::target_folder()?.join("dist")),
        ["dist", "--output", folder] => dist::build(Path::new(folder)),
        ["--help" | "help"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!(USAGE),
    }
}

fn test(for_cargo: &[&str]) -> Result<()> {
    let jdk = test_jdk::find_or_install()?;
    build_release()?;
    run(cargo().args(["test", "--release", "--workspace"]).args(for_cargo).env("PRONTO_JDK", jdk))
}
