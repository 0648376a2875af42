//! Tries steps in a copy of the process first, because a step that breaks a rule cannot be undone.

use runtime::{Result, Thread};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use sys::memory::Mapping;

/// After this many failures in one list, the rest is unlikely to be worth a process each.
const MOST_FAILURES: usize = 400;

/// Runs `body` in a copy of this process, which has one thread, and returns its exit status.
pub fn in_child(body: impl FnOnce() -> i32) -> io::Result<i32> {
    // SAFETY: with one thread, the copy has no lock that nobody will release.
    unsafe {
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => libc::_exit(body()),
            child => {
                let mut status = 0;
                libc::waitpid(child, &mut status, 0);
                Ok(if libc::WIFEXITED(status) { libc::WEXITSTATUS(status) } else { -1 })
            }
        }
    }
}

/// Takes the step for each item for which it neither throws nor breaks a rule.
pub fn attempt<T>(thread: &mut Thread, items: &[T], step: impl Fn(&mut Thread, &T) -> Result<()>) -> Result<()> {
    let shared = Mapping::shared(size_of::<usize>()).expect("no memory for a trial");
    // SAFETY: the mapping holds a zeroed word.
    let passed = unsafe { &*(shared.start() as *const AtomicUsize) };
    let mut rest = items;
    for _ in 0..MOST_FAILURES {
        passed.store(0, SeqCst);
        // The copy shares the code area's memory, but writes only beyond what this process has used.
        _ = in_child(|| {
            super::watch::begin_trial();
            rest.iter()
                .take_while(|item| thread.scope(|thread| step(thread, item)).is_ok())
                .for_each(|_| _ = passed.fetch_add(1, SeqCst));
            0
        });
        let (good, failed) = rest.split_at(passed.load(SeqCst));
        good.iter().try_for_each(|item| thread.scope(|thread| step(thread, item)))?;
        let [_, after @ ..] = failed else { break };
        rest = after;
    }
    Ok(())
}
