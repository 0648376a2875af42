//! Mappable memory for classes, methods, tables and code.
//!
//! Records are `repr(C)` and link to each other by address. They are typed `&'static`, which holds for as long as
//! their [`Unit`] is loaded: code that uses a class keeps an instance, a mirror or a frame of it alive.

mod allocator;
mod free_ranges;
mod space;
mod table;
mod unit;

pub use allocator::{Metadata, Need};
pub use space::{AddressSpace, Area, RECOLLECTIONS_CAPACITY};
pub use table::{Named, Table, hash};
pub use unit::Unit;

use std::sync::atomic::{AtomicPtr, Ordering};

/// A link to a record, which can be set after construction. All zeros is the empty link.
#[repr(transparent)]
pub struct Link<T: 'static>(AtomicPtr<T>);

impl<T> Default for Link<T> {
    fn default() -> Self {
        Self(AtomicPtr::default())
    }
}

impl<T> Link<T> {
    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only `set` stores a pointer.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// For links that are set before anything reads them.
    #[inline]
    #[track_caller]
    pub fn target(&self) -> &'static T {
        self.get().expect("a link is read before it is set")
    }

    pub fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut(), Ordering::Release);
    }

    /// Sets an empty link, and returns the target that won.
    pub fn set_once(&self, target: &'static T) -> &'static T {
        let new = std::ptr::from_ref(target).cast_mut();
        _ = self.0.compare_exchange(std::ptr::null_mut(), new, Ordering::AcqRel, Ordering::Acquire);
        self.target()
    }
}

/// Gives records identity by address, and lets threads share them.
macro_rules! record_identity {
    ($($record:ty),*) => {$(
        impl PartialEq for $record {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl $record {
            pub fn address(&self) -> usize {
                std::ptr::from_ref(self) as usize
            }

            /// # Safety
            /// The address is 0, or came from a record of this type that is still loaded.
            pub unsafe fn at(address: usize) -> Option<&'static Self> {
                // SAFETY: as the caller promises.
                unsafe { (address as *const Self).as_ref() }
            }
        }
    )*};
}
pub(crate) use record_identity;
