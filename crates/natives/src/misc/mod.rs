//! The natives of the JDK's internal packages.

pub mod buffers;
pub mod libraries;
pub mod properties;
pub mod signal;
pub(crate) mod unsafe_access;
pub(crate) mod unsafe_memory;
pub(crate) mod vm;
