//! Expands `JDK_JAVA_OPTIONS`, `@files` and a script's `#!` line, as far as the main class.

#![forbid(unsafe_code)]

use jdk::option_syntax::split_words;

use crate::command::{ends_options, takes_value};
use crate::failure::{Failure, print_error};
use crate::{Bytes, argument_file, shown};

pub const OPTIONS_VARIABLE: &str = "JDK_JAVA_OPTIONS";

pub fn for_java(arguments: Vec<Bytes>, from_variable: Option<Bytes>) -> Result<Vec<Bytes>, Failure> {
    let mut expansion = Expansion { stops_at_main: true, ..Expansion::default() };
    if let Some(options) = from_variable {
        print_error(&format!("NOTE: Picked up {OPTIONS_VARIABLE}: {}", shown(&options)));
        expansion.add_options(&options, &format!("environment variable {OPTIONS_VARIABLE}"))?;
    }
    for argument in arguments {
        // The kernel passes all of a `#!` line's options as one argument.
        if !expansion.found_main && argument.starts_with(b"--source") && argument.contains(&b' ') {
            expansion.add_options(&argument, "this context")?;
        } else {
            expansion.add(argument)?;
        }
    }
    Ok(expansion.result)
}

/// A tool's command line has no main class, so every `@file` in it is expanded.
pub fn for_tool(arguments: Vec<Bytes>) -> Result<Vec<Bytes>, Failure> {
    let mut expansion = Expansion::default();
    arguments.into_iter().try_for_each(|argument| expansion.add(argument))?;
    Ok(expansion.result)
}

#[derive(Default)]
struct Expansion {
    result: Vec<Bytes>,
    stops_at_main: bool,
    found_main: bool,
    expects_value: bool,
    files_disabled: bool,
}

impl Expansion {
    fn add(&mut self, argument: Bytes) -> Result<(), Failure> {
        match &argument[..] {
            _ if self.found_main || self.files_disabled => self.push(argument),
            [b'@', escaped @ ..] if escaped.starts_with(b"@") => self.push(escaped.to_vec()),
            [b'@', name @ ..] if !name.is_empty() => argument_file::read(name)?.into_iter().for_each(|a| self.push(a)),
            _ => self.push(argument),
        }
        Ok(())
    }

    /// Adds a string of options, which may not say what to run.
    fn add_options(&mut self, options: &[u8], place: &str) -> Result<(), Failure> {
        for word in split_words(options).ok_or_else(|| Failure::new(format!("Unmatched quote in {place}")))? {
            let start = self.result.len();
            self.add(word.clone())?;
            if let Some(option) = self.result[start..].iter().find(|option| ends_options(option)) {
                let file = if *option == word { String::new() } else { format!(" in {}", shown(&word)) };
                return Err(Failure::new(format!("Option {}{file} is not allowed in {place}", shown(option))));
            }
            if self.found_main {
                return Err(Failure::new(format!("Cannot specify main class in {place}")));
            }
        }
        Ok(())
    }

    fn push(&mut self, argument: Bytes) {
        if !self.found_main {
            let is_option = argument.starts_with(b"-");
            let is_main = if is_option { argument.starts_with(b"--module=") } else { !self.expects_value };
            self.found_main = is_main && self.stops_at_main;
            self.expects_value = takes_value(&argument) && !matches!(&argument[..], b"-m" | b"--module");
            self.files_disabled |= argument == b"--disable-@files";
        }
        self.result.push(argument);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words;

    #[test]
    fn expands_files_only_before_the_main_class() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "-Da=1 @nested").unwrap();
        let expand = |line: &str| for_java(words(&line.replace("FILE", file.path().to_str().unwrap())), None);
        assert_eq!(expand("-cp @@x @FILE @absent"), Ok(words("-cp @x -Da=1 @nested @absent")));
        assert_eq!(expand("--module=m @absent"), Ok(words("--module=m @absent")));
        assert_eq!(expand("--disable-@files -cp @absent"), Ok(words("--disable-@files -cp @absent")));
        assert_eq!(expand("-cp . @absent"), Err(Failure::new("could not open `absent'")));
        assert_eq!(expand("'--source 25 -ea' script '--source 1'"), Ok(words("--source 25 -ea script '--source 1'")));
    }

    #[test]
    fn the_variable_may_not_choose_the_program() {
        let refusal = |options: &str| for_java(Vec::new(), Some(options.into())).unwrap_err().message;
        assert_eq!(refusal("-jar a"), "Error: Option -jar is not allowed in environment variable JDK_JAVA_OPTIONS");
        assert_eq!(refusal("-p a Main"), "Error: Cannot specify main class in environment variable JDK_JAVA_OPTIONS");
    }
}
