//! Readers over the bodies of class, field and method attributes.

use crate::reader::{Reader, counted_rows, rows, u16_at};
use crate::{ConstantPool, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerClass {
    pub inner: u16,
    pub outer: u16,
    pub name: u16,
    pub access: u16,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RecordComponent {
    pub name: u16,
    pub descriptor: u16,
    pub signature: u16,
    pub annotations: Span,
    pub type_annotations: Span,
}

/// The class indices of `Exceptions`, `NestMembers` or `PermittedSubclasses`.
pub fn indices(body: &[u8]) -> impl ExactSizeIterator<Item = u16> + Clone {
    counted_rows(body).map(|[index]| index)
}

pub fn inner_classes(body: &[u8]) -> impl ExactSizeIterator<Item = InnerClass> + Clone {
    counted_rows(body).map(|[inner, outer, name, access]| InnerClass { inner, outer, name, access })
}

/// The class, and the method's name-and-type or 0.
pub fn enclosing_method(body: &[u8]) -> (u16, u16) {
    (u16_at(body, 0), u16_at(body, 2))
}

/// The method handle and static arguments of the entry numbered `n`, which must exist.
pub fn bootstrap_method(body: &[u8], n: u16) -> (u16, Vec<u16>) {
    let start = (0..n).fold(2, |start, _| start + 4 + 2 * usize::from(u16_at(body, start + 2)));
    (u16_at(body, start), indices(&body[start + 2..]).collect())
}

/// The name (or 0) and access flags of each parameter. Reflection, not parsing, checks the names.
pub fn method_parameters(body: &[u8]) -> impl ExactSizeIterator<Item = (u16, u16)> + Clone {
    rows(body.get(1..).unwrap_or_default()).map(|[name, access]| (name, access))
}

/// The components in the `Record` attribute at `span` of the class file `bytes`.
pub fn record_components(bytes: &[u8], span: Span, pool: ConstantPool) -> Vec<RecordComponent> {
    let mut reader = Reader::at(span.of(bytes).unwrap_or_default(), span.start as usize);
    let count = reader.u16().unwrap_or(0);
    let next_component = |_| {
        let mut component = RecordComponent { name: reader.u16()?, descriptor: reader.u16()?, ..Default::default() };
        for attribute in reader.attributes() {
            match pool.checked_utf8(attribute.name)? {
                b"Signature" => component.signature = Reader::new(attribute.body).u16()?,
                b"RuntimeVisibleAnnotations" => component.annotations = attribute.span,
                b"RuntimeVisibleTypeAnnotations" => component.type_annotations = attribute.span,
                _ => {}
            }
        }
        Some(component)
    };
    (0..count).map_while(next_component).collect()
}

/// The type index of each top-level annotation, up to any malformed data.
///
/// Format checking leaves annotations alone, so look these up with [`ConstantPool::checked_utf8`].
pub fn annotation_types(body: &[u8]) -> impl Iterator<Item = u16> {
    let mut reader = Reader::new(body);
    (0..reader.u16().unwrap_or(0)).map_while(move |_| {
        let annotation_type = reader.u16()?;
        skip_elements(&mut reader, true, 0)?;
        Some(annotation_type)
    })
}

/// Skips the counted elements of an annotation, which are `named`, or of an array.
fn skip_elements(reader: &mut Reader, named: bool, depth: usize) -> Option<()> {
    const MAX_DEPTH: usize = 64;
    if depth > MAX_DEPTH {
        return None;
    }
    for _ in 0..reader.u16()? {
        if named {
            reader.u16()?;
        }
        match reader.u8()? {
            b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => _ = reader.u16()?,
            b'e' => _ = reader.u32()?,
            b'@' => reader.u16().and_then(|_| skip_elements(reader, true, depth + 1))?,
            b'[' => skip_elements(reader, false, depth + 1)?,
            _ => return None,
        }
    }
    Some(())
}
