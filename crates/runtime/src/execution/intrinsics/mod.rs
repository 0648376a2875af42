//! The methods of the JDK that get a fast path in front of their ordinary code.

mod big_integers;
mod chacha;
mod ciphers;
mod digests;
mod encodings;
mod numbers;
mod objects;
mod text;
mod threads;

use crate::objects::raw::Primitive;
use crate::thread::ThreadRecord;
use crate::{Method, Raw, known};
use abi::{Intrinsic, LeafResult};
use classfile::{Kind, descriptor};

/// The arguments of a leaf function. It runs between safepoints, so their objects stay in place.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Call<'t>(&'t ThreadRecord);

impl<'t> Call<'t> {
    #[inline]
    fn long(self, index: usize) -> i64 {
        self.0.head.arguments[index].get() as i64
    }

    #[inline]
    fn int(self, index: usize) -> i32 {
        self.long(index) as i32
    }

    /// `None` if it is negative.
    #[inline]
    fn size(self, index: usize) -> Option<usize> {
        self.int(index).try_into().ok()
    }

    /// `None` if it is null.
    #[inline]
    fn object(self, index: usize) -> Option<Raw<'t>> {
        // SAFETY: the table below ties each function to a method with a reference there.
        unsafe { Raw::from_bits(self.int(index) as u32) }
    }

    /// The `length` elements of the array in argument `array`, from the index in the next argument.
    #[inline]
    fn range<T: Primitive>(self, array: usize, length: usize) -> Option<&'t [T]> {
        self.object(array)?.elements().get(self.size(array + 1)?..)?.get(..length)
    }

    /// The same, up to the index in the argument after that.
    fn up_to<T: Primitive>(self, array: usize) -> Option<&'t [T]> {
        self.range(array, self.size(array + 2)?.checked_sub(self.size(array + 1)?)?)
    }

    /// A range to write, unless it is in the array in argument `source`.
    #[inline]
    fn target<T: Primitive>(self, array: usize, length: usize, source: usize) -> Option<&'t mut [T]> {
        self.range::<T>(array, length).filter(|_| self.object(array) != self.object(source))?;
        let start = self.object(array)?.data::<T>().wrapping_add(self.size(array + 1)?);
        // SAFETY: the range was just checked.
        Some(unsafe { std::slice::from_raw_parts_mut(start, length) })
    }
}

/// For the functions that do so much work that a search does not count. They decline if a release lacks the field.
fn offset_of(object: Raw, name: &[u8]) -> Option<usize> {
    object.class().lineage().find_map(|class| class.field_named(name)).map(|field| field.offset as usize)
}

fn field<'t>(object: Raw<'t>, name: &[u8]) -> Option<Raw<'t>> {
    object.read_reference(offset_of(object, name)?)
}

/// The C library's function of one argument with this name.
macro_rules! real {
    ($name:literal, $largest:expr) => {{
        static FUNCTION: numbers::Real = numbers::Real::new($name, $largest);
        |call| FUNCTION.apply(call, 1)
    }};
}

/// What a leaf function can return.
trait Word {
    fn word(self) -> u64;
}

macro_rules! words {
    ($($type:ty: |$value:pat_param| $word:expr;)*) => {$(
        impl Word for $type {
            #[inline]
            fn word(self) -> u64 {
                let $value = self;
                $word
            }
        }
    )*};
}

words! {
    (): |()| 0;
    bool: |flag| flag.into();
    i32: |number| (number as u32).into();
    i64: |number| number as u64;
    f32: |number| number.to_bits().into();
    f64: |number| number.to_bits();
    Raw<'_>: |object| object.bits().into();
    Option<Raw<'_>>: |object| crate::objects::raw::bits(object).into();
}

/// Lists the leaf functions, each with its class, name and descriptor. One that returns `None` declines.
macro_rules! leaves {
    ($($class:literal $name:literal $descriptor:literal => $function:expr,)*) => {
        const LEAVES: &[(&str, &str, &str)] = &[$(($class, $name, $descriptor)),*];
        static FUNCTIONS: [extern "C" fn(Call) -> LeafResult; LEAVES.len()] = [$({
            extern "C" fn leaf(call: Call) -> LeafResult {
                fn run<'t, R: Word>(call: Call<'t>, function: impl Fn(Call<'t>) -> Option<R>) -> LeafResult {
                    function(call).map_or(LeafResult { value: 0, done: 0 }, |value| LeafResult { value: value.word(), done: 1 })
                }
                run(call, $function)
            }
            leaf
        }),*];
    };
}

