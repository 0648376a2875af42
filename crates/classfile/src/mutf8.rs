//! Converts between modified UTF-8 and UTF-16.

/// The UTF-16 units of `bytes`. Four-byte UTF-8 is accepted too, and a stray byte stands for itself.
pub fn decode(bytes: &[u8]) -> impl Iterator<Item = u16> + Clone {
    let mut rest = bytes;
    let mut low_surrogate = None;
    std::iter::from_fn(move || {
        if let Some(unit) = low_surrogate.take() {
            return Some(unit);
        }
        let (value, length) = first_sequence(rest)?;
        rest = &rest[length..];
        let Some(supplementary) = value.checked_sub(0x1_0000) else { return Some(value as u16) };
        low_surrogate = Some(0xdc00 | (supplementary & 0x3ff) as u16);
        Some(0xd800 | (supplementary >> 10 & 0x3ff) as u16)
    })
}

/// The value and the length of the first sequence.
#[inline]
fn first_sequence(bytes: &[u8]) -> Option<(u32, usize)> {
    let length = match bytes {
        [] => return None,
        [0xc0..=0xdf, 0x80..=0xbf, ..] => 2,
        [0xe0..=0xef, 0x80..=0xbf, 0x80..=0xbf, ..] => 3,
        [0xf0..=0xf4, 0x80..=0xbf, 0x80..=0xbf, 0x80..=0xbf, ..] => 4,
        [byte, ..] => return Some((u32::from(*byte), 1)),
    };
    let lead = u32::from(bytes[0] & 0x7f >> length);
    Some((bytes[1..length].iter().fold(lead, |value, byte| value << 6 | u32::from(byte & 0x3f)), length))
}

pub fn encode(units: impl Iterator<Item = u16>, out: &mut Vec<u8>) {
    let continuation = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    out.reserve(units.size_hint().0);
    for unit in units {
        match unit {
            1..=0x7f => out.push(unit as u8),
            0 | 0x80..=0x7ff => out.extend([0xc0 | (unit >> 6) as u8, continuation(unit)]),
            _ => out.extend([0xe0 | (unit >> 12) as u8, continuation(unit >> 6), continuation(unit)]),
        }
    }
}

/// Unpaired surrogates become replacement characters.
pub fn to_string(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) => char::decode_utf16(decode(bytes)).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
    }
}

/// Whether `bytes` is well formed. Old compilers wrote overlong sequences, so those can be allowed.
pub fn is_valid(bytes: &[u8], allow_overlong: bool) -> bool {
    if bytes.iter().fold(true, |plain, byte| plain & matches!(byte, 1..=0x7f)) {
        return true;
    }
    let mut rest = bytes;
    while let Some((value, length)) = first_sequence(rest) {
        match (length, value) {
            (1, 1..=0x7f) | (2, 0 | 0x80..) | (3, 0x800..) => {}
            (2 | 3, _) if allow_overlong => {}
            _ => return false,
        }
        rest = &rest[length..];
    }
    true
}
