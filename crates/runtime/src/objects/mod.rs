//! Java objects: access, allocation, collection, strings, boxes and monitors.

pub mod allocation;
pub mod arrays;
pub mod boxes;
pub mod census;
pub mod collection;
pub mod global;
pub mod idle;
pub mod interning;
pub mod monitor;
mod ownership;
pub mod raw;
pub mod reflection;
pub mod statistics;
pub mod strings;
pub(crate) mod waiters;
