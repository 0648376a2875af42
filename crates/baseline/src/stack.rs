//! The virtual operand stack, and the registers that hold its values.
//!
//! The words at the bottom are in the frame. Each word above them is a constant, a local's place in the frame, or a
//! register that nothing else shares. Words are written to the frame from the bottom up, so one number and a mask of
//! registers describe the stack at a site.

use classfile::Kind;
use masm::{FloatRegister, MacroAssembler, Operand, Register, Value};

/// The upper word of a `long` or a `double`.
const FILLER: Value = Value { operand: Operand::Immediate(0), kind: Kind::Void };

/// A set of registers has a bit for each value register, and then one for each float register.
const INTEGER_SET: u16 = (1 << abi::VALUE_REGISTERS) - 1;
const FLOAT_SET: u16 = ((1 << FloatRegister::VALUE_COUNT) - 1) << abi::VALUE_REGISTERS;

fn register_bit(operand: Operand) -> u16 {
    match operand {
        Operand::Register(register) => register.value_bit(),
        Operand::Float(register) => register.value_bit() << abi::VALUE_REGISTERS,
        _ => 0,
    }
}

/// The bit that [`abi::Site::references`] needs for a value.
pub fn reference_bit(value: Value) -> u16 {
    if value.kind == Kind::Reference { register_bit(value.operand) } else { 0 }
}

/// The frame offset of a local.
pub fn local(index: usize) -> u32 {
    abi::frame_local(index) as u32
}

#[derive(Default)]
pub struct Stack {
    words: Vec<Value>,
    /// How many words are in the frame.
    spilled: usize,
    max_locals: usize,
    /// The registers of words on the stack.
    stacked: u16,
    /// The registers that the current instruction has popped or allocated.
    in_hand: u16,
}

impl Stack {
    pub fn begin_method(&mut self, max_locals: usize) {
        self.max_locals = max_locals;
        self.begin_block(&[]);
    }

    /// Starts with words of these kinds, all in the frame.
    pub fn begin_block(&mut self, kinds: &[Kind]) {
        self.words.clear();
        for (depth, &kind) in kinds.iter().enumerate() {
            self.words.push(Value { operand: Operand::Frame(self.home(depth)), kind });
        }
        (self.spilled, self.stacked) = (kinds.len(), 0);
    }

    pub fn begin_instruction(&mut self) {
        self.in_hand = 0;
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.words.iter().map(|word| word.kind)
    }

    pub fn spilled(&self) -> usize {
        self.spilled
    }

    /// The registers that hold references on the stack.
    pub fn references(&self) -> u16 {
        self.words[self.spilled..].iter().fold(0, |bits, &word| bits | reference_bit(word))
    }

    #[inline]
    pub fn push(&mut self, operand: impl Into<Operand>, kind: Kind) {
        self.push_word(Value { operand: operand.into(), kind });
        if kind.slots() == 2 {
            self.push_word(FILLER);
        }
    }

    /// The value's register stays reserved for the rest of the instruction, and its frame word until the next push.
    #[inline]
    pub fn pop(&mut self) -> Value {
        let word = self.pop_word();
        if word.kind == Kind::Void { self.pop_word() } else { word }
    }

    /// Replaces `values` by those in the top `count` words, the deepest first.
    pub fn pop_words(&mut self, count: usize, values: &mut Vec<Value>) {
        values.clear();
        values.extend((0..count).map(|_| self.pop_word()).filter(|word| word.kind != Kind::Void));
        values.reverse();
    }

    /// Pops `count` words, and pushes those that `order` names, as [`classfile::Opcode::shuffle`] describes.
    pub fn shuffle(&mut self, masm: &mut MacroAssembler, count: usize, order: &[usize]) {
        let mut words = [FILLER; 4];
        words[..count].iter_mut().rev().for_each(|word| *word = self.pop_word());
        let mut arranged = [FILLER; 6];
        for (position, &source) in order.iter().enumerate() {
            let word = words[source];
            let needs_register = match word.operand {
                _ if word.kind == Kind::Void => false,
                Operand::Immediate(_) => false,
                Operand::Frame(offset) => offset >= self.home(0) && position != source,
                Operand::Register(_) | Operand::Float(_) => order[..position].contains(&source),
            };
            arranged[position] = if needs_register { self.copy(masm, word) } else { word };
        }
        arranged[..order.len()].iter().for_each(|&word| self.push_word(word));
    }

