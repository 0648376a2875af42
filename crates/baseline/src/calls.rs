//! Translates calls.

use crate::translator::Translator;
use abi::SlotKey;
use classfile::{Instruction, Opcode};
use masm::Dispatch;

impl Translator<'_> {
    pub fn invoke(&mut self, instruction: Instruction) {
        let Instruction { opcode, index, .. } = instruction;
        let pool = self.source.pool;
        let (words, result) = instruction.effect(pool);
        self.stack.pop_words(words, self.values);

        let mut key = SlotKey { index, opcode, direct: false };
        let (dispatch, has_appendix) = match opcode {
            Opcode::Invokestatic => (Dispatch::Static, false),
            Opcode::Invokedynamic => (Dispatch::Static, true),
            _ => match pool.member(index) {
                method if opcode == Opcode::Invokespecial => {
                    if (method.class, method.name, method.descriptor) == (b"java/lang/Object", b"<init>", b"()V")
                        && !self.has_stops()
                    {
                        return;
                    }
                    (Dispatch::Direct, false)
                }
                method if opcode == Opcode::Invokevirtual && abi::takes_appendix(method.class, method.name) => {
                    (Dispatch::Direct, true)
                }
                _ if self.source.class.is_direct_method(index) => {
                    key.direct = true;
                    (Dispatch::Direct, false)
                }
                _ if opcode == Opcode::Invokevirtual => (Dispatch::Virtual, false),
                _ => (Dispatch::Interface, false),
            },
        };

        self.stack.spill_all(self.masm);
        if matches!(dispatch, Dispatch::Virtual | Dispatch::Interface) {
            self.record_class(self.values[0].operand);
        }
        let site = self.site_with_key(key, has_appendix);
        self.masm.call_method(dispatch, self.values, has_appendix, site);
        self.has_linkage = false;
        self.push_result(result);
    }
}
