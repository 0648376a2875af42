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
    let ((odd, pairs), mut limbs): (_, Limbs) = (ints.as_rchunks::<2>(), smallvec![0; length.div_ceil(2)]);
    limbs
        .iter_mut()
        .zip(pairs.iter().rev())
        .for_each(|(limb, &[high, low])| *limb = u64::from(high) << 32 | u64::from(low));
    odd.iter().for_each(|&top| limbs[length / 2] = top.into());
    Some(limbs)
}

fn write<'t>(array: Raw<'t>, length: usize, limbs: &[u64]) -> Option<Raw<'t>> {
    let mut ints: SmallVec<[u32; 256]> = smallvec![0; length];
    let (odd, pairs) = ints.as_rchunks_mut::<2>();
    pairs.iter_mut().rev().zip(limbs).for_each(|(pair, &limb)| *pair = [(limb >> 32) as u32, limb as u32]);
    odd.iter_mut().for_each(|top| *top = limbs[length / 2] as u32);
    (length <= array.length()).then(|| array.set_elements(0, &ints))?;
    Some(array)
}

/// The sum of the products that have one weight. Unlike a row of them, it needs no store for each.
#[derive(Default)]
struct Column {
    low: u128,
    high: u64,
}

impl Column {
    #[inline]
    fn add(&mut self, term: u128) {
        let carry;
        (self.low, carry) = self.low.overflowing_add(term);
        self.high += u64::from(carry);
    }

    /// Multiplies the first of one with the last of the other, and so on.
    #[inline]
    fn add_products(&mut self, rising: &[u64], falling: &[u64]) {
        rising
            .iter()
            .zip(falling.iter().rev())
            .for_each(|(&one, &other)| self.add(u128::from(one) * u128::from(other)));
    }

    /// Adds the column of a product that has this weight. In a square, most terms come twice.
    #[inline]
    fn add_column(&mut self, weight: usize, left: &[u64], right: &[u64]) {
        let (rising, falling) =
            (&left[(weight + 1).saturating_sub(right.len())..], &right[..right.len().min(weight + 1)]);
        if !std::ptr::eq(left, right) {
            return self.add_products(rising, falling);
        }
        let (mut half, first) = (Self::default(), left.len() - rising.len());
        half.add_products(&rising[..weight.div_ceil(2).saturating_sub(first)], falling);
        self.high += 2 * half.high;
        let middle =
            left.get(weight / 2).filter(|_| weight.is_multiple_of(2)).map_or(0, |&limb| u128::from(limb).pow(2));
        [half.low, half.low, middle].into_iter().for_each(|term| self.add(term));
    }

    /// Gives up the lowest limb, and carries the rest to the next column.
    #[inline]
    fn finish(&mut self) -> u64 {
        let limb = self.low as u64;
        *self = Self { low: self.low >> 64 | u128::from(self.high) << 64, high: 0 };
        limb
    }
}

fn product(left: &[u64], right: &[u64]) -> Limbs {
    let (mut column, mut product): (_, Limbs) = (Column::default(), smallvec![0; left.len() + right.len()]);
    for (weight, limb) in product.iter_mut().enumerate() {
        column.add_column(weight, left, right);
        *limb = column.finish();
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
    let (left, modulus) = (limbs(call.object(0)?, length)?, limbs(call.object(second + 1)?, length)?);
    let mut sum =
        if second == 0 { product(&left, &left) } else { product(&left, &limbs(call.object(second)?, length)?) };
    let (modulus, inverse, mut column) = (&modulus[..], call.long(second + 3) as u64, Column::default());
    // The lower half turns into the multiple of the modulus that makes it 0.
    let (factor, result) = sum.split_at_mut(modulus.len());
    for weight in 0..modulus.len() {
        column.add(factor[weight].into());
        column.add_products(&factor[..weight], &modulus[..=weight]);
        factor[weight] = (column.low as u64).wrapping_mul(inverse);
        column.add_products(&factor[weight..], &modulus[..1]);
        column.finish();
    }
    for (index, limb) in result.iter_mut().enumerate() {
        column.add((*limb).into());
        column.add_products(&factor[index + 1..], modulus);
        *limb = column.finish();
    }
    if column.low != 0 || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        result.iter_mut().zip(modulus).for_each(|(limb, &term)| (*limb, borrow) = limb.borrowing_sub(term, borrow));
    }
    write(call.object(second + 4)?, length, result)
}
