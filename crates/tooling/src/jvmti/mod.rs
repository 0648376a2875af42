//! The part of JVMTI that Java agents need: capabilities, events, and loaded classes and their bytes.
//! Every other function answers that it is not available.

mod classes;
pub mod events;

use runtime::locks::{Mutex, Rank};
use runtime::thread::doorway::{Handle, current_env, enter_unscoped};
use runtime::{Thread, vm};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

/// A `jvmtiError` other than success.
type Error = i32;
const INVALID_CLASS: Error = 21;
const INVALID_OBJECT: Error = 20;
const NOT_AVAILABLE: Error = 98;
const MUST_POSSESS_CAPABILITY: Error = 99;
const NULL_POINTER: Error = 100;
const ILLEGAL_ARGUMENT: Error = 103;
const OUT_OF_MEMORY: Error = 110;
const WRONG_PHASE: Error = 112;
const INTERNAL: Error = 113;
const UNATTACHED_THREAD: Error = 115;

const CAN_REDEFINE: u64 = 1 << 9;
const CAN_RETRANSFORM: u64 = 1 << 37;
/// Also: keeping the order of methods, redefining and retransforming any class, and virtual threads.
const CAPABILITIES: u64 = CAN_REDEFINE | CAN_RETRANSFORM | 1 << 15 | 1 << 21 | 1 << 38 | 1 << 44;

const INTERFACE: i32 = 0x3000_0000;
const LOADING: i32 = 1;
const LIVE: i32 = 4;
const DEAD: i32 = 8;
static PHASE: AtomicI32 = AtomicI32::new(LOADING);

/// A `jvmtiEnv`. Each is kept for good, because an event may be on its way while an agent disposes of one.
#[repr(C)]
struct Environment {
    functions: &'static Table,
    capabilities: AtomicU64,
    /// A bit for each event that is enabled, and the callbacks.
    enabled: AtomicU64,
    callbacks: [AtomicUsize; events::COUNT],
    storage: AtomicUsize,
}

static ENVIRONMENTS: Mutex<Vec<&'static Environment>> = Mutex::new(Rank::Leaf, Vec::new());

thread_local! {
    /// What agents store for the current thread, by environment and Java thread id.
    static THREAD_STORAGE: RefCell<BTreeMap<(usize, u64), usize>> = const { RefCell::new(BTreeMap::new()) };
}

/// Makes an environment if `version` is one of JVMTI's.
pub fn create_environment(version: i32) -> Option<usize> {
    let release = (version ^ INTERFACE) >> 16;
    (1..=i32::from(vm().jdk.feature)).contains(&release).then(|| {
        let (capabilities, enabled, callbacks, storage) = Default::default();
        let environment =
            &*Box::leak(Box::new(Environment { functions: &TABLE, capabilities, enabled, callbacks, storage }));
        ENVIRONMENTS.lock().push(environment);
        environment.address()
    })
}

impl Environment {
    fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    fn can(&self, capability: u64) -> bool {
        self.capabilities.load(SeqCst) & capability != 0
    }
}

#[repr(transparent)]
struct Table([*const (); 156]);

// SAFETY: the entries point to code.
unsafe impl Sync for Table {}

/// Lists functions by their numbers in the specification.
macro_rules! table {
    ($($number:literal: $function:expr,)*) => {{
        let mut table = [not_available as *const (); _];
        $(table[$number - 1] = $function as *const ();)*
        Table(table)
    }};
}

static TABLE: Table = table! {
    2: events::set_mode, 40: classes::named_module, 45: classes::is_modifiable, 46: allocate, 47: deallocate,
    48: classes::signature, 78: classes::all_loaded, 79: classes::initiated_by, 87: classes::redefine, 88: version,
    89: capabilities, 102: thread_storage, 103: set_thread_storage, 122: events::set_callbacks, 127: dispose,
    133: phase, 140: potential_capabilities, 142: add_capabilities, 143: drop_capabilities, 147: storage,
    148: set_storage, 149: classes::extend_boot_path, 151: classes::extend_class_path, 152: classes::retransform,
    154: classes::object_size,
};

extern "C" fn not_available() -> Error {
    NOT_AVAILABLE
}

/// Stores a function's result where the agent wants it.
fn answer<T>(place: Option<&mut T>, value: T) -> Error {
    place.map(|place| *place = value).map_or(NULL_POINTER, |()| 0)
}

