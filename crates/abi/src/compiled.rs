//! What a compiler is told, and the data that it returns.

use crate::{Helper, Intrinsic, Recording, Stub};
use classfile::{Code, ConstantPool, Opcode};

/// A method to compile. Its bytecode has passed verification or is trusted, and holds no `jsr`.
pub struct MethodSource<'a> {
    pub pool: ConstantPool<'a>,
    /// `None` for a native method, whose code is a wrapper around its JNI function.
    pub code: Option<Code<'a>>,
    pub descriptor: &'a [u8],
    pub access: u16,
    pub intrinsic: Option<Intrinsic>,
    pub class: &'a dyn OwnClass,
    pub recording: Recording<'a>,
}

/// What a compiler may know without resolving anything: the members of the method's own class.
pub trait OwnClass {
    /// The instance field that a `Fieldref` names, if this class declares it and the access cannot fail to link.
    fn instance_field(&self, index: u16, is_store: bool) -> Option<OwnField>;
    /// Whether a method reference names an instance method of this class that nothing can override.
    /// Such a call keeps its opcode in its [`SlotKey`], sets `direct`, and is compiled like `invokespecial`.
    fn is_direct_method(&self, index: u16) -> bool;
}

#[derive(Clone, Copy)]
pub struct OwnField {
    pub offset: u32,
    pub volatile: bool,
}

/// Whether `invokevirtual` of this method is linked by the class library, which may add an argument.
pub fn takes_appendix(class: &[u8], name: &[u8]) -> bool {
    const ACCESS_MODES: [&[u8]; 4] = [b"getAnd", b"compareAnd", b"weakCompareAnd", b"set"];
    match class {
        b"java/lang/invoke/MethodHandle" => matches!(name, b"invoke" | b"invokeExact"),
        b"java/lang/invoke/VarHandle" => {
            matches!(name, b"get" | b"getVolatile" | b"getAcquire" | b"getOpaque")
                || ACCESS_MODES.iter().any(|prefix| name.starts_with(prefix))
        }
        _ => false,
    }
}

/// Position-independent code, and the tables that describe it. A compiler refills one of these for each method.
#[derive(Default)]
pub struct CompiledMethod {
    /// Entered at its first byte.
    pub code: Vec<u8>,
    /// Sorted by [`Site::offset`].
    pub sites: Vec<Site>,
    pub slots: Vec<SlotKey>,
    /// For each entry of the exception table, the offset of code that expects the exception in the result register.
    pub handlers: Vec<u32>,
    /// In profiling code, each bci at which a frame of the same method can go on, with its offset. Sorted.
    pub entries: Vec<(u16, u32)>,
}

/// A place where a frame can be inspected: a call, or an instruction that traps on null.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The offset of the return address. For a trap, that of the faulting instruction plus one.
    pub offset: u32,
    /// The instruction being executed. Locals hold what they held before it. 0 in a prologue or a native wrapper.
    pub bci: u16,
    /// How many words, from the bottom, of the operand stack before that instruction are in the frame and still live.
    pub depth: u16,
    /// The instruction's slot, or [`NO_SLOT`].
    pub slot: u16,
    /// Bit `i` is set if value register `i` holds a live reference. Always 0 for a call of a Java method.
    pub references: u16,
}

pub const NO_SLOT: u16 = u16::MAX;

/// What a slot stands for. Instructions with equal keys share a slot, except that each `invokedynamic` has its own.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotKey {
    /// The constant-pool index, or the type code of `newarray`.
    pub index: u16,
    /// `Ldc` stands for its wide forms too, and `Nop` marks the appendix that follows a call's slot.
    pub opcode: Opcode,
    /// See [`OwnClass::is_direct_method`].
    pub direct: bool,
}

/// The shared routines, as one piece of position-independent code with the offset of each.
pub struct SharedCode {
    pub code: Vec<u8>,
    pub offsets: SharedOffsets,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct SharedOffsets {
    pub stubs: [u32; Stub::COUNT],
    pub helper_stubs: [u32; Helper::COUNT],
    /// `extern "C" fn(&ThreadHead, &MethodHead) -> u64`: calls a Java method whose arguments are all in
    /// [`crate::ThreadHead::arguments`]. An exception resumes at the stub's own return address, left pending.
    pub call_stub: u32,
}
