//! Boots the class library from nothing, in the order that it expects, and shuts it down.

use crate::class::{self, Class};
use crate::execution::exception;
use crate::linking::handles::copy_method;
use crate::loading::module::Module;
use crate::metadata::{Area, Unit};
use crate::thread::lifecycle;
use crate::{Loader, Method, Result, Thread, errors, globals, known, vm};
use std::sync::atomic::Ordering::Relaxed;

/// The class library gives the ids below this one to threads that the VM makes.
const FIRST_THREAD_ID: u64 = 4;

/// Creates the records that everything else hangs from.
pub(crate) fn create_roots() {
    let (globals, unit) = (globals(), Unit::create_permanent());
    globals.permanent.set(Some(unit));
    let shared = masm::shared_code();
    let start = unit.install_code(&shared.code);
    assert_eq!(start, 0, "the shared code comes first");
    globals.shared_code.set(Some(unit.store(Area::Constant, shared.offsets)));
    globals.unresolved_call.set(Some(copy_method(unit, &Method::default(), 0)));
    globals.unresolved_dispatch.set(Some(copy_method(unit, &Method::default(), 0)));
    globals.boot_loader.set(Some(Loader::create(unit, None)));
    globals.base_module.set(Some(Module::create(Loader::boot(), Some(b"java.base"))));
    globals.next_thread_id.store(FIRST_THREAD_ID, Relaxed);
}

/// Ends a boot that cannot go on.
pub fn abandon(reason: &str) -> ! {
    vm().services.print(&format!("Error occurred during initialization of VM\n{reason}\n"));
    vm().services.halt(1)
}

/// Reports the pending exception as the reason why the boot has failed.
pub fn abandon_with_exception(thread: &mut Thread) -> ! {
    let exception = thread.take_exception().expect("a failed step has an exception");
    let mut lines = Vec::new();
    let causes = std::iter::successors(Some(exception.raw(thread)), |&exception| {
        exception.reference(known::throwable::CAUSE).filter(|&cause| cause != exception)
    });
    for (index, exception) in causes.take(8).enumerate() {
        let message = exception.message().map(|message| format!(": {message}")).unwrap_or_default();
        lines.push(format!("{}{}{message}", if index == 0 { "" } else { "Caused by: " }, exception.class()));
        let entries = exception
            .reference(known::throwable::BACKTRACE)
            .into_iter()
            .flat_map(crate::execution::backtrace::recorded);
        lines.extend(entries.map(|entry| format!("\tat {entry}")));
    }
    abandon(&(lines.join("\n") + "\n"))
}

/// Loads the classes without which no object can exist. It runs no Java code.
pub fn load_core_classes(thread: &mut Thread) -> Result<()> {
    if !globals().has_mirrors.load(Relaxed) {
        for class in [known::object::CLASS, known::class::CLASS, known::cloneable::CLASS, known::serializable::CLASS] {
            class.load(thread)?;
        }
        class::create_primitives();
        known::object::CLASS.loaded().array_class();
        class::create_early_mirrors();
        for class in
            [known::string::CLASS, known::class_loader::CLASS, known::module::CLASS, known::soft_reference::CLASS]
        {
            class.load(thread)?;
        }
    }
    Ok(())
}

/// Sets a static field that the class library leaves to the VM.
fn inject(class: &Class, name: &str, bits: u64) {
    let field =
        class.field_named(name.as_bytes()).unwrap_or_else(|| abandon(&format!("this JDK's {class} has no {name}")));
    class.mirror().write_bits(field.offset as usize, field.kind, bits);
}

fn create_main_thread(thread: &mut Thread) -> Result<()> {
    let (globals, permanent) = (globals(), globals().permanent.target());
    let system = thread.new_object("java/lang/ThreadGroup", "()V", &[])?;
    let name = thread.intern_text("main")?;
    let descriptor = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
    let main = thread.new_object("java/lang/ThreadGroup", descriptor, &[system.into(), name.into()])?;
    globals.system_group.set(Some(permanent.hold(Some(system.raw(thread)))));
    globals.main_group.set(Some(permanent.hold(Some(main.raw(thread)))));
    let object = thread.create_object(Some(b"main"), None)?;
    globals.main_thread.set(Some(permanent.hold(Some(object.raw(thread)))));
    Ok(())
}

/// Runs everything up to the boot layer: phases 1 and 2. Says whether the class library has accepted the modules.
pub fn start_library(thread: &mut Thread) -> Result<bool> {
    load_core_classes(thread)?;
    inject(known::string::CLASS.initialize(thread)?, "COMPACT_STRINGS", 1);
    let constants = thread.boot_class("jdk/internal/misc/UnsafeConstants")?;
    for (name, value) in
        [("ADDRESS_SIZE0", size_of::<usize>()), ("PAGE_SIZE", sys::memory::PAGE), ("UNALIGNED_ACCESS", 1)]
    {
        inject(constants, name, value as u64);
    }
    let system = known::system::CLASS.initialize(thread)?;
    known::class::CLASS.initialize(thread)?;
    create_main_thread(thread)?;
    known::module::CLASS.initialize(thread)?;
    known::reflected_method::CLASS.initialize(thread)?;
    known::finalizer::CLASS.initialize(thread)?;
    // These are thrown where there is no stack or no memory left to load them.
    known::stack_overflow::CLASS.initialize(thread)?;
    known::out_of_memory::CLASS.initialize(thread)?;
    known::linkage_error::CLASS.load(thread)?;
    known::class_not_found::CLASS.load(thread)?;
    exception::create_spare_errors(thread)?;
    globals().can_throw.store(true, Relaxed);
    thread.call_static(system, "initPhase1", "()V", &[])?;
    for name in [errors::NULL_POINTER, errors::CLASS_CAST, errors::ARITHMETIC, errors::ILLEGAL_MONITOR_STATE] {
        thread.boot_class(name)?;
    }
    // Two threads that started on these from different ends would wait for each other.
    for class in [known::method_handle::CLASS, known::member_name::CLASS, known::handle_natives::CLASS] {
        class.initialize(thread)?;
    }
    known::lambda_form::CLASS.load(thread)?;
    Ok(thread.call_static(system, "initPhase2", "(ZZ)I", &[false.into(), false.into()])?.bits() == 0)
}

/// Phase 3, which may run the program's own class loader.
pub fn finish_library(thread: &mut Thread) -> Result<()> {
    globals().has_booted.store(true, Relaxed);
    thread.call_static(known::system::CLASS.loaded(), "initPhase3", "()V", &[]).map(drop)
}

/// Waits for the program's other threads, and runs its shutdown hooks.
pub fn shut_down(thread: &mut Thread) {
    lifecycle::await_user_threads(thread);
    // Registering a hook loads the class.
    if let Some(shutdown) = Loader::boot().find_loaded(b"java/lang/Shutdown") {
        _ = thread.call_static(shutdown, "shutdown", "()V", &[]);
        thread.take_exception();
    }
}
