//! Tells from its name what a class of the Vector API holds.

use crate::{Class, dialect};
use classfile::Kind;
use masm::Shape;

const LANES: [(&str, Kind); 6] = [
    ("Byte", Kind::Byte),
    ("Short", Kind::Short),
    ("Int", Kind::Int),
    ("Long", Kind::Long),
    ("Float", Kind::Float),
    ("Double", Kind::Double),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Vector,
    Mask,
    Shuffle,
}

/// The bytes of the preferred species, or 0 if the Vector API is left to its plain loops.
pub fn preferred_vector_size() -> usize {
    if dialect().has_masked_vectors { masm::vector_size() } else { 0 }
}

/// The classes have names like `Int256Vector` and `FloatMaxVector$FloatMaxMask`.
pub(super) fn describe(class: &Class) -> Option<(Shape, Role)> {
    let name = class.name.strip_prefix(b"jdk/incubator/vector/").filter(|_| class.loader.is_boot())?;
    let (species, nested) = str::from_utf8(name).ok()?.split_once("Vector")?;
    let (bits, lane) = LANES.iter().find_map(|&(prefix, lane)| Some((species.strip_prefix(prefix)?, lane)))?;
    let bytes = if bits == "Max" { preferred_vector_size() } else { bits.parse::<usize>().ok()? / 8 };
    let shape = Shape { lane, count: (bytes / lane.size()) as u8 };
    (bytes <= preferred_vector_size() && shape.count > 1).then_some(())?;
    match nested {
        "" => Some((shape, Role::Vector)),
        _ if nested.ends_with("Mask") => Some((shape, Role::Mask)),
        _ if nested.ends_with("Shuffle") && dialect().shuffles_are_vectors => Some((shape.integral(), Role::Shuffle)),
        _ => None,
    }
}
