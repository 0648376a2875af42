//! Images: saved VMs that a later process maps instead of booting.
//!
//! An image holds the heap, metadata and code of a VM that has booted, and has then loaded, compiled and linked ahead
//! what earlier runs have needed. The *general* image of a configuration holds only the JDK's classes, and serves any
//! program. A *program* image adds that program's. None holds anything that a program has computed. The classes that
//! no image can hold are found by their content, in [`classes`].
//!
//! A run that has done new work leaves a journal, and a detached helper builds from it. Whatever goes wrong in here
//! costs time and nothing else, so errors are dropped, or shown by `-XX:+ProntoTraceCache`.

mod builder;
mod classes;
pub mod commands;
mod folder;
mod guards;
mod image;
mod jars;
mod journal;
mod key;
mod profiles;
mod recorder;
mod restore;
mod sealed;
mod survey;
mod switches;

pub use classes::recall;
pub use recorder::{Moment, defined, describe_use, forget_boot, initializing, learn, may_have_news};
pub use restore::{prepare_native, resume};

use folder::Folder;
use guards::Changes;
use image::Header;
use key::{Configuration, Key, Program};
use runtime::Settings;
use runtime::metadata::AddressSpace;
use std::sync::OnceLock;

/// How this process has started, if it may use the cache.
struct Start {
    folder: Folder,
    configuration: Configuration,
    program: Program,
    restored: Option<Header>,
    /// What has changed, if the program has an image that no longer fits its files.
    changes: Option<Changes>,
}

impl Start {
    fn own_image(&self) -> Option<&Header> {
        self.restored.as_ref().filter(|header| !header.is_general)
    }
}

static START: OnceLock<Start> = OnceLock::new();

/// Whether bytes decode as an image's header. It is the fuzzer's way in, and tries them as a journal too.
#[doc(hidden)]
pub fn accepts_header(bytes: &[u8]) -> bool {
    _ = postcard::from_bytes::<journal::Journal>(bytes);
    postcard::from_bytes::<Header>(bytes).is_ok_and(|header| header.content_size().is_some())
}

fn trace(options: &options::VmOptions, message: std::fmt::Arguments) {
    if options.trace_cache {
        eprintln!("[cache] {message}");
    }
}

/// Reserves the VM's address space, and maps the best image that fits. Says whether there was one.
pub fn reserve(settings: &Settings) -> std::io::Result<(AddressSpace, bool)> {
    let (options, limits) = (&settings.options, settings.heap_limits());
    let mut space = AddressSpace::reserve(limits)?;
    classes::allow(settings);
    let usable =
        if space.suits_images() { Configuration::of(settings) } else { Err("the images' addresses are taken") };
    let opened = usable.and_then(|configuration| Ok((configuration, Folder::open().ok_or("no safe cache folder")?)));
    let Ok((configuration, folder)) = opened.inspect_err(|reason| trace(options, format_args!("not used: {reason}")))
    else {
        return Ok((space, false));
    };
    // With agents, an image has only what is loaded before they watch, which is the same for every program.
    let program = if configuration.has_agents() { Program::default() } else { Program::of(options) };
    let general = configuration.key();
    let mut start = Start { folder, configuration, program, restored: None, changes: None };
    let keys: [Key; 3] = [start.program.key(general, true), start.program.key(general, false), general];
    for key in keys {
        let Some((file, header)) = image::open(&start.folder, key) else { continue };
        let broken: Vec<_> =
            header.guards.iter().filter_map(|guard| Some((guard, guard.changes(&header.class_names)?))).collect();
        if let Some((guard, _)) = broken.first() {
            trace(options, format_args!("{key} is passed over: {} has changed", guard.path().display()));
            broken.iter().for_each(|(_, changes)| start.changes.get_or_insert_default().absorb(changes));
        } else if let Err(error) = image::map(&file, &header, &mut space, settings.jdk) {
            trace(options, format_args!("{key} cannot be mapped: {error}"));
            drop(space);
            return AddressSpace::reserve(limits).map(|space| (space, false));
        } else {
            trace(
                options,
                format_args!("restored the {} image {key}", if header.is_general { "general" } else { "program's" }),
            );
            start.restored = Some(header);
            break;
        }
    }
    let is_restored = START.get_or_init(|| start).restored.is_some();
    Ok((space, is_restored))
}
