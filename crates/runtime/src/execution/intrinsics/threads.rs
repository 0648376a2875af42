//! Leaf functions for what each mounting of a virtual thread does. The natives remain for errors and for debuggers.

use super::Call;
use crate::execution::debugging;
use crate::{Raw, Thread};

/// Nothing that is asked of it here reaches a safepoint.
fn own(call: Call) -> Thread<'static> {
    // SAFETY: a leaf function runs with access to the heap, and records are never freed.
    unsafe { Thread::assume(&*std::ptr::from_ref(call.0)) }
}

pub(super) fn set_current(call: Call) -> Option<()> {
    own(call).set_object(call.object(1).filter(|_| debugging::debugger().is_none())?);
    Some(())
}

pub(super) fn scoped_value_cache(call: Call) -> Option<Option<Raw>> {
    // SAFETY: the collector keeps the thread's reference current.
    Some(unsafe { Raw::from_bits(call.0.scoped_cache.get()) })
}

pub(super) fn set_scoped_value_cache(call: Call) -> Option<()> {
    own(call).set_scoped_value_cache(call.object(0));
    Some(())
}

pub(super) fn change_pins(call: Call, change: i32) -> Option<()> {
    own(call).change_pins(change).then_some(())
}
