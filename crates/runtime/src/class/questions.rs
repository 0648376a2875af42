//! Records what the verifier asks about other classes. Given the same answers, it accepts the same bytes again, so a
//! later run only has to ask. That loads the same classes in the same order too.
//!
//! A record starts with the names of the superclasses, which answer most questions about protected members.
//! A question is its kind, its answer and three names that each end in a zero, which no name contains.

use super::Class;
use verifier::{Aborted, Error, Hierarchy};

const IS_INTERFACE: u8 = b'i';
const IS_SUBCLASS: u8 = b's';
const IS_PROTECTED_METHOD: u8 = b'm';
const IS_PROTECTED_FIELD: u8 = b'f';

struct Recorder<'a> {
    class: &'static Class,
    hierarchy: &'a mut dyn Hierarchy,
    questions: Vec<u8>,
}

fn ancestry(class: &'static Class) -> Vec<u8> {
    let mut names = Vec::with_capacity(256);
    for name in class.lineage().skip(1).map(|ancestor| ancestor.name).chain([&b""[..]]) {
        names.extend_from_slice(name);
        names.push(0);
    }
    names
}

pub fn record(
    class: &'static Class,
    hierarchy: &mut dyn Hierarchy,
    verify: impl FnOnce(&mut dyn Hierarchy) -> Result<(), Error>,
) -> Result<Vec<u8>, Error> {
    let mut recorder = Recorder { class, hierarchy, questions: ancestry(class) };
    verify(&mut recorder).map(|()| recorder.questions)
}

fn ask(hierarchy: &mut dyn Hierarchy, kind: u8, [class, second, third]: [&[u8]; 3]) -> Result<bool, Aborted> {
    match kind {
        IS_INTERFACE => hierarchy.is_interface(class),
        IS_SUBCLASS => hierarchy.is_subclass(class, second),
        _ => hierarchy.is_protected_elsewhere(class, second, third, kind == IS_PROTECTED_METHOD),
    }
}

/// Asks the questions again, as far as the answers are the same, and says whether all were.
pub fn repeat(questions: &[u8], class: &'static Class, hierarchy: &mut dyn Hierarchy) -> Result<bool, Aborted> {
    let Some(mut rest) = questions.strip_prefix(&ancestry(class)[..]) else { return Ok(false) };
    while let &[kind, answer, ref names @ ..] = rest {
        rest = names;
        let names = std::array::from_fn(|_| {
            let (name, after) = rest.split_at(memchr::memchr(0, rest).expect("a name ends"));
            rest = &after[1..];
            name
        });
        if ask(hierarchy, kind, names)? != (answer != 0) {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Recorder<'_> {
    fn ask(&mut self, kind: u8, names: [&[u8]; 3]) -> Result<bool, Aborted> {
        /// How far back to look for the same question.
        const RECENT: usize = 1024;
        let (answer, start) = (ask(self.hierarchy, kind, names)?, self.questions.len());
        self.questions.extend([kind, answer.into()]);
        for name in names {
            self.questions.extend_from_slice(name);
            self.questions.push(0);
        }
        let (earlier, new) = self.questions.split_at(start);
        if memchr::memmem::find(&earlier[start.saturating_sub(RECENT)..], new).is_some() {
            self.questions.truncate(start);
        }
        Ok(answer)
    }
}

impl Hierarchy for Recorder<'_> {
    fn is_interface(&mut self, name: &[u8]) -> Result<bool, Aborted> {
        self.ask(IS_INTERFACE, [name, b"", b""])
    }

    fn is_subclass(&mut self, name: &[u8], of: &[u8]) -> Result<bool, Aborted> {
        self.ask(IS_SUBCLASS, [name, of, b""])
    }

    fn is_protected_elsewhere(
        &mut self,
        class: &[u8],
        name: &[u8],
        descriptor: &[u8],
        is_method: bool,
    ) -> Result<bool, Aborted> {
        if !self.class.has_superclass_named(class) {
            return Ok(false);
        }
        self.ask(if is_method { IS_PROTECTED_METHOD } else { IS_PROTECTED_FIELD }, [class, name, descriptor])
    }
}
