//! Holds the VM of a builder to the rules. Breaking one ends the process, so nothing unforeseen is ever saved.

use super::rules::{self, Rule};
use crate::guards::{Changes, Guard, Identity};
use crate::jars::Names;
use crate::journal::{Journal, Origin};
use crate::restore::Place;
use crate::switches::{self, Window};
use runtime::execution::frames::Frames;
use runtime::{Class, Method, Observer, Raw, Thread, Value, known, vm};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How far up the stack the class that a rule names may be.
const CALLER_DEPTH: usize = 6;

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Phase {
    #[default]
    Boot,
    /// What a real run does before any code of the program.
    BeforeMain,
    Loading,
    /// What a real run does when the program asks for it.
    AfterMain,
    Closing,
}

#[derive(Default)]
struct State {
    phase: Phase,
    /// Whether this process is a copy, whose step can be left out.
    is_trial: bool,
    run_started: Duration,
    changes: Changes,
    changes_jars: bool,
    /// The classes that the program defines itself.
    reserved: HashSet<Vec<u8>>,
    /// The classes from outside the JDK.
    loaded: Vec<&'static [u8]>,
    /// Each file as it was before it was first read.
    files: BTreeMap<PathBuf, Option<Identity>>,
    replays: Vec<usize>,
    warnings: Vec<u8>,
    resources: i64,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

pub struct Watch;

pub fn begin(journal: &Journal) {
    let reserved =
        journal.needs.classes.iter().filter(|class| class.origin == Origin::Program).map(|class| class.name.clone());
    STATE.set(State {
        run_started: journal.started,
        changes: journal.changes.clone(),
        changes_jars: journal.changes_jars,
        reserved: reserved.collect(),
        ..State::default()
    });
}

pub fn begin_trial() {
    STATE.with_borrow_mut(|state| state.is_trial = true);
}

pub fn enter(phase: Phase) {
    STATE.with_borrow_mut(|state| state.phase = phase);
}

/// What an image's header says about the world outside it.
pub struct Findings {
    pub guards: Vec<Guard>,
    pub class_names: Names,
    pub replays: Vec<usize>,
    pub warnings: Vec<u8>,
}

pub fn finish() -> Result<Findings, String> {
    let State { files, loaded, replays, warnings, resources, .. } = STATE.take();
    let classes = Names::of(loaded);
    let is_open =
        |entry: &std::fs::DirEntry| std::fs::read_link(entry.path()).is_ok_and(|target| files.contains_key(&target));
    if resources != 0
        || std::fs::read_dir("/proc/self/fd").map_err(|error| error.to_string())?.flatten().any(|entry| is_open(&entry))
    {
        return Err(format!("files or {resources} blocks of native memory are still in use"));
    }
    let guard = |(path, identity): (&PathBuf, &Option<Identity>)| {
        Guard::new(path, *identity, &classes).ok_or_else(|| format!("{} is changing", path.display()))
    };
    let guards = files.iter().map(guard).collect::<Result<_, _>>()?;
    Ok(Findings { guards, class_names: classes, replays, warnings })
}

/// Sees each class that a built-in loader defines.
pub fn loaded(class: &Class, origin: Origin) {
    if vm().observer.is_some() {
        STATE.with_borrow_mut(|state| {
            state.loaded.extend((origin != Origin::Boot).then_some(class.name));
            // An agent does not see the few classes of the JDK that the builder itself needs.
            let is_indispensable = origin == Origin::Boot && !state.is_trial;
            if state.reserved.contains(class.name) && !is_indispensable || state.changes.cover(class.name, origin) {
                state.refuse(format_args!("{class} is not to be loaded in advance"));
            }
        });
    }
}

fn is_called_from(thread: &Thread, classes: &[&str]) -> bool {
    Frames::of(thread)
        .take(CALLER_DEPTH)
        .any(|frame| classes.iter().any(|class| frame.method().class().name == class.as_bytes()))
}

impl State {
    fn refuse(&self, reason: std::fmt::Arguments) -> ! {
        let frames = runtime::thread::current().into_iter().flat_map(Frames::of).map(|frame| frame.method());
        let initializers =
            frames.filter(|method| method.name() == b"<clinit>").map(|method| format!(", in {}", method.class()));
        eprintln!("left out: {reason}{}", initializers.collect::<String>());
        // SAFETY: nothing of this process is wanted any more.
        unsafe { libc::_exit(if self.phase == Phase::Boot { super::CANNOT_BE_SAVED } else { 1 }) }
    }

    fn may_read_property(&self, thread: &Thread, name: &[u8]) -> bool {
        let needed = match self.phase {
            Phase::Boot | Phase::BeforeMain => Window::BeforeMain,
            Phase::Loading if !self.changes_jars => Window::Loading,
            _ => Window::Always,
        };
        let is_redone = || {
            self.phase == Phase::Boot
                && is_called_from(thread, &["jdk/internal/util/StaticProperty", "jdk/internal/loader/ClassLoaders"])
        };
        let is_hole = name == b"java.class.path" || switches::HOLES.iter().any(|(hole, _)| hole.as_bytes() == name);
        switches::find(name).map_or_else(|| is_hole && is_redone(), |window| window >= needed)
    }

