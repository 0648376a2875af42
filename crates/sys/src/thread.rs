//! Native threads and their stacks.

use std::cell::Cell;
use std::ffi::c_void;
use std::io::{Error, Result};
use std::ops::Range;

/// Starts a detached thread. Unlike the standard library's, it installs no signal stack and no handlers.
pub fn spawn(stack_size: usize, body: Box<dyn FnOnce() + Send>) -> Result<()> {
    extern "C" fn start(body: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` gave this thread the box.
        let body = unsafe { Box::from_raw(body.cast::<Box<dyn FnOnce() + Send>>()) };
        body();
        std::ptr::null_mut()
    }
    let body = Box::into_raw(Box::new(body));
    // SAFETY: the attributes are initialized before use, and the box is freed here only if no thread took it.
    unsafe {
        let (mut attributes, mut id) = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        libc::pthread_attr_setstacksize(&mut attributes, stack_size.next_multiple_of(crate::memory::PAGE));
        let status = libc::pthread_create(&mut id, &attributes, start, body.cast());
        libc::pthread_attr_destroy(&mut attributes);
        if status != 0 {
            drop(Box::from_raw(body));
            return Err(Error::from_raw_os_error(status));
        }
    }
    Ok(())
}

thread_local!(static CLAIMED: Cell<Option<(usize, usize)>> = const { Cell::new(None) });

/// Lets the process's first thread, which is the caller, count as one with a stack of this size, if it may grow so far.
pub fn claim_first_stack(size: usize) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it fills plain data.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    // The arguments may take a quarter. Under `ulimit -v`, growing can fail at any time.
    let fits = size as u64 <= limit.rlim_cur / 2 && crate::limits::address_space().is_none();
    let top = &raw const limit as usize;
    CLAIMED.set(fits.then(|| (top - size, top)));
    fits
}

pub fn has_claimed_first_stack() -> bool {
    CLAIMED.get().is_some()
}

/// The usable addresses of the calling thread's stack.
pub fn stack() -> Range<usize> {
    if let Some((low, high)) = CLAIMED.get() {
        return low..high;
    }
    // SAFETY: `pthread_getattr_np` initializes the attributes that the other calls read.
    unsafe {
        let (mut attributes, mut low, mut size) = std::mem::zeroed();
        libc::pthread_getattr_np(libc::pthread_self(), &mut attributes);
        libc::pthread_attr_getstack(&attributes, &mut low, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
        low as usize..low as usize + size
    }
}

/// Names the calling thread for tools like `top`, which see 15 bytes. The first thread's name is the process's, and stays.
pub fn set_name(name: &str) {
    if id() as u32 == std::process::id() {
        return;
    }
    let mut terminated = [0; 16];
    let kept = name.floor_char_boundary(15);
    terminated[..kept].copy_from_slice(&name.as_bytes()[..kept]);
    // SAFETY: the buffer has the 16 bytes that the kernel reads.
    unsafe { libc::prctl(libc::PR_SET_NAME, terminated.as_ptr()) };
}

/// The kernel's id for the calling thread.
pub fn id() -> i32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() }
}

/// Lets another thread get on, for longer the more attempts have failed.
pub fn back_off(attempt: u32) {
    match attempt {
        ..200 => std::hint::spin_loop(),
        200..400 => std::thread::yield_now(),
        _ => std::thread::sleep(std::time::Duration::from_micros(50)),
    }
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: the call takes no pointer.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Says whether [`fence_all`] will work. With several threads, this takes many milliseconds.
pub fn prepare_fences() -> bool {
    membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
}

/// Has the effect of a full fence in each thread of the process.
pub fn fence_all() {
    // The kernel may be short of memory for a moment.
    let has_worked = (400..2000).any(|attempt| {
        membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) || {
            back_off(attempt);
            prepare_fences();
            false
        }
    });
    assert!(has_worked, "the system has ceased to allow `membarrier`");
}