leaves! {
    "" "frem" "" => |call| Some(f32::from_bits(call.int(0) as u32) % f32::from_bits(call.int(1) as u32)),
    "" "drem" "" => numbers::remainder,
    "java/lang/System" "arraycopy" "(Ljava/lang/Object;ILjava/lang/Object;II)V" => objects::copy_array,
    "java/lang/System" "nanoTime" "()J" => |_| Some(sys::time::monotonic().as_nanos() as i64),
    "java/lang/System" "currentTimeMillis" "()J" => |_| Some(sys::time::since_epoch().as_millis() as i64),
    "java/lang/Object" "clone" "()Ljava/lang/Object;" => objects::clone,
    "java/lang/Object" "notify" "()V" => |call| call.0.try_notify(call.object(0)?, false).then_some(()),
    "java/lang/Object" "notifyAll" "()V" => |call| call.0.try_notify(call.object(0)?, true).then_some(()),
    "java/lang/Thread" "holdsLock" "(Ljava/lang/Object;)Z" => |call| Some(call.0.holds_lock(call.object(0)?)),
    "java/lang/Thread" "setCurrentThread" "(Ljava/lang/Thread;)V" => threads::set_current,
    "java/lang/Thread" "scopedValueCache" "()[Ljava/lang/Object;" => threads::scoped_value_cache,
    "java/lang/Thread" "setScopedValueCache" "([Ljava/lang/Object;)V" => threads::set_scoped_value_cache,
    "jdk/internal/vm/Continuation" "pin" "()V" => |call| threads::change_pins(call, 1),
    "jdk/internal/vm/Continuation" "unpin" "()V" => |call| threads::change_pins(call, -1),
    "java/lang/Class" "isAssignableFrom" "(Ljava/lang/Class;)Z" => objects::is_assignable,
    "java/lang/Class" "isHidden" "()Z" => |call| Some(call.object(0)?.mirrored().is_hidden),
    "java/lang/Class" "isArray" "()Z" => |call| Some(call.object(0)?.mirrored().is_array()),
    "java/lang/Class" "isInterface" "()Z" => |call| Some(call.object(0)?.mirrored().is_interface()),
    "java/lang/Class" "isPrimitive" "()Z" => |call| Some(call.object(0)?.mirrored().is_primitive()),
    "java/lang/Class" "getModifiers" "()I" => |call| Some(i32::from(call.object(0)?.get(known::class::MODIFIERS))),
    "java/lang/Class" "getSuperclass" "()Ljava/lang/Class;" => objects::superclass,
    "java/lang/reflect/Array" "newArray" "(Ljava/lang/Class;I)Ljava/lang/Object;" => objects::new_array,
    "java/lang/reflect/Array" "getLength" "(Ljava/lang/Object;)I" => objects::array_length,
    "jdk/internal/misc/Unsafe" "allocateInstance" "(Ljava/lang/Class;)Ljava/lang/Object;" => objects::new_instance,
    "jdk/internal/reflect/Reflection" "getClassAccessFlags" "(Ljava/lang/Class;)I" => |call| Some(i32::from(call.object(0)?.mirrored().access)),
    "java/lang/StringLatin1" "equals" "([B[B)Z" => text::equals,
    "java/lang/StringLatin1" "compareTo" "([B[B)I" => text::compare,
    "java/lang/StringLatin1" "indexOfChar" "([BIII)I" => text::index_of_byte,
    "java/lang/StringLatin1" "indexOf" "([BI[BII)I" => text::index_of,
    "java/lang/StringLatin1" "inflate" "([BI[CII)V" => text::inflate,
    "java/lang/StringLatin1" "inflate" "([BI[BII)V" => text::inflate,
    "java/lang/StringUTF16" "compress" "([CI[BII)I" => text::compress,
    "java/lang/StringUTF16" "compress" "([BI[BII)I" => text::compress,
    "java/lang/StringCoding" "hasNegatives" "([BII)Z" => text::has_negatives,
    "java/lang/StringCoding" "countPositives" "([BII)I" => text::count_ascii,
    "java/lang/StringCoding" "implEncodeAsciiArray" "([CI[BII)I" => |call| text::narrow(call, 0x7F),
    "jdk/internal/util/ArraysSupport" "vectorizedHashCode" "(Ljava/lang/Object;IIII)I" => text::hash,
    "jdk/internal/util/ArraysSupport" "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I" => text::mismatch,
    "java/math/BigInteger" "implMultiplyToLen" "([II[II[I)[I" => big_integers::multiply,
    "java/math/BigInteger" "implSquareToLen" "([II[II)[I" => big_integers::square,
    "java/math/BigInteger" "implMontgomeryMultiply" "([I[I[IIJ[I)[I" => |call| big_integers::montgomery(call, 1),
    "java/math/BigInteger" "implMontgomerySquare" "([I[IIJ[I)[I" => |call| big_integers::montgomery(call, 0),
    "sun/security/provider/SHA" "implCompress0" "([BI)V" => digests::sha1,
    "sun/security/provider/SHA2" "implCompress0" "([BI)V" => digests::sha256,
    "sun/security/provider/SHA5" "implCompress0" "([BI)V" => digests::sha512,
    "sun/security/provider/DigestBase" "implCompressMultiBlock0" "([BII)I" => digests::many_blocks,
    "com/sun/crypto/provider/CounterMode" "implCrypt" "([BII[BI)I" => ciphers::count,
    "com/sun/crypto/provider/CipherBlockChaining" "implEncrypt" "([BII[BI)I" => |call| ciphers::chain(call, true),
    "com/sun/crypto/provider/CipherBlockChaining" "implDecrypt" "([BII[BI)I" => |call| ciphers::chain(call, false),
    "com/sun/crypto/provider/GHASH" "processBlocks" "([BII[J[J)V" => ciphers::authenticate,
    "com/sun/crypto/provider/ChaCha20Cipher" "implChaCha20Block" "([I[B)I" => chacha::make_stream,
    "com/sun/crypto/provider/Poly1305" "processMultipleBlocks" "([BII[J[J)V" => chacha::authenticate,
    "java/util/zip/CRC32" "updateBytes0" "(I[BII)I" => encodings::crc32,
    "java/util/zip/CRC32C" "updateBytes" "(I[BII)I" => encodings::crc32c,
    "java/util/zip/Adler32" "updateBytes" "(I[BII)I" => encodings::adler32,
    "java/util/Base64$Encoder" "encodeBlock" "([BII[BIZ)V" => encodings::encode_base64,
    "java/util/Base64$Decoder" "decodeBlock" "([BII[BIZZ)I" => encodings::decode_base64,
    "java/util/DualPivotQuicksort" "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V" => numbers::sort::<i32>,
    "java/util/DualPivotQuicksort" "sort" "(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V" => numbers::sort::<i64>,
    "java/lang/Math" "sin" "(D)D" => real!(c"sin", numbers::LARGEST_ANGLE),
    "java/lang/Math" "cos" "(D)D" => real!(c"cos", numbers::LARGEST_ANGLE),
    "java/lang/Math" "tan" "(D)D" => real!(c"tan", numbers::LARGEST_ANGLE),
    "java/lang/Math" "exp" "(D)D" => real!(c"exp", f64::MAX),
    "java/lang/Math" "log" "(D)D" => real!(c"log", f64::MAX),
    "java/lang/Math" "pow" "(DD)D" => numbers::power,
}

