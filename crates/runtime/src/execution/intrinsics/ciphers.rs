//! Leaf functions for the bulk work of AES in its usual modes.

use super::{Call, field};
use crate::Raw;
use aes::cipher::{Array, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit, KeyInit, StreamCipher};
use aes::{Aes128, Aes192, Aes256};
use ghash::universal_hash::UniversalHash;
use smallvec::SmallVec;

const BLOCK: usize = 16;
/// Less does not pay for expanding the key again.
const SHORTEST: usize = 2 * BLOCK;

/// The key of a mode whose cipher is AES. It is the start of the schedule for encryption.
fn key_of(mode: Raw) -> Option<SmallVec<[u8; 32]>> {
    let cipher = field(mode, b"embeddedCipher").filter(|cipher| cipher.class().name.ends_with(b"/AESCrypt"))?;
    let schedule = field(cipher, b"sessionK")?.element(0)?.elements::<u32>();
    Some(schedule[..schedule.len() / 4 - 7].iter().flat_map(|word| word.to_be_bytes()).collect())
}

macro_rules! with_aes {
    ($key:expr, |$cipher:ident| $work:expr) => {
        match $key.len() {
            16 => Aes128::new_from_slice(&$key).map(|$cipher| $work),
            24 => Aes192::new_from_slice(&$key).map(|$cipher| $work),
            _ => Aes256::new_from_slice(&$key).map(|$cipher| $work),
        }
        .ok()
    };
}

/// Copies the input of a mode's method to its output, which may overlap it, and returns the output to work on.
fn in_place<'t>(call: Call<'t>) -> Option<&'t mut [u8]> {
    let length = call.size(3).filter(|&length| length >= SHORTEST)?;
    let (input, output) = (call.range::<u8>(1, length)?.as_ptr(), call.range::<u8>(4, length)?.as_ptr().cast_mut());
    // SAFETY: both ranges were just checked.
    Some(unsafe {
        std::ptr::copy(input, output, length);
        std::slice::from_raw_parts_mut(output, length)
    })
}

fn block_in(array: Raw) -> Option<[u8; BLOCK]> {
    array.elements().try_into().ok()
}

pub(super) fn count(call: Call) -> Option<i32> {
    let mode = call.object(0)?;
    let (key, counter, stream) = (key_of(mode)?, field(mode, b"counter")?, field(mode, b"encryptedCounter")?);
    let used_at = super::offset_of(mode, b"used")?;
    let (first, spare) = (block_in(counter)?, stream.elements::<u8>().get(mode.read::<i32>(used_at) as usize..)?);
    let (head, rest) = in_place(call)?.split_at_mut(spare.len());
    head.iter_mut().zip(spare).for_each(|(byte, mask)| *byte ^= mask);
    let (whole, tail) = rest.split_at_mut(rest.len() / BLOCK * BLOCK);
    let mut last = [0; BLOCK];
    with_aes!(key, |cipher| {
        let mut stream = ctr::Ctr128BE::from_core(ctr::CtrCore::inner_iv_init(cipher, &first.into()));
        stream.apply_keystream(whole);
        stream.apply_keystream(&mut last[..tail.len().next_multiple_of(BLOCK)]);
    })?;
    tail.iter_mut().zip(last).for_each(|(byte, mask)| *byte ^= mask);
    let blocks = (whole.len() + tail.len()).div_ceil(BLOCK);
    counter.set_elements(0, &u128::from_be_bytes(first).wrapping_add(blocks as u128).to_be_bytes());
    stream.set_elements(0, &last);
    mode.write(used_at, if tail.is_empty() { BLOCK } else { tail.len() } as i32);
    Some(call.int(3))
}

pub(super) fn chain(call: Call, encrypts: bool) -> Option<i32> {
    let mode = call.object(0).filter(|_| call.int(3) % BLOCK as i32 == 0)?;
    let (key, carried) = (key_of(mode)?, field(mode, b"r")?);
    let first = block_in(carried)?.into();
    let blocks = Array::slice_as_chunks_mut(in_place(call)?).0;
    let mut last = *blocks.last()?;
    if encrypts {
        with_aes!(key, |cipher| cbc::Encryptor::inner_iv_init(cipher, &first).encrypt_blocks(blocks))?;
        last = *blocks.last()?;
    } else {
        with_aes!(key, |cipher| cbc::Decryptor::inner_iv_init(cipher, &first).decrypt_blocks(blocks))?;
    }
    carried.set_elements(0, &last[..]);
    Some(call.int(3))
}

/// The hash of AES-GCM.
pub(super) fn authenticate(call: Call) -> Option<()> {
    let joined = |array: Raw| {
        let [high, low] = array.elements::<u64>().first_chunk()?.map(u128::from);
        Some(high << 64 | low)
    };
    let (first, rest) = call.range::<u8>(0, call.size(2)? * BLOCK)?.split_first_chunk()?;
    let (state, key) = (call.object(3)?, joined(call.object(4)?)?);
    let mut hash = ghash::GHash::new(&key.to_be_bytes().into());
    // Starting from a state is the same as adding it to the first block.
    hash.update(&[(joined(state)? ^ u128::from_be_bytes(*first)).to_be_bytes().into()]);
    hash.update_padded(rest);
    let result = u128::from_be_bytes(hash.finalize().into());
    state.set_elements(0, &[(result >> 64) as u64, result as u64]);
    Some(())
}
