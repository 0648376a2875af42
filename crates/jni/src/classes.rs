//! Finds and defines classes, looks up their members, and registers native methods.

use crate::{ERROR, OK};
use classfile::access;
use entry_macro::jvm_entry;
use runtime::class::Signature;
use runtime::execution::frames::Frames;
use runtime::loading::define::{self, Bytes, Request};
use runtime::objects::reflection;
use runtime::thread::doorway::Handle;
use runtime::{Class, Field, Loader, Local, Method, OrThrow, Result, Thread, errors, known, text, vm};
use std::ffi::{CStr, c_char};

pub(crate) extern "C" fn get_version() -> i32 {
    runtime::dialect().jni_version
}

#[jvm_entry]
pub(crate) fn define_class<'s>(
    thread: &mut Thread<'s>,
    name: Option<&'s CStr>,
    loader: Option<Local<'s>>,
    bytes: *const u8,
    length: i32,
) -> Result<&'static Class> {
    // SAFETY: the caller passes that many bytes.
    let request = Request::new(Loader::of(thread.raw(loader)), unsafe { Bytes::from_c(bytes, length) });
    define::define(thread, &Request { name: name.map(CStr::to_bytes), ..request })
}

/// The loader of the native method that is running, or of the class whose library is being loaded.
fn loader_in_context(thread: &mut Thread) -> Result<&'static Loader> {
    match Frames::of(thread).next().map(|frame| frame.method().class()) {
        Some(class) if class.name == b"jdk/internal/loader/NativeLibraries" => {
            let from = thread.call_static(class, "getFromClass", "()Ljava/lang/Class;", &[])?.object();
            Ok(from.map_or(Loader::boot(), |from| from.raw(thread).mirrored().loader))
        }
        Some(class) => Ok(class.loader),
        None => {
            let loaders = known::class_loader::CLASS.loaded();
            Ok(Loader::of(
                loaders.field_named(b"scl").and_then(|field| loaders.mirror().read_reference(field.offset as usize)),
            ))
        }
    }
}

#[jvm_entry]
pub(crate) fn find_class<'s>(thread: &mut Thread<'s>, name: Option<&'s CStr>) -> Result<&'static Class> {
    let name = name.ok_or_else(|| thread.throw(errors::NO_CLASS_DEF, "No class name given"))?.to_bytes();
    define::check_name_length(name).or_throw(thread)?;
    // A class may also be named by its descriptor.
    let class = loader_in_context(thread)?.load(thread, classfile::descriptor::class_name(name))?;
    class.initialize(thread).map(|()| class)
}

#[jvm_entry]
pub(crate) fn get_superclass(_: &mut Thread, class: &'static Class) -> Option<&'static Class> {
    class.parent.filter(|_| !class.is_interface())
}

#[jvm_entry]
pub(crate) fn is_assignable_from(_: &mut Thread, class: &'static Class, to: &'static Class) -> bool {
    class.is_subtype_of(to)
}

#[jvm_entry]
pub(crate) fn get_object_class<'s>(thread: &mut Thread, object: Local<'s>) -> &'static Class {
    object.class(thread)
}

#[jvm_entry]
pub(crate) fn is_instance_of<'s>(thread: &mut Thread, object: Option<Local<'s>>, class: &'static Class) -> bool {
    object.is_none_or(|object| object.raw(thread).is_instance_of(class))
}

#[jvm_entry]
pub(crate) fn get_module<'s>(thread: &mut Thread<'s>, class: Local<'s>) -> Result<Option<Local<'s>>> {
    match known::class::CLASS.is(class.class(thread)) {
        true => Ok(thread.keep(class.raw(thread).reference(known::class::MODULE))),
        false => Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Invalid class")),
    }
}

fn find_method(
    thread: &mut Thread,
    class: &'static Class,
    name: &CStr,
    descriptor: &CStr,
    is_static: bool,
) -> Result<&'static Method> {
    class.initialize(thread)?;
    let signature = Signature::new(name.to_bytes(), descriptor.to_bytes());
    let found =
        if signature.name.starts_with(b"<") { class.declared_method(signature) } else { class.find_method(signature) };
    found.filter(|method| method.is_static() == is_static).ok_or_else(|| {
        let shown = [
            if is_static { &b"static "[..] } else { b"" },
            &class.descriptor(),
            b".",
            signature.name,
            signature.descriptor,
        ];
        thread.throw(errors::NO_SUCH_METHOD, text(&shown.concat()))
    })
}

#[jvm_entry]
pub(crate) fn get_method_id<'s>(
    thread: &mut Thread,
    class: &'static Class,
    name: &'s CStr,
    descriptor: &'s CStr,
) -> Result<&'static Method> {
    find_method(thread, class, name, descriptor, false)
}

