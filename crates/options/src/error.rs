//! How a bad option is reported.

use std::fmt;

/// A refusal to start, in HotSpot's words because scripts match them.
#[derive(Clone, Debug, PartialEq)]
pub struct OptionError {
    /// Everything to print, without the final newline.
    pub message: String,
    pub to_stdout: bool,
    /// The message starts with "Error occurred during initialization of VM". The VM then exits with
    /// status 1, where it would otherwise return an error from `JNI_CreateJavaVM`.
    pub during_initialization: bool,
}

impl OptionError {
    pub(crate) fn new(message: impl Into<String>) -> OptionError {
        OptionError { message: message.into(), to_stdout: false, during_initialization: false }
    }

    pub(crate) fn on_stdout(message: impl Into<String>) -> OptionError {
        OptionError { to_stdout: true, ..OptionError::new(message) }
    }

    pub(crate) fn in_initialization(reason: &str) -> OptionError {
        let message = format!("Error occurred during initialization of VM\n{reason}");
        OptionError { message, to_stdout: true, during_initialization: true }
    }

    /// Puts the notices in front, since they often tell where the bad option came from.
    pub(crate) fn after(mut self, notices: &[String]) -> OptionError {
        if !self.to_stdout && !notices.is_empty() {
            self.message = format!("{}\n{}", notices.join("\n"), self.message);
        }
        self
    }
}

impl fmt::Display for OptionError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for OptionError {}
