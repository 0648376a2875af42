//! Moves methods between the tiers: plain baseline code, profiling code, and optimized code.
//!
//! Nothing gets warm while an image is built. What an image holds of this state is in [`saved`].

mod assumptions;
mod compiler;
mod constancy;
pub(super) mod deoptimize;
mod optimized;
mod policy;
mod saved;
mod vector_classes;
mod view;
mod warm;

pub use assumptions::{note_call_site_change, note_initialization, note_redefinition};
pub use optimized::Optimized;
pub(super) use policy::{note_compiled, on_count};
pub(crate) use saved::Saved;
pub use saved::{News, Profile, ignore_saved_code, news, optimize_ahead, profiles, refine_saved_code, saved_code};
pub use vector_classes::preferred_vector_size;
pub use warm::Warm;

use crate::locks::{Mutex, Rank};
use crate::metadata::Unit;
use crate::{Method, vm};
use abi::optimized::MethodId;
use assumptions::Assumptions;
use hashbrown::HashMap;
use policy::Progress;
use std::sync::LazyLock;

/// Only running threads change this, and none reaches a safepoint while it holds the lock.
static TIERS: LazyLock<Mutex<Tiers>> = LazyLock::new(|| Mutex::new(Rank::Tiers, Tiers::default()));

#[derive(Default)]
struct Tiers {
    /// Every warm method.
    methods: HashMap<MethodId, Progress>,
    queue: compiler::Queue,
    assumptions: Assumptions,
}

// SAFETY: metadata is shared by design; each mutable part is atomic or behind a lock.
unsafe impl Send for Tiers {}

impl Method {
    fn id(&self) -> MethodId {
        MethodId(self.address().wrapping_sub(vm().metadata.space.heap_base()) as i32)
    }

    /// Whoever has an id keeps the method's class loaded.
    pub(super) fn with_id(id: MethodId) -> &'static Self {
        // SAFETY: an id is made from a method's address.
        unsafe { &*(vm().metadata.space.heap_base().wrapping_add_signed(id.0 as isize) as *const Self) }
    }
}

/// Drops everything that refers to classes or code that are about to be freed. The world is stopped.
pub(crate) fn forget(dead: &[&'static Unit]) {
    let dead: hashbrown::HashSet<_> = dead.iter().map(|unit| unit.address()).collect();
    let is_dead = |unit: &Unit| dead.contains(&unit.address());
    let Tiers { methods, queue, assumptions } = &mut *TIERS.lock();
    queue.jobs.retain(|job| !is_dead(Method::with_id(job.method).class().unit));
    assumptions.forget(&is_dead);
    methods.retain(|&id, progress| {
        let is_kept = !is_dead(Method::with_id(id).class().unit);
        if is_kept {
            progress.warm.forget_classes(&is_dead)
        } else {
            // SAFETY: nothing can reach a dead method's record.
            unsafe { progress.warm.free() }
        }
        is_kept
    });
}

/// Gives up the code that would keep another class loader's classes from being unloaded.
pub(crate) fn release_foreign_classes() {
    TIERS.lock().methods.values_mut().for_each(|progress| progress.retire_where(|code| code.holds_foreign_classes));
}

fn trace(line: std::fmt::Arguments) {
    if vm().options.optimizer.traces {
        eprintln!("[{:.3}s] {line}", (sys::time::monotonic() - vm().started).as_secs_f64());
    }
}
