//! What follows from a class's bytes, in a form that outlasts the process: that they are well formed, what the verifier
//! asks about other classes, and baseline code. It holds none of the bytes.
//!
//! A recollection is one block that refers to its parts by offset, so it can be mapped or copied anywhere.

use super::Class;
use crate::metadata::{Area, Link};
use crate::{Method, vm};
use abi::{Site, SlotKey};

/// Names a class's bytes, and whatever else about its definition a recollection depends on.
pub type Digest = [u8; 16];

/// Of a recollection, and of the code in it.
pub const ALIGNMENT: usize = 16;

/// A class that the cache wants to hear about has one.
#[repr(C)]
pub struct Memo {
    pub digest: Digest,
    pub earlier: Option<&'static Recollection>,
    /// Set once this run has verified the class.
    pub(super) questions: Link<&'static [u8]>,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Part {
    start: u32,
    length: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Recollection {
    size: u32,
    /// The code knows the offsets of the class's own fields, which follow from this.
    fields_start: u32,
    /// It starts at 0 if the class has not been verified.
    questions: Part,
    /// In the order of their indices.
    methods: Part,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct SavedMethod {
    index: u32,
    code: Part,
    sites: Part,
    keys: Part,
    handlers: Part,
}

/// A method's first baseline code, in memory that lasts as long as its class.
#[derive(Clone, Copy)]
pub(crate) struct Compiled {
    pub code: &'static [u8],
    pub sites: &'static [Site],
    pub keys: &'static [SlotKey],
    pub handlers: &'static [u32],
}

impl Memo {
    pub fn new(digest: Digest, earlier: Option<&'static Recollection>) -> Self {
        Self { digest, earlier, questions: Link::default() }
    }
}

impl Recollection {
    /// # Safety
    /// This build's [`Class::recollect`] has written what starts here, which is aligned.
    pub unsafe fn at(bytes: &[u8]) -> &Self {
        // SAFETY: as the caller promises.
        unsafe { &*bytes.as_ptr().cast() }
    }

    pub fn bytes(&self) -> &[u8] {
        self.part(Part { start: 0, length: self.size })
    }

    fn part<T>(&self, Part { start, length }: Part) -> &[T] {
        // SAFETY: each part is read with the type that it was written with.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).byte_add(start as usize).cast(), length as usize) }
    }

    pub(super) fn questions(&self) -> Option<&[u8]> {
        (self.questions.start != 0).then(|| self.part(self.questions))
    }
}

/// Appends to a recollection that starts at `start`.
struct Writer<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
}

/// None of the types in a recollection has padding.
fn bytes_of<T: Copy>(items: &[T]) -> &[u8] {
    // SAFETY: so each byte is initialized.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

impl Writer<'_> {
    fn align(&mut self, alignment: usize) -> u32 {
        self.out.resize(self.out.len().next_multiple_of(alignment), 0);
        (self.out.len() - self.start) as u32
    }

    fn add<T: Copy>(&mut self, items: &[T]) -> Part {
        let start = self.align(align_of::<T>());
        self.out.extend_from_slice(bytes_of(items));
        Part { start, length: items.len() as u32 }
    }
}

impl Class {
    fn fields_start(&self) -> u32 {
        self.parent.map_or(0, |parent| parent.relations.fields_end)
    }

    /// Appends what this run and earlier ones have worked out, to a buffer whose length is and stays aligned.
    pub fn recollect(&self, out: &mut Vec<u8>) {
        let mut writer = Writer { start: out.len(), out };
        writer.add(&[Recollection::default()]);
        let questions =
            self.file.memo.and_then(|memo| memo.questions.get().copied().or_else(|| memo.earlier?.questions()));
        let questions = questions.map_or_else(Part::default, |questions| writer.add(questions));
        let save = |method: &Method| {
            let Compiled { code, sites, keys, handlers } = self.recalled(method).or_else(|| method.first_code())?;
            let (keys, sites, handlers) = (writer.add(keys), writer.add(sites), writer.add(handlers));
            writer.align(ALIGNMENT);
            Some(SavedMethod { index: method.index.into(), code: writer.add(code), sites, keys, handlers })
        };
        let methods: Vec<_> = self.methods.iter().filter_map(save).collect();
        let methods = writer.add(&methods);
        let head =
            [Recollection { size: writer.align(ALIGNMENT), fields_start: self.fields_start(), questions, methods }];
        writer.out[writer.start..][..size_of::<Recollection>()].copy_from_slice(bytes_of(&head));
    }

    /// How many bytes of code and of class file this run has had to make and to check, and how many it was spared.
    pub fn recall_balance(&self) -> (usize, usize) {
        let Some(memo) = self.file.memo else { return (0, 0) };
        let size = self.file.bytes.len();
        let mut balance = if memo.earlier.is_none() || memo.questions.get().is_some() { (size, 0) } else { (0, size) };
        for (method, compiled) in self.methods.iter().filter_map(|method| Some((method, method.first_code()?))) {
            *if self.recalled(method).is_some() { &mut balance.1 } else { &mut balance.0 } += compiled.code.len();
        }
        balance
    }

    /// The method may not know its class yet, if another thread is still defining that.
    pub(crate) fn recalled(&self, method: &Method) -> Option<Compiled> {
        let earlier = self.file.memo?.earlier.filter(|earlier| earlier.fields_start == self.fields_start())?;
        let methods = earlier.part::<SavedMethod>(earlier.methods);
        let saved = &methods[methods.binary_search_by_key(&method.index.into(), |saved| saved.index).ok()?];
        Some(Compiled {
            code: earlier.part(saved.code),
            sites: earlier.part(saved.sites),
            keys: earlier.part(saved.keys),
            handlers: earlier.part(saved.handlers),
        })
    }
}

impl Method {
    /// `None` unless it was compiled from the bytecode as it stands in the class.
    fn first_code(&self) -> Option<Compiled> {
        let (linkage, own) = (self.linkage()?, self.class().attribute(self.info().code));
        let info = linkage.info;
        // SAFETY: the code has that size, and is never written again.
        let code = unsafe { std::slice::from_raw_parts(linkage.start() as *const u8, info.code_size as usize) };
        (info.body.map(<[u8]>::as_ptr) == own.map(<[u8]>::as_ptr)).then_some(Compiled {
            code,
            sites: info.sites,
            keys: info.keys,
            handlers: info.handlers,
        })
    }
}

impl Compiled {
    /// From the code base.
    pub fn offset(&self) -> u32 {
        (self.code.as_ptr() as usize - vm().metadata.space.start(Area::Code)) as u32
    }
}