/// Runs a function that needs the heap. The handles that it makes are the agent's.
fn in_vm(body: impl FnOnce(&mut Thread) -> Result<(), Error>) -> Error {
    if PHASE.load(SeqCst) != LIVE {
        return WRONG_PHASE;
    } else if runtime::thread::current().is_none() {
        return UNATTACHED_THREAD;
    }
    // SAFETY: an agent's code runs parked, as all native code does.
    unsafe {
        enter_unscoped(current_env(), |thread| {
            let earlier = thread.take_exception();
            let result = body(thread);
            thread.take_exception();
            earlier.map(|exception| thread.throw_object(exception));
            result.err().unwrap_or(0)
        })
    }
}

/// Copies items to memory that the agent will deallocate.
fn hand_over<T: Copy>(items: &[T]) -> Result<*mut T, Error> {
    // SAFETY: the allocation has room for the items.
    unsafe {
        let copy =
            std::ptr::NonNull::new(libc::malloc(size_of_val(items).max(1)).cast::<T>()).ok_or(OUT_OF_MEMORY)?.as_ptr();
        std::ptr::copy_nonoverlapping(items.as_ptr(), copy, items.len());
        Ok(copy)
    }
}

extern "C" fn allocate(_: &Environment, size: i64, result: Option<&mut *mut c_void>) -> Error {
    let Ok(size) = usize::try_from(size) else { return ILLEGAL_ARGUMENT };
    // SAFETY: it has no preconditions.
    let memory = if size == 0 { std::ptr::null_mut() } else { unsafe { libc::malloc(size) } };
    if memory.is_null() && size != 0 { OUT_OF_MEMORY } else { answer(result, memory) }
}

unsafe extern "C" fn deallocate(_: &Environment, memory: *mut c_void) -> Error {
    // SAFETY: the agent hands back what it has been given.
    unsafe { libc::free(memory) };
    0
}

extern "C" fn version(_: &Environment, result: Option<&mut i32>) -> Error {
    answer(result, INTERFACE | i32::from(vm().jdk.feature) << 16)
}

extern "C" fn phase(_: &Environment, result: Option<&mut i32>) -> Error {
    answer(result, PHASE.load(SeqCst))
}

/// A `jvmtiCapabilities`.
type Capabilities = [u32; 4];

fn unpack(bits: u64) -> Capabilities {
    [bits as u32, (bits >> 32) as u32, 0, 0]
}

fn pack(capabilities: &Capabilities) -> u64 {
    u64::from(capabilities[0]) | u64::from(capabilities[1]) << 32
}

extern "C" fn capabilities(environment: &Environment, result: Option<&mut Capabilities>) -> Error {
    answer(result, unpack(environment.capabilities.load(SeqCst)))
}

extern "C" fn potential_capabilities(_: &Environment, result: Option<&mut Capabilities>) -> Error {
    answer(result, unpack(CAPABILITIES))
}

extern "C" fn add_capabilities(environment: &Environment, wanted: &Capabilities) -> Error {
    if pack(wanted) & !CAPABILITIES != 0 {
        return NOT_AVAILABLE;
    }
    environment.capabilities.fetch_or(pack(wanted), SeqCst);
    0
}

extern "C" fn drop_capabilities(environment: &Environment, unwanted: &Capabilities) -> Error {
    environment.capabilities.fetch_and(!pack(unwanted), SeqCst);
    0
}

extern "C" fn dispose(environment: &Environment) -> Error {
    ENVIRONMENTS.lock().retain(|other| other.address() != environment.address());
    0
}

extern "C" fn storage(environment: &Environment, result: Option<&mut usize>) -> Error {
    answer(result, environment.storage.load(SeqCst))
}

extern "C" fn set_storage(environment: &Environment, value: usize) -> Error {
    environment.storage.store(value, SeqCst);
    0
}

/// Only the current thread's storage can be reached, which null stands for.
fn storage_key(environment: &Environment, thread: Handle) -> Option<(usize, u64)> {
    runtime::thread::current().filter(|_| thread == 0).map(|record| (environment.address(), record.lock_id.get()))
}

extern "C" fn thread_storage(environment: &Environment, thread: Handle, result: Option<&mut usize>) -> Error {
    let Some(key) = storage_key(environment, thread) else { return NOT_AVAILABLE };
    answer(result, THREAD_STORAGE.with_borrow(|storage| storage.get(&key).copied().unwrap_or(0)))
}

extern "C" fn set_thread_storage(environment: &Environment, thread: Handle, value: usize) -> Error {
    let Some(key) = storage_key(environment, thread) else { return NOT_AVAILABLE };
    THREAD_STORAGE
        .with_borrow_mut(|storage| if value == 0 { storage.remove(&key) } else { storage.insert(key, value) });
    0
}
