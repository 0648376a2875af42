//! Walks a thread's Java frames, and finds the references in them.
//!
//! An optimized frame appears as one frame for each of its methods. The outermost has its size and its references.

use super::linkage::{Baseline, Linkage};
use super::tiers::Optimized;
use crate::thread::ThreadRecord;
use crate::{Method, Raw, known};
use abi::optimized::{NO_SCOPE, Scope, Source, Stop};
use abi::{FRAME_LOCK, NO_SLOT, Site, SlowFrame, WORD, frame_local};
use classfile::{Kind, access};
use heap::Slot;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::Ordering;

/// The top of a run of Java frames, below which Rust or C code was called. It lives on that code's stack.
pub struct Anchor {
    pub frame: usize,
    pub slow: usize,
    pub outer: *const Anchor,
}

/// The frame of a method that is running. `'t` is how long its thread stands still.
#[derive(Clone, Copy)]
pub struct Frame<'t> {
    pub(crate) address: usize,
    /// Where execution goes on, or 0 if that is no site.
    return_address: usize,
    /// The registers that a helper has saved for this frame, or 0.
    slow: usize,
    pub linkage: &'static Linkage,
    pub(super) inlined: Option<Inlined>,
    thread: PhantomData<&'t ()>,
}

/// One of the methods in an optimized frame.
#[derive(Clone, Copy)]
pub(super) struct Inlined {
    pub code: &'static Optimized,
    pub stop: &'static Stop,
    pub scope: &'static Scope,
}

impl Inlined {
    #[inline]
    fn caller(self) -> Option<Self> {
        self.code.scopes.get(self.scope.parent as usize).map(|scope| Self { scope, ..self })
    }

    pub fn and_callers(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inlined| inlined.caller())
    }
}

/// Frames, the newest first.
#[derive(Clone, Copy)]
pub struct Frames<'t> {
    frame: usize,
    return_address: usize,
    slow: usize,
    outer: *const Anchor,
    /// The next method, if the walk is inside an optimized frame.
    inlined: Option<Inlined>,
    thread: PhantomData<&'t ()>,
}

/// # Safety
/// The address is that of a word in a frame.
#[inline]
unsafe fn word(address: usize) -> usize {
    // SAFETY: as the caller promises.
    unsafe { *(address as *const usize) }
}

impl<'t> Frames<'t> {
    /// The thread is the calling one, or the world is stopped.
    pub fn of(thread: &'t ThreadRecord) -> Self {
        Self::from_anchor(&Anchor {
            frame: thread.head.anchor_frame.get(),
            slow: thread.head.anchor_slow.get(),
            outer: thread.outer_anchor.get(),
        })
    }

    /// The address of the frame that was on top before the newest call from Rust.
    pub(crate) fn below_newest_call(thread: &ThreadRecord) -> Option<usize> {
        // SAFETY: an anchor outlives the call that it was made for.
        unsafe { thread.outer_anchor.get().as_ref() }.map(|anchor| anchor.frame)
    }

    /// Where the frame on top ends, which is a native method's.
    pub(crate) fn end_of_native(thread: &ThreadRecord) -> usize {
        let frame = thread.head.anchor_frame.get();
        // SAFETY: such a frame starts with its linkage.
        frame + unsafe { Linkage::at(word(frame)) }.map_or(0, |linkage| linkage.info.frame_size as usize)
    }

    /// # Safety
    /// A slow frame lies at the address throughout `'t`, followed by Java frames and a zero.
    pub(crate) unsafe fn saved_at(slow: usize) -> Self {
        Self::from_anchor(&Anchor { frame: slow + size_of::<SlowFrame>(), slow, outer: std::ptr::null() })
    }

    /// # Safety
    /// A thread that stands still was interrupted with this frame on top.
    pub(super) unsafe fn interrupted(thread: &'t ThreadRecord, frame: usize) -> Self {
        Self::from_anchor(&Anchor { frame, slow: 0, outer: thread.outer_anchor.get() })
    }

    fn from_anchor(&Anchor { frame, slow, outer }: &Anchor) -> Self {
        // SAFETY: a slow frame ends with the return address, directly below the Java frame.
        let return_address = if slow == 0 { 0 } else { unsafe { word(frame - WORD) } };
        Self { frame, return_address, slow, outer, inlined: None, thread: PhantomData }
    }

