//! Words the message of a `NullPointerException`: what failed, and which expression was null (JEP 358).

use crate::mutf8::to_string;
use crate::{Code, ConstantPool, Instruction, Kind, Opcode, descriptor, instructions};

/// How many fields and array elements deep an expression is spelled out.
const MAX_DETAIL: usize = 5;

/// The message for a null met at `bci`, or `None` if the instruction there dereferences nothing.
pub fn describe(pool: ConstantPool, code: Code, descriptor: &[u8], is_static: bool, bci: u16) -> Option<String> {
    let bci = usize::from(bci);
    let instruction = Instruction::decode(code.bytecode, bci)?;
    let action = failed_action(pool, &instruction)?;
    let method = Method { pool, code, descriptor, is_static, states: trace(pool, code, bci) };
    // Whatever is dereferenced is the instruction's deepest operand.
    let depth = instruction.effect(pool).0 - 1;
    let (Some((_, source)), Some(expression)) = (method.source(bci, depth), method.expression(bci, depth, MAX_DETAIL))
    else {
        return Some(action);
    };
    let subject = if is_call(source.opcode) { "the return value of " } else { "" };
    Some(format!("{action} because {subject}\"{expression}\" is null"))
}

/// Whether the call at `bci` is sure to be made on the value that local 0 had on entry.
pub fn has_first_local_as_receiver(pool: ConstantPool, code: Code, bci: usize) -> bool {
    let method = Method { pool, code, descriptor: b"()V", is_static: false, states: trace(pool, code, bci) };
    let source = Instruction::decode(code.bytecode, bci).and_then(|call| method.source(bci, call.effect(pool).0 - 1));
    source.is_some_and(|(_, load)| (load.opcode, load.index) == (Opcode::Aload, 0))
        && instructions(code.bytecode).all(|(_, other)| other.stored_kind().is_none() || other.index != 0)
}

fn is_call(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Invokevirtual | Opcode::Invokespecial | Opcode::Invokestatic | Opcode::Invokeinterface)
}

fn failed_action(pool: ConstantPool, instruction: &Instruction) -> Option<String> {
    use Opcode::*;
    const ELEMENTS: [&str; 8] = ["int", "long", "float", "double", "object", "byte/boolean", "char", "short"];
    let element = |first: Opcode| ELEMENTS[instruction.opcode as usize - first as usize];
    let name = || pool.member(instruction.index).name;
    Some(match instruction.opcode {
        Iaload | Laload | Faload | Daload | Aaload | Baload | Caload | Saload => {
            format!("Cannot load from {} array", element(Iaload))
        }
        Iastore | Lastore | Fastore | Dastore | Aastore | Bastore | Castore | Sastore => {
            format!("Cannot store to {} array", element(Iastore))
        }
        Arraylength => "Cannot read the array length".into(),
        Athrow => "Cannot throw exception".into(),
        Monitorenter => "Cannot enter synchronized block".into(),
        Monitorexit => "Cannot exit synchronized block".into(),
        Getfield => format!("Cannot read field \"{}\"", to_string(name())),
        Putfield => format!("Cannot assign field \"{}\"", to_string(name())),
        // At a constructor call, the program is making the exception itself.
        Invokevirtual | Invokespecial | Invokeinterface if name() != b"<init>" => {
            format!("Cannot invoke \"{}\"", method_name(pool, instruction.index))
        }
        _ => return None,
    })
}

fn member_name(pool: ConstantPool, index: u16) -> String {
    let member = pool.member(index);
    let class = match member.class {
        b"java/lang/Object" => "Object".into(),
        b"java/lang/String" => "String".into(),
        class => to_string(class).replace('/', "."),
    };
    format!("{class}.{}", to_string(member.name))
}

fn method_name(pool: ConstantPool, index: u16) -> String {
    let parameters: Vec<_> = descriptor::parameters(pool.member(index).descriptor).map(parameter_type).collect();
    format!("{}({})", member_name(pool, index), parameters.join(", "))
}

fn parameter_type(parameter: &[u8]) -> String {
    let (brackets, element) = parameter.split_at(descriptor::dimensions(parameter));
    let name = match (Kind::of(element), descriptor::class_name(element)) {
        // Stock `java` goes by prefix here, so `StringBuilder` loses its package too.
        (_, class) if class.starts_with(b"java/lang/Object") || class.starts_with(b"java/lang/String") => {
            to_string(&class["java/lang/".len()..])
        }
        (Kind::Reference, class) => to_string(class),
        (primitive, _) => primitive.java_name().into(),
    };
    name.replace('/', ".") + &"[]".repeat(brackets.len())
}

