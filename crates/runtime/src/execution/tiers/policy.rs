//! Decides when a method is profiled and when it is optimized, and which of its codes is entered.

use super::compiler::{self, Job};
use super::{Optimized, TIERS, Warm};
use crate::execution::frames::{Frame, Frames};
use crate::execution::helpers::Outcome;
use crate::execution::linkage::Linkage;
use crate::objects::raw::store;
use crate::{Thread, vm};
use abi::WORD;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// So many counters overflow before any method gets warm. A short program ends sooner, and pays for nothing.
const GRACE: u32 = 3000;
/// The profiled calls after which a method is optimized. So many rounds of a loop count as one.
const THRESHOLD: u32 = 1500;
const ROUNDS_PER_CALL: u32 = 10;
/// A method with fewer calls is hot only because of the loop that it is in.
const FEW_CALLS: u32 = 3;
/// How many more times a frame's loop must ask before it gets code of its own, when new calls have theirs.
const LINGERING: u32 = 12;
/// After so many replacements, a method's code makes no more guesses.
const MOST_GUESSES: u32 = 16;

static OVERFLOWS: AtomicU32 = AtomicU32::new(0);

/// Where a warm method stands.
pub struct Progress {
    pub warm: &'static Warm,
    /// The code that can be entered, each with the cell that keeps it alive.
    codes: Vec<(&'static Optimized, &'static AtomicU32)>,
    spare_cells: Vec<&'static AtomicU32>,
    /// The entries that cannot be compiled. `None` is the method's start.
    refused: Vec<Option<u16>>,
    pub is_queued: bool,
    /// The counts when code was last given up.
    base: [u32; 2],
    retirements: u32,
    lingering: u32,
}

impl Progress {
    pub fn new(warm: &'static Warm, saved: Option<&'static Optimized>) -> Self {
        let (spare_cells, refused) = Default::default();
        let codes = saved.iter().map(|&code| (code, code.unit.hold(None))).collect();
        warm.optimized_size.store(saved.map_or(0, |code| code.size), Relaxed);
        Self { warm, codes, spare_cells, refused, is_queued: false, base: [0; 2], retirements: 0, lingering: 0 }
    }

    fn code(&self, entry: Option<u16>) -> Option<&'static Optimized> {
        self.codes.iter().map(|held| held.0).find(|code| code.entry == entry)
    }

    pub fn speculates(&self) -> bool {
        self.retirements < MOST_GUESSES
    }

    /// The calls, and the heat in calls, since code was last given up.
    pub fn heat(&self) -> (u32, u32) {
        let counts = self.warm.counts();
        let [calls, rounds] = [0, 1].map(|index| counts[index].wrapping_sub(self.base[index]));
        (calls, calls.saturating_add(rounds / ROUNDS_PER_CALL))
    }

    /// The entry to compile now, if any.
    fn wanted(&mut self, at_loop: Option<u16>) -> Option<Option<u16>> {
        // Each replacement waits longer, so code that keeps failing costs ever less.
        let threshold = vm().options.optimizer.threshold.unwrap_or(THRESHOLD);
        let threshold =
            (threshold >> u32::from(self.retirements > 0)).max(1).saturating_mul(1 << (self.retirements / 3).min(16));
        let (calls, heat) = self.heat();
        let is_missing = |entry| self.code(entry).is_none() && !self.refused.contains(&entry);
        if self.is_queued || heat < threshold {
            None
        } else if is_missing(None) && (calls >= FEW_CALLS || at_loop.is_none()) {
            Some(None)
        } else if at_loop.is_some() && is_missing(at_loop) {
            self.lingering += 1;
            (calls < FEW_CALLS || self.lingering.is_multiple_of(LINGERING)).then_some(at_loop)
        } else {
            None
        }
    }

    pub fn adopt(&mut self, code: &'static Optimized) {
        // It may be the better version of an image's code.
        self.spare_cells.extend(self.codes.extract_if(.., |held| held.0.entry == code.entry).map(|held| held.1));
        let cell = self.spare_cells.pop().unwrap_or_else(|| self.warm.linkage.method().class().unit.hold(None));
        store(cell, Some(code.anchor()));
        self.codes.push((code, cell));
        self.choose_entry();
    }

    pub fn refuse(&mut self, entry: Option<u16>) {
        self.refused.push(entry);
        self.choose_entry();
    }

    /// Stops entering some codes. Their frames go on, and the last of those frees them.
    pub fn retire_where(&mut self, is_retired: impl Fn(&Optimized) -> bool) {
        let before = self.spare_cells.len();
        let retired = self.codes.extract_if(.., |held| is_retired(held.0));
        self.spare_cells.extend(retired.inspect(|held| super::saved::note_failure(held.0)).map(|held| held.1));
        if self.spare_cells.len() > before {
            self.spare_cells[before..].iter().for_each(|cell| store(cell, None));
            (self.base, self.retirements) = (self.warm.counts(), self.retirements + 1);
            self.choose_entry();
        }
    }

    fn choose_entry(&self) {
        let (linkage, code) = (self.warm.linkage, self.code(None));
        let entry = match code {
            Some(code) => code.offset,
            None if self.refused.contains(&None) => linkage.head.code,
            None => self.warm.profiling().offset,
        };
        self.warm.optimized_size.store(code.map_or(0, |code| code.size), Relaxed);
        // Other threads read this line of memory for each call. A redefined method keeps forwarding.
        if linkage.method().head.entry.load(Relaxed) != entry && linkage.method().replacement().is_none() {
            linkage.method().head.entry.store(entry, Release);
        }
    }
}

