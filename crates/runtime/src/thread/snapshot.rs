//! What threads are doing at one moment: their frames, the locks that they hold, and what they wait for.

use super::safepoint::{self, World};
use super::{Status, Thread, ThreadRecord, continuation, lifecycle};
use crate::execution::backtrace::{self, Entry};
use crate::execution::frames::{Frame, Frames};
use crate::known::{self, virtual_thread};
use crate::objects::{census, monitor};
use crate::{Local, Raw};
use classfile::{Code, Opcode, access, instructions};
use std::time::Duration;

/// Why a thread is not running. The order is that of the class library's `ThreadSnapshot`.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    Parked,
    Entering,
    Waiting,
}

#[derive(Clone, Copy)]
pub struct Blocker<'s> {
    pub obstacle: Obstacle,
    pub object: Local<'s>,
    pub owner: Option<Local<'s>>,
}

pub struct Snapshot<'s> {
    pub thread: Local<'s>,
    /// The platform thread that a virtual one is mounted on.
    pub carrier: Option<Local<'s>>,
    /// As [`Status`] numbers it.
    pub status: i32,
    pub is_in_native: bool,
    pub trace: Vec<Entry>,
    pub blocker: Option<Blocker<'s>>,
    /// Each with the index in `trace` of the frame that has locked it, unless native code has.
    pub monitors: Vec<(Local<'s>, Option<usize>)>,
    /// The locks of `java.util.concurrent`, if they were asked for.
    pub synchronizers: Vec<Local<'s>>,
    /// The count and the time of blocking, and of waiting.
    pub delays: [(u64, Duration); 2],
}

/// The locals that hold the objects of the `synchronized` blocks around an instruction, the innermost first.
/// Compilers store the object just before they lock it, and cover the block with a handler that unlocks it.
fn locked_locals(code: Code, bci: usize) -> Vec<usize> {
    let unlockers = || code.handlers().filter(|handler| handler.catch_type == 0);
    let is_inside = |start: usize| {
        let own = unlockers().find(|handler| usize::from(handler.start) == start);
        own.is_some_and(|own| unlockers().any(|handler| handler.target == own.target && handler.covers(bci)))
    };
    let pairs = instructions(code.bytecode).zip(instructions(code.bytecode).skip(1));
    let blocks = pairs.filter(|((_, store), (at, enter))| {
        enter.opcode == Opcode::Monitorenter && store.stored_kind().is_some() && is_inside(at + 1)
    });
    let mut locals: Vec<_> = blocks.map(|((_, store), _)| store.index.into()).collect();
    locals.reverse();
    locals
}

pub(crate) fn locked_in(frame: Frame<'_>) -> impl Iterator<Item = Raw<'_>> {
    let locals = frame.method().code().map(|code| locked_locals(code, frame.bci().into())).unwrap_or_default();
    locals.into_iter().filter_map(move |local| frame.object(local)).chain(frame.locked())
}

/// The stopped world, with the owner of each lock that a running thread or the monitor table knows.
struct Scene<'w> {
    world: &'w World,
    locks: Vec<(u64, Raw<'w>)>,
}

impl<'w> Scene<'w> {
    fn new(world: &'w World, thread: &'w Thread) -> Self {
        let mut locks = monitor::owned(world);
        for record in world.threads() {
            let objects = record.stack_locks().iter().filter_map(|lock| thread.rooted(lock.get()));
            locks.extend(objects.map(|object| (record.head.lock_id.get(), object)));
        }
        Self { world, locks }
    }

    fn owner_of(&self, thread: &'w Thread, object: Raw) -> Option<Raw<'w>> {
        let id = self.locks.iter().find(|(_, locked)| *locked == object)?.0;
        let heads = self.world.threads().iter().map(|record| &record.head);
        let candidates = heads.flat_map(|head| [head.current_thread.get(), head.carrier_thread.get()]);
        candidates.filter_map(|bits| thread.rooted(bits)).find(|candidate| candidate.get(known::thread::ID) == id)
    }

    /// `record` is the system thread that runs the thread's code, if any does.
    fn blocker<'s>(
        &self,
        thread: &Thread<'s>,
        object: Raw,
        record: Option<&ThreadRecord>,
        status: i32,
    ) -> Option<Blocker<'s>> {
        let is = |choices: &[Status]| choices.iter().any(|&choice| choice as i32 == status);
        if is(&[Status::Parked, Status::TimedParked]) {
            let blocker = object.reference(known::thread::PARK_BLOCKER)?;
            let is_ownable = known::synchronizer::CLASS.includes(blocker.class());
            let owner = is_ownable.then(|| blocker.reference(known::synchronizer::OWNER)).flatten();
            return Some(Blocker {
                obstacle: Obstacle::Parked,
                object: thread.local(blocker),
                owner: thread.keep(owner),
            });
        }
        let awaited = match record {
            _ if !is(&[Status::Blocked, Status::Waiting, Status::TimedWaiting]) => None,
            Some(record) => record.blocked_on.get()?.object(thread),
            None => monitor::awaited_by(self.world, object.get(known::thread::ID)),
        }?;
        let obstacle = if is(&[Status::Blocked]) { Obstacle::Entering } else { Obstacle::Waiting };
        Some(Blocker { obstacle, object: thread.local(awaited), owner: thread.keep(self.owner_of(thread, awaited)) })
    }

    fn snapshot<'s>(&self, thread: &Thread<'s>, object: Raw, depth: usize) -> Option<Snapshot<'s>> {
        let id = object.get(known::thread::ID);
        let mut owned: Vec<_> = self.locks.iter().filter(|(owner, _)| *owner == id).map(|&(_, lock)| lock).collect();
        let (carrier, frames) = if virtual_thread::CLASS.is(object.class()) {
            let is_mounted = |record: &ThreadRecord| Frames::of(record).any(backtrace::is_carrier_frame);
            let carrier = object.reference(virtual_thread::CARRIER);
            let carrier = carrier.filter(|&carrier| lifecycle::running_record(carrier).is_some_and(is_mounted));
            let saved = object.reference(virtual_thread::CONTINUATION).and_then(continuation::refresh);
            owned.extend(saved.into_iter().flat_map(|(_, locks)| locks));
            (carrier, backtrace::frames_of_thread(self.world, object).unwrap_or_default())
        } else {
            (None, backtrace::frames_of_thread(self.world, object)?)
        };
        let record = lifecycle::running_record(carrier.unwrap_or(object));
        let is_carrying = carrier.is_none() && frames.first().is_some_and(|&frame| backtrace::is_carrier_frame(frame));
        let status = match carrier.unwrap_or(object).reference(known::thread::HOLDER) {
            Some(_) if is_carrying => Status::Waiting as i32,
            Some(holder) => holder.get(known::thread_holder::STATUS),
            None => super::virtual_threads::unmounted_status(object)? as i32,
        };
        let blocker = match record.and_then(|record| thread.keep(thread.rooted(record.head.current_thread.get()))) {
            Some(mounted) if is_carrying => {
                Some(Blocker { obstacle: Obstacle::Waiting, object: mounted, owner: Some(mounted) })
            }
            _ => self.blocker(thread, object, record, status),
        };
        let is_in_native = status == Status::Runnable as i32
            && record.is_some_and(|record| record != thread.record())
            && frames.first().is_some_and(|frame| frame.method().has(access::NATIVE));

        let (mut trace, mut monitors, mut unplaced) = (Vec::new(), Vec::new(), owned.clone());
        for frame in frames.into_iter().filter(|frame| !backtrace::is_hidden(frame.method())) {
            let is_shown = trace.len() < depth;
            for lock in (!owned.is_empty()).then(|| locked_in(frame)).into_iter().flatten() {
                unplaced.retain(|&other| other != lock);
                monitors.extend((is_shown && owned.contains(&lock)).then(|| (thread.local(lock), Some(trace.len()))));
            }
            if is_shown {
                trace.push(Entry::new(frame.method(), frame.bci()));
                // The handle keeps the class loaded.
                thread.mirror(frame.method().class());
            }
        }
        unplaced.dedup();
        monitors.extend(unplaced.into_iter().map(|lock| (thread.local(lock), None)));
        Some(Snapshot {
            thread: thread.local(object),
            carrier: thread.keep(carrier),
            status,
            is_in_native,
            trace,
            blocker,
            monitors,
            synchronizers: Vec::new(),
            delays: record.map(|record| record.delays.each_ref().map(|it| (it.count(), it.time()))).unwrap_or_default(),
        })
    }
}

