//! `StackWalker`, and the other natives that ask who is calling.

use crate::NamedFields;
use crate::invoke::{CALLER_SENSITIVE, HIDDEN, bind_method};
use entry_macro::jvm_entry;
use jdk::dialect::StackWalks;
use runtime::class::MethodFlags;
use runtime::execution::backtrace::{self, Entry};
use runtime::execution::frames::{Frame, Frames};
use runtime::known::{self, class_frame, resolved_method, stack_frame};
use runtime::linking::handles::target_of;
use runtime::objects::reflection::METHOD_MODIFIERS;
use runtime::thread::continuation;
use runtime::thread::doorway::Handle;
use runtime::{Class, Local, Method, Raw, Result, Thread, dialect, errors};
use std::ops::Range;

const ABSTRACT_WALKER: &[u8] = b"java/lang/StackStreamFactory$AbstractStackWalker";

const CLASS_INFO_ONLY: i32 = 0x2;
const FINDS_CALLER: i32 = 0x4;
const SHOW_HIDDEN: i32 = 0x20;
const LIVE_FRAMES: i32 = 0x100;

/// The exports have the signatures of the newest release, so the methods of the others are bound by name.
pub(crate) fn find(class: &[u8], name: &[u8]) -> Option<usize> {
    let function = match (name, dialect().stack_walks) {
        _ if class != ABSTRACT_WALKER => return None,
        (b"callStackWalk", StackWalks::Members) => begin_batch as *const (),
        (b"callStackWalk", StackWalks::MembersAndContinuations) => begin_batch_in_scope as *const (),
        (b"fetchStackFrames", _) if has_member_names() => next_batch as *const (),
        _ => return None,
    };
    Some(function as usize)
}

fn has_member_names() -> bool {
    dialect().stack_walks != StackWalks::ResolvedMethods
}

/// The rest of a walk. Java code holds its address while `JVM_CallStackWalk` runs.
struct Walk {
    entries: Box<dyn Iterator<Item = Entry>>,
    mode: i32,
}

fn shown<'t>(frames: impl Iterator<Item = Frame<'t>>, mode: i32) -> impl Iterator<Item = Entry> {
    let shows_hidden = mode & (SHOW_HIDDEN | FINDS_CALLER) == SHOW_HIDDEN;
    let shown = frames.filter(move |frame| shows_hidden || !backtrace::is_hidden(frame.method()));
    shown.map(|frame| Entry::new(frame.method(), frame.bci()))
}

impl Walk {
    /// The class library keeps the continuation from running, and so its classes from being unloaded.
    fn of_continuation(continuation: Raw, mode: i32) -> Self {
        // The newest frame is that of the native method that has yielded.
        let frames = continuation::frames_of(continuation).into_iter().flatten();
        let entries: Vec<_> = shown(frames.skip_while(|frame| frame.method().name() == b"doYield"), mode).collect();
        Self { entries: Box::new(entries.into_iter()), mode }
    }

    /// Goes down to the entry of the continuation of this scope, or else through the whole stack.
    ///
    /// # Safety
    /// The walk ends before the native method on top returns.
    unsafe fn of_thread(thread: &Thread, scope: Option<Raw>, skipped: usize, mode: i32) -> Self {
        let mut mounted =
            std::iter::successors(thread.continuation(), |inner| inner.reference(known::continuation::PARENT));
        let mut inner = mounted.position(|it| it.reference(known::continuation::SCOPE) == scope).unwrap_or(usize::MAX);
        let is_inside = move |frame: &Frame| {
            !frame.enters_continuation() || inner.checked_sub(1).map(|rest| inner = rest).is_some()
        };
        // SAFETY: as the caller promises.
        let frames = unsafe { Frames::of(thread).detach() }.take_while(is_inside);
        Self {
            entries: Box::new(shown(frames.skip_while(|frame| is_walker(frame.method())).skip(skipped), mode)),
            mode,
        }
    }
}

fn is_walker(method: &Method) -> bool {
    let is_own = |class: &Class| matches!(class.name, b"java/lang/StackWalker" | ABSTRACT_WALKER);
    method.class().lineage().take(2).any(is_own)
}