#[jvm_entry]
pub(crate) fn get_static_method_id<'s>(
    thread: &mut Thread,
    class: &'static Class,
    name: &'s CStr,
    descriptor: &'s CStr,
) -> Result<&'static Method> {
    find_method(thread, class, name, descriptor, true)
}

fn find_field(
    thread: &mut Thread,
    class: &'static Class,
    name: &CStr,
    descriptor: &CStr,
    is_static: bool,
) -> Result<&'static Field> {
    class.initialize(thread)?;
    let signature = Signature::new(name.to_bytes(), descriptor.to_bytes());
    let mut candidates = class.lineage().filter_map(|class| class.find_field(signature));
    candidates.find(|field| field.is_static() == is_static).ok_or_else(|| {
        let (name, descriptor) = (text(signature.name), text(signature.descriptor));
        thread.throw(errors::NO_SUCH_FIELD, if is_static { name } else { format!("{class}.{name} {descriptor}") })
    })
}

#[jvm_entry]
pub(crate) fn get_field_id<'s>(
    thread: &mut Thread,
    class: &'static Class,
    name: &'s CStr,
    descriptor: &'s CStr,
) -> Result<&'static Field> {
    find_field(thread, class, name, descriptor, false)
}

#[jvm_entry]
pub(crate) fn get_static_field_id<'s>(
    thread: &mut Thread,
    class: &'static Class,
    name: &'s CStr,
    descriptor: &'s CStr,
) -> Result<&'static Field> {
    find_field(thread, class, name, descriptor, true)
}

#[jvm_entry]
pub(crate) fn from_reflected_method<'s>(thread: &mut Thread, reflected: Local<'s>) -> Result<&'static Method> {
    let method = reflection::method_of(reflected.raw(thread));
    method.class().initialize(thread).map(|()| method)
}

#[jvm_entry]
pub(crate) fn from_reflected_field<'s>(thread: &mut Thread, reflected: Local<'s>) -> Result<&'static Field> {
    let field = reflection::field_of(reflected.raw(thread));
    field.class().initialize(thread).map(|()| field)
}

#[jvm_entry]
pub(crate) fn to_reflected_method<'s>(
    thread: &mut Thread<'s>,
    _: Handle,
    method: &'static Method,
) -> Result<Local<'s>> {
    reflection::reflect_method(thread, method)
}

#[jvm_entry]
pub(crate) fn to_reflected_field<'s>(thread: &mut Thread<'s>, _: Handle, field: &'static Field) -> Result<Local<'s>> {
    reflection::reflect_field(thread, field)
}

/// A `JNINativeMethod`.
#[repr(C)]
pub(crate) struct Registration {
    name: *const c_char,
    descriptor: *const c_char,
    function: usize,
}

fn warn_of_foreign_registration(thread: &Thread, method: &Method) {
    let (class, caller) = (method.class(), Frames::of(thread).next().map(|frame| frame.method().class().loader));
    if class.loader.is_privileged && class.module().name.is_some() && caller.is_some_and(|caller| !caller.is_privileged)
    {
        let [name, descriptor] = [method.name(), method.descriptor()].map(text);
        vm().services.print(&format!(
            "Pronto VM warning: Re-registering of platform native method: {class}.{name}{descriptor} from code in a \
             different classloader\n"
        ));
    }
}

#[jvm_entry]
pub(crate) fn register_natives(
    thread: &mut Thread,
    class: &'static Class,
    list: *const Registration,
    count: i32,
) -> i32 {
    for index in 0..count.max(0) as usize {
        // SAFETY: the caller passes that many entries, each with two strings.
        let (entry, [name, descriptor]) = unsafe {
            let entry = &*list.add(index);
            (entry, [entry.name, entry.descriptor].map(|text| CStr::from_ptr(text).to_bytes()))
        };
        match class.inherited_method(Signature::new(name, descriptor)) {
            Some(method) if let Some(native) = vm().natives.behind(method) => {
                warn_of_foreign_registration(thread, native);
                vm().natives.register(native, entry.function)
            }
            found => {
                let reason =
                    if found.is_some() { "is not declared as native" } else { "name or signature does not match" };
                let shown = Method::describe(format_args!("{class}."), name, descriptor);
                thread.throw(errors::NO_SUCH_METHOD, format!("Method '{shown}' {reason}"));
                return ERROR;
            }
        }
    }
    OK
}

#[jvm_entry]
pub(crate) fn unregister_natives(_: &mut Thread, class: &'static Class) -> i32 {
    class
        .methods
        .iter()
        .filter(|method| method.has(access::NATIVE))
        .for_each(|method| vm().natives.register(method, 0));
    OK
}
