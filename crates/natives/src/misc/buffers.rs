//! The buffers that the class library gets from the VM: performance counters, and the JDK's image of classes.

use entry_macro::jvm_entry;
use runtime::metadata::Area;
use runtime::thread::doorway::Handle;
use runtime::{Local, Result, Thread, globals, vm};
use std::path::Path;

bindings! {
    b"jdk/internal/perf/Perf" {
        b"registerNatives" => crate::nothing,
        b"createLong" => create_counter,
        b"createByteArray" => create_text,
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
