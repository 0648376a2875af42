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

pub(crate) fn value_offset(class: &Class) -> usize {
    class.fields.iter().find(|field| !field.is_static()).expect("a box has a value").offset as usize
}

/// The boxes that `valueOf` shares. It is valid until the next safepoint.
pub(crate) struct Shared<'t> {
    pub array: Raw<'t>,
    pub kind: Kind,
    /// The number in the first.
    pub lowest: i16,
}

impl<'t> Shared<'t> {
    /// `None` unless the class keeps them in an array that has been filled.
    pub fn of(class: &Class) -> Option<Self> {
        let &(kind, name) = BOXES.iter().find(|(_, name)| name.as_bytes() == class.name)?;
        let holder = Loader::boot().find_loaded(format!("{name}${}Cache", name.rsplit('/').next()?).as_bytes())?;
        let field = holder.field_named(b"cache").filter(|_| holder.is_initialized())?;
        let array = holder.mirror().read_reference(field.offset as usize)?;
        Some(Self { array, kind, lowest: if kind == Kind::Char { 0 } else { i8::MIN.into() } })
    }

    pub fn find(&self, bits: u64) -> Option<Raw<'t>> {
        let number = if self.kind == Kind::Long { bits as i64 } else { (bits as i32).into() };
        let index = usize::try_from(number.wrapping_sub(self.lowest.into())).ok()?;
        (index < self.array.length()).then(|| self.array.element(index))?
    }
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
