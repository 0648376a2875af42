//! Puts the VM together behind the invocation functions, for the executable and for `libjvm.so` alike.

mod services;
mod start;
mod startup_trace;

pub use natives::JVM_FindClassFromBootLoader;
pub use runtime::thread::STACK_RESERVE;
pub use services::Services;

use jni::invocation::{self, WRONG_VERSION};
use jni::{ERROR, OK};
use jni_sys::{JavaVM, JavaVMInitArgs, JavaVMOption};
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const ALREADY_CREATED: i32 = -5;
const FIRST_VERSION: i32 = 0x0001_0001;

static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
static IS_READY: AtomicBool = AtomicBool::new(false);

/// # Safety
/// As the JNI specification requires.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_CreateJavaVM(
    vm: *mut *mut JavaVM,
    env: *mut *mut c_void,
    arguments: *mut c_void,
) -> i32 {
    // SAFETY: the caller passes valid arguments and places for the results.
    unsafe {
        let arguments = &*arguments.cast::<JavaVMInitArgs>();
        if !jni::is_supported_version(arguments.version) || arguments.version == FIRST_VERSION {
            return WRONG_VERSION;
        } else if IS_CLAIMED.swap(true, SeqCst) {
            return if invocation::is_destroyed() { ERROR } else { ALREADY_CREATED };
        }
        let options = (0..arguments.nOptions.max(0) as usize).map(|index| &*arguments.options.add(index));
        let is_plain =
            |option: &&JavaVMOption| !services::accept_hook(CStr::from_ptr(option.optionString), option.extraInfo);
        let texts: Vec<_> =
            options.filter(is_plain).map(|option| CStr::from_ptr(option.optionString).to_bytes().to_vec()).collect();
        let Some(record) = start::start(&texts, arguments.ignoreUnrecognized) else {
            IS_CLAIMED.store(runtime::Vm::exists(), SeqCst);
            return ERROR;
        };
        vm.write(invocation::java_vm() as *mut _);
        env.write(record.env() as *mut _);
    }
    IS_READY.store(true, SeqCst);
    OK
}

/// # Safety
/// As the JNI specification requires.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_GetCreatedJavaVMs(buffer: *mut usize, capacity: i32, count: *mut i32) -> i32 {
    let exists = IS_READY.load(SeqCst) && !invocation::is_destroyed();
    // SAFETY: the caller passes a buffer of that capacity, and null or a place for the count.
    unsafe {
        if exists && capacity > 0 {
            buffer.write(invocation::java_vm());
        }
        if !count.is_null() {
            count.write(exists.into());
        }
    }
    OK
}

/// The start of the arguments of JNI 1.1, through which the stock launcher asks for the default stack size.
#[repr(C)]
pub struct FirstArguments {
    version: i32,
    properties: usize,
    check_source: i32,
    native_stack_size: i32,
    java_stack_size: i32,
}

/// # Safety
/// As the JNI specification requires.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_GetDefaultJavaVMInitArgs(arguments: *mut FirstArguments) -> i32 {
    // SAFETY: every version of the arguments starts with its number, and only the first has the stack size.
    unsafe {
        let version = (*arguments).version;
        if version == FIRST_VERSION {
            (*arguments).version = FIRST_VERSION + 1;
            (*arguments).java_stack_size = ((1 << 20) + STACK_RESERVE) as i32;
        }
        if jni::is_supported_version(version) && version != FIRST_VERSION { OK } else { ERROR }
    }
}
