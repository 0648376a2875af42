//! Finds and defines classes for `ClassLoader`, `Class.forName` and `Lookup`.

use crate::NamedFields;
use classfile::Kind;
use entry_macro::jvm_entry;
use runtime::loading::define::{Bytes, Hidden, Request, define};
use runtime::{Class, Loader, Local, Result, Thread, dotted, errors, known, vm};
use std::ffi::CStr;

/// The flags of `Lookup`'s definitions.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

#[jvm_entry]
fn JVM_DefineClassWithSource<'s>(
    thread: &mut Thread,
    name: Option<&'s CStr>,
    loader: Option<Local<'s>>,
    bytes: *const u8,
    length: i32,
    domain: Option<Local<'s>>,
    source: Option<&'s CStr>,
) -> Result<&'static Class> {
    // SAFETY: the caller passes that many bytes.
    let request = Request::new(Loader::of(thread.raw(loader)), unsafe { Bytes::from_c(bytes, length) });
    define(thread, &Request { name: name.map(CStr::to_bytes), domain, source: source.map(CStr::to_bytes), ..request })
}

#[jvm_entry]
fn JVM_LookupDefineClass<'s>(
    thread: &mut Thread,
    lookup: &'static Class,
    name: Option<&'s CStr>,
    bytes: *const u8,
    length: i32,
    domain: Option<Local<'s>>,
    initialize: bool,
    flags: i32,
    data: Option<Local<'s>>,
) -> Result<&'static Class> {
    let nest_host = (flags & NESTMATE != 0).then(|| lookup.nest_host(thread)).transpose()?;
    let hidden =
        Hidden { nest_host, is_strong: flags & STRONG != 0, has_vm_annotations: flags & VM_ANNOTATIONS != 0, data };
    let source = lookup.java_name();
    let request = Request {
        name: name.map(CStr::to_bytes),
        domain,
        source: Some(&source),
        hidden: (flags & HIDDEN != 0).then_some(hidden),
        // SAFETY: the caller passes that many bytes.
        ..Request::new(lookup.loader, unsafe { Bytes::from_c(bytes, length) })
    };
    let class = define(thread, &request)?;
    if initialize { class.initialize(thread) } else { class.link(thread) }.map(|()| class)
}

#[jvm_entry]
pub fn JVM_FindClassFromBootLoader<'s>(thread: &mut Thread, name: &'s CStr) -> Result<Option<&'static Class>> {
    Loader::boot().try_load(thread, name.to_bytes())
}

#[jvm_entry]
fn JVM_FindClassFromCaller<'s>(
    thread: &mut Thread,
    name: &'s CStr,
    initialize: bool,
    loader: Option<Local<'s>>,
    caller: Option<&'static Class>,
) -> Result<&'static Class> {
    let loader = Loader::of(thread.raw(loader));
    let class = loader.load_or_not_found(thread, name.to_bytes())?;
    let domain = thread.keep(caller.and_then(|caller| caller.mirror().reference(known::class::DOMAIN)));
    loader.check_package_access(thread, class, domain)?;
    if initialize { class.initialize(thread).map(|()| class) } else { Ok(class) }
}

#[jvm_entry]
fn JVM_FindLoadedClass<'s>(
    thread: &mut Thread,
    loader: Option<Local<'s>>,
    name: Option<Local<'s>>,
) -> Option<&'static Class> {
    Loader::existing(thread.raw(loader))?.find_loaded(&thread.raw(name)?.to_internal_name())
}

#[jvm_entry]
fn JVM_FindPrimitiveClass<'s>(thread: &mut Thread, name: &'s CStr) -> Result<&'static Class> {
    let kind = Kind::PRIMITIVES.into_iter().find(|kind| kind.java_name().as_bytes() == name.to_bytes());
    kind.map(Class::primitive).ok_or_else(|| thread.throw(errors::CLASS_NOT_FOUND, dotted(name.to_bytes())))
}

#[jvm_entry]
fn JVM_DesiredAssertionStatus(_: &mut Thread, _: usize, class: &'static Class) -> bool {
    !class.is_array() && !class.is_primitive() && vm().options.assertions.enabled(class.name, class.loader.is_boot())
}

#[jvm_entry]
fn JVM_AssertionStatusDirectives<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    let assertions = &vm().options.assertions;
    let directives = thread.new_object("java/lang/AssertionStatusDirectives", "()V", &[])?;

    for (names_field, flags_field, list) in
        [("classes", "classEnabled", &assertions.classes), ("packages", "packageEnabled", &assertions.packages)]
    {
        let names = crate::string_array(thread, &list.iter().map(|(name, _)| name).collect::<Vec<_>>())?;
        let flags = thread.new_array(Class::primitive(Kind::Boolean).array_class(), list.len())?;
        flags.raw(thread).set_elements(0, &list.iter().map(|&(_, enabled)| u8::from(enabled)).collect::<Vec<_>>());
        directives.raw(thread).assign(thread, names_field, names.into());
        directives.raw(thread).assign(thread, flags_field, flags.into());
    }
    directives.raw(thread).assign(thread, "deflt", assertions.user_default.into());
    Ok(directives)
}
