//! A mock runtime: an address space, one thread, and classes and methods that a test makes by hand.

use crate::helpers;
use crate::pool::Pool;
use abi::object::*;
use abi::*;
use classfile::{Code, Opcode, access};
use std::collections::HashMap;
use std::mem::{offset_of, transmute};
use std::ptr::null_mut;

const HEAP_SIZE: usize = 4 << 20;
const SPACE_SIZE: usize = CLASS_SPACE_DISTANCE + NULL_GUARD_SIZE + HEAP_SIZE;
pub const CODE_SIZE: usize = 1 << 20;
const CLASS_SIZE: usize = 4 * CLASS_ALIGNMENT;

/// The tests pass only addresses in the mock's own memory, so the accessors below are safe in effect.
pub fn read<T: Copy>(address: usize) -> T {
    // SAFETY: See above.
    unsafe { (address as *const T).read() }
}

pub fn write<T>(address: usize, value: T) {
    // SAFETY: See `read`.
    unsafe { (address as *mut T).write(value) }
}

fn map(size: usize, protection: i32) -> usize {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: A new anonymous mapping overlaps nothing.
    let address = unsafe { libc::mmap(null_mut(), size, protection, flags, -1, 0) };
    assert_ne!(address, libc::MAP_FAILED);
    address as usize
}

/// A method to define.
#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    pub descriptor: &'a str,
    pub access: u16,
    /// Empty for a native method.
    pub bytecode: &'a [u8],
    /// The start, end and target of handlers that catch everything.
    pub handlers: &'a [[u16; 3]],
    pub intrinsic: Option<Intrinsic>,
}

impl<'a> Definition<'a> {
    pub fn of_static(descriptor: &'a str, bytecode: &'a [u8]) -> Self {
        Definition { descriptor, access: access::STATIC, bytecode, ..Self::default() }
    }
}

pub const MAX_LOCALS: u16 = 24;
pub const MAX_STACK: u16 = 40;

pub struct Method {
    pub start: usize,
    pub descriptor: String,
    pub is_static: bool,
    pub code: Option<Vec<u8>>,
    pub sites: Vec<Site>,
    pub slots: Vec<SlotKey>,
    pub handlers: Vec<u32>,
}

/// The helper that threw, with its bci and its operands.
#[derive(Clone, Copy, Debug)]
pub struct Thrown {
    pub helper: Helper,
    pub bci: u16,
    pub operands: [u64; 2],
}

#[repr(C)]
pub struct Vm {
    pub thread: ThreadHead,
    pub pool: Pool,
    /// What each pool index resolves to. A negative value stands for a volatile field.
    pub resolutions: HashMap<u16, i64>,
    pub own_fields: HashMap<u16, OwnField>,
    pub direct_methods: Vec<u16>,
    /// Resolving this index never fills its slot, and adds 1 to every reference in the frame and the registers.
    pub relocating_index: u16,
    pub appendix: usize,
    pub methods: HashMap<usize, Method>,
    pub helper_log: Vec<Helper>,
    pub leaf_log: Vec<[u64; 8]>,
    pub thrown: Option<Thrown>,
    pub native_function: usize,
    pub mirror: u32,
    compiler: pronto_baseline::Compiler,
    call_stub: usize,
    code_top: usize,
    class_top: usize,
    data_top: usize,
}

impl OwnClass for Vm {
    fn instance_field(&self, index: u16, _is_store: bool) -> Option<OwnField> {
        self.own_fields.get(&index).copied()
    }

    fn is_direct_method(&self, index: u16) -> bool {
        self.direct_methods.contains(&index)
    }
}

