//! Gathers options from the environment and from the files that options name.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use jdk::option_syntax::{split_words, text_of_file};

use crate::OptionError;

const OPTIONS_FILE: &[u8] = b"-XX:VMOptionsFile=";

fn words_of(text: &[u8], source: &str) -> Result<Vec<Vec<u8>>, OptionError> {
    split_words(text).ok_or_else(|| OptionError::new(format!("Unmatched quote in {source}")))
}

pub(crate) fn from_variable(name: &str, notices: &mut Vec<String>) -> Result<Vec<Vec<u8>>, OptionError> {
    let Some(value) = std::env::var_os(name) else { return Ok(Vec::new()) };
    notices.push(format!("Picked up {name}: {}", value.display()));
    with_options_file(&words_of(&value.into_vec(), name)?, &format!("env_var='{name}'"))
}

/// Replaces a `-XX:VMOptionsFile` with the options in its file.
pub(crate) fn with_options_file(options: &[Vec<u8>], source: &str) -> Result<Vec<Vec<u8>>, OptionError> {
    let mut expanded = Vec::with_capacity(options.len());
    let mut earlier_file = None;
    for option in options {
        let Some(path) = option.strip_prefix(OPTIONS_FILE).map(OsStr::from_bytes) else {
            expanded.push(option.clone());
            continue;
        };
        if let Some(earlier) = earlier_file.replace(option) {
            return Err(OptionError::new(format!(
                "The option '{}' is already specified in the Java Virtual Machine options from '{source}' \
                 so the specification of '{}' is an error.",
                String::from_utf8_lossy(earlier),
                String::from_utf8_lossy(option),
            )));
        }
        expanded.extend(read_options_file(path)?);
    }
    Ok(expanded)
}

fn read_text(path: &OsStr, missing: String) -> Result<Vec<u8>, OptionError> {
    let bytes = std::fs::read(path).map_err(|_| OptionError::new(missing))?;
    text_of_file(&bytes).map(Vec::from).map_err(|fault| OptionError::new(format!("{} {fault}", path.display())))
}

fn read_options_file(path: &OsStr) -> Result<Vec<Vec<u8>>, OptionError> {
    let name = path.to_string_lossy();
    let text = read_text(path, format!("Could not open options file '{name}'"))?;
    let options = words_of(&text, &name)?;
    if options.iter().any(|option| option.starts_with(OPTIONS_FILE)) {
        return Err(OptionError::new(format!(
            "A VM options file may not refer to a VM options file. \
             Specification of '-XX:VMOptionsFile=<file-name>' in the options file '{name}' is an error."
        )));
    }
    Ok(options)
}

/// The flags in a `-XX:Flags` file, which has comment lines and leaves out each flag's `-XX:`.
pub(crate) fn read_flags_file(path: &[u8]) -> Result<Vec<Vec<u8>>, OptionError> {
    let name = String::from_utf8_lossy(path);
    let text = read_text(OsStr::from_bytes(path), format!("Could not open settings file {name}"))?;
    let mut flags = Vec::new();
    for line in text.split(|&byte| byte == b'\n') {
        let comment = (0..line.len()).find(|&at| line[at] == b'#' && (at == 0 || line[at - 1].is_ascii_whitespace()));
        flags.extend(words_of(&line[..comment.unwrap_or(line.len())], &name)?);
    }
    Ok(flags)
}
