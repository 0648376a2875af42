//! The objects of `java.lang.reflect` that stand for fields and methods.

use crate::known::{KnownField, Reference, reflected_constructor, reflected_field, reflected_method};
use crate::linking::pool;
use crate::{Class, Field, Local, Method, Raw, Result, Thread};
use classfile::{Span, descriptor};

/// The access flags that have a meaning.
pub const FIELD_MODIFIERS: u16 = 0x50DF;
pub const METHOD_MODIFIERS: u16 = 0x1DFF;

/// The field behind a `java.lang.reflect.Field`.
pub fn field_of(reflected: Raw) -> &'static Field {
    let holder = reflected.class_in(reflected_field::HOLDER).expect("a field has a class");
    &holder.fields[reflected.get(reflected_field::SLOT) as usize]
}

/// The method behind a `java.lang.reflect.Method` or `Constructor`.
pub fn method_of(reflected: Raw) -> &'static Method {
    let (holder, slot) = match reflected_method::CLASS.is(reflected.class()) {
        true => (reflected_method::HOLDER, reflected_method::SLOT),
        false => (reflected_constructor::HOLDER, reflected_constructor::SLOT),
    };
    &reflected.class_in(holder).expect("a method has a class").methods[reflected.get(slot) as usize]
}

/// Fills in the reference fields of an object that describes a part of `class`.
#[derive(Clone, Copy)]
pub struct Description<'s> {
    pub object: Local<'s>,
    pub class: &'static Class,
}

impl Description<'_> {
    pub fn set(self, thread: &Thread, field: KnownField<Reference>, value: Option<Local>) {
        self.object.raw(thread).set_reference(field, thread.raw(value));
    }

    /// To a string constant, unless the index is 0.
    pub fn set_text(self, thread: &mut Thread, field: KnownField<Reference>, index: u16) -> Result<()> {
        let text = self.class.optional_text(index).map(|text| thread.intern_text(text)).transpose()?;
        self.set(thread, field, text);
        Ok(())
    }

    /// To the bytes of an attribute, if there is one.
    pub fn set_bytes(self, thread: &mut Thread, field: KnownField<Reference>, span: Span) -> Result<()> {
        let bytes = attribute_bytes(thread, self.class, span)?;
        self.set(thread, field, bytes);
        Ok(())
    }

    /// To the class that a field descriptor names.
    pub fn set_type(self, thread: &mut Thread, field: KnownField<Reference>, descriptor: &[u8]) -> Result<()> {
        let described = self.class.loader.load_type(thread, descriptor)?;
        self.object.raw(thread).set_reference(field, Some(described.mirror()));
        Ok(())
    }
}

pub fn attribute_bytes<'s>(thread: &mut Thread<'s>, class: &Class, span: Span) -> Result<Option<Local<'s>>> {
    class.attribute(span).map(|bytes| thread.byte_array(bytes)).transpose()
}

pub fn reflect_field<'s>(thread: &mut Thread<'s>, field: &'static Field) -> Result<Local<'s>> {
    use reflected_field::*;
    let (class, info) = field.latest();
    let made = Description { object: thread.new_known(CLASS)?, class };
    made.set_text(thread, NAME, info.name)?;
    made.set_type(thread, TYPE, field.descriptor())?;
    made.set_text(thread, SIGNATURE, info.signature)?;
    made.set_bytes(thread, ANNOTATIONS, info.annotations)?;
    let object = made.object.raw(thread);
    object.set_reference(HOLDER, Some(field.class().mirror()));
    object.set(SLOT, field.index() as i32);
    object.set(MODIFIERS, (field.info.access & FIELD_MODIFIERS).into());
    object.set(TRUSTED_FINAL, field.is_trusted_final().into());
    Ok(made.object)
}

/// Makes a `Method` or a `Constructor`.
pub fn reflect_method<'s>(thread: &mut Thread<'s>, method: &'static Method) -> Result<Local<'s>> {
    let (class, info) = (method.latest().class(), method.latest().info());
    let parameters =
        descriptor::parameters(method.descriptor()).map(|parameter| class.loader.load_type(thread, parameter));
    let parameters = parameters.collect::<Result<Vec<_>>>()?;
    let exceptions = class.listed_classes(info.exceptions).map(|index| pool::class(thread, class, index));
    let exceptions = exceptions.collect::<Result<Vec<_>>>()?;
    let (parameters, exceptions) = (thread.class_array(&parameters)?, thread.class_array(&exceptions)?);
    // The two classes declare the same fields separately.
    macro_rules! executable {
        ($fields:ident) => {{
            let made = Description { object: thread.new_known($fields::CLASS)?, class };
            made.set(thread, $fields::PARAMETERS, Some(parameters));
            made.set(thread, $fields::EXCEPTIONS, Some(exceptions));
            made.set_text(thread, $fields::SIGNATURE, info.signature)?;
            made.set_bytes(thread, $fields::ANNOTATIONS, info.annotations)?;
            made.set_bytes(thread, $fields::PARAMETER_ANNOTATIONS, info.parameter_annotations)?;
            let object = made.object.raw(thread);
            object.set_reference($fields::HOLDER, Some(class.mirror()));
            object.set($fields::SLOT, method.original().index.into());
            object.set($fields::MODIFIERS, (method.access & METHOD_MODIFIERS).into());
            made
        }};
    }
    if method.is_constructor() {
        return Ok(executable!(reflected_constructor).object);
    }
    let made = executable!(reflected_method);
    made.set_text(thread, reflected_method::NAME, info.name)?;
    made.set_type(thread, reflected_method::RESULT, descriptor::result(method.descriptor()))?;
    made.set_bytes(thread, reflected_method::ANNOTATION_DEFAULT, info.annotation_default)?;
    Ok(made.object)
}
