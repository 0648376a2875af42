//! Defines and reads C-variadic functions, which stable Rust cannot do by itself.

/// Where the integer registers, and then the vector registers, end in the register save area.
const WORDS_END: u32 = 48;
const VECTORS_END: u32 = 176;

/// The state of a C `va_list`. C passes one as a pointer to this.
#[repr(C)]
#[derive(Clone)]
pub struct VaList {
    next_word: u32,
    next_vector: u32,
    stack: *const u64,
    saved_registers: *const u8,
}

impl VaList {
    /// Takes an integer or a pointer. The bits above a narrower type are undefined.
    ///
    /// # Safety
    /// The list's function must still be running, and its next argument must be of such a type.
    pub unsafe fn next_word(&mut self) -> u64 {
        let offset = (self.next_word < WORDS_END).then_some(self.next_word);
        self.next_word = (self.next_word + 8).min(WORDS_END);
        // SAFETY: The caller vouches that the argument exists.
        unsafe { self.take(offset) }
    }

    /// Takes a `double`, or a `float` that C has promoted.
    ///
    /// # Safety
    /// The list's function must still be running, and its next argument must be of such a type.
    pub unsafe fn next_double(&mut self) -> f64 {
        let offset = (self.next_vector < VECTORS_END).then_some(self.next_vector);
        self.next_vector = (self.next_vector + 16).min(VECTORS_END);
        // SAFETY: The caller vouches that the argument exists.
        f64::from_bits(unsafe { self.take(offset) })
    }

    /// Reads a saved register, or without an offset the next word on the stack.
    ///
    /// # Safety
    /// That place must hold an argument.
    unsafe fn take(&mut self, register_offset: Option<u32>) -> u64 {
        let address = match register_offset {
            Some(offset) => self.saved_registers.wrapping_add(offset as usize).cast(),
            None => {
                let next = self.stack.wrapping_add(1);
                std::mem::replace(&mut self.stack, next)
            }
        };
        // SAFETY: Both areas consist of aligned words, and the caller vouches for this one.
        unsafe { address.read() }
    }
}

/// Defines a C-variadic function with 1 to 4 fixed arguments, all integers or pointers. It calls an `extern "C"`
/// function with those and a `*mut` [`VaList`], and returns whatever that returns.
///
/// ```
/// unsafe extern "C" fn first(_count: i32, rest: *mut pronto_masm::VaList) -> u64 {
///     unsafe { (*rest).next_word() }
/// }
/// pronto_masm::variadic_function!(pub fn variadic_first, 1, first);
/// ```
#[macro_export]
macro_rules! variadic_function {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident, $fixed:literal, $target:path $(,)?) => {
        $(#[$attribute])*
        ///
        /// # Safety
        /// Only for calls through a pointer of the variadic type, with the arguments that the target expects.
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            // The register save area takes 176 bytes, and the list the 24 after it.
            ::core::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 200",
                ".cfi_adjust_cfa_offset 200",
                "mov [rsp + 8], rsi",
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                "movaps [rsp + 48], xmm0",
                "movaps [rsp + 64], xmm1",
                "movaps [rsp + 80], xmm2",
                "movaps [rsp + 96], xmm3",
                "movaps [rsp + 112], xmm4",
                "movaps [rsp + 128], xmm5",
                "movaps [rsp + 144], xmm6",
                "movaps [rsp + 160], xmm7",
                "mov dword ptr [rsp + 176], 8 * {fixed}",
                "mov dword ptr [rsp + 180], 48",
                "lea rax, [rsp + 208]",
                "mov [rsp + 184], rax",
                "mov [rsp + 192], rsp",
                ".if {fixed} == 1",
                "lea rsi, [rsp + 176]",
                ".elseif {fixed} == 2",
                "lea rdx, [rsp + 176]",
                ".elseif {fixed} == 3",
                "lea rcx, [rsp + 176]",
                ".elseif {fixed} == 4",
                "lea r8, [rsp + 176]",
                ".else",
                ".error \"a variadic function has 1 to 4 fixed arguments\"",
                ".endif",
                "call {target}",
                "add rsp, 200",
                ".cfi_adjust_cfa_offset -200",
                "ret",
                ".cfi_endproc",
                fixed = const $fixed,
                target = sym $target,
            )
        }
    };
}
