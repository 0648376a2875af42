//! Derives a class from its bytes (JVMS 5.3.5).

use super::constraints;
use super::module::Package;
use crate::class::access::{Denial, check_class};
use crate::class::memo::Memo;
use crate::class::{self, Blueprint};
use crate::execution::debugging::News;
use crate::locks::{Mutex, Rank};
use crate::metadata::{Area, Unit};
use crate::objects::collection;
use crate::{Class, Failure, Loader, Local, Method, OrThrow, Result, Thread, dotted, errors, globals, known, text, vm};
use classfile::{ClassFile, ParseError, ParseOptions, access};
use options::Verify;
use std::sync::atomic::Ordering::Relaxed;

/// A class file's major version is its JDK's feature release plus this.
const VERSION_OFFSET: u16 = 44;

/// Guards the changes to loaders' tables. It is never held while Java code runs.
pub(crate) static DEFINITION: Mutex<()> = Mutex::new(Rank::Definition, ());

#[derive(Clone, Copy)]
pub enum Bytes<'a> {
    /// Mapped for the rest of the process, so they need no copy.
    Lasting(&'static [u8]),
    Passing(&'a [u8]),
}

impl Bytes<'_> {
    /// # Safety
    /// That many bytes are there for as long as the result is used.
    pub unsafe fn from_c(start: *const u8, length: i32) -> Self {
        // SAFETY: as the caller promises.
        Self::Passing(if length > 0 { unsafe { std::slice::from_raw_parts(start, length as usize) } } else { &[] })
    }
}

#[derive(Clone, Copy)]
pub struct Hidden<'a> {
    pub nest_host: Option<&'static Class>,
    /// Whether it lives as long as its loader.
    pub is_strong: bool,
    pub has_vm_annotations: bool,
    pub data: Option<Local<'a>>,
}

pub struct Request<'a> {
    pub loader: &'static Loader,
    pub bytes: Bytes<'a>,
    /// The expected name, or the one to give a hidden class.
    pub name: Option<&'a [u8]>,
    pub domain: Option<Local<'a>>,
    pub source: Option<&'a [u8]>,
    pub hidden: Option<Hidden<'a>>,
    /// Whether to return a class of this name that another thread has defined meanwhile.
    pub may_exist: bool,
}

impl<'a> Request<'a> {
    pub fn new(loader: &'static Loader, bytes: Bytes<'a>) -> Self {
        Self { loader, bytes, name: None, domain: None, source: None, hidden: None, may_exist: false }
    }

    pub fn bytes(&self) -> &'a [u8] {
        let (Bytes::Lasting(bytes) | Bytes::Passing(bytes)) = self.bytes;
        bytes
    }

    /// Whether the JDK's internal annotations take effect.
    pub fn is_privileged(&self) -> bool {
        self.loader.is_privileged || self.hidden.is_some_and(|hidden| hidden.has_vm_annotations)
    }

    pub fn is_trusted(&self) -> bool {
        let is_from_jdk = self.loader.is_builtin && self.source.is_some_and(|source| source.starts_with(b"jrt:/"));
        match vm().options.verify {
            _ if self.loader.is_for_accessor => true,
            Verify::None => true,
            Verify::Remote => self.loader.is_boot() || is_from_jdk,
            Verify::All => false,
        }
    }
}

pub fn define(thread: &mut Thread, request: &Request) -> Result<&'static Class> {
    vm().services.define(thread, request)
}