impl Vm {
    pub fn new() -> Box<Vm> {
        let heap_base = map(SPACE_SIZE, libc::PROT_READ | libc::PROT_WRITE) + CLASS_SPACE_DISTANCE;
        // SAFETY: The guard is part of the mapping just made.
        unsafe { libc::mprotect(heap_base as *mut _, NULL_GUARD_SIZE, libc::PROT_NONE) };
        let mut vm = Box::new(Vm {
            // SAFETY: The record consists of integers.
            thread: unsafe { std::mem::zeroed() },
            pool: Pool::new(),
            resolutions: HashMap::new(),
            own_fields: HashMap::new(),
            direct_methods: Vec::new(),
            relocating_index: 0,
            appendix: 0,
            methods: HashMap::new(),
            helper_log: Vec::new(),
            leaf_log: Vec::new(),
            thrown: None,
            native_function: 0,
            mirror: 0,
            compiler: pronto_baseline::Compiler::default(),
            call_stub: 0,
            code_top: 0,
            class_top: CLASS_SIZE,
            data_top: NULL_GUARD_SIZE,
        });
        vm.thread.heap_base = heap_base;
        vm.thread.code_base = map(CODE_SIZE, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC);
        let SharedCode { code, offsets } = masm::shared_code();
        let shared = vm.install(&code);
        vm.thread.stubs = offsets.stubs.map(|offset| shared + offset as usize);
        vm.thread.helper_stubs = offsets.helper_stubs.map(|offset| shared + offset as usize);
        vm.call_stub = shared + offsets.call_stub as usize;
        vm.thread.native_targets = vm.reserve(WORD);
        vm.mirror = vm.object(0, 16);
        helpers::connect(&mut vm.thread);
        vm
    }

    /// The address of zeroed bytes in the heap.
    pub fn reserve(&mut self, size: usize) -> usize {
        self.data_top += aligned_size(size);
        self.thread.heap_base + self.data_top - aligned_size(size)
    }

    pub fn address(&self, object: impl Into<u64>) -> usize {
        self.thread.heap_base + ((object.into() as usize) << reference_shift())
    }

    pub fn object(&mut self, class: usize, size: usize) -> u32 {
        let address = self.reserve(size);
        write(address, if class == 0 { 0 } else { read::<u32>(class) });
        ((address - self.thread.heap_base) >> reference_shift()) as u32
    }

    pub fn array(&mut self, class: usize, length: u32) -> u32 {
        let array = self.object(class, ARRAY_DATA_OFFSET + WORD * length as usize);
        write(self.address(array) + ARRAY_LENGTH_OFFSET, length);
        array
    }

    pub fn card(&self, address: usize) -> u8 {
        read(self.thread.heap_base - CARD_TABLE_DISTANCE + ((address - self.thread.heap_base) >> card_shift()))
    }

    /// Makes a class from `head`, with an id and, unless it has others, an empty table of secondaries.
    pub fn class(&mut self, mut head: ClassHead) -> usize {
        head.id = self.class_top as u32;
        if head.secondaries == 0 {
            head.secondaries = self.reserve(size_of::<Secondary>());
        }
        if head.check_offset != 0 {
            head.display[(head.check_offset as usize - offset_of!(ClassHead, display)) / 4] = head.id;
        }
        let class = self.thread.heap_base - CLASS_SPACE_DISTANCE + self.class_top;
        self.class_top += CLASS_SIZE;
        write(class, head);
        class
    }

    /// A class with these superclasses, the root first, and these interfaces with their vtable offsets.
    pub fn subclass(&mut self, ancestors: &[usize], interfaces: &[(usize, u32)]) -> usize {
        const ENTRIES: usize = 4;
        let mut display = [0; DISPLAY_DEPTH];
        display.iter_mut().zip(ancestors).for_each(|(entry, &ancestor)| *entry = read(ancestor));
        let mut table = [Secondary::default(); ENTRIES];
        for &(interface, methods) in interfaces {
            let id: u32 = read(interface);
            let mut probes = (id as usize / CLASS_ALIGNMENT..).map(|probe| probe % ENTRIES);
            table[probes.find(|&entry| table[entry].id == 0).unwrap()] = Secondary { id, methods };
        }
        let secondaries = self.reserve(size_of_val(&table));
        write(secondaries, table);
        let check_offset = (offset_of!(ClassHead, display) + 4 * ancestors.len()) as u32;
        let secondary_mask = ENTRIES as u32 - 1;
        self.class(ClassHead { check_offset, display, size: 24, secondaries, secondary_mask, ..ClassHead::default() })
    }

    /// The pool index of a member that resolves to `value`.
    pub fn member(&mut self, descriptor: &str, value: impl TryInto<i64>) -> u16 {
        let index = self.pool.member("Test", "member", descriptor);
        self.resolutions.insert(index, value.try_into().ok().unwrap());
        index
    }

    pub fn class_constant(&mut self, class: usize) -> u16 {
        let index = self.pool.class("Test");
        self.resolutions.insert(index, class as i64);
        index
    }

