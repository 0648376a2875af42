//! Calls C functions, and is called by them, with signatures that are known only at run time.

use super::MacroAssembler;
use super::assembler::{Address, Place, Size::S64};
use super::registers::{R10, R11, RSP, Register};
use abi::WORD;
use std::arch::naked_asm;
use std::mem::offset_of;

/// The numbers of the registers that carry integer arguments, in order.
const INTEGER_ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
const FLOAT_ARGUMENTS: u8 = 8;

/// Where the C convention puts an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CPlace {
    Integer(u8),
    Float(u8),
    /// A byte offset among the arguments on the stack.
    Stack(u32),
}

impl CPlace {
    /// The places of an integer and of a floating-point result.
    pub const RESULTS: [Self; 2] = [Self::Integer(0), Self::Float(0)];

    /// Reads the fields of the class library's `VMStorage`. The error is the number of a value that has no place,
    /// because it is meant for the VM.
    pub fn from_storage(sort: u8, index: u32) -> Result<Self, u32> {
        match sort {
            0 => Ok(Self::Integer(index as u8)),
            1 => Ok(Self::Float(index as u8)),
            3 => Ok(Self::Stack(index)),
            _ => Err(index),
        }
    }

    /// Returns a function that gives each argument in turn its place, when told whether it is floating-point.
    pub fn sequence() -> impl FnMut(bool) -> Self {
        let mut integers = INTEGER_ARGUMENTS.into_iter().map(Self::Integer);
        let mut floats = (0..FLOAT_ARGUMENTS).map(Self::Float);
        let mut stack_size = 0;
        move |is_float| {
            let register = if is_float { floats.next() } else { integers.next() };
            register.unwrap_or_else(|| {
                stack_size += WORD as u32;
                Self::Stack(stack_size - WORD as u32)
            })
        }
    }

    /// How many bytes the register takes in the class library's buffer for results.
    pub fn size_in_buffer(self) -> usize {
        if let Self::Float(_) = self { 2 * WORD } else { WORD }
    }
}

/// The arguments of a call, which its results replace.
#[repr(C)]
pub struct CCall {
    /// By register number.
    integers: [u64; 10],
    floats: [u64; FLOAT_ARGUMENTS as usize],
    stack: *mut u8,
}

/// What a [`c_entry`] calls, with its context.
pub type CHandler<T> = unsafe extern "C" fn(&T, &mut CCall);

impl CCall {
    /// A call to make, whose arguments on the stack are gathered in `stack`.
    #[inline]
    pub fn new(stack: &mut [u64]) -> Self {
        Self { integers: [0; _], floats: [0; _], stack: stack.as_mut_ptr().cast() }
    }

    /// # Safety
    /// A place on the stack is among the call's arguments.
    #[inline]
    pub unsafe fn word(&mut self, place: CPlace) -> &mut u64 {
        match place {
            CPlace::Integer(number) => &mut self.integers[usize::from(number)],
            CPlace::Float(number) => &mut self.floats[usize::from(number)],
            // SAFETY: as the caller promises. Each argument takes whole words.
            CPlace::Stack(offset) => unsafe { &mut *self.stack.add(offset as usize).cast() },
        }
    }

