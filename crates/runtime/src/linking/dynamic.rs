//! The constants and call sites that `java.lang.invoke` links.

use super::{handles, pool};
use crate::objects::boxes;
use crate::{Class, Local, Method, Result, Thread, Value, dialect, errors, known};
use classfile::{Constant, Kind, attribute, descriptor, tag};

const INVOKE_VIRTUAL: i32 = 5;

fn upcall<'s>(thread: &mut Thread<'s>, name: &str, descriptor: &str, arguments: &[Value]) -> Result<Option<Local<'s>>> {
    let natives = known::handle_natives::CLASS.load(thread)?;
    thread.call_static(natives, name, descriptor, arguments).map(Value::object)
}

fn required<'s>(thread: &mut Thread, result: Option<Local<'s>>) -> Result<Local<'s>> {
    result.ok_or_else(|| thread.throw(errors::INTERNAL, "java.lang.invoke has linked to null"))
}

/// A type in one of `user`'s descriptors, which it must be able to access.
fn accessible_type(thread: &mut Thread, user: &'static Class, descriptor: &[u8]) -> Result<&'static Class> {
    use crate::OrThrow;
    let class = user.loader.load_type(thread, descriptor)?;
    user.check_access_to(class).or_throw(thread).map(|()| class)
}

pub(super) fn method_type<'s>(thread: &mut Thread<'s>, user: &'static Class, method: &[u8]) -> Result<Local<'s>> {
    let parameters = descriptor::parameters(method).map(|parameter| accessible_type(thread, user, parameter));
    let parameters = parameters.collect::<Result<Vec<_>>>()?;
    let result = accessible_type(thread, user, descriptor::result(method))?;
    let arguments = [thread.mirror(result).into(), thread.class_array(&parameters)?.into()];
    let made = upcall(
        thread,
        "findMethodHandleType",
        "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
        &arguments,
    )?;
    required(thread, made)
}

/// The name of an entry as a string, and its type as a class or a method type.
fn name_and_type<'s>(thread: &mut Thread<'s>, user: &'static Class, index: u16) -> Result<[Value<'s>; 2]> {
    let (name, descriptor) = user.pool().name_and_type(index);
    let described = match descriptor {
        [b'(', ..] => method_type(thread, user, descriptor)?,
        _ => accessible_type(thread, user, descriptor).map(|class| thread.mirror(class))?,
    };
    Ok([thread.intern_text(name)?.into(), described.into()])
}

pub(super) fn method_handle<'s>(
    thread: &mut Thread<'s>,
    user: &'static Class,
    kind: u8,
    member: u16,
) -> Result<Local<'s>> {
    let holder = pool::class(thread, user, user.pool().member(member).class_index)?;
    let member_tag = user.pool().tag(member);
    if member_tag != tag::FIELDREF && holder.is_interface() != (member_tag == tag::INTERFACE_METHODREF) {
        // Ordinary resolution has the words for this.
        pool::method(thread, user, member)?;
    }
    let [name, described] = name_and_type(thread, user, member).map_err(|thrown| {
        // That the member is missing matters more than that a class in its type is.
        let Some(error) = thread.take_exception() else { return thrown };
        pool::entry(thread, user, member).map_or_else(|thrown| thrown, |_| thread.throw_object(error))
    })?;
    let arguments = [thread.mirror(user).into(), i32::from(kind).into(), thread.mirror(holder).into(), name, described];
    let descriptor =
        "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
    let made = upcall(thread, "linkMethodHandleConstant", descriptor, &arguments)?;
    required(thread, made)
}

/// What a bootstrap method is linked with: the caller, its handle, the name, the type and the static arguments.
fn bootstrap_arguments<'s>(thread: &mut Thread<'s>, user: &'static Class, index: u16) -> Result<Vec<Value<'s>>> {
    let Some(Constant::Dynamic { bootstrap, .. } | Constant::InvokeDynamic { bootstrap, .. }) = user.pool().get(index)
    else {
        unreachable!("only dynamic entries have bootstrap methods")
    };
    // A constant may be among its own arguments.
    thread.check_stack()?;
    let (handle, statics) = attribute::bootstrap_method(
        user.attribute(user.file.attributes.bootstrap_methods).unwrap_or_default(),
        bootstrap,
    );
    let handle = pool::constant(thread, user, handle)?.1;
    let [name, described] = name_and_type(thread, user, index)?;
    let all = thread.array_of(known::object::CLASS.loaded(), &statics, |thread, &index| {
        let (kind, value) = pool::constant(thread, user, index)?;
        boxes::wrap(thread, kind, value)
    })?;
    // One argument goes without the array, unless it could be taken for the other cases.
    let single =
        (statics.len() == 1).then(|| all.raw(thread).element(0)).flatten().filter(|only| !only.class().is_array());
    let statics = thread.keep(single).or((!statics.is_empty()).then_some(all));
    let index = dialect().links_by_index.then(|| i32::from(index).into());
    Ok([thread.mirror(user).into()].into_iter().chain(index).chain([handle, name, described, statics.into()]).collect())
}

/// The descriptor of a method that takes [`bootstrap_arguments`] first.
fn bootstrap_descriptor(rest: &str) -> String {
    const OBJECT: &str = "Ljava/lang/Object;";
    ["(", OBJECT, if dialect().links_by_index { "I" } else { "" }, OBJECT, OBJECT, OBJECT, OBJECT, rest].concat()
}

pub(super) fn constant<'s>(thread: &mut Thread<'s>, user: &'static Class, index: u16) -> Result<Value<'s>> {
    let arguments = bootstrap_arguments(thread, user, index)?;
    let value = upcall(thread, "linkDynamicConstant", &bootstrap_descriptor(")Ljava/lang/Object;"), &arguments)?;
    if Kind::of(user.pool().name_and_type(index).1) == Kind::Reference {
        return Ok(value.into());
    }
    let unwrapped = thread.raw(value).and_then(boxes::unwrap).map(|(_, bits)| Value::Bits(bits));
    unwrapped.ok_or_else(|| thread.throw(errors::INTERNAL, "a primitive constant has no value"))
}

/// Links an `invokedynamic`, or a call of a signature-polymorphic method of `holder`.
/// Returns the method to call, which `user` then keeps alive, and the argument to append.
pub(super) fn call_site<'s>(
    thread: &mut Thread<'s>,
    user: &'static Class,
    index: u16,
    holder: Option<&'static Class>,
) -> Result<(&'static Method, Option<Local<'s>>)> {
    let _span = crate::timeline::span(crate::timeline::Activity::Linking, user);
    let (name, descriptor, mut arguments) = match holder {
        None => (
            "linkCallSite",
            bootstrap_descriptor("[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;"),
            bootstrap_arguments(thread, user, index)?,
        ),
        Some(holder) => (
            "linkMethod",
            "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;".into(),
            [
                &[thread.mirror(user).into(), INVOKE_VIRTUAL.into(), thread.mirror(holder).into()][..],
                &name_and_type(thread, user, index)?,
            ]
            .concat(),
        ),
    };
    let appendix = thread.new_array(known::object::CLASS.loaded().array_class(), 1)?;
    arguments.push(appendix.into());
    let invoker = upcall(thread, name, &descriptor, &arguments)?;
    let invoker = required(thread, invoker)?;
    let method = handles::target_of(invoker.raw(thread)).expect("an invoker is resolved");
    user.unit.depend_on(method.class());
    method.class().initialize(thread)?;
    Ok((method, thread.keep(appendix.raw(thread).element(0))))
}
