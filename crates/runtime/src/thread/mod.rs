//! Threads: the record of each, and the token that proves it may touch the heap.

pub mod continuation;
pub mod doorway;
mod handles;
pub mod late_start;
pub mod lifecycle;
mod record;
pub(crate) mod reserved_stack;
pub mod safepoint;
pub mod snapshot;
pub mod virtual_threads;
mod waiting;

pub use record::{STACK_RESERVE, ThreadRecord, current};
pub use waiting::{Delays, Status, TIMES_DELAYS};

use crate::execution::{debugging, exception};
use crate::{Class, Local, Raw, Result, known};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

/// The running thread, inside the handle scope `'s`.
pub struct Thread<'s> {
    record: &'static ThreadRecord,
    scope: PhantomData<*mut &'s ()>,
}

impl Deref for Thread<'_> {
    type Target = ThreadRecord;

    #[inline]
    fn deref(&self) -> &ThreadRecord {
        self.record
    }
}

impl<'s> Thread<'s> {
    /// # Safety
    /// The record is the calling thread's, which is running, and no handle is used after its scope has closed.
    #[inline]
    pub unsafe fn assume(record: &'static ThreadRecord) -> Self {
        Self { record, scope: PhantomData }
    }

    #[inline]
    pub fn record(&self) -> &'static ThreadRecord {
        self.record
    }

    /// Frees the handles that `body` creates.
    #[inline]
    pub fn scope<R>(&mut self, body: impl for<'i> FnOnce(&mut Thread<'i>) -> R) -> R {
        let top = self.head.handle_top.get();
        let result = body(&mut Thread { record: self.record, scope: PhantomData });
        self.head.handle_top.set(top);
        result
    }

    #[inline]
    pub fn local(&self, object: Raw) -> Local<'s> {
        // SAFETY: the slot is a root until the scope closes.
        unsafe { Local::from_slot(self.push_handle(object.bits())) }
    }

    #[inline]
    pub fn keep(&self, object: Option<Raw>) -> Option<Local<'s>> {
        object.map(|object| self.local(object))
    }

    #[inline]
    pub fn raw(&self, object: Option<Local>) -> Option<Raw<'_>> {
        object.map(|object| object.raw(self))
    }

    pub fn mirror(&self, class: &Class) -> Local<'s> {
        self.local(class.mirror())
    }

    /// Reads a place that the collector keeps current.
    #[inline]
    pub fn read_cell(&self, cell: &AtomicU32) -> Option<Raw<'_>> {
        self.rooted(cell.load(Ordering::Acquire))
    }

    /// Reads a root of this thread, or of another while the world is stopped.
    pub fn read_root(&self, root: &heap::Slot) -> Option<Raw<'_>> {
        self.rooted(root.get())
    }

    /// `bits` was just read from a root.
    #[inline]
    pub(crate) fn rooted(&self, bits: u32) -> Option<Raw<'_>> {
        // SAFETY: no collection runs while the thread is borrowed.
        unsafe { Raw::from_bits(bits) }
    }

    /// What `Thread.currentThread` answers. A thread that is still attaching has none.
    pub fn object(&self) -> Option<Raw<'_>> {
        self.rooted(self.head.current_thread.get())
    }

    pub fn carrier(&self) -> Option<Raw<'_>> {
        self.rooted(self.head.carrier_thread.get())
    }

    pub fn set_object(&self, object: Raw) {
        self.head.current_thread.set(object.bits());
        // Where monitors pin, the class library counts on their belonging to the carrier.
        if !crate::dialect().monitors_pin {
            self.inflate_stack_locks();
            self.head.lock_id.set(object.get(known::thread::ID));
        }
        debugging::debugger().inspect(|debugger| debugger.switched(self));
    }

    pub fn scoped_value_cache(&self) -> Option<Raw<'_>> {
        self.rooted(self.scoped_cache.get())
    }

    /// For an error that can strike while a binding is made or undone. The class library finds the bindings again.
    pub(crate) fn forget_scoped_values(&self) {
        self.set_scoped_value_cache(None);
        self.object().inspect(|object| object.set_reference(known::thread::BINDINGS, None));
    }

    pub fn set_scoped_value_cache(&self, cache: Option<Raw>) {
        self.scoped_cache.set(crate::objects::raw::bits(cache));
    }

    pub fn name(&self) -> String {
        self.object().and_then(|object| object.reference(known::thread::NAME)).map(Raw::to_text).unwrap_or_default()
    }

    /// Runs code that may wait or take long, and lets collections happen meanwhile.
    #[inline]
    pub fn blocking<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.leave_heap();
        let result = body();
        self.enter_heap();
        result
    }

    /// Guards recursion in Rust that Java programs control.
    pub fn check_stack(&mut self) -> Result<()> {
        if self.has_stack(masm::trap::current_stack_pointer()) { Ok(()) } else { Err(exception::stack_overflow(self)) }
    }
}
