//! Resolves symbolic references, and turns them into what compiled code reads.

mod dynamic;
pub mod handles;
pub mod members;
pub mod pool;
pub mod slots;
