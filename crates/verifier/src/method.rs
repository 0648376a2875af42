//! Walks a method once, checking that each transfer of control matches the stack map at its target.

use classfile::{Code, Handler, Instruction, MethodInfo, Opcode, access, descriptor, instructions, mutf8};

use crate::class::Class;
use crate::frame::{Frame, State};
use crate::stack_maps::StackMaps;
use crate::types::Type;
use crate::{Checked, Error, require};

/// The opcode of the instruction that starts at each bci, if one does.
#[derive(Default)]
pub(crate) struct Listing(Vec<Option<Opcode>>);

impl Listing {
    pub fn opcode_at(&self, bci: usize) -> Option<Opcode> {
        *self.0.get(bci)?
    }

    fn is_boundary(&self, bci: usize) -> bool {
        bci == self.0.len() || self.opcode_at(bci).is_some()
    }
}

struct Catch<'a> {
    handler: Handler,
    exception: Type<'a>,
    /// The frame revision that last matched the handler's stack map.
    matched_revision: usize,
}

/// One of these serves all the methods of a class, so that its buffers are allocated once.
pub(crate) struct Verifier<'a> {
    pub class: Class<'a>,
    pub frame: Frame<'a>,
    pub code: Code<'a>,
    pub bci: usize,
    pub is_constructor: bool,
    /// `Top` for `void`.
    pub result: Type<'a>,
    /// Scratch space for the parameter types of a call.
    pub parameters: Vec<Type<'a>>,
    listing: Listing,
    maps: StackMaps<'a>,
    catches: Vec<Catch<'a>>,
}

impl<'a> Verifier<'a> {
    pub fn new(class: Class<'a>) -> Self {
        Verifier {
            class,
            frame: Frame::default(),
            code: Code::default(),
            bci: 0,
            is_constructor: false,
            result: Type::Top,
            parameters: Vec::new(),
            listing: Listing::default(),
            maps: StackMaps::default(),
            catches: Vec::new(),
        }
    }

    pub fn verify(&mut self, method: &MethodInfo, body: &'a [u8]) -> Result<(), Error> {
        self.enter(method, Code::new(body));
        self.read_tables().and_then(|()| self.walk()).map_err(|failure| self.locate(*failure, method))
    }

    fn locate(&self, error: Error, method: &MethodInfo) -> Error {
        let text = |index| mutf8::to_string(self.class.pool.utf8(index));
        let class = mutf8::to_string(self.class.name);
        let method = format!("{}{}", text(method.name), text(method.descriptor));
        match error {
            Error::Verify(problem) => {
                let opcode = self.code.bytecode.get(self.bci).copied().and_then(Opcode::from_byte);
                let (bci, mnemonic) = (self.bci, opcode.map_or("<illegal>", Opcode::mnemonic));
                Error::Verify(format!(
                    "{problem}\nException Details:\n  Location:\n    {class}.{method} @{bci}: {mnemonic}\n"
                ))
            }
            Error::Format(problem) => Error::Format(format!("{problem} in method {class}.{method}")),
            Error::Aborted => Error::Aborted,
        }
    }

    fn enter(&mut self, method: &MethodInfo, code: Code<'a>) {
        let signature = self.class.pool.utf8(method.descriptor);
        self.code = code;
        self.is_constructor = self.class.pool.utf8(method.name) == b"<init>";
        self.result = Type::described(descriptor::result(signature));
        let own_type = self.class.own_type();
        let this = if self.is_constructor && own_type != Type::OBJECT { Type::UninitializedThis } else { own_type };
        let receiver = (method.access & access::STATIC == 0).then_some(this);
        (self.frame.max_locals, self.frame.max_stack) = (code.max_locals.into(), code.max_stack.into());
        self.frame.enter(receiver.into_iter().chain(descriptor::parameters(signature).map(Type::described)));
    }