fn is_enabled() -> bool {
    vm().options.optimizer.is_on && vm().observer.is_none()
}

/// With a threshold among the options, methods are profiled from their first call.
pub fn note_compiled(linkage: &'static Linkage) {
    if vm().options.optimizer.threshold.is_some()
        && is_enabled()
        && linkage.code().is_some()
        && Warm::is_affordable(linkage)
    {
        Warm::of(linkage);
        TIERS.lock().methods[&linkage.method().id()].choose_entry();
    }
}

/// Serves [`abi::Helper::Warm`] and [`abi::Helper::Hot`].
pub fn on_count(thread: &mut Thread) -> Outcome {
    let is_early = || OVERFLOWS.load(Relaxed) < GRACE && OVERFLOWS.fetch_add(1, Relaxed) < GRACE;
    if !is_enabled() || vm().options.optimizer.threshold.is_none() && is_early() {
        return Outcome::proceeding(0);
    }
    // SAFETY: the frame stays on the stack until the helper returns.
    let frame = unsafe { Frames::of(thread).detach() }.next().expect("only methods count");
    if !Warm::is_affordable(frame.linkage) {
        return Outcome::proceeding(0);
    }
    let (warm, site, method) = (Warm::of(frame.linkage), frame.site(), frame.method().id());
    let profiling = warm.profiling();
    let header = profiling.entry(site.bci);
    let at_loop = Some(site.bci).filter(|_| header.is_some() && site.depth == 0);

    let mut tiers = TIERS.lock();
    let progress = tiers.methods.get_mut(&method).expect("the method is warm");
    progress.choose_entry();
    if let Some(entry) = progress.wanted(at_loop) {
        progress.is_queued = true;
        let job = Job { method, entry, heat: progress.heat().1 };
        tiers.queue.push(job);
        if vm().options.optimizer.waits {
            drop(tiers);
            compiler::await_job(thread, method);
            tiers = TIERS.lock();
        }
    }
    let progress = &tiers.methods[&method];
    match (at_loop.and_then(|bci| progress.code(Some(bci))), header) {
        (Some(code), _) => enter_at_loop(thread, frame, code),
        (None, Some(address))
            if frame.baseline().start != profiling.baseline().start && !progress.refused.contains(&at_loop) =>
        {
            Outcome::resuming(thread, frame.address, address, 0)
        }
        _ => Outcome::proceeding(0),
    }
}

/// Replaces a baseline frame by a call of the code, from the same caller, with the frame's words as the arguments.
fn enter_at_loop(thread: &Thread, frame: Frame, code: &Optimized) -> Outcome {
    let words = abi::frame_local(frame.linkage.code().unwrap_or_default().max_locals.into()) / WORD;
    for (index, argument) in thread.head.arguments[..words].iter().enumerate() {
        argument.set(frame.word(index * WORD));
    }
    Outcome::resuming(thread, frame.end() - WORD, code.start(), 0)
}
