//! Handles that outlive any scope: JNI's global and weak global references, and the VM's own.

use super::raw::bits;
use crate::locks::{Mutex, Rank};
use crate::{Raw, Thread, vm};
use heap::Slot;
use sys::memory::{Access, Mapping};

/// Set in a weak handle, so that whoever receives one knows to secure its object first.
pub const WEAK_TAG: usize = 1;

fn capacity() -> usize {
    sys::limits::share_of(1 << 24)
}

pub struct HandleTable {
    slots: Mapping,
    /// How many slots have been used, and which of those are free.
    state: Mutex<(usize, Vec<usize>)>,
}

pub struct GlobalHandles {
    pub strong: HandleTable,
    pub weak: HandleTable,
}

impl GlobalHandles {
    pub(crate) fn new() -> std::io::Result<Self> {
        let table = || {
            let slots = Mapping::anonymous(0, capacity() * size_of::<Slot>(), Access::Write)?;
            std::io::Result::Ok(HandleTable { slots, state: Mutex::new(Rank::Handles, (0, Vec::new())) })
        };
        Ok(Self { strong: table()?, weak: table()? })
    }
}

impl HandleTable {
    /// Returns the address of the slot, or `None` if the table is full.
    pub fn add(&self, object: Raw) -> Option<usize> {
        let (used, free) = &mut *self.state.lock();
        let address = free.pop().or_else(|| {
            (*used < capacity()).then(|| self.slots.start() + size_of::<Slot>() * std::mem::replace(used, *used + 1))
        })?;
        // SAFETY: the slot is inside the mapping, and was free.
        unsafe { (address as *mut u32).write(bits(Some(object))) };
        Some(address)
    }

    /// Ignores an address from elsewhere.
    pub fn remove(&self, address: usize) {
        if self.contains(address) {
            // SAFETY: the slot is inside the mapping.
            unsafe { (address as *mut u32).write(0) };
            self.state.lock().1.push(address);
        }
    }

    pub fn contains(&self, address: usize) -> bool {
        self.slots.contains(address)
    }

    /// For use while the world is stopped.
    pub(crate) fn slots(&self) -> &[Slot] {
        // SAFETY: that many slots are inside the mapping.
        unsafe { std::slice::from_raw_parts(self.slots.start() as *const Slot, self.state.lock().0) }
    }
}

/// A strong handle that Rust owns.
pub struct Global(usize);

impl Global {
    pub fn new(object: Raw) -> Self {
        Self(vm().handles.strong.add(object).expect("too many global references"))
    }

    pub fn raw<'t>(&self, _: &'t Thread) -> Raw<'t> {
        self.while_running()
    }

    /// The caller is running, and is done with the result before its next safepoint.
    pub(crate) fn while_running<'t>(&self) -> Raw<'t> {
        // SAFETY: the collector keeps the slot current, and only `drop` clears it.
        unsafe { Raw::from_bits(*(self.0 as *const u32)).unwrap_unchecked() }
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        vm().handles.strong.remove(self.0);
    }
}
