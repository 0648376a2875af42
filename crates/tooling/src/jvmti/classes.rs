//! The JVMTI functions that list, find and redefine classes.

use super::events::{self, Subject};
use super::*;
use runtime::class::redefine::{self, Refusal};
use runtime::{Class, Loader, known};
use std::borrow::Cow;
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

/// # Safety
/// The agent has passed the handle.
unsafe fn class_of(thread: &Thread, handle: Handle) -> Result<&'static Class, Error> {
    // SAFETY: as the caller promises.
    let mirror = thread.raw(unsafe { thread.import(handle) }).filter(|mirror| known::class::CLASS.is(mirror.class()));
    mirror.map(|mirror| mirror.mirrored()).ok_or(INVALID_CLASS)
}

fn list(
    thread: &Thread,
    classes: impl Iterator<Item = &'static Class>,
    count: &mut i32,
    result: &mut *mut Handle,
) -> Result<(), Error> {
    let handles: Vec<_> = classes.map(|class| thread.export_handle(Some(class.mirror()))).collect();
    (*count, *result) = (handles.len() as i32, hand_over(&handles)?);
    Ok(())
}

pub(super) extern "C" fn all_loaded(_: &Environment, count: &mut i32, result: &mut *mut Handle) -> Error {
    // A unit also holds the remains of definitions that have failed.
    let is_defined = |class: &&Class| class.element().is_hidden || class.loader.find_loaded(class.name) == Some(class);
    in_vm(|thread| {
        list(
            thread,
            vm().metadata.units().into_iter().flat_map(|unit| unit.classes()).filter(is_defined),
            count,
            result,
        )
    })
}

pub(super) unsafe extern "C" fn initiated_by(
    _: &Environment,
    loader: Handle,
    count: &mut i32,
    result: &mut *mut Handle,
) -> Error {
    in_vm(|thread| {
        // SAFETY: the agent passes null or a class loader.
        let loader = Loader::of(thread.raw(unsafe { thread.import(loader) }));
        let primitives =
            Loader::boot().unit.classes().filter(|class| class.is_array() && class.element().is_primitive());
        let arrays = |class| std::iter::successors(Some(class), |class: &&Class| class.existing_array_class());
        list(thread, loader.classes.iter().flat_map(arrays).chain(primitives), count, result)
    })
}

pub(super) unsafe extern "C" fn named_module(
    _: &Environment,
    loader: Handle,
    package: *const c_char,
    result: &mut Handle,
) -> Error {
    in_vm(|thread| {
        // SAFETY: the agent passes null or a class loader, and a string.
        let (loader, package) = unsafe { (Loader::of(thread.raw(thread.import(loader))), CStr::from_ptr(package)) };
        let module = loader
            .packages
            .find(package.to_bytes())
            .map(|package| package.module)
            .filter(|module| module.name.is_some());
        *result = thread.export_handle(thread.raw(module.and_then(|module| module.object(thread))));
        Ok(())
    })
}

pub(super) unsafe extern "C" fn is_modifiable(_: &Environment, class: Handle, result: &mut bool) -> Error {
    // SAFETY: the agent has passed the handle.
    in_vm(|thread| unsafe { class_of(thread, class) }.map(|class| *result = class.is_modifiable()))
}

pub(super) unsafe extern "C" fn signature(
    _: &Environment,
    class: Handle,
    plain: Option<&mut *mut u8>,
    generic: Option<&mut *mut u8>,
) -> Error {
    in_vm(|thread| {
        // SAFETY: the agent has passed the handle.
        let class = unsafe { class_of(thread, class) }?;
        let texts = [Some(&class.descriptor()[..]), class.optional_text(class.file.attributes.signature)]
            .map(|text| text.map(|text| [text, b"\0"].concat()));
        for (place, text) in [plain, generic].into_iter().zip(texts).filter_map(|(place, text)| Some((place?, text))) {
            *place = text.map_or(Ok(std::ptr::null_mut()), |text| hand_over(&text))?;
        }
        Ok(())
    })
}

pub(super) unsafe extern "C" fn object_size(_: &Environment, object: Handle, result: &mut usize) -> Error {
    in_vm(|thread| {
        // SAFETY: the agent has passed the handle.
        let object = unsafe { thread.import(object) };
        thread.raw(object).map(|object| *result = object.object().size()).ok_or(INVALID_OBJECT)
    })
}

