//! `_JAVA_LAUNCHER_DEBUG`: what the launcher does, and how long each stage takes.

use std::cell::Cell;
use std::time::Instant;

use crate::failure::print_line;
use crate::{Bytes, shown};

const VARIABLE: &str = "_JAVA_LAUNCHER_DEBUG";

pub struct Trace {
    /// When the current stage began; `None` if tracing is off.
    stage_start: Cell<Option<Instant>>,
}

impl Trace {
    pub fn begin() -> Trace {
        let trace = Trace { stage_start: Cell::new(std::env::var_os(VARIABLE).map(|_| Instant::now())) };
        trace.mark();
        trace
    }

    /// Shows the command line with its `@files` and variables expanded.
    pub fn command_line(&self, tool: Option<&str>, version: &str, arguments: &[Bytes]) {
        let (name, has_fixed_arguments) = tool.map_or(("java", "off"), |name| (name, "on"));
        self.line(|| format!("Launcher state:\n\tdebug:on\n\tjavargs:{has_fixed_arguments}\n\tprogram name:{name}"));
        self.line(|| format!("\tfullversion:{version}\nCommand line args:\nargv[0] = {name}"));
        for (index, argument) in (1..).zip(arguments) {
            self.line(|| format!("argv[{index}] = {}", shown(argument)));
        }
    }

    pub fn is_on(&self) -> bool {
        self.stage_start.get().is_some()
    }

    /// The line that opens and closes the launcher's part of the output.
    pub fn mark(&self) {
        self.line(|| format!("----{VARIABLE}----"));
    }

    pub fn line(&self, text: impl FnOnce() -> String) {
        if self.is_on() {
            print_line(text().as_bytes());
        }
    }

    pub fn list(&self, name: &str, items: &[Bytes]) {
        for (index, item) in items.iter().enumerate() {
            self.line(|| format!("    {name}[{index:2}] = '{}'", shown(item)));
        }
    }

    /// Ends a stage and begins the next.
    pub fn stage(&self, finished: &str) {
        if let Some(start) = self.stage_start.get() {
            self.line(|| format!("{} micro seconds to {finished}", start.elapsed().as_micros()));
            self.stage_start.set(Some(Instant::now()));
        }
    }
}
