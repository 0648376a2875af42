//! The functions about threads and their groups.

use super::calls::*;
use super::control::{self, Who};
use super::errors::*;
use natives::NamedFields;
use runtime::execution::debugging::News;
use runtime::known::{self, thread_holder, virtual_thread};
use runtime::objects::global::Global;
use runtime::thread::doorway::{Handle, enter_unscoped};
use runtime::thread::{Status, ThreadRecord, lifecycle, virtual_threads};
use runtime::{Raw, Thread, globals};
use std::sync::atomic::Ordering::SeqCst;

const ALIVE: i32 = 1;
const SUSPENDED: i32 = 0x10_0000;
const INTERRUPTED: i32 = 0x20_0000;
const IN_NATIVE: i32 = 0x40_0000;
const NORMAL_PRIORITY: i32 = 5;
const AGENT_STACK_SIZE: usize = 2 << 20;

/// A thread that an agent has named. Null names the current one.
#[derive(Clone, Copy)]
pub struct Target {
    pub object: Object,
    pub who: Who,
}

impl Argument<Call> for Target {
    unsafe fn read(call: &Call, word: usize, _: u64) -> Outcome<Self> {
        // SAFETY: as the caller promises.
        let object = if word == 0 { call.keep(call.object()) } else { unsafe { call.import(word) } };
        let object = object.filter(|object| known::thread::CLASS.includes(object.class(call))).ok_or(INVALID_THREAD)?;
        lifecycle::complete_holder(object.raw(call));
        Ok(Self { object, who: Who::of(object.raw(call)) })
    }
}

impl Target {
    pub fn is_current(self, thread: &Thread) -> bool {
        thread.object() == Some(self.object.raw(thread))
    }

    pub fn alive(self, thread: &Thread) -> Outcome<Self> {
        require(self.status(thread) & ALIVE != 0, THREAD_NOT_ALIVE).map(|()| self)
    }

    /// The platform thread that runs this one, if any does.
    fn runner<'t>(self, thread: &'t Thread) -> Option<Raw<'t>> {
        let object = self.object.raw(thread);
        if self.who.is_virtual { object.reference(virtual_thread::CARRIER) } else { Some(object) }
    }

    pub fn record(self, thread: &Thread) -> Option<&'static ThreadRecord> {
        self.runner(thread).and_then(lifecycle::running_record)
    }

    /// The class library numbers a status as JVMTI does.
    fn status(self, thread: &Thread) -> i32 {
        let object = self.object.raw(thread);
        let is_carrying = || {
            !self.who.is_virtual
                && self.record(thread).is_some_and(|it| thread.read_root(&it.head.current_thread) != Some(object))
        };
        match self.runner(thread).and_then(|runner| runner.reference(known::thread::HOLDER)) {
            Some(_) if is_carrying() => Status::Waiting as i32,
            Some(holder) => holder.get(thread_holder::STATUS),
            None if !self.who.is_virtual || object.get(virtual_thread::STATE) == 0 => 0,
            None => virtual_threads::unmounted_status(object).unwrap_or(Status::Terminated) as i32,
        }
    }
}

pub fn state(call: &mut Call, target: Target, result: Out<i32>) -> Outcome {
    let (status, is_suspended) = (target.status(call), control::is_suspended(target.who));
    let is_parked = target.record(call).is_some_and(|record| record.head.state.load(SeqCst) == abi::PARKED);
    let details = [
        (SUSPENDED, is_suspended),
        (INTERRUPTED, target.object.raw(call).get(known::thread::INTERRUPTED) != 0),
        (IN_NATIVE, status == Status::Runnable as i32 && is_parked && !is_suspended),
    ];
    result.give(details.iter().filter(|(_, holds)| *holds && status & ALIVE != 0).fold(status, |all, it| all | it.0))
}

pub fn current(call: &mut Call, result: Out<Handle>) -> Outcome {
    result.give(call.export(call.object()))
}

pub fn give_objects(call: &Call, count: Out<i32>, result: Out<*mut Handle>, objects: &[Object]) -> Outcome {
    give_list(count, result, &objects.iter().map(|object| call.export(Some(object.raw(call)))).collect::<Vec<_>>())
}

pub fn all(call: &mut Call, count: Out<i32>, result: Out<*mut Handle>) -> Outcome {
    let threads = call.all_threads();
    give_objects(call, count, result, &threads)
}

/// A `jvmtiThreadInfo`.
#[repr(C)]
pub struct Info {
    name: Text,
    priority: i32,
    is_daemon: bool,
    group: Handle,
    loader: Handle,
}

fn name_of(object: Raw) -> Outcome<Text> {
    hand_over_text(object.object_in("name").map(Raw::to_mutf8).as_deref())
}

fn group_of(thread: Raw) -> Option<Raw> {
    thread.reference(known::thread::HOLDER)?.object_in("group")
}

pub fn info(call: &mut Call, target: Target, result: Out<Info>) -> Outcome {
    let group = match target.who.is_virtual {
        _ if target.status(call) == Status::Terminated as i32 => None,
        true => {
            let found =
                call.call_static(known::thread::CLASS.loaded(), "virtualThreadGroup", "()Ljava/lang/ThreadGroup;", &[]);
            found.map_err(|_| INTERNAL)?.object()
        }
        false => call.keep(group_of(target.object.raw(call))),
    };
    let object = target.object.raw(call);
    let holder = object.reference(known::thread::HOLDER);
    result.give(Info {
        name: hand_over_text(Some(&object.reference(known::thread::NAME).map(Raw::to_mutf8).unwrap_or_default()))?,
        priority: holder.map_or(NORMAL_PRIORITY, |holder| holder.get(thread_holder::PRIORITY)),
        is_daemon: holder.is_none_or(|holder| holder.get(thread_holder::DAEMON) != 0),
        group: call.export(call.raw(group)),
        loader: call.export(object.object_in("contextClassLoader")),
    })
}

