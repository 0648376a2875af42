//! The one VM of a process: what an image can hold ([`Globals`]), and what belongs to this run ([`Vm`]).

use crate::class::Class;
use crate::execution::native::Natives;
use crate::known::KnownTable;
use crate::linking::handles::Linkers;
use crate::loading::boot_classes::BootClasses;
use crate::loading::module::Module;
use crate::metadata::{AddressSpace, Area, Link, Metadata, Unit};
use crate::objects::global::GlobalHandles;
use crate::{Loader, Method, Raw, Result, Thread, Value};
use classfile::Kind;
use heap::Heap;
use options::VmOptions;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// The roots of all metadata. It lies at the start of the mutable area, and all zeros is its empty state.
#[repr(C)]
pub struct Globals {
    /// How much of each [`Area`] is in use.
    pub area_sizes: [AtomicUsize; Area::COUNT],
    pub(crate) shared_code: Link<abi::SharedOffsets>,
    pub permanent: Link<Unit>,
    pub(crate) boot_loader: Link<Loader>,
    pub(crate) base_module: Link<Module>,
    /// What a static call and a dispatched call lead to before they are resolved.
    pub(crate) unresolved_call: Link<Method>,
    pub(crate) unresolved_dispatch: Link<Method>,
    pub(crate) primitives: [Link<Class>; Kind::Void as usize + 1],
    pub(crate) has_mirrors: AtomicBool,
    pub(crate) can_throw: AtomicBool,
    pub(crate) has_modules: AtomicBool,
    pub has_booted: AtomicBool,
    /// A reference that is always null.
    pub(crate) null: AtomicU32,
    pub(crate) native_count: AtomicU32,
    pub(crate) module_count: AtomicU64,
    pub(crate) hidden_class_count: AtomicU64,
    pub class_count: AtomicU64,
    /// The class library counts through this word's address.
    pub next_thread_id: AtomicU64,
    pub(crate) saved_code: Link<crate::execution::tiers::Saved>,
    pub(crate) frozen_strings: Link<&'static [u64]>,
    /// Cells of the objects that the VM needs at any time.
    pub main_thread: Link<AtomicU32>,
    pub(crate) main_group: Link<AtomicU32>,
    pub system_group: Link<AtomicU32>,
    pub(crate) deferred_threads: [Link<AtomicU32>; 4],
    pub(crate) spare_errors: Link<AtomicU32>,
    pub(crate) known: KnownTable,
    pub(crate) linkers: Linkers,
}

