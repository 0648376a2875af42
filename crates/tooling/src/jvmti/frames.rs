//! The functions that read and change a thread's frames.

use super::calls::*;
use super::control::{self, Order};
use super::errors::*;
use super::threads::Target;
use classfile::{Kind, access, descriptor, instructions};
use runtime::execution::backtrace;
use runtime::execution::debugging::can_repeat_call;
use runtime::execution::frames::Frame;
use runtime::objects::global::Global;
use runtime::objects::raw::bits;
use runtime::thread::doorway::Handle;
use runtime::thread::{continuation, safepoint};
use runtime::{Class, Method, Raw, known};

/// Whether a method is part of the machinery that mounts and unmounts virtual threads.
pub fn is_mounting(method: &Method) -> bool {
    let class = method.class();
    known::continuation::CLASS.is(class)
        || known::virtual_thread::CLASS.is(class) && method.name().starts_with(b"notifyJvmti")
}

/// Shows `inspect` a thread's frames, the newest first, while the thread stands still.
pub fn inspect<R>(call: &mut Call, target: Target, inspect: impl FnOnce(&Call, &[Frame]) -> Outcome<R>) -> Outcome<R> {
    let world = (!target.alive(call)?.is_current(call)).then(|| safepoint::stop(call));
    let object = target.object.raw(call);
    let frames = match &world {
        Some(world) => {
            let saved = target.who.is_virtual.then(|| object.reference(known::virtual_thread::CONTINUATION));
            saved.flatten().and_then(continuation::refresh);
            backtrace::frames_of_thread(world, object).unwrap_or_default()
        }
        None => backtrace::own_frames(call).collect(),
    };
    inspect(call, &frames[frames.iter().take_while(|frame| is_mounting(frame.method())).count()..])
}

fn at<'t>(frames: &[Frame<'t>], depth: i32) -> Outcome<Frame<'t>> {
    frames.get(usize::try_from(depth).map_err(|_| ILLEGAL_ARGUMENT)?).copied().ok_or(NO_MORE_FRAMES)
}

fn with_bytecode(frame: Frame) -> Outcome<Frame> {
    require(!frame.method().has(access::NATIVE), OPAQUE_FRAME).map(|()| frame)
}

fn require_stopped(call: &Call, target: Target) -> Outcome {
    require(target.alive(call)?.is_current(call) || control::is_suspended(target.who), THREAD_NOT_SUSPENDED)
}

/// A `jvmtiFrameInfo`.
#[repr(C)]
pub struct Place {
    pub method: usize,
    pub location: i64,
}

impl Place {
    pub fn of(frame: Frame) -> Self {
        let method = frame.method();
        Self { method: method_id(method), location: if method.has(access::NATIVE) { -1 } else { frame.bci().into() } }
    }
}

pub fn count(call: &mut Call, target: Target, result: Out<i32>) -> Outcome {
    inspect(call, target, |_, frames| result.give(frames.len() as i32))
}

pub fn location(call: &mut Call, target: Target, depth: i32, method: Out<usize>, location: Out<i64>) -> Outcome {
    let place = inspect(call, target, |_, frames| at(frames, depth).map(Place::of))?;
    method.give(place.method).and(location.give(place.location))
}

pub fn trace(call: &mut Call, target: Target, start: i32, most: i32, buffer: Out<Place>, count: Out<i32>) -> Outcome {
    let most = usize::try_from(most).map_err(|_| ILLEGAL_ARGUMENT)?;
    inspect(call, target, |_, frames| {
        let first = if start < 0 { frames.len().checked_add_signed(start as isize) } else { Some(start as usize) };
        let rest = &frames[first.filter(|&first| first < frames.len() || start == 0).ok_or(ILLEGAL_ARGUMENT)?..];
        buffer
            .give_all(rest.iter().take(most).map(|&frame| Place::of(frame)))
            .and(count.give(rest.len().min(most) as i32))
    })
}

