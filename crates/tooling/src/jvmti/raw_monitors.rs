//! The monitors of agents, which work without the heap. A thread that is suspended does not take one.

use super::calls::{Agent, Argument, Out};
use super::control;
use super::errors::*;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct RawMonitor {
    holding: Mutex<Holding>,
    released: Condvar,
    notified: Condvar,
}

#[derive(Default)]
struct Holding {
    /// The kernel's id for the thread, or 0.
    owner: i32,
    entries: usize,
}

impl Argument<Agent> for &'static RawMonitor {
    unsafe fn read(_: &Agent, word: usize, _: u64) -> Outcome<Self> {
        // SAFETY: the agent passes what `create` has given it.
        unsafe { (word as *const RawMonitor).as_ref() }.ok_or(INVALID_MONITOR)
    }
}

thread_local! {
    static OWN_ID: i32 = sys::thread::id();
}

fn own_id() -> i32 {
    OWN_ID.with(|id| *id)
}

impl RawMonitor {
    fn owned(&self) -> Outcome<MutexGuard<'_, Holding>> {
        Some(self.holding.lock()).filter(|holding| holding.owner == own_id()).ok_or(NOT_MONITOR_OWNER)
    }

    fn acquire(&self, entries: usize) {
        loop {
            let mut holding = self.holding.lock();
            self.released.wait_while(&mut holding, |holding| holding.owner != 0);
            if !control::holds_native_code() {
                return *holding = Holding { owner: own_id(), entries };
            }
            self.released.notify_one();
            drop(holding);
            control::await_resumption_parked();
        }
    }

    /// Returns how often the owner had entered.
    fn release(&self, holding: &mut Holding) -> usize {
        self.released.notify_one();
        std::mem::take(holding).entries
    }
}

pub fn create(_: &mut Agent, _name: usize, result: Out<*mut RawMonitor>) -> Outcome {
    result.give(Box::into_raw(Box::default()))
}

pub fn destroy(_: &mut Agent, monitor: &'static RawMonitor) -> Outcome {
    require([0, own_id()].contains(&monitor.holding.lock().owner), NOT_MONITOR_OWNER)?;
    // SAFETY: `create` has made the box, and the agent is done with it.
    drop(unsafe { Box::from_raw(std::ptr::from_ref(monitor).cast_mut()) });
    Ok(())
}

pub fn enter(_: &mut Agent, monitor: &'static RawMonitor) -> Outcome {
    if monitor.owned().map(|mut holding| holding.entries += 1).is_err() {
        monitor.acquire(1);
    }
    Ok(())
}

pub fn exit(_: &mut Agent, monitor: &'static RawMonitor) -> Outcome {
    let mut holding = monitor.owned()?;
    holding.entries -= 1;
    if holding.entries == 0 {
        monitor.release(&mut holding);
    }
    Ok(())
}

pub fn wait(_: &mut Agent, monitor: &'static RawMonitor, millis: i64) -> Outcome {
    let mut holding = monitor.owned()?;
    let entries = monitor.release(&mut holding);
    let timeout = u64::try_from(millis).ok().filter(|&millis| millis > 0).map(Duration::from_millis);
    match timeout.and_then(|timeout| Instant::now().checked_add(timeout)) {
        Some(deadline) => _ = monitor.notified.wait_until(&mut holding, deadline),
        None => monitor.notified.wait(&mut holding),
    }
    drop(holding);
    monitor.acquire(entries);
    Ok(())
}

pub fn notify<const ALL: bool>(_: &mut Agent, monitor: &'static RawMonitor) -> Outcome {
    let _holding = monitor.owned()?;
    _ = if ALL { monitor.notified.notify_all() > 0 } else { monitor.notified.notify_one() };
    Ok(())
}
