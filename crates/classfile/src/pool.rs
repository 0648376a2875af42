//! A view of the constant pool that decodes entries on demand.

use crate::reader::{Reader, u16_at};

pub mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELDREF: u8 = 9;
    pub const METHODREF: u8 = 10;
    pub const INTERFACE_METHODREF: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;
}

/// A pool entry. Floating-point numbers are given as their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant<'a> {
    Utf8(&'a [u8]),
    Integer(i32),
    Float(u32),
    Long(i64),
    Double(u64),
    Class(u16),
    String(u16),
    Member { class: u16, name_and_type: u16 },
    NameAndType { name: u16, descriptor: u16 },
    MethodHandle { kind: u8, member: u16 },
    MethodType(u16),
    Dynamic { bootstrap: u16, name_and_type: u16 },
    InvokeDynamic { bootstrap: u16, name_and_type: u16 },
}

/// A symbolic reference to a field or method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    pub class_index: u16,
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// Only `tag` and `get` accept any index: the other accessors may panic on an entry of the wrong kind.
#[derive(Clone, Copy)]
pub struct ConstantPool<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
}

impl<'a> ConstantPool<'a> {
    /// `offsets` has the position in `bytes` of each entry's tag, or 0 for an unusable entry.
    #[inline]
    pub fn new(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        ConstantPool { bytes, offsets }
    }

    /// One more than the highest index.
    #[inline]
    pub fn len(self) -> usize {
        self.offsets.len()
    }

    pub fn is_empty(self) -> bool {
        self.offsets.is_empty()
    }

    /// The bytes of all entries, as the class file has them.
    pub fn entries(self) -> &'a [u8] {
        let mut usable = (0..self.len() as u16).filter(|&index| self.tag(index) != 0);
        let (Some(first), Some(last)) = (usable.clone().next(), usable.next_back()) else { return &[] };
        let size = match self.tag(last) {
            tag::UTF8 => 2 + self.utf8(last).len(),
            tag::LONG | tag::DOUBLE => 8,
            tag::METHOD_HANDLE => 3,
            tag::CLASS | tag::STRING | tag::METHOD_TYPE | tag::MODULE | tag::PACKAGE => 2,
            _ => 4,
        };
        &self.bytes[self.offsets[usize::from(first)] as usize..=self.offsets[usize::from(last)] as usize + size]
    }

    /// 0 for an index that is unusable or out of range.
    #[inline]
    pub fn tag(self, index: u16) -> u8 {
        match self.offsets.get(usize::from(index)) {
            None | Some(0) => 0,
            Some(&offset) => self.bytes[offset as usize],
        }
    }

    #[inline]
    pub fn get(self, index: u16) -> Option<Constant<'a>> {
        let offset = *self.offsets.get(usize::from(index)).filter(|&&offset| offset != 0)?;
        let mut entry = Reader::new(self.bytes.get(offset as usize..)?);
        Some(match entry.u8()? {
            tag::UTF8 => Constant::Utf8(entry.table(1)?),
            tag::INTEGER => Constant::Integer(entry.u32()? as i32),
            tag::FLOAT => Constant::Float(entry.u32()?),
            tag::LONG => Constant::Long(entry.u64()? as i64),
            tag::DOUBLE => Constant::Double(entry.u64()?),
            tag::CLASS => Constant::Class(entry.u16()?),
            tag::STRING => Constant::String(entry.u16()?),
            tag::FIELDREF | tag::METHODREF | tag::INTERFACE_METHODREF => {
                Constant::Member { class: entry.u16()?, name_and_type: entry.u16()? }
            }
            tag::NAME_AND_TYPE => Constant::NameAndType { name: entry.u16()?, descriptor: entry.u16()? },
            tag::METHOD_HANDLE => Constant::MethodHandle { kind: entry.u8()?, member: entry.u16()? },
            tag::METHOD_TYPE => Constant::MethodType(entry.u16()?),
            tag::DYNAMIC => Constant::Dynamic { bootstrap: entry.u16()?, name_and_type: entry.u16()? },
            tag::INVOKE_DYNAMIC => Constant::InvokeDynamic { bootstrap: entry.u16()?, name_and_type: entry.u16()? },
            _ => return None,
        })
    }

    #[inline]
    fn operand(self, index: u16, number: usize) -> u16 {
        u16_at(self.bytes, self.offsets[usize::from(index)] as usize + 1 + 2 * number)
    }

    #[inline]
    pub fn utf8(self, index: u16) -> &'a [u8] {
        debug_assert_eq!(self.tag(index), tag::UTF8);
        let start = self.offsets[usize::from(index)] as usize + 3;
        &self.bytes[start..start + usize::from(self.operand(index, 0))]
    }

    /// `None` unless the entry is a string.
    #[inline]
    pub fn checked_utf8(self, index: u16) -> Option<&'a [u8]> {
        (self.tag(index) == tag::UTF8).then(|| self.utf8(index))
    }

    #[inline]
    pub fn class_name(self, index: u16) -> &'a [u8] {
        self.utf8(self.operand(index, 0))
    }

    #[inline]
    pub fn member(self, index: u16) -> MemberRef<'a> {
        let class_index = self.operand(index, 0);
        let (name, descriptor) = self.name_and_type(index);
        MemberRef { class_index, class: self.class_name(class_index), name, descriptor }
    }

    /// The name and descriptor of a name-and-type, member, dynamic or invoke-dynamic entry.
    #[inline]
    pub fn name_and_type(self, index: u16) -> (&'a [u8], &'a [u8]) {
        let pair = if self.tag(index) == tag::NAME_AND_TYPE { index } else { self.operand(index, 1) };
        (self.utf8(self.operand(pair, 0)), self.utf8(self.operand(pair, 1)))
    }

    /// The field descriptor of what `ldc` pushes for an entry, or `None` if the entry is not loadable.
    pub fn loadable_type(self, index: u16) -> Option<&'a [u8]> {
        Some(match self.tag(index) {
            tag::INTEGER => b"I",
            tag::FLOAT => b"F",
            tag::LONG => b"J",
            tag::DOUBLE => b"D",
            tag::CLASS => b"Ljava/lang/Class;",
            tag::STRING => b"Ljava/lang/String;",
            tag::METHOD_HANDLE => b"Ljava/lang/invoke/MethodHandle;",
            tag::METHOD_TYPE => b"Ljava/lang/invoke/MethodType;",
            tag::DYNAMIC => self.name_and_type(index).1,
            _ => return None,
        })
    }
}
