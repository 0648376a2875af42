//! Tells agents that the VM has started or is ending, and lets them change the bytes of classes.

use super::{CAN_RETRANSFORM, DEAD, ENVIRONMENTS, Environment, Error, LIVE, NOT_AVAILABLE, PHASE};
use runtime::loading::define::{self, Bytes, Request};
use runtime::thread::doorway::Handle;
use runtime::{Class, Loader, Local, Result, Thread};
use std::borrow::Cow;
use std::ffi::{CString, c_char};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// JVMTI numbers its events from here, in the order of their callbacks.
const FIRST_EVENT: i32 = 50;
pub(super) const COUNT: usize = 8;
const VM_INIT: usize = 0;
const VM_DEATH: usize = 1;
const CLASS_BYTES: usize = 4;
const VM_START: usize = 7;

static WATCHES_CLASSES: AtomicBool = AtomicBool::new(false);

/// Whether an agent may have changed a class, so that this run says nothing about the next.
pub fn has_watched_classes() -> bool {
    WATCHES_CLASSES.load(SeqCst)
}

pub(super) fn note_watching() {
    WATCHES_CLASSES.store(true, SeqCst);
}

pub(super) extern "C" fn set_mode(environment: &Environment, is_on: i32, event: i32, thread: Handle) -> Error {
    let index = (event - FIRST_EVENT) as usize;
    if ![VM_INIT, VM_DEATH, CLASS_BYTES, VM_START].contains(&index) || thread != 0 {
        return NOT_AVAILABLE;
    } else if is_on == 0 {
        environment.enabled.fetch_and(!(1 << index), SeqCst);
    } else {
        environment.enabled.fetch_or(1 << index, SeqCst);
        WATCHES_CLASSES.fetch_or(index == CLASS_BYTES, SeqCst);
    }
    0
}

pub(super) unsafe extern "C" fn set_callbacks(environment: &Environment, callbacks: *const usize, size: i32) -> Error {
    let count = if callbacks.is_null() { 0 } else { size.max(0) as usize / size_of::<usize>() };
    for (index, callback) in environment.callbacks.iter().enumerate() {
        // SAFETY: the agent passes that many.
        callback.store(if index < count { unsafe { callbacks.add(index).read() } } else { 0 }, SeqCst);
    }
    0
}

/// The environments that want an event, each with its callback.
fn listeners(event: usize) -> Vec<(&'static Environment, usize)> {
    let environments = ENVIRONMENTS.lock();
    let enabled = environments.iter().filter(|environment| environment.enabled.load(SeqCst) >> event & 1 != 0);
    enabled
        .map(|&environment| (environment, environment.callbacks[event].load(SeqCst)))
        .filter(|it| it.1 != 0)
        .collect()
}

/// Runs a callback as native code, with handles of its own. What it throws is lost.
fn call_back(thread: &mut Thread, objects: &[Option<Local>], call: impl FnOnce(usize, &[Handle])) {
    thread.push_handle_frame();
    let (env, handles) =
        (thread.env(), objects.iter().map(|&it| thread.export_handle(thread.raw(it))).collect::<Vec<_>>());
    thread.blocking(|| call(env, &handles));
    thread.take_exception();
    thread.pop_handle_frame();
}

fn announce(thread: &mut Thread, event: usize) {
    for (environment, callback) in listeners(event) {
        // SAFETY: these events have this signature, or one without the thread.
        let callback = unsafe { std::mem::transmute::<usize, extern "C" fn(&Environment, usize, Handle)>(callback) };
        let object = thread.keep(thread.object());
        call_back(thread, &[object], |env, handles| callback(environment, env, handles[0]));
    }
}

pub(crate) fn announce_start(thread: &mut Thread) {
    PHASE.store(LIVE, SeqCst);
    announce(thread, VM_START);
    announce(thread, VM_INIT);
}

pub(crate) fn announce_death(thread: &mut Thread) {
    if PHASE.load(SeqCst) == LIVE {
        announce(thread, VM_DEATH);
        // Daemon threads that are inside an agent go on until the process ends.
        PHASE.store(DEAD, SeqCst);
    }
}

/// The class whose bytes agents are shown.
pub(super) struct Subject<'a> {
    pub name: Option<&'a [u8]>,
    pub loader: &'static Loader,
    pub domain: Option<Local<'a>>,
    /// The class itself, if it is being redefined.
    pub class: Option<Local<'a>>,
}

type BytesCallback =
    extern "C" fn(&Environment, usize, Handle, Handle, *const c_char, Handle, i32, *const u8, &mut i32, &mut *mut u8);

/// Passes bytes through the agents that can retransform, or through the others.
pub(super) fn transform<'b>(
    thread: &mut Thread,
    subject: &Subject,
    mut bytes: Cow<'b, [u8]>,
    repeatable: bool,
) -> Cow<'b, [u8]> {
    for (environment, callback) in
        listeners(CLASS_BYTES).into_iter().filter(|it| it.0.can(CAN_RETRANSFORM) == repeatable)
    {
        let (mut length, mut changed) = (0, std::ptr::null_mut());
        let name = subject.name.and_then(|name| CString::new(name).ok());
        let objects = [subject.class, subject.loader.object(thread), subject.domain];
        // SAFETY: this is the event's signature, and an agent allocates the bytes that it answers with.
        unsafe {
            let callback = std::mem::transmute::<usize, BytesCallback>(callback);
            call_back(thread, &objects, |env, handles| {
                let (name, size) = (name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr()), bytes.len() as i32);
                callback(
                    environment,
                    env,
                    handles[0],
                    handles[1],
                    name,
                    handles[2],
                    size,
                    bytes.as_ptr(),
                    &mut length,
                    &mut changed,
                );
            });
            if !changed.is_null() {
                bytes = std::slice::from_raw_parts(changed, length.max(0) as usize).to_vec().into();
                libc::free(changed.cast());
            }
        }
    }
    bytes
}

/// Lets changed code in a named module call the classes of agents.
pub(super) fn open_to_agents(thread: &mut Thread, class: &Class) -> Result<()> {
    let Some(module) = class.module().object(thread).filter(|_| class.module().name.is_some()) else { return Ok(()) };
    let modules = thread.boot_class("jdk/internal/module/Modules")?;
    thread.call_static(modules, "transformedByAgent", "(Ljava/lang/Module;)V", &[module.into()]).map(drop)
}

pub fn define(thread: &mut Thread, request: &Request) -> Result<&'static Class> {
    if !has_watched_classes() || request.hidden.is_some() || PHASE.load(SeqCst) != LIVE {
        return define::derive(thread, request);
    }
    let subject = Subject { name: request.name, loader: request.loader, domain: request.domain, class: None };
    let base = transform(thread, &subject, request.bytes().into(), false);
    let bytes = transform(thread, &subject, (*base).into(), true);
    if *bytes == *request.bytes() && *base == *bytes {
        return define::derive(thread, request);
    }
    // Without a source in the JDK, changed bytes are verified.
    let source = request.source.filter(|source| !source.starts_with(b"jrt:/"));
    let class = define::derive(thread, &Request { bytes: Bytes::Passing(&bytes), source, ..*request })?;
    if *base != *bytes {
        class.keep_base_bytes(&base);
    }
    open_to_agents(thread, class).map(|()| class)
}
