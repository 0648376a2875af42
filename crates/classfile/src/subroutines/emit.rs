//! Writes the `Code` attribute of a method whose subroutines have been expanded.

use std::collections::BTreeMap;

use super::TOO_LARGE;
use super::expand::{Place, Step, Steps};
use crate::{Code, ConstantPool, LocalVariable, Opcode};

pub(super) fn code_attribute(pool: ConstantPool, code: Code, steps: &Steps) -> Result<Vec<u8>, &'static str> {
    let layout = Layout::new(code, steps, false).or_else(|| Layout::new(code, steps, true)).ok_or(TOO_LARGE)?;
    let mut body = [code.max_stack.to_be_bytes(), code.max_locals.to_be_bytes()].concat();
    body.extend((layout.bytecode.len() as u32).to_be_bytes());
    body.extend(&layout.bytecode);

    let mut handlers = Vec::new();
    for (row, handler) in code.handlers().enumerate() {
        let runs = layout.runs(|_, step| step.handlers.iter().find(|entry| entry.0 == row).map(|entry| entry.1));
        handlers.extend(runs.iter().map(|&(start, end, to)| [start, end, layout.start_of(to), handler.catch_type]));
    }
    body.extend(table(&handlers)?);

    let mut attributes = Vec::new();
    if let Some((name, _)) = code.attributes_named(pool, b"LineNumberTable").next() {
        let runs = layout.runs(|place, _| code.line_of(pool, place.bci as u16));
        attributes.push((name, table(&Vec::from_iter(runs.iter().map(|&(start, _, line)| [start, line])))?));
    }
    if let Some((name, _)) = code.attributes_named(pool, b"LocalVariableTable").next() {
        let mut locals = Vec::new();
        for LocalVariable { start, length, name, descriptor, slot } in code.local_variables(pool) {
            let scope = usize::from(start)..usize::from(start) + usize::from(length);
            let runs = layout.runs(|place, _| scope.contains(&place.bci).then_some(()));
            locals.extend(runs.iter().map(|&(start, end, ())| [start, end - start, name, descriptor, slot]));
        }
        attributes.push((name, table(&locals)?));
    }
    body.extend((attributes.len() as u16).to_be_bytes());
    for (name, contents) in attributes {
        body.extend(name.to_be_bytes());
        body.extend((contents.len() as u32).to_be_bytes());
        body.extend(contents);
    }
    Ok(body)
}

fn table<const N: usize>(rows: &[[u16; N]]) -> Result<Vec<u8>, &'static str> {
    let count = u16::try_from(rows.len()).map_err(|_| TOO_LARGE)?;
    Ok([count].iter().chain(rows.as_flattened()).flat_map(|number| number.to_be_bytes()).collect())
}

/// A branch offset to fill in once every step has its position.
struct Offset {
    position: usize,
    width: usize,
    origin: usize,
    target: Place,
}

struct Layout<'a> {
    steps: &'a Steps,
    far_jumps: bool,
    bytecode: Vec<u8>,
    offsets: Vec<Offset>,
    /// The start and end of each step's code.
    extents: BTreeMap<Place, (u16, u16)>,
}

impl<'a> Layout<'a> {
    /// `None` if the code is too long, or if a jump is and `far_jumps` is off.
    fn new(code: Code, steps: &'a Steps, far_jumps: bool) -> Option<Self> {
        let mut layout =
            Layout { steps, far_jumps, bytecode: Vec::new(), offsets: Vec::new(), extents: BTreeMap::new() };
        let mut later_places = steps.keys().copied().skip(1);
        for (&place, step) in steps {
            let start = layout.bytecode.len() as u16;
            layout.instruction(code.bytecode, place.bci, step);
            let adjacent = later_places.next();
            if let Some(next) = step.next.filter(|&next| Some(next) != adjacent) {
                layout.jump(Opcode::Goto, next);
            }
            layout.extents.insert(place, (start, layout.bytecode.len().try_into().ok()?));
        }
        for Offset { position, width, origin, target } in std::mem::take(&mut layout.offsets) {
            let distance = i32::from(layout.start_of(target)) - origin as i32;
            if width == 2 && i16::try_from(distance).is_err() {
                return None;
            }
            layout.bytecode[position..][..width].copy_from_slice(&distance.to_be_bytes()[4 - width..]);
        }
        Some(layout)
    }

    fn instruction(&mut self, original: &[u8], bci: usize, Step { instruction, targets, .. }: &Step) {
        if let Some(switch) = instruction.switch(original, bci) {
            let origin = self.bytecode.len();
            self.bytecode.push(instruction.opcode as u8);
            self.bytecode.resize((origin + 1).next_multiple_of(4), 0);
            self.offset(origin, 4, targets[0]);
            let count = switch.cases().len() as i32;
            match switch.low {
                Some(low) => self.bytecode.extend([low, low + (count - 1)].map(i32::to_be_bytes).as_flattened()),
                None => self.bytecode.extend(count.to_be_bytes()),
            }
            for ((key, _), &target) in switch.cases().zip(&targets[1..]) {
                if switch.low.is_none() {
                    self.bytecode.extend(key.to_be_bytes());
                }
                self.offset(origin, 4, target);
            }
            return;
        }
        match instruction.opcode {
            Opcode::Jsr => self.bytecode.push(Opcode::AconstNull as u8),
            // No step may be empty, or a handler's range could be.
            Opcode::Ret => self.bytecode.push(Opcode::Nop as u8),
            opcode if opcode.is_branch() => self.jump(opcode, targets[0]),
            _ => self.bytecode.extend(&original[bci..][..instruction.length]),
        }
    }

    fn jump(&mut self, opcode: Opcode, target: Place) {
        if self.far_jumps && opcode != Opcode::Goto {
            // Conditions come in pairs of opposites. The opposite one skips itself and the `goto_w`.
            let first_pair = if opcode as u8 >= Opcode::Ifnull as u8 { Opcode::Ifnull } else { Opcode::Ifeq } as u8;
            self.bytecode.extend([first_pair + ((opcode as u8 - first_pair) ^ 1), 0, 8]);
        }
        let (opcode, width) = if self.far_jumps { (Opcode::GotoW, 4) } else { (opcode, 2) };
        self.bytecode.push(opcode as u8);
        self.offset(self.bytecode.len() - 1, width, target);
    }

    fn offset(&mut self, origin: usize, width: usize, target: Place) {
        let position = self.bytecode.len();
        self.offsets.push(Offset { position, width, origin, target });
        self.bytecode.resize(position + width, 0);
    }

    fn start_of(&self, place: Place) -> u16 {
        self.extents[&place].0
    }

    /// The start, end and value of each stretch of new code over which `property` has one value.
    fn runs<T: PartialEq>(&self, property: impl Fn(Place, &Step) -> Option<T>) -> Vec<(u16, u16, T)> {
        let mut runs: Vec<(u16, u16, T)> = Vec::new();
        for ((&place, step), &(start, end)) in self.steps.iter().zip(self.extents.values()) {
            let Some(value) = property(place, step) else { continue };
            match runs.last_mut() {
                Some((_, last_end, last_value)) if *last_end == start && *last_value == value => *last_end = end,
                _ => runs.push((start, end, value)),
            }
        }
        runs
    }
}
