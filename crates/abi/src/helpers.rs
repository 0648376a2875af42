//! The routines that compiled code calls through its thread: shared stubs, and helpers written in Rust.

/// Defines a list whose entries index a table.
macro_rules! indexed_list {
    ($(#[$list_doc:meta])* $list:ident { $($(#[$doc:meta])* $name:ident,)* }) => {
        $(#[$list_doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum $list { $($(#[$doc])* $name,)* }

        impl $list {
            pub const ALL: &[Self] = &[$(Self::$name,)*];
            pub const COUNT: usize = Self::ALL.len();
        }
    };
}

indexed_list! {
    /// Machine-code fast paths that all compiled code shares. They build no frame, preserve the value registers, and
    /// tail-call a [`Helper`] when they cannot finish.
    Stub {
        NewInstance,
        NewArray,
        Lock,
        Unlock,
        /// Searches a class's secondary supertypes.
        IsSecondarySubtype,
        /// Finds the callee of an interface call, and jumps to it.
        FindInterfaceMethod,
        /// Turns the slot of a volatile or unresolved store into an offset or address.
        ResolveStore,
        /// Counts an object's class in a profile.
        RecordClass,
        /// Move the elements of arrays. The first runs into the second.
        CopyReferences,
        CopyBytes,
        /// Ends the call stub's frame with a jump, which the processor predicts even if newer frames have been dropped.
        LeaveCall,
    }
}

indexed_list! {
    /// Slow paths in Rust. Each finds the [`crate::Site`] of its return address; any may collect or throw.
    Helper {
        /// Resolves the site's slot, and returns its value (never negated).
        Resolve,
        /// A loop found the stack limit raised.
        Safepoint,
        /// Jumped to instead of a method's code, with a call's registers and return address: by an unresolved call,
        /// for a method without code, and by a prologue that found the stack pointer below the limit. It may replace
        /// the method and the arguments, and returns the address to jump to with them.
        EnterMethod,
        /// Operand: the slot's value, which may be 0. Returns the object.
        NewInstance,
        /// Operands: the slot's value, which may be 0, and the length. Returns the array.
        NewArray,
        /// The dimensions are the last operand-stack words of the site. Returns the array.
        NewMultiArray,
        /// Operand: the object, not null.
        Lock,
        /// Operand: the object, not null.
        Unlock,
        /// Operand: the exception, which may be null.
        Throw,
        /// Throws the pending exception.
        ThrowPending,
        /// Also entered by a trap, as if the faulting instruction's first byte had been a call.
        ThrowNullPointer,
        /// Operands: the index and the length.
        ThrowIndexOutOfBounds,
        ThrowDivisionByZero,
        /// Operand: the object. The site's slot names the class.
        ThrowClassCast,
        /// Operand: the element.
        ThrowArrayStore,
        /// Jumped to by a trap in an intrinsic that has touched a mapped file beyond its end.
        ThrowMemoryFault,
        /// Jumped to by [`crate::Linker::Thaw`]. Fills in the frames of a continuation, and goes on in the newest.
        Thaw,
        /// Returns the function of the native method whose frame this is.
        BindNative,
        /// A counter has overflowed at the start of a method or a loop. The frame may go on in better code.
        Warm,
        /// The same for a count in a profile.
        Hot,
        /// Replaces an optimized frame by baseline frames. Also entered by a trap.
        Deoptimize,
        /// Entered by the trap of a frame that has returned into wiped code.
        Wiped,
        /// The stops for a debugger. At the last, the first value register holds what a native method returns.
        StopAtEntry,
        StopAtInstruction,
        StopAtHandler,
        StopAtResult,
    }
}
