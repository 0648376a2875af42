//! Takes apart and validates field descriptors, method descriptors and class names.

use crate::Kind;

pub const MAX_DIMENSIONS: usize = 255;

/// The number of leading `[`.
#[inline]
pub fn dimensions(descriptor: &[u8]) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

/// Splits the field descriptor that `text` starts with from the rest. Class names are not checked.
#[inline]
fn split_field(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let element = dimensions(text);
    let last = match text.get(element)? {
        b'L' => element + text[element..].iter().position(|&byte| byte == b';')?,
        b'Z' | b'C' | b'F' | b'D' | b'B' | b'S' | b'I' | b'J' => element,
        _ => return None,
    };
    Some(text.split_at(last + 1))
}

#[derive(Clone)]
struct Parameters<'a> {
    rest: &'a [u8],
}

impl<'a> Parameters<'a> {
    #[inline]
    fn of(method: &'a [u8]) -> Self {
        Parameters { rest: method.get(1..).unwrap_or_default() }
    }
}

impl<'a> Iterator for Parameters<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (parameter, rest) = split_field(self.rest)?;
        self.rest = rest;
        Some(parameter)
    }
}

/// The field descriptor of each parameter.
#[inline]
pub fn parameters(method: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    Parameters::of(method)
}

#[inline]
pub fn result(method: &[u8]) -> &[u8] {
    // A class name may contain `)`, so searching for one is not enough.
    let mut parameters = Parameters::of(method);
    parameters.by_ref().for_each(drop);
    parameters.rest.get(1..).unwrap_or_default()
}

/// It need not pass the parameters, because only a primitive result is a single letter.
#[inline]
pub fn result_kind(method: &[u8]) -> Kind {
    if let [.., b')', letter] = *method { Kind::of(&[letter]) } else { Kind::Reference }
}

/// The words that the parameters take, without the receiver.
#[inline]
pub fn parameter_slots(method: &[u8]) -> usize {
    parameters(method).map(|parameter| Kind::of(parameter).slots()).sum()
}

/// The name that a class constant has for a reference descriptor: `Lp/A;` gives `p/A`, and an array itself.
#[inline]
pub fn class_name(descriptor: &[u8]) -> &[u8] {
    match descriptor {
        [b'L', name @ .., b';'] => name,
        _ => descriptor,
    }
}

pub fn is_field(text: &[u8]) -> bool {
    matches!(split_field(text), Some((field, [])) if has_legal_element(field))
}

pub fn is_method(text: &[u8]) -> bool {
    let mut parameters = Parameters::of(text);
    text.starts_with(b"(")
        && parameters.all(has_legal_element)
        && matches!(parameters.rest, [b')', result @ ..] if result == b"V" || is_field(result))
}

fn has_legal_element(field: &[u8]) -> bool {
    let (brackets, element) = field.split_at(dimensions(field));
    brackets.len() <= MAX_DIMENSIONS && (element.len() == 1 || is_class_name(class_name(element)))
}

/// Whether this is the internal name of a class or interface, which an array's is not.
pub fn is_class_name(name: &[u8]) -> bool {
    let mut previous = b'/';
    for &byte in name {
        if matches!(byte, b'.' | b';' | b'[') || (byte == b'/' && previous == b'/') {
            return false;
        }
        previous = byte;
    }
    previous != b'/'
}
