//! The commands of `jcmd`, with the output formats that scripts for HotSpot expect.

use crate::agents;
use heap::Collection;
use natives::management::{flags, heap_dump, thread_dump};
use runtime::objects::{census, collection, statistics};
use runtime::thread::safepoint;
use runtime::{Class, Thread, text, vm};
use std::collections::HashMap;
use std::path::PathBuf;

pub(crate) type Outcome = Result<String, String>;
type Command = fn(&mut Thread, &[&str]) -> Outcome;

const COMMANDS: [(&str, Command); 15] = [
    ("GC.class_histogram", histogram),
    ("GC.heap_dump", dump_heap),
    ("GC.heap_info", |_, _| Ok(heap_info())),
    ("GC.run", |thread, _| {
        collection::collect(thread, Collection::Full);
        Ok(String::new())
    }),
    ("JVMTI.data_dump", |thread, _| {
        crate::jvmti::events::request_dumps(thread);
        Ok(String::new())
    }),
    ("ManagementAgent.start", |thread, settings| {
        let settings: Vec<_> =
            settings.iter().map(|setting| format!("com.sun.management.{}", setting.replace(['\'', '"'], ""))).collect();
        management(thread, "startRemoteManagementAgent", Some(&settings.join(",")))
    }),
    ("ManagementAgent.start_local", |thread, _| management(thread, "startLocalManagementAgent", None)),
    ("ManagementAgent.stop", |thread, _| management(thread, "stopRemoteManagementAgent", None)),
    ("Thread.print", |thread, options| Ok(thread_dump::describe(thread, has(options, "-l")))),
    ("VM.command_line", |_, _| {
        let [command, options, _] = natives::misc::properties::of_command().map(|(_, value)| text(&value));
        let [path, launcher] =
            ["java.class.path", "sun.java.launcher"].map(|name| vm().options.property(name.as_bytes()));
        let (path, launcher) = (text(path.unwrap_or(b"<not set>")), text(launcher.unwrap_or(b"generic")));
        Ok(format!(
            "VM Arguments:\njvm_args: {options}\njava_command: {command}\njava_class_path (initial): {path}\n\
             Launcher Type: {launcher}\n"
        ))
    }),
    ("VM.flags", |_, _| Ok(flags::as_options())),
    ("VM.system_properties", |thread, _| properties(thread, "serializePropertiesToByteArray")),
    ("VM.uptime", |_, _| Ok(format!("{:.3} s\n", (sys::time::monotonic() - vm().started).as_secs_f64()))),
    ("VM.version", |_, _| {
        let version = &vm().jdk.runtime_version;
        Ok(format!(
            "Pronto 64-Bit Server VM version {version}\nJDK {}\n",
            version.split(['+', '-']).next().unwrap_or(version)
        ))
    }),
    ("help", |_, _| {
        Ok(COMMANDS
            .iter()
            .fold("The following commands are available:\n".to_owned(), |all, (name, _)| all + name + "\n"))
    }),
];

/// Runs a command on each line. Double quotes keep a word with spaces whole.
pub(crate) fn run(thread: &mut Thread, lines: &str) -> Outcome {
    let run_line = |line: &str| {
        let parts = line.split('"').enumerate();
        let words: Vec<_> = parts
            .flat_map(|(index, part)| if index % 2 == 0 { part.split_whitespace().collect() } else { vec![part] })
            .collect();
        let Some((name, arguments)) = words.split_first() else { return Ok(String::new()) };
        let command = COMMANDS.iter().find(|(known, _)| known == name);
        command.ok_or_else(|| format!("Pronto does not support the diagnostic command {name}"))?.1(thread, arguments)
    };
    lines.lines().map(run_line).collect()
}

fn has(options: &[&str], name: &str) -> bool {
    options.iter().any(|option| matches!(option.strip_prefix(name), Some("" | "=true")))
}

/// Takes the pending exception.
pub(crate) fn exception_text(thread: &Thread) -> String {
    let exception = thread.raw(thread.take_exception());
    exception.map(|it| format!("{}: {}", it.class(), it.message().unwrap_or_default())).unwrap_or_default()
}

fn management(thread: &mut Thread, method: &str, settings: Option<&str>) -> Outcome {
    agents::start_management(thread, method, settings).map(|()| String::new()).map_err(|_| exception_text(thread))
}

pub(crate) fn properties(thread: &mut Thread, method: &str) -> Outcome {
    let bytes = thread
        .boot_class("jdk/internal/vm/VMSupport")
        .and_then(|support| thread.call_static(support, method, "()[B", &[]));
    let bytes = bytes.map_err(|_| exception_text(thread))?.object();
    Ok(thread.raw(bytes).map(|bytes| String::from_utf8_lossy(bytes.elements()).into_owned()).unwrap_or_default())
}

fn heap_info() -> String {
    let lines = ["nursery", "old space", "metadata", "code"].into_iter().zip(statistics::usage());
    lines
        .map(|(name, usage)| format!(" {name:<12} total {}K, used {}K\n", usage.committed >> 10, usage.used >> 10))
        .collect()
}

fn histogram(thread: &mut Thread, options: &[&str]) -> Outcome {
    if !has(options, "-all") {
        collection::collect(thread, Collection::Full);
    }
    let (world, mut totals) = (safepoint::stop(thread), HashMap::<u32, (&Class, usize, usize)>::new());
    census::for_each_reachable(&world, |object| {
        let (_, count, size) = totals.entry(object.class().id()).or_insert((object.class(), 0, 0));
        (*count, *size) = (*count + 1, *size + object.object().size());
    });
    let mut rows: Vec<_> = totals.into_values().collect();
    rows.sort_by_key(|&(class, _, size)| (std::cmp::Reverse(size), class.name));
    let mut table = format!(" num     #instances         #bytes  class name (module)\n{}\n", "-".repeat(55));
    for (rank, (class, count, size)) in (1..).zip(&rows) {
        let version = class.module().version().map(|version| format!("@{}", text(version))).unwrap_or_default();
        let module = class.module().name.map(|name| format!(" ({}{version})", text(name))).unwrap_or_default();
        table += &format!("{rank:>4}: {count:>13} {size:>14}  {class}{module}\n");
    }
    let (count, size) = rows.iter().fold((0, 0), |sums, row| (sums.0 + row.1, sums.1 + row.2));
    Ok(format!("{table}Total {count:>13} {size:>14}\n"))
}

fn with_process_id(path: &str) -> PathBuf {
    path.replace("%p", &std::process::id().to_string()).into()
}

fn dump_heap(thread: &mut Thread, options: &[&str]) -> Outcome {
    let path = with_process_id(
        options.iter().find(|word| !word.starts_with('-')).ok_or("The argument 'filename' is mandatory.")?,
    );
    if options.iter().any(|option| option.starts_with("-gz")) {
        return Err("Pronto does not support compressed heap dumps".into());
    } else if has(options, "-overwrite") {
        _ = std::fs::remove_file(&path);
    }
    Ok(heap_dump::write_and_report(thread, &path, !has(options, "-all")))
}

/// Serves `-XX:+HeapDumpOnOutOfMemoryError`.
pub fn dump_heap_for_shortage(thread: &mut Thread) {
    let mut path =
        with_process_id(&vm().options.heap_dump_path.as_deref().map(String::from_utf8_lossy).unwrap_or_default());
    if path.as_os_str().is_empty() || path.is_dir() {
        path.push(with_process_id("java_pid%p.hprof"));
    }
    vm().services.print(&heap_dump::write_and_report(thread, &path, false));
}
