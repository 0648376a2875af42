//! Times whole processes on Pronto and on the stock JDK, taking turns so that both meet the same noise.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::test_jdk;
use crate::workspace::{build_release, root, run};

const BENCHMARKS: [(&str, &str); 7] = [
    ("version", "-version"),
    ("hello", "-cp app.jar Hello"),
    ("hello-jar", "-jar app.jar"),
    ("streams", "-cp app.jar Streams"),
    ("words", "-cp app.jar Words"),
    ("javac", "-m jdk.compiler/com.sun.tools.javac.Main -d out Streams.java"),
    ("source", "Streams.java"),
];
const ROUNDS: usize = 15;
const WARM_UPS: usize = 3;
/// Pronto builds its caches in the background after a run.
const TIME_FOR_CACHES: Duration = Duration::from_secs(1);

pub fn compare(only: Option<&str>) -> Result<()> {
    let chosen: Vec<_> = BENCHMARKS.into_iter().filter(|(name, _)| only.is_none_or(|only| only == *name)).collect();
    ensure!(!chosen.is_empty(), "the benchmarks are {}", BENCHMARKS.map(|(name, _)| name).join(", "));
    let jdk = test_jdk::find_or_install()?;
    let contenders = [build_release()?.join("pronto"), jdk.join("bin/java")];
    let scratch = tempfile::tempdir()?;
    let mut bench = Bench { jdk, folder: scratch.path(), runs: 0 };
    bench.compile_programs()?;

    println!("{:10} {:>20} {:>20} {:>9}", "", "Pronto", "stock JDK", "speed-up");
    for (name, arguments) in chosen {
        let [ours, stock] = bench.medians(&contenders, arguments)?;
        let column = |cost: Cost| format!("{:.1} ms {:4.0} MB", cost.milliseconds, cost.peak_megabytes);
        println!(
            "{name:10} {:>20} {:>20} {:8.1}x",
            column(ours),
            column(stock),
            stock.milliseconds / ours.milliseconds
        );
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Cost {
    milliseconds: f64,
    peak_megabytes: f64,
}

struct Bench<'a> {
    jdk: PathBuf,
    folder: &'a Path,
    runs: usize,
}

impl Bench<'_> {
    fn compile_programs(&self) -> Result<()> {
        let mut sources = Vec::new();
        for entry in root().join("crates/xtask/benchmarks").read_dir()? {
            let entry = entry?;
            fs::copy(entry.path(), self.folder.join(entry.file_name()))?;
            sources.push(entry.file_name());
        }
        let tool = |name| Command::new(self.jdk.join("bin").join(name));
        run(tool("javac").current_dir(self.folder).args(["-d", "classes"]).args(sources))?;
        run(tool("jar").current_dir(self.folder).args(["cfe", "app.jar", "Hello", "-C", "classes", "."]))
    }

    fn medians(&mut self, [pronto, stock]: &[PathBuf; 2], arguments: &str) -> Result<[Cost; 2]> {
        let (expected, _) = self.measure(stock, arguments)?;
        for _ in 0..WARM_UPS {
            self.measure(pronto, arguments)?;
            std::thread::sleep(TIME_FOR_CACHES);
        }
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (java, costs) in [pronto, stock].into_iter().zip(&mut samples) {
                let (output, cost) = self.measure(java, arguments)?;
                ensure!(output == expected, "{} {arguments} printed something else than the stock JDK", java.display());
                costs.push(cost);
            }
        }
        Ok(samples.map(|costs| Cost {
            milliseconds: median(costs.iter().map(|cost| cost.milliseconds)),
            peak_megabytes: median(costs.iter().map(|cost| cost.peak_megabytes)),
        }))
    }

    /// Each run gets a property and a heap size that no earlier one had, as users' runs do.
    fn measure(&mut self, java: &Path, arguments: &str) -> Result<(Vec<u8>, Cost)> {
        self.runs += 1;
        let (output, errors) = (self.folder.join("stdout"), self.folder.join("stderr"));
        let mut command = Command::new(java);
        command
            .args([format!("-Drun{0}={0}", self.runs), format!("-Xmx{}m", 1024 + 2 * self.runs)])
            .args(arguments.split(' '))
            .current_dir(self.folder)
            .env("PRONTO_JDK", &self.jdk)
            .env("PRONTO_CACHE_DIR", self.folder.join("cache"))
            .stdout(File::create(&output)?)
            .stderr(File::create(&errors)?);
        let cost = cost_of(&mut command)?;
        let cost = cost.ok_or_else(|| {
            anyhow::anyhow!(
                "{} {arguments} failed:\n{}",
                java.display(),
                fs::read_to_string(errors).unwrap_or_default()
            )
        })?;
        Ok((fs::read(output)?, cost))
    }
}

/// Gives `None` if the command fails.
fn cost_of(command: &mut Command) -> Result<Option<Cost>> {
    let start = Instant::now();
    let process = command.spawn()?.id() as libc::pid_t;
    let mut status = -1;
    // SAFETY: zeroes are a valid `rusage`, and the process is our child, which nothing else waits for.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(process, &mut status, 0, &mut usage);
        usage
    };
    let milliseconds = start.elapsed().as_secs_f64() * 1000.0;
    Ok((status == 0).then_some(Cost { milliseconds, peak_megabytes: usage.ru_maxrss as f64 / 1024.0 }))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
