//! The doorway from an agent into a function: it checks the phase, and turns the C arguments into Rust's.
//!
//! No function has more than five arguments, and at most one is a float. So one C signature receives them all, and the
//! types of a function's parameters say what each word means.

use super::errors::*;
use super::{Environment, LIVE, phase};
use runtime::thread::doorway::{Handle, current_env, enter_unscoped};
use runtime::{Class, Field, Method, Raw, Thread, known};
use std::cell::Cell;
use std::ffi::CStr;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// A handle that lasts for one call.
pub type Object = runtime::Local<'static>;

/// The caller of a function that works in every phase and on any thread, without the heap.
pub struct Agent(pub &'static Environment);

/// The caller of a function of the live phase.
pub struct Call {
    pub environment: &'static Environment,
    thread: Thread<'static>,
    has_exported: Cell<bool>,
}

impl Deref for Agent {
    type Target = Environment;

    fn deref(&self) -> &Environment {
        self.0
    }
}

impl Deref for Call {
    type Target = Thread<'static>;

    fn deref(&self) -> &Thread<'static> {
        &self.thread
    }
}

impl DerefMut for Call {
    fn deref_mut(&mut self) -> &mut Thread<'static> {
        &mut self.thread
    }
}

impl Call {
    /// A local reference for the agent.
    pub fn export(&self, object: Option<Raw>) -> Handle {
        self.has_exported.set(true);
        self.export_handle(object)
    }

    pub fn export_class(&self, class: &Class) -> Handle {
        self.export(Some(class.mirror()))
    }
}

pub trait Caller: Sized {
    fn enter(environment: &'static Environment, body: impl FnOnce(&mut Self) -> Outcome) -> Outcome;
}

impl Caller for Agent {
    fn enter(environment: &'static Environment, body: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        body(&mut Self(environment))
    }
}

impl Caller for Call {
    fn enter(environment: &'static Environment, body: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        require(phase() == LIVE, WRONG_PHASE)?;
        require(runtime::thread::current().is_some(), UNATTACHED_THREAD)?;
        // SAFETY: an agent's code runs parked, as all native code does, and no function keeps a handle.
        unsafe {
            enter_unscoped(current_env(), |thread| {
                let (top, earlier) = (thread.head.handle_top.get(), thread.take_exception());
                let mut call =
                    Self { environment, thread: Thread::assume(thread.record()), has_exported: false.into() };
                let outcome = body(&mut call);
                thread.take_exception();
                earlier.map(|exception| thread.throw_object(exception));
                if !call.has_exported.get() {
                    thread.head.handle_top.set(top);
                }
                outcome
            })
        }
    }
}

pub trait Argument<C>: Sized {
    /// # Safety
    /// The agent has passed a valid value of the C type that this one stands for. A float is in `float` instead.
    unsafe fn read(caller: &C, word: usize, float: u64) -> Outcome<Self>;
}

pub trait Function<C, Parameters> {
    /// # Safety
    /// As for [`Argument::read`].
    unsafe fn apply(self, caller: &mut C, words: [usize; 5], float: u64) -> Outcome;
}

macro_rules! functions {
    ($(($($parameter:ident $index:tt),*))*) => {$(
        impl<C, F: FnOnce(&mut C, $($parameter),*) -> Outcome, $($parameter: Argument<C>),*> Function<C, ($($parameter,)*)> for F {
            #[allow(non_snake_case, unused_variables)]
            unsafe fn apply(self, caller: &mut C, words: [usize; 5], float: u64) -> Outcome {
                // SAFETY: as the caller promises.
                $(let $parameter = unsafe { $parameter::read(caller, words[$index], float) }?;)*
                self(caller, $($parameter),*)
            }
        }
    )*};
}
functions!(() (P 0) (P 0, Q 1) (P 0, Q 1, R 2) (P 0, Q 1, R 2, S 3) (P 0, Q 1, R 2, S 3, T 4));

/// # Safety
/// As for [`Argument::read`].
pub unsafe fn serve<C: Caller, Parameters>(
    function: impl Function<C, Parameters>,
    needs: u64,
    environment: &'static Environment,
    words: [usize; 5],
    float: f64,
) -> Error {
    status(C::enter(environment, |caller| {
        require(environment.can(needs), MUST_POSSESS_CAPABILITY)?;
        // SAFETY: as the caller promises.
        unsafe { function.apply(caller, words, float.to_bits()) }
    }))
}

/// Where the agent wants a result.
pub struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    pub fn give(self, value: T) -> Outcome {
        self.give_all([value])
    }

    /// The agent has made room for that many.
    pub fn give_all(self, values: impl IntoIterator<Item = T>) -> Outcome {
        // SAFETY: as described.
        values.into_iter().enumerate().for_each(|(index, value)| unsafe { self.0.add(index).write(value) });
        Ok(())
    }
}

