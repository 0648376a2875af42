//! The one table of bytecodes, and everything that derives from it.

use crate::Kind;

/// How an instruction's operands are encoded. An opcode in here is the general form that decoding yields.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    Plain,
    Constant(Opcode, i8),
    Byte,
    Short,
    Local,
    FixedLocal(Opcode, u8),
    Increment,
    NarrowPool,
    WideLdc,
    Pool,
    LongCall,
    ArrayCode,
    Dimensions,
    Branch,
    FarBranch(Opcode),
    Table,
    Prefix,
}

/// What an instruction does to the operand stack, when the opcode alone decides it.
#[derive(Clone, Copy, Debug)]
pub struct StackEffect {
    /// The descriptor character (`I`, `J`, `F`, `D` or `L`) of each operand, deepest first.
    pub operands: &'static [u8],
    /// The words that the operands take.
    pub popped_words: u8,
    pub result: Kind,
}

impl StackEffect {
    /// Reads the table's notation: `operands>result`, or `*` for an effect that depends on more than the opcode.
    const fn from_notation(notation: &'static str) -> Option<StackEffect> {
        let (operands, result) = match notation.as_bytes() {
            [operands @ .., b'>'] => (operands, Kind::Void),
            [operands @ .., b'>', result] => (operands, Kind::of(&[*result])),
            _ => return None,
        };
        let (mut popped_words, mut rest) = (0, operands);
        while let [_, later @ ..] = rest {
            popped_words += Kind::of(rest).slots() as u8;
            rest = later;
        }
        Some(StackEffect { operands, popped_words, result })
    }
}

macro_rules! bytecodes {
    ($($byte:literal $name:ident $mnemonic:literal $effect:literal $format:expr;)*) => {
        #[repr(u8)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($name = $byte,)*
        }

        const COUNT: usize = [$($byte),*].len();
        static MNEMONICS: [&str; COUNT] = [$($mnemonic),*];
        static EFFECTS: [Option<StackEffect>; COUNT] = [$(StackEffect::from_notation($effect)),*];
        static FORMATS: [Format; COUNT] = {
            use {Format::*, Opcode::*};
            [$($format),*]
        };

        impl Opcode {
            #[inline]
            pub const fn from_byte(byte: u8) -> Option<Opcode> {
                match byte {
                    $($byte => Some(Opcode::$name),)*
                    _ => None,
                }
            }
        }
    };
}

impl Opcode {
    pub fn mnemonic(self) -> &'static str {
        MNEMONICS[self as usize]
    }

    #[inline]
    pub(crate) fn format(self) -> Format {
        FORMATS[self as usize]
    }

    /// The length with operands, or `None` for switches and `wide`.
    #[inline]
    pub fn length(self) -> Option<usize> {
        use Format::*;
        match self.format() {
            Plain | Constant(..) | FixedLocal(..) => Some(1),
            Byte | Local | NarrowPool | ArrayCode => Some(2),
            Short | Increment | WideLdc | Pool | Branch => Some(3),
            Dimensions => Some(4),
            LongCall | FarBranch(_) => Some(5),
            Table | Prefix => None,
        }
    }

    /// `None` for `ldc`, field accesses, calls, `multianewarray`, `wide` and those that have a [`Self::shuffle`].
    #[inline]
    pub fn effect(self) -> Option<StackEffect> {
        EFFECTS[self as usize]
    }

    /// For `pop`, `dup`, `swap` and their variants: how many words are popped, and which of them (0 is the
    /// deepest) are then pushed.
    #[inline]
    pub fn shuffle(self) -> Option<(usize, &'static [usize])> {
        Some(match self {
            Opcode::Pop => (1, &[]),
            Opcode::Pop2 => (2, &[]),
            Opcode::Dup => (1, &[0, 0]),
            Opcode::DupX1 => (2, &[1, 0, 1]),
            Opcode::DupX2 => (3, &[2, 0, 1, 2]),
            Opcode::Dup2 => (2, &[0, 1, 0, 1]),
            Opcode::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Opcode::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Opcode::Swap => (2, &[1, 0]),
            _ => return None,
        })
    }

    /// Whether the instruction has a single branch target: an `if`, `goto` or `jsr`.
    #[inline]
    pub fn is_branch(self) -> bool {
        matches!(self.format(), Format::Branch | Format::FarBranch(_))
    }

    #[inline]
    pub fn is_return(self) -> bool {
        (Opcode::Ireturn as u8..=Opcode::Return as u8).contains(&(self as u8))
    }

    #[inline]
    pub fn is_switch(self) -> bool {
        matches!(self, Opcode::Tableswitch | Opcode::Lookupswitch)
    }

    /// Whether the next instruction can run after this one, as it does once a `jsr` has returned.
    #[inline]
    pub fn falls_through(self) -> bool {
        use Opcode::*;
        let returns = matches!(self, Ireturn | Lreturn | Freturn | Dreturn | Areturn | Return);
        !(returns || self.is_switch() || matches!(self, Goto | GotoW | Ret | Athrow))
    }
}

