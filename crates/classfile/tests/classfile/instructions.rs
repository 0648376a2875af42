//! The bytecode table and the decoder.

use pronto_classfile::{Instruction, Opcode};

use crate::bytecode;

#[test]
fn decoded_lengths_match_the_table() {
    for opcode in (0..=u8::MAX).filter_map(Opcode::from_byte).filter(|opcode| opcode.length().is_some()) {
        let instruction = Instruction::decode(&[opcode as u8, 0, 0, 0, 0], 0).unwrap();
        assert_eq!(Some(instruction.length), opcode.length(), "{}", opcode.mnemonic());
    }
}

#[test]
fn variants_decode_to_one_form() {
    let operands = |bytes: Vec<u8>| Instruction::decode(&bytes, 0).map(|i| (i.opcode, i.index, i.value, i.target));
    assert_eq!(operands(bytecode![Dload3]), Some((Opcode::Dload, 3, 0, 0)));
    assert_eq!(operands(bytecode![IconstM1]), Some((Opcode::Sipush, 0, -1, 0)));
    assert_eq!(operands(bytecode![Wide, Iinc, 1, 0, 255, 254]), Some((Opcode::Iinc, 256, -2, 0)));
    assert_eq!(operands(bytecode![GotoW, 0, 1, 0, 0]), Some((Opcode::Goto, 0, 0, 0x1_0000)));
    assert_eq!(operands(bytecode![Wide, Iload0, 0, 0]), None);
    assert_eq!(operands(bytecode![Sipush, 0]), None);
}

#[test]
fn a_table_switch_can_end_at_the_highest_key() {
    let table = [30, i32::MAX - 1, i32::MAX, 10, 20].map(i32::to_be_bytes);
    let bytes = [&bytecode![Nop, Tableswitch, 0, 0], table.as_flattened()].concat();
    let switch = Instruction::decode(&bytes, 1).unwrap().switch(&bytes, 1).unwrap();
    assert_eq!(switch.default, 31);
    assert!(switch.cases().eq([(i32::MAX - 1, 11), (i32::MAX, 21)]));
}
