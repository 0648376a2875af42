//! Lets agents change the bytes of classes, as they are defined or later.

use super::calls::{Agent, Argument, Call, List};
use super::capabilities::RETRANSFORM;
use super::control::Who;
use super::errors::*;
use super::events::{self, Event};
use super::{LIVE, environments, phase};
use runtime::class::redefine::{self, Refusal};
use runtime::loading::define::{self, Bytes, Request};
use runtime::thread::doorway::Handle;
use runtime::{Class, Loader, Local, Result, Thread, Value, known, vm};
use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static WATCHES_CLASSES: AtomicBool = AtomicBool::new(false);

/// Whether an agent may have changed a class, so that this run says nothing about the next.
pub fn has_watched_classes() -> bool {
    WATCHES_CLASSES.load(SeqCst)
}

pub(super) fn note_watching() {
    WATCHES_CLASSES.store(true, SeqCst);
}

/// The class whose bytes agents are shown.
struct Subject<'a> {
    name: Option<&'a [u8]>,
    loader: &'static Loader,
    domain: Option<Local<'a>>,
    /// The class itself, if it is being redefined.
    class: Option<Local<'a>>,
}

/// Passes bytes through the agents that can retransform, or through the others.
fn transform<'b>(thread: &mut Thread, subject: &Subject, mut bytes: Cow<'b, [u8]>, repeatable: bool) -> Cow<'b, [u8]> {
    let listeners = events::listeners(Event::ClassBytes, Who::current(thread).id, |_| true);
    for listener in listeners.into_iter().filter(|it| it.environment.can(RETRANSFORM) == repeatable) {
        let (mut length, mut changed) = (0i32, std::ptr::null_mut::<u8>());
        let name = subject.name.and_then(|name| CString::new(name).ok());
        let arguments = [
            subject.class.into(),
            subject.loader.object(thread).into(),
            Value::Bits(name.as_ref().map_or(0, |name| name.as_ptr() as u64)),
            subject.domain.into(),
            Value::Bits(bytes.len() as u64),
            Value::Bits(bytes.as_ptr() as u64),
            Value::Bits(&raw mut length as u64),
            Value::Bits(&raw mut changed as u64),
        ];
        listener.call(thread, &arguments);
        if !changed.is_null() {
            // SAFETY: an agent allocates the bytes that it answers with.
            unsafe {
                bytes = std::slice::from_raw_parts(changed, length.max(0) as usize).to_vec().into();
                libc::free(changed.cast());
            }
        }
    }
    bytes
}

/// Lets changed code in a named module call the classes of agents.
fn open_to_agents(thread: &mut Thread, class: &Class) -> Result<()> {
    let Some(module) = class.module().object(thread).filter(|_| class.module().name.is_some()) else { return Ok(()) };
    let modules = thread.boot_class("jdk/internal/module/Modules")?;
    thread.call_static(modules, "transformedByAgent", "(Ljava/lang/Module;)V", &[module.into()]).map(drop)
}

pub fn define(thread: &mut Thread, request: &Request) -> Result<&'static Class> {
    if !has_watched_classes() || request.hidden.is_some() || phase() != LIVE {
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

/// Gives each class new bytes, or without any its earlier ones, as the agents transform them.
fn revise(thread: &mut Thread, classes: &[(&'static Class, Option<&[u8]>)]) -> Outcome {
    note_watching();
    require(classes.iter().all(|(class, _)| class.is_modifiable()), Refusal::Unmodifiable as Error)?;
    let mut revisions = Vec::new();
    for &(class, given) in classes {
        let domain = thread.keep(class.mirror().reference(known::class::DOMAIN));
        let subject =
            Subject { name: Some(class.name), loader: class.loader, domain, class: Some(thread.mirror(class)) };
        let base =
            given.map_or(Cow::from(class.base_bytes()), |given| transform(thread, &subject, given.into(), false));
        let bytes = transform(thread, &subject, (*base).into(), true);
        revisions.push(class.revise(thread, &bytes, &base).map_err(|refusal| refusal as Error)?);
        open_to_agents(thread, class).map_err(|_| INTERNAL)?;
    }
    for environment in environments() {
        classes.iter().for_each(|&(class, _)| environment.requests.lock().watches.clear_breakpoints(class));
    }
    redefine::install(thread, revisions);
    Ok(())
}

/// A `jvmtiClassDefinition`.
#[repr(C)]
pub(super) struct Definition {
    class: Handle,
    length: i32,
    bytes: List<u8>,
}

pub(super) fn redefine(call: &mut Call, count: i32, definitions: List<Definition>) -> Outcome {
    let classes = definitions.items(count)?.iter().map(|Definition { class, length, bytes }| {
        // SAFETY: the agent has passed a handle.
        Ok((unsafe { <&Class>::read(call, *class, 0) }?, Some(bytes.items(*length)?)))
    });
    let classes = classes.collect::<Outcome<Vec<_>>>()?;
    revise(call, &classes)
}

pub(super) fn retransform(call: &mut Call, count: i32, classes: List<Handle>) -> Outcome {
    let classes = classes.read(call, count)?.into_iter().map(|class| Ok((class?, None)));
    revise(call, &classes.collect::<Outcome<Vec<_>>>()?)
}

pub(super) fn set_native_prefix(agent: &mut Agent, prefix: Option<&'static CStr>) -> Outcome {
    vm().natives.set_prefixes(agent.address(), prefix.map(CStr::to_bytes));
    Ok(())
}

pub(super) fn set_native_prefixes(agent: &mut Agent, count: i32, prefixes: List<*const c_char>) -> Outcome {
    // SAFETY: the agent passes strings.
    let prefixes = prefixes.items(count)?.iter().map(|&prefix| unsafe { CStr::from_ptr(prefix) }.to_bytes());
    vm().natives.set_prefixes(agent.address(), prefixes);
    Ok(())
}
