//! Writes the timeline of `--trace-startup` in the trace event format that Perfetto opens, and prints its summary.

use runtime::timeline::{self, Activity, Event};
use runtime::vm;
use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Duration;

const SLOWEST_SHOWN: usize = 5;

/// Starts recording if the options ask for it.
pub fn begin(options: &options::VmOptions) {
    if options.startup_trace.is_some() {
        timeline::begin();
        // Up to here the process has done little but compute, so its processor time tells when it began.
        let launched = sys::time::monotonic().saturating_sub(sys::time::read(libc::CLOCK_PROCESS_CPUTIME_ID));
        timeline::span(Activity::Launching, "launcher").since(launched);
    }
}

pub fn finish() {
    let (Some(events), Some(path)) = (timeline::end(), &vm().options.startup_trace) else { return };
    let origin = events.iter().map(|event| event.start).min().unwrap_or_default();
    let total = sys::time::monotonic() - origin;
    match write(path, &events, origin) {
        Ok(()) => {
            eprintln!("{}{}The timeline is in {}.", summarize(&events, total), cache::describe_use(), path.display())
        }
        Err(error) => eprintln!("Error: cannot write {}: {error}", path.display()),
    }
}

fn write(path: &Path, events: &[Event], origin: Duration) -> std::io::Result<()> {
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    let describe = |event: &Event| {
        serde_json::json!({
            "name": event.name, "cat": format!("{:?}", event.activity), "ph": "X", "pid": std::process::id(), "tid": event.thread,
            "ts": micros(event.start - origin), "dur": micros(event.end - event.start),
        })
    };
    let mut file = BufWriter::new(std::fs::File::create(path)?);
    serde_json::to_writer(&mut file, &events.iter().map(describe).collect::<Vec<_>>())?;
    file.flush()
}

/// Each event's time without that of the events inside it, which have ended before it on the same thread.
fn own_times<'e>(events: &'e [Event]) -> Vec<Duration> {
    let mut finished = BTreeMap::<i32, Vec<&Event>>::new();
    let own_time = |event: &'e Event| {
        let Event { thread, start, end, .. } = event;
        let earlier = finished.entry(*thread).or_default();
        let inside = earlier.split_off(earlier.partition_point(|other| other.start < *start));
        earlier.push(event);
        (*end - *start).saturating_sub(inside.iter().map(|inner| inner.end - inner.start).sum())
    };
    events.iter().map(own_time).collect()
}

fn summarize(events: &[Event], total: Duration) -> String {
    let line = |time: Duration, what: &dyn std::fmt::Display| format!("{:9.2} ms  {what}\n", time.as_secs_f64() * 1e3);
    let timed: Vec<_> = own_times(events).into_iter().zip(events).collect();
    let mut by_activity = BTreeMap::<Activity, (Duration, usize)>::new();
    for (time, event) in &timed {
        let (sum, count) = by_activity.entry(event.activity).or_default();
        (*sum, *count) = (*sum + *time, *count + 1);
    }
    let mut text = line(total, &"in all");
    text.extend(
        by_activity.iter().map(|(activity, (time, count))| line(*time, &format_args!("{activity:?} ({count})"))),
    );
    let mut initializers: Vec<_> = timed.iter().filter(|(_, event)| event.activity == Activity::Initializing).collect();
    initializers.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    text.extend((!initializers.is_empty()).then_some("The slowest initializers:\n"));
    text.extend(initializers.iter().take(SLOWEST_SHOWN).map(|(time, event)| line(*time, &event.name)));
    text
}