pub(crate) fn leaf_functions() -> usize {
    FUNCTIONS.as_ptr() as usize
}

pub fn find(method: &Method) -> Option<Intrinsic> {
    let class = method.class();
    if !class.loader.is_boot() {
        return None;
    }
    let (name, descriptor) = (method.name(), method.descriptor());
    let operand = || Kind::of(&descriptor[1..]);
    Some(match (class.name, name) {
        (b"jdk/internal/misc/Unsafe", _) if let Some(access) = unsafe_access(method) => access,
        (b"jdk/internal/misc/Unsafe", b"fullFence") => Intrinsic::FullFence,
        (b"jdk/internal/misc/Unsafe", b"loadFence" | b"storeFence" | b"storeStoreFence")
        | (b"java/lang/Thread", b"ensureMaterializedForStackWalk")
        | (b"java/lang/VirtualThread", _)
            if is_inert(method) =>
        {
            Intrinsic::Nothing
        }
        (b"java/lang/Object", b"getClass") => Intrinsic::GetClass,
        (b"java/lang/Object", b"hashCode") | (b"java/lang/System", b"identityHashCode") => Intrinsic::IdentityHash,
        (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference", b"refersTo0") => {
            Intrinsic::RefersTo(known::reference::REFERENT.offset() as u32)
        }
        (b"java/lang/Class", b"isInstance") => Intrinsic::IsInstance,
        // Where these are Java code, inlining them is better.
        (b"java/lang/Class" | b"java/lang/StringCoding", _) if is_plain_java(method) => return None,
        (b"java/lang/Thread", b"currentThread") => Intrinsic::CurrentThread,
        (b"java/lang/Thread", b"currentCarrierThread") => Intrinsic::CarrierThread,
        (b"java/lang/Float", b"floatToRawIntBits" | b"intBitsToFloat")
        | (b"java/lang/Double", b"doubleToRawLongBits" | b"longBitsToDouble") => Intrinsic::Identity,
        (b"java/lang/Math" | b"java/lang/StrictMath", b"sqrt") => Intrinsic::SquareRoot,
        (b"java/lang/Math", b"multiplyHigh") => Intrinsic::MultiplyHigh { signed: true },
        (b"java/lang/Math", b"unsignedMultiplyHigh") => Intrinsic::MultiplyHigh { signed: false },
        (b"java/lang/Integer" | b"java/lang/Long", b"numberOfLeadingZeros") => Intrinsic::LeadingZeros(operand()),
        (b"java/lang/Integer" | b"java/lang/Long", b"numberOfTrailingZeros") => Intrinsic::TrailingZeros(operand()),
        _ => {
            let is_it = |leaf: &(&str, &str, &str)| {
                (leaf.1.as_bytes(), leaf.0.as_bytes(), leaf.2.as_bytes()) == (name, class.name, descriptor)
            };
            Intrinsic::Leaf(LEAVES.iter().position(is_it)? as u16)
        }
    })
}

