//! The natives of `java.lang.reflect`.

mod array;
mod constant_pool;
mod invocation;
mod members;
