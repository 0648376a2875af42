//! A thread's local handles: a stack of references, which the VM's scopes and JNI's frames share.

use super::ThreadRecord;
use crate::objects::raw::bits;
use crate::{Raw, globals};
use heap::Slot;

const SIZE: usize = size_of::<Slot>();

/// Marks the start of a JNI frame. Java code never sees this object.
fn frame_marker() -> u32 {
    bits(globals().permanent.target().anchor())
}

impl ThreadRecord {
    pub(super) fn handles(&self) -> &[Slot] {
        let start = self.handle_space().start;
        // SAFETY: the handles in use lie between these addresses.
        unsafe { std::slice::from_raw_parts(start as *const Slot, (self.head.handle_top.get() - start) / SIZE) }
    }

    #[inline]
    pub(crate) fn push_handle(&self, bits: u32) -> &'static Slot {
        let top = self.head.handle_top.get();
        assert!(top < self.handle_space().end, "too many JNI local references");
        self.head.handle_top.set(top + SIZE);
        // SAFETY: the slot is inside the record's mapping, which is never freed.
        let slot = unsafe { &*(top as *const Slot) };
        slot.set(bits);
        slot
    }

    /// A handle for native code.
    #[inline]
    pub fn export_handle(&self, object: Option<Raw>) -> usize {
        let Some(object) = object else { return 0 };
        let reusable = self.own_handle(self.reusable_handle.take()).filter(|slot| slot.get() == 0);
        reusable.inspect(|slot| slot.set(object.bits())).unwrap_or_else(|| self.push_handle(object.bits())).as_ptr()
            as usize
    }

    fn own_handle(&self, handle: usize) -> Option<&Slot> {
        self.handles().get(handle.wrapping_sub(self.handle_space().start) / SIZE)
    }

    /// Whether the handle is local: in the stack of handles, or an argument in a native method's frame.
    pub fn is_local_handle(&self, handle: usize) -> bool {
        self.own_handle(handle).is_some() || sys::thread::stack().contains(&handle)
    }

    /// Keeps deletions and reuse from reaching the handles so far. `object` is any that stays alive.
    #[inline]
    pub(crate) fn fence_handles(&self, object: u32) {
        self.reusable_handle.set(0);
        self.push_handle(object);
    }

    /// Ignores an argument's handle, because the frame may need the object to unlock it.
    pub fn delete_handle(&self, handle: usize) {
        if let Some(slot) = self.own_handle(handle) {
            slot.set(0);
            let deleted = self.handles().iter().rev().take_while(|slot| slot.get() == 0).count();
            self.head.handle_top.update(|top| top - deleted * SIZE);
            self.reusable_handle.set(handle);
        }
    }

    /// Whether that many more handles fit.
    pub fn has_handles(&self, count: usize) -> bool {
        count < (self.handle_space().end - self.head.handle_top.get()) / SIZE
    }

    pub fn push_handle_frame(&self) {
        self.fence_handles(frame_marker());
    }

    pub fn pop_handle_frame(&self) {
        if let Some(marker) = self.handles().iter().rfind(|slot| slot.get() == frame_marker()) {
            self.head.handle_top.set(marker.as_ptr() as usize);
        }
    }
}