    /// A value register that holds the popped value, and that the instruction may overwrite.
    #[inline]
    pub fn in_register(&mut self, masm: &mut MacroAssembler, value: Value) -> Register {
        match value.operand {
            Operand::Register(register) if register != Register::RESULT => register,
            _ => {
                let register = self.allocate(masm);
                masm.load(register, value);
                register
            }
        }
    }

    /// The same for a float register.
    pub fn in_float_register(&mut self, masm: &mut MacroAssembler, value: Value) -> FloatRegister {
        if let Operand::Float(register) = value.operand {
            return register;
        }
        let register = self.allocate_float(masm);
        masm.load_float(register, value);
        register
    }

    pub fn allocate(&mut self, masm: &mut MacroAssembler) -> Register {
        Register::VALUES[self.allocate_from(masm, INTEGER_SET)]
    }

    pub fn allocate_float(&mut self, masm: &mut MacroAssembler) -> FloatRegister {
        FloatRegister::value(self.allocate_from(masm, FLOAT_SET) - abi::VALUE_REGISTERS)
    }

    /// A register of the file that suits the kind. It is `spare`, if that is given and does.
    pub fn allocate_for(&mut self, masm: &mut MacroAssembler, kind: Kind, spare: Option<Register>) -> Operand {
        match kind {
            Kind::Float | Kind::Double => self.allocate_float(masm).into(),
            _ => spare.unwrap_or_else(|| self.allocate(masm)).into(),
        }
    }

    /// Moves a result on top of the stack from [`Register::RESULT`], which most sequences overwrite.
    pub fn secure_result(&mut self, masm: &mut MacroAssembler) {
        let value = self.pop();
        let secured = if value.operand == Register::RESULT.into() { self.copy(masm, value) } else { value };
        self.push(secured.operand, secured.kind);
    }

    /// Makes the stack independent of `count` locals that are about to be overwritten.
    #[inline]
    pub fn detach_locals(&mut self, masm: &mut MacroAssembler, first: usize, count: usize) {
        let offsets = local(first)..local(first + count);
        for depth in self.spilled..self.words.len() {
            let word = self.words[depth];
            if matches!(word.operand, Operand::Frame(offset) if offsets.contains(&offset)) {
                let copy = self.copy(masm, word);
                self.in_hand &= !register_bit(copy.operand);
                // Finding a register may have spilled this very word.
                if depth >= self.spilled {
                    self.words[depth] = copy;
                    self.stacked |= register_bit(copy.operand);
                }
            }
        }
    }

    pub fn spill_all(&mut self, masm: &mut MacroAssembler) {
        while self.spilled < self.words.len() {
            self.spill_one(masm);
        }
    }

    /// The frame offset of an operand word.
    fn home(&self, depth: usize) -> u32 {
        local(self.max_locals + depth)
    }

    #[inline]
    fn push_word(&mut self, word: Value) {
        let depth = self.words.len();
        if self.spilled == depth && (word.kind == Kind::Void || word.operand == Operand::Frame(self.home(depth))) {
            self.spilled += 1;
        }
        self.stacked |= register_bit(word.operand);
        self.words.push(word);
    }

    #[inline]
    fn pop_word(&mut self) -> Value {
        let word = self.words.pop().expect("verified code does not empty its stack too far");
        self.spilled = self.spilled.min(self.words.len());
        self.stacked &= !register_bit(word.operand);
        self.in_hand |= register_bit(word.operand);
        word
    }

    fn copy(&mut self, masm: &mut MacroAssembler, value: Value) -> Value {
        let operand = self.allocate_for(masm, value.kind, None);
        match operand {
            Operand::Float(register) => masm.load_float(register, value),
            Operand::Register(register) => masm.load(register, value),
            _ => unreachable!("only registers are allocated"),
        }
        Value { operand, ..value }
    }

    /// No instruction holds every register of a set, so spilling always frees one.
    fn allocate_from(&mut self, masm: &mut MacroAssembler, set: u16) -> usize {
        loop {
            let free = set & !(self.stacked | self.in_hand);
            if free != 0 {
                self.in_hand |= 1 << free.trailing_zeros();
                return free.trailing_zeros() as usize;
            }
            self.spill_one(masm);
        }
    }

    fn spill_one(&mut self, masm: &mut MacroAssembler) {
        let home = self.home(self.spilled);
        let word = &mut self.words[self.spilled];
        masm.store_to_frame(home, *word);
        self.stacked &= !register_bit(word.operand);
        word.operand = Operand::Frame(home);
        self.spilled += word.kind.slots();
    }
}
