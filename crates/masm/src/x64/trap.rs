//! Reads and changes the registers of a thread that a signal has interrupted.
//!
//! Each `context` is the third argument of a signal handler that is still running.

use std::ffi::{c_int, c_void};

/// # Safety
/// `context` must point to a `ucontext_t`.
unsafe fn register(context: *mut c_void, number: c_int) -> *mut usize {
    // SAFETY: The caller vouches for the context, and this only computes an address inside it.
    unsafe { (&raw mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs[number as usize]).cast() }
}

/// # Safety
/// `context` must point to a `ucontext_t`.
pub unsafe fn program_counter(context: *mut c_void) -> usize {
    // SAFETY: The caller vouches for the context.
    unsafe { *register(context, libc::REG_RIP) }
}

/// # Safety
/// `context` must point to a `ucontext_t`.
pub unsafe fn stack_pointer(context: *mut c_void) -> usize {
    // SAFETY: The caller vouches for the context.
    unsafe { *register(context, libc::REG_RSP) }
}

/// Whether the signal has broken off a system call, which then fails or is made again. Only one that waits can be.
///
/// # Safety
/// `context` must point to a `ucontext_t`.
pub unsafe fn was_waiting(context: *mut c_void) -> bool {
    const SYSCALL_LENGTH: usize = 2;
    // SAFETY: The caller vouches for the context.
    let [next, behind_call, number] =
        [libc::REG_RIP, libc::REG_RCX, libc::REG_RAX].map(|it| unsafe { *register(context, it) });
    // Just before the allocator repeats one of these, the registers can look the same.
    let is_allocators =
        [libc::SYS_brk, libc::SYS_munmap, libc::SYS_mprotect, libc::SYS_madvise].contains(&(number as i64));
    behind_call == next && number as i32 == -libc::EINTR || behind_call == next + SYSCALL_LENGTH && !is_allocators
}

/// Makes the thread go on at a stub, as if the first byte of the faulting instruction had called it.
///
/// # Safety
/// `context` must point to the `ucontext_t` of a thread that trapped in Java code.
pub unsafe fn redirect(context: *mut c_void, stub_address: usize) {
    // SAFETY: Java code keeps nothing below its stack pointer, and the kernel puts no signal frame in the red zone.
    unsafe {
        let top = stack_pointer(context) - abi::WORD;
        (top as *mut usize).write(program_counter(context) + 1);
        *register(context, libc::REG_RSP) = top;
        *register(context, libc::REG_RIP) = stub_address;
    }
}

/// Makes the thread go on at a stub, as if the faulting instruction had jumped there.
///
/// # Safety
/// As for [`redirect`].
pub unsafe fn jump(context: *mut c_void, stub_address: usize) {
    // SAFETY: The caller vouches for the context.
    unsafe { *register(context, libc::REG_RIP) = stub_address };
}

/// A byte that is no instruction, so code that is filled with it traps wherever it is entered.
pub const ILLEGAL_BYTE: u8 = 0x06;

#[inline(always)]
pub fn current_stack_pointer() -> usize {
    let pointer;
    // SAFETY: The instruction only copies a register.
    unsafe { std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}