    fn read_tables(&mut self) -> Checked {
        self.list_instructions()?;
        self.read_handlers()?;
        for local in self.code.local_variables(self.class.pool) {
            let (start, length) = (usize::from(local.start), usize::from(local.length));
            if !self.listing.is_boundary(start) {
                return Err(Error::Format(format!("Illegal local variable table start_pc {start}")).into());
            }
            if !self.listing.is_boundary(start + length) {
                return Err(Error::Format(format!("Illegal local variable table length {length}")).into());
            }
        }
        let table = self.code.attribute(self.class.pool, b"StackMapTable").unwrap_or_default();
        self.maps.read(table, self.class.pool, &self.listing, &self.frame)
    }

    fn list_instructions(&mut self) -> Checked {
        self.listing.0.clear();
        self.listing.0.resize(self.code.bytecode.len(), None);
        self.bci = 0;
        for (bci, instruction) in instructions(self.code.bytecode) {
            self.listing.0[bci] = Some(instruction.opcode);
            self.bci += instruction.length;
        }
        require!(self.bci == self.code.bytecode.len(), "Bad instruction");
        self.bci = 0;
        Ok(())
    }

    fn read_handlers(&mut self) -> Checked {
        self.catches.clear();
        for handler @ Handler { start, end, target, catch_type } in self.code.handlers() {
            for (bci, what) in [(start, "start_pc"), (end, "end_pc"), (target, "handler_pc")] {
                if !self.listing.is_boundary(bci.into()) {
                    return Err(Error::Format(format!("Illegal exception table {what} {bci}")).into());
                }
            }
            let exception = if catch_type == 0 { Type::THROWABLE } else { self.class.class_constant(catch_type)? };
            let is_throwable = self.class.is_assignable(exception, Type::THROWABLE)?;
            require!(is_throwable, "Catch type is not a subclass of Throwable in exception handler {target}");
            self.catches.push(Catch { handler, exception, matched_revision: 0 });
        }
        Ok(())
    }

    fn walk(&mut self) -> Checked {
        let (mut next_map, mut is_reached) = (0, true);
        for (bci, instruction) in instructions(self.code.bytecode) {
            self.bci = bci;
            match self.maps.get(next_map) {
                Some((at, map)) if at == bci => {
                    let matches = !is_reached || self.frame.state().is_assignable(map, &mut self.class)?;
                    require!(matches, "Instruction type does not match stack map");
                    self.frame.reset(map);
                    next_map += 1;
                }
                _ => require!(is_reached, "Expecting a stack map frame"),
            }
            self.step(&instruction)?;
            is_reached = instruction.opcode.falls_through();
        }
        self.bci = self.code.bytecode.len();
        require!(!is_reached, "Control flow falls through code end");
        Ok(())
    }

    fn step(&mut self, instruction: &Instruction) -> Checked {
        // A store that is interrupted has not happened, so handlers see the locals before it.
        let is_store = instruction.stored_kind().is_some();
        if is_store {
            self.check_handlers()?;
        }
        self.execute(instruction)?;
        if instruction.opcode.is_branch() || instruction.opcode.is_switch() {
            instruction.targets(self.code.bytecode, self.bci).try_for_each(|target| self.check_jump(target))?;
        }
        if is_store { Ok(()) } else { self.check_handlers() }
    }

    fn check_jump(&mut self, target: usize) -> Checked {
        let (bci, offset) = (self.bci, target.wrapping_sub(self.bci) as isize);
        require!(offset.abs() <= 0xffff, "Illegal target of jump or branch (bci {bci} + offset {offset})");
        let matches = self.frame.state().is_assignable(self.maps.target(target)?, &mut self.class)?;
        require!(matches, "Inconsistent stackmap frames at branch target {target}");
        Ok(())
    }

    /// Checks the current locals against the handlers that cover the current instruction.
    #[inline]
    pub fn check_handlers(&mut self) -> Checked {
        for catch in &mut self.catches {
            if catch.handler.covers(self.bci) && catch.matched_revision != self.frame.revision {
                let state = State { stack: &[catch.exception], ..self.frame.state() };
                let target = catch.handler.target;
                let matches = state.is_assignable(self.maps.target(target.into())?, &mut self.class)?;
                require!(matches, "Stack map does not match the one at exception handler {target}");
                catch.matched_revision = self.frame.revision;
            }
        }
        Ok(())
    }
}
