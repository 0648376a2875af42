//! Where the boot loader's classes come from: `--patch-module`, the JDK's image, and `-Xbootclasspath/a`.

use super::define::{self, Bytes, Request};
use super::loader::package_name;
use crate::locks::{Mutex, Rank};
use crate::{Class, Loader, Result, Thread, globals, vm};
use jdk::class_path::Entry;
use jdk::image::Image;
use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

const BASE: &[u8] = b"java.base";

/// Each source is opened when first needed, which for a short program may be never.
#[derive(Default)]
pub struct BootClasses {
    image: OnceLock<Image>,
    patches: OnceLock<Vec<(&'static [u8], Entry)>>,
    /// The entries from the options, and then those that agents have added.
    appended: OnceLock<Mutex<Vec<(&'static Path, Entry)>>>,
}

impl BootClasses {
    pub fn modules_path(&self) -> PathBuf {
        vm().jdk.root.join("lib/modules")
    }

    /// The whole of the JDK's `lib/modules`.
    pub fn modules_file(&'static self) -> &'static [u8] {
        vm().metadata.space.map_modules(vm().jdk).unwrap_or_else(|error| self.give_up(&error))
    }

    fn image(&'static self) -> &'static Image {
        self.image.get_or_init(|| Image::new(self.modules_file()).unwrap_or_else(|error| self.give_up(&error)))
    }

    fn give_up(&self, error: &dyn std::error::Error) -> ! {
        crate::boot::abandon(&format!("Cannot read {}: {error}", self.modules_path().display()))
    }

    pub(super) fn is_base(&'static self, package: &[u8]) -> bool {
        self.image().module_of_package(package) == Some(BASE)
    }

    fn find_in_module(&'static self, module: &[u8], path: &[u8]) -> Option<Cow<'static, [u8]>> {
        let patches = self.patches.get_or_init(|| {
            let paths = vm()
                .options
                .patch_modules
                .iter()
                .flat_map(|(module, paths)| paths.iter().map(move |path| (module, path)));
            paths.filter_map(|(module, path)| Some((&module[..], Entry::open(path)?))).collect()
        });
        let patched = patches.iter().filter(|(patched, _)| *patched == module).find_map(|(_, entry)| entry.read(path));
        patched.map(Cow::Owned).or_else(|| self.image().find(module, path))
    }

    fn appended(&self) -> &Mutex<Vec<(&'static Path, Entry)>> {
        let open = |path: &'static PathBuf| Some((path.as_path(), Entry::open(path)?));
        self.appended.get_or_init(|| Mutex::new(Rank::Leaf, vm().options.boot_append.iter().filter_map(open).collect()))
    }

    /// Says whether the path names a jar or a folder.
    pub fn append(&self, path: &Path) -> bool {
        Entry::open(path).map(|entry| self.appended().lock().push((Box::leak(path.into()), entry))).is_some()
    }

    fn find_appended(&self, path: &[u8]) -> Option<(&'static Path, Vec<u8>)> {
        self.appended().lock().iter().find_map(|(source, entry)| Some((*source, entry.read(path)?)))
    }

    /// The appended entry that a package's first class came from.
    pub fn source_of_package(&self, package: &[u8]) -> Option<&'static Path> {
        let classes =
            globals().permanent.target().classes().filter(|class| class.loader.is_boot() && !class.is_array());
        let first = classes.filter(|class| package_name(class.name) == package).last()?;
        self.find_appended(&[first.name, b".class"].concat()).map(|(source, _)| source)
    }
}

pub(super) fn load(thread: &mut Thread, name: &[u8]) -> Result<Option<&'static Class>> {
    let sources = &vm().boot_classes;
    let path = [name, b".class"].concat();
    let module = match globals().has_modules.load(Relaxed) {
        true => Loader::boot().package_of(name).and_then(|package| package.module.name),
        false => Some(BASE),
    };
    let found = match module {
        Some(module) => sources.find_in_module(module, &path).map(|bytes| ([b"jrt:/", module].concat(), bytes)),
        None => {
            sources.find_appended(&path).map(|(source, bytes)| (source.as_os_str().as_bytes().to_vec(), bytes.into()))
        }
    };
    let Some((source, bytes)) = found else { return Ok(None) };
    let bytes = match &bytes {
        Cow::Borrowed(lasting) => Bytes::Lasting(lasting),
        Cow::Owned(bytes) => Bytes::Passing(bytes),
    };
    let request =
        Request { name: Some(name), source: Some(&source), may_exist: true, ..Request::new(Loader::boot(), bytes) };
    define::define(thread, &request).map(Some)
}
