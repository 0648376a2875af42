//! Measures the collector, class unloading and threads, on Pronto and on the stock JDK's Parallel collector.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::test_jdk;
use crate::workspace::{build_release, root, run};

/// A name, and the options and arguments of `Heaps`.
const WORKLOADS: [(&str, &str); 6] = [
    ("trees", "-Xmx1g Heaps trees"),
    ("cache", "-Xmx2g Heaps cache"),
    ("loaders-25k", "-Xmx64m Heaps loaders 25000"),
    ("loaders-100k", "-Xmx64m Heaps loaders 100000"),
    ("platform", "-Xmx1g Heaps platform"),
    ("virtual", "-Xmx4g Heaps virtual"),
];

/// The two VMs, and a folder to run them in.
pub struct Contest {
    jdk: PathBuf,
    pub vms: [(&'static str, PathBuf); 2],
    pub folder: tempfile::TempDir,
}

impl Contest {
    /// Compiles one of the workloads' files against a class path.
    pub fn new(source: &str, class_path: &str) -> Result<Self> {
        let (jdk, folder) = (test_jdk::find_or_install()?, tempfile::tempdir()?);
        let source = root().join("crates/xtask/workloads").join(source);
        run(Command::new(jdk.join("bin/javac")).args(["-cp", class_path, "-d"]).arg(folder.path()).arg(source))?;
        let pronto = std::env::var_os("PRONTO")
            .map_or_else(|| build_release().map(|built| built.join("pronto")), |path| Ok(path.into()))?;
        Ok(Self { vms: [("Pronto", pronto), ("stock JDK", jdk.join("bin/java"))], jdk, folder })
    }

    pub fn command(&self, java: &Path) -> Command {
        let mut command = Command::new(java);
        command
            .current_dir(&self.folder)
            .env("PRONTO_JDK", &self.jdk)
            .env("PRONTO_CACHE_DIR", self.folder.path().join("cache"));
        command
    }
}

/// The milliseconds of each pause in a log of either VM, shortest first.
fn pauses(log: &str) -> Vec<f64> {
    let lines = log.lines().filter(|line| line.contains(" Pause "));
    let mut pauses: Vec<f64> =
        lines.filter_map(|line| line.rsplit(' ').next()?.strip_suffix("ms")?.parse().ok()).collect();
    pauses.sort_by(f64::total_cmp);
    pauses
}

pub fn compare(names: &[&str]) -> Result<()> {
    let known = WORKLOADS.map(|(name, _)| name);
    ensure!(names.iter().all(|name| known.contains(name)), "the workloads are {}", known.join(", "));
    let contest = Contest::new("Heaps.java", ".")?;
    println!("{:23} {:>8} {:>9} {:>7} {:>10} {:>10}", "", "time", "peak", "pauses", "99th", "longest");
    for (name, arguments) in WORKLOADS.into_iter().filter(|(name, _)| names.is_empty() || names.contains(name)) {
        let mut results = Vec::new();
        for (vm, java) in &contest.vms {
            let started = Instant::now();
            let output = contest
                .command(java)
                .args(["-XX:+UseParallelGC", "-Xlog:gc:gc.log"])
                .args(arguments.split(' '))
                .output()?;
            ensure!(output.status.success(), "{name} failed on {vm}:\n{}", String::from_utf8_lossy(&output.stderr));
            let (seconds, printed) = (started.elapsed().as_secs_f64(), String::from_utf8(output.stdout)?);
            let (result, status) = printed.split_once('\n').context("a workload prints its result first")?;
            let peak = megabytes(status, "VmHWM:")?;
            let log = contest.folder.path().join("gc.log");
            let pauses = pauses(&std::fs::read_to_string(&log).unwrap_or_default());
            _ = std::fs::remove_file(log);
            let [usual, longest] = [99, 100]
                .map(|percent| pauses.get((pauses.len() * percent).div_ceil(100).saturating_sub(1)).unwrap_or(&0.0));
            println!("{name:13} {vm:9} {seconds:6.2} s {peak:6} MB {:7} {usual:7.1} ms {longest:7.1} ms", pauses.len());
            results.push(result.to_owned());
        }
        ensure!(results[0] == results[1], "{name} has different results: {results:?}");
    }
    Ok(())
}

/// Reads a size from the text of `/proc/PID/status`.
pub fn megabytes(status: &str, key: &str) -> Result<u64> {
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(key)?.trim().strip_suffix(" kB"));
    Ok(kilobytes.with_context(|| format!("the process has no {key}"))?.parse::<u64>()? >> 10)
}
