//! Times whole processes on Pronto and on the stock JDK, taking turns so that all meet the same noise.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::chart;
use crate::contest::{Contest, printed, source};
use crate::workspace::run;

/// The way into the VM.
#[derive(Clone, Copy, PartialEq)]
enum Entrance {
    Executable,
    Javac,
    StockLauncher,
    Embedding,
}

use Entrance::*;

/// The chart shows the first few.
const BENCHMARKS: [(&str, Entrance, &str); 13] = [
    ("hello", Executable, "-cp app.jar Hello"),
    ("streams", Executable, "-cp app.jar Streams"),
    ("words", Executable, "-cp app.jar Words"),
    ("javac", Executable, "-m jdk.compiler/com.sun.tools.javac.Main -d out Streams.java"),
    ("source", Executable, "Streams.java"),
    ("version", Executable, "-version"),
    ("hello-jar", Executable, "-jar app.jar"),
    ("jars-1", Executable, "@jars-1 Jars"),
    ("jars-100", Executable, "@jars-100 Jars"),
    ("jars-1000", Executable, "@jars-1000 Jars"),
    ("home-javac", Javac, "-d out Streams.java"),
    ("stock-launcher", StockLauncher, "-cp app.jar Hello"),
    ("embedded", Embedding, "-Djava.class.path=app.jar"),
];
const CHARTED: usize = 5;
const CONTENDERS: [&str; 3] = ["Pronto", "HotSpot", "HotSpot with a trained AOT cache"];
const ROUNDS: usize = 15;
const WARM_UPS: usize = 3;
/// Pronto builds its caches in the background after a run.
const TIME_FOR_CACHES: Duration = Duration::from_secs(1);

pub fn compare(names: &[&str], chart: Option<&Path>) -> Result<()> {
    let known = BENCHMARKS.map(|(name, ..)| name);
    ensure!(names.iter().all(|name| known.contains(name)), "the benchmarks are {}", known.join(", "));
    let mut bench = Bench { contest: Contest::new()?, runs: 0 };
    bench.prepare()?;

    println!("{:14} {:>17} {:>24} {:>24}", "", "Pronto", "HotSpot", "with an AOT cache");
    let mut rows = Vec::new();
    for (name, entrance, arguments) in BENCHMARKS.into_iter().filter(|row| names.is_empty() || names.contains(&row.0)) {
        let costs = bench.medians(name, entrance, arguments)?;
        print!("{name:14}");
        for (index, Cost { milliseconds, peak_megabytes }) in costs.iter().enumerate() {
            let ratio = (index > 0).then(|| format!(" {:5.1}x", milliseconds / costs[0].milliseconds));
            print!(" {milliseconds:7.1} ms {peak_megabytes:3.0} MB{}", ratio.unwrap_or_default());
        }
        println!();
        rows.push((name, costs.iter().map(|cost| cost.milliseconds).collect()));
    }
    rows.truncate(CHARTED);
    Ok(chart.map_or(Ok(()), |path| fs::write(path, chart::draw(CONTENDERS, &rows)))?)
}

#[derive(Clone, Copy)]
struct Cost {
    milliseconds: f64,
    peak_megabytes: f64,
}

struct Bench {
    contest: Contest,
    runs: usize,
}

impl Bench {
    fn prepare(&self) -> Result<()> {
        let contest = &self.contest;
        let classes = ["Hello", "Streams", "Words", "Jars"];
        classes.iter().try_for_each(|class| contest.compile(&format!("start/{class}.java"), &[]))?;
        run(contest.command("sh").args(["-c", "\"$PRONTO_JDK/bin/jar\" cfe app.jar Hello *.class"]))?;
        fs::copy(source("start/Streams.java"), contest.folder.path().join("Streams.java"))?;
        run(contest.tool("java").arg("Jars$Maker"))?;
        contest.compile_c("start/embed.c", &["-ldl", "-o", "embed"])
    }

    /// The start of a command line on one of the two VMs.
    fn enter(&self, entrance: Entrance, is_pronto: bool) -> Result<Vec<String>> {
        let Contest { jdk, vms, folder } = &self.contest;
        let (pronto, stock) = (&vms[0].1, &vms[1].1);
        let text = |path: &Path| path.display().to_string();
        let libraries = if is_pronto { pronto.with_file_name("") } else { jdk.join("lib/server") };
        Ok(match entrance {
            Executable if is_pronto => vec![text(pronto)],
            StockLauncher if is_pronto => vec![text(stock), format!("-XXaltjvm={}", libraries.display())],
            Executable | StockLauncher => vec![text(stock)],
            Javac if is_pronto => {
                vec![printed(self.contest.command(pronto).arg("--home"))?.trim().to_owned() + "/bin/javac"]
            }
            Javac => vec![text(&jdk.join("bin/javac"))],
            Embedding => vec![text(&folder.path().join("embed")), text(&libraries.join("libjvm.so"))],
        })
    }

    fn medians(&mut self, name: &str, entrance: Entrance, arguments: &str) -> Result<Vec<Cost>> {
        let mut contenders = vec![self.enter(entrance, true)?, self.enter(entrance, false)?];
        let (expected, _) = self.measure(&contenders[1], entrance, arguments)?;
        if entrance == Executable && arguments != "-version" {
            let with = |option: &str| {
                [&contenders[1][..], &[format!("-XX:{option}={name}.aot"), "-Xlog:disable".into()]].concat()
            };
            let (training, trained) = (with("AOTCacheOutput"), with("AOTCache"));
            self.measure(&training, entrance, arguments)?;
            contenders.push(trained);
        }
        for _ in 0..WARM_UPS {
            self.measure(&contenders[0], entrance, arguments)?;
            std::thread::sleep(TIME_FOR_CACHES);
        }
        let mut samples = vec![Vec::new(); contenders.len()];
        for _ in 0..ROUNDS {
            for (start, costs) in contenders.iter().zip(&mut samples) {
                let (output, cost) = self.measure(start, entrance, arguments)?;
                ensure!(output == expected, "{start:?} {arguments} printed something else than the stock JDK");
                costs.push(cost);
            }
        }
        let summarize = |costs: Vec<Cost>| Cost {
            milliseconds: median(costs.iter().map(|cost| cost.milliseconds)),
            peak_megabytes: median(costs.iter().map(|cost| cost.peak_megabytes)),
        };
        Ok(samples.into_iter().map(summarize).collect())
    }

    /// Each run gets a property and a heap size that no earlier one had, as users' runs do.
    fn measure(&mut self, start: &[String], entrance: Entrance, arguments: &str) -> Result<(Vec<u8>, Cost)> {
        self.runs += 1;
        let [output, errors] = ["stdout", "stderr"].map(|name| self.contest.folder.path().join(name));
        let (runs, prefix) = (self.runs, if entrance == Javac { "-J" } else { "" });
        let mut command = self.contest.command(&start[0]);
        command
            .args(&start[1..])
            .args([format!("{prefix}-Drun{runs}={runs}"), format!("{prefix}-Xmx{}m", 1024 + 2 * runs)]);
        command.args(arguments.split(' ')).stdout(File::create(&output)?).stderr(File::create(&errors)?);
        let failure =
            || anyhow::anyhow!("{start:?} {arguments} failed:\n{}", fs::read_to_string(&errors).unwrap_or_default());
        let cost = cost_of(&mut command)?.ok_or_else(failure)?;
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
