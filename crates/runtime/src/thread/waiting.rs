//! Sleeping, parking and interruption.

use super::{Thread, ThreadRecord};
use crate::{Raw, Result, errors, known};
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

impl Status {
    pub fn give_to(self, thread_object: Raw) {
        if let Some(holder) = thread_object.reference(known::thread::HOLDER) {
            holder.set(known::thread_holder::STATUS, self as i32);
        }
    }
}

impl ThreadRecord {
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
        let result = body(self);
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
