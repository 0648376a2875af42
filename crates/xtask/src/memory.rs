//! Measures the collector, class unloading and threads, on Pronto and on the stock JDK's Parallel collector.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::contest::{Contest, printed};

/// A name, how often each VM runs it, and the options and arguments of `Heaps`.
const WORKLOADS: [(&str, usize, &str); 6] = [
    ("trees", 7, "-Xmx1g Heaps trees"),
    ("cache", 3, "-Xmx2g Heaps cache"),
    ("loaders-25k", 1, "-Xmx64m Heaps loaders 25000"),
    ("loaders-100k", 1, "-Xmx64m Heaps loaders 100000"),
    ("platform", 1, "-Xmx1g Heaps platform"),
    ("virtual", 1, "-Xmx4g Heaps virtual"),
];

struct Run {
    result: String,
    seconds: f64,
    peak_megabytes: u64,
    /// In milliseconds.
    pauses: Vec<f64>,
}

impl Run {
    fn of(contest: &Contest, java: &Path, arguments: &str) -> Result<Self> {
        let started = Instant::now();
        let options = ["-XX:+UseParallelGC", "-Xlog:gc:gc.log"];
        let printed = printed(contest.command(java).args(options).args(arguments.split(' ')))?;
        let seconds = started.elapsed().as_secs_f64();
        let (result, status) = printed.split_once('\n').context("a workload prints its result first")?;
        let path = contest.folder.path().join("gc.log");
        let log = std::fs::read_to_string(&path).unwrap_or_default();
        _ = std::fs::remove_file(path);
        let lines = log.lines().filter(|line| line.contains(" Pause "));
        let pauses = lines.filter_map(|line| line.rsplit(' ').next()?.strip_suffix("ms")?.parse().ok()).collect();
        Ok(Self { result: result.to_owned(), seconds, peak_megabytes: megabytes(status, "VmHWM:")?, pauses })
    }
}

/// By nearest rank, and 0 of nothing.
fn percentile(values: impl Iterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
}

/// The VMs take turns. Each figure is the median of a VM's runs.
pub fn compare(names: &[&str]) -> Result<()> {
    let known = WORKLOADS.map(|(name, ..)| name);
    ensure!(names.iter().all(|name| known.contains(name)), "the workloads are {}", known.join(", "));
    let contest = Contest::new()?;
    contest.compile("memory/Heaps.java", &[])?;
    println!("{:23} {:>8} {:>9} {:>7} {:>10} {:>10}", "", "time", "peak", "pauses", "99th", "longest");
    for (name, rounds, arguments) in WORKLOADS.into_iter().filter(|(name, ..)| names.is_empty() || names.contains(name))
    {
        let mut runs: [Vec<Run>; 2] = Default::default();
        for _ in 0..rounds {
            for ((_, java), runs) in contest.vms.iter().zip(&mut runs) {
                runs.push(Run::of(&contest, java, arguments)?);
            }
        }
        let results: BTreeSet<_> = runs.iter().flatten().map(|run| &run.result).collect();
        ensure!(results.len() == 1, "{name} has different results: {results:?}");
        for ((vm, _), runs) in contest.vms.iter().zip(&runs) {
            let median = |figure: &dyn Fn(&Run) -> f64| percentile(runs.iter().map(figure), 50);
            let (seconds, peak) = (median(&|run| run.seconds), median(&|run| run.peak_megabytes as f64));
            let count = median(&|run| run.pauses.len() as f64);
            let [usual, longest] =
                [99, 100].map(|percent| median(&|run| percentile(run.pauses.iter().copied(), percent)));
            println!("{name:13} {vm:9} {seconds:6.2} s {peak:6} MB {count:7} {usual:7.1} ms {longest:7.1} ms");
        }
    }
    Ok(())
}

/// Reads a size from the text of `/proc/PID/status`.
pub fn megabytes(status: &str, key: &str) -> Result<u64> {
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(key)?.trim().strip_suffix(" kB"));
    Ok(kilobytes.with_context(|| format!("the process has no {key}"))?.parse::<u64>()? >> 10)
}
