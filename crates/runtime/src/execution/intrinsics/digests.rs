//! Leaf functions that hash blocks into the state of a message digest.

use super::Call;
use crate::known::{self, KnownField, Reference};
use crate::objects::raw::Primitive;

fn compress<Word: Primitive, const WORDS: usize, const BYTES: usize>(
    call: Call,
    state: KnownField<Reference>,
    step: impl Fn(&mut [Word; WORDS], [u8; BYTES]),
) -> Option<()> {
    let (state, block) =
        (call.object(0)?.reference(state)?, call.object(1)?.elements().get(call.size(2)?..)?.first_chunk()?);
    let mut words = *state.elements().first_chunk()?;
    step(&mut words, *block);
    state.set_elements(0, &words);
    Some(())
}

pub(super) fn sha1(call: Call) -> Option<()> {
    compress(call, known::sha1::STATE, |state, block: [u8; 64]| sha1::block_api::compress(state, &[block]))
}

pub(super) fn sha256(call: Call) -> Option<()> {
    compress(call, known::sha256::STATE, |state, block: [u8; 64]| sha2::block_api::compress256(state, &[block]))
}

pub(super) fn sha512(call: Call) -> Option<()> {
    compress(call, known::sha512::STATE, |state, block: [u8; 128]| sha2::block_api::compress512(state, &[block]))
}

/// Hashes each block that starts at or before a limit, and returns where the next one starts.
pub(super) fn many_blocks(call: Call) -> Option<i32> {
    fn run<Word: Primitive, const WORDS: usize, const BYTES: usize>(
        call: Call,
        step: impl Fn(&mut [Word; WORDS], &[[u8; BYTES]]),
    ) -> Option<i32> {
        let length = (call.size(3)?.checked_sub(call.size(2)?)? / BYTES + 1) * BYTES;
        let (state, blocks) = (super::field(call.object(0)?, b"state")?, call.range::<u8>(1, length)?.as_chunks().0);
        let mut words = *state.elements().first_chunk()?;
        step(&mut words, blocks);
        state.set_elements(0, &words);
        Some(call.int(2) + length as i32)
    }
    let name = call.object(0)?.class().name.strip_prefix(b"sun/security/provider/")?;
    match name.split(|&byte| byte == b'$').next()? {
        b"MD5" => run(call, md5::block_api::compress),
        b"SHA" => run(call, sha1::block_api::compress),
        b"SHA2" => run(call, sha2::block_api::compress256),
        b"SHA5" => run(call, sha2::block_api::compress512),
        _ => None,
    }
}
