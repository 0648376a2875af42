//! Checks encodings and jump lengths against an independent decoder.

use super::*;
use crate::x64::registers::*;
use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, MemorySizeOptions};

fn assemble(emit: impl FnOnce(&mut Assembler)) -> Vec<Instruction> {
    let (mut asm, mut code) = (Assembler::default(), Vec::new());
    emit(&mut asm);
    asm.buffer.finish(&mut code, &mut Vec::new());
    Decoder::new(64, &code, DecoderOptions::NONE).into_iter().collect()
}

#[track_caller]
fn check(text: &str, length: usize, emit: impl FnOnce(&mut Assembler)) {
    let [instruction] = assemble(emit)[..] else { panic!("not one instruction: {text}") };
    let (mut formatter, mut decoded) = (IntelFormatter::new(), String::new());
    formatter.options_mut().set_memory_size_options(MemorySizeOptions::Minimal);
    formatter.format(&instruction, &mut decoded);
    assert_eq!((decoded.as_str(), instruction.len()), (text, length));
}

#[test]
fn every_address_decodes_to_its_parts_at_minimal_length() {
    let registers = || (0..16).map(Register);
    for (base, index) in registers().flat_map(|base| registers().map(move |index| (base, index))) {
        for (scale, displacement) in [(0, 0), (1, 127), (2, -128), (3, 128), (3, i32::MIN)] {
            for (size, value) in [S8, S16, S32, S64].into_iter().flat_map(|size| registers().map(move |r| (size, r))) {
                let address = Address::new(base, displacement).indexed(index, scale);
                let [decoded] = assemble(|asm| asm.store(size, address, value))[..] else { panic!("{address:?}") };
                let register = decoded.op1_register();
                assert_eq!(register, name(size, value));
                assert_eq!(decoded.memory_base(), name(S64, base));
                assert_eq!(decoded.memory_displacement32() as i32, displacement);
                if index != RSP {
                    assert_eq!(decoded.memory_index(), name(S64, index));
                    assert_eq!(decoded.memory_index_scale(), 1 << scale);
                }

                let has_rex = size == S64 || (base.0 | index.0 | value.0) >= 8 || (size == S8 && value.0 >= 4);
                let optional =
                    [size == S16, has_rex, index != RSP || base.0 & 7 == 4, displacement != 0 || base.0 & 7 == 5];
                let far = if i8::try_from(displacement).is_ok() { 0 } else { 3 };
                assert_eq!(decoded.len(), 2 + optional.into_iter().filter(|&byte| byte).count() + far);
            }
        }
    }
}

/// The decoder's name for a register. It lists `ah` to `bh` among the byte registers.
fn name(size: Size, register: Register) -> iced_x86::Register {
    use iced_x86::Register::{AL, AX, EAX, RAX};
    let skipped = if size == S8 && register.0 >= 4 { 4 } else { 0 };
    [AL, AX, EAX, RAX][size as usize] + u32::from(register.0 + skipped)
}

