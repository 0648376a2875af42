//! A view of a method's `Code` attribute.

use crate::ConstantPool;
use crate::reader::{Reader, counted_rows, rows};

/// An exception table entry: it covers `start..end`, and a `catch_type` of 0 catches everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    pub start: u16,
    pub end: u16,
    pub target: u16,
    pub catch_type: u16,
}

impl Handler {
    #[inline]
    pub fn covers(self, bci: usize) -> bool {
        (usize::from(self.start)..usize::from(self.end)).contains(&bci)
    }
}

/// A source variable, in scope for `length` bytes of code from `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable {
    pub start: u16,
    pub length: u16,
    pub name: u16,
    pub descriptor: u16,
    pub slot: u16,
}

#[derive(Clone, Copy, Default)]
pub struct Code<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: &'a [u8],
    handlers: &'a [u8],
    pub(crate) attributes: &'a [u8],
}

impl<'a> Code<'a> {
    /// Panics on a truncated body, which format checking rules out.
    #[inline]
    pub fn new(body: &'a [u8]) -> Self {
        Self::read(body).expect("truncated Code attribute")
    }

    #[inline]
    pub(crate) fn read(body: &'a [u8]) -> Option<Self> {
        let mut reader = Reader::new(body);
        let (max_stack, max_locals, length) = (reader.u16()?, reader.u16()?, reader.u32()?);
        let bytecode = reader.take(length as usize)?;
        Some(Code { max_stack, max_locals, bytecode, handlers: reader.table(8)?, attributes: reader.rest() })
    }

    #[inline]
    pub fn handlers(self) -> impl ExactSizeIterator<Item = Handler> + Clone {
        rows(self.handlers).map(|[start, end, target, catch_type]| Handler { start, end, target, catch_type })
    }

    /// The body of the first attribute with this name.
    pub fn attribute(self, pool: ConstantPool, name: &[u8]) -> Option<&'a [u8]> {
        self.attributes_named(pool, name).next().map(|(_, body)| body)
    }

    /// The name's index and the body of each attribute with this name.
    pub(crate) fn attributes_named(self, pool: ConstantPool, name: &[u8]) -> impl Iterator<Item = (u16, &'a [u8])> {
        let mut reader = Reader::new(self.attributes);
        (0..reader.u16().unwrap_or(0))
            .map_while(move |_| reader.attribute())
            .filter(move |attribute| pool.checked_utf8(attribute.name) == Some(name))
            .map(|attribute| (attribute.name, attribute.body))
    }

    /// The first bci and the source line of each line number entry, in no particular order.
    pub fn lines(self, pool: ConstantPool) -> impl Iterator<Item = (u16, u16)> {
        let tables = self.attributes_named(pool, b"LineNumberTable");
        tables.flat_map(|(_, body)| counted_rows(body)).map(|[start, line]| (start, line))
    }

    pub fn line_of(self, pool: ConstantPool, bci: u16) -> Option<u16> {
        let mut nearest: Option<(u16, u16)> = None;
        for (start, line) in self.lines(pool) {
            if start == bci {
                return Some(line);
            }
            if start < bci && nearest.is_none_or(|(nearest_start, _)| start >= nearest_start) {
                nearest = Some((start, line));
            }
        }
        nearest.map(|(_, line)| line)
    }

    /// The entries of the local variable tables.
    pub fn local_variables(self, pool: ConstantPool) -> impl Iterator<Item = LocalVariable> {
        self.variables_in(pool, b"LocalVariableTable")
    }

    /// The variables that have a generic type, with its signature as their descriptor.
    pub fn generic_variables(self, pool: ConstantPool) -> impl Iterator<Item = LocalVariable> {
        self.variables_in(pool, b"LocalVariableTypeTable")
    }

    fn variables_in(self, pool: ConstantPool, table: &[u8]) -> impl Iterator<Item = LocalVariable> {
        let rows = self.attributes_named(pool, table).flat_map(|(_, body)| counted_rows(body));
        rows.map(|[start, length, name, descriptor, slot]| LocalVariable { start, length, name, descriptor, slot })
    }

    /// The source name of the local in `slot` at `bci`, where a scope includes its end.
    pub fn local_name<'p>(self, pool: ConstantPool<'p>, slot: u16, bci: u16) -> Option<&'p [u8]> {
        let is_live = |local: &LocalVariable| bci >= local.start && bci - local.start <= local.length;
        pool.checked_utf8(self.local_variables(pool).find(|local| local.slot == slot && is_live(local))?.name)
    }
}