/// Takes the bytes as they are.
pub fn derive(thread: &mut Thread, request: &Request) -> Result<&'static Class> {
    let (bytes, loader) = (request.bytes(), request.loader);
    check_name_length(request.name.unwrap_or_default()).or_throw(thread)?;
    let max_major = vm().jdk.feature + VERSION_OFFSET;
    let memo = vm().services.recall(request);
    let options = ParseOptions {
        trusted: request.is_trusted() || memo.as_ref().is_some_and(|memo| memo.earlier.is_some()),
        max_major,
        preview: vm().options.enable_preview,
        name: request.name,
    };
    let parsed = classfile::parse(bytes, options).map_err(|error| match error {
        ParseError::Format(message) => thread.throw(errors::CLASS_FORMAT, message),
        ParseError::UnsupportedVersion(message) => thread.throw(errors::CLASS_VERSION, message),
        ParseError::NoClassDef(message) => thread.throw(errors::NO_CLASS_DEF, message),
    })?;
    let own_name = parsed.pool(bytes).class_name(parsed.this_class);
    let name = request.name.unwrap_or(own_name);
    if request.hidden.is_none() && name != own_name {
        return Err(thread.throw(errors::NO_CLASS_DEF, format!("{} (wrong name: {})", text(name), text(own_name))));
    } else if !loader.is_privileged && name.starts_with(b"java/") {
        let package = dotted(super::loader::package_name(name));
        return Err(thread.throw(errors::SECURITY, format!("Prohibited package name: {package}")));
    }
    let (parent, interfaces) = load_supertypes(thread, request, &parsed, name)?;
    collection::make_room_for_class(thread, loader, bytes.len())?;
    let class = create(thread, request, (&parsed, memo), name, parent, &interfaces).or_throw(thread)?;
    // Nothing else refers to a weak hidden class yet.
    if request.hidden.is_some() {
        thread.mirror(class);
    }
    vm().services.defined(class, request.source.unwrap_or_default());
    if vm().logs_classes.load(Relaxed) {
        vm().log(
            "class,load",
            format_args!("{class} source: {}", text(request.source.unwrap_or(b"__JVM_DefineClass__"))),
        );
    }
    thread.tell(News::ClassLoaded(class));
    Ok(class)
}

pub fn check_name_length(name: &[u8]) -> Result<(), Failure> {
    let complaint = || format!("Class name exceeds maximum length of {}: {}", u16::MAX, text(&name[..128]));
    u16::try_from(name.len()).map(drop).map_err(|_| Failure::new(errors::NO_CLASS_DEF, complaint()))
}

fn load_supertypes(
    thread: &mut Thread,
    request: &Request,
    parsed: &ClassFile,
    name: &[u8],
) -> Result<(Option<&'static Class>, Vec<&'static Class>)> {
    let (pool, loader) = (parsed.pool(request.bytes()), request.loader);
    let key = (loader.address(), name.to_vec());
    if request.hidden.is_none() && thread.defining.borrow().contains(&key) {
        return Err(thread.throw(errors::CLASS_CIRCULARITY, text(name)));
    }
    thread.check_stack()?;
    thread.defining.borrow_mut().push(key);
    let indices = parsed.interfaces.iter().chain(Some(&parsed.super_class).filter(|&&index| index != 0));
    let load = |&index: &u16| {
        let supertype = super::circularity::load_supertype(thread, loader, name, pool.class_name(index))?;
        loader.check_package_access(thread, supertype, request.domain).map(|()| supertype)
    };
    let loaded: Result<Vec<_>> = indices.map(load).collect();
    thread.defining.borrow_mut().pop();
    let mut interfaces = loaded?;
    Ok((if parsed.super_class == 0 { None } else { interfaces.pop() }, interfaces))
}

/// Does the part that runs no Java code.
fn create(
    thread: &Thread,
    request: &Request,
    (parsed, memo): (&ClassFile, Option<Memo>),
    name: &[u8],
    parent: Option<&'static Class>,
    interfaces: &[&'static Class],
) -> Result<&'static Class, Failure> {
    let (loader, _guard) = (request.loader, DEFINITION.lock());
    if let Some(earlier) = loader.classes.find(name).filter(|_| request.hidden.is_none()) {
        return if request.may_exist {
            Ok(earlier)
        } else {
            Err(Failure::new(errors::LINKAGE, loader.describe_duplicate(earlier)))
        };
    }
    let package = loader.package_for(name);
    let subtype = Subtype { name, package, access: parsed.access };
    parent.map_or(Ok(()), |parent| subtype.check(parent, false))?;
    interfaces.iter().try_for_each(|interface| subtype.check(interface, true))?;

    let unit =
        if request.hidden.is_some_and(|hidden| !hidden.is_strong) { Unit::create_unloadable() } else { loader.unit };
    let suffix =
        request.hidden.map(|_| format!("+{:#018x}", (globals().hidden_class_count.fetch_add(1, Relaxed) + 1) << 10));
    let (class, overridden) = class::build(&Blueprint {
        bytes: match request.bytes {
            Bytes::Lasting(bytes) if vm().observer.is_none() => bytes,
            _ => unit.copy(request.bytes()),
        },
        parsed,
        name: unit.copy(&[name, suffix.unwrap_or_default().as_bytes()].concat()),
        parent,
        interfaces,
        loader,
        unit,
        package,
        is_hidden: request.hidden.is_some(),
        is_trusted: request.is_trusted(),
        is_privileged: request.is_privileged(),
        memo: memo.map(|memo| unit.store(Area::Mutable, memo)),
    });
    if parent.is_none() && class.declared_method(class::Signature::new(b"hashCode", b"()I")).is_none() {
        crate::boot::abandon("Incompatible definition of java.lang.Object");
    }
    if globals().has_mirrors.load(Relaxed) {
        let mirror = class::create_mirror(class);
        mirror.set_reference(known::class::DOMAIN, thread.raw(request.domain));
        mirror.set_reference(known::class::DATA, thread.raw(request.hidden.and_then(|hidden| hidden.data)));
    }
    overridden
        .iter()
        .try_for_each(|&(inherited, index)| check_override(inherited, &class.methods[usize::from(index)]))?;
    match request.hidden {
        Some(hidden) => class.nest_host.set(hidden.nest_host.inspect(|host| unit.depend_on(host))),
        None => loader.record(class)?,
    }
    if !package.has_classes.load(Relaxed) {
        package.has_classes.store(true, Relaxed);
    }
    globals().class_count.fetch_add(1, Relaxed);
    Ok(class)
}