#[test]
fn integer_instructions_decode() {
    let memory = Address::new(RDX, 8);
    check("mov esi,r9d", 3, |asm| asm.mov(S32, RSI, R9));
    check("mov r8d,0FFFFFFFFh", 6, |asm| asm.mov_immediate(R8, 0xFFFF_FFFF));
    check("mov rax,0FFFFFFFFFFFFFFFFh", 7, |asm| asm.mov_immediate(RAX, -1));
    check("mov r13,100000000h", 10, |asm| asm.mov_immediate(R13, 1 << 32));
    check("mov word ptr [rdx+8],0FFFEh", 6, |asm| asm.store_immediate(S16, memory, -2));
    check("movsx eax,sil", 4, |asm| asm.extend(S8, true, RAX, RSI));
    check("movzx edi,word ptr [rdx+8]", 4, |asm| asm.extend(S16, false, RDI, memory));
    check("movsxd rcx,ebp", 3, |asm| asm.movsxd(RCX, RBP));
    check("lea r11,[7]", 7, |asm| {
        let label = asm.buffer.new_label();
        asm.lea_label(R11, label);
        asm.buffer.bind(label);
    });
    check("sub rsp,7Fh", 4, |asm| asm.alu_immediate(Alu::Sub, S64, RSP, 127));
    check("cmp eax,80h", 5, |asm| asm.alu_immediate(Alu::Cmp, S32, RAX, 128));
    check("xor ecx,80h", 6, |asm| asm.alu_immediate(Alu::Xor, S32, RCX, 128));
    check("test bpl,bpl", 3, |asm| asm.test(S8, RBP));
    check("imul esi,ecx,3", 3, |asm| asm.imul_immediate(S32, RSI, RCX, 3));
    check("idiv rbx", 3, |asm| asm.unary(Unary::Idiv, S64, RBX));
    check("sar edx,1", 2, |asm| asm.shift(Shift::Sar, S32, RDX, 1));
    check("shl r8,5", 4, |asm| asm.shift(Shift::Shl, S64, R8, 5));
    check("cmovne rcx,r11", 4, |asm| asm.cmov(Flag::NotEqual, S64, RCX, R11));
    check("setl dil", 4, |asm| asm.set(Flag::Less, RDI));
    check("lock cmpxchg [rdx+8],r9w", 7, |asm| asm.lock_cmpxchg(S16, memory, R9));
    check("lock xadd [rdx+8],r8b", 6, |asm| asm.lock_xadd(S8, memory, R8));
    check("push r12", 2, |asm| asm.push(R12));
    check("jmp rax", 2, |asm| asm.jump_indirect(RAX));
}

#[test]
fn float_instructions_decode() {
    let (low, high) = (FloatRegister(1), FloatRegister(9));
    let far = Address::new(R12, 0x100).indexed(R8, 3);
    check("addsd xmm9,[r12+r8*8+100h]", 10, |asm| asm.scalar(Scalar::Add, S64, high, far));
    check("cvtss2sd xmm1,xmm9", 5, |asm| asm.scalar(Scalar::Convert, S32, low, high));
    check("movq rsi,xmm9", 5, |asm| asm.float_to_bits(S64, RSI, high));
    check("movd xmm1,esi", 4, |asm| asm.bits_to_float(S32, low, RSI));
    check("ucomiss xmm1,xmm1", 3, |asm| asm.ucomis(S32, low, low));
    check("cvtsi2ss xmm1,r8", 5, |asm| asm.convert_integer(S32, low, S64, R8));
    check("cvttsd2si ecx,xmm9", 5, |asm| asm.truncate_float(S32, RCX, S64, high));
}

#[test]
fn a_jump_is_short_exactly_when_it_can_be() {
    for (padding, forward_length, backward_length) in [(124, 2, 2), (125, 6, 5), (100, 2, 2), (200, 6, 5)] {
        // Each jump spans the other, so lengthening one can push the other out of range.
        let instructions = assemble(|asm| {
            let (start, end) = (asm.buffer.new_label(), asm.buffer.new_label());
            asm.buffer.bind(start);
            asm.jump_if(Flag::Equal, end);
            (0..padding).for_each(|_| asm.ret());
            asm.jump(start);
            asm.buffer.bind(end);
        });
        let (forward, backward) = (instructions[0], instructions[padding + 1]);
        assert_eq!((forward.len(), backward.len()), (forward_length, backward_length));
        assert_eq!((forward.near_branch_target(), backward.near_branch_target()), (backward.next_ip(), 0));
    }
}

#[test]
fn vector_instructions_decode() {
    let (add, load) = (Wide { map: 1, prefix: 1, opcode: 0xD4 }, Wide { map: 1, prefix: 3, opcode: 0x6F });
    let element = Address::new(R13, 64).indexed(R9, 2);
    check("vpaddq xmm2,xmm9,xmm15", 5, |asm| asm.vector(add, false, 16, [2, 9], Place::Register(15)));
    check("vpaddq ymm10,ymm3,[r13+r9*4+40h]", 7, |asm| asm.vector(add, false, 32, [10, 3], element.into()));
    check("vpaddq zmm10,zmm3,zmm12", 6, |asm| asm.evex(add, true, 64, 0, [10, 3], Place::Register(12)));
    check("vmovdqu8 ymm2{k1}{z},[r13+r9*4+40h]", 11, |asm| asm.evex(load, false, 32, 0x81, [2, 0], element.into()));
}
