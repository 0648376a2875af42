//! The VM's options, parsed from what `JNI_CreateJavaVM` is given and from the environment.

#![forbid(unsafe_code)]

mod assertions;
mod error;
mod flag_effects;
mod flags;
mod heap;
mod log;
mod optimizer;
mod parser;
mod properties;
mod sources;

use std::path::PathBuf;

pub use assertions::Assertions;
pub use error::OptionError;
pub use log::Log;
pub use optimizer::Optimizer;

/// Parses the options of a new VM, with those of `JAVA_TOOL_OPTIONS` before and `_JAVA_OPTIONS` after them.
pub fn parse(
    arguments: &[Vec<u8>],
    ignore_unrecognized: bool,
    dialect: &jdk::Dialect,
) -> Result<VmOptions, OptionError> {
    let mut parser = parser::Parser::default();
    parser.unknown_options = dialect.unknown_options;
    match parser.parse_all(arguments, ignore_unrecognized) {
        Ok(()) => {
            parser.options.notices.retain(|notice| !parser.hides_warnings || !notice.starts_with(parser::WARNING));
            Ok(parser.options)
        }
        Err(error) => Err(error.after(&parser.options.notices)),
    }
}

/// Which classes have their bytecode verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    None,
    /// Those of every loader but the bootstrap loader.
    #[default]
    Remote,
    All,
}

#[derive(Clone, Debug)]
pub struct VmOptions {
    /// Every `-D` and the properties that other options stand for, each name once.
    pub properties: Vec<(Vec<u8>, Vec<u8>)>,
    /// What `RuntimeMXBean.getInputArguments` shows.
    pub input_arguments: Vec<Vec<u8>>,
    /// Lines for standard error, without their newlines.
    pub notices: Vec<String>,

    pub initial_heap: Option<u64>,
    pub max_heap: Option<u64>,
    pub young_size: Option<u64>,
    /// The least that is asked for. A large heap needs more.
    pub object_alignment: usize,
    pub max_metaspace: Option<u64>,
    pub max_ram: Option<u64>,
    pub max_ram_percentage: Option<f64>,
    pub min_ram_percentage: Option<f64>,
    pub initial_ram_percentage: Option<f64>,
    /// The default stack size of Java threads, in bytes.
    pub stack_size: Option<u64>,
    pub active_processors: Option<u32>,
    pub use_container_support: bool,

    /// Whether caches may be read and written.
    pub share: bool,
    pub enable_preview: bool,
    pub finalization: bool,
    pub reduce_signals: bool,
    pub verify: Verify,
    pub disable_explicit_gc: bool,
    pub exit_on_out_of_memory: bool,
    pub crash_on_out_of_memory: bool,
    pub heap_dump_on_out_of_memory: bool,
    /// The file or folder for that dump.
    pub heap_dump_path: Option<Vec<u8>>,
    /// Whether tools may attach to the process, and whether `jps` may find it.
    pub allows_attach: bool,
    pub is_listed: bool,
    /// Whether a tool that has attached may load agents. Without a choice it may, with a warning.
    pub dynamic_agents: Option<bool>,
    /// Shell commands to run at the first `OutOfMemoryError`.
    pub on_out_of_memory: Vec<Vec<u8>>,
    /// Whether the VM's own messages go to standard error.
    pub prints_to_stderr: bool,
    pub prints_flags: bool,
    pub prints_flags_as_options: bool,
    pub helpful_null_messages: bool,
    pub show_hidden_frames: bool,
    /// The most frames that a stack trace keeps; `usize::MAX` for no limit.
    pub max_stack_trace_depth: usize,
    pub log: Log,
    pub assertions: Assertions,

    pub boot_append: Vec<PathBuf>,
    /// Module names, each with the folders and jars that patch it.
    pub patch_modules: Vec<(Vec<u8>, Vec<PathBuf>)>,
    /// The `-javaagent`, `-agentlib`, `-agentpath` and `-Xrun` options as given.
    pub agents: Vec<Vec<u8>>,

    /// Collect at every Nth safepoint or allocation.
    pub collect_interval: Option<u32>,
    pub verify_heap: bool,
    pub perf_map: bool,
    pub trace_cache: bool,
    /// The file for the timeline of `--trace-startup`.
    pub startup_trace: Option<PathBuf>,
    pub optimizer: Optimizer,
}

impl VmOptions {
    pub fn has_agents(&self) -> bool {
        !self.agents.is_empty()
    }

    /// One may be a debugger, which needs other code.
    pub fn has_native_agents(&self) -> bool {
        self.agents.iter().any(|agent| !agent.starts_with(b"-javaagent:"))
    }
}

impl Default for VmOptions {
    fn default() -> VmOptions {
        VmOptions {
            properties: Vec::new(),
            input_arguments: Vec::new(),
            notices: Vec::new(),
            initial_heap: None,
            max_heap: None,
            young_size: None,
            object_alignment: 8,
            max_metaspace: None,
            max_ram: None,
            max_ram_percentage: None,
            min_ram_percentage: None,
            initial_ram_percentage: None,
            stack_size: None,
            active_processors: None,
            use_container_support: true,
            share: true,
            enable_preview: false,
            finalization: true,
            reduce_signals: false,
            verify: Verify::default(),
            disable_explicit_gc: false,
            exit_on_out_of_memory: false,
            crash_on_out_of_memory: false,
            heap_dump_on_out_of_memory: false,
            heap_dump_path: None,
            allows_attach: true,
            is_listed: true,
            dynamic_agents: None,
            on_out_of_memory: Vec::new(),
            prints_to_stderr: false,
            prints_flags: false,
            prints_flags_as_options: false,
            helpful_null_messages: true,
            show_hidden_frames: false,
            max_stack_trace_depth: 1024,
            log: Log::default(),
            assertions: Assertions::default(),
            boot_append: Vec::new(),
            patch_modules: Vec::new(),
            agents: Vec::new(),
            collect_interval: None,
            verify_heap: false,
            perf_map: false,
            trace_cache: false,
            startup_trace: None,
            optimizer: Optimizer::default(),
        }
    }
}
