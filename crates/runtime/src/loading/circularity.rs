//! Finds a class that is its own supertype when two threads have each started on a part of the circle.
//!
//! Each holds its loader's lock for one name and asks for another's, so without this they would wait for ever.

use crate::locks::{Mutex, Rank};
use crate::{Class, Loader, Result, Thread, errors, text};

/// A class that is waiting for a supertype.
struct Wait {
    thread: u64,
    loader: usize,
    class: Vec<u8>,
    supertype: Vec<u8>,
}

static WAITS: Mutex<Vec<Wait>> = Mutex::new(Rank::Leaf, Vec::new());

/// Registers a wait, unless it would close a circle with those of other threads.
fn begin(own: Wait) -> bool {
    let mut waits = WAITS.lock();
    let next = |name: &[u8]| waits.iter().find(|wait| wait.loader == own.loader && wait.class == name);
    let mut chain = std::iter::successors(next(&own.supertype), |wait| next(&wait.supertype)).take(waits.len());
    let is_circle =
        chain.clone().any(|wait| wait.supertype == own.class) && chain.any(|wait| wait.thread != own.thread);
    waits.extend((!is_circle).then_some(own));
    !is_circle
}

pub(super) fn load_supertype(
    thread: &mut Thread,
    loader: &'static Loader,
    class: &[u8],
    supertype: &[u8],
) -> Result<&'static Class> {
    let id = thread.head.lock_id.get();
    if loader.is_boot() || loader.classes.find(supertype).is_some() {
        return loader.load(thread, supertype);
    } else if !begin(Wait { thread: id, loader: loader.address(), class: class.into(), supertype: supertype.into() }) {
        return Err(thread.throw(errors::CLASS_CIRCULARITY, text(class)));
    }
    let loaded = loader.load(thread, supertype);
    let mut waits = WAITS.lock();
    waits.iter().rposition(|wait| wait.thread == id).map(|index| waits.remove(index));
    loaded
}
