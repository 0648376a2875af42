//! Class loaders, each with its dictionary of the classes that it has been asked for.

use super::define::DEFINITION;
use super::module::{Module, Package};
use super::{boot_classes, constraints};
use crate::metadata::{Area, Link, Table, Unit, record_identity};
use crate::objects::raw::store;
use crate::{Class, Failure, Local, OrThrow, Raw, Result, Thread, dotted, errors, globals, known, text, vm};
use classfile::{Kind, descriptor};
use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

#[repr(C)]
pub struct Loader {
    pub unit: &'static Unit,
    /// The cell of the `ClassLoader` object. The boot loader has none.
    object: Option<&'static AtomicU32>,
    /// The classes that this loader has defined or initiated.
    pub classes: Table<Class>,
    pub packages: Table<Package>,
    pub modules: Table<Module>,
    pub(super) unnamed_module: Link<Module>,
    /// The boot, platform and application loaders are never collected, and delegate by package.
    pub is_builtin: bool,
    /// Whether the JDK's internal annotations take effect.
    pub is_privileged: bool,
    /// Whether it holds a class that reflection has generated, which is not verified and may access anything.
    pub is_for_accessor: bool,
}

record_identity!(Loader);

/// As error messages name it.
impl fmt::Display for Loader {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = self.object_while_running().and_then(|object| object.reference(known::class_loader::NAME_AND_ID));
        out.write_str(&name.map_or_else(|| "'bootstrap'".to_owned(), Raw::to_text))
    }
}

