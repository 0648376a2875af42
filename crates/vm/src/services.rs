//! What the runtime needs from the crates above it, and the hooks that an embedding program may set.

use natives::c_support;
use runtime::class::memo::Memo;
use runtime::loading::define::Request;
use runtime::{Class, Method, Result, Thread};
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

static EXIT_HOOK: OnceLock<extern "C" fn(i32)> = OnceLock::new();
static ABORT_HOOK: OnceLock<extern "C" fn()> = OnceLock::new();

/// Says whether the option is a hook.
///
/// # Safety
/// If it is, `function` is null or has the signature that the JNI specification gives it.
pub unsafe fn accept_hook(option: &CStr, function: *mut c_void) -> bool {
    unsafe fn set<F: Copy>(hook: &OnceLock<F>, function: *mut c_void) {
        // SAFETY: as the caller of `accept_hook` promises.
        (!function.is_null()).then(|| hook.set(unsafe { std::mem::transmute_copy(&function) }));
    }
    // SAFETY: as the caller promises.
    unsafe {
        match option.to_bytes() {
            b"exit" => set(&EXIT_HOOK, function),
            b"abort" => set(&ABORT_HOOK, function),
            b"vfprintf" => set(&c_support::PRINT_HOOK, function),
            _ => return false,
        }
    }
    true
}

pub struct Services;

impl runtime::Services for Services {
    fn jni_functions(&self) -> usize {
        jni::functions()
    }

    fn java_vm(&self) -> usize {
        jni::invocation::java_vm()
    }

    fn find_native(&self, method: &Method) -> Option<usize> {
        natives::find(method)
    }

    fn prepare_native(&self, thread: &mut Thread, method: &'static Method) -> Result<()> {
        cache::prepare_native(thread, method)
    }

    fn defined(&self, class: &'static Class, source: &[u8]) {
        cache::defined(class, source, tooling::jvmti::class_bytes::has_watched_classes());
    }

    fn recall(&self, request: &Request) -> Option<Memo> {
        cache::recall(request, tooling::jvmti::class_bytes::has_watched_classes())
    }

    fn initializing(&self, class: &'static Class) {
        cache::initializing(class);
    }

    fn define(&self, thread: &mut Thread, request: &Request) -> Result<&'static Class> {
        tooling::jvmti::class_bytes::define(thread, request)
    }

    fn tool_environment(&self, version: i32) -> Option<usize> {
        tooling::jvmti::create_environment(version)
    }

    fn dump_heap_for_shortage(&self, thread: &mut Thread) {
        tooling::commands::dump_heap_for_shortage(thread);
    }

    fn before_exit(&self, thread: &mut Thread) {
        thread.scope(tooling::agents::end);
        tooling::remove_files();
        crate::startup_trace::finish();
        thread.scope(|thread| cache::learn(thread, cache::Moment::Exit));
    }

    fn print(&self, text: &str) {
        c_support::print(text);
    }

    fn halt(&self, status: i32) -> ! {
        tooling::remove_files();
        EXIT_HOOK.get().inspect(|hook| hook(status));
        jni::invocation::close();
        std::process::exit(status)
    }

    fn abort(&self) -> ! {
        tooling::attach::close();
        ABORT_HOOK.get().inspect(|hook| hook());
        std::process::abort()
    }
}
