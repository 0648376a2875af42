//! Turns the faults of Java code into exceptions, and any other into a crash report.

use super::backtrace::Entry;
use super::frames::Frames;
use super::tiers::Optimized;
use crate::metadata::Area;
use crate::{thread, vm};
use abi::Helper;
use abi::object::NULL_GUARD_SIZE;
use masm::trap;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use sys::signal::{Disposition, Interposer};

const FAULTS: [i32; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
const REPORTED_FRAMES: usize = 40;

/// What the host had installed, which gets the faults that are not ours.
static EARLIER: OnceLock<[Option<Disposition>; FAULTS.len()]> = OnceLock::new();

static INTERPOSER: OnceLock<Interposer> = OnceLock::new();

thread_local! {
    /// While Rust copies memory for `Unsafe`: whether a page of a mapped file has turned out to be gone.
    static LOST_PAGE: Cell<Option<bool>> = const { Cell::new(None) };
}

pub(crate) fn install_handlers() {
    // SAFETY: the handlers do nothing that is unsafe in a signal, unless the process is about to end.
    unsafe {
        let install = |signal, handler: *const ()| Disposition::from_address(handler as usize).install(signal);
        let interposer = Interposer::protecting(|| {
            _ = EARLIER.set(FAULTS.map(|signal| install(signal, on_fault as *const ())));
            // Writes report these as errors. Unlike an ignored signal, a handler is not passed on to child processes.
            for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
                if Disposition::of(signal).address() <= libc::SIG_IGN {
                    install(signal, on_failed_write as *const ());
                }
            }
        });
        interposer.map(|interposer| INTERPOSER.set(interposer));
    }
    std::panic::set_hook(Box::new(|panic| crash(format_args!("{panic}"))));
}

/// Runs code that reads or writes mapped files, and says whether all their pages were there.
pub fn guarding_mapped_memory(access: impl FnOnce()) -> bool {
    LOST_PAGE.set(Some(false));
    access();
    LOST_PAGE.take() == Some(false)
}

unsafe extern "C" fn on_failed_write(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid description and context.
    INTERPOSER
        .get()
        .and_then(|interposer| unsafe { Some(interposer.disposition(signal)?.forward(signal, info, context)) });
}

unsafe extern "C" fn on_fault(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid description and context, and only Java code has a thread in the code area.
    unsafe {
        let (address, at) = ((*info).si_addr() as usize, trap::program_counter(context));
        let in_java = vm().metadata.space.is_code(at).then(thread::current).flatten();
        let stub = |helper: Helper| in_java.map_or(0, |thread| thread.head.helper_stubs[helper as usize]);
        let is_null =
            signal == libc::SIGSEGV && address.wrapping_sub(vm().metadata.space.heap_base()) < NULL_GUARD_SIZE;
        let optimized = in_java.and_then(|_| Optimized::of_frame(*(trap::stack_pointer(context) as *const usize)));
        if optimized.is_some_and(|code| signal == libc::SIGILL && code.is_wiped()) {
            return trap::redirect(context, stub(Helper::Wiped));
        } else if optimized.is_some_and(|code| (is_null || signal == libc::SIGBUS) && code.stop(at + 1).is_some()) {
            // Baseline code repeats the access, and throws.
            return trap::redirect(context, stub(Helper::Deoptimize));
        } else if in_java.is_some() && optimized.is_none() && is_null {
            return trap::redirect(context, stub(Helper::ThrowNullPointer));
        } else if in_java.is_some() && signal == libc::SIGBUS {
            // Only intrinsics touch mapped files, and they have no frame.
            return trap::jump(context, stub(Helper::ThrowMemoryFault));
        } else if signal == libc::SIGBUS && LOST_PAGE.get().is_some() && sys::memory::replace_page(address) {
            return LOST_PAGE.set(Some(true));
        }
        let earlier = FAULTS.iter().zip(EARLIER.get().into_iter().flatten()).find(|(fault, _)| **fault == signal);
        if INTERPOSER
            .get()
            .map_or(earlier.and_then(|(_, earlier)| *earlier), |interposer| interposer.disposition(signal))
            .is_some_and(|earlier| in_java.is_none() && earlier.forward(signal, info, context))
        {
            return;
        }
        let name = std::ffi::CStr::from_ptr(libc::strsignal(signal)).to_string_lossy();
        report(
            format_args!(
                "{name} at {} (address {address:#x})",
                optimized.map_or_else(|| locate(at), |code| code.locate(at))
            ),
            in_java.map(|_| trap::stack_pointer(context)),
        );
    }
}

fn locate(at: usize) -> String {
    let metadata = &vm().metadata;
    if !metadata.space.is_code(at) {
        return sys::library::describe(at).unwrap_or_else(|| format!("{at:#x}"));
    }
    let methods = metadata.units().into_iter().flat_map(|unit| unit.classes()).flat_map(|class| class.methods);
    let mut linkages = methods.filter_map(|method| method.linkage());
    match linkages.find(|linkage| at.wrapping_sub(linkage.start()) < linkage.info.code_size as usize) {
        Some(linkage) => format!("{}+{:#x}", linkage.method(), at - linkage.start()),
        None => format!("generated code+{:#x}", at - metadata.space.start(Area::Code)),
    }
}

/// Ends the process with a report.
pub fn crash(reason: std::fmt::Arguments) -> ! {
    report(reason, None)
}

/// `java_frame` is the stack pointer if Java code was running.
fn report(reason: std::fmt::Arguments, java_frame: Option<usize>) -> ! {
    static REPORTING: AtomicBool = AtomicBool::new(false);
    if !REPORTING.swap(true, SeqCst) {
        eprintln!("#\n# A fatal error has been detected by Pronto {}:\n#\n#  {reason}\n#", env!("CARGO_PKG_VERSION"));
        eprintln!("Native frames:");
        for address in sys::library::return_addresses().into_iter().take_while(|&at| !vm().metadata.space.is_code(at)) {
            eprintln!("\t{}", locate(address));
        }
        if let Some(record) = thread::current() {
            eprintln!("Java frames:");
            // SAFETY: at worst the frame is still being built, and reading it faults again, which ends the report.
            let frames =
                java_frame.map_or_else(|| Frames::of(record), |frame| unsafe { Frames::interrupted(record, frame) });
            frames
                .take(REPORTED_FRAMES)
                .for_each(|frame| eprintln!("\tat {}", Entry::new(frame.method(), frame.bci())));
        }
    }
    vm().services.abort()
}
