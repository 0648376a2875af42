//! Modules and packages, as far as access checks need them.

use super::define::DEFINITION;
use crate::metadata::{Area, Link, Named, Unit, record_identity};
use crate::{Failure, Loader, Raw, class, dotted, errors, globals, known, text};
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// A set of modules that only grows. It lists numbers rather than records, which may be unloaded.
#[repr(C)]
#[derive(Default)]
struct ModuleSet {
    newest: Link<Member>,
    has_all_unnamed: AtomicBool,
    has_all: AtomicBool,
}

#[repr(C)]
struct Member {
    number: u64,
    older: Option<&'static Member>,
}

/// What to add to a module's reads or a package's exports.
#[derive(Clone, Copy)]
pub enum Audience {
    All,
    AllUnnamed,
    One(&'static Module),
}

impl ModuleSet {
    fn contains(&self, module: &Module) -> bool {
        self.has_all.load(Relaxed)
            || module.name.is_none() && self.has_all_unnamed.load(Relaxed)
            || std::iter::successors(self.newest.get(), |member| member.older)
                .any(|member| member.number == module.number)
    }

    fn add(&self, unit: &Unit, audience: Audience) {
        let _guard = DEFINITION.lock();
        match audience {
            Audience::All => self.has_all.store(true, Relaxed),
            Audience::AllUnnamed => self.has_all_unnamed.store(true, Relaxed),
            Audience::One(module) if self.contains(module) => {}
            Audience::One(module) => {
                self.newest
                    .set(Some(unit.store(Area::Mutable, Member { number: module.number, older: self.newest.get() })));
            }
        }
    }
}

#[repr(C)]
pub struct Module {
    pub loader: &'static Loader,
    pub name: Option<&'static [u8]>,
    number: u64,
    object: Link<AtomicU32>,
    /// The version and the location.
    origin: Link<[Option<&'static [u8]>; 2]>,
    reads: ModuleSet,
    is_open: AtomicBool,
}

#[repr(C)]
pub struct Package {
    /// With slashes.
    pub name: &'static [u8],
    pub module: &'static Module,
    exports: ModuleSet,
    /// Whether the program has asked for one of its classes.
    pub has_classes: AtomicBool,
}

record_identity!(Module, Package);

impl Named for Module {
    fn name(&self) -> &[u8] {
        self.name.unwrap_or_default()
    }
}

impl Named for Package {
    fn name(&self) -> &[u8] {
        self.name
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hash = |object: Raw| crate::thread::current().map_or(0, |thread| object.identity_hash(thread));
        match self.name {
            Some(name) => write!(out, "module {}", text(name)),
            None => write!(out, "unnamed module @{:#x}", self.object_while_running().map_or(0, hash)),
        }
    }
}

/// The arguments of `Module.defineModule0`.
pub struct Definition<'a> {
    pub is_open: bool,
    pub version: Option<Vec<u8>>,
    pub location: Option<Vec<u8>>,
    pub packages: &'a [Vec<u8>],
}

impl Module {
    pub(crate) fn create(loader: &'static Loader, name: Option<&[u8]>) -> &'static Self {
        let module = Self {
            loader,
            name: name.map(|name| loader.unit.copy(name)),
            number: globals().module_count.fetch_add(1, Relaxed),
            object: Link::default(),
            origin: Link::default(),
            reads: ModuleSet::default(),
            is_open: name.is_none().into(),
        };
        loader.unit.store(Area::Mutable, module)
    }

    /// The record of a `java.lang.Module`. A named one has none until it is defined.
    pub fn of(object: Raw) -> Option<&'static Self> {
        match object.reference(known::module::NAME) {
            // SAFETY: only `attach` sets the field, and the object keeps its loader alive.
            Some(_) => unsafe { Self::at(object.get(known::module::RECORD)) },
            None => Some(Loader::of(object.reference(known::module::LOADER)).unnamed_module()),
        }
    }

    pub fn attach(&self, object: Raw) {
        self.object.set(Some(self.loader.unit.hold(Some(object))));
        object.set(known::module::RECORD, self.address());
    }

