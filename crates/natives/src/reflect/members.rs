//! Lists the members of a class, and what their attributes say.

use classfile::{access, attribute};
use entry_macro::jvm_entry;
use runtime::class::Signature;
use runtime::known::{self, KnownClass, record_component};
use runtime::objects::reflection::{Description, attribute_bytes, field_of, method_of, reflect_field, reflect_method};
use runtime::{Class, Local, Result, Thread, Value, errors};

#[jvm_entry]
fn JVM_GetClassDeclaredFields<'s>(
    thread: &mut Thread<'s>,
    class: &'static Class,
    only_public: bool,
) -> Result<Local<'s>> {
    class.link(thread)?;
    let fields: Vec<_> = class.fields.iter().filter(|field| !only_public || field.has(access::PUBLIC)).collect();
    let element = known::reflected_field::CLASS.load(thread)?;
    thread.array_of(element, fields, |thread, field| reflect_field(thread, field).map(Some))
}

fn declared_methods<'s>(
    thread: &mut Thread<'s>,
    class: &'static Class,
    only_public: bool,
    element: KnownClass,
) -> Result<Local<'s>> {
    class.link(thread)?;
    let is_wanted = |name: &[u8]| {
        if element == known::reflected_method::CLASS { !name.starts_with(b"<") } else { name == b"<init>" }
    };
    let methods =
        class.methods.iter().filter(|method| is_wanted(method.name()) && (!only_public || method.has(access::PUBLIC)));
    let element = element.load(thread)?;
    thread.array_of(element, methods.collect::<Vec<_>>(), |thread, method| reflect_method(thread, method).map(Some))
}

#[jvm_entry]
fn JVM_GetClassDeclaredMethods<'s>(
    thread: &mut Thread<'s>,
    class: &'static Class,
    only_public: bool,
) -> Result<Local<'s>> {
    declared_methods(thread, class, only_public, known::reflected_method::CLASS)
}

#[jvm_entry]
fn JVM_GetClassDeclaredConstructors<'s>(
    thread: &mut Thread<'s>,
    class: &'static Class,
    only_public: bool,
) -> Result<Local<'s>> {
    declared_methods(thread, class, only_public, known::reflected_constructor::CLASS)
}

#[jvm_entry]
fn JVM_GetRecordComponents<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    if !class.is_record() {
        return Ok(None);
    }
    let (pool, element) = (class.pool(), record_component::CLASS.initialize(thread)?);
    let components = attribute::record_components(class.file.bytes, class.file.attributes.record, pool);
    let array = thread.array_of(element, components, |thread, component| {
        let (made, descriptor) =
            (Description { object: thread.new_instance(element)?, class }, pool.utf8(component.descriptor));
        let accessor = class.declared_method(Signature::new(pool.utf8(component.name), &[b"()", descriptor].concat()));
        let accessor = accessor.map(|accessor| reflect_method(thread, accessor)).transpose()?;
        made.set(thread, record_component::HOLDER, Some(thread.mirror(class)));
        made.set(thread, record_component::ACCESSOR, accessor);
        made.set_text(thread, record_component::NAME, component.name)?;
        made.set_type(thread, record_component::TYPE, descriptor)?;
        made.set_text(thread, record_component::SIGNATURE, component.signature)?;
        made.set_bytes(thread, record_component::ANNOTATIONS, component.annotations)?;
        made.set_bytes(thread, record_component::TYPE_ANNOTATIONS, component.type_annotations)?;
        Ok(Some(made.object))
    });
    array.map(Some)
}

#[jvm_entry]
fn JVM_GetFieldTypeAnnotations<'s>(thread: &mut Thread<'s>, reflected: Local<'s>) -> Result<Option<Local<'s>>> {
    let (class, info) = field_of(reflected.raw(thread)).latest();
    attribute_bytes(thread, class, info.type_annotations)
}

#[jvm_entry]
fn JVM_GetMethodTypeAnnotations<'s>(thread: &mut Thread<'s>, reflected: Local<'s>) -> Result<Option<Local<'s>>> {
    let method = method_of(reflected.raw(thread)).latest();
    attribute_bytes(thread, method.class(), method.info().type_annotations)
}

#[jvm_entry]
fn JVM_GetMethodParameters<'s>(thread: &mut Thread<'s>, reflected: Local<'s>) -> Result<Option<Local<'s>>> {
    const PARAMETER: &str = "java/lang/reflect/Parameter";
    let method = method_of(reflected.raw(thread)).latest();
    let Some(body) = method.class().attribute(method.info().parameters) else { return Ok(None) };
    let (pool, element) = (method.class().pool(), thread.boot_class(PARAMETER)?);
    let array = thread.array_of(
        element,
        attribute::method_parameters(body).enumerate(),
        |thread, (position, (name, flags))| {
            let name = match pool.checked_utf8(name) {
                Some(name) => thread.intern_text(name)?.into(),
                None if name == 0 => Value::NULL,
                None if usize::from(name) < pool.len() => {
                    return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Wrong type at constant pool index"));
                }
                None => return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Constant pool index out of bounds")),
            };
            let arguments = [name, i32::from(flags).into(), reflected.into(), (position as i32).into()];
            thread.new_object(PARAMETER, "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V", &arguments).map(Some)
        },
    );
    array.map(Some)
}
