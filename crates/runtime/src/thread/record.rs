//! The record of an operating-system thread that runs Java code.

use crate::execution::frames::{Anchor, Frames};
use crate::execution::{helpers, intrinsics};
use crate::locks::{Mutex, Rank};
use crate::metadata::{Area, record_identity};
use crate::objects::monitor::Monitor;
use crate::thread::continuation::Resumption;
use crate::{globals, vm};
use abi::{PARKED, ThreadHead};
use heap::{Collection, Slot};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize};
use sys::futex::Event;
use sys::memory::{Access, Mapping, PAGE};

/// The end of each stack that Java frames leave to the VM and to native code.
pub const STACK_RESERVE: usize = 128 << 10;

/// A record and its local handles share one mapping.
fn mapping_size() -> usize {
    sys::limits::share_of(16 << 20)
}

/// Records are reused and never freed, so waking a thread that has just ended is harmless.
static SPARE: Mutex<Vec<&'static ThreadRecord>> = Mutex::new(Rank::Leaf, Vec::new());

thread_local! {
    static CURRENT: Cell<Option<&'static ThreadRecord>> = const { Cell::new(None) };
}

#[inline]
pub fn current() -> Option<&'static ThreadRecord> {
    CURRENT.get()
}

/// Other threads use the atomics and events at any time, and the cells only while the world is stopped.
#[repr(C)]
pub struct ThreadRecord {
    pub head: ThreadHead,
    /// What `head.stack_limit` holds when no safepoint is requested.
    pub(crate) stack_end: AtomicUsize,
    /// Where the Java frames below the newest call from Rust start.
    pub(crate) outer_anchor: Cell<*const Anchor>,
    /// A deleted handle below the top, if that is still so.
    pub(super) reusable_handle: Cell<usize>,
    pub(crate) scoped_cache: Slot,
    pub buffer_size: Cell<usize>,
    /// The bytes taken from the heap, the unused part of the buffer included.
    pub allocated: AtomicU64,
    /// How many JNI critical sections are open. Collections wait for them.
    pub critical_depth: AtomicU32,
    /// The monitor that the thread is waiting on or for.
    pub blocked_on: Cell<Option<&'static Monitor>>,
    /// Whether native code has ever locked an object, which it may leave locked.
    pub has_native_locks: Cell<bool>,
    pub(crate) notified: AtomicBool,
    /// The times that the thread was blocked on a monitor, and those that it waited, slept or parked.
    pub delays: [super::Delays; 2],
    /// Whether the stack's end has been moved into the reserve.
    pub(super) is_in_reserve: Cell<bool>,
    /// Ends sleeps and waits for monitors.
    pub(crate) wakeup: Event,
    /// The permit of `LockSupport`.
    pub(super) permit: Event,
    /// The classes whose supertypes are being loaded, each with its loader's address.
    pub(crate) defining: RefCell<Vec<(usize, Vec<u8>)>>,
    /// Set by a native method that wants its continuation to yield.
    pub(super) yielding: Cell<Option<Resumption>>,
    /// The address of the newest frame of `enterSpecial`, or 0.
    pub(super) continuation_entry: Cell<usize>,
    hash_state: Cell<u64>,
    handles_end: usize,
    pub is_daemon: Cell<bool>,
    /// The kernel's id for the thread.
    pub system_id: AtomicI32,
}

// SAFETY: see the type's description.
unsafe impl Sync for ThreadRecord {}
record_identity!(ThreadRecord);

