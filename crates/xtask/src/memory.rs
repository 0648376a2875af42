//! Measures the collector, class unloading and threads, on Pronto and on the stock JDK's Parallel collector.

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::contest::{Contest, printed};

/// A name, and the options and arguments of `Heaps`.
const WORKLOADS: [(&str, &str); 6] = [
    ("trees", "-Xmx1g Heaps trees"),
    ("cache", "-Xmx2g Heaps cache"),
    ("loaders-25k", "-Xmx64m Heaps loaders 25000"),
    ("loaders-100k", "-Xmx64m Heaps loaders 100000"),
    ("platform", "-Xmx1g Heaps platform"),
    ("virtual", "-Xmx4g Heaps virtual"),
];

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
    let contest = Contest::new()?;
    contest.compile("memory/Heaps.java", &[])?;
    println!("{:23} {:>8} {:>9} {:>7} {:>10} {:>10}", "", "time", "peak", "pauses", "99th", "longest");
    for (name, arguments) in WORKLOADS.into_iter().filter(|(name, _)| names.is_empty() || names.contains(name)) {
        let mut results = Vec::new();
        for (vm, java) in &contest.vms {
            let started = Instant::now();
            let options = ["-XX:+UseParallelGC", "-Xlog:gc:gc.log"];
            let printed = printed(contest.command(java).args(options).args(arguments.split(' ')))?;
            let seconds = started.elapsed().as_secs_f64();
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
