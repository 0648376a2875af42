//! Direct buffers.

use entry_macro::jvm_entry;
use runtime::known::buffer;
use runtime::{Loader, Local, Raw, Result, Thread};

/// A `ByteBuffer` over memory that the caller answers for.
pub fn wrap<'s>(thread: &mut Thread<'s>, address: usize, capacity: i64) -> Result<Local<'s>> {
    thread.new_object(
        "java/nio/DirectByteBuffer",
        runtime::dialect().buffer_constructor,
        &[(address as i64).into(), capacity.into()],
    )
}

#[jvm_entry]
pub(crate) fn new_direct_buffer<'s>(thread: &mut Thread<'s>, address: usize, capacity: i64) -> Result<Local<'s>> {
    wrap(thread, address, capacity)
}

fn direct(object: Option<Raw>) -> Option<Raw> {
    let direct = Loader::boot().find_loaded(b"sun/nio/ch/DirectBuffer")?;
    object.filter(|object| object.is_instance_of(direct))
}

#[jvm_entry]
pub(crate) fn buffer_address<'s>(thread: &mut Thread, object: Option<Local<'s>>) -> Option<usize> {
    direct(thread.raw(object)).map(|object| object.get(buffer::ADDRESS))
}

#[jvm_entry]
pub(crate) fn buffer_capacity<'s>(thread: &mut Thread, object: Option<Local<'s>>) -> i64 {
    direct(thread.raw(object)).map_or(-1, |object| object.get(buffer::CAPACITY).into())
}