fn check_override(inherited: &Method, method: &'static Method) -> Result<(), Failure> {
    let (class, holder) = (method.class(), inherited.class());
    if inherited.has(access::FINAL) {
        let (name, descriptor) = (text(inherited.name()), text(inherited.descriptor()));
        let message = format!("class {class} overrides final method {holder}.{name}{descriptor}");
        return Err(Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, message));
    }
    constraints::impose(method.descriptor(), class, holder, constraints::Occasion::Overriding(method))
}

/// A class about to be defined.
struct Subtype<'a> {
    name: &'a [u8],
    package: &'a Package,
    access: u16,
}

impl Subtype<'_> {
    fn check(&self, supertype: &Class, as_interface: bool) -> Result<(), Failure> {
        let name = std::fmt::from_fn(|out| out.write_str(&dotted(self.name)));
        let incompatible = |message: String| Err(Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, message));
        if as_interface && !supertype.is_interface() {
            let place = supertype.locate();
            return incompatible(format!(
                "class {name} can not implement {supertype}, because it is not an interface ({place})"
            ));
        } else if !as_interface && supertype.is_interface() {
            return incompatible(format!("class {name} has interface {supertype} as super class"));
        } else if supertype.is_final() {
            return incompatible(format!("class {name} cannot inherit from final class {supertype}"));
        } else if let Some(objection) = self.objection_of_sealed(supertype) {
            return incompatible(objection);
        }
        check_class(self.package, &name, supertype).map_err(|denial| {
            let role = if as_interface { "superinterface" } else { "superclass" };
            let message = match denial {
                Denial::NotPublic => {
                    let kind = if !as_interface && supertype.is_abstract() { "abstract " } else { "" };
                    let places = supertype.locate_after(&name, self.package.module);
                    format!("class {name} cannot access its {kind}{role} {supertype} ({places})")
                }
                Denial::Modules(reason) if as_interface => format!("superinterface check failed: {reason}"),
                Denial::Modules(reason) => format!("superclass access check failed: {reason}"),
            };
            Failure::new(errors::ILLEGAL_ACCESS, message)
        })
    }

    fn objection_of_sealed(&self, sealed: &Class) -> Option<String> {
        let permitted = sealed.file.attributes.permitted_subclasses;
        sealed.attribute(permitted)?;
        let (name, packages) = (dotted(self.name), [self.package, sealed.package]);
        if self.package.module != sealed.module() {
            let [ours, theirs] = packages.map(|Package { module, .. }| {
                format!("module '{}' with loader {}", module.name.map_or("unnamed module".into(), text), module.loader)
            });
            Some(format!(
                "Failed same module check: subclass {name} is in {ours}, and sealed class {sealed} is in {theirs}"
            ))
        } else if self.access & access::PUBLIC == 0 && self.package != sealed.package {
            let [ours, theirs] = packages.map(|it| {
                format!(
                    "package '{}' with classloader {}",
                    if it.name.is_empty() { "unnamed".into() } else { text(it.name) },
                    it.module.loader
                )
            });
            Some(format!(
                "Failed same package check: non-public subclass {name} is in {ours}, and sealed class {sealed} is in {theirs}"
            ))
        } else {
            let is_listed = sealed.listed_classes(permitted).any(|index| sealed.pool().class_name(index) == self.name);
            (!is_listed).then(|| {
                format!("Failed listed permitted subclass check: class {name} is not a permitted subclass of {sealed}")
            })
        }
    }
}