/// What is known before an instruction.
#[derive(Clone, Default)]
struct State {
    /// The bci that pushed each operand word, where all paths agree.
    sources: Vec<Option<u16>>,
    /// Which of the first 64 locals have been assigned.
    assigned: u64,
}

impl State {
    fn execute(&mut self, pool: ConstantPool, bci: usize, instruction: &Instruction) {
        if let Some((popped, pushed)) = instruction.opcode.shuffle() {
            let words = self.sources.split_off(self.sources.len().saturating_sub(popped));
            self.sources.extend(pushed.iter().filter_map(|&word| words.get(word)));
        } else if instruction.opcode != Opcode::Checkcast {
            let (popped, result) = instruction.effect(pool);
            self.sources.truncate(self.sources.len().saturating_sub(popped));
            self.sources.extend(std::iter::repeat_n(Some(bci as u16), result.slots()));
        }
        if let Some(kind) = instruction.stored_kind() {
            self.assigned |= ((1u64 << kind.slots()) - 1).unbounded_shl(instruction.index.into());
        }
    }

    fn is_assigned(&self, local: u16) -> bool {
        local >= 64 || self.assigned >> local & 1 != 0
    }
}

/// The state at each bci, from sweeping the code in order until `goal` is reached.
fn trace(pool: ConstantPool, code: Code, goal: usize) -> Vec<Option<State>> {
    let mut states = vec![None; code.bytecode.len()];
    states[0] = Some(State::default());
    for handler in code.handlers() {
        states[usize::from(handler.target)] = Some(State { sources: vec![None], assigned: 0 });
    }
    let mut found_more = true;
    while std::mem::take(&mut found_more) {
        for (bci, instruction) in instructions(code.bytecode) {
            let Some(mut state) = states[bci].clone() else { continue };
            if bci == goal {
                return states;
            }
            state.execute(pool, bci, &instruction);
            let next = instruction.opcode.falls_through().then_some(bci + instruction.length);
            for successor in next.into_iter().chain(instruction.targets(code.bytecode, bci)) {
                let Some(known) = states.get_mut(successor) else { continue };
                found_more |= known.is_none();
                let known = known.get_or_insert_with(|| state.clone());
                known.assigned |= state.assigned;
                for (source, incoming) in known.sources.iter_mut().zip(&state.sources) {
                    *source = source.filter(|_| source == incoming);
                }
            }
        }
    }
    states
}

struct Method<'a> {
    pool: ConstantPool<'a>,
    code: Code<'a>,
    descriptor: &'a [u8],
    is_static: bool,
    states: Vec<Option<State>>,
}

impl Method<'_> {
    /// The instruction that pushed the word lying `depth` below the top at `bci`, with its own bci.
    fn source(&self, bci: usize, depth: usize) -> Option<(usize, Instruction)> {
        let source = usize::from((*self.states[bci].as_ref()?.sources.iter().nth_back(depth)?)?);
        Some((source, Instruction::decode(self.code.bytecode, source)?))
    }

    fn expression(&self, bci: usize, depth: usize, detail: usize) -> Option<String> {
        let inner_detail = detail.checked_sub(1)?;
        let (at, source) = self.source(bci, depth)?;
        Some(match source.opcode {
            Opcode::Iload | Opcode::Aload => {
                self.local(source.index, at, self.states[bci].as_ref()?.is_assigned(source.index))
            }
            Opcode::AconstNull => "null".into(),
            Opcode::Sipush => source.value.to_string(),
            Opcode::Iaload | Opcode::Aaload => {
                let (array, index) = (self.expression(at, 1, inner_detail), self.expression(at, 0, detail));
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            Opcode::Getstatic => member_name(self.pool, source.index),
            Opcode::Getfield => {
                let object = self.expression(at, 0, inner_detail).map(|object| object + ".");
                object.unwrap_or_default() + &to_string(self.pool.member(source.index).name)
            }
            opcode if is_call(opcode) => method_name(self.pool, source.index),
            _ => return None,
        })
    }

    fn local(&self, slot: u16, bci: usize, is_assigned: bool) -> String {
        if let Some(name) = self.code.local_name(self.pool, slot, bci as u16) {
            return to_string(name);
        }
        let mut end = usize::from(!self.is_static);
        let position = descriptor::parameters(self.descriptor).position(|parameter| {
            end += Kind::of(parameter).slots();
            usize::from(slot) < end
        });
        match position {
            _ if !is_assigned && !self.is_static && slot == 0 => "this".into(),
            Some(position) if !is_assigned => format!("<parameter{}>", position + 1),
            _ => format!("<local{slot}>"),
        }
    }
}
