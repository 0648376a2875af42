//! Leaf functions that hash blocks into the state of a message digest.

use super::Call;
use crate::objects::raw::Primitive;
use crate::{Raw, known};

/// Hashes the blocks that start within so many bytes, and returns their length.
fn compress<Word: Primitive, const WORDS: usize, const BYTES: usize>(
    call: Call,
    state: Raw,
    length: usize,
    step: impl Fn(&mut [Word; WORDS], &[[u8; BYTES]]),
) -> Option<usize> {
    let blocks = call.range::<u8>(1, length.next_multiple_of(BYTES))?;
    let mut words = *state.elements().first_chunk()?;
    step(&mut words, blocks.as_chunks().0);
    state.set_elements(0, &words);
    Some(blocks.len())
}

pub(super) fn sha1(call: Call) -> Option<()> {
    compress(call, call.object(0)?.reference(known::sha1::STATE)?, 1, sha1::block_api::compress).map(drop)
}

pub(super) fn sha256(call: Call) -> Option<()> {
    compress(call, call.object(0)?.reference(known::sha256::STATE)?, 1, sha2::block_api::compress256).map(drop)
}

pub(super) fn sha512(call: Call) -> Option<()> {
    compress(call, call.object(0)?.reference(known::sha512::STATE)?, 1, sha2::block_api::compress512).map(drop)
}

/// Hashes each block that starts at or before a limit, and returns where the next one starts.
pub(super) fn many_blocks(call: Call) -> Option<i32> {
    let (digest, length) = (call.object(0)?, call.size(3)?.checked_sub(call.size(2)?)? + 1);
    let (name, state) = (digest.class().name.strip_prefix(b"sun/security/provider/")?, super::field(digest, b"state")?);
    let hashed = match name.split(|&byte| byte == b'$').next()? {
        b"MD5" => compress(call, state, length, md5::block_api::compress),
        b"SHA" => compress(call, state, length, sha1::block_api::compress),
        b"SHA2" => compress(call, state, length, sha2::block_api::compress256),
        b"SHA5" => compress(call, state, length, sha2::block_api::compress512),
        _ => None,
    };
    Some(call.int(2) + hashed? as i32)
}
