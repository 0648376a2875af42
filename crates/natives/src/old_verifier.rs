//! The view of a class that the JDK's `libverify` needs, to check class files that have no stack maps.

use classfile::{Code, Handler};
use entry_macro::jvm_entry;
use runtime::class::Signature;
use runtime::{Class, Method, Result, Thread};
use std::ffi::{CStr, CString, c_char};

/// A copy that the verifier hands to `JVM_ReleaseUTF`. Modified UTF-8 has no zero bytes.
fn lend(text: &[u8]) -> *mut c_char {
    CString::new(text).unwrap_or_default().into_raw()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_ReleaseUTF(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: the text came from `lend`.
        drop(unsafe { CString::from_raw(text) });
    }
}

/// A hidden class's own entry stands for its real name.
fn class_name(class: &Class, index: u16) -> *mut c_char {
    lend(if index == class.file.this_class { class.name } else { class.pool().class_name(index) })
}

/// The code as it was written, with its subroutines.
fn code(method: &Method) -> Code<'static> {
    method.class().attribute(method.info().code).map(Code::new).unwrap_or_default()
}

/// Defines functions that take a class, and then the listed arguments.
macro_rules! accessors {
    (|$class:ident| $($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $answer:expr;)*) => {$(
        #[jvm_entry]
        fn $name(_: &mut Thread, $class: &'static Class, $($argument: $type),*) -> $result {
            let $class = $class.being_verified();
            $answer
        }
    )*};
}

fn method(class: &'static Class, index: i32) -> &'static Method {
    &class.being_verified().methods[index as usize]
}

fn named_member(class: &Class, index: u16) -> Signature<'static> {
    let (name, descriptor) = class.pool().name_and_type(index);
    Signature::new(name, descriptor)
}

accessors! { |class|
    JVM_GetClassNameUTF() -> *mut c_char = lend(class.name);
    JVM_IsInterface() -> bool = class.is_interface();
    JVM_IsSameClassPackage(other: &'static Class) -> bool = class.package == other.package;
    JVM_GetClassCPEntriesCount() -> i32 = class.pool().len() as i32;
    JVM_GetClassFieldsCount() -> i32 = class.fields.len() as i32;
    JVM_GetClassMethodsCount() -> i32 = class.methods.len() as i32;
    JVM_GetFieldIxModifiers(index: i32) -> i32 = class.fields[index as usize].info.access.into();
    JVM_GetMethodIxModifiers(index: i32) -> i32 = method(class, index).access.into();
    JVM_GetMethodIxNameUTF(index: i32) -> *mut c_char = lend(method(class, index).name());
    JVM_GetMethodIxSignatureUTF(index: i32) -> *mut c_char = lend(method(class, index).descriptor());
    JVM_IsConstructorIx(index: i32) -> bool = method(class, index).is_constructor();
    JVM_GetMethodIxArgsSize(index: i32) -> i32 = method(class, index).argument_slots() as i32;
    JVM_GetMethodIxLocalsCount(index: i32) -> i32 = code(method(class, index)).max_locals.into();
    JVM_GetMethodIxMaxStack(index: i32) -> i32 = code(method(class, index)).max_stack.into();
    JVM_GetMethodIxByteCodeLength(index: i32) -> i32 = code(method(class, index)).bytecode.len() as i32;
    JVM_GetMethodIxExceptionTableLength(index: i32) -> i32 = code(method(class, index)).handlers().len() as i32;
    JVM_GetMethodIxExceptionsCount(index: i32) -> i32 =
        class.listed_classes(method(class, index).info().exceptions).count() as i32;
    JVM_GetCPClassNameUTF(index: u16) -> *mut c_char = class_name(class, index);
    JVM_GetCPFieldClassNameUTF(index: u16) -> *mut c_char = class_name(class, class.pool().member(index).class_index);
    JVM_GetCPMethodClassNameUTF(index: u16) -> *mut c_char = class_name(class, class.pool().member(index).class_index);
    JVM_GetCPMethodNameUTF(index: u16) -> *mut c_char = lend(class.pool().member(index).name);
    JVM_GetCPFieldSignatureUTF(index: u16) -> *mut c_char = lend(class.pool().member(index).descriptor);
    JVM_GetCPMethodSignatureUTF(index: u16) -> *mut c_char = lend(class.pool().member(index).descriptor);
    JVM_GetCPFieldModifiers(index: u16, holder: &'static Class) -> i32 =
        holder.declared_field(named_member(class, index)).map_or(-1, |field| field.info.access.into());
    JVM_GetCPMethodModifiers(index: u16, holder: &'static Class) -> i32 =
        holder.declared_method(named_member(class, index)).map_or(-1, |method| method.access.into());
}

// A class's list of methods holds only those of its class file.
crate::inert!(JVM_IsVMGeneratedMethodIx);

/// # Safety
/// The buffer has room for the items.
unsafe fn write_all<T>(buffer: *mut T, items: impl Iterator<Item = T>) {
    // SAFETY: as the caller promises.
    items.enumerate().for_each(|(index, item)| unsafe { buffer.add(index).write(item) });
}

#[jvm_entry]
fn JVM_GetClassCPTypes(_: &mut Thread, class: &'static Class, tags: *mut u8) {
    let class = class.being_verified();
    // SAFETY: here and below, the verifier has asked for the count first.
    unsafe { write_all(tags, (0..class.pool().len()).map(|index| class.pool().tag(index as u16))) }
}

#[jvm_entry]
fn JVM_GetMethodIxByteCode(_: &mut Thread, class: &'static Class, index: i32, bytecode: *mut u8) {
    // SAFETY: as above.
    unsafe { write_all(bytecode, code(method(class, index)).bytecode.iter().copied()) }
}

#[jvm_entry]
fn JVM_GetMethodIxExceptionIndexes(_: &mut Thread, class: &'static Class, index: i32, classes: *mut u16) {
    // SAFETY: as above.
    unsafe { write_all(classes, class.being_verified().listed_classes(method(class, index).info().exceptions)) }
}

#[jvm_entry]
fn JVM_GetMethodIxExceptionTableEntry(_: &mut Thread, class: &'static Class, index: i32, row: i32, entry: *mut i32) {
    if let Some(Handler { start, end, target, catch_type }) = code(method(class, index)).handlers().nth(row as usize) {
        // SAFETY: an entry is four `int`s.
        unsafe { write_all(entry, [start, end, target, catch_type].into_iter().map(i32::from)) }
    }
}

#[jvm_entry]
fn JVM_FindClassFromClass<'s>(
    thread: &mut Thread,
    name: &'s CStr,
    initialize: bool,
    from: &'static Class,
) -> Result<&'static Class> {
    let class = if name.to_bytes() == from.name { from } else { from.loader.load(thread, name.to_bytes())? };
    if initialize { class.initialize(thread).map(|()| class) } else { Ok(class) }
}
