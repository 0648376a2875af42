//! The functions that list, find and describe classes.

use super::calls::*;
use super::errors::*;
use super::{LOADING, phase};
use classfile::access;
use runtime::class::State;
use runtime::thread::doorway::Handle;
use runtime::{Class, Loader, known, vm};
use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

type Classes = Out<*mut Handle>;

fn list(call: &Call, classes: impl Iterator<Item = &'static Class>, count: Out<i32>, result: Classes) -> Outcome {
    give_list(count, result, &classes.map(|class| call.export_class(class)).collect::<Vec<_>>())
}

pub fn loaded() -> impl Iterator<Item = &'static Class> {
    // A unit also holds the remains of definitions that have failed.
    let is_defined = |class: &&Class| class.element().is_hidden || class.loader.find_loaded(class.name) == Some(class);
    vm().metadata.units().into_iter().flat_map(|unit| unit.classes()).filter(is_defined)
}

pub fn all_loaded(call: &mut Call, count: Out<i32>, result: Classes) -> Outcome {
    list(call, loaded(), count, result)
}

pub fn initiated_by(call: &mut Call, loader: Option<Object>, count: Out<i32>, result: Classes) -> Outcome {
    let primitives = Loader::boot().unit.classes().filter(|class| class.is_array() && class.element().is_primitive());
    let arrays = |class| std::iter::successors(Some(class), |class: &&Class| class.existing_array_class());
    list(call, Loader::of(call.raw(loader)).classes.iter().flat_map(arrays).chain(primitives), count, result)
}

pub fn all_modules(call: &mut Call, count: Out<i32>, result: Classes) -> Outcome {
    // A loader is known by the classes that it has defined, or by its object.
    let mut loaders: BTreeMap<_, _> = loaded().map(|class| (class.loader.address(), class.loader)).collect();
    let world = runtime::thread::safepoint::stop(call);
    runtime::objects::census::for_each_reachable(&world, |object| {
        let loader = known::class_loader::CLASS.includes(object.class()).then(|| Loader::existing(Some(object)));
        loaders.extend(loader.flatten().map(|loader| (loader.address(), loader)));
    });
    let modules = loaders.values().flat_map(|loader| loader.modules.iter().chain([loader.unnamed_module()]));
    let objects = modules.filter_map(|module| module.object(call));
    give_list(count, result, &objects.map(|object| call.export(Some(object.raw(call)))).collect::<Vec<_>>())
}

pub fn named_module(call: &mut Call, loader: Option<Object>, package: &'static CStr, result: Out<Handle>) -> Outcome {
    let module = Loader::of(call.raw(loader)).packages.find(package.to_bytes()).map(|package| package.module);
    result.give(call.export(call.raw(module.filter(|it| it.name.is_some()).and_then(|module| module.object(call)))))
}

pub fn is_modifiable(_: &mut Call, class: &'static Class, result: Out<bool>) -> Outcome {
    result.give(class.is_modifiable())
}

pub fn signature(_: &mut Call, class: &'static Class, plain: Option<Out<Text>>, generic: Option<Out<Text>>) -> Outcome {
    let (mut descriptor, latest) = (class.descriptor(), class.latest());
    if let Some(suffix) = descriptor.iter().rposition(|&byte| byte == b'+').filter(|_| class.element().is_hidden) {
        descriptor[suffix] = b'.';
    }
    give_texts([plain, generic], [Some(&descriptor), latest.optional_text(latest.file.attributes.signature)])
}

pub fn state(_: &mut Call, class: &'static Class, result: Out<i32>) -> Outcome {
    const PREPARED: i32 = 3;
    result.give(match class.state() {
        _ if class.is_primitive() => 32,
        _ if class.is_array() => 16,
        State::Loaded => 0,
        State::Linked | State::Initializing => PREPARED,
        State::Initialized => PREPARED | 4,
        State::Failed => PREPARED | 8,
    })
}

