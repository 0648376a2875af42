//! Times small workloads once they are warm, each in a process of its own, on Pronto and on the stock JDK.

use anyhow::{Context, Result, ensure};

use crate::contest::{Contest, printed};
use crate::workspace::run;

const VECTORS: &str = "--add-modules=jdk.incubator.vector";
/// By default HotSpot leaves out the stack trace of an exception that hot code throws often, and Pronto never does.
const OPTIONS: [&str; 3] =
    ["-Djava.library.path=.", "--enable-native-access=ALL-UNNAMED", "-XX:-OmitStackTraceInFastThrow"];

pub fn kernels(names: &[&str]) -> Result<()> {
    compare(&Contest::new()?, &["Kernels"], names)
}

pub fn features(names: &[&str]) -> Result<()> {
    let contest = Contest::new()?;
    contest.compile_c("warm/calls.c", &["-shared", "-fPIC", "-o", "libcalls.so"])?;
    let key = "-genkeypair -keyalg EC -dname CN=localhost -keystore keys.p12 -storepass benchmark";
    run(contest.tool("keytool").args(key.split(' ')))?;
    compare(&contest, &["Services", "Library"], names)
}

fn compare(contest: &Contest, classes: &[&str], names: &[&str]) -> Result<()> {
    let mut workloads = Vec::new();
    for &class in classes {
        contest.compile(&format!("warm/{class}.java"), &[VECTORS])?;
        let listed = printed(contest.tool("java").args(OPTIONS).arg(class))?;
        workloads.extend(listed.lines().map(|name| (class, name.to_owned())));
    }
    let known: Vec<_> = workloads.iter().map(|(_, name)| name.as_str()).collect();
    ensure!(names.iter().all(|name| known.contains(name)), "the workloads are {}", known.join(", "));
    workloads.retain(|(_, name)| names.is_empty() || names.contains(&name.as_str()));

    println!("{:16} {:>12} {:>12} {:>9}", "", "Pronto", "stock JDK", "speed-up");
    let mut logarithms = 0.0;
    for (class, name) in &workloads {
        let measure = |(_, java): &(_, _)| -> Result<(String, f64)> {
            let modules = name.starts_with("vector-").then_some(VECTORS);
            let line = printed(contest.command(java).args(OPTIONS).args(modules).args([class, name.as_str()]))?;
            let (result, micros) = line.trim().rsplit_once(' ').context("a workload prints its result and its time")?;
            Ok((result.to_owned(), micros.parse()?))
        };
        let ((result, ours), (expected, theirs)) = (measure(&contest.vms[0])?, measure(&contest.vms[1])?);
        ensure!(result == expected, "{result} differs from the stock JDK's {expected}");
        println!("{name:16} {ours:9} us {theirs:9} us {:8.2}x", theirs / ours);
        logarithms += (theirs / ours).ln();
    }
    println!("geometric mean: {:.2}x", (logarithms / workloads.len() as f64).exp());
    Ok(())
}
