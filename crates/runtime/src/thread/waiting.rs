//! Sleeping, parking and interruption.

use super::{Thread, ThreadRecord};
use crate::{Raw, Result, errors, known};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The values of `Thread.holder.threadStatus`.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Status {
    Terminated = 2,
    Runnable = 5,
    Sleeping = 225,
    Waiting = 401,
    TimedWaiting = 417,
    Parked = 657,
    TimedParked = 673,
    Blocked = 1025,
}

/// Whether [`Delays`] are timed as well as counted.
pub static TIMES_DELAYS: AtomicBool = AtomicBool::new(false);

/// How often and how long a thread has not been runnable.
pub struct Delays {
    count: AtomicU64,
    nanos: AtomicU64,
    /// The start of a timed delay that goes on, or 0.
    since: AtomicU64,
}

impl Delays {
    fn now() -> u64 {
        sys::time::monotonic().as_nanos() as u64
    }

    fn begin(&self) {
        self.count.store(self.count() + 1, Relaxed);
        if TIMES_DELAYS.load(Relaxed) {
            self.since.store(Self::now(), Relaxed);
        }
    }

    fn end(&self) {
        self.nanos.store(self.time().as_nanos() as u64, Relaxed);
        self.since.store(0, Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    pub fn time(&self) -> Duration {
        let current = Some(self.since.load(Relaxed)).filter(|&since| since != 0).map_or(0, |since| Self::now() - since);
        Duration::from_nanos(self.nanos.load(Relaxed) + current)
    }

    pub fn clear_time(&self) {
        self.nanos.store(0, Relaxed);
    }

    pub(super) fn clear(&self) {
        self.count.store(0, Relaxed);
        self.clear_time();
    }
}

impl Status {
    pub fn give_to(self, thread_object: Raw) {
        if let Some(holder) = thread_object.reference(known::thread::HOLDER) {
            holder.set(known::thread_holder::STATUS, self as i32);
        }
    }
}

impl ThreadRecord {
    /// The processor time that the thread has used, in all or in user mode alone.
    pub fn processor_time(&self, user_only: bool) -> Duration {
        sys::time::of_thread(self.system_id.load(Relaxed), user_only)
    }

    pub fn unpark(&self) {
        self.permit.set();
    }

    /// Java code has set the thread's flag already.
    pub fn interrupt(&self) {
        self.wakeup.set();
        self.permit.set();
    }
}

impl Thread<'_> {
    pub(crate) fn with_status<R>(&mut self, status: Status, body: impl FnOnce(&mut Self) -> R) -> R {
        self.carrier().inspect(|&carrier| status.give_to(carrier));
        let delays = &self.record().delays[usize::from(!matches!(status, Status::Blocked))];
        delays.begin();
        let result = body(self);
        delays.end();
        self.carrier().inspect(|&carrier| Status::Runnable.give_to(carrier));
        result
    }

    /// The class library copies a mounted virtual thread's flag to its carrier.
    fn is_interrupted(&self) -> bool {
        self.carrier().is_some_and(|carrier| carrier.get(known::thread::INTERRUPTED) != 0)
    }

    pub(crate) fn take_interrupt(&self) -> bool {
        let carrier = self.carrier().filter(|_| self.is_interrupted());
        carrier.inspect(|carrier| carrier.set(known::thread::INTERRUPTED, 0)).is_some()
    }

    /// Returns at the deadline, on an interrupt, or when woken with `is_done` true.
    pub(crate) fn sleep_until(&mut self, deadline: Option<Instant>, is_done: impl Fn() -> bool) {
        let record = self.record();
        while !is_done() && !self.is_interrupted() {
            match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                Some(Duration::ZERO) => return,
                timeout => self.blocking(|| record.wakeup.wait(timeout)),
            }
        }
    }

    pub fn sleep(&mut self, time: Duration) -> Result<()> {
        match time {
            Duration::ZERO => self.blocking(std::thread::yield_now),
            _ => self
                .with_status(Status::Sleeping, |thread| thread.sleep_until(Instant::now().checked_add(time), || false)),
        }
        if self.take_interrupt() { Err(self.throw(errors::INTERRUPTED, "sleep interrupted")) } else { Ok(()) }
    }

    pub fn park(&mut self, timeout: Option<Duration>) {
        let record = self.record();
        if !record.permit.take() && !self.is_interrupted() && timeout != Some(Duration::ZERO) {
            let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
            self.with_status(status, |thread| thread.blocking(|| record.permit.wait(timeout)));
        }
    }
}
