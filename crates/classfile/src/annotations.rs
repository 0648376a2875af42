//! Finds the constant-pool indices inside the attributes that hold annotations.

use crate::reader::Reader;
use crate::{ClassFile, Span};

/// Annotations may nest without bound, and whatever is deeper than this is left alone.
const DEEPEST: usize = 256;

struct Scanner<'a, 'p> {
    reader: Reader<'a>,
    positions: &'p mut Vec<usize>,
}

impl Scanner<'_, '_> {
    fn index(&mut self) -> Option<()> {
        let position = self.reader.position();
        self.reader.u16().map(|_| self.positions.push(position))
    }

    fn repeated(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..self.reader.u16()?).try_for_each(|_| item(self))
    }

    fn annotation(&mut self, depth: usize) -> Option<()> {
        self.index()?;
        self.repeated(|scanner| scanner.index().and_then(|()| scanner.value(depth)))
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        match self.reader.u8().filter(|_| depth < DEEPEST)? {
            b'e' => self.index().and_then(|()| self.index()),
            b'@' => self.annotation(depth + 1),
            b'[' => self.repeated(|scanner| scanner.value(depth + 1)),
            _ => self.index(),
        }
    }

    fn annotations(&mut self) -> Option<()> {
        self.repeated(|scanner| scanner.annotation(0))
    }

    fn parameter_annotations(&mut self) -> Option<()> {
        (0..self.reader.u8()?).try_for_each(|_| self.annotations())
    }

    /// Those outside code, whose targets have fixed sizes.
    fn type_annotations(&mut self) -> Option<()> {
        self.repeated(|scanner| {
            let target = match scanner.reader.u8()? {
                0x13..=0x15 => 0,
                0x00 | 0x01 | 0x16 => 1,
                _ => 2,
            };
            scanner.reader.take(target)?;
            let steps = scanner.reader.u8()?;
            scanner.reader.take(2 * usize::from(steps))?;
            scanner.annotation(0)
        })
    }
}

/// Where the annotations of a class, its fields and its methods name constants. Each is read as far as it is sound.
pub fn constants_of_annotations<'a>(bytes: &'a [u8], class: &ClassFile) -> Vec<usize> {
    let mut positions = Vec::new();
    let mut scan = |span: Span, read: fn(&mut Scanner<'a, '_>) -> Option<()>| {
        let reader = span.of(bytes).map(|body| Reader::at(body, span.start as usize));
        reader.and_then(|reader| read(&mut Scanner { reader, positions: &mut positions }));
    };
    let of_fields = class.fields.iter().map(|field| (field.annotations, field.type_annotations));
    let of_methods = class.methods.iter().map(|method| (method.annotations, method.type_annotations));
    for (plain, on_types) in
        of_fields.chain(of_methods).chain([(class.attributes.annotations, class.attributes.type_annotations)])
    {
        scan(plain, |scanner| scanner.annotations());
        scan(on_types, |scanner| scanner.type_annotations());
    }
    for method in &class.methods {
        scan(method.parameter_annotations, |scanner| scanner.parameter_annotations());
        scan(method.annotation_default, |scanner| scanner.value(0));
    }
    positions
}