fn is_plain_java(method: &Method) -> bool {
    match method.name() {
        b"hasNegatives" => method.class().methods.iter().any(|other| other.name() == b"countPositives"),
        _ => known::class::CLASS.is(method.class()) && !method.has(classfile::access::NATIVE),
    }
}

/// Of a virtual thread's methods, only those that notify debuggers have nothing to do.
fn is_inert(method: &Method) -> bool {
    method.class().name != b"java/lang/VirtualThread" || method.name().starts_with(b"notifyJvmti")
}

/// Reads the operation from the name of a method like `compareAndSetIntAcquire(Object, long, ...)`.
fn unsafe_access(method: &Method) -> Option<Intrinsic> {
    const OPERATIONS: [&str; 7] =
        ["getAndAdd", "getAndSet", "compareAndSet", "weakCompareAndSet", "compareAndExchange", "get", "put"];
    const TYPES: [&str; 9] = ["Int", "Long", "Reference", "Boolean", "Byte", "Short", "Char", "Float", "Double"];
    let values = method.descriptor().strip_prefix(b"(Ljava/lang/Object;J")?;
    let name = str::from_utf8(method.name()).ok()?;
    let (operation, rest) =
        OPERATIONS.iter().find_map(|&operation| Some((operation, name.strip_prefix(operation)?)))?;
    let order = TYPES.iter().find_map(|name| rest.strip_prefix(name))?;
    let count = descriptor::parameters(method.descriptor()).count() - 2;
    let kind = if operation == "get" { method.result_kind } else { Kind::of(values) };
    let is_word = matches!(kind, Kind::Int | Kind::Long | Kind::Reference);
    Some(match (operation, count) {
        ("get", 0) => Intrinsic::Get(kind),
        ("put", 1) => Intrinsic::Put { kind, volatile: order == "Volatile" },
        ("getAndAdd", 1) if is_word => Intrinsic::GetAndAdd(kind),
        ("getAndSet", 1) if is_word => Intrinsic::GetAndSet(kind),
        ("compareAndSet" | "weakCompareAndSet", 2) if is_word => Intrinsic::CompareAndSet(kind),
        ("compareAndExchange", 2) if is_word => Intrinsic::CompareAndExchange(kind),
        _ => return None,
    })
}