    /// The caller is running, and is done with the result before its next safepoint.
    pub(crate) fn object_while_running<'t>(&self) -> Option<Raw<'t>> {
        // SAFETY: a cell is always current.
        unsafe { Raw::from_bits(self.object.get()?.load(Relaxed)) }
    }

    pub fn object<'s>(&self, thread: &crate::Thread<'s>) -> Option<crate::Local<'s>> {
        thread.keep(self.object_while_running())
    }

    pub fn version(&self) -> Option<&'static [u8]> {
        self.origin.get()?[0]
    }

    pub fn location(&self) -> Option<&'static [u8]> {
        self.origin.get()?[1]
    }

    pub fn is_base(&self) -> bool {
        self == globals().base_module.target()
    }

    pub(crate) fn reads(&self, other: &Self) -> bool {
        self == other || self.name.is_none() || other.is_base() || self.reads.contains(other)
    }

    pub fn add_reads(&self, audience: Audience) {
        self.reads.add(self.loader.unit, audience);
    }

    pub fn define(object: Raw, definition: &Definition) -> Result<(), Failure> {
        let illegal = |message: String| Err(Failure::new(errors::ILLEGAL_ARGUMENT, message));
        let Some(name) = object.reference(known::module::NAME).map(Raw::to_mutf8) else {
            return illegal("Module name cannot be null".into());
        };
        let loader = Loader::of(object.reference(known::module::LOADER));
        let (unit, shown, _guard) = (loader.unit, text(&name), DEFINITION.lock());
        let base = Some(globals().base_module.target()).filter(|base| base.name == Some(&name) && loader.is_boot());
        if loader.modules.find(&name).is_some() {
            return Err(Failure::new(errors::ILLEGAL_STATE, format!("Module {shown} is already defined")));
        }
        for package in definition.packages {
            if !loader.is_privileged && (package == b"java" || package.starts_with(b"java/")) {
                let class = loader.object_while_running().map(|object| object.class().to_string()).unwrap_or_default();
                return illegal(format!(
                    "Class loader (instance of): {class} tried to define prohibited package name: {}",
                    dotted(package)
                ));
            } else if let Some(taken) = loader.packages.find(package).filter(|taken| Some(taken.module) != base) {
                let place = taken
                    .module
                    .name
                    .map_or("the unnamed module".to_owned(), |other| format!("another module, {},", text(other)));
                let message = format!(
                    "Package {} for module {shown} is already in {place} defined to the class loader",
                    dotted(package)
                );
                return Err(Failure::new(errors::ILLEGAL_STATE, message));
            }
        }
        let module = base.unwrap_or_else(|| Self::create(loader, Some(&name)));
        let origin = [&definition.version, &definition.location].map(|text| text.as_ref().map(|text| unit.copy(text)));
        module.origin.set(Some(unit.store(Area::Constant, origin)));
        module.is_open.store(definition.is_open, Relaxed);
        module.attach(object);
        loader.modules.insert(unit, module);
        for package in definition.packages.iter().filter(|package| loader.packages.find(package).is_none()) {
            Package::create(module, package);
        }
        if base.is_some() {
            class::attach_base_module(object);
            globals().has_modules.store(true, Relaxed);
        }
        Ok(())
    }
}

impl Package {
    /// The caller holds the definition lock.
    pub(super) fn create(module: &'static Module, name: &[u8]) -> &'static Self {
        let unit = module.loader.unit;
        let package = Self { name: unit.copy(name), module, exports: ModuleSet::default(), has_classes: false.into() };
        let package = unit.store(Area::Mutable, package);
        module.loader.packages.insert(unit, package);
        package
    }

    pub(crate) fn is_exported_to(&self, reader: &Module) -> bool {
        self.module == reader || self.module.is_open.load(Relaxed) || self.exports.contains(reader)
    }

    pub fn export(&self, audience: Audience) {
        self.exports.add(self.module.loader.unit, audience);
    }
}