    /// The bytes of the calling thread's frames down to the newest call from Rust.
    pub(crate) fn size_of_newest_call(thread: &ThreadRecord) -> usize {
        let (start, mut size) = (thread.head.anchor_frame.get(), 0);
        // SAFETY: each frame starts with its record, and that of the call stub with a zero.
        unsafe {
            while let first @ 1.. = word(start + size) {
                let baseline = || Linkage::at(first).map_or(0, |linkage| linkage.info.frame_size);
                size += Optimized::of_frame(first).map_or_else(baseline, |code| code.frame_size) as usize;
            }
        }
        size
    }

    /// Only the frames down to the newest call from Rust.
    pub fn newest_call(self) -> Self {
        Self { outer: std::ptr::null(), ..self }
    }

    /// For a walk that goes on after its thread has called further methods.
    ///
    /// # Safety
    /// The remaining frames stay on the stack for as long as the result is used.
    pub unsafe fn detach<'any>(self) -> Frames<'any> {
        Frames {
            frame: self.frame,
            return_address: self.return_address,
            slow: self.slow,
            outer: self.outer,
            inlined: self.inlined,
            thread: PhantomData,
        }
    }
}

impl<'t> Iterator for Frames<'t> {
    type Item = Frame<'t>;

    #[inline]
    fn next(&mut self) -> Option<Frame<'t>> {
        // SAFETY: each frame starts with its linkage and ends with a return address, and anchors outlive the walk.
        unsafe {
            while self.frame == 0 || word(self.frame) == 0 {
                *self = Self::from_anchor(self.outer.as_ref()?);
            }
            let Self { frame: address, return_address, slow, mut inlined, thread, .. } = *self;
            if let (None, Some(code)) = (inlined, Optimized::of_frame(word(address))) {
                // Only a crash finds optimized code anywhere else.
                let stop = code.stop(return_address)?;
                inlined = Some(Inlined { code, stop, scope: &code.scopes[stop.scope as usize] });
            }
            let linkage = match inlined {
                Some(inlined) => Method::with_id(inlined.scope.method).linkage(),
                None => Linkage::at(word(address)),
            };
            let frame = Frame { address, return_address, slow, linkage: linkage?, inlined, thread };
            self.inlined = inlined.and_then(Inlined::caller);
            if self.inlined.is_none() {
                (self.frame, self.return_address, self.slow) = (frame.end(), word(frame.end() - WORD), 0);
            }
            Some(frame)
        }
    }
}

