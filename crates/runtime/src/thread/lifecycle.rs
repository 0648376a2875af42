//! Starts, attaches and ends threads.

use super::safepoint::{lock_threads, lock_threads_unattached};
use super::{STACK_RESERVE, Status, Thread, ThreadRecord, doorway};
use crate::execution::debugging::News;
use crate::locks::{Mutex, Rank};
use crate::objects::raw::store;
use crate::{Local, Raw, Result, Value, dialect, errors, globals, known, vm};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const DEFAULT_STACK_SIZE: usize = 1 << 20;
const SMALLEST_STACK_SIZE: usize = 64 << 10;
const NORMAL_PRIORITY: i32 = 5;
/// In place of a record's address: the thread counts as alive, but has not been given a system thread yet.
const DEFERRED: usize = 1;

/// How many threads keep the VM from ending.
static USER_THREADS: (Mutex<usize>, parking_lot::Condvar) = (Mutex::new(Rank::Leaf, 0), parking_lot::Condvar::new());
pub static STARTED_THREADS: AtomicU64 = AtomicU64::new(0);
pub static MOST_THREADS: AtomicU64 = AtomicU64::new(0);
/// The bytes that the threads which have ended have allocated.
pub static ALLOCATED_BY_ENDED: AtomicU64 = AtomicU64::new(0);

fn enlist(threads: &mut Vec<&'static ThreadRecord>, record: &'static ThreadRecord, is_daemon: bool) {
    record.is_daemon.set(is_daemon);
    *USER_THREADS.0.lock() += usize::from(!is_daemon);
    threads.push(record);
    STARTED_THREADS.fetch_add(1, Relaxed);
    MOST_THREADS.fetch_max(threads.len() as u64, Relaxed);
}

/// The thread is parked for good.
fn delist(record: &'static ThreadRecord) {
    let mut threads = lock_threads_unattached();
    threads.retain(|other| *other != record);
    record.retire_buffer();
    ALLOCATED_BY_ENDED.fetch_add(record.allocated.load(Relaxed), Relaxed);
    drop(threads);
    *USER_THREADS.0.lock() -= usize::from(!record.is_daemon.get());
    USER_THREADS.1.notify_all();
    record.recycle();
}

/// Ties a record to its `java.lang.Thread`.
fn bind(record: &ThreadRecord, object: Raw) {
    record.head.carrier_thread.set(object.bits());
    record.head.current_thread.set(object.bits());
    record.head.lock_id.set(object.get(known::thread::ID));
    object.set(known::thread::RECORD, record.address());
    Status::Runnable.give_to(object);
}

/// Where `Thread` has no holder class, the VM's field leads back to the thread, so that all code can go through it.
pub fn complete_holder(object: Raw) {
    if dialect().is_thread_its_holder {
        object.set_reference(known::thread::HOLDER, Some(object));
    }
}

/// Gives the calling thread a record. It is parked, and has no object yet.
pub fn attach(is_daemon: bool) -> std::io::Result<&'static ThreadRecord> {
    let record = ThreadRecord::create()?;
    record.adopt();
    sys::signal::unblock(&[libc::SIGSEGV, libc::SIGBUS]);
    enlist(&mut lock_threads_unattached(), record, is_daemon);
    Ok(record)
}

/// Ends the calling thread as Java sees it, and gives up its record.
///
/// # Safety
/// The record is the calling thread's, which is parked and has no Java frames.
pub unsafe fn detach(record: &'static ThreadRecord) {
    // SAFETY: as the caller promises.
    unsafe { doorway::enter_unscoped(record, Thread::finish) };
    delist(record);
}

/// Waits until no other thread keeps the VM from ending.
pub fn await_user_threads(thread: &mut Thread) {
    let own = usize::from(!thread.is_daemon.get());
    thread.blocking(|| USER_THREADS.0.lock().wait_while(&USER_THREADS.1, |count| *count > own));
}

impl<'s> Thread<'s> {
    /// Makes an existing `java.lang.Thread` this thread's own.
    pub fn embody(&self, object: Raw) {
        bind(self, object);
    }