    /// A method record whose entry is at an address.
    pub fn method_at(&mut self, code: usize) -> usize {
        let method = self.reserve(size_of::<MethodHead>());
        write(method + offset_of!(MethodHead, entry), (code - self.thread.code_base) as u32);
        method
    }

    pub fn install(&mut self, code: &[u8]) -> usize {
        let start = self.thread.code_base + self.code_top;
        self.code_top += code.len();
        assert!(self.code_top <= CODE_SIZE);
        code.iter().enumerate().for_each(|(offset, &byte)| write(start + offset, byte));
        start
    }

    /// Compiles a method, and returns its record. The slots of calls are resolved at once.
    pub fn define(&mut self, definition: Definition) -> usize {
        let Definition { descriptor, access, bytecode, handlers, intrinsic } = definition;
        let code = (!bytecode.is_empty()).then(|| code_attribute(bytecode, handlers));
        let mut compiler = std::mem::take(&mut self.compiler);
        let compiled = compiler.compile(&MethodSource {
            recording: abi::Recording::Nothing,
            pool: self.pool.view(),
            code: code.as_deref().map(Code::new),
            descriptor: descriptor.as_bytes(),
            access,
            intrinsic,
            class: self,
        });
        assert!(compiled.sites.is_sorted_by(|a, b| a.offset < b.offset));

        let start = self.install(&compiled.code);
        let method = self.method_at(start);
        let linkage = self.reserve(SLOTS_OFFSET + WORD * compiled.slots.len());
        write(method + offset_of!(MethodHead, linkage), linkage);
        write(linkage, LinkageHead { method, mirror: self.mirror, code: 0 });
        for (slot, key) in compiled.slots.iter().enumerate() {
            let value = match key.opcode {
                Opcode::Nop => self.appendix as i64,
                opcode if opcode.mnemonic().starts_with("invoke") => self.resolutions[&key.index],
                _ => 0,
            };
            write(linkage + SLOTS_OFFSET + WORD * slot, value);
        }
        let CompiledMethod { sites, slots, handlers, .. } = compiled;
        let (sites, slots, handlers) = (sites.clone(), slots.clone(), handlers.clone());
        let (descriptor, is_static) = (descriptor.to_owned(), access & access::STATIC != 0);
        self.methods.insert(linkage, Method { start, descriptor, is_static, code, sites, slots, handlers });
        self.compiler = compiler;
        method
    }

    pub fn function(&mut self, descriptor: &str, bytecode: &[u8]) -> usize {
        self.define(Definition::of_static(descriptor, bytecode))
    }

    pub fn call(&mut self, method: usize, arguments: &[u64]) -> Result<u64, Helper> {
        self.thread.arguments.iter().zip(arguments).for_each(|(word, &argument)| word.set(argument));
        self.thread.pending_exception.set(0);
        helpers::catch_traps(&self.thread);
        // SAFETY: The call stub has this type. Helpers get their `&mut Vm` from the pointer.
        let result = unsafe { transmute::<usize, extern "C" fn(*mut Vm, usize) -> u64>(self.call_stub)(self, method) };
        if self.thread.pending_exception.get() == 0 { Ok(result) } else { Err(self.thrown.unwrap().helper) }
    }

    pub fn run(&mut self, descriptor: &str, bytecode: &[u8], arguments: &[u64]) -> Result<u64, Helper> {
        let method = self.function(descriptor, bytecode);
        self.call(method, arguments)
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // SAFETY: Both mappings are this VM's, and no code runs in them any more.
        unsafe {
            libc::munmap((self.thread.heap_base - CLASS_SPACE_DISTANCE) as *mut _, SPACE_SIZE);
            libc::munmap(self.thread.code_base as *mut _, CODE_SIZE);
        }
    }
}

fn code_attribute(bytecode: &[u8], handlers: &[[u16; 3]]) -> Vec<u8> {
    let head = [MAX_STACK, MAX_LOCALS, 0, bytecode.len() as u16];
    let rows = handlers.iter().flat_map(|&[start, end, target]| [start, end, target, 0]);
    let tail = [handlers.len() as u16].into_iter().chain(rows).chain([0]);
    head.into_iter()
        .flat_map(u16::to_be_bytes)
        .chain(bytecode.to_vec())
        .chain(tail.flat_map(u16::to_be_bytes))
        .collect()
}

/// The register word of an `int`.
pub fn int(value: i32) -> u64 {
    (value as u32).into()
}
