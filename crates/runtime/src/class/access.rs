//! Access control (JVMS 5.4.4): classes across packages and modules, members, and nests.

use super::Class;
use crate::linking::pool;
use crate::loading::module::Package;
use crate::{Failure, Result, Thread, errors, known};
use classfile::access;

/// Why a class is out of reach.
pub(crate) enum Denial {
    NotPublic,
    /// The module system's reason, in words.
    Modules(String),
}

/// Checks access to `target` from a class named `from` in `package`.
pub(crate) fn check_class(package: &Package, from: &dyn std::fmt::Display, target: &Class) -> Result<(), Denial> {
    let target = target.element();
    if target.package == package {
        return Ok(());
    } else if !target.is_public() {
        return Err(Denial::NotPublic);
    }
    let (reader, module) = (package.module, target.module());
    let reason = if !reader.reads(module) {
        format!("{reader} does not read {module}")
    } else if !target.package.is_exported_to(reader) {
        format!("{module} does not export {} to {reader}", crate::dotted(target.package.name))
    } else {
        return Ok(());
    };
    Err(Denial::Modules(format!(
        "class {from} (in {reader}) cannot access class {target} (in {module}) because {reason}"
    )))
}

impl Class {
    pub fn check_access_to(&self, target: &Self) -> Result<(), Failure> {
        check_class(self.package, self, target).map_err(|denial| {
            let target = target.element();
            let message = match denial {
                Denial::NotPublic => {
                    format!("failed to access class {target} from class {self} ({})", target.locate_with(self))
                }
                Denial::Modules(reason) => reason,
            };
            Failure::new(errors::ILLEGAL_ACCESS, message)
        })
    }

    /// Whether this class may use a member of `holder` that it named through `named`.
    /// Nest hosts count only once [`Self::nest_host`] has found them.
    pub fn may_access(&self, named: &Self, holder: &Self, flags: u16) -> bool {
        let is_related = || flags & access::STATIC != 0 || self.is_subtype_of(named) || named.is_subtype_of(self);
        if flags & access::PUBLIC != 0 || self == holder {
            true
        } else if flags & access::PRIVATE != 0 {
            self.nest_host.get().is_some_and(|host| Some(host) == holder.nest_host.get())
        } else {
            self.package == holder.package
                || flags & access::PROTECTED != 0 && !self.is_interface() && self.is_subtype_of(holder) && is_related()
        }
    }

    /// A class whose claim to a nest does not hold up is its own host.
    pub fn nest_host(&'static self, thread: &mut Thread) -> Result<&'static Self> {
        if let Some(host) = self.nest_host.get() {
            return Ok(host);
        }
        let claimed = match self.file.attributes.nest_host {
            index if index == 0 || self.is_hidden => None,
            index => thread.unless_thrown(known::linkage_error::CLASS, |thread| pool::class(thread, self, index))?,
        };
        let lists_this = |host: &&Self| {
            let mut members = host.listed_classes(host.file.attributes.nest_members);
            host.package == self.package && members.any(|index| host.pool().class_name(index) == self.name)
        };
        Ok(self.nest_host.set_once(claimed.filter(lists_this).unwrap_or(self)))
    }

    /// Says which module and loader the class is in, as messages about casts and access do.
    pub fn locate(&self) -> String {
        format!("{self} is in {}", self.whereabouts())
    }

    pub fn locate_with(&self, other: &Self) -> String {
        match self.module() == other.module() {
            true => format!("{self} and {other} are in {}", self.whereabouts()),
            false => format!("{}; {}", self.locate(), other.locate()),
        }
    }

    fn whereabouts(&self) -> String {
        let module = self.module();
        let name =
            module.name.map_or_else(|| "unnamed module".to_owned(), |name| format!("module {}", crate::text(name)));
        let version =
            module.version().filter(|_| !module.location().is_some_and(|location| location.starts_with(b"jrt:/")));
        let version = version.map(|version| format!("@{}", crate::text(version))).unwrap_or_default();
        format!("{name}{version} of loader {}", self.loader)
    }
}
