//! `pronto --cache=...`, and the helper process, which is one of those commands.

use crate::folder::{Folder, Sort};
use crate::{builder, classes, image, sealed};
use runtime::Services;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

const USAGE: &str = "usage: pronto --cache=info           list what the cache holds
       pronto --cache=clear          empty the cache
       pronto --cache=fill ARGS...   run a program, and complete its image before returning";

/// Set for the program that `--cache=fill` runs.
const FILLING: &str = "PRONTO_CACHE_FILL";
const BUILD: &str = "--cache=build";

pub(crate) fn is_filling() -> bool {
    std::env::var_os(FILLING).is_some()
}

fn executable() -> io::Result<Command> {
    jdk::pronto_executable().map(Command::new).ok_or_else(|| io::Error::other("the pronto executable is not installed"))
}

/// A builder that gets nothing of this process's environment but the cache's own settings.
fn builder_command(folder: &Folder, mode: &str) -> io::Result<Command> {
    let mut command = executable()?;
    let kept = ["PRONTO_CACHE_LIMIT", "LOCPATH"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.args([BUILD, mode]).env_clear().envs(kept).env("PRONTO_CACHE_DIR", &folder.0).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(command)
}

/// A process that `goes_on` waits for the helper to leave its family, which takes a moment.
pub(crate) fn start_helper(folder: &Folder, goes_on: bool) -> io::Result<()> {
    let mut helper = builder_command(folder, "detached")?.process_group(0).spawn()?;
    if goes_on { helper.wait().map(drop) } else { Ok(()) }
}

/// Lets go of whatever the program's caller may be waiting on, and leaves the processors to everybody else.
fn detach() {
    // SAFETY: nothing in this process uses an inherited descriptor, and it has one thread.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        if libc::fork() > 0 {
            libc::_exit(0);
        }
        libc::setsid();
        // The kernel may share the processors out among sessions first.
        _ = std::fs::write("/proc/self/autogroup", "19");
        libc::nice(19);
        libc::sched_setscheduler(0, libc::SCHED_IDLE, &libc::sched_param { sched_priority: 0 });
    }
}

/// Runs the command line if it is a cache command, and returns the exit status.
pub fn run(arguments: &[OsString], services: &'static dyn Services) -> Option<i32> {
    let (command, rest) = (arguments.get(1)?.to_str()?.strip_prefix("--cache=")?, &arguments[2..]);
    let folder =
        || Folder::open().ok_or_else(|| io::Error::other("there is no cache folder that only its owner can write to"));
    let result = match (command, rest) {
        ("info", []) => folder().and_then(|folder| info(&folder)).map(|()| 0),
        ("clear", []) => folder()
            .and_then(|folder| folder.files().iter().try_for_each(|file| std::fs::remove_file(&file.path)))
            .map(|()| 0),
        ("fill", [_, ..]) => folder().and_then(|folder| fill(&folder, rest)),
        ("build", [mode]) => {
            (mode == "detached").then(detach);
            folder().and_then(|folder| builder::build_pending(&folder, services, mode != "detached")).map(|()| 0)
        }
        _ => Err(io::Error::other(format!("unknown cache command\n{USAGE}"))),
    };
    Some(result.unwrap_or_else(|error| {
        eprintln!("Error: {error}");
        1
    }))
}

fn info(folder: &Folder) -> io::Result<()> {
    let (files, mut out) = (folder.files(), io::stdout().lock());
    let megabytes = |size: u64| size as f64 / f64::from(1 << 20);
    let total = megabytes(files.iter().map(|file| file.metadata.len()).sum());
    writeln!(out, "{}: {total:.0} MB of at most {:.0} MB", folder.0.display(), megabytes(Folder::limit()))?;
    let name = |main: &[u8]| match main {
        [] => "no main class".to_owned(),
        _ => String::from_utf8_lossy(main).escape_debug().to_string(),
    };
    for file in &files {
        let content = match file.sort {
            Sort::Image => image::open_path(&file.path)
                .map(|(_, header)| if header.is_general { "any program".to_owned() } else { name(&header.main) }),
            Sort::Classes => sealed::open::<classes::Header>(&file.path)
                .map(|opened| format!("{}, other classes", name(&opened.header.main))),
            _ => continue,
        };
        let content = content.unwrap_or_else(|| "not usable".to_owned());
        writeln!(out, "{:7.1} MB  {content}", megabytes(file.metadata.len()))?;
    }
    Ok(())
}

/// Returns the program's exit status.
fn fill(folder: &Folder, arguments: &[OsString]) -> io::Result<i32> {
    folder.create(true)?;
    let status = executable()?.args(arguments).env(FILLING, "1").status()?;
    if !builder_command(folder, "attached")?.status()?.success() {
        eprintln!("Warning: the cache could not be completed, so this program will start without its own image");
    }
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}
