//! Splits an `@file` into arguments, by the rules in the `java` manual page.

#![forbid(unsafe_code)]

use std::fs::File;
use std::io::Read;

use jdk::option_syntax::text_of_file;

use crate::failure::Failure;
use crate::{Bytes, path_of, shown};

const LARGEST_FILE: u64 = i32::MAX as u64;

pub fn read(name: &[u8]) -> Result<Vec<Bytes>, Failure> {
    let file = File::open(path_of(name)).map_err(|_| Failure::new(format!("could not open `{}'", shown(name))))?;
    let too_large = || Failure::new(format!("Argument file size should not be larger than {LARGEST_FILE}."));
    if file.metadata().is_ok_and(|status| status.len() > LARGEST_FILE) {
        return Err(too_large());
    }
    let mut text = Vec::new();
    // A device or a pipe has no size to check beforehand.
    match file.take(LARGEST_FILE + 1).read_to_end(&mut text) {
        Ok(length) if length as u64 > LARGEST_FILE => Err(too_large()),
        Ok(_) => text_of_file(&text).map(split).map_err(|fault| Failure::new(format!("{} {fault}", shown(name)))),
        Err(_) => Err(Failure::new(format!("Failed to read {}", shown(name)))),
    }
}

pub fn split(mut text: &[u8]) -> Vec<Bytes> {
    let mut arguments = Vec::new();
    let mut argument = Bytes::new();
    loop {
        text = text.trim_ascii_start();
        match read_argument(&mut text, &mut argument) {
            Ending::Separator => arguments.push(std::mem::take(&mut argument)),
            Ending::Comment => text = &text[text.iter().position(is_line_end).unwrap_or(text.len())..],
            Ending::EndOfFile => {
                arguments.extend((!argument.is_empty()).then_some(argument));
                return arguments;
            }
        }
    }
}

enum Ending {
    Separator,
    Comment,
    EndOfFile,
}

fn read_argument(text: &mut &[u8], argument: &mut Bytes) -> Ending {
    let mut open_quote = None;
    // As on stock, a comment also swallows the unquoted text that touches it.
    let mut kept = argument.len();
    while let Some(&byte) = text.split_off_first() {
        match (open_quote, byte) {
            _ if is_line_end(&byte) => return Ending::Separator,
            (None, _) if byte.is_ascii_whitespace() => return Ending::Separator,
            (None, b'#') => {
                argument.truncate(kept);
                return Ending::Comment;
            }
            (None, b'"' | b'\'') => open_quote = Some(byte),
            (Some(quote), _) if quote == byte => (open_quote, kept) = (None, argument.len()),
            (Some(_), b'\\') => match text.split_off_first() {
                Some(b'\n' | b'\r') => *text = text.trim_ascii_start(),
                Some(b'n') => argument.push(b'\n'),
                Some(b'r') => argument.push(b'\r'),
                Some(b't') => argument.push(b'\t'),
                Some(b'f') => argument.push(b'\x0C'),
                other => argument.extend(other),
            },
            _ => argument.push(byte),
        }
    }
    Ending::EndOfFile
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    #[test]
    fn skips_a_byte_order_mark_and_refuses_utf16() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(&file, bytes).unwrap();
            super::read(file.path().as_os_str().as_bytes())
        };
        assert_eq!(read(b"\xEF\xBB\xBF-ea\r\nMain"), Ok(crate::words("-ea Main")));
        assert!(read(b"\xFF\xFE-\0e\0a\0").is_err_and(|failure| failure.message.contains("UTF-16")));
    }

    #[test]
    fn follows_the_stock_rules() {
        for (text, expected) in [
            ("-cp\r\nclasses\r\n\r\nMain", &["-cp", "classes", "Main"][..]),
            ("# note\n-cp \"a b\"/c # trailing\n", &["-cp", "a b/c"]),
            ("\"x\\ty \\\n   z\" 'it\"s' \"\" end", &["x\ty z", "it\"s", "", "end"]),
            ("c:\\dir \"c:\\\\dir\" \"#\"", &["c:\\dir", "c:\\dir", "#"]),
            ("\"open quote\nnext", &["open quote", "next"]),
            ("lost#comment\nkept", &["kept"]),
            (" \n", &[]),
        ] {
            let expected: Vec<_> = expected.iter().map(|argument| argument.as_bytes()).collect();
            assert_eq!(super::split(text.as_bytes()), expected, "{text}");
        }
    }
}
