//! `jdk.internal.reflect.ConstantPool`, through which annotations are parsed.

use classfile::{Constant, tag};
use entry_macro::jvm_entry;
use runtime::class::Signature;
use runtime::known::reflected_pool;
use runtime::linking::pool;
use runtime::objects::reflection::{reflect_field, reflect_method};
use runtime::thread::doorway::Handle;
use runtime::{Class, Local, Result, Thread, errors};

#[jvm_entry]
fn JVM_GetClassConstantPool<'s>(thread: &mut Thread<'s>, class: &'static Class) -> Result<Option<Local<'s>>> {
    let made =
        (!class.is_array() && !class.is_primitive()).then(|| thread.new_known(reflected_pool::CLASS)).transpose()?;
    Ok(made.inspect(|made| made.raw(thread).set_reference(reflected_pool::HOLDER, Some(class.mirror()))))
}

#[jvm_entry]
fn JVM_ConstantPoolGetSize(_: &mut Thread, _: Handle, class: &'static Class) -> i32 {
    class.pool().len() as i32
}

fn checked(thread: &mut Thread, class: &'static Class, index: i32) -> Result<(&'static Class, u16)> {
    let index = u16::try_from(index).ok().filter(|&index| index > 0).and_then(|index| class.annotation_constant(index));
    index.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Constant pool index out of bounds"))
}

#[jvm_entry]
fn JVM_ConstantPoolGetTagAt(thread: &mut Thread, _: Handle, class: &'static Class, index: i32) -> Result<u8> {
    checked(thread, class, index).map(|(class, index)| class.pool().tag(index))
}

/// Defines functions that answer for an entry of one kind, and throw for any other.
macro_rules! accessors {
    (|$thread:ident, $class:ident, $index:ident| $($name:ident -> $result:ty { $entry:pat $(if $guard:expr)? => $answer:expr })*) => {$(
        #[jvm_entry]
        fn $name<'s>($thread: &mut Thread<'s>, _: Handle, $class: &'static Class, index: i32) -> Result<$result> {
            let ($class, $index) = checked($thread, $class, index)?;
            match $class.pool().get($index) {
                Some($entry) $(if $guard)? => $answer,
                _ => Err($thread.throw(errors::ILLEGAL_ARGUMENT, "Wrong type at constant pool index")),
            }
        }
    )*};
}

accessors! { |thread, class, index|
    JVM_ConstantPoolGetIntAt -> i32 { Constant::Integer(value) => Ok(value) }
    JVM_ConstantPoolGetLongAt -> i64 { Constant::Long(value) => Ok(value) }
    JVM_ConstantPoolGetFloatAt -> f32 { Constant::Float(bits) => Ok(f32::from_bits(bits)) }
    JVM_ConstantPoolGetDoubleAt -> f64 { Constant::Double(bits) => Ok(f64::from_bits(bits)) }
    JVM_ConstantPoolGetUTF8At -> Local<'s> { Constant::Utf8(text) => thread.new_string(text) }
    JVM_ConstantPoolGetStringAt -> Local<'s> { Constant::String(text) => thread.intern_text(class.pool().utf8(text)) }
    JVM_ConstantPoolGetClassAt -> &'static Class { Constant::Class(_) => pool::class(thread, class, index) }
    JVM_ConstantPoolGetClassAtIfLoaded -> Option<&'static Class> { Constant::Class(_) => Ok(loaded(class, index)) }
    JVM_ConstantPoolGetClassRefIndexAt -> i32 { Constant::Member { class, .. } => Ok(class.into()) }
    JVM_ConstantPoolGetNameAndTypeRefIndexAt -> i32 {
        Constant::Member { name_and_type, .. } | Constant::InvokeDynamic { name_and_type, .. } => Ok(name_and_type.into())
    }
    JVM_ConstantPoolGetNameAndTypeRefInfoAt -> Local<'s> {
        Constant::NameAndType { .. } => crate::string_array(thread, &<[_; 2]>::from(class.pool().name_and_type(index)))
    }
    JVM_ConstantPoolGetMemberRefInfoAt -> Local<'s> {
        Constant::Member { .. } => {
            let member = class.pool().member(index);
            crate::string_array(thread, &[member.class, member.name, member.descriptor])
        }
    }
    JVM_ConstantPoolGetFieldAt -> Option<Local<'s>> { Constant::Member { .. } if is_field(class, index) => member(thread, class, index, true) }
    JVM_ConstantPoolGetFieldAtIfLoaded -> Option<Local<'s>> { Constant::Member { .. } if is_field(class, index) => member(thread, class, index, false) }
    JVM_ConstantPoolGetMethodAt -> Option<Local<'s>> { Constant::Member { .. } if !is_field(class, index) => member(thread, class, index, true) }
    JVM_ConstantPoolGetMethodAtIfLoaded -> Option<Local<'s>> { Constant::Member { .. } if !is_field(class, index) => member(thread, class, index, false) }
}

fn loaded(class: &Class, index: u16) -> Option<&'static Class> {
    class.loader.find_loaded(class.pool().class_name(index))
}

fn is_field(class: &Class, index: u16) -> bool {
    class.pool().tag(index) == tag::FIELDREF
}

fn member<'s>(thread: &mut Thread<'s>, class: &'static Class, index: u16, may_load: bool) -> Result<Option<Local<'s>>> {
    let member = class.pool().member(index);
    let holder = if may_load {
        Some(pool::class(thread, class, member.class_index)?)
    } else {
        loaded(class, member.class_index)
    };
    let (Some(holder), signature) = (holder, Signature::new(member.name, member.descriptor)) else { return Ok(None) };
    let (found, sort) = match is_field(class, index) {
        true => (holder.find_field(signature).map(|field| reflect_field(thread, field)), "field"),
        false => (holder.declared_method(signature).map(|method| reflect_method(thread, method)), "method"),
    };
    let missing =
        || Err(thread.throw("java/lang/RuntimeException", format!("Unable to look up {sort} in target class")));
    found.unwrap_or_else(missing).map(Some)
}
