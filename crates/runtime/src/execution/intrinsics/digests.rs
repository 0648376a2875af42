//! Leaf functions that hash one block into the state of a message digest.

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
    compress(call, known::sha1::STATE, |state, block: [u8; 64]| sha1::compress(state, &[block.into()]))
}

pub(super) fn sha256(call: Call) -> Option<()> {
    compress(call, known::sha256::STATE, |state, block: [u8; 64]| sha2::compress256(state, &[block.into()]))
}

pub(super) fn sha512(call: Call) -> Option<()> {
    compress(call, known::sha512::STATE, |state, block: [u8; 128]| sha2::compress512(state, &[block.into()]))
}