/// A frame whose end an agent wants to hear of.
#[derive(PartialEq)]
pub struct FramePop {
    /// The number of frames from the oldest up to this one.
    pub height: usize,
    /// Those of the stops before its method's returns.
    pub flags: Vec<u16>,
}

pub fn notify_pop(call: &mut Call, target: Target, depth: i32) -> Outcome {
    require_stopped(call, target)?;
    let pop = inspect(call, target, |_, frames| {
        let method = with_bytecode(at(frames, depth)?)?.method();
        let returns = instructions(method.code().unwrap_or_default().bytecode).filter(|(_, it)| it.opcode.is_return());
        let flags = returns.map(|(bci, _)| abi::location_flag(method.seed(), bci)).collect();
        Ok(FramePop { height: frames.len() - depth as usize, flags })
    })?;
    call.environment.for_thread(target.who.id, |requests| {
        require(requests.frame_pops.iter().all(|other| other.height != pop.height), DUPLICATE)
            .map(|()| requests.frame_pops.push(pop))
    })?;
    control::call_attention(call);
    Ok(())
}

pub fn clear_pops(call: &mut Call, target: Target) -> Outcome {
    require_stopped(call, target).map(|()| call.environment.for_thread(target.who.id, |it| it.frame_pops.clear()))
}

/// A primitive that agents pass, with the kind that the operand stack gives it.
pub trait Number: Copy {
    const KIND: Kind;

    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! numbers {
    ($($type:ty: $kind:ident, $bits:ty;)*) => {$(
        impl Number for $type {
            const KIND: Kind = Kind::$kind;

            fn from_word(word: u64) -> Self {
                Self::from_ne_bytes((word as $bits).to_ne_bytes())
            }

            fn word(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()).into()
            }
        }
    )*};
}
numbers!(i32: Int, u32; i64: Long, u64; f32: Float, u32; f64: Double, u64;);

/// Whether an object suits a type that a class names. A type that it has not loaded is compared by name.
fn suits(object: Option<Raw>, user: &Class, descriptor: &[u8]) -> bool {
    let name = descriptor::class_name(descriptor);
    object.map(Raw::class).is_none_or(|class| match user.loader.find_loaded(name) {
        Some(expected) => class.is_subtype_of(expected),
        None => {
            class.lineage().chain(class.all_interfaces()).any(|it| it.name == name)
                || class.is_array() && name[0] == b'['
        }
    })
}

/// A local of a frame, with its descriptor if the method's table has it.
struct Variable<'t> {
    frame: Frame<'t>,
    slot: usize,
    descriptor: Option<&'static [u8]>,
}

fn variable<'t>(frames: &[Frame<'t>], depth: i32, slot: i32, kind: Kind) -> Outcome<Variable<'t>> {
    let frame = with_bytecode(at(frames, depth)?)?;
    let (code, pool, bci) = (frame.method().code().unwrap_or_default(), frame.method().class().pool(), frame.bci());
    let slot = usize::try_from(slot).ok().filter(|slot| slot + kind.slots() <= code.max_locals.into());
    let slot = slot.ok_or(INVALID_SLOT)?;
    let listed = code.local_variables(pool).filter(|it| usize::from(it.slot) == slot && it.start <= bci);
    let listed = listed.filter(|it| bci - it.start <= it.length).max_by_key(|it| it.start);
    require(listed.is_some() || code.local_variables(pool).next().is_none(), INVALID_SLOT)?;
    let descriptor = listed.and_then(|it| pool.checked_utf8(it.descriptor));
    require(descriptor.is_none_or(|descriptor| Kind::of(descriptor).widened() == kind), TYPE_MISMATCH)?;
    // The collector goes by the bytecode, whatever the table says.
    let is_sound = (slot..slot + kind.slots()).all(|word| frame.holds_reference(word) == (kind == Kind::Reference));
    require(is_sound, if descriptor.is_some() { INVALID_SLOT } else { TYPE_MISMATCH })?;
    Ok(Variable { frame, slot, descriptor })
}

