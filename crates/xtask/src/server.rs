//! Keeps Tomcat busy on loopback in a small heap, on Pronto and on the stock JDK in turn.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::contest::Contest;
use crate::memory::megabytes;
use crate::test_jdk::install_package;
use crate::workspace::is_installed;

const JARS: [&str; 2] = ["/usr/share/java/tomcat10-embed-core.jar", "/usr/share/java/tomcat10-annotations-api.jar"];
/// Each VM's time is split into this many turns, so that a change in the machine's load hits both.
const TURNS: u32 = 5;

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

    /// Gives the requests a second, and the resident megabytes afterwards.
    fn load(&self, seconds: u32) -> Result<(f64, u64)> {
        let address = format!("http://127.0.0.1:{}/?rows=20", self.port);
        let output =
            Command::new("wrk").args(["-t1", "-c32", "--timeout=10s", &format!("-d{seconds}s"), &address]).output()?;
        let report = String::from_utf8(output.stdout)?;
        ensure!(!report.contains("errors") && !report.contains("Non-2xx"), "requests have failed:\n{report}");
        let rate = report.lines().find_map(|line| line.strip_prefix("Requests/sec:")).context("wrk has failed")?;
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        Ok((rate.trim().parse()?, megabytes(&status, "VmRSS:")?))
    }
}

/// Loads each VM for this many seconds.
pub fn compare(seconds: u32) -> Result<()> {
    if !is_installed("wrk") || !JARS.iter().all(|jar| Path::new(jar).exists()) {
        install_package(&["wrk", "libtomcat10-embed-java", "libtomcat10-java"], None)?;
    }
    let contest = Contest::new()?;
    contest.compile("memory/Server.java", &["-cp", &JARS.join(":")])?;
    let servers = contest.vms.iter().map(|(_, java)| Server::start(&contest, java)).collect::<Result<Vec<_>>>()?;
    let mut totals = [0.0; 2];
    for turn in 1..=TURNS {
        for ((server, (vm, _)), total) in servers.iter().zip(&contest.vms).zip(&mut totals) {
            let (rate, resident) = server.load(seconds.div_ceil(TURNS))?;
            println!("turn {turn}  {vm:9} {rate:7.0} requests a second {resident:5} MB");
            *total += rate;
        }
    }
    println!("Pronto has served {:.2} times as many requests", totals[0] / totals[1]);
    Ok(())
}
