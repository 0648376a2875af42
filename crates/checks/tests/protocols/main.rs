//! Checks the safepoint and monitor protocols under many schedules. It compiles the runtime's own files against
//! `shuttle`, which explores interleavings but no weak memory orders.

#![allow(dead_code, reason = "the included files serve the whole runtime")]

extern crate self as sys;

mod model;
#[path = "../../../runtime/src/objects/ownership.rs"]
mod ownership;
#[path = "../../../runtime/src/thread/safepoint.rs"]
mod safepoint;
#[path = "../../../runtime/src/objects/waiters.rs"]
mod waiters;

use model::{Thread, ThreadRecord, futex, locks, thread};
use ownership::{FREE, Ownership};
use shuttle::scheduler::RandomScheduler;
use shuttle::thread::{JoinHandle, spawn, yield_now};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use waiters::Waiter;

/// A deadlock, which is what a lost wake-up leads to, fails too.
fn explore<const THREADS: usize>(scenario: fn() -> [JoinHandle<()>; THREADS]) {
    let runner = shuttle::Runner::new(RandomScheduler::new_from_seed(1, 20_000), shuttle::Config::default());
    runner.run(move || scenario().into_iter().for_each(|thread| thread.join().unwrap()));
}

#[test]
fn nobody_touches_the_heap_while_the_world_is_stopped() {
    explore(|| {
        let (records, users) = ([(); 3].map(|()| ThreadRecord::new()), Arc::new(AtomicU32::new(0)));
        *safepoint::lock_threads_unattached() = records.to_vec();
        std::array::from_fn::<_, 3, _>(|index| {
            let (mut thread, users) = (Thread(records[index]), users.clone());
            spawn(move || {
                let use_heap = |body: &dyn Fn()| {
                    users.fetch_add(1, SeqCst);
                    body();
                    users.fetch_sub(1, SeqCst);
                };
                thread.enter_heap();
                use_heap(&yield_now);
                thread.poll();
                if index == 0 {
                    // Native code holds an array, and calls back in between.
                    thread.enter_critical();
                    use_heap(&|| (0..2).for_each(|_| Thread(thread.0).blocking(yield_now)));
                    thread.leave_critical();
                } else {
                    let world = safepoint::stop(&mut thread);
                    for _ in 0..3 {
                        assert_eq!(users.load(SeqCst), 0);
                        yield_now();
                    }
                    drop(world);
                }
                // A loop that never calls out must still hear of every request.
                while index == 0 && records[1..].iter().any(|other| !other.has_ended.load(SeqCst)) {
                    thread.poll();
                    use_heap(&yield_now);
                }
                thread.leave_heap();
                thread.has_ended.store(true, SeqCst);
            })
        })
    });
}

struct Contender {
    id: u64,
    record: &'static ThreadRecord,
    monitor: Arc<Ownership>,
}

impl Contender {
    /// The last one is a virtual thread.
    fn waiter(&self) -> Waiter {
        if self.id == 3 {
            Waiter::Virtual(thread::virtual_threads::Unmounted(self.record))
        } else {
            Waiter::Platform(self.record)
        }
    }

    fn enter(&self) {
        while !self.monitor.acquire_or_queue(self.id, &self.waiter()) {
            self.record.wakeup.wait();
        }
    }

    fn wait(&self, times_out: bool) {
        self.record.notified.store(false, SeqCst);
        self.monitor.begin_wait(self.id, self.waiter());
        while !times_out && !self.record.notified.load(SeqCst) {
            self.record.wakeup.wait();
        }
        self.monitor.end_wait(self.id);
        self.enter();
    }

    fn notify_all(&self) {
        self.monitor.notify(usize::MAX, |waiter| {
            let (Waiter::Platform(record) | Waiter::Virtual(thread::virtual_threads::Unmounted(record))) = waiter;
            record.notified.store(true, SeqCst);
        });
    }
}

#[test]
fn monitors_exclude_and_lose_no_wake_up() {
    explore(|| {
        let (monitor, turn) = (Arc::new(Ownership::new(FREE)), Arc::new(AtomicU32::new(1)));
        [1, 2, 3].map(|id| {
            let (own, turn) = (Contender { id, record: ThreadRecord::new(), monitor: monitor.clone() }, turn.clone());
            spawn(move || {
                own.enter();
                own.wait(true);
                while u64::from(turn.load(SeqCst)) != id {
                    own.wait(false);
                }
                yield_now();
                assert_eq!((own.monitor.owner(), turn.fetch_add(1, SeqCst).into()), (id, id));
                own.notify_all();
                own.monitor.release();
                own.enter();
                assert!(!own.monitor.is_awaited_by(id));
                own.monitor.release();
            })
        })
    });
}
