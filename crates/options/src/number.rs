//! Integers as HotSpot's options spell them: decimal or `0x` hexadecimal, with an optional unit.

/// Parses a size such as `512m`, in bytes.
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

pub(crate) fn parse_signed(text: &str) -> Option<i128> {
    match text.strip_prefix('-') {
        Some(magnitude) => parse_size(magnitude).map(|value| -i128::from(value)),
        None => parse_size(text).map(i128::from),
    }
}
