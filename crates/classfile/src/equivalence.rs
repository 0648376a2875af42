//! Compares two versions of a method's code, whose constants may have other indices.

use crate::{Code, Constant, ConstantPool, Instruction, Opcode, instructions};

/// Bootstrap methods are not compared.
fn are_same_constant([old, new]: [(ConstantPool, u16); 2]) -> bool {
    let same = |first, second| are_same_constant([(old.0, first), (new.0, second)]);
    use Constant::*;
    old.0.tag(old.1) == new.0.tag(new.1)
        && match (old.0.get(old.1), new.0.get(new.1)) {
            (
                Some(Class(first) | String(first) | MethodType(first)),
                Some(Class(second) | String(second) | MethodType(second)),
            ) => same(first, second),
            (Some(Member { class: first, .. }), Some(Member { class: second, .. })) if !same(first, second) => false,
            (Some(Member { .. } | Dynamic { .. } | InvokeDynamic { .. }), _) => {
                old.0.name_and_type(old.1) == new.0.name_and_type(new.1)
            }
            (Some(MethodHandle { kind, member }), Some(MethodHandle { kind: other_kind, member: other })) => {
                kind == other_kind && same(member, other)
            }
            (first, second) => first == second,
        }
}

/// Whether both have the same instructions at the same places.
pub fn are_equivalent((old_pool, old): (ConstantPool, Code), (new_pool, new): (ConstantPool, Code)) -> bool {
    let is_same = |((bci, first), (_, second)): ((usize, Instruction), (usize, Instruction))| {
        use Opcode::*;
        let names_constant = matches!(first.opcode, Ldc | Ldc2W | Checkcast | Instanceof | Multianewarray)
            || (Getstatic as u8..=Anewarray as u8).contains(&(first.opcode as u8));
        match names_constant {
            true => {
                Instruction { index: first.index, ..second } == first
                    && are_same_constant([(old_pool, first.index), (new_pool, second.index)])
            }
            false => old.bytecode[bci..bci + first.length] == new.bytecode[bci..bci + first.length],
        }
    };
    old.bytecode.len() == new.bytecode.len() && instructions(old.bytecode).zip(instructions(new.bytecode)).all(is_same)
}
