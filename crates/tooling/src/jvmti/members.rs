//! The functions that describe fields and methods.

use super::calls::*;
use super::errors::*;
use classfile::{Code, access};
use runtime::class::State;
use runtime::objects::reflection::{FIELD_MODIFIERS, METHOD_MODIFIERS};
use runtime::thread::doorway::Handle;
use runtime::{Class, Field, Method};

type Name = Option<Out<Text>>;

pub fn field_name(
    _: &mut Call,
    _: &'static Class,
    field: &'static Field,
    name: Name,
    plain: Name,
    generic: Name,
) -> Outcome {
    let signature = field.class().optional_text(field.info.signature);
    give_texts([name, plain, generic], [Some(field.name()), Some(field.descriptor()), signature])
}

pub fn field_class(call: &mut Call, _: &'static Class, field: &'static Field, result: Out<Handle>) -> Outcome {
    result.give(call.export_class(field.class()))
}

pub fn field_modifiers(_: &mut Call, _: &'static Class, field: &'static Field, result: Out<i32>) -> Outcome {
    result.give((field.info.access & FIELD_MODIFIERS).into())
}

pub fn is_field_synthetic(_: &mut Call, _: &'static Class, field: &'static Field, result: Out<bool>) -> Outcome {
    result.give(field.has(access::SYNTHETIC))
}

pub fn method_name(_: &mut Call, method: &'static Method, name: Name, plain: Name, generic: Name) -> Outcome {
    let signature = method.class().optional_text(method.info().signature);
    give_texts([name, plain, generic], [Some(method.name()), Some(method.descriptor()), signature])
}

pub fn method_class(call: &mut Call, method: &'static Method, result: Out<Handle>) -> Outcome {
    result.give(call.export_class(method.class()))
}

pub fn method_modifiers(_: &mut Call, method: &'static Method, result: Out<i32>) -> Outcome {
    result.give((method.access & METHOD_MODIFIERS).into())
}

pub fn is_native(_: &mut Call, method: &'static Method, result: Out<bool>) -> Outcome {
    result.give(method.has(access::NATIVE))
}

pub fn is_method_synthetic(_: &mut Call, method: &'static Method, result: Out<bool>) -> Outcome {
    result.give(method.has(access::SYNTHETIC))
}

pub fn is_obsolete(_: &mut Call, method: &'static Method, result: Out<bool>) -> Outcome {
    result.give(method.is_obsolete())
}

/// The code as it runs, which is empty for an abstract method.
pub fn code_of(method: &'static Method) -> Outcome<Code<'static>> {
    require(!method.has(access::NATIVE), NATIVE_METHOD)?;
    // Compiling inlines subroutines, which moves instructions.
    if method.class().may_have_subroutines() && method.class().state() != State::Loaded && method.code().is_some() {
        method.compile().map_err(|_| INTERNAL)?;
    }
    Ok(method.code().unwrap_or_default())
}

pub fn max_locals(_: &mut Call, method: &'static Method, result: Out<i32>) -> Outcome {
    result.give(code_of(method)?.max_locals.into())
}

pub fn arguments_size(_: &mut Call, method: &'static Method, result: Out<i32>) -> Outcome {
    code_of(method)?;
    result.give(method.argument_slots() as i32)
}

pub fn extent(_: &mut Call, method: &'static Method, start: Out<i64>, end: Out<i64>) -> Outcome {
    let last = code_of(method)?.bytecode.len() as i64 - 1;
    start.give(last.min(0)).and(end.give(last))
}

pub fn bytecode(_: &mut Call, method: &'static Method, count: Out<i32>, result: Out<Text>) -> Outcome {
    give_list(count, result, code_of(method)?.bytecode)
}

/// A `jvmtiLineNumberEntry`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Line(i64, i32);

pub fn lines(_: &mut Call, method: &'static Method, count: Out<i32>, result: Out<*mut Line>) -> Outcome {
    let lines = code_of(method)?.lines(method.class().pool()).map(|(start, line)| Line(start.into(), line.into()));
    let lines: Vec<_> = lines.collect();
    require(!lines.is_empty(), ABSENT_INFORMATION).and_then(|()| give_list(count, result, &lines))
}

/// A `jvmtiLocalVariableEntry`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Variable {
    start: i64,
    length: i32,
    name: Text,
    descriptor: Text,
    signature: Text,
    slot: i32,
}

pub fn variables(_: &mut Call, method: &'static Method, count: Out<i32>, result: Out<*mut Variable>) -> Outcome {
    let (code, pool) = (code_of(method)?, method.class().pool());
    // Compilers leave out a table that would be empty.
    let has_table =
        |method: &Method| method.code().and_then(|code| code.attribute(pool, b"LocalVariableTable")).is_some();
    require(has_table(method) || method.class().methods.iter().any(has_table), ABSENT_INFORMATION)?;
    let variables = code.local_variables(pool).map(|local| {
        let mut generic = code.generic_variables(pool);
        let generic = generic.find(|it| (it.start, it.length, it.slot) == (local.start, local.length, local.slot));
        Ok(Variable {
            start: local.start.into(),
            length: local.length.into(),
            name: hand_over_text(pool.checked_utf8(local.name))?,
            descriptor: hand_over_text(pool.checked_utf8(local.descriptor))?,
            signature: hand_over_text(generic.and_then(|it| pool.checked_utf8(it.descriptor)))?,
            slot: local.slot.into(),
        })
    });
    give_list(count, result, &variables.collect::<Outcome<Vec<_>>>()?)
}
