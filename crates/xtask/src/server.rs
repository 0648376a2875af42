//! Keeps Tomcat busy on loopback in a small heap, on Pronto and on the stock JDK in turn.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::contest::{Contest, printed};
use crate::memory::megabytes;
use crate::test_jdk::install_package;
use crate::workspace::is_installed;

const JARS: [&str; 2] = ["/usr/share/java/tomcat10-embed-core.jar", "/usr/share/java/tomcat10-annotations-api.jar"];
/// The servers take turns of this many seconds, so that a change in the machine's speed hits both. It is too short
/// for the one that waits to count as idle, and to give its memory back.
const SLICE: u32 = 5;
const ROWS: u32 = 10;

struct Server {
    process: Child,
    port: u16,
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Server {
    fn start(contest: &Contest, java: &Path) -> Result<Self> {
        let mut command = contest.command(java);
        command.args(["-Xmx128m", "-cp", &format!(".:{}", JARS.join(":")), "Server"]);
        let mut server = Self { process: command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?, port: 0 };
        let line = server.process.stdout.take().and_then(|output| BufReader::new(output).lines().next());
        server.port = line.context("Tomcat has not started")??.parse()?;
        Ok(server)
    }

    fn load(&self, seconds: u32) -> Result<Tally> {
        let address = format!("http://127.0.0.1:{}/?rows=20", self.port);
        let report =
            printed(Command::new("wrk").args(["-t1", "-c32", "--timeout=10s", &format!("-d{seconds}s"), &address]))?;
        let mut lines = report.lines().map(str::trim);
        let requests = lines.find_map(|line| line.split_once(" requests in ")).context("wrk has failed")?.0.parse()?;
        // These lines appear only when there have been errors, and hold nothing but their counts.
        let failures = lines
            .filter_map(|line| line.strip_prefix("Socket errors:").or(line.strip_prefix("Non-2xx or 3xx responses:")));
        let errors = failures.flat_map(|line| line.split([' ', ','])).filter_map(|word| word.parse::<u64>().ok()).sum();
        Ok(Tally { requests, errors, seconds })
    }

    fn resident_megabytes(&self) -> Result<u64> {
        megabytes(&std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?, "VmRSS:")
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    requests: u64,
    errors: u64,
    seconds: u32,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.errors += other.errors;
        self.seconds += other.seconds;
    }

    fn rate(self) -> f64 {
        self.requests as f64 / f64::from(self.seconds)
    }
}

/// Loads each VM for this many seconds.
pub fn compare(seconds: u32) -> Result<()> {
    ensure!(seconds > 0, "the servers need some time");
    if !is_installed("wrk") || !JARS.iter().all(|jar| Path::new(jar).exists()) {
        install_package(&["wrk", "libtomcat10-embed-java", "libtomcat10-java"], None)?;
    }
    let contest = Contest::new()?;
    contest.compile("memory/Server.java", &["-cp", &JARS.join(":")])?;
    let servers = contest.vms.iter().map(|(_, java)| Server::start(&contest, java)).collect::<Result<Vec<_>>>()?;
    let (mut totals, row) = ([Tally::default(); 2], seconds.div_ceil(ROWS).next_multiple_of(SLICE) as usize);
    println!("{:>7}  {:9} {:>10} {:>7} {:>9}", "after", "", "requests/s", "errors", "resident");
    for start in (0..seconds).step_by(row) {
        let (mut tallies, end) = ([Tally::default(); 2], seconds.min(start + row as u32));
        for slice in (start..end).step_by(SLICE as usize) {
            for (server, tally) in servers.iter().zip(&mut tallies) {
                tally.add(server.load(SLICE.min(end - slice))?);
            }
        }
        for (index, ((vm, _), tally)) in contest.vms.iter().zip(tallies).enumerate() {
            let resident = servers[index].resident_megabytes()?;
            println!("{end:5} s  {vm:9} {:10.0} {:7} {resident:6} MB", tally.rate(), tally.errors);
            totals[index].add(tally);
        }
    }
    let [own, stock] = totals;
    println!(
        "Pronto has served {:.2} times as many requests, with {} errors against {}",
        own.rate() / stock.rate(),
        own.errors,
        stock.errors
    );
    ensure!(own.errors == 0, "requests have failed");
    Ok(())
}