impl<'t> Frame<'t> {
    #[inline]
    pub fn method(self) -> &'static Method {
        self.linkage.method()
    }

    #[inline]
    pub(crate) fn is_optimized(self) -> bool {
        self.inlined.is_some()
    }

    #[inline]
    pub(crate) fn size(self) -> usize {
        match self.inlined {
            None => self.linkage.info.frame_size as usize,
            Some(Inlined { code, scope, .. }) => usize::from(scope.parent == NO_SCOPE) * code.frame_size as usize,
        }
    }

    /// Where the caller's frame starts.
    #[inline]
    pub(crate) fn end(self) -> usize {
        self.address + self.size()
    }

    /// The code of a frame that is not optimized.
    #[inline]
    pub(super) fn baseline(self) -> Baseline {
        self.linkage.baseline_at(self.return_address)
    }

    #[inline]
    pub(super) fn site_index(self, code: Baseline) -> Option<usize> {
        let offset = u32::try_from(self.return_address.checked_sub(code.start)?).ok()?;
        code.info.sites.binary_search_by_key(&offset, |site| site.offset).ok()
    }

    /// For an optimized frame, the site that baseline code has for the same instruction.
    #[inline]
    pub fn site(self) -> Site {
        const ENTRY: Site = Site { offset: 0, bci: 0, depth: 0, slot: NO_SLOT, references: 0 };
        if let Some(Inlined { scope, .. }) = self.inlined {
            return self.linkage.site_with_slot(scope.bci).unwrap_or(Site { bci: scope.bci, ..ENTRY });
        }
        let code = self.baseline();
        self.site_index(code).map_or(ENTRY, |index| code.info.sites[index])
    }

    #[inline]
    pub fn bci(self) -> u16 {
        self.inlined.map_or_else(|| self.site().bci, |inlined| inlined.scope.bci)
    }

    /// Whether the newer frames belong to a continuation, and this one to whatever runs it.
    pub fn enters_continuation(self) -> bool {
        let method = self.method();
        method.has(access::NATIVE) && known::continuation::CLASS.is(method.class()) && method.name() == b"enterSpecial"
    }

    /// The lower half of a local's or an operand's word.
    fn slot(self, offset: usize) -> &'t Slot {
        // SAFETY: callers take offsets from the frame's layout.
        unsafe { &*((self.address + offset) as *const Slot) }
    }

    pub(super) fn word(self, offset: usize) -> u64 {
        // SAFETY: as for `slot`.
        unsafe { ((self.address + offset) as *const u64).read_unaligned() }
    }

    /// A value of an optimized frame. An object that has not been allocated reads as null.
    pub(super) fn read(self, code: &Optimized, source: Source) -> u64 {
        // SAFETY: a value is in a register only where a helper has saved the registers.
        let slow = || unsafe { &*(self.slow as *const SlowFrame) };
        match source {
            Source::Register(index) => slow().registers[index as usize],
            Source::Float(index) => slow().floats[index as usize],
            Source::Frame(offset) => self.word(offset as usize),
            Source::Number(index) => code.numbers[index as usize],
            Source::Cell(index) => code.cells[index as usize].load(Ordering::Relaxed).into(),
            Source::Object(_) => 0,
        }
    }

    /// The lower half of the word at an offset of a baseline frame, or of what an optimized frame has for it.
    fn half_word(self, offset: usize, is_wanted: impl Fn(Kind) -> bool) -> u32 {
        let Some(Inlined { code, scope, .. }) = self.inlined else { return self.slot(offset).get() };
        let place =
            scope.places.of(code.places).iter().find(|place| place.offset as usize == offset && is_wanted(place.kind));
        place.map_or(0, |place| self.read(code, place.source) as u32)
    }

    /// An `int` among the locals and, after them, the operands.
    pub fn integer(self, index: usize) -> i32 {
        self.half_word(frame_local(index), |_| true) as i32
    }

    fn reference(self, offset: usize) -> Option<Raw<'t>> {
        // SAFETY: the collector keeps the frame's references current.
        unsafe { Raw::from_bits(self.half_word(offset, |kind| kind == Kind::Reference)) }
    }

    /// The object in a local, if the local holds one. Optimized code keeps only the locals that it will read.
    pub fn object(self, index: usize) -> Option<Raw<'t>> {
        (self.inlined.is_some() || self.holds_reference(index)).then(|| self.reference(frame_local(index)))?
    }

    /// Whether a local or an operand of a baseline frame holds an object or null.
    pub fn holds_reference(self, index: usize) -> bool {
        let mut is_reference = false;
        self.for_each_reference_word(|word| is_reference |= word == index);
        is_reference
    }

    /// The indices of the operands that a baseline frame holds.
    pub fn operands(self) -> Range<usize> {
        let first = self.linkage.code().map_or(0, |code| code.max_locals.into());
        first..first + usize::from(self.site().depth)
    }

    /// A local or an operand of a baseline frame.
    pub fn bits(self, index: usize) -> u64 {
        assert!(self.inlined.is_none() && frame_local(index) < self.size());
        self.word(frame_local(index))
    }

    /// Only a reference may replace one.
    pub fn set_word(self, index: usize, bits: u64) {
        assert!(self.inlined.is_none() && frame_local(index) + WORD < self.size());
        // SAFETY: the word is inside the frame, whose thread stands still.
        unsafe { ((self.address + frame_local(index)) as *mut u64).write(bits) }
    }

    /// The object that a synchronized method has locked.
    pub fn locked(self) -> Option<Raw<'t>> {
        self.method().has(access::SYNCHRONIZED).then(|| self.reference(FRAME_LOCK))?
    }

    pub fn visit_references(self, visit: &mut dyn FnMut(&Slot)) {
        if let Some(Inlined { code, stop, scope }) = self.inlined {
            if scope.parent == NO_SCOPE {
                stop.references.of(code.references).iter().for_each(|&offset| visit(self.slot(offset as usize)));
                self.visit_registers(stop.registers, visit);
                visit(&Slot::new(code.anchor().bits()));
            }
            return;
        }
        let method = self.method();
        if method.has(access::SYNCHRONIZED) || method.has(access::NATIVE) && method.is_static() {
            visit(self.slot(FRAME_LOCK));
        }
        self.for_each_reference_word(|word| visit(self.slot(frame_local(word))));
        if self.slow != 0 {
            self.visit_registers(self.site().references, visit);
        }
    }

    fn visit_registers(self, registers: u16, visit: &mut dyn FnMut(&Slot)) {
        for register in
            (0..(u16::BITS - registers.leading_zeros()) as usize).filter(|register| registers >> register & 1 != 0)
        {
            // SAFETY: only a site that calls a helper has any, and they are at the start of the slow frame.
            visit(unsafe { &*((self.slow + register * WORD) as *const Slot) });
        }
    }
}
