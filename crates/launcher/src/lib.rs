//! The `java` command and the JDK's tools: turns a command line into a VM and a call of `main`, through JNI alone.

mod argument_file;
mod command;
mod expansion;
mod failure;
mod home;
mod invocation;
mod jar;
mod java;
mod main_thread;
mod splash;
mod tools;
mod trace;
mod vm_choice;
mod wildcard;

use std::env;
use std::ffi::{OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use jdk::Jdk;
use jni_sys::{JNIEnv, JavaVM, jclass, jint};

use crate::command::{Command, Query, Target};
use crate::failure::Failure;
use crate::tools::Tool;
use crate::trace::Trace;

/// The functions by which the launcher enters a VM.
#[derive(Clone, Copy)]
pub struct BuiltInVm {
    /// `JNI_CreateJavaVM`.
    pub create_java_vm: unsafe extern "system" fn(*mut *mut JavaVM, *mut *mut c_void, *mut c_void) -> jint,
    /// `JVM_FindClassFromBootLoader`.
    pub find_boot_class: unsafe extern "system" fn(*mut JNIEnv, *const c_char) -> jclass,
    /// The bytes of the main thread's stack that the VM needs for itself, on top of `-Xss`.
    pub stack_reserve: usize,
}

/// An argument as the system gave it, in whatever encoding.
type Bytes = Vec<u8>;

/// Runs a command line, program name included, and gives the exit status.
///
/// Without a built-in VM the launcher loads one from a library, which is what `pronto-altjvm` is for.
pub fn main(arguments: Vec<OsString>, built_in: Option<BuiltInVm>) -> i32 {
    launch(arguments.into_iter().map(OsString::into_vec).collect(), built_in).unwrap_or_else(Failure::report)
}

/// Whether the text of an `@file` is a valid command line. It is the fuzzer's way in.
#[doc(hidden)]
pub fn accepts_argument_file(text: &[u8]) -> bool {
    // A wildcard would list whichever folder the text names.
    !text.contains(&b'*') && Command::parse(&argument_file::split(text), None, jdk::Dialect::newest()).is_ok()
}

fn launch(mut arguments: Vec<Bytes>, built_in: Option<BuiltInVm>) -> Result<i32, Failure> {
    let trace = Trace::begin();
    if built_in.is_none()
        && let Some(handed) = vm_choice::handed_over(&arguments)?
    {
        return run(&handed.jdk, handed.tool, handed.expanded, None, &trace);
    }
    let jdk = jdk::find()?;
    home::restart_if_stale(jdk, &arguments);
    trace.stage("find the JDK");

    let run_as = if arguments.is_empty() { Bytes::new() } else { arguments.remove(0) };
    let tool = Tool::run_as(path_of(&run_as));
    if let (None, [only]) = (tool, &arguments[..])
        && let Some(request) = home::Request::parse(only)
    {
        return request.fulfil(jdk).map(|()| 0);
    }
    let expanded = match tool {
        Some(tool) => tool.java_arguments(arguments, jdk)?,
        None => expansion::for_java(arguments, variable(expansion::OPTIONS_VARIABLE))?,
    };
    run(jdk, tool, &expanded, built_in, &trace)
}

fn run(
    jdk: &Jdk,
    tool: Option<Tool>,
    arguments: &[Bytes],
    built_in: Option<BuiltInVm>,
    trace: &Trace,
) -> Result<i32, Failure> {
    // Tools get the variable as `env.class.path` instead.
    let class_path = variable("CLASSPATH").filter(|_| tool.is_none());
    trace.command_line(tool.map(|tool| tool.name), &jdk.runtime_version, arguments);
    let mut command = Command::parse(arguments, class_path, jdk.dialect)?;
    let first_own = if tool.is_some() { 1 } else { 1 + arguments.len().saturating_sub(command.arguments.len()) };
    trace.line(|| format!("\tFirst application arg index: {first_own}"));
    let library = vm_choice::choose(&mut command, jdk)?;
    trace.stage("parse the command line");
    let vm = match (built_in, library) {
        (Some(vm), None) => vm,
        (Some(_), Some(_)) => return Err(vm_choice::hand_over(jdk, tool, arguments)),
        (None, library) => vm_choice::load(library, trace)?,
    };
    command.warnings.iter().for_each(|warning| failure::print_error(warning));

    match command.query {
        Some(Query::FullVersion { to_stderr: true }) => {
            failure::print_error(&format!("openjdk full version \"{}\"", jdk.runtime_version));
        }
        Some(Query::FullVersion { to_stderr: false }) => {
            failure::print_line(format!("openjdk {}", jdk.runtime_version).as_bytes());
        }
        Some(Query::InternalVersion) if built_in.is_some() => {
            let (ours, machine) = (env!("CARGO_PKG_VERSION"), env::consts::ARCH);
            failure::print_line(
                format!("Pronto ({ours}) for linux-{machine} JRE ({})", jdk.runtime_version).as_bytes(),
            );
        }
        _ => {
            let jar = match &command.target {
                Some(Target::Jar(path)) => Some(jar::Jar::open(path_of(path))?),
                _ => None,
            };
            splash::show(&command, jar, jdk);
            let run = || invocation::run(&vm, &command, jdk, trace);
            let stack_size = main_thread::stack_size(&command) + vm.stack_reserve;
            // Only the built-in VM hears of the claim.
            let stays = built_in.is_some() && sys::thread::claim_first_stack(stack_size);
            return if stays { run() } else { main_thread::run(stack_size, run) };
        }
    }
    Ok(0)
}

fn variable(name: &str) -> Option<Bytes> {
    env::var_os(name).map(OsString::into_vec)
}

fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Bytes as they appear in a message.
fn shown(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

#[cfg(test)]
fn words(line: &str) -> Vec<Bytes> {
    jdk::option_syntax::split_words(line.as_bytes()).unwrap()
}
