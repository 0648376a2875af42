//! Lists the functions that a start runs, for the linker to put side by side. Scattered, they cost forty page faults.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::contest::{Contest, printed};
use crate::workspace::{root, run};

const STARTS: [&str; 3] = ["-version", "-jar app.jar", "-Xmx1g -Da=b -cp app.jar Streams"];

pub fn write_list() -> Result<()> {
    let contest = Contest::new()?;
    ["Hello", "Streams"].iter().try_for_each(|class| contest.compile(&format!("start/{class}.java"), &[]))?;
    run(contest.command("sh").args(["-c", "\"$PRONTO_JDK/bin/jar\" cfe app.jar Hello *.class"]))?;
    let java = printed(contest.command(&contest.vms[0].1).arg("--home"))?.trim().to_owned() + "/bin/java";

    let symbols = printed(Command::new("nm").args(["--defined-only", "--print-size"]).arg(&java))?;
    let functions: BTreeMap<_, _> = symbols.lines().filter_map(function).collect();
    let mut patterns = BTreeSet::new();
    for arguments in STARTS {
        printed(contest.command(&java).arg("--cache=fill").args(arguments.split(' ')))?;
        for offset in executed(contest.command(&java).args(arguments.split(' ')))? {
            let found = functions.range(..=offset).next_back().filter(|(start, (size, _))| offset < *start + size);
            patterns.extend(found.map(|(_, (_, name))| pattern(name) + "\n"));
        }
    }
    Ok(fs::write(root().join("crates/pronto/start-functions.txt"), String::from_iter(patterns))?)
}

/// Its offset, size and name, from a line that `nm` has printed.
fn function(line: &str) -> Option<(u64, (u64, &str))> {
    let [start, size, "t" | "T", name] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some((u64::from_str_radix(start, 16).ok()?, (u64::from_str_radix(size, 16).ok()?, name)))
}

/// Drops the hash and the suffix, which differ from build to build.
fn pattern(name: &str) -> String {
    let name = name.split(".llvm.").next().unwrap_or(name);
    name.rsplit_once("17h").filter(|_| name.starts_with("_ZN")).map_or(name.into(), |(path, _)| format!("{path}17h"))
}

/// Steps through the first thread, and gives the offset of each instruction from the executable's start.
fn executed(command: &mut Command) -> Result<BTreeSet<u64>> {
    // SAFETY: the child makes one system call.
    unsafe { command.pre_exec(|| Ok(_ = libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0))) };
    let id = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.id() as i32;
    let address = |text: &str| u64::from_str_radix(text.trim().trim_start_matches("0x"), 16);
    let base = address(fs::read_to_string(format!("/proc/{id}/maps"))?.split('-').next().context("no mappings")?)?;
    let (position, mut offsets, mut status) = (File::open(format!("/proc/{id}/syscall"))?, BTreeSet::new(), 0);
    // SAFETY: the process is this one's child.
    while unsafe { libc::waitpid(id, &mut status, 0) } == id && libc::WIFSTOPPED(status) {
        let mut line = [0; 256];
        let length = position.read_at(&mut line, 0)?;
        let counter = std::str::from_utf8(&line[..length])?.rsplit(' ').next().context("no position")?;
        offsets.insert(address(counter)?.wrapping_sub(base));
        // Other signals are dropped, so that the slow run starts no more threads than a quick one.
        let signal = if libc::WSTOPSIG(status) == libc::SIGSEGV { libc::SIGSEGV } else { 0 };
        // SAFETY: the child has stopped.
        unsafe { libc::ptrace(libc::PTRACE_SINGLESTEP, id, 0, signal) };
    }
    Ok(offsets)
}
