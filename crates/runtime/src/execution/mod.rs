//! Runs Java code: compiles it, calls it, serves its slow paths, and walks and unwinds its frames.

pub mod backtrace;
pub mod call;
pub mod compile;
pub mod debugging;
mod enter;
pub mod exception;
pub mod fault;
pub mod frames;
pub mod helpers;
pub mod intrinsics;
pub mod linkage;
pub mod native;
pub mod perf_map;
mod reference_maps;
pub mod tiers;
mod unwind;
