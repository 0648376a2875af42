//! Compiles a method at its first call, and installs the result.

use super::exception::Shortage;
use super::linkage::{CodeInfo, Linkage, Variant};
use super::perf_map::announce;
use super::{debugging, intrinsics, tiers};
use crate::class::Signature;
use crate::class::memo::Compiled;
use crate::linking::slots;
use crate::locks::{Mutex, Rank};
use crate::metadata::{Area, Link, Need};
use crate::{Class, Failure, Method, errors, known, vm};
use abi::{COUNTERS, CompiledMethod, LinkageHead, MethodSource, OwnClass, OwnField, Profiling, Recording};
use abi::{SLOTS_OFFSET, WORD};
use classfile::{Code, Kind, access};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Compilers that no thread is using, with their buffers.
#[allow(clippy::vec_box, reason = "a compiler is large, and is moved for each method")]
static COMPILERS: Mutex<Vec<Box<baseline::Compiler>>> = Mutex::new(Rank::Leaf, Vec::new());

/// How many methods of classes that an image could hold have got their code in this process.
pub static NEW_METHODS: AtomicUsize = AtomicUsize::new(0);

impl Linkage {
    pub(super) fn compile_variant(&self, profiling: Profiling) -> &'static Variant {
        let (method, unit) = (self.method(), self.method().class().unit);
        let variant = method.with_code(self.info.body, Recording::Profile(profiling), |compiled| {
            assert!(compiled.slots == self.info.keys, "a variant of {method} has other slots");
            let info = CodeInfo {
                sites: unit.copy(&compiled.sites),
                handlers: unit.copy(&compiled.handlers),
                code_size: compiled.code.len() as u32,
                ..*self.info
            };
            let (offset, entries) = (unit.install_code(&compiled.code), unit.copy(&compiled.entries));
            unit.store(Area::Mutable, Variant { offset, info, entries, maps: Link::default() })
        });
        if vm().options.perf_map {
            let tier = if profiling.is_resumable { "resumable" } else { "profiling" };
            announce(variant.baseline().start, variant.info.code_size as usize, format_args!("{tier} {method}"));
        }
        variant
    }
}