pub fn local<T: Number>(call: &mut Call, target: Target, depth: i32, slot: i32, result: Out<T>) -> Outcome {
    inspect(call, target, |_, frames| {
        variable(frames, depth, slot, T::KIND).and_then(|it| result.give(T::from_word(it.frame.bits(it.slot))))
    })
}

pub fn local_object(call: &mut Call, target: Target, depth: i32, slot: i32, result: Out<Handle>) -> Outcome {
    inspect(call, target, |call, frames| {
        variable(frames, depth, slot, Kind::Reference).and_then(|it| result.give(call.export(it.frame.object(it.slot))))
    })
}

pub fn receiver(call: &mut Call, target: Target, depth: i32, result: Out<Handle>) -> Outcome {
    inspect(call, target, |call, frames| {
        let frame = at(frames, depth)?;
        require(!frame.method().is_static(), INVALID_SLOT).and_then(|()| result.give(call.export(frame.object(0))))
    })
}

/// As [`inspect`], for frames that are on a stack.
fn change<R>(call: &mut Call, target: Target, change: impl FnOnce(&Call, &[Frame]) -> Outcome<R>) -> Outcome<R> {
    require_stopped(call, target)?;
    inspect(call, target, |call, frames| {
        let is_saved = target.who.is_virtual
            && target
                .object
                .raw(call)
                .reference(known::virtual_thread::CONTINUATION)
                .and_then(continuation::frames_of)
                .is_some();
        require(!is_saved, OPAQUE_FRAME).and_then(|()| change(call, frames))
    })
}

pub fn set_local<T: Number>(call: &mut Call, target: Target, depth: i32, slot: i32, value: T) -> Outcome {
    change(call, target, |_, frames| {
        variable(frames, depth, slot, T::KIND).map(|it| it.frame.set_word(it.slot, value.word()))
    })
}

pub fn set_local_object(call: &mut Call, target: Target, depth: i32, slot: i32, value: Option<Object>) -> Outcome {
    change(call, target, |call, frames| {
        let (Variable { frame, slot, descriptor }, value) =
            (variable(frames, depth, slot, Kind::Reference)?, call.raw(value));
        require(descriptor.is_none_or(|descriptor| suits(value, frame.method().class(), descriptor)), TYPE_MISMATCH)
            .map(|()| frame.set_word(slot, bits(value).into()))
    })
}

pub fn pop(call: &mut Call, target: Target) -> Outcome {
    let height = change(call, target, |_, frames| {
        require(can_repeat_call(at(frames, 0)?, at(frames, 1)?), OPAQUE_FRAME).map(|()| frames.len())
    })?;
    control::give_order(call, target.who, Order::Pop(height));
    Ok(())
}

fn return_early(call: &mut Call, target: Target, kind: Kind, word: u64, object: Option<Object>) -> Outcome {
    let order = change(call, target, |call, frames| {
        let (method, object) = (with_bytecode(at(frames, 0)?)?.method(), call.raw(object));
        let is_right = method.result_kind.widened() == kind;
        require(is_right && suits(object, method.class(), descriptor::result(method.descriptor())), TYPE_MISMATCH)?;
        let word = match method.result_kind {
            Kind::Boolean => word & 1,
            Kind::Byte => i32::from(word as i8).word(),
            Kind::Short => i32::from(word as i16).word(),
            Kind::Char => word & 0xFFFF,
            _ => word,
        };
        Ok(Order::Return(frames.len(), word, object.map(Global::new)))
    })?;
    control::give_order(call, target.who, order);
    Ok(())
}

pub fn return_number<T: Number>(call: &mut Call, target: Target, value: T) -> Outcome {
    return_early(call, target, T::KIND, value.word(), None)
}

pub fn return_object(call: &mut Call, target: Target, value: Option<Object>) -> Outcome {
    return_early(call, target, Kind::Reference, 0, value)
}

pub fn return_void(call: &mut Call, target: Target) -> Outcome {
    return_early(call, target, Kind::Void, 0, None)
}
