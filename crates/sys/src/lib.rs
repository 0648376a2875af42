//! The operating system's services: mappings, futexes, signals, libraries, threads and resource limits.

pub mod alarm;
pub mod futex;
pub mod library;
pub mod limits;
pub mod memory;
pub mod signal;
pub mod thread;
pub mod time;
