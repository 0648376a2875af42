//! Notes what a run does that an image could have spared it, and hands that to the helper.

use crate::folder::{Folder, Sort};
use crate::image::Header;
use crate::journal::{Journal, Origin};
use crate::survey::{Events, Survey, called_methods, is_cacheable};
use crate::{START, Start, builder, classes, commands, switches, trace};
use runtime::execution::compile::NEW_METHODS;
use runtime::execution::tiers::{self, News};
use runtime::locks::{Mutex, Rank};
use runtime::{Class, Method, Result, Thread, globals, known, vm};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A run with fewer new methods, new profiles or failed guesses than these has nothing worth a new image.
const LEAST_NEW_METHODS: usize = 24;
const LEAST_NEW_PROFILES: usize = 10;
const LEAST_FAILURES: usize = 16;
/// Profiles are samples, so each run finds a few more. They alone lead to only so many rebuilds.
const PROFILED_GENERATIONS: u32 = 5;

static EVENTS: Mutex<Events> = Mutex::new(Rank::Leaf, Events { defined: Vec::new(), initialized: Vec::new() });
static HAS_PROGRAM_RUN: AtomicBool = AtomicBool::new(false);

/// An agent can append a jar too, whose classes hide those of the class path from then on.
fn is_appended_by_option(source: &[u8]) -> bool {
    vm().options.boot_append.iter().any(|path| path.as_os_str().as_encoded_bytes() == source)
}

/// Whether no image may hold a class. An agent may have changed it, or is on the command line and expects to see each
/// class that loads once it is watching. Such an agent's own jar is on no path.
pub(crate) fn is_kept_for_agents(is_jdks: bool, is_watched: bool) -> bool {
    if vm().options.has_agents() { is_watched || !is_jdks } else { is_watched && !is_jdks }
}

/// `source` is where the class's loader says that it is from. With `is_watched`, an agent has seen its bytes.
pub fn defined(class: &'static Class, source: &[u8], is_watched: bool) {
    if is_cacheable(class) {
        let is_jdks = source.starts_with(b"jrt:/");
        let origin = match source {
            _ if is_kept_for_agents(is_jdks, is_watched) => Origin::Program,
            _ if is_jdks && class.loader.is_boot() => Origin::Boot,
            _ if is_jdks => Origin::Module,
            _ if class.loader.is_boot() && is_appended_by_option(source) => Origin::Appended,
            _ if class.loader.is_privileged || !source.starts_with(b"file:") => Origin::Program,
            _ if class.module().name.is_some() => Origin::Module,
            [.., b'/'] => Origin::Folder,
            _ => Origin::Jar,
        };
        builder::loaded(class, origin);
        EVENTS.lock().defined.push((class.address(), origin));
    }
}

pub fn initializing(class: &'static Class) {
    if !class.loader.is_boot() || class.module().name.is_none() {
        HAS_PROGRAM_RUN.store(true, Relaxed);
    }
    if is_cacheable(class) && globals().has_booted.load(Relaxed) {
        EVENTS.lock().initialized.push((class.address(), !HAS_PROGRAM_RUN.load(Relaxed)));
    }
}

/// Keeps what only a cold boot has needed out of this run's journal.
pub fn forget_boot() {
    if START.get().is_some() {
        called_methods().for_each(Method::close_entry);
        EVENTS.lock().defined.clear();
    }
}

