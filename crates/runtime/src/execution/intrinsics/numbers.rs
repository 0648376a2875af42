//! Leaf functions for `Math`'s transcendental functions, and for sorting.

use super::Call;
use crate::objects::raw::Primitive;
use std::ffi::CStr;
use std::sync::OnceLock;
use sys::library::Library;

/// A leaf function cannot stop for a collection. The class library splits what is longer.
const SORTED_LENGTHS: std::ops::Range<usize> = 24..1 << 18;

/// A function of the C library, which keeps to the one unit in the last place that `Math` allows.
/// It is looked up at its first call, because loading that library would slow every start.
pub(super) struct Real(&'static CStr, OnceLock<Option<usize>>);

impl Real {
    pub const fn new(name: &'static CStr) -> Self {
        Self(name, OnceLock::new())
    }

    /// Java and C disagree on some infinite arguments and on NaN, so those are declined.
    pub fn apply(&self, call: Call, count: usize) -> Option<f64> {
        let function = (*self.1.get_or_init(|| Library::open(b"libm.so.6").ok()?.symbol(self.0)))?;
        let [first, last] = [0, count - 1].map(|index| f64::from_bits(call.long(index) as u64));
        // SAFETY: each takes one or two doubles, and the convention lets a caller pass more.
        let function = unsafe { std::mem::transmute::<usize, extern "C" fn(f64, f64) -> f64>(function) };
        (first.is_finite() && last.is_finite()).then(|| function(first, last)).filter(|result| !result.is_nan())
    }
}

pub(super) fn sort<T: Primitive + Ord>(call: Call) -> Option<()> {
    let (array, range) = (call.object(1)?, call.size(3)?..call.size(4)?);
    // Sorting a copy is safe from threads that write to the array meanwhile.
    let mut copy =
        array.elements::<T>().get(range.clone()).filter(|part| SORTED_LENGTHS.contains(&part.len()))?.to_vec();
    copy.sort_unstable();
    array.set_elements(range.start, &copy);
    Some(())
}

/// The optimizer squares by multiplying, and each tier must give the same result.
pub(super) fn power(call: Call) -> Option<f64> {
    static POWER: Real = Real::new(c"pow");
    let [base, power] = [0, 1].map(|index| f64::from_bits(call.long(index) as u64));
    if power == 2.0 { Some(base * base) } else { POWER.apply(call, 2) }
}
