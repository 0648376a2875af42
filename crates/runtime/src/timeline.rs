//! Records what the VM spends its time on, for `--trace-startup`.

use crate::locks::{Mutex, Rank};
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// A program that goes on for long is no longer starting.
const MOST_EVENTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Launching,
    Booting,
    Loading,
    Verifying,
    Initializing,
    Linking,
    Compiling,
    Collecting,
}

pub struct Event {
    pub activity: Activity,
    pub name: String,
    pub thread: i32,
    /// On the monotonic clock.
    pub start: Duration,
    pub end: Duration,
}

static IS_ON: AtomicBool = AtomicBool::new(false);
static EVENTS: Mutex<Vec<Event>> = Mutex::new(Rank::Leaf, Vec::new());

pub fn begin() {
    IS_ON.store(true, Relaxed);
}

/// Stops recording, and returns the events in the order in which they ended.
pub fn end() -> Option<Vec<Event>> {
    IS_ON.swap(false, Relaxed).then(|| std::mem::take(&mut *EVENTS.lock()))
}

/// Ends its event when it is dropped.
pub struct Span(Option<Box<Event>>);

#[inline]
pub fn span(activity: Activity, name: impl Display) -> Span {
    Span(IS_ON.load(Relaxed).then(|| open(activity, &name)))
}

#[cold]
fn open(activity: Activity, name: &dyn Display) -> Box<Event> {
    let (name, now) = (name.to_string(), sys::time::monotonic());
    Box::new(Event { activity, name, thread: sys::thread::id(), start: now, end: now })
}

impl Span {
    /// For what has begun before the recording.
    pub fn since(mut self, start: Duration) -> Self {
        self.0.iter_mut().for_each(|event| event.start = start);
        self
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let Some(event) = self.0.take() {
            let (event, mut events) = (Event { end: sys::time::monotonic(), ..*event }, EVENTS.lock());
            if events.len() < MOST_EVENTS {
                events.push(event);
            }
        }
    }
}
