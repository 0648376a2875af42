//! System properties: `-D`, and the module options, which reach the class library as properties.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::parser::{Parser, split_at_first};
use crate::{OptionError, VmOptions};

const BOOT_APPEND: &[u8] = b"jdk.boot.class.path.append";
const MODULE_PREFIX: &str = "jdk.module.";

/// A module option, its property after `jdk.module.`, and whether each use gets a number of its own.
const MODULE_OPTIONS: [(&str, &str, bool); 10] = [
    ("--add-modules", "addmods", true),
    ("--add-reads", "addreads", true),
    ("--add-exports", "addexports", true),
    ("--add-opens", "addopens", true),
    ("--patch-module", "patch", true),
    ("--enable-native-access", "enable.native.access", true),
    ("--illegal-native-access", "illegal.native.access", false),
    ("--limit-modules", "limitmods", false),
    ("--module-path", "path", false),
    ("--upgrade-module-path", "upgrade.path", false),
];

impl VmOptions {
    pub fn property(&self, name: &[u8]) -> Option<&[u8]> {
        self.properties.iter().find(|(known, _)| known == name).map(|(_, value)| &value[..])
    }

    pub(crate) fn set_property(&mut self, name: &[u8], value: &[u8]) {
        match self.properties.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value.to_vec(),
            None => self.properties.push((name.to_vec(), value.to_vec())),
        }
    }

    /// Adds a value to a property that the class library reads as `name.0`, `name.1` and so on.
    fn add_numbered_property(&mut self, name: &str, value: &[u8]) {
        let stem = format!("{MODULE_PREFIX}{name}.");
        let count = self.properties.iter().filter(|(known, _)| known.starts_with(stem.as_bytes())).count();
        self.properties.push((format!("{stem}{count}").into_bytes(), value.to_vec()));
    }

    pub(crate) fn add_root_module(&mut self, module: &[u8]) {
        self.add_numbered_property("addmods", module);
    }

    pub(crate) fn append_to_boot_path(&mut self, path: &[u8]) {
        self.boot_append.extend(split_path(path));
        let whole = match self.property(BOOT_APPEND) {
            Some(earlier) => [earlier, b":", path].concat(),
            None => path.to_vec(),
        };
        self.set_property(BOOT_APPEND, &whole);
    }
}

impl Parser {
    /// Applies what follows `-D`.
    pub(crate) fn define(&mut self, definition: &[u8]) -> Result<(), OptionError> {
        let (name, value) = split_at_first(b'=', definition).unwrap_or((definition, b""));
        match name {
            b"java.ext.dirs" | b"java.endorsed.dirs" if !matches!(value, b"" | b"\"\"") => {
                let advice = match name {
                    b"java.ext.dirs" => " Use -classpath instead.",
                    _ => {
                        "Endorsed standards and standalone APIs\n\
                          in modular form will be supported via the concept of upgradeable modules."
                    }
                };
                let definition = String::from_utf8_lossy(definition);
                return Err(OptionError::on_stdout(format!("-D{definition} is not supported. {advice}")));
            }
            // Only their options set these.
            BOOT_APPEND | b"sun.nio.MaxDirectMemorySize" => {}
            _ if is_reserved(name) => self.warn(
                "Ignoring system property options whose names match the '-Djdk.module.*'. \
                 names that are reserved for internal use.",
            ),
            _ => self.options.set_property(name, value),
        }
        if name.starts_with(b"com.sun.management") {
            self.options.add_root_module(b"jdk.management.agent");
        }
        Ok(())
    }

    /// Applies `option=value` if it is a module option, and says whether it was.
    pub(crate) fn module_option(&mut self, option: &[u8], value: &[u8]) -> Result<bool, OptionError> {
        let Some(&(_, name, numbered)) = MODULE_OPTIONS.iter().find(|known| known.0.as_bytes() == option) else {
            return Ok(false);
        };
        if name == "patch" {
            self.patch_module(value)?;
        }
        match numbered {
            true => self.options.add_numbered_property(name, value),
            false => self.options.set_property(format!("{MODULE_PREFIX}{name}").as_bytes(), value),
        }
        Ok(true)
    }

    fn patch_module(&mut self, patch: &[u8]) -> Result<(), OptionError> {
        let (module, path) = split_at_first(b'=', patch)
            .ok_or_else(|| OptionError::on_stdout("Missing '=' in --patch-module specification"))?;
        // The class library makes this check for every other module.
        if module == b"java.base" && self.options.patch_modules.iter().any(|(patched, _)| patched == module) {
            return Err(OptionError::in_initialization("Cannot specify java.base more than once to --patch-module"));
        }
        self.options.patch_modules.push((module.to_vec(), split_path(path).collect()));
        Ok(())
    }
}

fn is_reserved(property: &[u8]) -> bool {
    let Some(name) = property.strip_prefix(MODULE_PREFIX.as_bytes()) else { return false };
    MODULE_OPTIONS.iter().any(|known| matches!(name.strip_prefix(known.1.as_bytes()), Some([] | [b'.', ..])))
}

fn split_path(path: &[u8]) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(OsStr::from_bytes(path)).filter(|entry| !entry.as_os_str().is_empty())
}
