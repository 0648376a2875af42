//! Leaf functions for checksums and Base64.

use super::Call;
use base64_simd::{Base64, Out, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use crc_fast::CrcAlgorithm;

/// Java code is as quick for less.
const SHORTEST_BASE64: usize = 48;
const SHORT_CRC: usize = 256;

pub(super) fn crc32(call: Call) -> Option<i32> {
    let mut hasher = crc32fast::Hasher::new_with_initial(call.int(0) as u32);
    hasher.update(call.range(1, call.size(3)?)?);
    Some(hasher.finalize() as i32)
}

/// The class library keeps this one's state, and not its value.
pub(super) fn crc32c(call: Call) -> Option<i32> {
    let (state, bytes) = (call.int(0) as u32, call.up_to(1)?);
    let folded = || {
        let mut digest = crc_fast::Digest::new_with_init_state(CrcAlgorithm::Crc32Iscsi, state.into());
        digest.update(bytes);
        digest.get_state() as u32
    };
    Some((bytes.len() <= SHORT_CRC).then(|| masm::short_crc32c(state, bytes)).flatten().unwrap_or_else(folded) as i32)
}

pub(super) fn adler32(call: Call) -> Option<i32> {
    let mut hasher = simd_adler32::Adler32::from_checksum(call.int(0) as u32);
    hasher.write(call.range(1, call.size(3)?)?);
    Some(hasher.finish() as i32)
}

fn alphabet(call: Call) -> &'static Base64 {
    if call.int(6) != 0 { &URL_SAFE_NO_PAD } else { &STANDARD_NO_PAD }
}

pub(super) fn encode_base64(call: Call) -> Option<()> {
    let bytes = call.up_to::<u8>(1).filter(|bytes| bytes.len() >= SHORTEST_BASE64 && bytes.len() % 3 == 0)?;
    _ = alphabet(call).encode(bytes, Out::from_slice(call.target(4, bytes.len() / 3 * 4, 1)?));
    Some(())
}

/// Leaves the last group, which may be padded, and text with line breaks.
pub(super) fn decode_base64(call: Call) -> Option<i32> {
    let text = call.up_to::<u8>(1).filter(|text| text.len() >= SHORTEST_BASE64 && call.int(7) == 0)?;
    let groups = text.len() / 4 - 1;
    let decoded = alphabet(call).decode(&text[..4 * groups], Out::from_slice(call.target(4, 3 * groups, 1)?));
    Some(decoded.ok()?.len() as i32)
}