    /// Creates the `java.lang.Thread` of a thread that has attached. Without a group, it joins the main one.
    pub fn create_object(&mut self, name: Option<&[u8]>, group: Option<Local>) -> Result<Local<'s>> {
        let object = self.new_known(known::thread::CLASS)?;
        // The constructor asks for the current thread.
        self.head.carrier_thread.set(object.raw(self).bits());
        self.head.current_thread.set(object.raw(self).bits());
        object.raw(self).set(known::thread::RECORD, self.address());
        if dialect().is_thread_its_holder {
            // The constructor also inherits the current thread's priority.
            object.raw(self).set(known::thread_holder::PRIORITY, NORMAL_PRIORITY);
        }
        let group = self.keep(self.raw(group).or(self.read_cell(globals().main_group.target())));
        match name.map(|name| self.new_string(name)).transpose()? {
            Some(name) => {
                self.construct(object, "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", &[group.into(), name.into()])
            }
            None => {
                self.construct(object, "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V", &[group.into(), Value::NULL])
            }
        }?;
        complete_holder(object.raw(self));
        if let Some(holder) = object.raw(self).reference(known::thread::HOLDER) {
            holder.set(known::thread_holder::DAEMON, self.is_daemon.get().into());
            holder.set(known::thread_holder::PRIORITY, NORMAL_PRIORITY);
        }
        self.embody(object.raw(self));
        // The class library adds the main thread itself.
        if let Some(group) = group.filter(|_| dialect().groups_list_threads && globals().main_thread.get().is_some()) {
            self.call_static(
                known::thread_group::CLASS.loaded(),
                "add",
                "(Ljava/lang/Thread;)V",
                &[group.into(), object.into()],
            )?;
        }
        self.tell(News::Started);
        Ok(object)
    }

    /// `Thread.start0`.
    pub fn start(&mut self, object: Local) -> Result<()> {
        complete_holder(object.raw(self));
        // The threads of the boot only serve the collector, so most programs never need them.
        let is_booting = !globals().has_booted.load(Relaxed) || vm().observer.is_some();
        match globals().deferred_threads.iter().find(|link| link.get().is_none()).filter(|_| is_booting) {
            Some(link) => {
                let object = object.raw(self);
                vm().observer.inspect(|observer| observer.starting(object));
                link.set(Some(globals().permanent.target().hold(Some(object))));
                object.set(known::thread::RECORD, DEFERRED);
                Status::Runnable.give_to(object);
                Ok(())
            }
            None => self.spawn(object).map_err(|_| {
                let reason = "possibly out of memory or process/resource limits reached";
                self.throw(errors::OUT_OF_MEMORY, format!("unable to create native thread: {reason}"))
            }),
        }
    }

    fn spawn(&mut self, object: Local) -> std::io::Result<()> {
        let holder = object.raw(self).reference(known::thread::HOLDER).expect("a platform thread has a holder");
        let is_daemon = holder.get(known::thread_holder::DAEMON) != 0;
        let asked = u64::try_from(holder.get(known::thread_holder::STACK_SIZE)).ok().filter(|&size| size > 0);
        let size =
            asked.or(vm().options.stack_size.filter(|&size| size > 0)).map_or(DEFAULT_STACK_SIZE, |size| size as usize);
        let record = ThreadRecord::create()?;
        // With the list locked, the new thread can neither end nor collect before it is complete.
        let mut threads = lock_threads(self);
        let body = move || {
            drop(lock_threads_unattached());
            record.adopt();
            // SAFETY: the record is this thread's, which is parked and has no Java frames.
            unsafe {
                doorway::enter_unscoped(record, Thread::run);
                detach(record);
            }
        };
        match sys::thread::spawn(size.max(SMALLEST_STACK_SIZE).saturating_add(STACK_RESERVE), Box::new(body)) {
            Ok(()) => {
                bind(record, object.raw(self));
                enlist(&mut threads, record, is_daemon);
                Ok(())
            }
            Err(error) => {
                record.recycle();
                Err(error)
            }
        }
    }

    fn run(&mut self) {
        sys::thread::set_name(&self.name());
        self.tell(News::Started);
        if let Some(object) = self.keep(self.carrier()) {
            // An exception stays pending for `finish`.
            _ = self.call_method(object, "run", "()V", &[]);
        }
    }

    fn finish(&mut self) {
        let Some(object) = self.keep(self.carrier()) else { return };
        if let Some(uncaught) = self.take_exception() {
            _ = self.call_method(object, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V", &[uncaught.into()]);
        }
        if let Some(again) = self.take_exception() {
            let (class, name) = (again.class(self), self.name());
            eprintln!("\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
        }
        if object.raw(self).reference(known::thread::HOLDER).is_some() {
            _ = self.call_static(known::thread::CLASS.loaded(), "exit", "()V", &[object.into()]);
            self.take_exception();
        }
        self.tell(News::Ending);
        crate::objects::monitor::release_all(self);
        self.synchronized(object, |thread| {
            Status::Terminated.give_to(object.raw(thread));
            object.raw(thread).set(known::thread::RECORD, 0);
            thread.try_notify(object.raw(thread), true);
        });
    }

    /// Gives system threads to the threads that the boot has started.
    pub fn start_deferred(&mut self) {
        for link in &globals().deferred_threads {
            let cell = link.get().filter(|_| vm().observer.is_none());
            if let Some(cell) = cell.filter(|cell| cell.load(Relaxed) != 0) {
                self.scope(|thread| {
                    let object = thread.keep(thread.rooted(cell.swap(0, Relaxed)));
                    if object.is_some_and(|object| thread.spawn(object).is_err()) {
                        store(cell, thread.raw(object));
                    }
                });
            }
        }
    }

    /// The record of a platform thread that is alive. It may be reused once the thread has ended.
    pub fn record_of(&mut self, object: Local) -> Option<&'static ThreadRecord> {
        if object.raw(self).get(known::thread::RECORD) == DEFERRED {
            self.start_deferred();
        }
        running_record(object.raw(self))
    }

    /// The objects of all platform threads that are alive.
    pub fn all_threads(&mut self) -> Vec<Local<'s>> {
        self.start_deferred();
        let threads = lock_threads(self);
        let objects = threads.iter().filter_map(|other| self.rooted(other.head.carrier_thread.get()));
        let is_complete =
            |object: &Raw| running_record(*object).is_some() && object.reference(known::thread::HOLDER).is_some();
        objects.filter(is_complete).map(|object| self.local(object)).collect()
    }
}

/// As [`Thread::record_of`], but `None` for a thread that is still deferred.
pub fn running_record(object: Raw) -> Option<&'static ThreadRecord> {
    // SAFETY: records are never freed.
    unsafe { ThreadRecord::at(object.get(known::thread::RECORD) & !DEFERRED) }
}

/// Whether the calling thread is inside any Java method.
pub fn has_java_frames(record: &ThreadRecord) -> bool {
    record.head.anchor_frame.get() != 0
}