#[jvm_entry]
fn JVM_CallStackWalk<'s>(
    thread: &mut Thread<'s>,
    walker: Local<'s>,
    mode: i32,
    skipped: i32,
    scope: Option<Local<'s>>,
    continuation: Option<Local<'s>>,
    end: i32,
    start: i32,
    buffer: Local<'s>,
) -> Result<Option<Local<'s>>> {
    begin(thread, walker, mode, skipped, [scope, continuation], buffer, start..end)
}

#[jvm_entry]
fn begin_batch_in_scope<'s>(
    thread: &mut Thread<'s>,
    walker: Local<'s>,
    mode: i64,
    skipped: i32,
    scope: Option<Local<'s>>,
    continuation: Option<Local<'s>>,
    length: i32,
    start: i32,
    buffer: Local<'s>,
) -> Result<Option<Local<'s>>> {
    begin(thread, walker, mode as i32, skipped, [scope, continuation], buffer, start..start + length)
}

#[jvm_entry]
fn begin_batch<'s>(
    thread: &mut Thread<'s>,
    walker: Local<'s>,
    mode: i64,
    skipped: i32,
    length: i32,
    start: i32,
    buffer: Local<'s>,
) -> Result<Option<Local<'s>>> {
    begin(thread, walker, mode as i32, skipped, [None; 2], buffer, start..start + length)
}

fn begin<'s>(
    thread: &mut Thread<'s>,
    walker: Local,
    mode: i32,
    skipped: i32,
    [scope, continuation]: [Option<Local>; 2],
    buffer: Local,
    Range { start, end }: Range<i32>,
) -> Result<Option<Local<'s>>> {
    if mode & LIVE_FRAMES != 0 {
        return Err(thread.throw_unsupported("the JDK's internal walks of locals and operands"));
    }
    let mut walk = match thread.raw(continuation) {
        Some(continuation) => Walk::of_continuation(continuation, mode),
        // SAFETY: the walk is dropped when this call returns.
        None => unsafe { Walk::of_thread(thread, thread.raw(scope), skipped as usize, mode) },
    };
    let count = fill(thread, &mut walk, buffer, start..end)?;
    let arguments = [(&raw mut walk as i64).into(), skipped.into(), count.into(), start.into(), (start + count).into()];
    thread.call_method(walker, "doStackWalk", "(JIIII)Ljava/lang/Object;", &arguments).map(|result| result.object())
}

#[jvm_entry]
fn JVM_MoreStackWalk<'s>(
    thread: &mut Thread,
    _: Handle,
    _: i32,
    walk: usize,
    _: i32,
    end: i32,
    start: i32,
    buffer: Local<'s>,
) -> Result<i32> {
    // SAFETY: the class library passes the address only to the thread that is inside `JVM_CallStackWalk`.
    fill(thread, unsafe { &mut *(walk as *mut Walk) }, buffer, start..end)
}

/// Returns where the batch ends.
#[jvm_entry]
fn next_batch<'s>(
    thread: &mut Thread,
    _: Handle,
    _: i64,
    walk: usize,
    length: i32,
    start: i32,
    buffer: Local<'s>,
) -> Result<i32> {
    // SAFETY: as for `JVM_MoreStackWalk`.
    fill(thread, unsafe { &mut *(walk as *mut Walk) }, buffer, start..start + length).map(|count| start + count)
}

#[jvm_entry]
fn JVM_SetStackWalkContinuation<'s>(thread: &mut Thread, _: Handle, walk: usize, _: Handle, continuation: Local<'s>) {
    // SAFETY: as for `JVM_MoreStackWalk`.
    let walk = unsafe { &mut *(walk as *mut Walk) };
    *walk = Walk::of_continuation(continuation.raw(thread), walk.mode);
}

