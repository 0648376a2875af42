//! Leaf functions for ChaCha20 and Poly1305 (RFC 8439), written so that each lane of a vector has a block.
//!
//! The usual crates do not take over a hash that the class library has begun, and use AVX-512 only if a build asks.

use super::Call;
use std::array::from_fn;

const STREAM_BLOCKS: usize = 16;
const WORDS: usize = 16;

#[inline(always)]
fn quarter_round(state: &mut [u32; WORDS], [a, b, c, d]: [usize; 4]) {
    for (sum, term, mixed, turn) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
        state[sum] = state[sum].wrapping_add(state[term]);
        state[mixed] = (state[mixed] ^ state[sum]).rotate_left(turn);
    }
}

#[inline(always)]
fn double_round(state: &mut [u32; WORDS]) {
    quarter_round(state, [0, 4, 8, 12]);
    quarter_round(state, [1, 5, 9, 13]);
    quarter_round(state, [2, 6, 10, 14]);
    quarter_round(state, [3, 7, 11, 15]);
    quarter_round(state, [0, 5, 10, 15]);
    quarter_round(state, [1, 6, 11, 12]);
    quarter_round(state, [2, 7, 8, 13]);
    quarter_round(state, [3, 4, 9, 14]);
}

#[inline(always)]
fn stream_of(first: [u32; WORDS]) -> [[u32; WORDS]; STREAM_BLOCKS] {
    const COUNTER: usize = 12;
    let mut start = [[0; STREAM_BLOCKS]; WORDS];
    for word in 0..WORDS {
        start[word] = from_fn(|block| first[word].wrapping_add(if word == COUNTER { block as u32 } else { 0 }));
    }
    let mut rows = start;
    for _ in 0..10 {
        for block in 0..STREAM_BLOCKS {
            let mut state = [0; WORDS];
            state.iter_mut().zip(&rows).for_each(|(word, row)| *word = row[block]);
            double_round(&mut state);
            rows.iter_mut().zip(state).for_each(|(row, word)| row[block] = word);
        }
    }
    rows.as_flattened_mut()
        .iter_mut()
        .zip(start.as_flattened())
        .for_each(|(word, &term)| *word = word.wrapping_add(term));
    // Interleaving the two halves four times turns rows into columns.
    for _ in 0..WORDS.ilog2() {
        let before = rows;
        let (lower, upper) = before.as_flattened().split_at(WORDS * STREAM_BLOCKS / 2);
        for ((pair, &even), &odd) in rows.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(lower).zip(upper) {
            *pair = [even, odd];
        }
    }
    rows
}

/// Makes several blocks of the key stream, and returns their length. The library takes care of the counter's end.
pub(super) fn make_stream(call: Call) -> Option<i32> {
    const BYTES: usize = 4 * WORDS * STREAM_BLOCKS;
    let first = *call.object(0)?.elements::<u32>().first_chunk()?;
    // The library would lose its place if the counter wrapped around within them.
    let target =
        call.object(1).filter(|stream| stream.length() >= BYTES && first[12] < u32::MAX - STREAM_BLOCKS as u32)?;
    let stream = masm::with_widest_vectors(
        #[inline(always)]
        || stream_of(first),
    );
    target.set_elements(0, stream.map(|block| block.map(u32::to_le_bytes)).as_flattened().as_flattened());
    Some(BYTES as i32)
}

const BLOCK: usize = 16;
const LANES: usize = 16;
const LIMB_BITS: u32 = 26;
const LIMB: u64 = (1 << LIMB_BITS) - 1;

/// A number modulo 2^130 - 5, the lowest limb first. Each is at most a few bits too long.
type Residue = [u32; 5];

#[inline(always)]
fn carried(mut sums: [u64; 5]) -> Residue {
    for index in [0, 1, 2, 3, 4, 0] {
        let carry = sums[index] >> LIMB_BITS;
        sums[index] &= LIMB;
        sums[(index + 1) % 5] += if index == 4 { carry + (carry << 2) } else { carry };
    }
    [sums[0] as u32, sums[1] as u32, sums[2] as u32, sums[3] as u32, sums[4] as u32]
}

#[inline(always)]
fn product(left: Residue, right: Residue) -> Residue {
    let column = |weight: usize| {
        let factor = |index: usize| if index <= weight { right[weight - index] } else { 5 * right[weight + 5 - index] };
        let term = |index: usize| u64::from(left[index]) * u64::from(factor(index));
        term(0) + term(1) + term(2) + term(3) + term(4)
    };
    carried([column(0), column(1), column(2), column(3), column(4)])
}

/// Adds a block, with the bit that marks its end.
#[inline(always)]
fn plus(sum: Residue, block: &[u8; BLOCK]) -> Residue {
    let words = block.as_chunks().0;
    let [a, b, c, d] = [0, 1, 2, 3].map(|index| u32::from_le_bytes(words[index]));
    let limbs = [a, a >> 26 | b << 6, b >> 20 | c << 12, c >> 14 | d << 18, d >> 8 | 1 << 24];
    from_fn(|index| sum[index] + (limbs[index] & LIMB as u32))
}

#[inline(always)]
fn absorb(mut sum: Residue, key: Residue, blocks: &[[u8; BLOCK]]) -> Residue {
    let (groups, mut rest) = blocks.as_chunks::<LANES>();
    if let [whole @ .., last] = groups
        && !whole.is_empty()
    {
        // Each lane has a sum of its own, which steps over the other lanes' blocks.
        let (leap, mut rows) = ((0..LANES.ilog2()).fold(key, |power, _| product(power, power)), [[0; LANES]; 5]);
        rows.iter_mut().zip(sum).for_each(|(row, limb)| row[0] = limb);
        for group in whole {
            for (lane, block) in group.iter().enumerate() {
                let next = product(plus(from_fn(|limb| rows[limb][lane]), block), leap);
                rows.iter_mut().zip(next).for_each(|(row, limb)| row[lane] = limb);
            }
        }
        let join =
            |sum: Residue, (lane, block)| product(plus(from_fn(|limb| sum[limb] + rows[limb][lane]), block), key);
        sum = last.iter().enumerate().fold([0; 5], join);
    } else {
        rest = blocks;
    }
    rest.iter().fold(sum, |sum, block| product(plus(sum, block), key))
}

/// Takes whole blocks into the hash.
pub(super) fn authenticate(call: Call) -> Option<()> {
    // The library's limbs have signs, which adding a multiple of the modulus removes.
    let residue = |argument| {
        let limbs = call.object(argument)?.elements::<i64>().first_chunk::<5>()?;
        Some(carried(from_fn(|index| (limbs[index] + ((LIMB as i64 - if index == 0 { 4 } else { 0 }) << 8)) as u64)))
    };
    let (blocks, sum, key) = (call.range::<u8>(1, call.size(3)?)?.as_chunks().0, residue(4)?, residue(5)?);
    let sum = masm::with_widest_vectors(
        #[inline(always)]
        || absorb(sum, key, blocks),
    );
    call.object(4)?.set_elements(0, &sum.map(i64::from));
    Some(())
}
