//! The buffers that the class library gets from the VM: performance counters, and the JDK's image of classes.

use entry_macro::jvm_entry;
use runtime::locks::{Mutex, Rank};
use runtime::metadata::Area;
use runtime::thread::doorway::Handle;
use runtime::{Local, Result, Thread, errors, globals, known, vm};
use std::ffi::CStr;
use std::path::{Path, PathBuf};
use sys::memory::Mapping;

bindings! {
    b"jdk/internal/perf/Perf" {
        b"registerNatives" => crate::nothing,
        b"createLong" => create_counter,
        b"createByteArray" => create_text,
        b"attach0" => attach,
        b"attach" => attach_for_user,
        b"detach" => detach,
        b"highResCounter" => ticks,
        b"highResFrequency" => ticks_per_second,
    }
    b"jdk/internal/jimage/NativeImageBuffer" {
        b"getNativeMap" => map_image,
    }
}

/// The memory is among the metadata, so that an image holds it.
fn counter<'s>(thread: &mut Thread<'s>, mut content: Vec<u8>, size: usize) -> Result<Local<'s>> {
    content.resize(size.next_multiple_of(size_of::<u64>()), 0);
    let words = content.as_chunks().0.iter().map(|&word| std::sync::atomic::AtomicU64::new(u64::from_ne_bytes(word)));
    let stored = globals().permanent.target().store_all(Area::Mutable, words);
    jni::buffers::wrap(thread, stored.as_ptr() as usize, size as i64)
}

#[jvm_entry]
fn create_counter<'s>(thread: &mut Thread<'s>, _: Handle, _: Handle, _: i32, _: i32, value: i64) -> Result<Local<'s>> {
    counter(thread, value.to_ne_bytes().into(), size_of::<i64>())
}

#[jvm_entry]
fn create_text<'s>(
    thread: &mut Thread<'s>,
    _: Handle,
    _: Handle,
    _: i32,
    _: i32,
    text: Local<'s>,
    longest: i32,
) -> Result<Local<'s>> {
    let content = text.raw(thread).elements().to_vec();
    counter(thread, content, longest.max(0) as usize + 1)
}

/// Maps the counters that another of this user's VMs has published, as `jps` asks.
fn map_counters<'s>(thread: &mut Thread<'s>, process: i32) -> Result<Local<'s>> {
    let file = counters_folder().and_then(|folder| std::fs::File::open(folder.join(process.to_string())).ok());
    let mapping = file.and_then(|file| Mapping::of_file(&file).ok());
    let mapping = mapping.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Process not found"))?;
    let (start, size) = (mapping.start(), mapping.bytes().len());
    ATTACHED.lock().push(mapping);
    jni::buffers::wrap(thread, start, size as i64)
}

#[jvm_entry]
fn attach<'s>(thread: &mut Thread<'s>, _: Handle, process: i32) -> Result<Local<'s>> {
    map_counters(thread, process)
}

#[jvm_entry]
fn attach_for_user<'s>(thread: &mut Thread<'s>, _: Handle, _: Handle, process: i32) -> Result<Local<'s>> {
    map_counters(thread, process)
}

#[jvm_entry]
fn detach<'s>(thread: &mut Thread, _: Handle, buffer: Local<'s>) {
    ATTACHED.lock().retain(|mapping| mapping.start() != buffer.raw(thread).get(known::buffer::ADDRESS));
}

static ATTACHED: Mutex<Vec<Mapping>> = Mutex::new(Rank::Leaf, Vec::new());

/// Where this user's VMs publish their counters.
pub fn counters_folder() -> Option<PathBuf> {
    let (mut text, mut found) = ([0; 4096], std::ptr::null_mut());
    // SAFETY: the entry is plain data, and its strings point into the buffer, which has the stated length.
    let name = unsafe {
        let mut entry: libc::passwd = std::mem::zeroed();
        libc::getpwuid_r(libc::geteuid(), &mut entry, text.as_mut_ptr(), text.len(), &mut found);
        CStr::from_ptr(found.as_ref()?.pw_name).to_string_lossy().into_owned()
    };
    Some(format!("/tmp/hsperfdata_{name}").into())
}

extern "C" fn ticks() -> u64 {
    (sys::time::monotonic() - vm().started).as_nanos() as u64
}

extern "C" fn ticks_per_second() -> u64 {
    1_000_000_000
}

/// Shares the VM's own mapping, if that is of the file.
#[jvm_entry]
fn map_image<'s>(thread: &mut Thread<'s>, _: Handle, path: Local<'s>) -> Result<Option<Local<'s>>> {
    let is_ours = Path::new(&path.raw(thread).to_text()) == vm().jdk.home.join("lib/modules");
    let bytes = is_ours.then(|| vm().boot_classes.modules_file());
    bytes.map(|bytes| jni::buffers::wrap(thread, bytes.as_ptr() as usize, bytes.len() as i64)).transpose()
}
