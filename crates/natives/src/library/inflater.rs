//! `Inflater`, on `zlib-rs`. Every class in a jar passes through it, and it is quicker than the JDK's zlib.

use crate::NamedFields;
use entry_macro::jvm_entry;
use libz_rs_sys as zlib;
use runtime::thread::doorway::Handle;
use runtime::{Local, Result, Thread, errors};
use std::ffi::CStr;
use std::mem::MaybeUninit;

bindings! {
    b"java/util/zip/Inflater" {
        b"initIDs" => crate::nothing,
        b"init" => create,
        b"setDictionary" => take_dictionary_from_array,
        b"setDictionaryBuffer" => take_dictionary_from_memory,
        b"inflateBytesBytes" => array_to_array,
        b"inflateBytesBuffer" => array_to_memory,
        b"inflateBufferBytes" => memory_to_array,
        b"inflateBufferBuffer" => memory_to_memory,
        b"getAdler" => checksum,
        b"reset" => reset,
        b"end" => destroy,
    }
}

const WINDOW_BITS: i32 = 15;
/// Output passes through a buffer of this size, because the library scribbles behind what it has written.
const PIECE: usize = 32 << 10;

/// The address of a stream. The class library lets one thread at a time use it, and only until it is destroyed.
type Address = usize;

struct Stream {
    state: zlib::z_stream,
    /// Without a header and a checksum.
    is_raw: bool,
}

fn stream<'a>(address: Address) -> &'a mut Stream {
    // SAFETY: see `Address`.
    unsafe { &mut *(address as *mut _) }
}

/// What the class library has checked the bounds of. It is valid until the next safepoint.
#[derive(Clone, Copy)]
struct Range(*mut u8, u32);

impl Range {
    fn of(thread: &Thread, array: Local, start: i32, length: i32) -> Self {
        Self(array.raw(thread).data::<u8>().wrapping_add(start as usize), length as u32)
    }

    fn at(address: usize, length: i32) -> Self {
        Self(address as *mut u8, length as u32)
    }
}

fn complaint(stream: &zlib::z_stream) -> String {
    // SAFETY: a message is a static string.
    let message = (!stream.msg.is_null()).then(|| unsafe { CStr::from_ptr(stream.msg) });
    message.unwrap_or_default().to_string_lossy().into_owned()
}

#[jvm_entry]
fn create(thread: &mut Thread, _: Handle, is_raw: bool) -> Result<Address> {
    let (mut stream, size) =
        (Box::new(Stream { state: Default::default(), is_raw }), size_of::<zlib::z_stream>() as i32);
    let bits = if is_raw { -WINDOW_BITS } else { WINDOW_BITS };
    // SAFETY: the stream is new.
    match unsafe { zlib::inflateInit2_(&mut stream.state, bits, zlib::zlibVersion(), size) } {
        zlib::Z_OK => Ok(Box::into_raw(stream) as Address),
        _ => Err(thread.throw(errors::OUT_OF_MEMORY, "no memory for an inflater")),
    }
}

extern "C" fn destroy(_: usize, _: Handle, address: Address) {
    // SAFETY: `create` has made the box.
    unsafe { zlib::inflateEnd(&mut Box::from_raw(stream(address)).state) };
}

extern "C" fn reset(_: usize, _: Handle, address: Address) {
    // SAFETY: the stream is initialized.
    unsafe { zlib::inflateReset(&mut stream(address).state) };
}

extern "C" fn checksum(_: usize, _: Handle, address: Address) -> i32 {
    if stream(address).is_raw { 0 } else { stream(address).state.adler as i32 }
}

fn take_dictionary(thread: &mut Thread, address: Address, Range(start, length): Range) -> Result<()> {
    // SAFETY: the stream is initialized, and the range is readable.
    match unsafe { zlib::inflateSetDictionary(&mut stream(address).state, start, length) } {
        zlib::Z_OK => Ok(()),
        _ => Err(thread.throw_bare(errors::ILLEGAL_ARGUMENT)),
    }
}

