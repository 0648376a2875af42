//! The spellings that the JDK's launcher options and VM options have in common.

/// Parses a size such as `512m` into bytes. It may be decimal or `0x` hexadecimal.
pub fn parse_size(text: &str) -> Option<u64> {
    let (digits, shift) = match text.as_bytes().last()?.to_ascii_lowercase() {
        b'k' => (&text[..text.len() - 1], 10),
        b'm' => (&text[..text.len() - 1], 20),
        b'g' => (&text[..text.len() - 1], 30),
        b't' => (&text[..text.len() - 1], 40),
        _ => (text, 0),
    };
    let hexadecimal = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X"));
    let (digits, radix) = hexadecimal.map_or((digits, 10), |digits| (digits, 16));
    if digits.starts_with('+') {
        return None;
    }
    u64::from_str_radix(digits, radix).ok()?.checked_mul(1 << shift)
}

/// What a file of options says, without the byte order mark that some editors write. An error tells what is wrong.
pub fn text_of_file(bytes: &[u8]) -> Result<&[u8], &'static str> {
    match bytes.contains(&0) {
        true => Err("has zero bytes, as UTF-16 does. Save it as UTF-8."),
        false => Ok(bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes)),
    }
}

/// Splits at white space outside quotes, and drops the quotes. Gives `None` if a quote is left open.
pub fn split_words(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut open_quote = None;
    for &byte in text {
        match (open_quote, byte) {
            (Some(quote), _) if quote == byte => open_quote = None,
            (None, b'"' | b'\'') => {
                open_quote = Some(byte);
                word.get_or_insert_default();
            }
            (None, b' ' | b'\t'..=b'\r') => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    open_quote.is_none().then_some(words)
}