impl Loader {
    pub fn boot() -> &'static Self {
        globals().boot_loader.target()
    }

    pub fn is_boot(&self) -> bool {
        self.object.is_none()
    }

    pub(crate) fn create(unit: &'static Unit, object: Option<Raw>) -> &'static Self {
        let is = |class: known::KnownClass| object.is_none_or(|object| class.includes(object.class()));
        let record = Self {
            unit,
            object: object.map(|object| unit.hold(Some(object))),
            classes: Table::default(),
            packages: Table::default(),
            modules: Table::default(),
            unnamed_module: Link::default(),
            is_builtin: is(known::builtin_loader::CLASS),
            is_privileged: is(known::platform_loader::CLASS),
            is_for_accessor: object.is_some_and(|object| known::accessor_loader::CLASS.is(object.class())),
        };
        let loader = unit.store(Area::Mutable, record);
        loader.unnamed_module.set(Some(Module::create(loader, None)));
        loader
    }

    /// The record of a `ClassLoader` object, if it has needed one.
    pub fn existing(object: Option<Raw>) -> Option<&'static Self> {
        // SAFETY: only `of` sets the field, and the object keeps the record's unit alive.
        object.map_or(Some(Self::boot()), |object| unsafe { Self::at(object.get(known::class_loader::RECORD)) })
    }

    pub fn of(object: Option<Raw>) -> &'static Self {
        Self::existing(object).unwrap_or_else(|| {
            let _guard = DEFINITION.lock();
            let (None, Some(object)) = (Self::existing(object), object) else { return Self::of(object) };
            let is_builtin = known::builtin_loader::CLASS.includes(object.class()) && object.class().loader.is_boot();
            let unit = if is_builtin { globals().permanent.target() } else { Unit::create_unloadable() };
            let loader = Self::create(unit, Some(object));
            if let Some(module) = object.reference(known::class_loader::UNNAMED_MODULE) {
                loader.unnamed_module().attach(module);
            }
            store(object.cell(known::class_loader::ANCHOR.offset()), unit.anchor());
            std::sync::atomic::fence(Ordering::Release);
            object.set(known::class_loader::RECORD, loader.address());
            loader
        })
    }

    pub fn unnamed_module(&self) -> &'static Module {
        self.unnamed_module.target()
    }

    /// The caller is running, and is done with the result before its next safepoint.
    pub(crate) fn object_while_running<'t>(&self) -> Option<Raw<'t>> {
        // SAFETY: a cell is always current.
        unsafe { Raw::from_bits(self.object?.load(Ordering::Relaxed)) }
    }

    pub fn object<'s>(&self, thread: &Thread<'s>) -> Option<Local<'s>> {
        thread.keep(self.object_while_running())
    }

    /// A class or array class that this loader has already been asked for.
    pub fn find_loaded(&self, name: &[u8]) -> Option<&'static Class> {
        match name {
            [b'[', component @ ..] if descriptor::is_field(name) => {
                Some(self.find_loaded_type(component)?.array_class())
            }
            _ => self.classes.find(name),
        }
    }

    fn find_loaded_type(&self, descriptor: &[u8]) -> Option<&'static Class> {
        match descriptor {
            [b'L', name @ .., b';'] => self.classes.find(name),
            [b'[', component @ ..] => Some(self.find_loaded_type(component)?.array_class()),
            _ => Some(Class::primitive(Kind::of(descriptor))),
        }
    }

    /// Loads a class for the VM, which reports a missing one as `NoClassDefFoundError`.
    pub fn load(&'static self, thread: &mut Thread, name: &[u8]) -> Result<&'static Class> {
        if let Some(class) = self.classes.find(name) {
            return Ok(class);
        }
        let _span = crate::timeline::span(
            crate::timeline::Activity::Loading,
            std::fmt::from_fn(|out| out.write_str(&dotted(name))),
        );
        thread.scope(|thread| {
            let cause = match self.try_load(thread, name) {
                Ok(Some(class)) => return Ok(class),
                Ok(None) => None,
                Err(thrown) => Some(thread.catch(known::class_not_found::CLASS).ok_or(thrown)?),
            };
            Err(thread.throw_caused(errors::NO_CLASS_DEF, Some(&text(name)), cause))
        })
    }

    /// Loads the type that a field descriptor names.
    pub fn load_type(&'static self, thread: &mut Thread, descriptor: &[u8]) -> Result<&'static Class> {
        match descriptor {
            [b'L', name @ .., b';'] => self.load(thread, name),
            [b'[', ..] => self.load(thread, descriptor),
            _ => Ok(Class::primitive(Kind::of(descriptor))),
        }
    }

    /// Returns `None` if the loader has no such class and threw nothing.
    pub fn try_load(&'static self, thread: &mut Thread, name: &[u8]) -> Result<Option<&'static Class>> {
        if let Some(class) = self.find_loaded(name) {
            return Ok(Some(class));
        } else if name.starts_with(b"[") {
            let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
            let ([b'L', element @ .., b';'], true) = (&name[dimensions..], descriptor::is_field(name)) else {
                return Ok(None);
            };
            return Ok(self.try_load(thread, element)?.and_then(|_| self.find_loaded(name)));
        } else if self.is_boot() {
            return thread.scope(|thread| boot_classes::load(thread, name));
        }
        // A built-in loader would hand such a class to the boot loader, so the call into Java can be spared.
        let is_boots =
            self.is_builtin && Self::boot().package_of(name).is_some_and(|package| package.module.name.is_some());
        let shortcut = if is_boots { Self::boot().try_load(thread, name)? } else { None };
        let class = match shortcut {
            None => thread.scope(|thread| self.call_load_class(thread, name))?,
            found => found,
        };
        class.map(|class| self.record_initiated(class).or_throw(thread)).transpose()
    }

    fn call_load_class(&'static self, thread: &mut Thread, name: &[u8]) -> Result<Option<&'static Class>> {
        let Some(object) = self.object(thread) else { return Ok(None) };
        let call = |thread: &mut Thread| {
            if let Some(class) = self.classes.find(name) {
                return Ok(Some(class));
            }
            let argument = thread
                .new_string(name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect::<Vec<_>>())?;
            let result =
                thread.call_method(object, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;", &[argument.into()])?;
            Ok(result.object().map(|mirror| mirror.raw(thread).mirrored()).filter(|class| class.name == name))
        };
        let is_parallel = object.raw(thread).reference(known::class_loader::LOCK_MAP).is_some();
        if is_parallel { call(thread) } else { thread.synchronized(object, call) }
    }

    fn record_initiated(&'static self, class: &'static Class) -> Result<&'static Class, Failure> {
        let _guard = DEFINITION.lock();
        match self.classes.find(class.name) {
            Some(earlier) => Ok(earlier),
            None => self.record(class).map(|()| class),
        }
    }

    /// The caller holds the definition lock, and has checked that the name is new.
    pub(super) fn record(&'static self, class: &'static Class) -> Result<(), Failure> {
        constraints::admit(self, class)?;
        self.unit.depend_on(class);
        self.classes.insert(self.unit, class);
        Ok(())
    }

    /// The package of a class name, if a module of this loader has it or one of its classes is in it.
    pub fn package_of(&self, class_name: &[u8]) -> Option<&'static Package> {
        self.packages.find(package_name(class_name))
    }

    /// The caller holds the definition lock.
    pub(super) fn package_for(&'static self, class_name: &[u8]) -> &'static Package {
        self.package_of(class_name).unwrap_or_else(|| {
            let name = package_name(class_name);
            // Until its modules are defined, the boot loader's classes all come from java.base.
            let is_base =
                self.is_boot() && !globals().has_modules.load(Ordering::Relaxed) && vm().boot_classes.is_base(name);
            Package::create(if is_base { globals().base_module.target() } else { self.unnamed_module() }, name)
        })
    }

    /// What `Class.forName` does, apart from initializing.
    pub fn load_or_not_found(&'static self, thread: &mut Thread, name: &[u8]) -> Result<&'static Class> {
        self.try_load(thread, name)?.ok_or_else(|| thread.throw(errors::CLASS_NOT_FOUND, text(name)))
    }

    pub(super) fn describe_duplicate(&self, class: &Class) -> String {
        format!(
            "loader {self} attempted duplicate {} definition for {}. ({})",
            class.sort(),
            dotted(class.name),
            class.locate_with_parent()
        )
    }
}

pub fn package_name(class_name: &[u8]) -> &[u8] {
    &class_name[..class_name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}
