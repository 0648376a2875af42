//! Removes `jsr` and `ret` from a method by copying each subroutine for each of its calls.

mod emit;
mod expand;

use crate::{Code, ConstantPool, Opcode, instructions};

/// Turns the body of a `Code` attribute into one without subroutines, or gives `None` if it has none.
///
/// A null stands in for each return address. Unreachable code is dropped, and so are all attributes
/// but the line number and local variable tables.
pub fn inline_subroutines(pool: ConstantPool, body: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let code = Code::new(body);
    let may_call = code.bytecode.contains(&(Opcode::Jsr as u8)) || code.bytecode.contains(&(Opcode::JsrW as u8));
    if !may_call || instructions(code.bytecode).all(|(_, instruction)| instruction.opcode != Opcode::Jsr) {
        return Ok(None);
    }
    let steps = expand::expand(code)?;
    Ok(Some(emit::code_attribute(pool, code, &steps)?))
}

const TOO_LARGE: &str = "Method is too large once its subroutines are inlined";
