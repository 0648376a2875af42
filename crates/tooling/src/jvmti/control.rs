//! Suspends threads, diverts them, and keeps the flags of their stops in step with what agents want.
//!
//! Whoever changes a request sets every flag of every thread. At its next stop each thread works out its own again.
//! A suspended thread stands still at a stop, after a callback or before a monitor. One that is blocked or in
//! native code counts as suspended at once, and gets no further than that.

use super::calls::{Call, List, Object, Out};
use super::environments;
use super::errors::*;
use super::events::Event;
use super::threads::Target;
use parking_lot::Condvar;
use runtime::execution::debugging::{self, Diversion};
use runtime::locks::{Mutex, Rank};
use runtime::objects::global::Global;
use runtime::thread::doorway::Handle;
use runtime::thread::{ThreadRecord, safepoint};
use runtime::{Raw, Thread, Value, known};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

/// A Java thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Who {
    pub id: u64,
    pub is_virtual: bool,
}

/// What a thread will do at its next stop.
pub enum Order {
    Throw(Global),
    /// These two apply to the newest frame when the stack is as high as the number says.
    Return(usize, u64, Option<Global>),
    Pop(usize),
}

struct Control {
    /// Whether virtual threads are suspended unless they are exceptions. Platform threads are not.
    holds_virtual: bool,
    exceptions: BTreeSet<Who>,
    orders: BTreeMap<u64, Order>,
}

static CONTROL: Mutex<Control> =
    Mutex::new(Rank::Agents, Control { holds_virtual: false, exceptions: BTreeSet::new(), orders: BTreeMap::new() });
static RESUMED: Condvar = Condvar::new();
/// Counts the changes to requests.
static EDITION: AtomicU64 = AtomicU64::new(1);

thread_local! {
    /// The edition that this thread's flags are for, or 0.
    static FLAGGED_EDITION: Cell<u64> = const { Cell::new(0) };
    /// The virtual thread that this one carries.
    static MOUNTED: Cell<Option<Who>> = const { Cell::new(None) };
}

impl Who {
    pub fn of(thread: Raw) -> Self {
        Self { id: thread.get(known::thread::ID), is_virtual: known::virtual_thread::CLASS.is(thread.class()) }
    }

    /// The record is the calling thread's, which may be parked.
    pub fn current(record: &ThreadRecord) -> Self {
        MOUNTED.get().unwrap_or(Self { id: record.head.lock_id.get(), is_virtual: false })
    }
}

impl Control {
    fn holds(&self, who: Who) -> bool {
        (who.is_virtual && self.holds_virtual) != self.exceptions.contains(&who)
    }

    /// Says whether that was a change.
    fn set(&mut self, who: Who, is_held: bool) -> bool {
        let is_change = self.holds(who) != is_held;
        if is_change && !self.exceptions.remove(&who) {
            self.exceptions.insert(who);
        }
        is_change
    }
}

pub fn is_suspended(who: Who) -> bool {
    debugging::has_stops() && CONTROL.lock().holds(who)
}

/// Whether the calling thread is suspended. One that is running is inside a collection, which must go on.
pub fn holds_native_code() -> bool {
    let parked = runtime::thread::current().filter(|record| record.head.state.load(Relaxed) == abi::PARKED);
    parked.is_some_and(|record| is_suspended(Who::current(record)))
}

pub fn await_resumption_parked() {
    if let Some(who) = runtime::thread::current().map(Who::current) {
        CONTROL.lock().wait_while(&RESUMED, |control| control.holds(who));
    }
}

pub fn await_resumption(thread: &mut Thread) {
    while is_suspended(Who::current(thread)) {
        thread.blocking(await_resumption_parked);
    }
}

fn set_all_flags(record: &ThreadRecord) {
    record.stop_flags().iter().for_each(|flag| flag.store(1, Relaxed));
}

/// Makes every thread look at the requests again before its next instruction.
pub fn call_attention(thread: &mut Thread) {
    if debugging::has_stops() {
        EDITION.fetch_add(1, SeqCst);
        safepoint::lock_threads(thread).iter().for_each(|record| set_all_flags(record));
    }
}

/// The calling thread has started, or now stands for another Java thread.
pub fn note_identity(thread: &Thread) {
    MOUNTED.set(thread.object().map(Who::of).filter(|who| who.is_virtual));
    FLAGGED_EDITION.set(0);
    set_all_flags(thread);
}

pub fn forget(who: Who) {
    let mut control = CONTROL.lock();
    control.exceptions.remove(&who);
    control.orders.remove(&who.id);
}

/// The flags that a thread needs, unless it needs all.
fn wanted_flags(who: Who) -> Option<Vec<u16>> {
    let control = CONTROL.lock();
    let mut flags = (!control.holds(who) && !control.orders.contains_key(&who.id)).then(Vec::new)?;
    drop(control);
    for environment in environments() {
        let requests = environment.requests.lock();
        let wants = |event: Event| requests.events_of(who.id) & event.bit() != 0;
        (!wants(Event::Step)).then_some(())?;
        flags.extend(wants(Event::MethodEntry).then_some(abi::ENTRY_FLAG));
        flags.extend(wants(Event::MethodExit).then_some(abi::EXIT_FLAG));
        flags.extend(requests.watches.flags());
        let pops = requests.threads.get(&who.id).into_iter().flat_map(|thread| &thread.frame_pops);
        flags.extend(pops.flat_map(|pop| &pop.flags));
    }
    Some(flags)
}

