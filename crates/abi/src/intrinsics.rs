//! Fast paths that stand in front of a method's ordinary code.
//!
//! An intrinsic runs before the prologue, without a frame. It returns, or falls through with the arguments intact.

use classfile::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// Stores every argument in [`crate::ThreadHead::arguments`], and calls this entry of [`crate::ThreadHead::leaf_functions`].
    Leaf(u16),
    /// Returns the first argument's bits.
    Identity,
    /// Returns nothing, and does nothing.
    Nothing,
    FullFence,
    GetClass,
    /// The first argument's identity hash. Falls through if it is null or has none yet.
    IdentityHash,
    /// `Class.isInstance`.
    IsInstance,
    /// Whether the first argument has the second at this offset, in a field that the collector may clear.
    RefersTo(u32),
    CurrentThread,
    CarrierThread,
    SquareRoot,
    MultiplyHigh {
        signed: bool,
    },
    LeadingZeros(Kind),
    TrailingZeros(Kind),
    /// The accesses of `Unsafe` take the receiver, an object or null, and an offset or address; then their values.
    Get(Kind),
    Put {
        kind: Kind,
        volatile: bool,
    },
    CompareAndSet(Kind),
    CompareAndExchange(Kind),
    GetAndAdd(Kind),
    GetAndSet(Kind),
}

/// What a leaf function answers, which neither collects nor throws. If it declines, the method's ordinary code runs.
#[repr(C)]
pub struct LeafResult {
    pub value: u64,
    /// 1 or 0.
    pub done: u64,
}

/// The first entries of [`crate::ThreadHead::leaf_functions`], which bytecodes need. They take two arguments.
pub const LEAF_FLOAT_REMAINDER: u16 = 0;
pub const LEAF_DOUBLE_REMAINDER: u16 = 1;

/// The whole code of a method-handle primitive: it picks a method and jumps to it with the same arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    /// The first argument is a method handle. `form` and `entry` are the offsets that lead from it to a `MemberName`,
    /// whose word at `dispatch` is a method's address.
    InvokeBasic { form: u32, entry: u32, dispatch: u32 },
    /// Argument `member` is a `MemberName`, whose word at `dispatch` is what a slot for `call` would hold.
    /// A null receiver jumps to [`crate::Helper::ThrowNullPointer`].
    LinkTo { call: CallKind, member: u16, dispatch: u32 },
    /// Takes as many bytes of the stack as the first argument says, and jumps to [`crate::Helper::Thaw`].
    Thaw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Static,
    Special,
    Virtual,
    Interface,
}
