//! The parts of `Unsafe` that concern classes, fields and threads. Its loads and stores are intrinsics.

use abi::object::ARRAY_DATA_OFFSET;
use entry_macro::jvm_entry;
use runtime::loading::define::{Bytes, Request, define};
use runtime::objects::reflection::field_of;
use runtime::thread::doorway::Handle;
use runtime::thread::lifecycle;
use runtime::{Class, Loader, Local, Raw, Result, Thread, errors};
use std::time::Duration;

bindings! {
    b"jdk/internal/misc/Unsafe" {
        b"registerNatives" => crate::nothing,
        b"objectFieldOffset0" => field_offset,
        b"objectFieldOffset1" => named_field_offset,
        b"staticFieldOffset0" => field_offset,
        b"staticFieldBase0" => field_base,
        b"arrayBaseOffset0" => array_base,
        b"arrayIndexScale0" => array_scale,
        b"shouldBeInitialized0" => needs_initialization,
        b"ensureClassInitialized0" => initialize,
        b"allocateInstance" => allocate,
        b"defineClass0" => define_class,
        b"throwException" => throw,
        b"park" => park,
        b"unpark" => unpark,
        b"getLoadAverage0" => load_average,
    }
}

#[jvm_entry]
fn field_offset<'s>(thread: &mut Thread, _: Handle, reflected: Local<'s>) -> u64 {
    field_of(reflected.raw(thread)).offset.into()
}

#[jvm_entry]
fn named_field_offset<'s>(thread: &mut Thread, _: Handle, class: &'static Class, name: Local<'s>) -> Result<u64> {
    let field = class.field_named(&name.raw(thread).to_mutf8());
    field.map(|field| field.offset.into()).ok_or_else(|| thread.throw_bare(errors::INTERNAL))
}

#[jvm_entry]
fn field_base<'s>(thread: &mut Thread, _: Handle, reflected: Local<'s>) -> &'static Class {
    field_of(reflected.raw(thread)).class()
}

fn element_size(thread: &mut Thread, class: &Class) -> Result<i32> {
    class
        .component()
        .map(|component| component.kind.size() as i32)
        .ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "not an array class"))
}

#[jvm_entry]
fn array_base(thread: &mut Thread, _: Handle, class: &'static Class) -> Result<i32> {
    element_size(thread, class).map(|_| ARRAY_DATA_OFFSET as i32)
}

#[jvm_entry]
fn array_scale(thread: &mut Thread, _: Handle, class: &'static Class) -> Result<i32> {
    element_size(thread, class)
}

#[jvm_entry]
fn needs_initialization(_: &mut Thread, _: Handle, class: &'static Class) -> bool {
    !class.is_initialized()
}

#[jvm_entry]
fn initialize(thread: &mut Thread, _: Handle, class: &'static Class) -> Result<()> {
    class.initialize(thread)
}

#[jvm_entry]
fn allocate<'s>(thread: &mut Thread<'s>, _: Handle, class: &'static Class) -> Result<Local<'s>> {
    thread.instantiate(class, errors::INSTANTIATION_EXCEPTION)
}

#[jvm_entry]
fn define_class<'s>(
    thread: &mut Thread,
    _: Handle,
    name: Option<Local<'s>>,
    bytes: Local<'s>,
    start: u32,
    length: u32,
    loader: Option<Local<'s>>,
    domain: Option<Local<'s>>,
) -> Result<&'static Class> {
    let bytes =
        bytes.raw(thread).elements::<u8>().get(start as usize..start as usize + length as usize).map(<[u8]>::to_vec);
    let (bytes, name) =
        (bytes.ok_or_else(|| thread.throw_bare(errors::ARRAY_INDEX))?, thread.raw(name).map(Raw::to_internal_name));
    let request = Request::new(Loader::of(thread.raw(loader)), Bytes::Passing(&bytes));
    define(thread, &Request { name: name.as_deref(), domain, ..request })
}

#[jvm_entry]
fn throw<'s>(thread: &mut Thread, _: Handle, exception: Local<'s>) -> Result<()> {
    Err(thread.throw_object(exception))
}

/// `time` is a moment in milliseconds since the epoch, or else nanoseconds, where 0 is for ever.
#[jvm_entry]
fn park(thread: &mut Thread, _: Handle, is_absolute: bool, time: i64) {
    thread.park(match (is_absolute, time.max(0) as u64) {
        (true, millis) => Some(Duration::from_millis(millis).saturating_sub(sys::time::since_epoch())),
        (false, nanos) => (time != 0).then(|| Duration::from_nanos(nanos)),
    });
}

#[jvm_entry]
fn unpark<'s>(thread: &mut Thread, _: Handle, object: Option<Local<'s>>) {
    thread.raw(object).and_then(lifecycle::running_record).inspect(|record| record.unpark());
}

#[jvm_entry]
fn load_average<'s>(thread: &mut Thread, _: Handle, averages: Local<'s>, count: i32) -> i32 {
    let averages = averages.raw(thread);
    // SAFETY: the array has at least as many elements as are asked for.
    unsafe { libc::getloadavg(averages.data(), count.min(averages.length() as i32)) }
}