/// The places for a list's length and for its address.
pub fn give_list<T: Copy>(count: Out<i32>, list: Out<*mut T>, items: &[T]) -> Outcome {
    list.give(hand_over(items)?).and(count.give(items.len() as i32))
}

/// Copies items to memory that the agent will deallocate.
pub fn hand_over<T: Copy>(items: &[T]) -> Outcome<*mut T> {
    // SAFETY: the allocation has room for the items.
    unsafe {
        let copy = NonNull::new(libc::malloc(size_of_val(items).max(1)).cast::<T>()).ok_or(OUT_OF_MEMORY)?.as_ptr();
        std::ptr::copy_nonoverlapping(items.as_ptr(), copy, items.len());
        Ok(copy)
    }
}

pub type Text = *mut u8;

pub fn hand_over_text(text: Option<&[u8]>) -> Outcome<Text> {
    text.map_or(Ok(std::ptr::null_mut()), |text| hand_over(&[text, b"\0"].concat()))
}

/// Gives each text for which the agent has passed a place.
pub fn give_texts<const N: usize>(places: [Option<Out<Text>>; N], texts: [Option<&[u8]>; N]) -> Outcome {
    places
        .into_iter()
        .zip(texts)
        .try_for_each(|(place, text)| place.map_or(Ok(()), |it| it.give(hand_over_text(text)?)))
}

/// A list that the agent passes along with its length.
#[repr(transparent)]
pub struct List<T>(*const T);

impl<T> List<T> {
    pub fn items(&self, count: i32) -> Outcome<&[T]> {
        match usize::try_from(count).map_err(|_| ILLEGAL_ARGUMENT)? {
            0 => Ok(&[]),
            _ if self.0.is_null() => Err(NULL_POINTER),
            // SAFETY: the agent passes that many.
            count => Ok(unsafe { std::slice::from_raw_parts(self.0, count) }),
        }
    }
}

impl List<Handle> {
    pub fn read<T: Argument<Call>>(&self, call: &Call, count: i32) -> Outcome<Vec<Outcome<T>>> {
        // SAFETY: the items are handles.
        Ok(self.items(count)?.iter().map(|&handle| unsafe { T::read(call, handle, 0) }).collect())
    }
}

/// What an agent calls a method. A version that a redefinition has made obsolete gets an id of its own.
pub fn method_id(method: &'static Method) -> usize {
    if method.is_obsolete() { method.address() | OBSOLETE } else { method.original().address() }
}

const OBSOLETE: usize = 1;

macro_rules! arguments {
    ($(<$($generic:ident),*> $caller:ty, $type:ty: |$call:pat_param, $word:pat_param, $float:pat_param| $read:expr;)*) => {$(
        impl<$($generic),*> Argument<$caller> for $type {
            #[allow(unused_unsafe)]
            unsafe fn read($call: &$caller, $word: usize, $float: u64) -> Outcome<Self> {
                // SAFETY: as the caller promises.
                unsafe { $read }
            }
        }
    )*};
}

arguments! {
    <C> C, i32: |_, word, _| Ok(word as i32);
    <C> C, i64: |_, word, _| Ok(word as i64);
    <C> C, usize: |_, word, _| Ok(word);
    <C> C, f32: |_, _, float| Ok(f32::from_bits(float as u32));
    <C> C, f64: |_, _, float| Ok(f64::from_bits(float));
    <C, T> C, List<T>: |_, word, _| Ok(List(word as *const T));
    <C, T> C, Option<Out<T>>: |_, word, _| Ok(NonNull::new(word as *mut T).map(Out));
    <C, T> C, Out<T>: |_, word, _| NonNull::new(word as *mut T).map(Out).ok_or(NULL_POINTER);
    <C> C, &'static [u32; 4]: |_, word, _| (word as *const [u32; 4]).as_ref().ok_or(NULL_POINTER);
    <C> C, Option<&'static CStr>: |_, word, _| Ok((word != 0).then(|| CStr::from_ptr(word as *const _)));
    <C> C, &'static CStr: |call, word, _| Option::read(call, word, 0)?.ok_or(NULL_POINTER);
    <> Call, Option<Object>: |call, word, _| Ok(call.import(word));
    <> Call, Object: |call, word, _| call.import(word).ok_or(INVALID_OBJECT);
    <> Call, &'static Class: |call, word, _| {
        let mirror = call.raw(call.import(word)).filter(|mirror| known::class::CLASS.is(mirror.class()));
        mirror.map(Raw::mirrored).ok_or(INVALID_CLASS)
    };
    <> Call, &'static Field: |_, word, _| Field::at(word).ok_or(INVALID_FIELD);
    <> Call, &'static Method: |_, word, _| {
        let method = Method::at(word & !OBSOLETE).ok_or(INVALID_METHOD)?;
        Ok(if word & OBSOLETE == 0 { method.latest() } else { method })
    };
}
