//! Stack traces: a compact record in each throwable, and the elements that are made from it on request.
//!
//! The record is a `long[]` of entries. If it names classes that can be unloaded, it is the first element of an
//! `Object[]` whose others are their mirrors.

use super::frames::{Frame, Frames};
use crate::class::MethodFlags;
use crate::known::{stack_element as element, throwable};
use crate::thread::{ThreadRecord, continuation, lifecycle, safepoint};
use crate::{Class, Local, Method, Raw, Result, Thread, known, vm};
use classfile::{Kind, access};

const BCI_SHIFT: u32 = 48;
/// Set in the first entry if a newer frame was left out.
const BELOW_HIDDEN: u64 = 1;
/// How many frames fit in the errors that are made in advance.
const RESERVED_DEPTH: usize = 32;

/// A place in a method. Whoever holds one keeps the method's class alive.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Entry(u64);

impl Entry {
    pub fn new(method: &Method, bci: u16) -> Self {
        Self(method.address() as u64 | u64::from(bci) << BCI_SHIFT)
    }

    pub fn method(self) -> &'static Method {
        // SAFETY: see the type's description.
        unsafe { &*((self.0 & ((1 << BCI_SHIFT) - 1) & !BELOW_HIDDEN) as *const Method) }
    }

    pub fn bci(self) -> u16 {
        (self.0 >> BCI_SHIFT) as u16
    }

    /// As `StackTraceElement` has it.
    pub fn line(self) -> i32 {
        let method = self.method();
        let line = method.code().and_then(|code| code.line_of(method.class().pool(), self.bci()));
        if method.has(access::NATIVE) { -2 } else { line.map_or(-1, i32::from) }
    }
}

/// As a line of a stack trace, after the `at`.
impl std::fmt::Display for Entry {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let class = self.method().class();
        write!(out, "{class}.{}(", crate::text(self.method().name()))?;
        match (class.optional_text(class.file.attributes.source_file).map(crate::text), self.line()) {
            (_, -2) => write!(out, "Native Method)"),
            (None, _) => write!(out, "Unknown Source)"),
            (Some(file), -1) => write!(out, "{file})"),
            (Some(file), line) => write!(out, "{file}:{line})"),
        }
    }
}

pub fn is_hidden(method: &Method) -> bool {
    !vm().options.show_hidden_frames && (method.is(MethodFlags::HIDDEN) || is_continuation_internal(method))
}

fn is_continuation_internal(method: &Method) -> bool {
    method.has(access::NATIVE) && known::continuation::CLASS.is(method.class())
}

/// Whether a mounted virtual thread's frames end above this frame, and its carrier's start.
pub fn is_carrier_frame(frame: Frame) -> bool {
    frame.enters_continuation() && frame.integer(2) != 0
}

/// The frames of the thread that `Thread.currentThread` would name.
pub fn own_frames(thread: &ThreadRecord) -> impl Iterator<Item = Frame<'_>> {
    Frames::of(thread).take_while(|&frame| !is_carrier_frame(frame))
}

/// The entries that a stack trace shows of these frames.
pub fn entries<'t>(frames: impl Iterator<Item = Frame<'t>>) -> Vec<Entry> {
    let mut frames = frames.peekable();
    let hides_first = frames.peek().is_some_and(|frame| is_hidden(frame.method()));
    let shown = frames.filter(|frame| !is_hidden(frame.method())).take(vm().options.max_stack_trace_depth);
    let mut entries = Vec::with_capacity(64);
    entries.extend(shown.map(|frame| Entry::new(frame.method(), frame.bci())));
    entries.iter_mut().take(hides_first.into()).for_each(|first| first.0 |= BELOW_HIDDEN);
    entries
}

/// The current trace, without the frames that are making the exception.
fn entries_for(thread: &Thread, exception: &Class) -> Vec<Entry> {
    let is_own =
        |frame: &Frame, name: &[u8]| exception.is_subtype_of(frame.method().class()) && frame.method().name() == name;
    entries(
        own_frames(thread)
            .skip_while(|frame| is_own(frame, b"fillInStackTrace"))
            .skip_while(|frame| is_own(frame, b"<init>")),
    )
}

fn store_entries(array: Raw, entries: &[Entry]) {
    // SAFETY: an entry is a transparent `u64`.
    array.set_elements(0, unsafe { std::slice::from_raw_parts(entries.as_ptr().cast::<u64>(), entries.len()) });
}

/// `Throwable.fillInStackTrace`.
pub fn fill(thread: &mut Thread, exception: Local) -> Result<()> {
    let entries = entries_for(thread, exception.class(thread));
    let mut record = thread.new_array(Class::primitive(Kind::Long).array_class(), entries.len())?;
    store_entries(record.raw(thread), &entries);
    let mut unloadable: Vec<_> =
        entries.iter().map(|entry| entry.method().class()).filter(|class| class.layout.unloadable).collect();
    unloadable.dedup_by(|first, second| first.unit == second.unit);
    if !unloadable.is_empty() {
        let holder = thread.new_array(known::object::CLASS.loaded().array_class(), 1 + unloadable.len())?;
        let held = std::iter::once(record.raw(thread)).chain(unloadable.iter().map(|class| class.mirror()));
        held.enumerate().for_each(|(index, object)| holder.raw(thread).set_element(index, Some(object)));
        record = holder;
    }
    exception.raw(thread).set_reference(throwable::BACKTRACE, Some(record.raw(thread)));
    exception.raw(thread).set(throwable::DEPTH, entries.len() as i32);
    Ok(())
}

