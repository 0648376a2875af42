//! The parts of `Unsafe` and `ScopedMemoryAccess` that work on ranges of memory.

use entry_macro::jvm_entry;
use runtime::class::MethodFlags;
use runtime::execution::fault::guarding_mapped_memory;
use runtime::execution::frames::Frames;
use runtime::thread::doorway::{Env, Handle};
use runtime::thread::safepoint;
use runtime::{Local, Raw, Result, Thread, errors};
use std::ffi::c_void;

bindings! {
    b"jdk/internal/misc/Unsafe" {
        b"allocateMemory0" => allocate,
        b"reallocateMemory0" => reallocate,
        b"freeMemory0" => free,
        b"setMemory0" => fill,
        b"copyMemory0" => copy,
        b"copySwapMemory0" => copy_swapped,
    }
    b"jdk/internal/misc/ScopedMemoryAccess" {
        b"registerNatives" => crate::nothing,
        b"closeScope0" => close_scope,
    }
}

extern "C" fn allocate(_: Env, _: Handle, size: usize) -> *mut c_void {
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc(size) }
}

unsafe extern "C" fn reallocate(_: Env, _: Handle, memory: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: Java code that uses `Unsafe` answers for its addresses, here and below.
    unsafe { libc::realloc(memory, size) }
}

unsafe extern "C" fn free(_: Env, _: Handle, memory: *mut c_void) {
    // SAFETY: as above.
    unsafe { libc::free(memory) }
}

fn address(thread: &Thread, base: Option<Local>, offset: usize) -> *mut u8 {
    (thread.raw(base).map_or(0, Raw::address) + offset) as *mut u8
}

fn guarded(thread: &mut Thread, access: impl FnOnce()) -> Result<()> {
    let fault = || thread.throw(errors::INTERNAL, "a fault occurred in an unsafe memory access operation");
    guarding_mapped_memory(access).then_some(()).ok_or_else(fault)
}

#[jvm_entry]
fn fill<'s>(
    thread: &mut Thread,
    _: Handle,
    base: Option<Local<'s>>,
    offset: usize,
    size: usize,
    value: u8,
) -> Result<()> {
    let start = address(thread, base, offset);
    // SAFETY: as above.
    guarded(thread, || unsafe { start.write_bytes(value, size) })
}

#[jvm_entry]
fn copy<'s>(
    thread: &mut Thread,
    _: Handle,
    source: Option<Local<'s>>,
    from: usize,
    target: Option<Local<'s>>,
    to: usize,
    size: usize,
) -> Result<()> {
    let (source, target) = (address(thread, source, from), address(thread, target, to));
    // SAFETY: as above.
    guarded(thread, || unsafe { std::ptr::copy(source, target, size) })
}

#[jvm_entry]
fn copy_swapped<'s>(
    thread: &mut Thread,
    _: Handle,
    source: Option<Local<'s>>,
    from: usize,
    target: Option<Local<'s>>,
    to: usize,
    size: usize,
    element_size: usize,
) -> Result<()> {
    fn reverse<const SIZE: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|element| element.reverse());
    }
    let (source, target) = (address(thread, source, from), address(thread, target, to));
    // SAFETY: as above.
    guarded(thread, || unsafe {
        std::ptr::copy(source, target, size);
        [reverse::<2>, reverse::<4>, reverse::<8>][element_size.ilog2() as usize - 1](std::slice::from_raw_parts_mut(
            target, size,
        ));
    })
}

/// The session is marked as closed already, so it is enough to outwait the accesses that have passed their check.
#[jvm_entry]
fn close_scope<'s>(thread: &mut Thread, _: Handle, session: Local<'s>) -> bool {
    loop {
        let world = safepoint::stop(thread);
        let mut accesses = world
            .threads()
            .iter()
            .flat_map(|other| Frames::of(other))
            .filter(|frame| frame.method().is(MethodFlags::SCOPED));
        if !accesses.any(|frame| {
            (0..frame.method().argument_slots()).any(|local| frame.object(local) == Some(session.raw(thread)))
        }) {
            return true;
        }
        drop(world);
        thread.blocking(std::thread::yield_now);
    }
}
