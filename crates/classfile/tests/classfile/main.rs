//! Tests of the `classfile` crate, built as one executable.

mod flow;
mod format;
mod instructions;
mod null_messages;
mod subroutines;
mod support;
mod text;