/// Describes each thread that is alive, with at most `depth` frames. Finding synchronizers searches the whole heap.
pub fn take<'s>(
    thread: &mut Thread<'s>,
    objects: &[Option<Local>],
    depth: usize,
    with_synchronizers: bool,
) -> Vec<Option<Snapshot<'s>>> {
    objects.iter().flatten().for_each(|&object| _ = thread.record_of(object));
    let world = safepoint::stop(thread);
    let scene = Scene::new(&world, thread);
    let mut snapshots: Vec<_> =
        objects.iter().map(|&object| scene.snapshot(thread, thread.raw(object)?, depth)).collect();
    if with_synchronizers {
        census::for_each_reachable(&world, |object| {
            if known::synchronizer::CLASS.includes(object.class())
                && let Some(owner) = object.reference(known::synchronizer::OWNER)
            {
                let owners = snapshots.iter_mut().flatten().filter(|snapshot| snapshot.thread.raw(thread) == owner);
                owners.for_each(|snapshot| snapshot.synchronizers.push(thread.local(object)));
            }
        });
    }
    snapshots
}

/// Describes every platform thread.
pub fn take_all<'s>(thread: &mut Thread<'s>, depth: usize, with_synchronizers: bool) -> Vec<Snapshot<'s>> {
    let objects: Vec<_> = thread.all_threads().into_iter().map(Some).collect();
    take(thread, &objects, depth, with_synchronizers).into_iter().flatten().collect()
}

/// The groups of threads in which each waits for a lock that the next one holds.
pub fn deadlocks<'a, 's>(
    thread: &Thread,
    snapshots: &'a [Snapshot<'s>],
    monitors_only: bool,
) -> Vec<Vec<&'a Snapshot<'s>>> {
    let next = |&index: &usize| {
        let blocker = snapshots[index].blocker?;
        let counts = blocker.obstacle == Obstacle::Entering || blocker.obstacle == Obstacle::Parked && !monitors_only;
        let owner = thread.raw(blocker.owner).filter(|_| counts)?;
        snapshots.iter().position(|other| other.thread.raw(thread) == owner)
    };
    let mut is_seen = vec![false; snapshots.len()];
    let cycle_from = |start| {
        let unseen =
            std::iter::successors(Some(start), next).take_while(|&index| !std::mem::replace(&mut is_seen[index], true));
        let path: Vec<_> = unseen.collect();
        let closing = next(path.last()?)?;
        let cycle = &path[path.iter().position(|&index| index == closing)?..];
        Some(cycle.iter().map(|&index| &snapshots[index]).collect())
    };
    (0..snapshots.len()).filter_map(cycle_from).collect()
}
