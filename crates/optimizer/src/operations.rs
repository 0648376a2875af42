//! What a node can do, and what each kind of node means for the others.

use crate::vm::Object;
use abi::optimized::{Callee, ClassId};
use classfile::Kind;
use masm::{Atomic, Boxing, LaneOp, Operation, Relation, Search, Shape, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mutability {
    Mutable,
    /// Only a store that the graph shows changes it.
    Immutable,
    /// Each load must stay where it is.
    Pinned,
}

/// A field, or with an index among the inputs, an array element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub offset: u32,
    /// Accesses with different numbers never meet.
    pub alias: u32,
    pub kind: Kind,
    pub mutability: Mutability,
}

/// A vector in memory. The inputs are an array and an index, or a base and an offset. A stored vector and a mask follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub shape: Shape,
    pub is_raw: bool,
    pub may_be_null: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Constants and virtual objects are in no block. A 32-bit number is sign-extended.
    Number(i64),
    Object(Object),
    /// An object that is never allocated. Each exit that needs it has its content.
    Virtual,
    Parameter(u16),
    /// A word of [`abi::ThreadHead::arguments`].
    Argument(u16),
    Phi,
    /// The exception, at the start of the landing for a handler of the scope with `depth` callers.
    Caught {
        depth: u16,
        handler: u16,
    },

    Compute(Operation),
    /// The third input if the relation holds between the first two, and else the fourth.
    Choose(Relation),
    /// 1 or 0.
    Test(Test),
    FloatRemainder,
    Lanes(LaneOp, Shape),
    /// Of the C function that the first input points to.
    CallLanes(Shape),
    /// All of an array that never changes.
    Payload(Shape),
    Length,
    /// A word of the input's class, at this offset.
    ClassWord(u32),
    Thread {
        is_carrier: bool,
    },

    /// Where an object is until the next safepoint.
    Address,
    Load(Access),
    /// The value is the last input.
    Store {
        access: Access,
        marks_card: bool,
    },
    /// The accesses of `Unsafe` start with a base and an offset.
    RawLoad {
        kind: Kind,
        may_be_null: bool,
    },
    /// With a `target`, it changes no more than array elements of that kind.
    RawStore {
        kind: Kind,
        may_be_null: bool,
        target: Option<Kind>,
    },
    RawUpdate {
        atomic: Atomic,
        may_be_null: bool,
    },
    LoadLanes(Transfer),
    /// With a kind, it changes no more than array elements of that kind.
    StoreLanes(Transfer, Option<Kind>),
    /// Has the arguments of `System.arraycopy`, which have been checked.
    CopyElements(Kind),
    /// The same for references, up to the first that is no instance of the class. The result is how many are left.
    CopyFitting(ClassId, Search),
    /// Whether two byte arrays have the same content.
    SameBytes,
    /// No vector stays in a register after it.
    EndVectors,
    /// No load or store moves across it. A fence tells the processor so too.
    Barrier {
        is_fence: bool,
    },
    /// An array has its length as the input. `size` is as in [`abi::ClassHead`].
    Allocate {
        class: ClassId,
        size: u32,
        is_plain: bool,
    },
    AllocateFinalizable(ClassId),
    /// `valueOf`. The inputs are a number, and the array of the boxes that are shared.
    Box(Boxing),
    /// The runtime finds the operands in the exit's state.
    AllocateDimensions,
    Lock,
    Unlock,
    Call {
        callee: Callee,
        result: Kind,
    },
    /// Takes its exit unless the test gives this answer.
    Guard(Test, bool),
    Poll,
    /// Ends the block before a loop, with the exit for checks that move there. It leaves no code.
    LoopEntry {
        hoists_checks: bool,
        hoists_ranges: bool,
    },

    /// To the first successor. Any others are landings of the call before it.
    Goto,
    /// To the first successor if the answer is yes.
    Branch(Test),
    /// An index in [`crate::ir::Graph::switches`]. The first successor is the default.
    Switch(u32),
    Return,
    /// Its successors are landings.
    Throw,
    Deoptimize,
}

/// What a node may change in memory, as far as loads can tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    Alias(u32),
    Anything,
}

impl Op {
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Number(_) | Self::Object(_))
    }

    /// The bytes of the result if that is a vector, and else 0.
    pub fn width(self) -> u8 {
        match self {
            Self::Lanes(op, _) if !op.gives_vector() => 0,
            Self::Lanes(_, shape)
            | Self::CallLanes(shape)
            | Self::Payload(shape)
            | Self::LoadLanes(Transfer { shape, .. }) => shape.bytes() as u8,
            _ => 0,
        }
    }

    /// Whether equal inputs always give the same result.
    pub fn is_function(self) -> bool {
        use Op::*;
        matches!(
            self,
            Compute(_) | Choose(_) | Test(_) | FloatRemainder | Lanes(..) | Payload(_) | Length | ClassWord(_)
        )
    }

    /// Whether it can go if nothing uses its result.
    pub fn is_removable(self) -> bool {
        use Op::*;
        self.is_function()
            || matches!(self, Parameter(_) | Argument(_) | Phi | Thread { .. } | Load(_) | LoopEntry { .. })
    }

    /// Whether no register survives it.
    pub fn is_call(self) -> bool {
        use Op::*;
        matches!(
            self,
            Call { .. } | CallLanes(_) | FloatRemainder | AllocateFinalizable(_) | AllocateDimensions | Throw
        )
    }

    /// Whether a collection can happen in it, and the code go on.
    pub fn is_safepoint(self) -> bool {
        self.is_call() && !matches!(self, Self::FloatRemainder | Self::CallLanes(_))
            || matches!(self, Self::Allocate { .. } | Self::Box(_) | Self::Lock | Self::Unlock | Self::Poll)
    }

    pub fn writes(self) -> Writes {
        use Op::*;
        match self {
            Store { access, .. } => Writes::Alias(access.alias),
            // One instruction accesses both `boolean[]` and `byte[]`.
            CopyElements(kind) | RawStore { target: Some(kind), .. } | StoreLanes(_, Some(kind)) => {
                Writes::Alias(if kind == Kind::Boolean { Kind::Byte } else { kind } as u32)
            }
            CopyFitting(..) => Writes::Alias(Kind::Reference as u32),
            RawStore { .. }
            | StoreLanes(..)
            | RawUpdate { .. }
            | Barrier { .. }
            | AllocateFinalizable(_)
            | Lock
            | Call { .. }
            | Throw => Writes::Anything,
            _ => Writes::Nothing,
        }
    }
}