pub(super) unsafe extern "C" fn extend_boot_path(_: &Environment, path: *const c_char) -> Error {
    // SAFETY: the agent passes a string.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    // Like an option, what an agent adds before the boot need not exist.
    if vm().boot_classes.append(path.as_ref()) || PHASE.load(SeqCst) == LOADING { 0 } else { ILLEGAL_ARGUMENT }
}

pub(super) unsafe extern "C" fn extend_class_path(_: &Environment, path: *const c_char) -> Error {
    const CLASS_LOADER_UNSUPPORTED: Error = 106;
    // SAFETY: the agent passes a string.
    let path = unsafe { CStr::from_ptr(path) }.to_bytes();
    let append = |thread: &mut Thread| {
        let loaders = known::class_loader::CLASS.loaded();
        let loader = thread.call_static(loaders, "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[])?.object();
        let arguments = [natives::misc::properties::platform_string(thread, path)?.into()];
        loader
            .map(|it| {
                thread
                    .call_method(it, "appendToClassPathForInstrumentation", "(Ljava/lang/String;)V", &arguments)
                    .map(drop)
            })
            .transpose()
    };
    in_vm(|thread| match std::path::Path::new(OsStr::from_bytes(path)).is_file() {
        true => append(thread).map(drop).map_err(|_| CLASS_LOADER_UNSUPPORTED),
        false => Err(ILLEGAL_ARGUMENT),
    })
}

/// Gives each class new bytes, or without any its earlier ones, as the agents transform them.
fn revise(thread: &mut Thread, classes: Vec<(&'static Class, Option<&[u8]>)>) -> Result<(), Error> {
    events::note_watching();
    if classes.iter().any(|(class, _)| !class.is_modifiable()) {
        return Err(Refusal::Unmodifiable as Error);
    }
    let mut revisions = Vec::new();
    for (class, given) in classes {
        let domain = thread.keep(class.mirror().reference(known::class::DOMAIN));
        let subject =
            Subject { name: Some(class.name), loader: class.loader, domain, class: Some(thread.mirror(class)) };
        let base = given
            .map_or(Cow::from(class.base_bytes()), |given| events::transform(thread, &subject, given.into(), false));
        let bytes = events::transform(thread, &subject, (*base).into(), true);
        revisions.push(class.revise(thread, &bytes, &base).map_err(|refusal| refusal as Error)?);
        events::open_to_agents(thread, class).map_err(|_| INTERNAL)?;
    }
    redefine::install(thread, revisions);
    Ok(())
}

/// A `jvmtiClassDefinition`.
#[repr(C)]
pub(super) struct Definition {
    class: Handle,
    length: i32,
    bytes: *const u8,
}

pub(super) unsafe extern "C" fn redefine(
    environment: &Environment,
    count: i32,
    definitions: *const Definition,
) -> Error {
    in_vm(|thread| {
        environment.can(CAN_REDEFINE).then_some(()).ok_or(MUST_POSSESS_CAPABILITY)?;
        // SAFETY: the agent passes that many definitions, each with its bytes.
        let classes = (0..count.max(0) as usize).map(|index| unsafe {
            let &Definition { class, length, bytes } = &*definitions.add(index);
            Ok((
                class_of(thread, class)?,
                Some(std::slice::from_raw_parts(bytes.as_ref().ok_or(NULL_POINTER)?, length.max(0) as usize)),
            ))
        });
        let classes = classes.collect::<Result<_, Error>>()?;
        thread.scope(|thread| revise(thread, classes))
    })
}

pub(super) unsafe extern "C" fn retransform(environment: &Environment, count: i32, handles: *const Handle) -> Error {
    in_vm(|thread| {
        environment.can(CAN_RETRANSFORM).then_some(()).ok_or(MUST_POSSESS_CAPABILITY)?;
        // SAFETY: the agent passes that many classes.
        let classes =
            (0..count.max(0) as usize).map(|index| Ok((unsafe { class_of(thread, handles.add(index).read()) }?, None)));
        let classes = classes.collect::<Result<_, Error>>()?;
        thread.scope(|thread| revise(thread, classes))
    })
}
