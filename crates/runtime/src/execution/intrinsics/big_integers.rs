//! Leaf functions that multiply the magnitudes of `BigInteger`s, 64 bits at a time.
//!
//! A magnitude has its highest `int` first. Limbs have their lowest first.

use super::Call;
use crate::Raw;
use smallvec::{SmallVec, smallvec};

/// A leaf function cannot stop for a collection, so it declines what would take long.
const LONGEST: usize = 2048;

type Limbs = SmallVec<[u64; 128]>;

fn limbs(array: Raw, length: usize) -> Option<Limbs> {
    let ints = array.elements::<u32>().get(..length).filter(|_| length <= LONGEST)?;
    Some(ints.rchunks(2).map(|pair| pair.iter().fold(0, |limb, &int| limb << 32 | u64::from(int))).collect())
}

fn write<'t>(array: Raw<'t>, length: usize, limbs: &[u64]) -> Option<Raw<'t>> {
    let ints = (0..length).rev().map(|index| (limbs[index / 2] >> (index % 2 * 32)) as u32);
    (length <= array.length()).then(|| array.set_elements(0, &ints.collect::<SmallVec<[_; 256]>>()))?;
    Some(array)
}

/// Adds a multiple of `terms` to as many limbs of `sum`, and returns the carry.
fn add_multiple(sum: &mut [u64], terms: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(terms).fold(0, |carry, (limb, &term)| {
        let wide = u128::from(term) * u128::from(factor) + u128::from(*limb) + u128::from(carry);
        *limb = wide as u64;
        (wide >> 64) as u64
    })
}

fn product(left: &[u64], right: &[u64]) -> Limbs {
    let mut product: Limbs = smallvec![0; left.len() + right.len()];
    for (index, &factor) in left.iter().enumerate() {
        product[index + right.len()] = add_multiple(&mut product[index..], right, factor);
    }
    product
}

pub(super) fn multiply(call: Call) -> Option<Raw> {
    let (left, right) = (call.size(1)?, call.size(3)?);
    write(call.object(4)?, left + right, &product(&limbs(call.object(0)?, left)?, &limbs(call.object(2)?, right)?))
}

pub(super) fn square(call: Call) -> Option<Raw> {
    let length = call.size(1).filter(|&length| call.size(3) == Some(2 * length))?;
    let factor = limbs(call.object(0)?, length)?;
    write(call.object(2)?, 2 * length, &product(&factor, &factor))
}

/// Montgomery's product. The second factor is argument `second`; the modulus, the length, the negated inverse of the
/// modulus's lowest limb and the target follow it.
pub(super) fn montgomery(call: Call, second: usize) -> Option<Raw> {
    let length = call.size(second + 2).filter(|length| length % 2 == 0)?;
    let [left, right, modulus] = [0, second, second + 1].map(|index| limbs(call.object(index)?, length));
    let (mut sum, modulus, inverse) = (product(&left?, &right?), modulus?, call.long(second + 3) as u64);
    let mut overflow = false;
    for index in 0..modulus.len() {
        let factor = sum[index].wrapping_mul(inverse);
        let carry = add_multiple(&mut sum[index..], &modulus, factor);
        (sum[index + modulus.len()], overflow) = sum[index + modulus.len()].carrying_add(carry, overflow);
    }
    let result = &mut sum[modulus.len()..];
    if overflow || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        result.iter_mut().zip(&modulus).for_each(|(limb, &term)| (*limb, borrow) = limb.borrowing_sub(term, borrow));
    }
    write(call.object(second + 4)?, length, result)
}
