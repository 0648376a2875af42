//! Reflective calls, for where the class library cannot use method handles.

use classfile::descriptor;
use entry_macro::jvm_entry;
use runtime::objects::boxes;
use runtime::objects::reflection::method_of;
use runtime::{Class, Local, Method, OrThrow, Result, Thread, Value, errors};

/// Unboxes and widens a value for a variable of this type.
pub(super) fn convert<'s>(thread: &mut Thread, value: Option<Local<'s>>, to: &Class) -> Result<Value<'s>> {
    let converted = match thread.raw(value) {
        None if to.is_primitive() => return Err(thread.throw_bare(errors::ILLEGAL_ARGUMENT)),
        Some(object) if to.is_primitive() => {
            boxes::unwrap(object).and_then(|(kind, bits)| boxes::widen(kind, bits, to.kind)).map(Value::Bits)
        }
        object => object.is_none_or(|object| object.is_instance_of(to)).then_some(value.into()),
    };
    converted.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "argument type mismatch"))
}

/// Calls `selected`, which has the parameters of `method`.
fn invoke<'s>(
    thread: &mut Thread<'s>,
    method: &Method,
    selected: &'static Method,
    receiver: Option<Local<'s>>,
    boxed: Option<Local>,
) -> Result<Value<'s>> {
    let given: Vec<_> =
        thread.raw(boxed).into_iter().flat_map(|array| array.references()).map(|value| thread.keep(value)).collect();
    let parameters = descriptor::parameters(method.descriptor());
    let (count, expected) = (given.len(), parameters.clone().count());
    if count != expected {
        let brief = "wrong number of arguments";
        return Err(reject(thread, brief, format!("{brief}: {count} expected: {expected}")));
    }
    let mut arguments: Vec<Value> = receiver.map(Value::from).into_iter().collect();
    for (value, parameter) in given.into_iter().zip(parameters) {
        let class = method.class().loader.load_type(thread, parameter)?;
        arguments.push(convert(thread, value, class)?);
    }
    thread.call(selected, &arguments).map_err(|thrown| wrap_exception(thread, thrown))
}

fn reject(thread: &mut Thread, brief: &str, detailed: String) -> runtime::Thrown {
    thread.throw(errors::ILLEGAL_ARGUMENT, if runtime::dialect().details_reflection_errors { &detailed } else { brief })
}

fn wrap_exception(thread: &mut Thread, thrown: runtime::Thrown) -> runtime::Thrown {
    thread.take_exception().map_or(thrown, |exception| thread.throw_wrapped(errors::INVOCATION_TARGET, exception))
}

#[jvm_entry]
fn JVM_InvokeMethod<'s>(
    thread: &mut Thread<'s>,
    reflected: Local<'s>,
    receiver: Option<Local<'s>>,
    boxed: Option<Local<'s>>,
) -> Result<Option<Local<'s>>> {
    let method = method_of(reflected.raw(thread));
    method.class().initialize(thread)?;
    let receiver = receiver.filter(|_| !method.is_static());
    let selected = match receiver.map(|receiver| receiver.class(thread)) {
        None if method.is_static() => method,
        None => return Err(thread.throw_bare(errors::NULL_POINTER)),
        Some(class) if !class.is_subtype_of(method.class()) => {
            let detailed = format!("object of type {class} is not an instance of {}", method.class());
            return Err(reject(thread, "object is not an instance of declaring class", detailed));
        }
        Some(class) => class.select(method).or_throw(thread).map_err(|thrown| wrap_exception(thread, thrown))?,
    };
    let result = invoke(thread, method, selected, receiver, boxed)?;
    boxes::wrap(thread, method.result_kind, result)
}

#[jvm_entry]
fn JVM_NewInstanceFromConstructor<'s>(
    thread: &mut Thread<'s>,
    reflected: Local<'s>,
    boxed: Option<Local<'s>>,
) -> Result<Local<'s>> {
    let constructor = method_of(reflected.raw(thread));
    let object = thread.instantiate(constructor.class(), errors::INSTANTIATION_EXCEPTION)?;
    invoke(thread, constructor, constructor, Some(object), boxed).map(|_| object)
}