#[jvm_entry]
fn take_dictionary_from_array<'s>(
    thread: &mut Thread,
    _: Handle,
    address: Address,
    array: Local<'s>,
    start: i32,
    length: i32,
) -> Result<()> {
    take_dictionary(thread, address, Range::of(thread, array, start, length))
}

#[jvm_entry]
fn take_dictionary_from_memory(
    thread: &mut Thread,
    _: Handle,
    address: Address,
    start: usize,
    length: i32,
) -> Result<()> {
    take_dictionary(thread, address, Range::at(start, length))
}

/// Returns the bytes read and written, in 31 bits each, then whether the stream has ended and whether it needs a dictionary.
fn inflate(thread: &mut Thread, inflater: Local, address: Address, input: Range, output: Range) -> Result<u64> {
    let (stream, mut piece, mut written) = (&mut stream(address).state, MaybeUninit::<[u8; PIECE]>::uninit(), 0);
    (stream.next_in, stream.avail_in) = (input.0, input.1);
    let status = loop {
        let room = (output.1 - written).min(PIECE as u32);
        (stream.next_out, stream.avail_out) = (piece.as_mut_ptr().cast(), room);
        // SAFETY: the stream is initialized, the ranges are valid, and the library has filled that much of the piece.
        let (status, count) = unsafe {
            let (status, count) = (zlib::inflate(stream, zlib::Z_SYNC_FLUSH), room - stream.avail_out);
            output.0.add(written as usize).copy_from_nonoverlapping(piece.as_ptr().cast(), count as usize);
            (status, count)
        };
        written += count;
        if status != zlib::Z_OK || count < room || written == output.1 {
            break status;
        }
    };
    let read = input.1 - stream.avail_in;
    let progress = u64::from(read) | u64::from(written) << 31;
    match status {
        zlib::Z_OK | zlib::Z_BUF_ERROR => Ok(progress),
        zlib::Z_STREAM_END => Ok(progress | 1 << 62),
        zlib::Z_NEED_DICT => Ok(progress | 1 << 63),
        _ => {
            inflater.raw(thread).assign(thread, "inputConsumed", (read as i32).into());
            inflater.raw(thread).assign(thread, "outputConsumed", (written as i32).into());
            Err(thread.throw("java/util/zip/DataFormatException", complaint(stream)))
        }
    }
}

#[jvm_entry]
fn array_to_array<'s>(
    thread: &mut Thread,
    inflater: Local<'s>,
    address: Address,
    input: Local<'s>,
    input_start: i32,
    input_length: i32,
    output: Local<'s>,
    start: i32,
    length: i32,
) -> Result<u64> {
    let input = Range::of(thread, input, input_start, input_length);
    inflate(thread, inflater, address, input, Range::of(thread, output, start, length))
}

#[jvm_entry]
fn array_to_memory<'s>(
    thread: &mut Thread,
    inflater: Local<'s>,
    address: Address,
    input: Local<'s>,
    input_start: i32,
    input_length: i32,
    output: usize,
    length: i32,
) -> Result<u64> {
    inflate(thread, inflater, address, Range::of(thread, input, input_start, input_length), Range::at(output, length))
}

#[jvm_entry]
fn memory_to_array<'s>(
    thread: &mut Thread,
    inflater: Local<'s>,
    address: Address,
    input: usize,
    input_length: i32,
    output: Local<'s>,
    start: i32,
    length: i32,
) -> Result<u64> {
    inflate(thread, inflater, address, Range::at(input, input_length), Range::of(thread, output, start, length))
}

#[jvm_entry]
fn memory_to_memory<'s>(
    thread: &mut Thread,
    inflater: Local<'s>,
    address: Address,
    input: usize,
    input_length: i32,
    output: usize,
    length: i32,
) -> Result<u64> {
    inflate(thread, inflater, address, Range::at(input, input_length), Range::at(output, length))
}
