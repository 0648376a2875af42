//! Builds images from journals. Each is made by a process of its own, whose VM has one thread and runs no user code.

mod resources;
mod rules;
mod trials;
mod warm_up;
mod watch;

pub(crate) use watch::loaded;

use crate::classes;
use crate::folder::{Folder, Sort};
use crate::image::{self, Header};
use crate::journal::{Journal, Needs, Origin};
use crate::key::{Configuration, Key, Program};
use crate::survey::called_methods;
use heap::Collection;
use runtime::metadata::AddressSpace;
use runtime::objects::{collection, interning};
use runtime::thread::{doorway, lifecycle};
use runtime::{Services, Settings, Thread, Vm, boot, globals};
use std::ffi::OsStr;
use std::io::{self, Error};
use std::os::unix::ffi::OsStrExt;
use watch::{Findings, Phase, Watch};

/// The general image stops learning at this many methods, because every first run maps it.
const MOST_GENERAL_METHODS: usize = 40_000;
/// The builder sizes its heap as on a machine with this much memory.
const BUILDER_MEMORY: u64 = 8 << 30;
/// The exit status of a builder whose boot has done something that cannot be saved.
const CANNOT_BE_SAVED: i32 = 3;

/// Whether a build has shown that this configuration can have no image.
pub(crate) fn has_failed(folder: &Folder, general: Key) -> bool {
    folder.path(general, Sort::Seen).exists()
}

/// Works through the journals. Unless it `waits`, it leaves them to a builder that is already running.
pub(crate) fn build_pending(folder: &Folder, services: &'static dyn Services, waits: bool) -> io::Result<()> {
    let (lock, mut result) = (folder.lock_file()?, Ok(()));
    let newest = || {
        folder
            .files()
            .into_iter()
            .filter(|file| file.sort.is_pending())
            .max_by_key(|file| (file.sort == Sort::NewClasses, file.metadata.modified().ok()))
    };
    // Looking again after unlocking catches a journal whose own helper has just found the lock taken.
    while let Some(pending) = newest() {
        if if waits { lock.lock().is_err() } else { lock.try_lock().is_err() } {
            break;
        }
        let (journal, classes) = match pending.sort {
            Sort::NewClasses => (None, classes::open_news(&pending.path)),
            _ => (Journal::read(&pending.path), None),
        };
        if std::fs::remove_file(&pending.path).is_err() && pending.path.exists() {
            return Err(Error::other("the cache folder cannot be changed"));
        }
        result = result.and(journal.map_or(Ok(()), |journal| learn(folder, services, journal)));
        result = result.and(classes.map_or(Ok(()), |news| classes::merge(folder, news)));
        folder.trim();
        lock.unlock()?;
    }
    result
}

fn learn(folder: &Folder, services: &'static dyn Services, mut journal: Journal) -> io::Result<()> {
    let general_key = journal.configuration.key();
    let key = journal.program.key(general_key, journal.uses_class_path());
    if let Some(mut earlier) = Journal::read(&folder.path(key, Sort::Learned)) {
        journal.changes.absorb(&earlier.changes);
        journal.changes_jars |= earlier.changes_jars;
        if !journal.is_complete {
            earlier.needs.absorb(&journal.needs, |_| true);
            (journal.needs, journal.generation) = (earlier.needs, earlier.generation + 1);
            // A run's profiles start from the saved ones, so they replace those.
            let renewed: std::collections::HashSet<_> =
                journal.profiles.iter().map(|profile| profile.method.clone()).collect();
            journal.profiles.extend(earlier.profiles.into_iter().filter(|profile| !renewed.contains(&profile.method)));
        }
    }
    let has_general = image::open(folder, general_key).is_some();
    let mut general = Journal::read(&folder.path(general_key, Sort::Learned)).filter(|_| has_general);
    let general = general.get_or_insert_with(|| Journal {
        program: Program::default(),
        needs: Needs::default(),
        profiles: Vec::new(),
        ..journal.clone()
    });
    let known = general.needs.methods.len();
    general.needs.absorb(&journal.needs, |class| class.origin == Origin::Boot);
    // What one program has done before its main method, another may do after.
    general.needs.initializations.iter_mut().for_each(|(_, is_early)| *is_early = false);

    let save = |key, journal: &Journal| {
        build_apart(folder, services, key, journal).and_then(|()| journal.write(folder, key, Sort::Learned))
    };
    let result = save(key, &journal);
    let has_grown = general.needs.methods.len() > known + known / 5 && known < MOST_GENERAL_METHODS;
    let is_wanted = has_grown && !journal.configuration.has_agents() && !has_failed(folder, general_key);
    if is_wanted { save(general_key, general).and(result) } else { result }
}