/// Gives an error the room that [`fill_reserved`] needs.
pub(super) fn reserve(thread: &mut Thread, error: Local) -> Result<()> {
    let words = thread.new_array(Class::primitive(Kind::Long).array_class(), RESERVED_DEPTH)?;
    let holder = thread.new_array(known::object::CLASS.loaded().array_class(), 1 + RESERVED_DEPTH)?;
    holder.raw(thread).set_element(0, Some(words.raw(thread)));
    error.raw(thread).set_reference(throwable::BACKTRACE, Some(holder.raw(thread)));
    Ok(())
}

pub(super) fn fill_reserved(thread: &Thread, error: Raw) {
    let Some(holder) = error.reference(throwable::BACKTRACE) else { return };
    let mut entries = entries(own_frames(thread));
    entries.truncate(RESERVED_DEPTH);
    entries.iter().zip(1..).for_each(|(entry, index)| holder.set_element(index, Some(entry.method().class().mirror())));
    holder.element(0).inspect(|&words| store_entries(words, &entries));
    error.set(throwable::DEPTH, entries.len() as i32);
}

/// The entries of a throwable's record.
pub fn recorded(record: Raw) -> impl Iterator<Item = Entry> {
    let is_holder = record.class().layout.shape == heap::Shape::ObjectArray;
    let words = if is_holder { record.element(0) } else { Some(record) }.map_or(&[][..], Raw::elements::<u64>);
    words.iter().take_while(|&&word| word != 0).map(|&word| Entry(word))
}

/// What `NullPointerException.getMessage` says about the instruction that met null.
pub fn describe_null(exception: Raw) -> Option<String> {
    let entry =
        recorded(exception.reference(throwable::BACKTRACE)?).next().filter(|entry| entry.0 & BELOW_HIDDEN == 0)?;
    let method = entry.method();
    classfile::null_message::describe(
        method.class().pool(),
        method.code()?,
        method.descriptor(),
        method.is_static(),
        entry.bci(),
    )
}

/// The string that `Class.getName` returns.
pub fn class_name<'s>(thread: &mut Thread<'s>, class: &Class) -> Result<Local<'s>> {
    if let Some(name) = class.mirror().reference(known::class::NAME) {
        return Ok(thread.local(name));
    }
    let name = thread.intern_text(class.java_name())?;
    class.mirror().set_reference(known::class::NAME, Some(name.raw(thread)));
    Ok(name)
}

/// Sets the fields of a `StackTraceElement`.
pub fn describe(thread: &mut Thread, target: Local, entry: Entry) -> Result<()> {
    let (method, class) = (entry.method(), entry.method().class());
    let texts = [
        (element::METHOD_NAME, Some(method.name())),
        (element::FILE_NAME, class.optional_text(class.file.attributes.source_file)),
        (element::MODULE_NAME, class.module().name),
        (element::MODULE_VERSION, class.module().version()),
    ];
    for (field, text) in texts {
        let text = text.map(|text| thread.intern_text(text)).transpose()?;
        target.raw(thread).set_reference(field, thread.raw(text));
    }
    let name = class_name(thread, class)?;
    let target = target.raw(thread);
    target.set_reference(element::CLASS_NAME, Some(name.raw(thread)));
    target.set_reference(element::CLASS_OBJECT, Some(class.mirror()));
    let loader = class.mirror().reference(known::class::LOADER);
    target.set_reference(element::LOADER_NAME, loader.and_then(|loader| loader.reference(known::class_loader::NAME)));
    target.set(element::LINE, entry.line());
    Ok(())
}

/// Makes a `StackTraceElement[]`.
pub fn elements<'s>(thread: &mut Thread<'s>, entries: &[Entry]) -> Result<Local<'s>> {
    let class = element::CLASS.initialize(thread)?;
    thread.array_of(class, entries, |thread, &entry| {
        let target = thread.new_instance(class)?;
        describe(thread, target, entry).map(|()| Some(target))
    })
}

/// The frames of a thread, virtual or not, while the world is stopped. `None` if it is not alive.
pub fn frames_of_thread<'t>(_: &'t safepoint::World, object: Raw<'t>) -> Option<Vec<Frame<'t>>> {
    if !known::virtual_thread::CLASS.is(object.class()) {
        let frames: Vec<_> = Frames::of(lifecycle::running_record(object)?).collect();
        let start = frames.iter().position(|&frame| is_carrier_frame(frame)).unwrap_or(0);
        return Some(frames[start..].to_vec());
    }
    let carrier = object.reference(known::virtual_thread::CARRIER).and_then(lifecycle::running_record);
    match carrier.filter(|&carrier| Frames::of(carrier).any(is_carrier_frame)) {
        Some(carrier) => Some(own_frames(carrier).collect()),
        None => continuation::frames_of(object.reference(known::virtual_thread::CONTINUATION)?).map(Iterator::collect),
    }
}

/// Stops the world for the traces of these threads. The classes in them stay alive until the scope ends.
pub fn traces_of_threads(thread: &mut Thread, objects: &[Local]) -> Vec<Option<Vec<Entry>>> {
    objects.iter().for_each(|&object| _ = thread.record_of(object));
    let threads = safepoint::lock_threads(thread);
    let world = safepoint::stop_world(thread, threads);
    let trace = |object: &Local| frames_of_thread(&world, object.raw(thread)).map(|frames| entries(frames.into_iter()));
    let traces: Vec<_> = objects.iter().map(trace).collect();
    let classes = traces.iter().flatten().flatten().map(|entry| entry.method().class());
    classes.filter(|class| class.layout.unloadable).for_each(|class| _ = thread.mirror(class));
    traces
}
