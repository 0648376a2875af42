//! The processor's own step of CRC-32C, for data that is too short to pay for a library's preparations.

use std::arch::x86_64::{_mm_crc32_u8, _mm_crc32_u64};

/// `None` if the processor has no such instruction.
#[inline]
pub fn short_crc32c(state: u32, bytes: &[u8]) -> Option<u32> {
    #[target_feature(enable = "sse4.2")]
    fn update(state: u32, bytes: &[u8]) -> u32 {
        let (words, rest) = bytes.as_chunks();
        let state = words.iter().fold(state.into(), |state, &word| _mm_crc32_u64(state, u64::from_le_bytes(word)));
        rest.iter().fold(state as u32, |state, &byte| _mm_crc32_u8(state, byte))
    }
    // SAFETY: the processor has the feature.
    is_x86_feature_detected!("sse4.2").then(|| unsafe { update(state, bytes) })
}
