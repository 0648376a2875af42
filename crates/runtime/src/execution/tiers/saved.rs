//! Profiles and optimized code that an image holds.
//!
//! An image's builder compiles from the profiles of earlier runs, on the very classes and objects that it saves. The
//! program's classes are not initialized there, so the code checks for that, and folds none of their static fields.

use super::assumptions::select;
use super::view::View;
use super::{Optimized, TIERS, Warm, compiler};
use crate::class::State;
use crate::execution::linkage::Linkage;
use crate::metadata::Area;
use crate::{Class, Method, Thread, globals, vm};
use abi::optimized::{Assumption, OptimizedMethod, Reason};
use abi::type_cells;
use optimizer::Request;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// The calls, with loops counted in, from which a profile is trusted to compile from.
const LEAST_HEAT: u32 = 40;

static UNPROFILED: AtomicUsize = AtomicUsize::new(0);
static FAILED: AtomicUsize = AtomicUsize::new(0);

/// What a new image could do better, in methods.
pub struct News {
    /// The present one has profiles for so many, and this run has had to profile so many more.
    pub profiled: usize,
    pub unprofiled: usize,
    /// Those whose saved code has been given up.
    pub failed: usize,
}

#[repr(C)]
pub(super) struct SavedMethod {
    method: &'static Method,
    pub cells: &'static [u32],
    pub traps: &'static [(u16, u8)],
    pub code: Option<&'static Optimized>,
}

/// An [`Assumption::OneTarget`].
#[repr(C)]
struct Dependent {
    class: u32,
    method: &'static Method,
    target: &'static Method,
    code: &'static Optimized,
}

#[repr(C)]
pub(crate) struct Saved {
    /// In the order of their addresses.
    methods: &'static [SavedMethod],
    /// In the order of their classes.
    dependents: &'static [Dependent],
    /// The methods whose code has met classes that were not initialized, the hottest first.
    early: &'static [&'static Method],
    /// The code has taken every class below this id into account.
    class_end: u32,
}

/// What a warm method has seen, apart from the ids by which one process knows classes.
pub struct Profile {
    pub method: &'static Method,
    pub cells: Vec<u32>,
    /// For each cell that names a class, in order, that class.
    pub classes: Vec<Option<&'static Class>>,
    /// The guesses that have failed, by bci.
    pub traps: Vec<(u16, u8)>,
}

pub(super) fn find(method: &Method) -> Option<&'static SavedMethod> {
    let methods = globals().saved_code.get()?.methods;
    methods.binary_search_by_key(&method.address(), |saved| saved.method.address()).ok().map(|index| &methods[index])
}

pub(super) fn has_class(class: &Class) -> bool {
    globals().saved_code.get().is_some_and(|saved| class.id() < saved.class_end)
}

/// The saved code that a class which the image did not have makes wrong.
pub(super) fn broken_by(class: &'static Class) -> Vec<&'static Optimized> {
    let Some(saved) = globals().saved_code.get().filter(|_| !has_class(class)) else { return Vec::new() };
    let of_parent = |parent: &'static Class| {
        let rest = &saved.dependents[saved.dependents.partition_point(|dependent| dependent.class < parent.id())..];
        rest.iter().take_while(move |dependent| dependent.class == parent.id())
    };
    let is_broken = |dependent: &&Dependent| {
        !dependent.code.is_wiped() && select(class, dependent.method) != Some(dependent.target)
    };
    class.lineage().flat_map(of_parent).filter(is_broken).map(|dependent| dependent.code).collect()
}

pub(super) fn note_unprofiled(method: &Method) {
    UNPROFILED.fetch_add(method.class().loader.is_builtin.into(), Relaxed);
}

pub(super) fn note_failure(code: &Optimized) {
    FAILED.fetch_add(code.unit.is_permanent().into(), Relaxed);
}

pub fn news() -> News {
    let profiled = globals().saved_code.get().map_or(0, |saved| saved.methods.len());
    News { profiled, unprofiled: UNPROFILED.load(Relaxed), failed: FAILED.load(Relaxed) }
}

/// The saved code, for naming it.
pub fn saved_code() -> impl Iterator<Item = &'static Optimized> {
    globals().saved_code.get().into_iter().flat_map(|saved| saved.methods).filter_map(|saved| saved.code)
}

/// The profiles of this run's warm methods. Their classes stay loaded until the next safepoint.
pub fn profiles(_: &Thread) -> Vec<Profile> {
    let describe = |warm: &Warm| {
        let cells: Vec<_> = warm.cells.iter().map(|cell| cell.load(Relaxed)).collect();
        let classes = warm
            .layout
            .class_cells()
            .map(|cell| (cells[cell] != 0).then(|| super::view::class_with_id(cells[cell])))
            .collect();
        let traps = (0..)
            .zip(&warm.traps)
            .map(|(bci, reasons)| (bci, reasons.load(Relaxed)))
            .filter(|&(_, reasons)| reasons != 0);
        Profile { method: warm.linkage.method(), cells, classes, traps: traps.collect() }
    };
    TIERS.lock().methods.values().map(|progress| describe(progress.warm)).collect()
}