/// Describes the next frames in a range of the buffer, and returns how many there were.
fn fill(thread: &mut Thread, walk: &mut Walk, buffer: Local, range: Range<i32>) -> Result<i32> {
    let (mut count, mode) = (0, walk.mode);
    for (index, entry) in range.zip(&mut walk.entries) {
        match has_member_names() {
            true => describe_by_member(thread, buffer, index as usize, entry, mode),
            false => describe_by_method(thread, buffer, index as usize, entry, mode)?,
        }
        count += 1;
    }
    Ok(count)
}

fn describe_by_member(thread: &Thread, buffer: Local, index: usize, entry: Entry, mode: i32) {
    let (method, buffer) = (entry.method(), buffer.raw(thread));
    if mode & CLASS_INFO_ONLY != 0 {
        buffer.set_element(index, Some(method.class().mirror()));
    } else if let Some(frame) = buffer.element(index) {
        frame.set(stack_frame::BCI, entry.bci().into());
        frame.object_in("memberName").inspect(|&member| bind_method(member, method, method.class(), false));
    }
}

fn describe_by_method(thread: &mut Thread, buffer: Local, index: usize, entry: Entry, mode: i32) -> Result<()> {
    let (method, has_method) = (entry.method(), mode & CLASS_INFO_ONLY == 0);
    let member = if has_method { thread.new_known(resolved_method::CLASS)? } else { thread.mirror(method.class()) };
    let (member, Some(frame)) = (member.raw(thread), buffer.raw(thread).element(index)) else { return Ok(()) };
    if has_method {
        member.set_reference(resolved_method::HOLDER, Some(method.class().mirror()));
        member.set(resolved_method::TARGET, method.address());
        frame.set(stack_frame::BCI, entry.bci().into());
    }
    let flags = i32::from(method.access & METHOD_MODIFIERS)
        | if method.is(MethodFlags::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 }
        | if method.is(MethodFlags::HIDDEN) { HIDDEN } else { 0 };
    frame.set(class_frame::FLAGS, frame.get(class_frame::FLAGS) | flags);
    frame.set_reference(class_frame::MEMBER, Some(member));
    Ok(())
}

fn entry_of(frame: Raw) -> Entry {
    // SAFETY: `fill` has set the member, which keeps the method's class alive.
    let resolved = |member: Raw| unsafe { Method::at(member.get(resolved_method::TARGET)) };
    let method = match has_member_names() {
        true => frame.object_in("memberName").and_then(target_of),
        false => frame.reference(class_frame::MEMBER).and_then(resolved),
    };
    Entry::new(method.expect("the frame has been filled in"), frame.get(stack_frame::BCI) as u16)
}

#[jvm_entry]
fn JVM_ExpandStackFrameInfo<'s>(thread: &mut Thread, frame: Local<'s>) -> Result<()> {
    let method = entry_of(frame.raw(thread)).method();
    for (field, text) in [(stack_frame::NAME, method.name()), (stack_frame::TYPE, method.descriptor())] {
        let text = thread.intern_text(text)?;
        if frame.raw(thread).read_reference(field.offset()).is_none() {
            frame.raw(thread).set_reference(field, Some(text.raw(thread)));
        }
    }
    Ok(())
}

#[jvm_entry]
fn JVM_InitStackTraceElement<'s>(thread: &mut Thread, element: Local<'s>, frame: Local<'s>) -> Result<()> {
    backtrace::describe(thread, element, entry_of(frame.raw(thread)))
}

#[jvm_entry]
fn JVM_GetCallerClass(thread: &mut Thread) -> Result<Option<&'static Class>> {
    let mut methods = Frames::of(thread).map(|frame| frame.method()).skip(1);
    match methods.next() {
        Some(asking) if !asking.is(MethodFlags::CALLER_SENSITIVE) => {
            Err(thread.throw(errors::INTERNAL, "CallerSensitive annotation expected at frame 1"))
        }
        _ => Ok(methods.find(|method| !method.is_transparent()).map(Method::class)),
    }
}

#[jvm_entry]
fn JVM_LatestUserDefinedLoader<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    let mut loaders = Frames::of(thread).map(|frame| frame.method().class().loader);
    loaders.find(|loader| !loader.is_privileged && !loader.is_for_accessor)?.object(thread)
}
