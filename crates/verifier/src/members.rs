//! The type rules of field accesses and calls.

use classfile::Opcode::{self, *};
use classfile::{Instruction, Kind, MemberRef, descriptor, tag};

use crate::method::Verifier;
use crate::types::Type;
use crate::{Checked, reject, require};

impl<'a> Verifier<'a> {
    pub fn access_field(&mut self, opcode: Opcode, index: u16) -> Checked {
        self.class.constant(index, &[tag::FIELDREF])?;
        let field = self.class.pool.member(index);
        let (holder, value) = (Type::named(field.class), Type::described(field.descriptor));
        match opcode {
            Getstatic => return self.frame.push(value),
            Putstatic => return self.pop(value).map(drop),
            _ => {}
        }
        let name = || self.class.shown_name();
        require!(!holder.is_array(), "Expecting reference to class in class {} at constant pool index {index}", name());
        let receiver = if opcode == Getfield {
            let receiver = self.pop(holder)?;
            self.frame.push(value)?;
            receiver
        } else {
            self.pop(value)?;
            self.pop_assigned_object(field)?
        };
        require!(self.class.may_access(field, receiver)?, "Bad access to protected data in {}", opcode.mnemonic());
        Ok(())
    }

    fn pop_assigned_object(&mut self, field: MemberRef) -> Checked<Type<'a>> {
        let receiver = match self.frame.pop_word()? {
            // A constructor may assign its class's own fields before it calls `super()`.
            Type::UninitializedThis if self.class.declares_field(field) => self.class.own_type(),
            receiver => receiver,
        };
        require!(
            self.class.is_assignable(receiver, Type::class(field.class))?,
            "Bad type on operand stack in putfield"
        );
        Ok(receiver)
    }

    pub fn invoke_dynamic(&mut self, instruction: &Instruction) -> Checked {
        self.class.constant(instruction.index, &[tag::INVOKE_DYNAMIC])?;
        let (name, signature) = self.class.pool.name_and_type(instruction.index);
        require!(instruction.value == 0, "Third and fourth operand bytes of invokedynamic must be zero");
        require!(!name.starts_with(b"<"), "Illegal call to internal method");
        self.pop_arguments(signature)?;
        self.push_result(Type::described(descriptor::result(signature)))
    }

    pub fn invoke(&mut self, instruction: &Instruction) -> Checked {
        let method = self.callee(instruction)?;
        self.pop_arguments(method.descriptor)?;
        match instruction.opcode {
            Invokespecial if method.name == b"<init>" => self.construct(method)?,
            Invokespecial => _ = self.pop(self.class.own_type())?,
            Invokeinterface => _ = self.pop(Type::named(method.class))?,
            Invokevirtual => {
                let receiver = self.pop(Type::named(method.class))?;
                require!(self.class.may_access(method, receiver)?, "Bad access to protected data in invokevirtual");
            }
            _ => {}
        }
        self.push_result(Type::described(descriptor::result(method.descriptor)))
    }

    /// Checks the operands of a call, and returns the method that they name.
    fn callee(&mut self, &Instruction { opcode, index, value, .. }: &Instruction) -> Checked<MemberRef<'a>> {
        let tags: &[u8] = match opcode {
            Invokeinterface => &[tag::INTERFACE_METHODREF],
            Invokespecial | Invokestatic if self.class.file.major >= 52 => &[tag::METHODREF, tag::INTERFACE_METHODREF],
            _ => &[tag::METHODREF],
        };
        self.class.constant(index, tags)?;
        let method = self.class.pool.member(index);
        if opcode == Invokeinterface {
            let [count, reserved] = (value as u16).to_be_bytes();
            let words = 1 + descriptor::parameter_slots(method.descriptor);
            require!(usize::from(count) == words, "Inconsistent args count operand in invokeinterface");
            require!(reserved == 0, "Fourth operand byte of invokeinterface must be zero");
        }
        if method.name.starts_with(b"<") {
            require!(opcode == Invokespecial && method.name == b"<init>", "Illegal call to internal method");
        } else if opcode == Invokespecial
            && !self.class.is_self_or_superclass(method.class)
            && !self.class.is_direct_interface(method.class)
        {
            require!(
                self.class.is_assignable(self.class.own_type(), Type::named(method.class))?,
                "Bad invokespecial instruction: current class isn't assignable to reference class."
            );
            require!(
                self.class.pool.tag(index) == tag::METHODREF && !self.class.is_interface(method.class)?,
                "Bad invokespecial instruction: interface method to invoke is not in a direct superinterface."
            );
        }
        Ok(method)
    }

    fn pop_arguments(&mut self, signature: &'a [u8]) -> Checked {
        self.parameters.clear();
        self.parameters.extend(descriptor::parameters(signature).map(Type::described));
        while let Some(parameter) = self.parameters.pop() {
            self.pop(parameter)?;
        }
        Ok(())
    }

    fn construct(&mut self, constructor: MemberRef) -> Checked {
        let object = self.pop_kind(Kind::Reference)?;
        let class = match object {
            Type::UninitializedThis => {
                require!(self.class.is_self_or_superclass(constructor.class), "Bad <init> method call");
                self.class.own_type()
            }
            Type::Uninitialized(bci) => {
                let Some(new) = Instruction::decode(self.code.bytecode, bci.into()) else {
                    reject!("Expecting new instruction")
                };
                let class = self.class.class_constant(new.index)?;
                require!(class == Type::named(constructor.class), "Call to wrong <init> method");
                require!(self.class.may_access(constructor, class)?, "Bad access to protected <init> method");
                class
            }
            _ => reject!("Bad operand type when invoking <init>"),
        };
        // A constructor can throw at any point, so handlers must accept the object both before and after.
        self.check_handlers()?;
        self.frame.initialize(object, class);
        Ok(())
    }
}