fn build_apart(folder: &Folder, services: &'static dyn Services, key: Key, journal: &Journal) -> io::Result<()> {
    match trials::in_child(|| {
        build(folder, services, key, journal).inspect_err(|error| eprintln!("{key}: {error}")).map_or(1, |()| 0)
    })? {
        0 => Ok(()),
        status => {
            if status == CANNOT_BE_SAVED {
                std::fs::write(folder.path(journal.configuration.key(), Sort::Seen), [])?;
            }
            Err(Error::other(format!("{key} could not be built")))
        }
    }
}

fn build(folder: &Folder, services: &'static dyn Services, key: Key, journal: &Journal) -> io::Result<()> {
    let configuration = &journal.configuration;
    for (name, value) in ["LC_CTYPE", "LC_MESSAGES"].into_iter().zip(&configuration.locale) {
        // SAFETY: this process has one thread.
        unsafe { std::env::set_var(name, OsStr::from_bytes(value)) };
    }
    let jdk = Box::leak(Box::new(configuration.jdk().ok_or_else(|| Error::other("the JDK is gone"))?));
    let mut options = options::VmOptions { max_ram: Some(BUILDER_MEMORY), ..configuration.options() };
    // A restored VM replaces these, and the user's own values stay out of the cache.
    options.properties.extend(crate::switches::HOLES.map(|(name, _)| (name.into(), b"/".to_vec())));
    let settings = Settings { options, jdk, services, observer: Some(&Watch) };
    let space = AddressSpace::reserve(settings.heap_limits())?;
    if Configuration::of(&settings).map(|own| own.key()) != Ok(configuration.key()) || !space.suits_images() {
        // Files in the key have changed since the run, so no run will ask for this image.
        return Ok(());
    }
    Vm::create(settings, space)?;
    let is_general = key == configuration.key();
    watch::begin(journal);
    let record = lifecycle::attach(false)?;
    // SAFETY: the record is this thread's.
    let missed = unsafe {
        doorway::enter_unscoped(record, |thread| thread.scope(|thread| prepare(thread, journal, is_general)))
    };
    let Findings { guards, class_names, replays, warnings } = watch::finish().map_err(Error::other)?;
    image::write(
        folder,
        Header {
            key,
            is_general,
            main: journal.program.main.clone(),
            guards,
            class_names,
            replays,
            warnings,
            methods: called_methods().count(),
            missed_methods: missed,
            generation: journal.generation,
            classes: globals().class_count.load(std::sync::atomic::Ordering::Relaxed),
            features: if runtime::execution::tiers::saved_code().next().is_some() { masm::features() } else { 0 },
            sizes: Default::default(),
        },
    )
}

/// Brings the VM to the state that is saved, and returns how many of the journal's methods it lacks.
fn prepare(thread: &mut Thread, journal: &Journal, is_general: bool) -> usize {
    let prepared = (|| {
        warm_up::place_first(thread, &journal.needs)?;
        if !boot::start_library(thread)? {
            std::process::exit(CANNOT_BE_SAVED);
        }
        boot::finish_library(thread)?;
        let missed = warm_up::run(thread, journal, is_general)?;
        watch::enter(Phase::Closing);
        resources::release(thread).map(|()| missed)
    })();
    let missed = prepared.unwrap_or_else(|_| boot::abandon_with_exception(thread));
    collection::collect(thread, Collection::IntoFixed);
    interning::freeze();
    for method in globals().permanent.target().classes().flat_map(|class| class.methods) {
        // In the general image a method's first call shows, so that a program's journal lists only what it has used.
        if is_general { method.close_entry() } else { method.open_entry() }
    }
    runtime::execution::tiers::optimize_ahead(thread, &crate::profiles::resolve(&journal.profiles));
    missed
}
