//! The part of JVMTI that Java agents and the JDK's debugging agent need. Every other function answers that it is not
//! available.

mod calls;
mod capabilities;
pub mod class_bytes;
mod classes;
mod control;
mod debugger;
mod errors;
pub(crate) mod events;
mod frames;
mod heap_walk;
mod members;
mod monitors;
mod raw_monitors;
mod system;
mod table;
mod tags;
mod threads;
mod watches;

use runtime::locks::{Mutex, Rank};
use runtime::vm;
use std::collections::HashMap;
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

const INTERFACE: i32 = 0x3000_0000;
const LOADING: i32 = 1;
const LIVE: i32 = 4;
const DEAD: i32 = 8;
static PHASE: AtomicI32 = AtomicI32::new(LOADING);

fn phase() -> i32 {
    PHASE.load(SeqCst)
}

/// A `jvmtiEnv`. Each is kept for good, because an event may be on its way while an agent disposes of one.
#[repr(C)]
pub struct Environment {
    functions: &'static table::Table,
    capabilities: AtomicU64,
    callbacks: [AtomicUsize; events::COUNT],
    storage: AtomicUsize,
    requests: Mutex<Requests>,
    tags: Mutex<tags::Tags>,
}

/// What an agent has asked to hear of.
#[derive(Default)]
pub struct Requests {
    /// A bit for each event that is enabled in all threads.
    events: u64,
    /// By Java thread id.
    threads: HashMap<u64, ThreadRequests>,
    watches: watches::Watches,
}

#[derive(Default, PartialEq)]
struct ThreadRequests {
    events: u64,
    storage: usize,
    frame_pops: Vec<frames::FramePop>,
}

static ENVIRONMENTS: Mutex<Vec<&'static Environment>> = Mutex::new(Rank::Leaf, Vec::new());

fn environments() -> Vec<&'static Environment> {
    ENVIRONMENTS.lock().clone()
}

/// Makes an environment if `version` is one of JVMTI's.
pub fn create_environment(version: i32) -> Option<usize> {
    let release = (version ^ INTERFACE) >> 16;
    (1..=i32::from(vm().jdk.feature)).contains(&release).then(|| {
        let environment = &*Box::leak(Box::new(Environment {
            functions: &table::TABLE,
            capabilities: 0.into(),
            callbacks: [const { AtomicUsize::new(0) }; _],
            storage: 0.into(),
            requests: Mutex::new(Rank::Agents, Requests::default()),
            tags: Mutex::new(Rank::Agents, tags::Tags::default()),
        }));
        ENVIRONMENTS.lock().push(environment);
        environment.address()
    })
}

impl Environment {
    fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    fn can(&self, capabilities: u64) -> bool {
        self.capabilities.load(SeqCst) & capabilities == capabilities
    }

    /// Only the threads about which something is requested take room.
    fn for_thread<R>(&self, id: u64, edit: impl FnOnce(&mut ThreadRequests) -> R) -> R {
        let threads = &mut self.requests.lock().threads;
        let mut requests = threads.remove(&id).unwrap_or_default();
        let result = edit(&mut requests);
        threads.extend((requests != ThreadRequests::default()).then_some((id, requests)));
        result
    }
}