/// What the compiler may assume about references to the method's own class.
struct Own(&'static Method);

impl Own {
    fn signature(&self, index: u16) -> Option<(&'static Class, Signature<'static>)> {
        let class = self.0.class();
        let member = class.pool().member(index);
        (member.class_index == class.file.this_class).then(|| (class, Signature::new(member.name, member.descriptor)))
    }
}

impl OwnClass for Own {
    fn instance_field(&self, index: u16, is_store: bool) -> Option<OwnField> {
        let field = self.0.own_field(index, is_store)?;
        Some(OwnField { offset: field.offset, volatile: field.has(access::VOLATILE) })
    }

    fn is_direct_method(&self, index: u16) -> bool {
        let method = self.signature(index).and_then(|(class, signature)| class.declared_method(signature));
        // A call through an interface has to check its receiver.
        method
            .is_some_and(|method| !method.is_static() && method.is_statically_bound() && !method.class().is_interface())
    }
}

impl Method {
    /// See [`OwnClass::instance_field`]. Such an access never resolves its pool entry.
    pub(super) fn own_field(&'static self, index: u16, is_store: bool) -> Option<&'static crate::Field> {
        let (class, signature) = Own(self).signature(index)?;
        let field = class.declared_field(signature).filter(|field| !field.is_static())?;
        (!is_store || !field.has(access::FINAL) || self.is_constructor()).then_some(field)
    }

    /// The method's linkage, once its code is installed. The method is native or has bytecode.
    pub fn compile(&'static self) -> Result<&'static Linkage, Failure> {
        if let Some(linkage) = self.linkage() {
            return Ok(linkage);
        } else if !self.has_room_for_code() {
            return Err(Failure::new(errors::OUT_OF_MEMORY, Shortage::Metaspace.message()));
        }
        let class = self.class();
        NEW_METHODS.fetch_add((class.loader.is_builtin && !class.is_hidden).into(), Ordering::Relaxed);
        let linkage = match class.recalled(self) {
            Some(compiled) => self.install(compiled, class.attribute(self.info().code)),
            None => self.compile_anew()?,
        };
        if !debugging::has_stops() {
            tiers::note_compiled(linkage);
        }
        Ok(linkage)
    }

    pub(crate) fn has_room_for_code(&self) -> bool {
        /// No instruction's code or tables take more for each of its bytes.
        const MOST_GROWTH: usize = 192;
        let need = if self.class().loader.is_boot() { Need::Jdk } else { Need::Method };
        vm().metadata.has_room(need, MOST_GROWTH * self.code().map_or(0, |code| code.bytecode.len()))
    }

    fn compile_anew(&'static self) -> Result<&'static Linkage, Failure> {
        let _span = crate::timeline::span(crate::timeline::Activity::Compiling, self);
        let class = self.class();
        let mut body = class.attribute(self.info().code);
        if let Some(original) = body.filter(|_| class.may_have_subroutines()) {
            let inlined = classfile::inline_subroutines(class.pool(), original)
                .map_err(|why| Failure::new(errors::VERIFY, why))?;
            body = inlined.map(|inlined| class.unit.copy(&inlined)).or(body);
        }
        let recording = if debugging::has_stops() { Recording::Stops } else { Recording::Warmth }(self.seed());
        Ok(self.with_code(body, recording, |compiled| self.install(self.keep(compiled), body)))
    }

    /// The method's place among a thread's counters, which a redefinition does not change.
    pub fn seed(&self) -> u16 {
        ((self.signature / 2).wrapping_add(self.class().id().wrapping_mul(0x9E37_79B9) >> 16) as usize % COUNTERS)
            as u16
    }

    /// Runs the baseline compiler.
    fn with_code<R>(
        &'static self,
        body: Option<&[u8]>,
        recording: Recording,
        take: impl FnOnce(&CompiledMethod) -> R,
    ) -> R {
        // A debugger steps through all bytecode, and hears of virtual threads from their native methods.
        let is_debugged = || body.is_some() || known::virtual_thread::CLASS.is(self.class());
        let is_plain = matches!(recording, Recording::Stops(_)) && is_debugged();
        let source = MethodSource {
            recording,
            pool: self.class().pool(),
            code: body.map(Code::new),
            descriptor: self.descriptor(),
            access: self.access,
            intrinsic: intrinsics::find(self).filter(|_| !is_plain),
            class: &Own(self),
        };
        let mut compiler = COMPILERS.lock().pop().unwrap_or_default();
        let taken = take(compiler.compile(&source));
        COMPILERS.lock().push(compiler);
        taken
    }

    /// Copies what a compiler has made to the class's own memory.
    fn keep(&self, compiled: &CompiledMethod) -> Compiled {
        let unit = self.class().unit;
        let start = vm().metadata.space.start(Area::Code) + unit.install_code(&compiled.code) as usize;
        Compiled {
            // SAFETY: it has just been installed there.
            code: unsafe { std::slice::from_raw_parts(start as *const u8, compiled.code.len()) },
            sites: unit.copy(&compiled.sites),
            keys: unit.copy(&compiled.slots),
            handlers: unit.copy(&compiled.handlers),
        }
    }

    fn install(&'static self, compiled: Compiled, body: Option<&'static [u8]>) -> &'static Linkage {
        let (class, unit) = (self.class(), self.class().unit);
        let words = match body.map(Code::new) {
            Some(code) => usize::from(code.max_locals) + usize::from(code.max_stack),
            None => self.argument_slots() + Kind::Long.slots(),
        };
        let info = CodeInfo {
            sites: compiled.sites,
            keys: compiled.keys,
            handlers: compiled.handlers,
            body,
            frame_size: abi::frame_size(words) as u32,
            code_size: compiled.code.len() as u32,
        };
        let head = LinkageHead { method: self.address(), mirror: class.mirror().bits(), code: compiled.offset() };
        let address = unit.allocate(Area::Mutable, SLOTS_OFFSET + compiled.keys.len() * WORD, WORD);
        // SAFETY: the memory was just allocated, and any bits are a valid slot.
        let linkage = unsafe {
            (address as *mut Linkage).write(Linkage {
                head,
                info: unit.store(Area::Constant, info),
                maps: Link::default(),
                warm: Link::default(),
            });
            &*(address as *const Linkage)
        };
        slots::prefill(linkage);
        // Another thread may have been quicker.
        _ = self.head.linkage.compare_exchange(0, address, Ordering::AcqRel, Ordering::Acquire);
        let linkage = self.linkage().unwrap_or(linkage);
        if vm().observer.is_none_or(|observer| !observer.watches(self)) {
            self.open_entry();
        }
        if vm().options.perf_map {
            announce(linkage.start(), compiled.code.len(), self);
        }
        linkage
    }

    /// Whether calls go straight to the installed code.
    pub fn is_open(&self) -> bool {
        self.head.entry.load(Ordering::Relaxed) != closed_entry()
    }

    /// Makes the next call pass through the runtime, which opens the entry again.
    pub fn close_entry(&self) {
        self.head.entry.store(closed_entry(), Ordering::Release);
    }

    /// Lets calls go straight to the installed code.
    pub fn open_entry(&self) {
        self.linkage()
            .filter(|_| self.replacement().is_none())
            .inspect(|linkage| self.head.entry.store(linkage.head.code, Ordering::Release));
    }
}

fn closed_entry() -> u32 {
    crate::globals().shared_code.target().helper_stubs[abi::Helper::EnterMethod as usize]
}
