//! `Inflater`, on `zlib-rs`. Every class in a jar passes through it, and it is quicker than the JDK's zlib.

use crate::NamedFields;
use entry_macro::jvm_entry;
use libz_rs_sys as zlib;
use runtime::locks::{Mutex, Rank};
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
const HAS_ENDED: u64 = 1 << 62;
const NEEDS_DICTIONARY: u64 = 1 << 63;

/// The address of a stream. The class library lets one thread at a time use it, and only until it is destroyed.
type Address = usize;

/// The library's state, whose window makes it large.
struct Decoder(Box<zlib::z_stream>);

// SAFETY: it owns all that it points to between calls.
unsafe impl Send for Decoder {}

impl Drop for Decoder {
    fn drop(&mut self) {
        // SAFETY: the library accepts a stream that it has failed to initialize, too.
        unsafe { zlib::inflateEnd(&mut *self.0) };
    }
}

static SPARE: Mutex<Option<Decoder>> = Mutex::new(Rank::Leaf, None);

impl Decoder {
    fn new(is_raw: bool) -> Option<Self> {
        let (spare, bits) = (SPARE.lock().take(), if is_raw { -WINDOW_BITS } else { WINDOW_BITS });
        let is_new = spare.is_none();
        let mut decoder = spare.unwrap_or_else(|| Self(Box::default()));
        // SAFETY: a spare one is initialized.
        let status = unsafe {
            match is_new {
                true => {
                    zlib::inflateInit2_(&mut *decoder.0, bits, zlib::zlibVersion(), size_of::<zlib::z_stream>() as i32)
                }
                false => zlib::inflateReset2(&mut *decoder.0, bits),
            }
        };
        (status == zlib::Z_OK).then_some(decoder)
    }
}

/// It has a decoder only from its first byte to its last, since many programs leave thousands of streams unclosed.
struct Stream {
    decoder: Option<Decoder>,
    /// Without a header and a checksum.
    is_raw: bool,
    has_ended: bool,
    checksum: i32,
}

impl Stream {
    fn new(is_raw: bool) -> Self {
        Self { decoder: None, is_raw, has_ended: false, checksum: (!is_raw).into() }
    }

    fn decoder(&mut self, thread: &mut Thread) -> Result<&mut zlib::z_stream> {
        self.decoder = self.decoder.take().or_else(|| Decoder::new(self.is_raw));
        let decoder = self.decoder.as_mut().map(|decoder| &mut *decoder.0);
        decoder.ok_or_else(|| thread.throw(errors::OUT_OF_MEMORY, "no memory for an inflater"))
    }

    fn release_decoder(&mut self) {
        if let Some(decoder) = self.decoder.take() {
            SPARE.lock().get_or_insert(decoder);
        }
    }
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

extern "C" fn create(_: usize, _: Handle, is_raw: u8) -> Address {
    Box::into_raw(Box::new(Stream::new(is_raw != 0))) as Address
}

extern "C" fn destroy(_: usize, _: Handle, address: Address) {
    // SAFETY: `create` has made the box.
    unsafe { Box::from_raw(stream(address)) }.release_decoder();
}

extern "C" fn reset(_: usize, _: Handle, address: Address) {
    let fresh = Stream::new(stream(address).is_raw);
    std::mem::replace(stream(address), fresh).release_decoder();
}

extern "C" fn checksum(_: usize, _: Handle, address: Address) -> i32 {
    stream(address).checksum
}

fn take_dictionary(thread: &mut Thread, address: Address, Range(start, length): Range) -> Result<()> {
    let decoder = stream(address).decoder(thread)?;
    // SAFETY: the decoder is initialized, and the range is readable.
    match unsafe { zlib::inflateSetDictionary(decoder, start, length) } {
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

/// Returns the bytes read and written, in 31 bits each, and the two flags.
fn inflate(thread: &mut Thread, inflater: Local, address: Address, input: Range, output: Range) -> Result<u64> {
    let owner = stream(address);
    if owner.has_ended {
        return Ok(HAS_ENDED);
    }
    let is_raw = owner.is_raw;
    let (stream, mut piece, mut written) = (owner.decoder(thread)?, MaybeUninit::<[u8; PIECE]>::uninit(), 0);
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
    let checksum = if is_raw { 0 } else { stream.adler as i32 };
    let outcome = match status {
        zlib::Z_OK | zlib::Z_BUF_ERROR => Ok(progress),
        zlib::Z_STREAM_END => Ok(progress | HAS_ENDED),
        zlib::Z_NEED_DICT => Ok(progress | NEEDS_DICTIONARY),
        _ => {
            inflater.raw(thread).assign(thread, "inputConsumed", (read as i32).into());
            inflater.raw(thread).assign(thread, "outputConsumed", (written as i32).into());
            Err(thread.throw("java/util/zip/DataFormatException", complaint(stream)))
        }
    };
    (owner.checksum, owner.has_ended) = (checksum, status == zlib::Z_STREAM_END);
    if owner.has_ended {
        owner.release_decoder();
    }
    outcome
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