/// What the runtime needs from the crates above it.
pub trait Services: Sync {
    /// The addresses of the JNI function table and of the `JavaVM`.
    fn jni_functions(&self) -> usize;
    fn java_vm(&self) -> usize;
    /// The function of a native method that the VM itself provides.
    fn find_native(&self, method: &Method) -> Option<usize>;
    /// Lets a restored VM redo what native code had set up, before `method` is looked up.
    fn prepare_native(&self, thread: &mut Thread, method: &'static Method) -> Result<()>;
    /// Told of each class that has been defined, with where its loader says it is from, and of each initialization.
    fn defined(&self, class: &'static Class, source: &[u8]);
    fn initializing(&self, class: &'static Class);
    /// What the cache knows about these bytes, if it wants to hear about the class.
    fn recall(&self, request: &crate::loading::define::Request) -> Option<crate::class::memo::Memo>;
    /// Defines a class, after agents have seen and perhaps changed its bytes.
    fn define(&self, thread: &mut Thread, request: &crate::loading::define::Request) -> Result<&'static Class>;
    /// The environment of a tool interface, for `GetEnv`.
    fn tool_environment(&self, version: i32) -> Option<usize>;
    fn dump_heap_for_shortage(&self, thread: &mut Thread);
    /// Called once the program has ended, while Java code can still run.
    fn before_exit(&self, thread: &mut Thread);
    /// Writes one of the VM's own messages.
    fn print(&self, text: &str);
    /// End the process.
    fn halt(&self, status: i32) -> !;
    fn abort(&self) -> !;
}

/// Watches a boot whose result will be saved.
pub trait Observer: Sync {
    fn watches(&self, method: &Method) -> bool;
    /// Called before each call of a watched method.
    fn entering(&self, thread: &Thread, method: &'static Method, arguments: &[Value]);
    /// Whether a restored VM gives a final field another value.
    fn is_renewed(&self, field: &crate::Field) -> bool;
    /// Called in place of starting a thread.
    fn starting(&self, started: Raw);
}

pub struct Settings {
    pub options: VmOptions,
    pub jdk: &'static jdk::Jdk,
    pub services: &'static dyn Services,
    pub observer: Option<&'static dyn Observer>,
}

pub struct Vm {
    pub options: VmOptions,
    pub jdk: &'static jdk::Jdk,
    pub services: &'static dyn Services,
    pub observer: Option<&'static dyn Observer>,
    pub heap: Heap,
    pub metadata: Metadata,
    pub natives: Natives,
    pub boot_classes: BootClasses,
    pub handles: GlobalHandles,
    /// The two kinds of logging that a program can switch.
    pub logs_classes: AtomicBool,
    pub logs_collections: AtomicBool,
    /// On the monotonic clock, and since the epoch.
    pub started: Duration,
    pub started_at: Duration,
}

// SAFETY: metadata is shared by design; each mutable part is atomic or behind a lock.
unsafe impl Sync for Vm {}
// SAFETY: as above.
unsafe impl Send for Vm {}

/// About the addresses that the JDK's files and the tables of a fixed size take.
const FILES_AND_TABLES: usize = 512 << 20;

static VM: OnceLock<Vm> = OnceLock::new();
static GLOBALS: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has not been created")
}

/// What the JDK's release expects of its VM.
#[inline]
pub fn dialect() -> &'static jdk::Dialect {
    vm().jdk.dialect
}

#[inline]
pub fn globals() -> &'static Globals {
    // SAFETY: `Vm::create` sets the address before any code that could call this exists.
    unsafe { &*(GLOBALS.load(Relaxed) as *const Globals) }
}

impl Settings {
    /// How large the heap may grow. The machine's memory is asked for only if the options leave that open.
    pub fn heap_limits(&self) -> heap::Limits {
        let options = &self.options;
        let max = options.max_heap.unwrap_or_else(|| {
            let physical = sys::limits::physical_memory();
            let container = options.use_container_support.then(sys::limits::container_memory).flatten();
            options.heap_sizes(container.map_or(physical, |limit| limit.min(physical))).1
        });
        let young = options.young_size.map(|size| size as usize);
        let limits = heap::Limits::new(
            options.initial_heap.unwrap_or(0) as usize,
            max as usize,
            young,
            options.object_alignment,
            options.verify_heap,
            || {
                static PROCESSORS: OnceLock<u32> = OnceLock::new();
                // An image's builder must stay a process of one thread.
                if vm().observer.is_some() { 1 } else { *PROCESSORS.get_or_init(|| vm().processors().max(1)) }
            },
        );
        // The rest is for metadata and stacks.
        let share = |space: usize| space.saturating_sub(FILES_AND_TABLES).max(space / 8) / 2;
        sys::limits::address_space().map_or(limits, |space| limits.within(share(space), options.max_heap.is_none()))
    }
}

impl Vm {
    /// Creates the VM in an address space that is empty or holds an image.
    pub fn create(settings: Settings, space: AddressSpace) -> std::io::Result<&'static Self> {
        let Settings { options, jdk, services, observer } = settings;
        GLOBALS.store(space.start(Area::Mutable), Relaxed);
        let created = Self {
            boot_classes: BootClasses::default(),
            // SAFETY: the space was reserved for these limits, and lives in the static below.
            heap: unsafe { Heap::new(space.heap_base(), space.limits, space.fixed_size) },
            metadata: Metadata::new(space)?,
            natives: Natives::new()?,
            handles: GlobalHandles::new()?,
            logs_classes: options.log.class_load.into(),
            logs_collections: options.log.gc.into(),
            started: sys::time::monotonic(),
            started_at: sys::time::since_epoch(),
            options,
            jdk,
            services,
            observer,
        };
        VM.set(created).map_err(|_| std::io::Error::other("a process can have only one VM"))?;
        if vm().options.max_heap.is_some_and(|asked| asked > heap::LARGEST_HEAP as u64) {
            eprintln!(
                "Pronto VM warning: Heaps beyond {0} GB are not supported; using -Xmx{0}g",
                heap::LARGEST_HEAP >> 30
            );
        }
        crate::execution::fault::install_handlers();
        if globals().permanent.get().is_none() {
            crate::boot::create_roots();
        }
        Ok(vm())
    }

    pub fn exists() -> bool {
        VM.get().is_some()
    }

    pub fn processors(&self) -> u32 {
        self.options.active_processors.unwrap_or_else(|| sys::limits::processors(self.options.use_container_support))
    }

    /// Writes a line of `-Xlog` output.
    pub fn log(&self, tags: &str, line: std::fmt::Arguments) {
        use std::io::Write;
        static FILE: OnceLock<Option<std::fs::File>> = OnceLock::new();
        let uptime = (sys::time::monotonic() - self.started).as_secs_f64();
        let line = format!("[{uptime:.3}s][info][{tags}] {line}\n");
        let log = &self.options.log;
        // Like other diagnostics, a line that cannot be written is dropped.
        _ = match FILE.get_or_init(|| std::fs::File::create(log.file.as_ref()?).ok()).as_ref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None if log.to_stderr => std::io::stderr().write_all(line.as_bytes()),
            None => return self.services.print(&line),
        };
    }
}
