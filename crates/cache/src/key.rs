//! What selects an image: the configuration that it has booted with, and the program that it has learned from.

use crate::guards::Identity;
use crate::switches;
use options::{Verify, VmOptions};
use runtime::Settings;
use serde::{Deserialize, Serialize};
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

pub const BUILD: &str = env!("PRONTO_BUILD_ID");

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Key([u8; Self::DIGITS / 2]);

impl Key {
    pub const DIGITS: usize = 32;

    pub fn of(value: &impl Serialize) -> Self {
        let hash = blake3::hash(&postcard::to_allocvec(value).unwrap_or_default());
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// Everything that a boot depends on, apart from what a restored VM redoes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Configuration {
    pub build: String,
    home: Vec<u8>,
    root: Vec<u8>,
    /// The size and date of the JDK's classes, which stay the same when a container's layers are unpacked anew.
    modules: (u64, i64),
    runtime_version: String,
    /// The jars of `-Xbootclasspath/a`, each with its identity.
    appended: Vec<(Vec<u8>, Option<Identity>)>,
    /// The same for the module path's entries, and for the files in those that are folders.
    modules_on_path: Vec<(Vec<u8>, Option<Identity>)>,
    /// Each `-javaagent` option, without the agent's own arguments.
    agents: Vec<Vec<u8>>,
    /// The names that `LC_CTYPE` and `LC_MESSAGES` resolve to.
    pub locale: [Vec<u8>; 2],
    properties: Vec<(Vec<u8>, Vec<u8>)>,
    enable_preview: bool,
    finalization: bool,
    reduce_signals: bool,
    verifies: bool,
    object_alignment: usize,
}

fn resolve_locale(category: i32) -> Vec<u8> {
    // SAFETY: the class library is about to set the whole locale in the same way.
    let name = unsafe { libc::setlocale(category, c"".as_ptr()) };
    // SAFETY: a result is a string.
    if name.is_null() { b"?".to_vec() } else { unsafe { CStr::from_ptr(name) }.to_bytes().to_vec() }
}

fn identified(path: PathBuf) -> (Vec<u8>, Option<Identity>) {
    let identity = Identity::of(&path);
    (path.into_os_string().into_vec(), identity)
}

/// `None` if a colon in the working folder's name would split an entry.
fn absolute_entries(options: &VmOptions, path: &[u8]) -> Option<Vec<u8>> {
    let given = options.property(b"user.dir").map(|folder| PathBuf::from(OsStr::from_bytes(folder)));
    let folder = given.or_else(|| std::env::current_dir().ok())?;
    let entries = std::env::split_paths(OsStr::from_bytes(path)).map(|entry| folder.join(entry));
    std::env::join_paths(entries).ok().map(OsStringExt::into_vec)
}

/// `None` if there is an exploded module, whose files are too many to look at on each start.
fn module_files(path: &[u8]) -> Option<Vec<(Vec<u8>, Option<Identity>)>> {
    let mut files = Vec::new();
    for entry in std::env::split_paths(OsStr::from_bytes(path)) {
        let inside: Vec<_> =
            std::fs::read_dir(&entry).into_iter().flatten().flatten().map(|file| file.path()).collect();
        if inside.iter().any(|file| file.ends_with("module-info.class") || file.is_dir()) {
            return None;
        }
        files.extend(inside.into_iter().chain([entry]).map(identified));
    }
    Some(files)
}

impl Configuration {
    /// The error is why these settings need a cold boot.
    pub fn of(Settings { options, jdk, .. }: &Settings) -> Result<Self, &'static str> {
        let assertions = &options.assertions;
        let names_jdk = |(name, _): &(Vec<u8>, bool)| {
            ["java", "jdk", "sun"].iter().any(|top| name.split(|&byte| byte == b'.').next() == Some(top.as_bytes()))
        };
        let obstacles = [
            (!options.share, "-Xshare:off is set"),
            (
                options.boot_append.iter().any(|path| path.is_relative() || path.is_dir()),
                "the boot class path has a folder or a relative path",
            ),
            (options.has_native_agents(), "a native agent watches the boot"),
            (options.log.class_load || options.log.class_init, "the boot is being logged"),
            (options.verify == Verify::All, "the JDK's classes are to be verified"),
            (
                assertions.system_default || assertions.classes.iter().chain(&assertions.packages).any(names_jdk),
                "the JDK's assertions are on",
            ),
            (
                switches::NEED_COLD_BOOT.iter().any(|name| options.property(name.as_bytes()).is_some()),
                "an option acts during the boot",
            ),
        ];
        if let Some((_, reason)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            return Err(reason);
        }
        let modules = Identity::of(&jdk.root.join("lib/modules")).ok_or("the JDK has no classes")?;
        let mut properties: Vec<_> =
            options.properties.iter().filter(|(name, _)| switches::find(name).is_some()).cloned().collect();
        properties.sort();
        let mut modules_on_path = Vec::new();
        if let Some((_, path)) = properties.iter_mut().find(|(name, _)| name == b"jdk.module.path") {
            *path = absolute_entries(options, path).ok_or("the working folder's name has a colon")?;
            modules_on_path = module_files(path).ok_or("a module on the module path is a folder")?;
        }
        Ok(Self {
            build: BUILD.to_owned(),
            home: jdk.home.clone().into_os_string().into_vec(),
            root: jdk.root.clone().into_os_string().into_vec(),
            modules: (modules.size, modules.modified.0),
            appended: options.boot_append.iter().cloned().map(identified).collect(),
            modules_on_path,
            agents: options
                .agents
                .iter()
                .filter_map(|agent| Some(agent.split(|&byte| byte == b'=').next()?.to_vec()))
                .collect(),
            runtime_version: jdk.runtime_version.clone(),
            locale: [libc::LC_CTYPE, libc::LC_MESSAGES].map(resolve_locale),
            properties,
            enable_preview: options.enable_preview,
            finalization: options.finalization,
            reduce_signals: options.reduce_signals,
            verifies: options.verify != Verify::None,
            object_alignment: abi::object::object_alignment(),
        })
    }

