//! The threads that run the optimizing compiler, and their queue.

use super::view::{Classes, View};
use super::{Optimized, TIERS, trace};
use crate::execution::intrinsics;
use crate::metadata::Need;
use crate::thread::{doorway, lifecycle, safepoint};
use crate::{Method, Thread, vm};
use abi::optimized::{Assumption, MethodId, OptimizedMethod};
use classfile::descriptor;
use optimizer::{Bailout, Request};
use parking_lot::Condvar;
use std::sync::Once;
use std::time::Instant;

/// The builder recurses for each level of inlining.
const STACK_SIZE: usize = 8 << 20;
const SMALL_STACK_SIZE: usize = 256 << 10;
/// Another thread starts when so many jobs wait for each that there is, and there are so many processors for each.
const JOBS_PER_THREAD: usize = 16;
const PROCESSORS_PER_THREAD: usize = 3;

static JOB_ADDED: Condvar = Condvar::new();
static JOB_DONE: Condvar = Condvar::new();

#[derive(Clone, Copy)]
pub struct Job {
    pub method: MethodId,
    pub entry: Option<u16>,
    /// The method's heat when the job was made. The method that has gained most since then goes first.
    pub heat: u32,
}

#[derive(Default)]
pub struct Queue {
    pub jobs: Vec<Job>,
    threads: usize,
    most_threads: Option<usize>,
}

impl Queue {
    pub fn push(&mut self, job: Job) {
        self.jobs.push(job);
        let limit = || (vm().processors() as usize / PROCESSORS_PER_THREAD).max(1);
        let has_room = self.threads == 0 || self.threads < *self.most_threads.get_or_insert_with(limit);
        if self.jobs.len() > self.threads * JOBS_PER_THREAD && has_room {
            // If the system has no thread to give, methods stay in baseline code.
            self.threads += usize::from(sys::thread::spawn(STACK_SIZE, Box::new(serve)).is_ok());
        }
        JOB_ADDED.notify_one();
    }
}

pub fn await_job(thread: &mut Thread, method: MethodId) {
    thread.blocking(|| {
        TIERS.lock().wait_while(&JOB_DONE, |tiers| tiers.methods[&method].is_queued && tiers.queue.threads > 0)
    });
}

fn serve() {
    static LONG_RUN: Once = Once::new();
    sys::thread::set_name("Pronto compiler");
    LONG_RUN.call_once(|| _ = sys::thread::spawn(SMALL_STACK_SIZE, Box::new(safepoint::move_fences_to_stops)));
    let Ok(record) = lifecycle::attach(true) else { return };
    loop {
        TIERS.lock().wait_while(&JOB_ADDED, |tiers| tiers.queue.jobs.is_empty());
        // SAFETY: the record is this thread's, which is parked.
        unsafe { doorway::enter_unscoped(record, |thread| thread.scope(run_next)) };
    }
}

fn run_next(thread: &mut Thread) -> Option<()> {
    let request = {
        let tiers = &mut *TIERS.lock();
        let gain = |job: &Job| tiers.methods[&job.method].heat().1.saturating_sub(job.heat);
        let (index, _) = tiers.queue.jobs.iter().enumerate().max_by_key(|(_, job)| gain(job))?;
        let Job { method, entry, .. } = tiers.queue.jobs.swap_remove(index);
        let exit_interval = vm().options.optimizer.exit_interval;
        Request { method, entry, speculates: tiers.methods[&method].speculates(), exit_interval }
    };
    let (method, started) = (Method::with_id(request.method), Instant::now());
    let mut view = View::new(thread, method.class());
    let compiled = compile(&mut view, method, request);
    let name = std::fmt::from_fn(|out| match request.entry {
        Some(bci) => write!(out, "{method} from bci {bci}"),
        None => write!(out, "{method}"),
    });

    let mut tiers = TIERS.lock();
    let outcome = compiled.map(|(compiled, assumptions)| {
        tiers.assumptions.hold(&view, &assumptions).then(|| {
            let code = Optimized::install(&view, method, request.entry, compiled);
            tiers.assumptions.register(&view, &assumptions, code);
            code
        })
    });
    let progress = tiers.methods.get_mut(&request.method)?;
    progress.is_queued = false;
    match outcome {
        Ok(Some(code)) => {
            if vm().options.perf_map {
                crate::execution::perf_map::announce(
                    code.start(),
                    code.size as usize,
                    format_args!("optimized {name}"),
                );
            }
            progress.adopt(code);
            trace(format_args!("optimized {name}: {} bytes in {} us", code.size, started.elapsed().as_micros()));
        }
        Ok(None) => trace(format_args!("dropped {name}: an assumption has ceased to hold")),
        Err(bailout) => {
            progress.refuse(request.entry);
            trace(format_args!("refused {name}: {bailout:?}"));
        }
    }
    JOB_DONE.notify_all();
    Some(())
}

pub(super) fn compile(
    view: &mut View,
    method: &'static Method,
    request: Request,
) -> Result<(OptimizedMethod, Vec<Assumption>), Bailout> {
    let options = &vm().options.optimizer;
    let mut graph = optimizer::build(view, request)?;
    let arguments = descriptor::parameters(method.descriptor()).count() + usize::from(!method.is_static());
    let intrinsic =
        intrinsics::find(method).filter(|_| request.entry.is_none()).map(|intrinsic| (intrinsic, arguments));
    // The rest needs no object, so collections can happen meanwhile.
    let compiled = view.thread.blocking(|| {
        let order = optimizer::improve(&mut graph, &Classes, options.threshold.is_some());
        let compiled = backend::generate(&graph, &order, intrinsic)?;
        if options.dump.as_ref().is_some_and(|part| method.to_string().contains(part)) {
            eprintln!("The graph of {method}:\n{graph}\n{}", masm::listing(&compiled.code));
        }
        Ok(compiled)
    });
    let compiled = compiled?;
    let has_room = vm().metadata.has_room(Need::Speed, compiled.code.len());
    has_room.then_some((compiled, graph.assumptions)).ok_or(Bailout::TooLarge)
}
