//! Times small workloads once they are warm, each in a process of its own, on Pronto and on the stock JDK.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::test_jdk;
use crate::workspace::{build_release, root, run};

pub fn compare(names: &[&str]) -> Result<()> {
    let jdk = test_jdk::find_or_install()?;
    let (pronto, stock) = (build_release()?.join("pronto"), jdk.join("bin/java"));
    let scratch = tempfile::tempdir()?;
    let source = root().join("crates/xtask/benchmarks/Kernels.java");
    run(Command::new(jdk.join("bin/javac")).arg("-d").arg(scratch.path()).arg(source))?;
    let ask = |java: &Path, arguments: &[&str]| -> Result<String> {
        let mut command = Command::new(java);
        command.current_dir(&scratch).env("PRONTO_JDK", &jdk).env("PRONTO_CACHE_DIR", scratch.path().join("cache"));
        let output = command.arg("Kernels").args(arguments).output()?;
        ensure!(output.status.success(), "{} failed:\n{}", java.display(), String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    };
    let all = ask(&stock, &[])?;
    let names: Vec<_> = if names.is_empty() { all.lines().collect() } else { names.to_vec() };

    println!("{:12} {:>12} {:>12} {:>9}", "", "Pronto", "stock JDK", "speed-up");
    let mut logarithms = 0.0;
    for &name in &names {
        let measure = |java: &Path| -> Result<(String, f64)> {
            let line = ask(java, &[name])?;
            let (result, micros) = line.trim().rsplit_once(' ').context("a kernel prints its result and its time")?;
            Ok((result.to_owned(), micros.parse()?))
        };
        let ((result, ours), (expected, theirs)) = (measure(&pronto)?, measure(&stock)?);
        ensure!(result == expected, "{result} differs from the stock JDK's {expected}");
        println!("{name:12} {ours:9} us {theirs:9} us {:8.2}x", theirs / ours);
        logarithms += (theirs / ours).ln();
    }
    println!("geometric mean: {:.2}x", (logarithms / names.len() as f64).exp());
    Ok(())
}
