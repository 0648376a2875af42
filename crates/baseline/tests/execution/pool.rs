//! Builds a constant pool.

use classfile::{ConstantPool, tag};

pub struct Pool {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl Pool {
    pub fn new() -> Self {
        Pool { bytes: vec![0], offsets: vec![0] }
    }

    pub fn view(&self) -> ConstantPool<'_> {
        ConstantPool::new(&self.bytes, &self.offsets)
    }

    pub fn add(&mut self, tag: u8, body: &[u8]) -> u16 {
        self.offsets.push(self.bytes.len() as u32);
        self.bytes.push(tag);
        self.bytes.extend(body);
        self.offsets.len() as u16 - 1
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.add(tag::CLASS, &name.to_be_bytes())
    }

    /// The compiler does not tell fields, methods and call sites apart by their tags.
    pub fn member(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        let (class, name, descriptor) = (self.class(class), self.utf8(name), self.utf8(descriptor));
        let name_and_type = self.pair(tag::NAME_AND_TYPE, name, descriptor);
        self.pair(tag::METHODREF, class, name_and_type)
    }

    fn utf8(&mut self, text: &str) -> u16 {
        self.add(tag::UTF8, &[&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat())
    }

    fn pair(&mut self, tag: u8, first: u16, second: u16) -> u16 {
        self.add(tag, &[first.to_be_bytes(), second.to_be_bytes()].concat())
    }
}