pub fn update_flags(thread: &Thread) {
    // The second look finds a request whose flags this has just cleared.
    while let edition = EDITION.load(SeqCst)
        && FLAGGED_EDITION.replace(edition) != edition
    {
        let (flags, wanted) = (thread.stop_flags(), wanted_flags(Who::current(thread)));
        flags.iter().for_each(|flag| flag.store(wanted.is_none().into(), Relaxed));
        wanted.into_iter().flatten().for_each(|index| flags[usize::from(index)].store(1, Relaxed));
        fence(SeqCst);
    }
}

/// The calling thread needs fewer flags than it has.
pub fn relax_flags() {
    FLAGGED_EDITION.set(0);
}

pub fn give_order(call: &mut Call, who: Who, order: Order) {
    CONTROL.lock().orders.insert(who.id, order);
    call_attention(call);
}

/// Waits while the thread is suspended, and then follows its order. `height` counts its frames.
pub fn pause<'s>(thread: &mut Thread<'s>, height: impl Fn(&Thread) -> usize) -> Result<(), Diversion<'s>> {
    await_resumption(thread);
    let (id, orders) = (Who::current(thread).id, &mut CONTROL.lock().orders);
    let lead = match orders.get(&id) {
        None => return Ok(()),
        Some(Order::Throw(_)) => std::cmp::Ordering::Equal,
        Some(Order::Return(wanted, ..) | Order::Pop(wanted)) => height(thread).cmp(wanted),
    };
    // A debugger may call methods first.
    let order = lead.is_le().then(|| orders.remove(&id)).flatten().inspect(|_| relax_flags());
    let local = |object: Global| thread.local(object.raw(thread));
    match order.filter(|_| lead.is_eq()) {
        None => Ok(()),
        Some(Order::Throw(exception)) => Err(Diversion::Throw(local(exception))),
        Some(Order::Return(_, bits, object)) => {
            Err(Diversion::Return(object.map_or(Value::Bits(bits), |object| local(object).into())))
        }
        Some(Order::Pop(_)) => Err(Diversion::Pop),
    }
}

/// Returns when no suspended thread runs any more, and this one is not suspended.
fn take_effect(call: &mut Call) {
    RESUMED.notify_all();
    call_attention(call);
    loop {
        let threads = safepoint::lock_threads(call);
        let others = threads.iter().filter(|&&other| other != call.record());
        let running = others.filter(|other| other.head.state.load(SeqCst) != abi::PARKED);
        if !running.filter_map(|other| call.read_root(&other.head.current_thread)).map(Who::of).any(is_suspended) {
            break;
        }
        drop(threads);
        call.blocking(|| std::thread::sleep(std::time::Duration::from_micros(50)));
    }
    await_resumption(call);
}

fn switch(call: &Call, target: Target, is_held: bool) -> Outcome {
    let who = target.alive(call)?.who;
    require(CONTROL.lock().set(who, is_held), if is_held { THREAD_SUSPENDED } else { THREAD_NOT_SUSPENDED })
}

pub fn suspend(call: &mut Call, target: Target) -> Outcome {
    switch(call, target, true).map(|()| take_effect(call))
}

pub fn resume(call: &mut Call, target: Target) -> Outcome {
    switch(call, target, false).map(|()| take_effect(call))
}

pub fn switch_list<const IS_HELD: bool>(
    call: &mut Call,
    count: i32,
    list: List<Handle>,
    results: Out<Error>,
) -> Outcome {
    let targets = list.read(call, count)?.into_iter();
    results.give_all(targets.map(|target| status(target.and_then(|target| switch(call, target, IS_HELD)))))?;
    take_effect(call);
    Ok(())
}

/// Suspends or resumes all virtual threads but those in the list.
pub fn switch_virtual<const IS_HELD: bool>(call: &mut Call, count: i32, list: List<Handle>) -> Outcome {
    let spared = list.read::<Target>(call, count)?.into_iter().collect::<Outcome<Vec<_>>>()?;
    require(spared.iter().all(|target| target.who.is_virtual), INVALID_THREAD)?;
    let mut control = CONTROL.lock();
    let spared: Vec<_> = spared.iter().map(|target| (target.who, control.holds(target.who))).collect();
    control.holds_virtual = IS_HELD;
    control.exceptions.retain(|who| !who.is_virtual);
    spared.into_iter().for_each(|(who, is_held)| _ = control.set(who, is_held));
    drop(control);
    take_effect(call);
    Ok(())
}

pub fn stop(call: &mut Call, target: Target, exception: Object) -> Outcome {
    require(known::throwable::CLASS.includes(exception.class(call)), INVALID_OBJECT)?;
    if target.alive(call)?.who.is_virtual && !target.is_current(call) {
        require(is_suspended(target.who), THREAD_NOT_SUSPENDED)?;
        target.record(call).ok_or(OPAQUE_FRAME)?;
    }
    give_order(call, target.who, Order::Throw(Global::new(exception.raw(call))));
    // That ends a sleep or a wait.
    if target.who.is_virtual { Ok(()) } else { super::threads::interrupt(call, target) }
}