    /// # Safety
    /// The function takes these arguments, of which an even number of words is on the stack.
    #[unsafe(naked)]
    pub unsafe extern "C" fn call(&mut self, function: usize, stack_words: usize) {
        naked_asm!(
            ".cfi_startproc",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            ".cfi_def_cfa_register rbp",
            "push rdi",
            "push rdi",
            "mov r10, rdi",
            "mov r11, rsi",
            "mov rax, [r10 + {stack}]",
            "jmp 3f",
            "2: push qword ptr [rax + 8 * rdx]",
            "3: sub rdx, 1",
            "jae 2b",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq xmm\\n, [r10 + {floats} + 8 * \\n]",
            ".endr",
            "mov rax, [r10]",
            "mov rcx, [r10 + 8]",
            "mov rdx, [r10 + 16]",
            "mov rsi, [r10 + 48]",
            "mov rdi, [r10 + 56]",
            "mov r8, [r10 + 64]",
            "mov r9, [r10 + 72]",
            "call r11",
            "mov r10, [rbp - 8]",
            "mov [r10], rax",
            "mov [r10 + 16], rdx",
            "movq [r10 + {floats}], xmm0",
            "movq [r10 + {floats} + 8], xmm1",
            "leave",
            ".cfi_def_cfa rsp, 8",
            "ret",
            ".cfi_endproc",
            floats = const offset_of!(CCall, floats),
            stack = const offset_of!(CCall, stack),
        )
    }
}

// With the return address, it keeps the stack aligned.
const _: () = assert!(size_of::<CCall>() % 16 == WORD);

/// Gathers the arguments in a [`CCall`] for the context in `r10`, and returns its results.
#[unsafe(naked)]
unsafe extern "C" fn receive() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, {size}",
        ".cfi_adjust_cfa_offset {size}",
        "mov [rsp + 8], rcx",
        "mov [rsp + 16], rdx",
        "mov [rsp + 48], rsi",
        "mov [rsp + 56], rdi",
        "mov [rsp + 64], r8",
        "mov [rsp + 72], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq [rsp + {floats} + 8 * \\n], xmm\\n",
        ".endr",
        "lea rax, [rsp + {size} + 8]",
        "mov [rsp + {stack}], rax",
        "mov rdi, r10",
        "mov rsi, rsp",
        "call [r10]",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 16]",
        "movq xmm0, [rsp + {floats}]",
        "movq xmm1, [rsp + {floats} + 8]",
        "add rsp, {size}",
        ".cfi_adjust_cfa_offset -{size}",
        "ret",
        ".cfi_endproc",
        size = const size_of::<CCall>(),
        floats = const offset_of!(CCall, floats),
        stack = const offset_of!(CCall, stack),
    )
}

/// The code of a C function of any signature. `context` is the address of a record that starts with its [`CHandler`].
/// The code holds addresses of this process, so it must not be saved.
pub fn c_entry(context: usize) -> Vec<u8> {
    let mut masm = MacroAssembler::default();
    masm.asm.mov_immediate(R10, context as i64);
    masm.asm.mov_immediate(R11, receive as *const () as i64);
    masm.asm.jump_indirect(R11);
    masm.finish_routine()
}

/// An argument that a [`relay`] passes on.
#[derive(Clone, Copy)]
pub struct Relayed {
    pub from: CPlace,
    pub to: CPlace,
    /// Whether it has 32 bits, whose sign is extended.
    pub is_int: bool,
}

/// The code of a C function that moves its arguments, and jumps to the function whose address was among them.
/// `None` unless each goes to a register that no later one comes from.
pub fn relay(target: CPlace, arguments: &[Relayed]) -> Option<Vec<u8>> {
    let source = |place| match place {
        CPlace::Integer(number) => Some(Place::from(Register(number))),
        CPlace::Stack(offset) => Some(Address::new(RSP, (offset as usize + WORD) as i32).into()),
        CPlace::Float(_) => None,
    };
    let mut masm = MacroAssembler::default();
    masm.asm.mov(S64, R11, source(target)?);
    for (index, &Relayed { from, to, is_int }) in arguments.iter().enumerate() {
        match to {
            CPlace::Float(_) if from == to => {}
            _ if arguments[index + 1..].iter().any(|later| later.from == to) => return None,
            CPlace::Integer(number) if is_int => masm.asm.movsxd(Register(number), source(from)?),
            CPlace::Integer(number) => masm.asm.mov(S64, Register(number), source(from)?),
            _ => return None,
        }
    }
    masm.asm.jump_indirect(R11);
    Some(masm.finish_routine())
}