impl ThreadRecord {
    /// A parked thread that is not yet in the list.
    pub(super) fn create() -> std::io::Result<&'static Self> {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        let spare = SPARE.lock().pop();
        let record = spare.map_or_else(Self::map, Ok)?;
        // Odd multiples keep the state from being zero, and the clock keeps a run from repeating an image's hashes.
        let seed = CREATED.fetch_add(1, Relaxed) + vm().started.as_nanos() as u64 * u64::from(vm().observer.is_none());
        record.hash_state.set((2 * seed + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        record.head.handle_top.set(record.handle_space().start);
        record.allocated.store(0, Relaxed);
        record.delays.iter().for_each(super::Delays::clear);
        // An id that no Java thread has, until the thread has an object.
        record.head.lock_id.set(record.address() as u64 | 1 << 62);
        Ok(record)
    }

    fn map() -> std::io::Result<&'static Self> {
        let mapping = std::mem::ManuallyDrop::new(Mapping::anonymous(0, mapping_size(), Access::Write)?);
        let (code_base, offsets) = (vm().metadata.space.start(Area::Code), globals().shared_code.target());
        let record = mapping.start() as *mut Self;
        // SAFETY: the mapping is never freed, and zeros are a valid value of every field but `defining`.
        let record = unsafe {
            (&raw mut (*record).defining).write(RefCell::default());
            (&raw mut (*record).yielding).write(Cell::default());
            &mut *record
        };
        record.handles_end = mapping.start() + mapping_size();
        let head = &mut record.head;
        head.jni_functions.set(vm().services.jni_functions());
        head.code_base = code_base;
        head.stubs = offsets.stubs.map(|offset| code_base + offset as usize);
        head.helper_stubs = offsets.helper_stubs.map(|offset| code_base + offset as usize);
        head.run_helper = helpers::run as *const () as usize;
        head.await_safepoint = super::safepoint::await_in_native as *const () as usize;
        head.leaf_functions = intrinsics::leaf_functions();
        head.native_targets = vm().natives.targets();
        head.heap_base = vm().metadata.space.heap_base();
        head.state = PARKED.into();
        Ok(record)
    }

    /// Makes this the record of the calling thread.
    pub(super) fn adopt(&'static self) {
        let stack = sys::thread::stack();
        self.stack_end.store(stack.start + STACK_RESERVE.min(stack.len() / 2), Relaxed);
        self.system_id.store(sys::thread::id(), Relaxed);
        self.restore_limit();
        CURRENT.set(Some(self));
    }

    /// The thread has left the list.
    pub(super) fn recycle(&'static self) {
        if current() == Some(self) {
            CURRENT.set(None);
        }
        self.own_roots().into_iter().for_each(|root| root.set(0));
        self.buffer_size.set(0);
        self.head.lock_depth.set(0);
        self.permit.take();
        let spent = self.handle_space().start.next_multiple_of(PAGE)..self.head.handle_top.get();
        // SAFETY: the handles are dead.
        unsafe { sys::memory::discard(spent.start, spent.len()) };
        SPARE.lock().push(self);
    }

    pub(super) fn handle_space(&self) -> Range<usize> {
        self.address() + size_of::<Self>()..self.handles_end
    }

    /// The thread's `JNIEnv`.
    pub fn env(&self) -> usize {
        self.address()
    }

    #[inline]
    pub(crate) fn has_stack(&self, lowest: usize) -> bool {
        lowest >= self.stack_end.load(Relaxed)
    }

    /// A positive 31-bit number.
    pub fn next_hash(&self) -> u32 {
        let mut state = self.hash_state.get();
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        self.hash_state.set(state);
        ((state >> 33) as u32).max(1)
    }

    /// Gives up what a collection invalidates.
    pub(crate) fn retire_buffer(&self) {
        let unused = self.head.allocation_end.replace(0) - self.head.allocation_top.replace(0);
        self.allocated.fetch_sub(unused as u64, Relaxed);
        self.head.last_monitor.set(0);
    }

    fn own_roots(&self) -> [&Slot; 4] {
        [&self.head.pending_exception, &self.head.current_thread, &self.head.carrier_thread, &self.scoped_cache]
    }

    pub(crate) fn visit_roots(&self, kind: Collection, visit: &mut dyn FnMut(&Slot)) {
        self.own_roots().into_iter().chain(self.stack_locks()).chain(self.handles()).for_each(&mut *visit);
        for frame in Frames::of(self) {
            frame.visit_references(visit);
            let class = frame.method().class();
            if kind != Collection::Young && class.layout.unloadable {
                visit(&Slot::new(class.mirror().bits()));
            }
        }
    }
}
