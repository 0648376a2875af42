//! Collects machine code, and gives each jump its shortest encoding.
//!
//! Jumps are kept apart from the other bytes until the end, when their lengths are known.

use abi::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

/// A test of the flags, numbered as in the instructions that take one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Overflow = 0,
    Below = 2,
    AboveOrEqual = 3,
    Equal = 4,
    NotEqual = 5,
    BelowOrEqual = 6,
    Above = 7,
    Sign = 8,
    Parity = 10,
    Less = 12,
    GreaterOrEqual = 13,
    LessOrEqual = 14,
    Greater = 15,
}

impl Flag {
    pub fn negated(self) -> Self {
        use Flag::*;
        match self {
            Below => AboveOrEqual,
            AboveOrEqual => Below,
            Equal => NotEqual,
            NotEqual => Equal,
            BelowOrEqual => Above,
            Above => BelowOrEqual,
            Less => GreaterOrEqual,
            GreaterOrEqual => Less,
            LessOrEqual => Greater,
            Greater => LessOrEqual,
            Overflow | Sign | Parity => unreachable!("only comparisons are negated"),
        }
    }
}

const SHORT_JUMP: u8 = 2;

/// A place in the code: after so many plain bytes and so many jumps.
#[derive(Clone, Copy)]
struct Position {
    bytes: u32,
    jumps: u32,
}

const UNBOUND: Position = Position { bytes: 0, jumps: u32::MAX };

struct Jump {
    /// How many plain bytes precede it.
    bytes: u32,
    target: Label,
    flag: Option<Flag>,
    length: u8,
}

/// Four bytes that will hold `to - from`.
struct Distance {
    position: Position,
    from: Label,
    to: Label,
}

#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    jumps: Vec<Jump>,
    labels: Vec<Position>,
    distances: Vec<Distance>,
    /// Each site with the number of jumps before it. Its offset counts plain bytes only.
    sites: Vec<(Site, u32)>,
    /// Entry `i` is the total length of the first `i` jumps.
    jump_bytes: Vec<u32>,
}

impl Buffer {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.jumps.clear();
        self.labels.clear();
        self.distances.clear();
        self.sites.clear();
    }

    /// Appends the low `count` bytes of `bytes`. A copy of fixed length is a single store.
    #[inline(always)]
    pub fn put(&mut self, bytes: u64, count: usize) {
        let length = self.bytes.len();
        self.bytes.extend_from_slice(&bytes.to_le_bytes());
        self.bytes.truncate(length + count);
    }

    #[inline]
    pub fn new_label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.position();
    }

    #[inline]
    pub fn jump(&mut self, flag: Option<Flag>, target: Label) {
        self.jumps.push(Jump { bytes: self.bytes.len() as u32, target, flag, length: SHORT_JUMP });
    }

    /// Appends the 32-bit distance between two labels.
    pub fn distance(&mut self, from: Label, to: Label) {
        self.distances.push(Distance { position: self.position(), from, to });
        self.put(0, 4);
    }

    /// Records a site `ahead` bytes past the current position.
    #[inline]
    pub fn site(&mut self, site: Site, ahead: u32) {
        let Position { bytes, jumps } = self.position();
        self.sites.push((Site { offset: bytes + ahead, ..site }, jumps));
    }

    /// Takes back the site that lies past the current position, if there is one.
    pub fn take_site_ahead(&mut self) -> Option<Site> {
        let position = self.bytes.len() as u32;
        self.sites.pop_if(|(site, _)| site.offset > position).map(|(site, _)| site)
    }

    /// Valid after [`Self::finish`].
    #[inline]
    pub fn offset_of(&self, label: Label) -> u32 {
        self.offset(self.labels[label.0 as usize])
    }

    pub fn finish(&mut self, code: &mut Vec<u8>, sites: &mut Vec<Site>) {
        while self.lengthen_jumps() {}
        self.write_code(code);
        for &Distance { position, from, to } in &self.distances {
            let distance = self.offset_of(to).wrapping_sub(self.offset_of(from));
            code[self.offset(position) as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        sites.clear();
        sites.extend(
            self.sites
                .iter()
                .map(|&(site, jumps)| Site { offset: self.offset(Position { bytes: site.offset, jumps }), ..site }),
        );
    }

    #[inline]
    fn position(&self) -> Position {
        Position { bytes: self.bytes.len() as u32, jumps: self.jumps.len() as u32 }
    }

    #[inline]
    fn offset(&self, position: Position) -> u32 {
        position.bytes + self.jump_bytes[position.jumps as usize]
    }

    fn displacement(&self, index: usize) -> i32 {
        let jump = &self.jumps[index];
        self.offset_of(jump.target).wrapping_sub(jump.bytes + self.jump_bytes[index + 1]) as i32
    }

    /// Lengthens each short jump that cannot reach its target, and tells whether there was any.
    fn lengthen_jumps(&mut self) -> bool {
        let mut total = 0;
        self.jump_bytes.clear();
        self.jump_bytes.push(total);
        self.jump_bytes.extend(self.jumps.iter().map(|jump| {
            total += u32::from(jump.length);
            total
        }));
        let mut changed = false;
        for index in 0..self.jumps.len() {
            if self.jumps[index].length == SHORT_JUMP && i8::try_from(self.displacement(index)).is_err() {
                let jump = &mut self.jumps[index];
                jump.length = if jump.flag.is_some() { 6 } else { 5 };
                changed = true;
            }
        }
        changed
    }

    fn write_code(&self, code: &mut Vec<u8>) {
        code.clear();
        let mut copied = 0;
        for (index, jump) in self.jumps.iter().enumerate() {
            code.extend_from_slice(&self.bytes[copied..jump.bytes as usize]);
            copied = jump.bytes as usize;
            let [a, b, c, d] = self.displacement(index).to_le_bytes();
            match (jump.flag, jump.length) {
                (None, SHORT_JUMP) => code.extend_from_slice(&[0xEB, a]),
                (None, _) => code.extend_from_slice(&[0xE9, a, b, c, d]),
                (Some(flag), SHORT_JUMP) => code.extend_from_slice(&[0x70 | flag as u8, a]),
                (Some(flag), _) => code.extend_from_slice(&[0x0F, 0x80 | flag as u8, a, b, c, d]),
            }
        }
        code.extend_from_slice(&self.bytes[copied..]);
    }
}
