//! Reads class files and bytecode in place, without copying their contents.
//!
//! Strings are modified UTF-8 byte slices. Parsed structures hold pool indices and byte ranges, never
//! pointers, so that they can be stored next to the class's bytes and mapped anywhere.
#![forbid(unsafe_code)]

pub mod access;
mod annotations;
pub mod attribute;
mod attribute_kind;
mod class;
mod code;
pub mod descriptor;
pub mod equivalence;
mod flow;
mod format;
mod instruction;
mod kind;
pub mod mutf8;
pub mod null_message;
mod opcode;
mod parser;
mod pool;
mod reader;
mod subroutines;

pub use annotations::constants_of_annotations;
pub use attribute::{InnerClass, RecordComponent};
pub use class::{ClassAttributes, ClassFile, FieldInfo, MethodInfo, Span};
pub use code::{Code, Handler, LocalVariable};
pub use equivalence::are_equivalent;
pub use flow::FrameTypes;
pub use instruction::{Instruction, Switch, instructions};
pub use kind::Kind;
pub use opcode::{Opcode, StackEffect};
pub use parser::{ParseError, ParseOptions, parse};
pub use pool::{Constant, ConstantPool, MemberRef, tag};
pub use reader::Reader;
pub use subroutines::inline_subroutines;
