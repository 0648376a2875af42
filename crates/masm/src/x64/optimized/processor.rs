//! Says which of the processor's newer instructions may be used.

use crate::WIDEST_VECTOR;
use std::arch::is_x86_feature_detected as has;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

static AVX_LIMIT: AtomicU8 = AtomicU8::new(u8::MAX);

/// Treats the processor as one without AVX-512 below 3, and without AVX2 below 2. No code has been made yet.
pub fn limit_avx(level: u8) {
    AVX_LIMIT.store(level, Relaxed);
}

/// A bit for each of the processor's features that optimized code may use.
pub fn features() -> u32 {
    u32::from(has_extensions()) | u32::from(has_avx512()) << 1
}

/// Whether the processor has the instructions that some operations need.
pub fn has_extensions() -> bool {
    AVX_LIMIT.load(Relaxed) >= 2
        && has!("popcnt")
        && has!("lzcnt")
        && has!("bmi1")
        && has!("bmi2")
        && has!("avx2")
        && has!("fma")
}

/// Whether the processor has AVX-512 in the form that it has had since it ceased to slow the clock.
pub fn has_avx512() -> bool {
    AVX_LIMIT.load(Relaxed) >= 3
        && has!("avx512bw")
        && has!("avx512dq")
        && has!("avx512vl")
        && has!("avx512vbmi")
        && has!("avx512vbmi2")
        && has!("avx512bitalg")
}

/// The bytes of this processor's widest vector, or 0 if optimized code uses none.
pub fn vector_size() -> usize {
    match (has_extensions(), has_avx512()) {
        (false, _) => 0,
        (true, false) => 32,
        (true, true) => WIDEST_VECTOR,
    }
}

/// The features that go with [`vector_size`], as the class library names them.
pub fn vector_features() -> &'static str {
    match vector_size() {
        0 => "",
        WIDEST_VECTOR => "avx, avx2, avx512f, avx512dq",
        _ => "avx, avx2",
    }
}

/// Runs Rust code that has been compiled for this processor's vectors. That holds for what is inlined into `work`.
#[inline]
pub fn with_widest_vectors<R>(work: impl FnOnce() -> R) -> R {
    #[target_feature(enable = "avx512bw,avx512dq,avx512vl")]
    fn newer<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    #[target_feature(enable = "avx2")]
    fn older<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    match vector_size() {
        0 => work(),
        // SAFETY: the processor has these features.
        WIDEST_VECTOR => unsafe { newer(work) },
        // SAFETY: as above.
        _ => unsafe { older(work) },
    }
}
