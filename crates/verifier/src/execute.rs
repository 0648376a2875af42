//! The type rule of each instruction, apart from field accesses and calls.

use classfile::Opcode::{self, *};
use classfile::{Instruction, Kind, tag};

use crate::method::Verifier;
use crate::types::Type;
use crate::{Checked, reject, require};

const NARROW_CONSTANTS: &[u8] =
    &[tag::STRING, tag::INTEGER, tag::FLOAT, tag::CLASS, tag::METHOD_HANDLE, tag::METHOD_TYPE, tag::DYNAMIC];
const WIDE_CONSTANTS: &[u8] = &[tag::LONG, tag::DOUBLE, tag::DYNAMIC];

/// The element kinds of the array loads, and of the array stores, in the order of their opcodes.
const ELEMENTS: [Kind; 8] =
    [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference, Kind::Byte, Kind::Char, Kind::Short];

impl<'a> Verifier<'a> {
    /// Applies the instruction to the frame. Where it leads is the caller's concern.
    #[inline]
    pub fn execute(&mut self, instruction: &Instruction) -> Checked {
        let Instruction { opcode, index, value, .. } = *instruction;
        let kind_among = |first: Opcode| ELEMENTS[opcode as usize - first as usize];
        match opcode {
            AconstNull => self.frame.push(Type::Null),
            Ldc | Ldc2W => self.load_constant(index, opcode == Ldc2W),
            Iload | Lload | Fload | Dload | Aload => {
                self.frame.push(self.frame.local(index.into(), Type::of_kind(kind_among(Iload)))?)
            }
            Istore | Lstore | Fstore | Dstore | Astore => {
                let stored = self.pop_operand(kind_among(Istore))?;
                self.frame.store(index.into(), stored)
            }
            Iinc => self.frame.local(index.into(), Type::Int).map(drop),
            Iaload | Laload | Faload | Daload | Aaload | Baload | Caload | Saload => {
                let element = self.pop_element(opcode, kind_among(Iaload))?;
                self.frame.push(element)
            }
            Iastore | Lastore | Fastore | Dastore | Aastore | Bastore | Castore | Sastore => {
                self.pop(Type::of_kind(kind_among(Iastore)))?;
                self.pop_element(opcode, kind_among(Iastore)).map(drop)
            }
            Arraylength => {
                let array = self.pop_kind(Kind::Reference)?;
                require!(array == Type::Null || array.is_array(), "Bad type on operand stack in arraylength");
                self.frame.push(Type::Int)
            }
            Tableswitch | Lookupswitch => self.switch(instruction),
            Ireturn | Lreturn | Freturn | Dreturn | Areturn => self.return_value(kind_among(Ireturn)),
            Return => self.return_void(),
            Athrow => self.pop(Type::THROWABLE).map(drop),
            Getstatic | Putstatic | Getfield | Putfield => self.access_field(opcode, index),
            Invokevirtual | Invokespecial | Invokestatic | Invokeinterface => self.invoke(instruction),
            Invokedynamic => self.invoke_dynamic(instruction),
            New => {
                require!(!self.class.class_constant(index)?.is_array(), "Illegal new instruction");
                self.frame.push(Type::Uninitialized(self.bci as u16))
            }
            Newarray | Anewarray | Multianewarray => self.new_array(opcode, index, value as u8),
            Checkcast | Instanceof => {
                let class = self.class.class_constant(index)?;
                self.pop(Type::OBJECT)?;
                self.frame.push(if opcode == Checkcast { class } else { Type::Int })
            }
            Ret if instruction.length > 2 => reject!("Bad wide instruction"),
            Jsr | Ret => reject!("Bad instruction: {:02x}", self.code.bytecode[self.bci]),
            _ => self.apply_table(opcode),
        }
    }

    /// The bytecode table says all there is to say about the remaining instructions.
    fn apply_table(&mut self, opcode: Opcode) -> Checked {
        if let Some((popped, pushed)) = opcode.shuffle() {
            return self.frame.shuffle(popped, pushed);
        }
        let Some(effect) = opcode.effect() else { reject!("Bad instruction") };
        for &operand in effect.operands.iter().rev() {
            self.pop_operand(Kind::of(&[operand]))?;
        }
        self.push_result(Type::of_kind(effect.result))
    }

