//! Takes a VM from its options to the end of the class library's boot.

use crate::services::Services;
use natives::c_support::print;
use natives::management::flags;
use natives::misc::signal::{self, Tools};
use runtime::thread::{ThreadRecord, doorway, lifecycle};
use runtime::{Result, Settings, Thread, Vm, boot};
use std::time::Duration;

/// Reports why the VM cannot start, in the place where users look for that.
fn refuse(reason: impl std::fmt::Display) -> ! {
    print(&format!("Error occurred during initialization of VM\n{reason}\n"));
    runtime::Services::halt(&Services, 1)
}

fn settings(texts: &[Vec<u8>], ignore_unrecognized: bool) -> Option<Settings> {
    let jdk = jdk::find().inspect_err(|error| eprintln!("{error}")).ok()?;
    let options = options::parse(texts, ignore_unrecognized, jdk.dialect).inspect_err(|error| {
        if error.to_stdout {
            print(&format!("{}\n", error.message))
        } else {
            eprintln!("{}", error.message)
        }
        if error.during_initialization {
            runtime::Services::halt(&Services, 1);
        }
    });
    let options = options.ok()?;
    options.notices.iter().for_each(|notice| eprintln!("{notice}"));
    Some(Settings { options, jdk, services: &Services, observer: None })
}

/// Returns the record of the calling thread, which has become the main one.
pub fn start(texts: &[Vec<u8>], ignore_unrecognized: bool) -> Option<&'static ThreadRecord> {
    let settings = settings(texts, ignore_unrecognized)?;
    crate::startup_trace::begin(&settings.options);
    masm::limit_avx(settings.options.optimizer.newest_avx);
    let _span = runtime::timeline::span(runtime::timeline::Activity::Booting, "JNI_CreateJavaVM");
    let created = cache::reserve(&settings).and_then(|(space, is_restored)| {
        Vm::create(settings, space)?;
        Ok((lifecycle::attach(false)?, is_restored))
    });
    let (record, is_restored) =
        created.unwrap_or_else(|error| refuse(format_args!("Could not reserve enough space for object heap: {error}")));
    print_flags(&runtime::vm().options);
    let boot = if is_restored { resume } else { boot };
    // SAFETY: the record is this thread's.
    unsafe {
        doorway::enter_unscoped(record, |thread| {
            thread.scope(|thread| {
                tooling::agents::load(thread).unwrap_or_else(|reason| refuse(reason));
                let started = boot(thread).and_then(|()| tooling::agents::begin(thread));
                started.unwrap_or_else(|_| boot::abandon_with_exception(thread))
            });
        });
    }
    Some(record)
}

fn print_flags(options: &options::VmOptions) {
    options.prints_flags_as_options.then(|| print(&flags::as_options()));
    options.prints_flags.then(|| print(&flags::as_table()));
}

fn boot(thread: &mut Thread) -> Result<()> {
    // The class library has printed its own reason.
    if !boot::start_library(thread)? {
        runtime::vm().services.halt(1);
    }
    watch_for_quit();
    boot::finish_library(thread).inspect(|()| cache::forget_boot())
}

fn resume(thread: &mut Thread) -> Result<()> {
    cache::resume(thread).inspect(|()| watch_for_quit())
}

fn watch_for_quit() {
    signal::watch_for_quit(Tools { take_quit: tooling::attach::take_request, on_lasting });
}

fn on_lasting() {
    const STACK_SIZE: usize = 1 << 20;
    tooling::listing::publish();
    _ = sys::thread::spawn(STACK_SIZE, Box::new(serve_long_run));
}

fn serve_long_run() {
    /// By then a program has initialized most of its classes.
    const REFINING_DELAY: Duration = Duration::from_millis(550);
    /// By then a server has started, and it may never get to exit.
    const LEARNING_DELAY: Duration = Duration::from_secs(15);
    let visit = |record: Option<&'static ThreadRecord>, task: fn(&mut Thread)| {
        // SAFETY: the record is this thread's, which has no Java frames.
        record.inspect(|&record| unsafe {
            doorway::enter_unscoped(record, task);
            lifecycle::detach(record);
        });
    };
    std::thread::sleep(REFINING_DELAY);
    visit(lifecycle::attach(true).ok(), |thread| runtime::execution::tiers::refine_saved_code(thread));
    std::thread::sleep(LEARNING_DELAY);
    let learner = cache::may_have_news().then(|| jni::invocation::attach_service("Pronto cache")).flatten();
    visit(learner, |thread| thread.scope(|thread| cache::learn(thread, cache::Moment::Running)));
    runtime::objects::idle::watch(|task| visit(lifecycle::attach(true).ok(), task));
}