bytecodes! {
    0x00 Nop "nop" ">" Plain;
    0x01 AconstNull "aconst_null" ">L" Plain;
    0x02 IconstM1 "iconst_m1" ">I" Constant(Sipush, -1);
    0x03 Iconst0 "iconst_0" ">I" Constant(Sipush, 0);
    0x04 Iconst1 "iconst_1" ">I" Constant(Sipush, 1);
    0x05 Iconst2 "iconst_2" ">I" Constant(Sipush, 2);
    0x06 Iconst3 "iconst_3" ">I" Constant(Sipush, 3);
    0x07 Iconst4 "iconst_4" ">I" Constant(Sipush, 4);
    0x08 Iconst5 "iconst_5" ">I" Constant(Sipush, 5);
    0x09 Lconst0 "lconst_0" ">J" Constant(Lconst0, 0);
    0x0a Lconst1 "lconst_1" ">J" Constant(Lconst1, 1);
    0x0b Fconst0 "fconst_0" ">F" Constant(Fconst0, 0);
    0x0c Fconst1 "fconst_1" ">F" Constant(Fconst1, 1);
    0x0d Fconst2 "fconst_2" ">F" Constant(Fconst2, 2);
    0x0e Dconst0 "dconst_0" ">D" Constant(Dconst0, 0);
    0x0f Dconst1 "dconst_1" ">D" Constant(Dconst1, 1);
    0x10 Bipush "bipush" ">I" Byte;
    0x11 Sipush "sipush" ">I" Short;
    0x12 Ldc "ldc" "*" NarrowPool;
    0x13 LdcW "ldc_w" "*" WideLdc;
    0x14 Ldc2W "ldc2_w" "*" Pool;
    0x15 Iload "iload" ">I" Local;
    0x16 Lload "lload" ">J" Local;
    0x17 Fload "fload" ">F" Local;
    0x18 Dload "dload" ">D" Local;
    0x19 Aload "aload" ">L" Local;
    0x1a Iload0 "iload_0" ">I" FixedLocal(Iload, 0);
    0x1b Iload1 "iload_1" ">I" FixedLocal(Iload, 1);
    0x1c Iload2 "iload_2" ">I" FixedLocal(Iload, 2);
    0x1d Iload3 "iload_3" ">I" FixedLocal(Iload, 3);
    0x1e Lload0 "lload_0" ">J" FixedLocal(Lload, 0);
    0x1f Lload1 "lload_1" ">J" FixedLocal(Lload, 1);
    0x20 Lload2 "lload_2" ">J" FixedLocal(Lload, 2);
    0x21 Lload3 "lload_3" ">J" FixedLocal(Lload, 3);
    0x22 Fload0 "fload_0" ">F" FixedLocal(Fload, 0);
    0x23 Fload1 "fload_1" ">F" FixedLocal(Fload, 1);
    0x24 Fload2 "fload_2" ">F" FixedLocal(Fload, 2);
    0x25 Fload3 "fload_3" ">F" FixedLocal(Fload, 3);
    0x26 Dload0 "dload_0" ">D" FixedLocal(Dload, 0);
    0x27 Dload1 "dload_1" ">D" FixedLocal(Dload, 1);
    0x28 Dload2 "dload_2" ">D" FixedLocal(Dload, 2);
    0x29 Dload3 "dload_3" ">D" FixedLocal(Dload, 3);
    0x2a Aload0 "aload_0" ">L" FixedLocal(Aload, 0);
    0x2b Aload1 "aload_1" ">L" FixedLocal(Aload, 1);
    0x2c Aload2 "aload_2" ">L" FixedLocal(Aload, 2);
    0x2d Aload3 "aload_3" ">L" FixedLocal(Aload, 3);
    0x2e Iaload "iaload" "LI>I" Plain;
    0x2f Laload "laload" "LI>J" Plain;
    0x30 Faload "faload" "LI>F" Plain;
    0x31 Daload "daload" "LI>D" Plain;
    0x32 Aaload "aaload" "LI>L" Plain;
    0x33 Baload "baload" "LI>I" Plain;
    0x34 Caload "caload" "LI>I" Plain;
    0x35 Saload "saload" "LI>I" Plain;
    0x36 Istore "istore" "I>" Local;
    0x37 Lstore "lstore" "J>" Local;
    0x38 Fstore "fstore" "F>" Local;
    0x39 Dstore "dstore" "D>" Local;
    0x3a Astore "astore" "L>" Local;
    0x3b Istore0 "istore_0" "I>" FixedLocal(Istore, 0);
    0x3c Istore1 "istore_1" "I>" FixedLocal(Istore, 1);
    0x3d Istore2 "istore_2" "I>" FixedLocal(Istore, 2);
    0x3e Istore3 "istore_3" "I>" FixedLocal(Istore, 3);
    0x3f Lstore0 "lstore_0" "J>" FixedLocal(Lstore, 0);
    0x40 Lstore1 "lstore_1" "J>" FixedLocal(Lstore, 1);
    0x41 Lstore2 "lstore_2" "J>" FixedLocal(Lstore, 2);
    0x42 Lstore3 "lstore_3" "J>" FixedLocal(Lstore, 3);
    0x43 Fstore0 "fstore_0" "F>" FixedLocal(Fstore, 0);
    0x44 Fstore1 "fstore_1" "F>" FixedLocal(Fstore, 1);
    0x45 Fstore2 "fstore_2" "F>" FixedLocal(Fstore, 2);
    0x46 Fstore3 "fstore_3" "F>" FixedLocal(Fstore, 3);
    0x47 Dstore0 "dstore_0" "D>" FixedLocal(Dstore, 0);
    0x48 Dstore1 "dstore_1" "D>" FixedLocal(Dstore, 1);
    0x49 Dstore2 "dstore_2" "D>" FixedLocal(Dstore, 2);
    0x4a Dstore3 "dstore_3" "D>" FixedLocal(Dstore, 3);
    0x4b Astore0 "astore_0" "L>" FixedLocal(Astore, 0);
    0x4c Astore1 "astore_1" "L>" FixedLocal(Astore, 1);
    0x4d Astore2 "astore_2" "L>" FixedLocal(Astore, 2);
    0x4e Astore3 "astore_3" "L>" FixedLocal(Astore, 3);
    0x4f Iastore "iastore" "LII>" Plain;
    0x50 Lastore "lastore" "LIJ>" Plain;
    0x51 Fastore "fastore" "LIF>" Plain;
    0x52 Dastore "dastore" "LID>" Plain;
    0x53 Aastore "aastore" "LIL>" Plain;
    0x54 Bastore "bastore" "LII>" Plain;
    0x55 Castore "castore" "LII>" Plain;
    0x56 Sastore "sastore" "LII>" Plain;
    0x57 Pop "pop" "*" Plain;
    0x58 Pop2 "pop2" "*" Plain;
    0x59 Dup "dup" "*" Plain;
    0x5a DupX1 "dup_x1" "*" Plain;
    0x5b DupX2 "dup_x2" "*" Plain;
    0x5c Dup2 "dup2" "*" Plain;
    0x5d Dup2X1 "dup2_x1" "*" Plain;
    0x5e Dup2X2 "dup2_x2" "*" Plain;
    0x5f Swap "swap" "*" Plain;
    0x60 Iadd "iadd" "II>I" Plain;
    0x61 Ladd "ladd" "JJ>J" Plain;
    0x62 Fadd "fadd" "FF>F" Plain;
    0x63 Dadd "dadd" "DD>D" Plain;
    0x64 Isub "isub" "II>I" Plain;
    0x65 Lsub "lsub" "JJ>J" Plain;
    0x66 Fsub "fsub" "FF>F" Plain;
    0x67 Dsub "dsub" "DD>D" Plain;
    0x68 Imul "imul" "II>I" Plain;
    0x69 Lmul "lmul" "JJ>J" Plain;
    0x6a Fmul "fmul" "FF>F" Plain;
    0x6b Dmul "dmul" "DD>D" Plain;
    0x6c Idiv "idiv" "II>I" Plain;
    0x6d Ldiv "ldiv" "JJ>J" Plain;
    0x6e Fdiv "fdiv" "FF>F" Plain;
    0x6f Ddiv "ddiv" "DD>D" Plain;
    0x70 Irem "irem" "II>I" Plain;
    0x71 Lrem "lrem" "JJ>J" Plain;
    0x72 Frem "frem" "FF>F" Plain;
    0x73 Drem "drem" "DD>D" Plain;
    0x74 Ineg "ineg" "I>I" Plain;
    0x75 Lneg "lneg" "J>J" Plain;
    0x76 Fneg "fneg" "F>F" Plain;
    0x77 Dneg "dneg" "D>D" Plain;
    0x78 Ishl "ishl" "II>I" Plain;
    0x79 Lshl "lshl" "JI>J" Plain;
    0x7a Ishr "ishr" "II>I" Plain;
    0x7b Lshr "lshr" "JI>J" Plain;
    0x7c Iushr "iushr" "II>I" Plain;
    0x7d Lushr "lushr" "JI>J" Plain;
    0x7e Iand "iand" "II>I" Plain;
    0x7f Land "land" "JJ>J" Plain;
    0x80 Ior "ior" "II>I" Plain;
    0x81 Lor "lor" "JJ>J" Plain;
    0x82 Ixor "ixor" "II>I" Plain;
    0x83 Lxor "lxor" "JJ>J" Plain;
    0x84 Iinc "iinc" ">" Increment;
    0x85 I2l "i2l" "I>J" Plain;
    0x86 I2f "i2f" "I>F" Plain;
    0x87 I2d "i2d" "I>D" Plain;
    0x88 L2i "l2i" "J>I" Plain;
    0x89 L2f "l2f" "J>F" Plain;
    0x8a L2d "l2d" "J>D" Plain;
    0x8b F2i "f2i" "F>I" Plain;
    0x8c F2l "f2l" "F>J" Plain;
    0x8d F2d "f2d" "F>D" Plain;
    0x8e D2i "d2i" "D>I" Plain;
    0x8f D2l "d2l" "D>J" Plain;
    0x90 D2f "d2f" "D>F" Plain;
    0x91 I2b "i2b" "I>I" Plain;
    0x92 I2c "i2c" "I>I" Plain;
    0x93 I2s "i2s" "I>I" Plain;
    0x94 Lcmp "lcmp" "JJ>I" Plain;
    0x95 Fcmpl "fcmpl" "FF>I" Plain;
    0x96 Fcmpg "fcmpg" "FF>I" Plain;
    0x97 Dcmpl "dcmpl" "DD>I" Plain;
    0x98 Dcmpg "dcmpg" "DD>I" Plain;
    0x99 Ifeq "ifeq" "I>" Branch;
    0x9a Ifne "ifne" "I>" Branch;
    0x9b Iflt "iflt" "I>" Branch;
    0x9c Ifge "ifge" "I>" Branch;
    0x9d Ifgt "ifgt" "I>" Branch;
    0x9e Ifle "ifle" "I>" Branch;
    0x9f IfIcmpeq "if_icmpeq" "II>" Branch;
    0xa0 IfIcmpne "if_icmpne" "II>" Branch;
    0xa1 IfIcmplt "if_icmplt" "II>" Branch;
    0xa2 IfIcmpge "if_icmpge" "II>" Branch;
    0xa3 IfIcmpgt "if_icmpgt" "II>" Branch;
    0xa4 IfIcmple "if_icmple" "II>" Branch;
    0xa5 IfAcmpeq "if_acmpeq" "LL>" Branch;
    0xa6 IfAcmpne "if_acmpne" "LL>" Branch;
    0xa7 Goto "goto" ">" Branch;
    0xa8 Jsr "jsr" ">L" Branch;
    0xa9 Ret "ret" ">" Local;
    0xaa Tableswitch "tableswitch" "I>" Table;
    0xab Lookupswitch "lookupswitch" "I>" Table;
    0xac Ireturn "ireturn" "I>" Plain;
    0xad Lreturn "lreturn" "J>" Plain;
    0xae Freturn "freturn" "F>" Plain;
    0xaf Dreturn "dreturn" "D>" Plain;
    0xb0 Areturn "areturn" "L>" Plain;
    0xb1 Return "return" ">" Plain;
    0xb2 Getstatic "getstatic" "*" Pool;
    0xb3 Putstatic "putstatic" "*" Pool;
    0xb4 Getfield "getfield" "*" Pool;
    0xb5 Putfield "putfield" "*" Pool;
    0xb6 Invokevirtual "invokevirtual" "*" Pool;
    0xb7 Invokespecial "invokespecial" "*" Pool;
    0xb8 Invokestatic "invokestatic" "*" Pool;
    0xb9 Invokeinterface "invokeinterface" "*" LongCall;
    0xba Invokedynamic "invokedynamic" "*" LongCall;
    0xbb New "new" ">L" Pool;
    0xbc Newarray "newarray" "I>L" ArrayCode;
    0xbd Anewarray "anewarray" "I>L" Pool;
    0xbe Arraylength "arraylength" "L>I" Plain;
    0xbf Athrow "athrow" "L>" Plain;
    0xc0 Checkcast "checkcast" "L>L" Pool;
    0xc1 Instanceof "instanceof" "L>I" Pool;
    0xc2 Monitorenter "monitorenter" "L>" Plain;
    0xc3 Monitorexit "monitorexit" "L>" Plain;
    0xc4 Wide "wide" "*" Prefix;
    0xc5 Multianewarray "multianewarray" "*" Dimensions;
    0xc6 Ifnull "ifnull" "L>" Branch;
    0xc7 Ifnonnull "ifnonnull" "L>" Branch;
    0xc8 GotoW "goto_w" ">" FarBranch(Goto);
    0xc9 JsrW "jsr_w" ">L" FarBranch(Jsr);
}
