//! Leaf functions for `Math`'s transcendental functions, and for sorting.

use super::Call;
use crate::objects::raw::Primitive;
use std::ffi::CStr;
use std::sync::OnceLock;
use sys::library::Library;

/// A leaf function cannot stop for a collection. The class library splits what is longer.
const SORTED_LENGTHS: std::ops::Range<usize> = 24..1 << 18;
/// So many numbers in no order are sorted by their digits. The first few triples tell whether there is an order.
const FEWEST_FOR_DIGITS: usize = 512;
const SAMPLES: usize = 64;

/// A function of the C library, which keeps to the one unit in the last place that `Math` allows.
/// It is looked up at its first call, because loading that library would slow every start.
pub(super) struct Real {
    name: &'static CStr,
    largest: f64,
    function: OnceLock<Option<usize>>,
}

/// Far beyond this, the C library is less exact near the multiples of a right angle.
pub(super) const LARGEST_ANGLE: f64 = 1e8;

impl Real {
    pub const fn new(name: &'static CStr, largest: f64) -> Self {
        Self { name, largest, function: OnceLock::new() }
    }

    /// Java and C disagree on some infinite arguments and on NaN, so those are declined.
    pub fn apply(&self, call: Call, count: usize) -> Option<f64> {
        let function = (*self.function.get_or_init(|| Library::open(b"libm.so.6").ok()?.symbol(self.name)))?;
        let [first, last] = [0, count - 1].map(|index| f64::from_bits(call.long(index) as u64));
        // SAFETY: each takes one or two doubles, and the convention lets a caller pass more.
        let function = unsafe { std::mem::transmute::<usize, extern "C" fn(f64, f64) -> f64>(function) };
        (first.abs() <= self.largest && last.is_finite())
            .then(|| function(first, last))
            .filter(|result| !result.is_nan())
    }
}

pub(super) fn sort<T: Primitive + Ord + radsort::Key>(call: Call) -> Option<()> {
    let (array, range) = (call.object(1)?, call.size(3)?..call.size(4)?);
    // Sorting a copy is safe from threads that write to the array meanwhile.
    let mut copy =
        array.elements::<T>().get(range.clone()).filter(|part| SORTED_LENGTHS.contains(&part.len()))?.to_vec();
    // A comparing sort is quick on runs, and on wide numbers.
    let turns =
        copy.chunks_exact(3).take(SAMPLES).filter(|three| (three[0] < three[1]) != (three[1] < three[2])).count();
    if size_of::<T>() == 4 && copy.len() >= FEWEST_FOR_DIGITS && turns > SAMPLES / 4 {
        radsort::sort(&mut copy);
    } else {
        copy.sort_unstable();
    }
    array.set_elements(range.start, &copy);
    Some(())
}

/// The optimizer squares by multiplying, and each tier must give the same result.
pub(super) fn power(call: Call) -> Option<f64> {
    static POWER: Real = Real::new(c"pow", f64::MAX);
    let [base, power] = [0, 1].map(|index| f64::from_bits(call.long(index) as u64));
    if power == 2.0 { Some(base * base) } else { POWER.apply(call, 2) }
}

/// Languages whose numbers are all doubles mostly divide whole ones, which the processor does much sooner.
pub(super) fn remainder(call: Call) -> Option<f64> {
    let [dividend, divisor] = [0, 1].map(|index| f64::from_bits(call.long(index) as u64));
    let whole = |real: f64| Some(real as i64).filter(|&whole| whole as f64 == real && whole.unsigned_abs() < 1 << 53);
    let rest = whole(dividend).zip(whole(divisor)).and_then(|(dividend, divisor)| dividend.checked_rem(divisor));
    Some(rest.map_or_else(|| dividend % divisor, |rest| (rest as f64).copysign(dividend)))
}