/// Makes the method warm, unless the profile is of other bytecode.
fn adopt(profile: &Profile) -> Option<&'static Warm> {
    let linkage = (profile.method.class().state() != State::Loaded).then(|| profile.method.linkage())??;
    let layout = abi::ProfileLayout::of(linkage.code()?.bytecode);
    let warm = (layout.size == profile.cells.len() && layout.class_cells().count() == profile.classes.len())
        .then(|| Warm::of(linkage))?;
    warm.fill(&profile.cells, &profile.traps);
    for (row, (cell, class)) in layout.class_cells().zip(&profile.classes).enumerate() {
        warm.cells[cell].store(class.map_or(0, Class::id), Relaxed);
        // A class that the image lacks counts among the others.
        let others = cell - 2 * (row % type_cells::ROWS) + type_cells::OTHERS;
        warm.cells[others].fetch_add(if class.is_none() { warm.cells[cell + 1].swap(0, Relaxed) } else { 0 }, Relaxed);
    }
    Some(warm)
}

/// Whether the code leaves where an earlier run has left it, for want of a link that only a run can make.
fn would_leave_again(compiled: &OptimizedMethod) -> bool {
    compiled.stops.iter().filter_map(|stop| stop.trap).filter(|trap| trap.reason == Reason::Unlinked).any(|trap| {
        let warm = Method::with_id(trap.method).linkage().and_then(Linkage::profiled);
        warm.is_some_and(|warm| warm.traps[usize::from(trap.bci)].load(Relaxed) & Reason::Unlinked as u8 != 0)
    })
}

fn compile(
    thread: &mut Thread,
    warm: &'static Warm,
    dependents: &mut Vec<Dependent>,
    early: &mut Vec<&'static Method>,
) -> Option<&'static Optimized> {
    let method = warm.linkage.method();
    let (mut view, request) = (
        View::new(thread, method.class()),
        Request { method: method.id(), entry: None, speculates: true, exit_interval: None },
    );
    let (compiled, assumptions) =
        compiler::compile(&mut view, method, request).ok().filter(|(compiled, _)| !would_leave_again(compiled))?;
    let targets = assumptions.iter().map(|assumption| match *assumption {
        Assumption::OneTarget { class, method, target } => {
            Some((class.0, Method::with_id(method), Method::with_id(target)))
        }
        Assumption::CallSite { .. } => None,
    });
    let targets: Vec<_> = targets.collect::<Option<_>>()?;
    let code = Optimized::install(&view, method, None, compiled);
    dependents.extend(targets.into_iter().map(|(class, method, target)| Dependent { class, method, target, code }));
    early.extend(view.is_early.then_some(method));
    warm.optimized_size.store(code.size, Relaxed);
    Some(code)
}

/// Compiles for an image whose classes and objects are all in their final place, and whose entries are open.
pub fn optimize_ahead(thread: &mut Thread, profiles: &[Profile]) {
    let (permanent, heat) =
        (globals().permanent.target(), |warm: &Warm| TIERS.lock().methods[&warm.linkage.method().id()].heat().1);
    let mut warm: Vec<_> = profiles.iter().filter_map(|profile| Some((adopt(profile)?, &profile.traps))).collect();
    warm.sort_by_cached_key(|(warm, _)| std::cmp::Reverse(heat(warm)));
    let (mut methods, mut dependents, mut early) = (Vec::new(), Vec::new(), Vec::new());
    for &(warm, traps) in &warm {
        let code = (heat(warm) >= LEAST_HEAT)
            .then(|| thread.scope(|thread| compile(thread, warm, &mut dependents, &mut early)))
            .flatten();
        // SAFETY: the cells are in the image, and nothing writes them any more.
        let cells = unsafe { std::slice::from_raw_parts(warm.cells.as_ptr().cast(), warm.cells.len()) };
        methods.push(SavedMethod { method: warm.linkage.method(), cells, traps: permanent.copy(traps), code });
    }
    warm.iter().for_each(|(warm, _)| warm.linkage.warm.set(None));
    methods.iter().for_each(|saved| _ = saved.code.inspect(|code| saved.method.head.entry.store(code.offset, Release)));
    methods.sort_by_key(|saved| saved.method.address());
    dependents.sort_by_key(|dependent| dependent.class);
    let (methods, dependents) = (
        permanent.store_all(Area::Constant, methods.into_iter()),
        permanent.store_all(Area::Constant, dependents.into_iter()),
    );
    let saved =
        Saved { methods, dependents, early: permanent.copy(&early), class_end: vm().metadata.size(Area::Class) as u32 };
    globals().saved_code.set(Some(permanent.store(Area::Constant, saved)));
}

/// For a run that goes on: compiles again, when nothing else is waiting, what can now fold the program's constants.
pub fn refine_saved_code(_: &Thread) {
    // Among jobs that have gained no heat, the compiler takes the last first.
    for linkage in
        globals().saved_code.get().iter().flat_map(|saved| saved.early).rev().filter_map(|method| method.linkage())
    {
        let mut tiers = TIERS.lock();
        let progress = Warm::progress(&mut tiers, linkage);
        if !std::mem::replace(&mut progress.is_queued, true) {
            let job = compiler::Job { method: linkage.method().id(), entry: None, heat: progress.heat().1 };
            tiers.queue.push(job);
        }
    }
}

/// Sends calls to baseline code, for a run whose options rule out optimized code or want to watch it being made.
pub fn ignore_saved_code() {
    saved_code().for_each(|code| code.method.open_entry());
    globals().saved_code.set(None);
}

impl Linkage {
    /// The method's record if it is warm, or was in the runs that the image has learned from.
    pub(super) fn profiled(&'static self) -> Option<&'static Warm> {
        self.warm.get().or_else(|| find(self.method()).map(|_| Warm::of(self)))
    }
}