/// The version of a class that its attributes come from.
fn with_file(class: &'static Class) -> Outcome<&'static Class> {
    require(!class.is_array() && !class.is_primitive(), ABSENT_INFORMATION).map(|()| class.latest())
}

fn give_text(result: Out<Text>, text: Option<&[u8]>) -> Outcome {
    result.give(hand_over_text(Some(text.ok_or(ABSENT_INFORMATION)?))?)
}

pub fn source_file(_: &mut Call, class: &'static Class, result: Out<Text>) -> Outcome {
    with_file(class).and_then(|class| give_text(result, class.optional_text(class.file.attributes.source_file)))
}

pub fn source_extension(_: &mut Call, class: &'static Class, result: Out<Text>) -> Outcome {
    with_file(class).and_then(|class| give_text(result, class.attribute(class.file.attributes.source_debug_extension)))
}

pub fn version(_: &mut Call, class: &'static Class, minor: Out<i32>, major: Out<i32>) -> Outcome {
    with_file(class).and_then(|class| minor.give(class.file.minor.into()).and(major.give(class.file.major.into())))
}

pub fn constant_pool(
    _: &mut Call,
    class: &'static Class,
    count: Out<i32>,
    size: Out<i32>,
    bytes: Out<Text>,
) -> Outcome {
    let pool = with_file(class)?.pool();
    count.give(pool.len() as i32).and(give_list(size, bytes, pool.entries()))
}

pub fn modifiers(_: &mut Call, class: &'static Class, result: Out<i32>) -> Outcome {
    result.give((class.relations.modifiers | with_file(class).map_or(0, |class| class.access & access::SUPER)).into())
}

fn prepared(class: &'static Class) -> Outcome<&'static Class> {
    require(class.state() != State::Loaded, CLASS_NOT_PREPARED).map(|()| class)
}

pub fn methods(_: &mut Call, class: &'static Class, count: Out<i32>, result: Out<*mut usize>) -> Outcome {
    give_list(count, result, &prepared(class)?.latest().methods.iter().map(method_id).collect::<Vec<_>>())
}

pub fn fields(_: &mut Call, class: &'static Class, count: Out<i32>, result: Out<*mut usize>) -> Outcome {
    give_list(count, result, &prepared(class)?.fields.iter().map(|field| field.address()).collect::<Vec<_>>())
}

pub fn interfaces(call: &mut Call, class: &'static Class, count: Out<i32>, result: Classes) -> Outcome {
    list(call, prepared(class)?.relations.interfaces.iter().copied().filter(|_| !class.is_array()), count, result)
}

pub fn is_interface(_: &mut Call, class: &'static Class, result: Out<bool>) -> Outcome {
    result.give(class.is_interface())
}

pub fn is_array(_: &mut Call, class: &'static Class, result: Out<bool>) -> Outcome {
    result.give(class.is_array())
}

pub fn loader(call: &mut Call, class: &'static Class, result: Out<Handle>) -> Outcome {
    result.give(call.export(class.mirror().reference(known::class::LOADER)))
}

pub fn extend_boot_path(_: &mut Agent, path: &'static CStr) -> Outcome {
    // Like an option, what an agent adds before the boot need not exist.
    require(
        vm().boot_classes.append(OsStr::from_bytes(path.to_bytes()).as_ref()) || phase() == LOADING,
        ILLEGAL_ARGUMENT,
    )
}

pub fn extend_class_path(call: &mut Call, path: &'static CStr) -> Outcome {
    require(std::path::Path::new(OsStr::from_bytes(path.to_bytes())).is_file(), ILLEGAL_ARGUMENT)?;
    let mut append = || {
        let loaders = known::class_loader::CLASS.loaded();
        let loader = call.call_static(loaders, "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[]).ok()?;
        let arguments = [natives::misc::properties::platform_string(call, path.to_bytes()).ok()?.into()];
        call.call_method(loader.object()?, "appendToClassPathForInstrumentation", "(Ljava/lang/String;)V", &arguments)
            .ok()
    };
    append().map(drop).ok_or(CLASS_LOADER_UNSUPPORTED)
}
