//! The attach protocol. A tool leaves a file and sends `SIGQUIT`, and the VM then listens on a socket in `/tmp`.
//! Only the VM's own user and root are served.

use crate::agents::Agent;
use crate::commands;
use natives::management::{flags, heap_dump};
use runtime::thread::doorway::enter_unscoped;
use runtime::{Thread, vm};
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Result, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

const STACK_SIZE: usize = 2 << 20;
/// A request is a version, a command and three arguments, each ended by a zero.
const VERSION: &[u8] = b"1";
const FIELDS: usize = 5;
const LONGEST_REQUEST: u64 = 1 << 16;
const BAD_VERSION: i32 = 101;

static IS_LISTENING: AtomicBool = AtomicBool::new(false);

fn socket_path() -> String {
    format!("/tmp/.java_pid{}", std::process::id())
}

pub(crate) fn own_user() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

fn is_trusted(user: u32) -> bool {
    user == 0 || user == own_user()
}

/// Says whether a `SIGQUIT` was a tool's request to attach, and if so starts listening.
pub fn take_request() -> bool {
    let is_there = |folder| {
        std::fs::metadata(format!("{folder}/.attach_pid{}", std::process::id()))
            .is_ok_and(|file| is_trusted(file.uid()))
    };
    let is_request = vm().options.allows_attach && [".", "/tmp"].into_iter().any(is_there);
    if is_request
        && !(IS_LISTENING.load(SeqCst) && std::fs::exists(socket_path()).unwrap_or(false))
        && let Err(error) = listen()
    {
        eprintln!("Pronto VM warning: tools cannot attach: {error}");
    }
    is_request
}

fn listen() -> Result<()> {
    // Tools take the socket to be ready as soon as it has its name.
    let unready = socket_path() + ".tmp";
    _ = std::fs::remove_file(&unready);
    let listener = UnixListener::bind(&unready)?;
    std::fs::set_permissions(&unready, std::fs::Permissions::from_mode(0o600))?;
    IS_LISTENING.store(true, SeqCst);
    std::fs::rename(unready, socket_path())?;
    // A tool that misbehaves loses only its own request.
    sys::thread::spawn(
        STACK_SIZE,
        Box::new(move || listener.incoming().map_while(Result::ok).for_each(|stream| _ = serve(stream))),
    )
}

/// The process is about to end.
pub fn close() {
    if IS_LISTENING.load(SeqCst) {
        _ = std::fs::remove_file(socket_path());
    }
}

fn peer(stream: &UnixStream) -> Option<u32> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as u32);
    // SAFETY: the option has this type.
    let status = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    (status == 0).then_some(peer.uid)
}

fn serve(mut stream: UnixStream) -> Result<()> {
    let Some(record) =
        peer(&stream).filter(|&user| is_trusted(user)).and_then(|_| jni::invocation::attach_service("Attach Listener"))
    else {
        return Ok(());
    };
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    let mut fields = BufReader::new((&stream).take(LONGEST_REQUEST)).split(0);
    if fields.next().transpose()?.as_deref() != Some(VERSION) {
        return writeln!(stream, "{BAD_VERSION}");
    }
    let fields: Vec<_> = fields.take(FIELDS - 1).collect::<Result<_>>()?;
    let Ok(fields) = <[_; FIELDS - 1]>::try_from(fields) else { return Ok(()) };
    // SAFETY: the record is this thread's.
    match unsafe { enter_unscoped(record, |thread| thread.scope(|thread| perform(thread, &fields))) } {
        Ok(output) => write!(stream, "0\n{output}"),
        Err(reason) => writeln!(stream, "-1\n{reason}"),
    }
}

fn perform(thread: &mut Thread, fields: &[Vec<u8>; FIELDS - 1]) -> commands::Outcome {
    let [operation, first, second, _] = fields.each_ref().map(|field| String::from_utf8_lossy(field));
    let only_live = |option: &str| matches!(option, "-live" | "");
    match &*operation {
        "jcmd" => commands::run(thread, &first),
        "load" => {
            let agent = Agent {
                name: &fields[1],
                is_path: second == "true",
                options: Some(&fields[3][..]).filter(|it| !it.is_empty()),
            };
            Ok(agent.attach(thread).map_or_else(|reason| reason + "\n", |status| format!("return code: {status}\n")))
        }
        "threaddump" => commands::run(thread, if first.contains('l') { "Thread.print -l" } else { "Thread.print" }),
        "inspectheap" => {
            commands::run(thread, if only_live(&first) { "GC.class_histogram" } else { "GC.class_histogram -all" })
        }
        "dumpheap" => {
            Ok(heap_dump::write_and_report(thread, OsStr::from_bytes(&fields[1]).as_ref(), only_live(&second)))
        }
        "properties" => commands::properties(thread, "serializePropertiesToByteArray"),
        "agentProperties" => commands::properties(thread, "serializeAgentPropertiesToByteArray"),
        "printflag" => {
            let option = flags::as_option(&first);
            option.map(|option| option + "\n").ok_or_else(|| format!("no such flag '{first}'"))
        }
        _ => Err(format!("Operation {operation} not recognized!")),
    }
}
