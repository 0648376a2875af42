//! Hands each instruction to the code for its family, and reads the arithmetic ones.

use super::Builder;
use crate::fold::Condition;
use crate::ir::{Op, Value};
use abi::optimized::Reason;
use classfile::{Constant, Instruction, Kind, Opcode};
use masm::Condition::*;
use masm::{DivisionOp, FloatOp, IntegerOp, Operation, Relation, ShiftOp};
use std::cmp::Ordering;

impl Builder<'_> {
    pub fn instruction(&mut self, instruction: Instruction) -> Option<()> {
        use Opcode::*;
        self.exit_if_stressed()?;
        let Instruction { opcode, index, value, target, .. } = instruction;
        let local = usize::from(index);
        let result = match opcode {
            Nop => Value::NONE,
            AconstNull => self.graph.number(Kind::Reference, 0),
            Sipush => self.int(value.into()),
            Lconst0 | Lconst1 => self.graph.number(Kind::Long, value.into()),
            Fconst0 | Fconst1 | Fconst2 => self.graph.number(Kind::Float, (value as f32).to_bits().into()),
            Dconst0 | Dconst1 => self.graph.number(Kind::Double, f64::from(value).to_bits() as i64),
            Ldc | Ldc2W => self.load_constant(index)?,

            Iload | Lload | Fload | Dload | Aload => self.path.words[local],
            Istore | Lstore | Fstore | Dstore | Astore => {
                self.path.words[local] = self.pop();
                Value::NONE
            }
            Iinc => {
                let inputs = [self.path.words[local], self.int(value.into())];
                self.path.words[local] = self.compute(Operation::Integer(IntegerOp::Add), Kind::Int, &inputs);
                Value::NONE
            }

            Iaload => self.load_element(Kind::Int)?,
            Laload => self.load_element(Kind::Long)?,
            Faload => self.load_element(Kind::Float)?,
            Daload => self.load_element(Kind::Double)?,
            Aaload => self.load_element(Kind::Reference)?,
            Baload => self.load_element(Kind::Byte)?,
            Caload => self.load_element(Kind::Char)?,
            Saload => self.load_element(Kind::Short)?,
            Iastore => return self.store_element(Kind::Int),
            Lastore => return self.store_element(Kind::Long),
            Fastore => return self.store_element(Kind::Float),
            Dastore => return self.store_element(Kind::Double),
            Aastore => return self.store_element(Kind::Reference),
            Bastore => return self.store_element(Kind::Byte),
            Castore => return self.store_element(Kind::Char),
            Sastore => return self.store_element(Kind::Short),

            Idiv | Ldiv => self.divide(DivisionOp::Quotient)?,
            Irem | Lrem => self.divide(DivisionOp::Remainder)?,
            Frem | Drem => {
                let inputs = self.pop_pair();
                self.function(Op::FloatRemainder, self.graph[inputs[0]].kind, &inputs)
            }

            Ifeq | Ifnull => return self.branch_on_zero(Equal, target),
            Ifne | Ifnonnull => return self.branch_on_zero(NotEqual, target),
            Iflt => return self.branch_on_zero(Less, target),
            Ifge => return self.branch_on_zero(GreaterOrEqual, target),
            Ifgt => return self.branch_on_zero(Greater, target),
            Ifle => return self.branch_on_zero(LessOrEqual, target),
            IfIcmpeq | IfAcmpeq => return self.branch_on_pair(Equal, target),
            IfIcmpne | IfAcmpne => return self.branch_on_pair(NotEqual, target),
            IfIcmplt => return self.branch_on_pair(Less, target),
            IfIcmpge => return self.branch_on_pair(GreaterOrEqual, target),
            IfIcmpgt => return self.branch_on_pair(Greater, target),
            IfIcmple => return self.branch_on_pair(LessOrEqual, target),
            Goto => return self.jump(target),
            Tableswitch | Lookupswitch => return self.switch(instruction),
            Ireturn | Lreturn | Freturn | Dreturn | Areturn | Return => return self.leave(opcode),
            Athrow => return self.throw(),

            Getstatic | Getfield => self.load_field(opcode, index)?,
            Putstatic | Putfield => return self.store_field(opcode, index),
            Invokevirtual | Invokespecial | Invokestatic | Invokeinterface | Invokedynamic => {
                return self.invoke(instruction);
            }
            New => self.new_instance(index)?,
            Newarray => self.new_array(opcode, value as u16)?,
            Anewarray => self.new_array(opcode, index)?,
            Multianewarray => self.new_multi_array(index, value as usize)?,
            Arraylength => {
                let array = self.pop();
                self.length(array)?
            }
            Checkcast | Instanceof => self.check_type(opcode, index)?,
            Monitorenter | Monitorexit => return self.monitor(opcode),

            _ => match arithmetic(opcode) {
                Some(operation) => self.operate(operation, opcode),
                None => self.shuffle(opcode),
            },
        };
        self.push(result);
        Some(())
    }

    fn load_constant(&mut self, index: u16) -> Option<Value> {
        let pool = self.scope().flow.body.pool;
        let kind = Kind::of(pool.loadable_type(index).expect("verified code loads only constants"));
        let bits = match pool.get(index) {
            Some(Constant::Integer(value)) => value.into(),
            Some(Constant::Long(value)) => value,
            Some(Constant::Float(bits)) => bits.into(),
            Some(Constant::Double(bits)) => bits as i64,
            _ => {
                let constant = self.vm.constant_operand(self.scope().method, index, kind);
                return self.linked(constant).map(|constant| self.constant(constant, kind));
            }
        };
        Some(self.graph.number(kind, bits))
    }

    fn operate(&mut self, operation: Operation, opcode: Opcode) -> Value {
        let effect = opcode.effect().expect("arithmetic has a fixed effect");
        if effect.operands.len() == 1 {
            let input = self.pop();
            return self.compute(operation, effect.result, &[input]);
        }
        let inputs = self.pop_pair();
        self.compute(operation, effect.result, &inputs)
    }

    fn divide(&mut self, op: DivisionOp) -> Option<Value> {
        let inputs = self.pop_pair();
        let kind = self.graph[inputs[0]].kind;
        if let Some(divisor) =
            self.graph.as_number(inputs[1]).filter(|&divisor| divisor > 1 && divisor.count_ones() == 1)
        {
            return Some(self.divide_by_shifting(op, inputs[0], divisor));
        }
        let zero = self.graph.number(kind, 0);
        self.guard(Condition::new(Relation::Equal, inputs[1], zero).negated(), Reason::Check)?;
        Some(self.compute(Operation::Divide(op), kind, &inputs))
    }

    /// The divisor is a power of two.
    fn divide_by_shifting(&mut self, op: DivisionOp, dividend: Value, divisor: i64) -> Value {
        let kind = self.graph[dividend].kind;
        let [zero, low_bits] = [0, divisor - 1].map(|number| self.graph.number(kind, number));
        let [sign_bit, count] = [8 * kind.size() as i64 - 1, divisor.ilog2().into()].map(|number| self.int(number));
        let (and, right) = (Operation::Integer(IntegerOp::And), Operation::Shift(ShiftOp::Right));
        // A shift rounds down, so a negative number is first raised to just below the next multiple.
        let bias = match self.examine(Condition::new(Relation::Less, dividend, zero)) {
            Ok(false) => zero,
            _ => {
                let sign = self.compute(right, kind, &[dividend, sign_bit]);
                self.compute(and, kind, &[sign, low_bits])
            }
        };
        let raised = self.compute(Operation::Integer(IntegerOp::Add), kind, &[dividend, bias]);
        if op == DivisionOp::Quotient {
            return self.compute(right, kind, &[raised, count]);
        }
        let rest = self.compute(and, kind, &[raised, low_bits]);
        self.compute(Operation::Integer(IntegerOp::Subtract), kind, &[rest, bias])
    }

    fn shuffle(&mut self, opcode: Opcode) -> Value {
        let (count, order) = opcode.shuffle().expect("subroutines are inlined before compiling");
        let (path, mut words) = (&mut self.path, [Value::NONE; 4]);
        path.top -= count;
        words[..count].copy_from_slice(&path.words[path.top..][..count]);
        for &source in order {
            path.words[path.top] = words[source];
            path.top += 1;
        }
        Value::NONE
    }

    fn branch_on_zero(&mut self, when: masm::Condition, target: usize) -> Option<()> {
        let value = self.pop();
        let zero = self.graph.number(self.graph[value].kind, 0);
        self.branch(Condition::signed(when, value, zero), target)
    }

    fn branch_on_pair(&mut self, when: masm::Condition, target: usize) -> Option<()> {
        let [left, right] = self.pop_pair();
        self.branch(Condition::signed(when, left, right), target)
    }
}

