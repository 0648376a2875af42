//! Lets a virtual thread leave its carrier while it waits on or for a monitor.

use super::continuation::Resumption;
use super::{Status, Thread};
use crate::execution::debugging::News;
use crate::execution::helpers::Outcome;
use crate::known::virtual_thread as fields;
use crate::locks::{Mutex, Rank};
use crate::objects::global::Global;
use crate::objects::monitor::Monitor;
use crate::objects::waiters::Waiter;
use crate::{Local, Raw, Result, dialect};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// The states of `java.lang.VirtualThread` that the VM sets.
const BLOCKING: i32 = 12;
const BLOCKED: u32 = 13;
const WAITING: i32 = 15;
const WAIT: u32 = 16;
const TIMED_WAITING: i32 = 17;
const TIMED_WAIT: u32 = 18;

/// The states that only the class library sets.
const NEW: u32 = 0;
const PARKED: u32 = 4;
const TIMED_PARKED: u32 = 7;
const TERMINATED: u32 = 99;
/// Added to a state while another thread reads the frames.
const SUSPENDED: u32 = 1 << 8;

/// The status of a virtual thread that has no carrier, if it is alive.
pub fn unmounted_status(object: Raw) -> Option<Status> {
    Some(match object.get(fields::STATE) as u32 & !SUSPENDED {
        NEW | TERMINATED => return None,
        PARKED => Status::Parked,
        TIMED_PARKED => Status::TimedParked,
        BLOCKED => Status::Blocked,
        WAIT => Status::Waiting,
        TIMED_WAIT => Status::TimedWaiting,
        _ => Status::Runnable,
    })
}

/// The threads whose monitor has been released, for the class library to schedule.
static UNBLOCKED: (Mutex<Vec<Unmounted>>, parking_lot::Condvar) =
    (Mutex::new(Rank::Leaf, Vec::new()), parking_lot::Condvar::new());

/// A virtual thread in a monitor's queue.
#[derive(Clone)]
pub(crate) struct Unmounted(Arc<Global>);

impl Unmounted {
    pub(crate) fn unblock(self) {
        UNBLOCKED.0.lock().push(self);
        UNBLOCKED.1.notify_one();
    }

    /// The caller is running, and moves the thread from the wait set to the entry queue.
    pub(crate) fn notify(&self) {
        let object = self.0.while_running();
        object.set(fields::NOTIFIED, 1);
        std::sync::atomic::fence(SeqCst);
        let is_waiting = |state| [WAIT, TIMED_WAIT].contains(&state).then_some(BLOCKED);
        _ = object.cell(fields::STATE.offset()).fetch_update(SeqCst, SeqCst, is_waiting);
    }
}

/// Waits until there are threads to schedule, and returns the first of their list.
pub fn take_unblocked<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    thread.blocking(|| UNBLOCKED.0.lock().wait_while(&UNBLOCKED.1, |list| list.is_empty()));
    let (list, mut first) = (std::mem::take(&mut *UNBLOCKED.0.lock()), None);
    for object in list.iter().map(|unmounted| unmounted.0.raw(thread)) {
        if object.get(fields::ON_WAITING_LIST) == 0 {
            object.set(fields::ON_WAITING_LIST, 1);
            object.set_reference(fields::NEXT, first.replace(object));
        }
    }
    thread.keep(first)
}

impl Thread<'_> {
    /// The current thread, if it is virtual and can leave its carrier.
    fn unmountable(&self) -> Option<Raw<'_>> {
        let object = self.object().filter(|object| fields::CLASS.is(object.class()))?;
        (object.reference(fields::CONTINUATION) == self.continuation() && self.pinned().is_none()).then_some(object)
    }

    fn as_waiter(&self) -> Waiter {
        Waiter::Virtual(Unmounted(Arc::new(Global::new(self.object().expect("a virtual thread has an object")))))
    }

    /// Whether the frames could be saved. Without memory for that, a thread blocks its carrier instead.
    fn can_unmount(&mut self) -> bool {
        let can = !dialect().monitors_pin && self.unmountable().is_some() && self.reserve_chunk().is_ok();
        self.take_exception();
        can
    }

    /// Takes a retained monitor on behalf of compiled code, or yields with `resumption` to try again.
    pub(crate) fn enter_or_unmount(
        &mut self,
        monitor: &'static Monitor,
        recursions: u32,
        resumption: Resumption,
    ) -> Result<Option<Outcome>> {
        if !self.can_unmount() {
            monitor.enter_blocking(self, recursions);
        } else if !monitor.enter_or_queue(self.head.lock_id.get(), &self.as_waiter(), recursions) {
            let chunk = self.reserve_chunk()?;
            self.object().inspect(|object| object.set(fields::STATE, BLOCKING));
            return Ok(Some(self.freeze(&chunk, resumption)));
        }
        Ok(None)
    }

    /// The same for a `monitorenter` or a synchronized method.
    pub(crate) fn lock_or_unmount(&mut self, monitor: &'static Monitor) -> Result<Outcome> {
        let yielded = self.enter_or_unmount(monitor, 0, Resumption::Lock(monitor))?;
        Ok(yielded.unwrap_or_else(|| {
            self.tell_about(monitor, News::Contended);
            Outcome::proceeding(0)
        }))
    }

    /// `Object.wait0`.
    pub fn wait_or_unmount(&mut self, object: Local, timeout: Option<Duration>) -> Result<()> {
        if !self.can_unmount() {
            return self.wait(object, timeout);
        }
        self.tell(News::Waiting(object, timeout));
        let monitor = self.monitor_to_wait_on(object)?;
        if let Some(own) = self.object() {
            own.set(fields::NOTIFIED, 0);
            own.set(fields::TIMEOUT, timeout.map_or(0, |timeout| timeout.as_millis() as i64));
            own.set(fields::STATE, if timeout.is_some() { TIMED_WAITING } else { WAITING });
        }
        let recursions = monitor.begin_wait(self.head.lock_id.get(), self.as_waiter());
        Err(self.yield_on_return(Resumption::Wait { monitor, recursions }))
    }
}

/// Finishes what made a continuation yield, now that its frames are back.
pub(super) fn resume(thread: &mut Thread, resumption: Resumption) -> Result<Outcome> {
    match resumption {
        Resumption::Return => Ok(thread.return_from_native()),
        Resumption::Lock(monitor) => thread.lock_or_unmount(monitor),
        Resumption::Wait { monitor, recursions } => {
            let was_notified = monitor.end_wait(thread.head.lock_id.get());
            resume(thread, Resumption::Reenter { monitor, recursions, was_notified })
        }
        Resumption::Reenter { monitor, recursions, was_notified } => {
            match thread.enter_or_unmount(monitor, recursions, resumption)? {
                Some(yielded) => Ok(yielded),
                None => thread.conclude_wait(monitor, was_notified).map(|()| thread.return_from_native()),
            }
        }
    }
}
