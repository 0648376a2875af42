//! Access control (JVMS 5.4.4): classes across packages and modules, members, and nests.

use super::Class;
use crate::linking::pool;
use crate::loading::module::{Module, Package};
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
    if target.package == package || package.module.loader.is_for_accessor {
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
        check_class(self.package, self, target).or_else(|denial| {
            let target = target.element();
            let message = match denial {
                Denial::NotPublic if self.is_old_companion_of(target) => return Ok(()),
                Denial::NotPublic => {
                    format!("failed to access class {target} from class {self} ({})", target.locate_with(self))
                }
                Denial::Modules(reason) => reason,
            };
            Err(Failure::new(errors::ILLEGAL_ACCESS, message))
        })
    }

    /// Whether this class may use a member of `holder` that it named through `named`.
    /// Nest hosts count only once [`Self::nest_host`] has found them.
    pub fn may_access(&self, named: &Self, holder: &Self, flags: u16) -> bool {
        let is_related = || flags & access::STATIC != 0 || self.is_subtype_of(named) || named.is_subtype_of(self);
        if flags & access::PUBLIC != 0
            || self == holder
            || self.loader.is_for_accessor
            || self.is_old_companion_of(holder)
        {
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
        Ok(self.nest_host.set_once(self.claimed_host(thread)?.unwrap_or(self)))
    }

    /// The host that the class names, or what is wrong with that claim.
    pub(crate) fn claimed_host(&'static self, thread: &mut Thread) -> Result<Result<&'static Self, String>> {
        let (index @ 1.., false) = (self.file.attributes.nest_host, self.is_hidden) else { return Ok(Ok(self)) };
        let host = match pool::class(thread, self, index) {
            Ok(host) => host,
            Err(thrown) => {
                let error = thread.catch(known::linkage_error::CLASS).ok_or(thrown)?.raw(thread);
                let (host, reason) =
                    (crate::dotted(self.pool().class_name(index)), error.message().unwrap_or_default());
                return Ok(Err(format!(
                    "Nest host resolution of {self} with host {host} failed: {}: {reason}",
                    error.class()
                )));
            }
        };
        let mut members = host.listed_classes(host.file.attributes.nest_members);
        let flaw = if host.is_array() {
            "host is not an instance class"
        } else if host.package != self.package {
            "types are in different packages"
        } else if !members.any(|index| host.pool().class_name(index) == self.name) {
            "current type is not listed as a nest member"
        } else {
            return Ok(Ok(host));
        };
        Ok(Err(format!(
            "Type {self} (loader: {}) is not a nest member of type {host} (loader: {}): {flaw}",
            self.loader, host.loader
        )))
    }

    /// Says which module and loader the class is in, as messages about casts and access do.
    pub fn locate(&self) -> String {
        format!("{self} is in {}", self.module().whereabouts())
    }

    /// Also names the parent of a loader that is not built in.
    pub fn locate_with_parent(&self) -> String {
        let Some(object) = self.loader.object_while_running().filter(|_| !self.loader.is_builtin) else {
            return self.locate();
        };
        let name =
            object.reference(known::class_loader::PARENT).and_then(|it| it.reference(known::class_loader::NAME_AND_ID));
        format!(
            "{}, parent loader {}",
            self.locate(),
            name.map_or_else(|| "'bootstrap'".to_owned(), crate::Raw::to_text)
        )
    }

    /// What messages call it.
    pub fn sort(&self) -> &'static str {
        match (self.is_interface(), self.is_abstract()) {
            (true, _) => "interface",
            (_, true) => "abstract class",
            _ => "class",
        }
    }

    /// Compilers before Java 5 let the classes of one program use each other's private parts, and those still run.
    fn is_old_companion_of(&self, other: &Self) -> bool {
        let domain = |class: &Self| class.mirror().reference(known::class::DOMAIN);
        self.file.major.max(other.file.major) < 49
            && self.loader.is_builtin
            && self.loader == other.loader
            && domain(self) == domain(other)
    }

    pub fn locate_with(&self, other: &Self) -> String {
        other.locate_after(self, self.module())
    }

    /// The same for this class and another that comes first, and may not be defined yet.
    pub(crate) fn locate_after(&self, first: &dyn std::fmt::Display, module: &Module) -> String {
        match self.module() == module {
            true => format!("{first} and {self} are in {}", module.whereabouts()),
            false => format!("{first} is in {}; {}", module.whereabouts(), self.locate()),
        }
    }
}

impl Module {
    fn whereabouts(&self) -> String {
        let name =
            self.name.map_or_else(|| "unnamed module".to_owned(), |name| format!("module {}", crate::text(name)));
        let version =
            self.version().filter(|_| !self.location().is_some_and(|location| location.starts_with(b"jrt:/")));
        let version = version.map(|version| format!("@{}", crate::text(version))).unwrap_or_default();
        format!("{name}{version} of loader {}", self.loader)
    }
}