    /// That of the general image.
    pub fn key(&self) -> Key {
        Key::of(self)
    }

    pub fn has_agents(&self) -> bool {
        !self.agents.is_empty()
    }

    pub fn jdk(&self) -> Option<jdk::Jdk> {
        let found = jdk::Jdk::at(Path::new(OsStr::from_bytes(&self.root))).ok()?;
        Some(jdk::Jdk { home: OsStr::from_bytes(&self.home).into(), ..found })
    }

    pub fn options(&self) -> VmOptions {
        VmOptions {
            properties: self.properties.clone(),
            boot_append: self.appended.iter().map(|(path, _)| OsStr::from_bytes(path).into()).collect(),
            agents: self.agents.clone(),
            enable_preview: self.enable_preview,
            finalization: self.finalization,
            reduce_signals: self.reduce_signals,
            verify: if self.verifies { Verify::Remote } else { Verify::None },
            object_alignment: self.object_alignment,
            ..VmOptions::default()
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    /// The main class, module or jar. Its arguments are left out.
    pub main: Vec<u8>,
    /// With absolute entries.
    pub class_path: Vec<u8>,
}

impl Program {
    pub fn of(options: &VmOptions) -> Self {
        let command = options.property(b"sun.java.command").unwrap_or_default();
        let given = options
            .property(b"java.class.path")
            .map_or_else(|| std::env::var_os("CLASSPATH").unwrap_or_default().into_vec(), <[u8]>::to_vec);
        // An empty class path is the working folder, except for a module.
        let has_path = !given.is_empty() || options.property(b"jdk.module.main").is_none();
        Self {
            main: command.split(|&byte| byte == b' ').next().unwrap_or_default().to_vec(),
            class_path: absolute_entries(options, &given).filter(|_| has_path).unwrap_or_default(),
        }
    }

    /// An image without classes from the class path serves the program wherever it runs.
    pub fn key(&self, general: Key, with_class_path: bool) -> Key {
        Key::of(&(general, &self.main, with_class_path.then_some(&self.class_path)))
    }
}
