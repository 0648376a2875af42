//! What `Class` tells about itself and its relatives.

use classfile::{Span, access, attribute};
use entry_macro::jvm_entry;
use runtime::execution::backtrace;
use runtime::linking::pool;
use runtime::objects::reflection::attribute_bytes;
use runtime::{Class, Local, Result, Thread, errors, known, vm};

#[jvm_entry]
fn JVM_InitClassName<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Local<'s>> {
    backtrace::class_name(thread, class)
}

#[jvm_entry]
fn JVM_GetClassInterfaces<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Local<'s>> {
    thread.class_array(class.relations.interfaces)
}

#[jvm_entry]
fn JVM_IsHiddenClass(_: &mut Thread, class: &'static Class) -> bool {
    class.is_hidden
}

#[jvm_entry]
fn JVM_IsArrayClass(_: &mut Thread, class: &'static Class) -> bool {
    class.is_array()
}

#[jvm_entry]
fn JVM_IsPrimitiveClass(_: &mut Thread, class: &'static Class) -> bool {
    class.is_primitive()
}

#[jvm_entry]
fn JVM_GetClassModifiers(_: &mut Thread, class: &'static Class) -> i32 {
    class.relations.modifiers.into()
}

#[jvm_entry]
fn JVM_GetProtectionDomain<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Option<Local<'s>> {
    thread.keep(class.mirror().reference(known::class::DOMAIN))
}

#[jvm_entry]
fn JVM_GetClassSigners<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    thread.keep(class.mirror().reference(known::class::SIGNERS)).map(|signers| thread.clone_object(signers)).transpose()
}

#[jvm_entry]
fn JVM_SetClassSigners<'s>(thread: &mut Thread, class: &'static Class, signers: Option<Local<'s>>) {
    if !class.is_array() && !class.is_primitive() {
        class.mirror().set_reference(known::class::SIGNERS, thread.raw(signers));
    }
}

#[jvm_entry]
fn JVM_IsRecord(_: &mut Thread, class: &'static Class) -> bool {
    class.is_record()
}

#[jvm_entry]
fn JVM_GetClassAccessFlags(_: &mut Thread, class: &'static Class) -> i32 {
    if class.is_array() { 0 } else { (class.access & !access::MODULE).into() }
}

#[jvm_entry]
fn JVM_GetClassFileVersion(_: &mut Thread, class: &'static Class) -> u32 {
    let file = class.element().file;
    if class.element().is_primitive() {
        u32::from(vm().jdk.feature) + 44
    } else {
        u32::from(file.minor) << 16 | u32::from(file.major)
    }
}

fn optional_string<'s>(thread: &mut Thread<'s>, class: &Class, index: u16) -> Result<Option<Local<'s>>> {
    class.optional_text(index).map(|text| thread.intern_text(text)).transpose()
}

#[jvm_entry]
fn JVM_GetClassSignature<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    optional_string(thread, class.latest(), class.latest().file.attributes.signature)
}

#[jvm_entry]
fn JVM_GetClassAnnotations<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    attribute_bytes(thread, class.latest(), class.latest().file.attributes.annotations)
}

#[jvm_entry]
fn JVM_GetClassTypeAnnotations<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    attribute_bytes(thread, class.latest(), class.latest().file.attributes.type_annotations)
}

#[jvm_entry]
fn JVM_GetSimpleBinaryName<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    optional_string(thread, class, class.own_inner_entry().map_or(0, |entry| entry.name))
}

/// Checks that the outer class's `InnerClasses` attribute lists the inner one too.
fn check_nesting(thread: &mut Thread, outer: &Class, inner: &Class, is_member: bool) -> Result<()> {
    let names = |index: u16, class: &Class| index != 0 && outer.pool().class_name(index) == class.name;
    let agrees = outer
        .inner_classes()
        .any(|entry| names(entry.inner, inner) && if is_member { names(entry.outer, outer) } else { entry.outer == 0 });
    match agrees && outer.loader.find_loaded(inner.name).is_none_or(|known| known == inner) {
        true => Ok(()),
        false => Err(thread.throw(
            errors::INCOMPATIBLE_CLASS_CHANGE,
            format!("{outer} and {inner} disagree on InnerClasses attribute"),
        )),
    }
}

#[jvm_entry]
fn JVM_GetDeclaringClass(thread: &mut Thread, class: &'static Class) -> Result<Option<&'static Class>> {
    let Some(entry) = class.own_inner_entry() else { return Ok(None) };
    let enclosing =
        class.attribute(class.file.attributes.enclosing_method).map_or(0, |body| attribute::enclosing_method(body).0);
    let (index @ 1.., is_member) = (if entry.outer != 0 { entry.outer } else { enclosing }, entry.outer != 0) else {
        return Ok(None);
    };
    let outer = pool::class(thread, class, index)?;
    check_nesting(thread, outer, class, is_member).map(|()| is_member.then_some(outer))
}

#[jvm_entry]
fn JVM_GetDeclaredClasses<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Local<'s>> {
    let entries = class
        .inner_classes()
        .filter(|entry| entry.outer != 0 && entry.inner != 0 && class.pool().class_name(entry.outer) == class.name);
    let members = entries.map(|entry| pool::class(thread, class, entry.inner)).collect::<Result<Vec<_>>>()?;
    thread.class_array(&members)
}

/// The enclosing class, and the name and descriptor of the method if there is one.
#[jvm_entry]
fn JVM_GetEnclosingMethodInfo<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    let Some((outer, method)) =
        class.attribute(class.file.attributes.enclosing_method).map(attribute::enclosing_method)
    else {
        return Ok(None);
    };
    let outer = pool::class(thread, class, outer)?;
    let mut parts = [Some(thread.mirror(outer)), None, None];
    if method != 0 {
        let (name, descriptor) = class.pool().name_and_type(method);
        (parts[1], parts[2]) = (Some(thread.intern_text(name)?), Some(thread.intern_text(descriptor)?));
    }
    thread.array_of_locals(known::object::CLASS.loaded(), &parts).map(Some)
}

/// The classes that an attribute lists, without those that cannot be loaded.
fn loadable(thread: &mut Thread, class: &'static Class, span: Span) -> Result<Vec<&'static Class>> {
    let load = |index| {
        thread.unless_thrown(known::linkage_error::CLASS, |thread| pool::class(thread, class, index)).transpose()
    };
    class.listed_classes(span).filter_map(load).collect()
}

#[jvm_entry]
fn JVM_GetPermittedSubclasses<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    let span = class.file.attributes.permitted_subclasses;
    class
        .attribute(span)
        .map(|_| loadable(thread, class, span).and_then(|permitted| thread.class_array(&permitted)))
        .transpose()
}

#[jvm_entry]
fn JVM_GetNestHost(thread: &mut Thread, class: &'static Class) -> Result<&'static Class> {
    class.nest_host(thread)
}

#[jvm_entry]
fn JVM_AreNestMates(thread: &mut Thread, first: &'static Class, second: &'static Class) -> Result<bool> {
    Ok(first.nest_host(thread)? == second.nest_host(thread)?)
}

#[jvm_entry]
fn JVM_GetNestMembers<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Local<'s>> {
    let host = class.nest_host(thread)?;
    let mut members = vec![host];
    for member in loadable(thread, host, host.file.attributes.nest_members)? {
        members.extend((member.nest_host(thread)? == host).then_some(member));
    }
    thread.class_array(&members)
}