    #[inline]
    pub fn pop(&mut self, expected: Type) -> Checked<Type<'a>> {
        self.frame.pop(expected, &mut self.class)
    }

    /// Any reference will do for `Kind::Reference`, even an uninitialized one.
    #[inline]
    pub fn pop_kind(&mut self, kind: Kind) -> Checked<Type<'a>> {
        if kind == Kind::Reference {
            self.frame.pop_if(|word| word.is_reference())
        } else {
            self.pop(Type::of_kind(kind))
        }
    }

    /// Like `pop_kind`, but finding half of a long or double missing comes before finding a wrong type.
    #[inline]
    fn pop_operand(&mut self, kind: Kind) -> Checked<Type<'a>> {
        require!(self.frame.state().stack.len() >= kind.slots(), "Operand stack underflow");
        self.pop_kind(kind)
    }

    /// Pushes nothing for `Top`, which stands for `void`.
    #[inline]
    pub fn push_result(&mut self, result: Type<'a>) -> Checked {
        if result == Type::Top { Ok(()) } else { self.frame.push(result) }
    }

    fn load_constant(&mut self, index: u16, is_wide: bool) -> Checked {
        self.class.constant(index, if is_wide { WIDE_CONSTANTS } else { NARROW_CONSTANTS })?;
        let constant = self.class.pool.loadable_type(index).map_or(Type::Top, Type::described);
        // Only a dynamic constant can still have the wrong size.
        if constant.high_word().is_some() != is_wide {
            self.class.constant(index, &[])?;
        }
        self.frame.push(constant)
    }

    /// Pops an index and an array of `kind`, and returns the type of the element.
    fn pop_element(&mut self, opcode: Opcode, kind: Kind) -> Checked<Type<'a>> {
        self.pop(Type::Int)?;
        let element = match (self.pop_kind(Kind::Reference)?, kind) {
            (Type::Null, Kind::Reference) => Some(Type::Null),
            (array, Kind::Reference) => array.reference_component(),
            (Type::Null, _) | (Type::PrimitiveArray { element: Kind::Boolean, dimensions: 1 }, Kind::Byte) => {
                Some(Type::of_kind(kind))
            }
            (array, _) => (array == Type::PrimitiveArray { element: kind, dimensions: 1 }).then(|| Type::of_kind(kind)),
        };
        let Some(element) = element else { reject!("Bad type on operand stack in {}", opcode.mnemonic()) };
        Ok(element)
    }

    fn new_array(&mut self, opcode: Opcode, index: u16, operand: u8) -> Checked {
        let (array, lengths) = if opcode == Newarray {
            let Some(element) = Kind::from_array_code(operand) else { reject!("Illegal newarray instruction") };
            (Type::PrimitiveArray { element, dimensions: 1 }, 1)
        } else if opcode == Anewarray {
            let array = self.class.class_constant(index)?.array();
            let Some(array) = array else {
                reject!("Illegal anewarray instruction, array has more than 255 dimensions")
            };
            (array, 1)
        } else {
            let array = self.class.class_constant(index)?;
            require!(array.is_array(), "Illegal constant pool index in multianewarray instruction");
            let fits = (1..=array.dimensions()).contains(&operand);
            require!(fits, "Illegal dimension in multianewarray instruction: {operand}");
            (array, operand)
        };
        for _ in 0..lengths {
            self.pop(Type::Int)?;
        }
        self.frame.push(array)
    }

    fn switch(&mut self, instruction: &Instruction) -> Checked {
        let padding = &self.code.bytecode[self.bci + 1..(self.bci + 1).next_multiple_of(4)];
        let padding_is_legal = self.class.file.major >= 51 || padding.iter().all(|&byte| byte == 0);
        require!(padding_is_legal, "Nonzero padding byte in lookupswitch or tableswitch");
        self.pop(Type::Int)?;
        let switch = instruction.switch(self.code.bytecode, self.bci);
        let keys_ascend = switch.is_some_and(|switch| switch.cases().is_sorted_by(|a, b| a.0 < b.0));
        require!(keys_ascend, "Bad lookupswitch instruction");
        Ok(())
    }

    fn return_value(&mut self, kind: Kind) -> Checked {
        let value = self.pop_kind(kind)?;
        require!(self.result != Type::Top, "Method does not expect a return value");
        require!(self.class.is_assignable(value, self.result)?, "Bad return type");
        Ok(())
    }

    fn return_void(&self) -> Checked {
        require!(self.result == Type::Top, "Method expects a return value");
        let is_premature = self.is_constructor && self.frame.state().is_this_uninitialized;
        require!(!is_premature, "Constructor must call super() or this() before return");
        Ok(())
    }
}