fn changes_jars(thread: &mut Thread) -> Result<bool> {
    for name in switches::FOR_JARS {
        let (name_object, descriptor) = (thread.new_string(name)?, "(Ljava/lang/String;)Ljava/lang/String;");
        let now = thread
            .call_static(known::system::CLASS.loaded(), "getProperty", descriptor, &[name_object.into()])?
            .object();
        if now.map(|now| now.raw(thread).to_mutf8()).as_deref() != vm().options.property(name.as_bytes()) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Running,
    Exit,
}

/// Says, for people, how well the cache has served this run.
pub fn describe_use() -> String {
    let hits = format!("{:9} classes were found by their content\n", classes::hits());
    let Some(start) = START.get() else { return format!("No image was used; -XX:+ProntoTraceCache says why.\n{hits}") };
    let (all, learnable) = (globals().class_count.load(Relaxed), EVENTS.lock().defined.len() as u64);
    let (image, saved) = match &start.restored {
        Some(header) => (if header.is_general { "the general image" } else { "the program's image" }, header.classes),
        None => ("no image, because none has been built yet", 0),
    };
    let others = all.saturating_sub(saved + learnable);
    format!(
        "Started from {image}: {saved} of {all} classes ({}%) came from it.\n\
         {learnable:9} were not in it yet, or have changed\n\
         {others:9} were generated, or belong to other class loaders\n{hits}",
        100 * saved / all.max(1)
    )
}

/// Whether [`learn`] may have anything to do.
pub fn may_have_news() -> bool {
    has_outgrown_image() || classes::is_in_use()
}

/// Whether this run has needed more than its image knew.
fn has_outgrown_image() -> bool {
    let is_outgrown = |header: &Header| {
        let News { profiled, unprofiled, failed } = tiers::news();
        let has_better_profiles = unprofiled > LEAST_NEW_PROFILES + profiled / 20 || failed > LEAST_FAILURES;
        has_better_profiles && header.generation < PROFILED_GENERATIONS
            || NEW_METHODS.load(Relaxed) > header.missed_methods + LEAST_NEW_METHODS.max(header.methods / 100)
    };
    START.get().is_some_and(|start| start.own_image().is_none_or(is_outgrown))
}

/// Leaves work for the helper if there is something new to learn, and starts it.
pub fn learn(thread: &mut Thread, moment: Moment) {
    let journal = |start| leave_journal(thread, start, Start::own_image(start).is_none());
    // An image's classes have been loaded and resolved without the checks of a security manager.
    let start = START.get().filter(|_| has_outgrown_image() && !runtime::loading::security::has_manager());
    let left = [start.map_or(Ok(None), journal), classes::leave_news(thread)];
    let report = |error| trace(&vm().options, format_args!("nothing is learned: {error}"));
    if let Some(folder) = left.into_iter().filter_map(|left| left.map_err(report).ok()?).last()
        && !commands::is_filling()
    {
        _ = commands::start_helper(folder, moment == Moment::Running).map_err(report);
    }
}

/// Returns the folder, if it has left one there.
fn leave_journal<'a>(thread: &mut Thread, start: &'a Start, is_complete: bool) -> std::io::Result<Option<&'a Folder>> {
    let (folder, is_filling) = (&start.folder, commands::is_filling());
    folder.create(is_filling)?;
    let events = EVENTS.lock().clone();
    let origins: Vec<_> = events.defined.iter().map(|&(_, origin)| origin).collect();
    let uses_class_path = origins.contains(&Origin::Jar) || origins.contains(&Origin::Folder);
    let key = match &start.restored {
        Some(header) if !is_complete && !uses_class_path => header.key,
        _ => start.program.key(start.configuration.key(), uses_class_path),
    };
    // Many programs in class folders run only once, as tests do, so these get an image from their second run.
    let seen = folder.path(key, Sort::Seen);
    if start.restored.is_some() && is_complete && origins.contains(&Origin::Folder) && !is_filling && !seen.exists() {
        return std::fs::write(seen, []).map(|()| None);
    } else if builder::has_failed(folder, start.configuration.key()) {
        return Err(std::io::Error::other("this configuration cannot be saved"));
    }
    let journal = Journal {
        configuration: start.configuration.clone(),
        program: start.program.clone(),
        started: vm().started_at,
        is_complete,
        changes: start.changes.clone().unwrap_or_default(),
        needs: Survey::of_run(events),
        profiles: crate::profiles::of_run(thread),
        generation: 0,
        changes_jars: changes_jars(thread).map_err(|_| thread.take_exception()).unwrap_or(true),
    };
    journal.write(folder, key, Sort::Pending)?;
    trace(&vm().options, format_args!("left a journal for {key}"));
    Ok(Some(folder))
}