pub fn interrupt(call: &mut Call, target: Target) -> Outcome {
    if target.alive(call)?.who.is_virtual {
        return call.call_method(target.object, "interrupt", "()V", &[]).map(drop).map_err(|_| INTERNAL);
    }
    target.object.raw(call).set(known::thread::INTERRUPTED, 1);
    call.record_of(target.object).inspect(|record| record.interrupt());
    Ok(())
}

pub fn run_agent(call: &mut Call, target: Target, function: usize, argument: usize, priority: i32) -> Outcome {
    require(function != 0, NULL_POINTER)?;
    require((1..=10).contains(&priority), INVALID_PRIORITY)?;
    let holder = target.object.raw(call).reference(known::thread::HOLDER).ok_or(UNSUPPORTED_OPERATION)?;
    require(target.status(call) == 0, INVALID_THREAD)?;
    holder.set(thread_holder::PRIORITY, priority);
    holder.set(thread_holder::DAEMON, 1);
    // SAFETY: JVMTI gives the function this signature.
    let function = unsafe { std::mem::transmute::<usize, extern "C" fn(usize, usize, usize)>(function) };
    let (object, environment) = (Global::new(target.object.raw(call)), call.environment.address());
    let (started, awaited) = std::sync::mpsc::channel();
    let body = move || {
        let Ok(record) = lifecycle::attach(true) else { return };
        // SAFETY: the record is this thread's, which is parked and has no Java frames.
        unsafe {
            enter_unscoped(record, |thread| {
                thread.embody(object.raw(thread));
                drop(object);
                sys::thread::set_name(&thread.name());
                _ = started.send(());
                thread.tell(News::Started);
            });
            function(environment, record.env(), argument);
            lifecycle::detach(record);
        }
    };
    sys::thread::spawn(AGENT_STACK_SIZE, Box::new(body)).map_err(|_| OUT_OF_MEMORY)?;
    call.blocking(|| awaited.recv()).map_err(|_| OUT_OF_MEMORY)
}

/// The current thread's storage can be reached in any phase.
fn storage_owner(agent: &Agent, thread: Handle) -> Outcome<u64> {
    let mut id = Who::current(runtime::thread::current().ok_or(UNATTACHED_THREAD)?).id;
    if thread != 0 {
        // SAFETY: the agent has passed a handle.
        Call::enter(agent.0, |call| unsafe { Target::read(call, thread, 0) }?.alive(call).map(|it| id = it.who.id))?;
    }
    Ok(id)
}

pub fn storage(agent: &mut Agent, thread: Handle, result: Out<usize>) -> Outcome {
    result.give(agent.for_thread(storage_owner(agent, thread)?, |requests| requests.storage))
}

pub fn set_storage(agent: &mut Agent, thread: Handle, value: usize) -> Outcome {
    storage_owner(agent, thread).map(|id| agent.for_thread(id, |requests| requests.storage = value))
}

pub fn top_groups(call: &mut Call, count: Out<i32>, result: Out<*mut Handle>) -> Outcome {
    give_list(count, result, &[call.export(call.read_cell(globals().system_group.target()))])
}

fn checked_group(thread: &Thread, group: Option<Object>) -> Outcome<Object> {
    group.filter(|group| known::thread_group::CLASS.includes(group.class(thread))).ok_or(INVALID_THREAD_GROUP)
}

/// A `jvmtiThreadGroupInfo`.
#[repr(C)]
pub struct GroupInfo {
    parent: Handle,
    name: Text,
    max_priority: i32,
    is_daemon: bool,
}

pub fn group_info(call: &mut Call, group: Option<Object>, result: Out<GroupInfo>) -> Outcome {
    let group = checked_group(call, group)?.raw(call);
    result.give(GroupInfo {
        parent: call.export(group.object_in("parent")),
        name: name_of(group)?,
        max_priority: group.bits_of("maxPriority") as i32,
        is_daemon: group.bits_of("daemon") != 0,
    })
}

pub fn group_children(
    call: &mut Call,
    group: Option<Object>,
    thread_count: Out<i32>,
    threads: Out<*mut Handle>,
    group_count: Out<i32>,
    groups: Out<*mut Handle>,
) -> Outcome {
    let (group, mut members) = (checked_group(call, group)?, call.all_threads());
    let group = group.raw(call);
    members.retain(|member| group_of(member.raw(call)) == Some(group));
    // The group's own method would wait for its lock, which a suspended thread may hold.
    let lists = |name: &str| {
        known::thread_group::CLASS.loaded().field_named(name.as_bytes()).and_then(|_| group.object_in(name))
    };
    let listed = |name| lists(name).into_iter().flat_map(Raw::references).flatten();
    let children =
        listed("groups").chain(listed("weaks").filter_map(|weak| weak.reference(known::reference::REFERENT)));
    let children: Vec<_> = children.map(|child| call.local(child)).collect();
    give_objects(call, thread_count, threads, &members).and(give_objects(call, group_count, groups, &children))
}
