//! Gives memory back when a program has stopped using it, and so would never collect by itself.

use super::collection;
use crate::{Thread, vm};
use heap::Collection;
use std::time::Duration;

const PERIOD: Duration = Duration::from_secs(10);
/// A program that allocates less than this in a period counts as idle.
const TRICKLE: usize = 1 << 20;
/// Less than this is not worth a pause.
const LEAST_GAIN: usize = 32 << 20;
/// For each period without work, a collection may have this much to trace, which keeps its pause near 1% of the time.
const TRACED_PER_PERIOD: usize = 128 << 20;

/// Never returns. It calls `visit` for each task that needs a thread inside the VM.
pub fn watch(visit: impl Fn(fn(&mut Thread))) -> ! {
    let heap = &vm().heap;
    let progress = || (heap.totals().map(|totals| totals.count), heap.used().iter().sum::<usize>());
    let (mut earlier, mut idle_periods, mut settled_size) = (progress(), 0, 0);
    loop {
        std::thread::sleep(PERIOD);
        let (counts, used) = progress();
        idle_periods = if counts == earlier.0 && used < earlier.1 + TRICKLE { idle_periods + 1 } else { 0 };
        if counts != earlier.0 {
            settled_size = 0;
        }
        if heap.resident_size() > settled_size + LEAST_GAIN && idle_periods * TRACED_PER_PERIOD > heap.used()[1] {
            visit(|thread| collection::collect(thread, Collection::Idle));
            sys::memory::trim_native_heap();
            settled_size = heap.resident_size();
        }
        earlier = progress();
    }
}