    /// The arguments are a stream, an array, and a range in that.
    fn may_write(&mut self, thread: &Thread, arguments: &[Value]) -> bool {
        let [stream, bytes] = [0, 1].map(|index| thread.raw(arguments[index].object()));
        let [start, length] = [2, 3].map(|index| arguments[index].bits() as u32 as usize);
        let descriptor = stream.and_then(|stream| Place::of(stream, "fd").object());
        self.warnings.extend(bytes.iter().flat_map(|bytes| bytes.elements::<u8>().iter().skip(start).take(length)));
        self.phase == Phase::Boot
            && descriptor.is_some_and(|it| Place::of(it, "fd").bits() == libc::STDERR_FILENO as u64)
    }

    /// The argument is a `File`, a string or the address of a C string.
    fn may_look_at(&mut self, thread: &Thread, argument: Value) -> bool {
        let path = match thread.raw(argument.object()) {
            Some(text) if known::string::CLASS.is(text.class()) => text.to_text().into_bytes(),
            Some(file) => Place::of(file, "path").object().map(Raw::to_text).unwrap_or_default().into_bytes(),
            // SAFETY: the class library has put a path there.
            None => unsafe { CStr::from_ptr(argument.bits() as *const _) }.to_bytes().to_vec(),
        };
        // SAFETY: the result is a string.
        let is_utf8 = || unsafe { CStr::from_ptr(libc::nl_langinfo(libc::CODESET)) } == c"UTF-8";
        let (is_spelled_right, path) = (path.is_ascii() || is_utf8(), Path::new(OsStr::from_bytes(&path)));
        // The boot looks only at files that are in the key, and at a class path that a restored VM replaces.
        if self.phase == Phase::Boot
            || [&vm().jdk.home, &vm().jdk.root].iter().any(|home| path.parent() == Some(&home.join("lib")))
                && path.extension() == Some("so".as_ref())
        {
            return true;
        }
        // One guard on a folder that is missing stands for every class that is missing from it.
        let guarded = path.ancestors().take_while(|ancestor| !ancestor.exists()).last().unwrap_or(path);
        let identity =
            *self.files.entry(guarded.to_owned()).or_insert_with(|| Identity::of(guarded).inspect(Identity::settle));
        self.phase == Phase::Loading
            && is_spelled_right
            && path.is_absolute()
            && identity.is_none_or(|identity| identity.changed() < self.run_started)
    }
}

impl Observer for Watch {
    fn watches(&self, method: &Method) -> bool {
        rules::of(method) != Rule::Pure
    }

    fn entering(&self, thread: &Thread, method: &'static Method, arguments: &[Value]) {
        let text = |index: usize| {
            arguments
                .get(index)
                .and_then(|value| thread.raw(value.object()))
                .filter(|text| known::string::CLASS.is(text.class()))
                .map(Raw::to_mutf8)
        };
        STATE.with_borrow_mut(|state| {
            let is_allowed = match rules::of(method) {
                Rule::Pure => true,
                Rule::Forbidden => false,
                Rule::From(classes) => is_called_from(thread, classes),
                Rule::Booting => state.phase == Phase::Boot,
                Rule::Early => state.phase <= Phase::BeforeMain,
                Rule::EarlyOrFrom(classes) => state.phase <= Phase::BeforeMain || is_called_from(thread, classes),
                Rule::Warning => state.may_write(thread, arguments),
                Rule::Replay => {
                    state.replays.push(method.address());
                    true
                }
                Rule::File(index) => state.may_look_at(thread, arguments[index]),
                Rule::Library => {
                    text(1).is_some_and(|path| rules::LIBRARIES.iter().any(|name| path.ends_with(name.as_bytes())))
                }
                rule @ (Rule::Acquire | Rule::Release) => {
                    state.resources += if rule == Rule::Acquire { 1 } else { -1 };
                    matches!(state.phase, Phase::Boot | Phase::Loading | Phase::Closing)
                }
                Rule::Properties
                    if thread.raw(arguments[0].object())
                        != Place::of_class(known::system::CLASS.loaded(), "props").object() =>
                {
                    true
                }
                Rule::Properties => {
                    let is_read = matches!(method.name(), b"get" | b"getProperty" | b"containsKey");
                    let is_consumed = |name: &[u8]| {
                        method.name() == b"remove" && state.phase == Phase::Boot && switches::find(name).is_some()
                    };
                    text(1).is_some_and(|name| is_read && state.may_read_property(thread, &name) || is_consumed(&name))
                }
                Rule::SavedProperty => text(0).is_some_and(|name| switches::find(&name).is_some()),
                Rule::Initializer => {
                    let is_own = method.class().is_hidden || rules::may_initialize(method.class());
                    is_own || state.phase <= Phase::Loading && method.class().module().is_base()
                }
            };
            if !is_allowed {
                let detail = text(usize::from(!method.is_static())).map(|text| format!(" of {}", runtime::text(&text)));
                state.refuse(format_args!(
                    "{}.{}{}",
                    method.class(),
                    runtime::text(method.name()),
                    detail.unwrap_or_default()
                ));
            }
        });
    }

    fn is_renewed(&self, field: &runtime::Field) -> bool {
        match field.class().name {
            b"jdk/internal/util/StaticProperty" | b"jdk/internal/loader/NativeLibraries$LibraryPaths" => true,
            b"java/util/ImmutableCollections" => matches!(field.name(), b"SALT32L" | b"REVERSE"),
            _ => false,
        }
    }

    fn starting(&self, started: Raw) {
        let name = started.reference(known::thread::NAME).map(Raw::to_text).unwrap_or_default();
        if !rules::THREADS.contains(&&*name) {
            STATE.with_borrow(|state| state.refuse(format_args!("the thread {name}")));
        }
    }
}
