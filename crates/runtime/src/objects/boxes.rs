//! Wraps primitives in objects, unwraps them, and widens them as reflection does.

use crate::{Class, Loader, Local, Raw, Result, Thread, Value};
use classfile::Kind;

const BOXES: [(Kind, &str); 8] = [
    (Kind::Int, "java/lang/Integer"),
    (Kind::Long, "java/lang/Long"),
    (Kind::Boolean, "java/lang/Boolean"),
    (Kind::Char, "java/lang/Character"),
    (Kind::Double, "java/lang/Double"),
    (Kind::Float, "java/lang/Float"),
    (Kind::Byte, "java/lang/Byte"),
    (Kind::Short, "java/lang/Short"),
];

fn value_offset(class: &Class) -> usize {
    class.fields.iter().find(|field| !field.is_static()).expect("a box has a value").offset as usize
}

/// Returns references as they are, and null for `void`.
pub fn wrap<'s>(thread: &mut Thread<'s>, kind: Kind, value: Value<'s>) -> Result<Option<Local<'s>>> {
    let Some((_, name)) = BOXES.iter().find(|(boxed, _)| *boxed == kind) else { return Ok(value.object()) };
    let class = Loader::boot().load(thread, name.as_bytes())?;
    class.initialize(thread)?;
    let object = thread.new_instance(class)?;
    object.raw(thread).write_bits(value_offset(class), kind, value.bits());
    Ok(Some(object))
}

pub fn unwrap(object: Raw) -> Option<(Kind, u64)> {
    let class = object.class();
    let &(kind, _) = BOXES.iter().find(|(_, name)| name.as_bytes() == class.name)?;
    Some((kind, object.read_bits(value_offset(class), kind)))
}

/// Applies an identity or widening primitive conversion, if there is one.
pub fn widen(from: Kind, bits: u64, to: Kind) -> Option<u64> {
    use Kind::*;
    let integer = if from == Long { bits as i64 } else { (bits as i32).into() };
    match (from, to) {
        _ if from == to => Some(bits),
        (Byte, Short) | (Byte | Short | Char, Int) => Some(bits),
        (Byte | Short | Char | Int, Long) => Some(integer as u64),
        (Byte | Short | Char | Int | Long, Float) => Some((integer as f32).to_bits().into()),
        (Byte | Short | Char | Int | Long, Double) => Some((integer as f64).to_bits()),
        (Float, Double) => Some(f64::from(f32::from_bits(bits as u32)).to_bits()),
        _ => None,
    }
}

/// The word for a primitive of which only the significant bits are known.
pub fn normalize(kind: Kind, bits: u64) -> u64 {
    match kind {
        Kind::Boolean => (bits as u8 != 0).into(),
        Kind::Byte => (bits as i8 as u32).into(),
        Kind::Char => (bits as u16).into(),
        Kind::Short => (bits as i16 as u32).into(),
        Kind::Int | Kind::Float => (bits as u32).into(),
        _ => bits,
    }
}
