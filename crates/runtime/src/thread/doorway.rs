//! The way from native code into the VM, which `#[jvm_entry]` generates calls to, and its conversions.

use super::{Thread, ThreadRecord};
use crate::objects::collection;
use crate::objects::global::WEAK_TAG;
use crate::{Class, Field, Local, Method, Raw, Result, errors};
use heap::Slot;
use std::ffi::{CStr, c_char};

/// A `JNIEnv *`.
pub type Env = *const ThreadRecord;
/// A `jobject`.
pub type Handle = usize;

/// Runs `body` with access to the heap. Its handles stay, as those of the native caller.
///
/// # Safety
/// `env` is the calling thread's, which is parked.
#[inline]
pub unsafe fn enter_unscoped<'s, R>(env: Env, body: impl FnOnce(&mut Thread<'s>) -> R) -> R {
    // SAFETY: records are never freed.
    let record = unsafe { &*env };
    record.enter_heap();
    // SAFETY: the thread is running.
    let result = body(&mut unsafe { Thread::assume(record) });
    record.leave_heap();
    result
}

/// Runs `body` in a scope, and converts its result. An exception stays pending.
///
/// # Safety
/// As for [`enter_unscoped`].
#[inline]
pub unsafe fn enter<'s, R: IntoNative>(env: Env, body: impl FnOnce(&mut Thread<'s>) -> Result<R>) -> R::Native {
    // SAFETY: as the caller promises. The result's handle is read before its slot can be reused.
    unsafe {
        enter_unscoped(env, |thread| {
            let top = thread.head.handle_top.get();
            let result = body(thread);
            thread.head.handle_top.set(top);
            collection::request_poll_if_stressed(thread);
            result.into_native(thread)
        })
    }
}

/// The calling thread's environment, for the few entries that are not given one.
pub fn current_env() -> Env {
    super::current().expect("an unattached thread has called into the VM")
}

pub trait FromNative<'s>: Sized {
    type Native;

    /// # Safety
    /// Native code has passed a valid value of the C type that this one stands for.
    unsafe fn from_native(thread: &mut Thread<'s>, native: Self::Native) -> Result<Self>;
}

pub trait IntoNative {
    type Native;
    /// What the caller gets along with an exception.
    const FAILED: Self::Native;

    fn into_native(self, thread: &Thread) -> Self::Native;
}

macro_rules! unconverted {
    ($($(<$generic:ident>)? for $type:ty = $failed:expr),*) => {$(
        impl<'s, $($generic)?> FromNative<'s> for $type {
            type Native = Self;

            unsafe fn from_native(_: &mut Thread, native: Self) -> Result<Self> {
                Ok(native)
            }
        }

        impl<$($generic)?> IntoNative for $type {
            type Native = Self;
            const FAILED: Self = $failed;

            fn into_native(self, _: &Thread) -> Self {
                self
            }
        }
    )*};
}

unconverted!(
    for () = (), for u8 = 0, for i8 = 0, for u16 = 0, for i16 = 0, for u32 = 0, for i32 = 0, for u64 = 0, for i64 = 0,
    for usize = 0, for f32 = 0.0, for f64 = 0.0,
    <T> for *const T = std::ptr::null(), <T> for *mut T = std::ptr::null_mut()
);

impl FromNative<'_> for bool {
    type Native = u8;

    unsafe fn from_native(_: &mut Thread, native: u8) -> Result<Self> {
        Ok(native != 0)
    }
}

impl IntoNative for bool {
    type Native = u8;
    const FAILED: u8 = 0;

    fn into_native(self, _: &Thread) -> u8 {
        self.into()
    }
}

impl<T: IntoNative> IntoNative for Result<T> {
    type Native = T::Native;
    const FAILED: T::Native = T::FAILED;

    fn into_native(self, thread: &Thread) -> T::Native {
        self.map_or(T::FAILED, |value| value.into_native(thread))
    }
}

impl<T: IntoNative> IntoNative for Option<T> {
    type Native = T::Native;
    const FAILED: T::Native = T::FAILED;

    fn into_native(self, thread: &Thread) -> T::Native {
        self.map_or(T::FAILED, |value| value.into_native(thread))
    }
}

/// Defines the conversions of a type that can be null. Without `Option`, null is a `NullPointerException`.
macro_rules! nullable {
    ($($type:ty: $native:ty = |$thread:pat_param, $value:ident| $read:expr;)*) => {$(
        impl<'s> FromNative<'s> for Option<$type> {
            type Native = $native;

            #[inline]
            unsafe fn from_native($thread: &mut Thread<'s>, $value: $native) -> Result<Self> {
                // SAFETY: as the caller promises.
                Ok(unsafe { $read })
            }
        }

        impl<'s> FromNative<'s> for $type {
            type Native = $native;

            #[inline]
            unsafe fn from_native(thread: &mut Thread<'s>, native: $native) -> Result<Self> {
                // SAFETY: as the caller promises.
                unsafe { Option::<Self>::from_native(thread, native) }?.ok_or_else(|| thread.throw_bare(errors::NULL_POINTER))
            }
        }
    )*};
}

nullable! {
    Local<'s>: Handle = |thread, handle| thread.import(handle);
    &'static Class: Handle = |thread, handle| thread.import(handle).map(|mirror| mirror.raw(thread).mirrored());
    &'s CStr: *const c_char = |_, text| (!text.is_null()).then(|| CStr::from_ptr(text));
    &'static Method: usize = |_, id| Method::at(id);
    &'static Field: usize = |_, id| Field::at(id);
}

macro_rules! exported {
    ($($type:ty = |$thread:pat_param, $value:ident| $write:expr;)*) => {$(
        impl IntoNative for $type {
            type Native = usize;
            const FAILED: usize = 0;

            #[inline]
            fn into_native(self, $thread: &Thread) -> usize {
                let $value = self;
                $write
            }
        }
    )*};
}

exported! {
    Local<'_> = |thread, object| thread.export_handle(Some(object.raw(thread)));
    &'static Class = |thread, class| thread.export_handle(Some(class.mirror()));
    &'static Method = |_, method| method.address();
    &'static Field = |_, field| field.address();
}

impl<'s> Thread<'s> {
    /// # Safety
    /// The handle is null, or valid throughout `'s`.
    #[inline]
    pub unsafe fn import(&self, handle: Handle) -> Option<Local<'s>> {
        // SAFETY: a handle is the tagged address of a slot that the collector keeps current.
        unsafe {
            let slot = ((handle & !WEAK_TAG) as *const Slot).as_ref()?;
            let object = Raw::from_bits(slot.get())?;
            Some(if handle & WEAK_TAG == 0 { Local::from_slot(slot) } else { self.local(object) })
        }
    }
}
