//! Builds class files by hand, and runs the JDK's tools.

use std::path::{Path, PathBuf};
use std::process::Command;

use pronto_classfile::{ClassFile, ParseError, ParseOptions, access, tag};

/// Makes bytecode from opcodes and operand bytes.
#[macro_export]
macro_rules! bytecode {
    ($($part:expr),* $(,)?) => {{
        use pronto_classfile::Opcode::*;
        vec![$($part as u8),*]
    }};
}

pub fn parse(bytes: &[u8]) -> Result<ClassFile, ParseError> {
    pronto_classfile::parse(bytes, ParseOptions { trusted: false, max_major: 69, preview: false, name: Some(b"T") })
}

/// Runs a tool of the JDK in `folder`, and returns what it prints.
pub fn run_tool(tool: &str, folder: &Path, arguments: &[&str]) -> String {
    let jdk = PathBuf::from(std::env::var_os("PRONTO_JDK").expect("set PRONTO_JDK to a JDK's home folder"));
    let output = Command::new(jdk.join("bin").join(tool)).current_dir(folder).args(arguments).output().unwrap();
    assert!(output.status.success(), "{tool} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Compiles the source of a class `T` into a new folder.
pub fn compile(source: &str, debug_option: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("T.java"), source).unwrap();
    run_tool("javac", folder.path(), &["--release", "17", debug_option, "T.java"]);
    folder
}

pub fn numbers(numbers: &[u16]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

fn counted(items: &[Vec<u8>]) -> Vec<u8> {
    [numbers(&[items.len() as u16]), items.concat()].concat()
}

/// The body of a `Code` attribute with room for four operands and four locals.
pub fn code(bytecode: &[u8], handlers: &[[u16; 4]], attributes: &[Vec<u8>]) -> Vec<u8> {
    let handlers: Vec<_> = handlers.iter().map(|handler| numbers(handler)).collect();
    [&numbers(&[4, 4, 0, bytecode.len() as u16]), bytecode, &counted(&handlers), &counted(attributes)].concat()
}

/// Builds a class named `T`.
#[derive(Default)]
pub struct ClassBuilder {
    constants: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
}

impl ClassBuilder {
    fn constant(&mut self, tag: u8, contents: &[u8]) -> u16 {
        self.constants.push([&[tag], contents].concat());
        self.constants.len() as u16
    }

    fn utf8(&mut self, text: &str) -> u16 {
        self.constant(tag::UTF8, &[&numbers(&[text.len() as u16]), text.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.constant(tag::CLASS, &numbers(&[name]))
    }

    pub fn member(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        let pair = numbers(&[self.utf8(name), self.utf8(descriptor)]);
        let member = numbers(&[self.class(class), self.constant(tag::NAME_AND_TYPE, &pair)]);
        self.constant(if descriptor.starts_with('(') { tag::METHODREF } else { tag::FIELDREF }, &member)
    }

    pub fn attribute(&mut self, name: &str, body: &[u8]) -> Vec<u8> {
        [&numbers(&[self.utf8(name)])[..], &(body.len() as u32).to_be_bytes(), body].concat()
    }

    /// Adds a public method, which is static unless it is a constructor.
    pub fn method(&mut self, name: &str, descriptor: &str, code: &[u8]) -> &mut Self {
        let flags = if name == "<init>" { access::PUBLIC } else { access::PUBLIC | access::STATIC };
        let header = numbers(&[flags, self.utf8(name), self.utf8(descriptor), 1]);
        let attribute = self.attribute("Code", code);
        self.methods.push([header, attribute].concat());
        self
    }

    pub fn build(&mut self, major: u16, superclass: &str) -> Vec<u8> {
        let header = numbers(&[access::PUBLIC | access::SUPER, self.class("T"), self.class(superclass), 0, 0]);
        let start = numbers(&[0xcafe, 0xbabe, 0, major, self.constants.len() as u16 + 1]);
        [start, self.constants.concat(), header, counted(&self.methods), counted(&[])].concat()
    }
}
