//! The `pronto` executable: the launcher with the VM built in.

// Rust's own start-up reads the process's memory map and ignores `SIGPIPE`, which child processes would inherit.
#![no_main]

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    // SAFETY: the two types differ only in how they spell the same pointers.
    let find_boot_class = unsafe { std::mem::transmute_copy(&(vm::JVM_FindClassFromBootLoader as *const ())) };
    let vm =
        launcher::BuiltInVm { create_java_vm: vm::JNI_CreateJavaVM, find_boot_class, stack_reserve: vm::STACK_RESERVE };
    let arguments: Vec<_> = std::env::args_os().collect();
    std::process::exit(
        cache::commands::run(&arguments, &vm::Services).unwrap_or_else(|| launcher::main(arguments, Some(vm))),
    )
}
