//! Loads agents, from the options or for a tool that has attached.

use crate::jvmti::events;
use runtime::locks::{Mutex, Rank};
use runtime::{Result, Thread, vm};
use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStrExt;
use sys::library::Library;

const JAVA_AGENTS: &[u8] = b"instrument";

/// The libraries to tell when the VM ends.
static LOADED: Mutex<Vec<Library>> = Mutex::new(Rank::Leaf, Vec::new());

pub struct Agent<'a> {
    /// A path, or the name of a library without `lib` and `.so`.
    pub name: &'a [u8],
    pub is_path: bool,
    pub options: Option<&'a [u8]>,
}

impl<'a> Agent<'a> {
    /// From `-javaagent`, `-agentlib`, `-agentpath` or `-Xrun`.
    fn from_option(option: &'a [u8]) -> Self {
        let split = |text: &'a [u8], separator| match text.iter().position(|&byte| byte == separator) {
            Some(index) => (&text[..index], Some(&text[index + 1..])),
            None => (text, None),
        };
        let (sort, rest) = split(option, b':');
        let (name, options) = match sort {
            b"-javaagent" => (JAVA_AGENTS, rest),
            [b'-', b'X', b'r', b'u', b'n', name @ ..] => (name, rest),
            _ => split(rest.unwrap_or_default(), b'='),
        };
        Self { name, is_path: sort == b"-agentpath", options }
    }

    fn open(&self) -> Result<Library, String> {
        vm().natives.jdk_library("java")?;
        let file = [b"lib", self.name, b".so"].concat();
        let in_jdk = || Library::open(&[vm().jdk.root.as_os_str().as_bytes(), b"/lib/", &file].concat());
        let (opened, place) = match self.is_path {
            true => (Library::open(self.name), "in absolute path"),
            false => (in_jdk().or_else(|_| Library::open(&file)), "on the library path"),
        };
        opened.map_err(|why| {
            format!("Could not find agent library {} {place}, with error: {why}", runtime::text(self.name))
        })
    }

    /// Calls the library's first function, and returns its answer.
    fn start(&self, thread: &mut Thread, function: &CStr) -> Result<i32, String> {
        let library = thread.blocking(|| self.open())?;
        let missing = || {
            format!(
                "Could not find {} function in the agent library: {}",
                function.to_string_lossy(),
                runtime::text(self.name)
            )
        };
        let function = library.symbol(function).ok_or_else(missing)?;
        // An agent may keep its options.
        let options =
            self.options.and_then(|text| CString::new(text).ok()).map_or(std::ptr::null_mut(), CString::into_raw);
        // SAFETY: JVMTI gives the function this signature.
        let function =
            unsafe { std::mem::transmute::<usize, extern "C" fn(usize, *mut c_char, usize) -> i32>(function) };
        let status = thread.scope(|thread| thread.blocking(|| function(vm().services.java_vm(), options, 0)));
        if status == 0 {
            LOADED.lock().push(library);
        }
        Ok(status)
    }

    pub fn attach(&self, thread: &mut Thread) -> Result<i32, String> {
        if vm().options.dynamic_agents == Some(false) {
            return Err(
                "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.".into(),
            );
        } else if self.name == JAVA_AGENTS {
            load_module(thread, "java.instrument").map_err(|_| crate::commands::exception_text(thread))?;
        }
        self.start(thread, c"Agent_OnAttach")
    }
}

pub(crate) fn load_module(thread: &mut Thread, name: &str) -> Result<()> {
    let (modules, name) = (thread.boot_class("jdk/internal/module/Modules")?, thread.new_string(name)?);
    thread.call_static(modules, "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;", &[name.into()]).map(drop)
}

/// Loads the agents in the options, before the class library boots.
pub fn load(thread: &mut Thread) -> Result<(), String> {
    vm().options.agents.iter().map(|option| Agent::from_option(option)).try_for_each(|agent| {
        let failure = || format!("agent library failed Agent_OnLoad: {}", runtime::text(agent.name));
        (agent.start(thread, c"Agent_OnLoad")? == 0).then_some(()).ok_or_else(failure)
    })
}

/// Starts the JMX agent of the class library, which takes its settings from `arguments` or from system properties.
pub(crate) fn start_management(thread: &mut Thread, method: &str, arguments: Option<&str>) -> Result<()> {
    load_module(thread, "jdk.management.agent")?;
    let agent = thread.boot_class("jdk/internal/agent/Agent")?;
    match arguments.map(|text| thread.new_string(text)).transpose()? {
        Some(text) => thread.call_static(agent, method, "(Ljava/lang/String;)V", &[text.into()]),
        None => thread.call_static(agent, method, "()V", &[]),
    }
    .map(drop)
}

/// Lets the agents run, now that the class library has booted.
pub fn begin(thread: &mut Thread) -> Result<()> {
    events::announce_start(thread);
    let wants_management = vm().options.properties.iter().any(|(name, _)| name.starts_with(b"com.sun.management"));
    if wants_management { start_management(thread, "startAgent", None) } else { Ok(()) }
}

pub fn end(thread: &mut Thread) {
    events::announce_death(thread);
    let libraries = std::mem::take(&mut *LOADED.lock());
    for function in libraries.iter().filter_map(|library| library.symbol(c"Agent_OnUnload")) {
        // SAFETY: JVMTI gives the function this signature.
        thread.blocking(|| unsafe {
            std::mem::transmute::<usize, extern "C" fn(usize)>(function)(vm().services.java_vm())
        });
    }
}