fn arithmetic(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        Iadd | Ladd => Operation::Integer(IntegerOp::Add),
        Isub | Lsub => Operation::Integer(IntegerOp::Subtract),
        Imul | Lmul => Operation::Integer(IntegerOp::Multiply),
        Iand | Land => Operation::Integer(IntegerOp::And),
        Ior | Lor => Operation::Integer(IntegerOp::Or),
        Ixor | Lxor => Operation::Integer(IntegerOp::Xor),
        Ishl | Lshl => Operation::Shift(ShiftOp::Left),
        Ishr | Lshr => Operation::Shift(ShiftOp::Right),
        Iushr | Lushr => Operation::Shift(ShiftOp::UnsignedRight),
        Ineg | Lneg | Fneg | Dneg => Operation::Negate,
        Fadd | Dadd => Operation::Float(FloatOp::Add),
        Fsub | Dsub => Operation::Float(FloatOp::Subtract),
        Fmul | Dmul => Operation::Float(FloatOp::Multiply),
        Fdiv | Ddiv => Operation::Float(FloatOp::Divide),
        I2l | I2f | I2d | L2i | L2f | L2d | F2i | F2l | F2d | D2i | D2l | D2f => Operation::Convert,
        I2b => Operation::Narrow(Kind::Byte),
        I2c => Operation::Narrow(Kind::Char),
        I2s => Operation::Narrow(Kind::Short),
        Lcmp => Operation::Sign(None),
        Fcmpl | Dcmpl => Operation::Sign(Some(Ordering::Less)),
        Fcmpg | Dcmpg => Operation::Sign(Some(Ordering::Greater)),
        _ => return None,
    })
}
