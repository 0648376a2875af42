//! The launcher's own errors and output. Their wording is the stock launcher's, because scripts match it.

use std::io::{Write, stderr, stdout};

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub message: String,
    pub status: i32,
}

impl Failure {
    pub fn new(reason: impl std::fmt::Display) -> Failure {
        Failure { message: format!("Error: {reason}"), status: 1 }
    }

    pub fn with_status(self, status: i32) -> Failure {
        Failure { status, ..self }
    }

    pub fn report(self) -> i32 {
        print_error(&self.message);
        self.status
    }
}

impl From<jdk::FindError> for Failure {
    fn from(error: jdk::FindError) -> Failure {
        Failure { message: error.to_string(), status: 2 }
    }
}

/// Unlike `eprintln!`, this writes once and does not panic when the stream is closed.
pub fn print_error(line: &str) {
    _ = stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn print_line(line: &[u8]) {
    _ = stdout().write_all(&[line, b"\n"].concat());
}
