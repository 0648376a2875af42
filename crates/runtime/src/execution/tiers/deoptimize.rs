//! Replaces an optimized frame by the baseline frames that it stands for. Nothing here reaches a safepoint.

use super::view::class_with_id;
use super::{Warm, trace};
use crate::execution::frames::{Frame, Frames, Inlined};
use crate::execution::helpers::Outcome;
use crate::objects::allocation;
use crate::objects::boxes::Shared;
use crate::{Method, Raw, Thread};
use abi::WORD;
use abi::optimized::{LOCK_COUNT, Place, Reason, Resume, Source, VirtualObject};
use classfile::Kind;
use std::cell::RefCell;

thread_local! {
    /// The new frames, until the helper's stub has copied them to the stack.
    static FRAMES: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// Leaves the newest frame's code where it has stopped. `result` is what the result register holds.
pub fn leave(thread: &Thread, result: u64) -> Outcome {
    let frame = Frames::of(thread).next().expect("optimized code has a frame");
    let inlined = frame.inlined.expect("only optimized code is left");
    if let Some(trap) = inlined.stop.trap {
        let method = Method::with_id(trap.method);
        trace(format_args!("left {}: {:?} at bci {} of {method}", inlined.code.method, trap.reason, trap.bci));
        warm(method).note(trap.bci, trap.reason);
        inlined.code.retire();
    }
    let (code, bci) = (warm(frame.method()).resumable(), inlined.scope.bci);
    let address = match inlined.stop.resume {
        Resume::Before => code.entry(bci).expect("resumable code can be entered anywhere"),
        Resume::After => code.return_address(bci),
    };
    rebuild(thread, frame, inlined, address, result)
}

/// Makes one of an optimized frame's methods go on in a handler, which is an index in its exception table.
pub fn catch(thread: &Thread, frame: Frame, inlined: Inlined, handler: usize, exception: u64) -> Outcome {
    let Inlined { code, stop, .. } = inlined;
    let place = (inlined.and_callers().count() - 1, handler);
    let landing =
        stop.landings.of(code.landings).iter().find(|landing| (landing.depth.into(), landing.handler.into()) == place);
    if let Some(landing) = landing.filter(|_| !code.is_wiped()) {
        return Outcome::resuming(thread, frame.address, code.start() + landing.offset as usize, exception);
    }
    trace(format_args!("left {}: {:?} in {}", code.method, Reason::Caught, frame.method()));
    code.retire();
    rebuild(thread, frame, inlined, warm(frame.method()).resumable().baseline().handler(handler), exception)
}

fn warm(method: &Method) -> &'static Warm {
    Warm::of(method.linkage().expect("an inlined method has been compiled"))
}

/// Builds the frames of one method and of its callers inside the optimized frame.
fn rebuild(thread: &Thread, frame: Frame, innermost: Inlined, address: usize, result: u64) -> Outcome {
    let code = innermost.code;
    let described = innermost.stop.objects.of(code.objects);
    let shared_box = |object: &VirtualObject| {
        Shared::of(class_with_id(object.class.0))?.find(frame.read(code, object.places.of(code.places)[0].source))
    };
    let shared: Vec<_> = described.iter().map(|object| object.is_box.then(|| shared_box(object)).flatten()).collect();
    let make = |(object, shared): (&VirtualObject, &Option<_>)| {
        shared.unwrap_or_else(|| allocate(thread, object.class.0, object.length as usize))
    };
    let objects: Vec<_> = described.iter().zip(&shared).map(make).collect();
    let read = |place: &Place| match place.source {
        Source::Object(index) => objects[index as usize].bits().into(),
        source => frame.read(code, source),
    };
    for (index, &object) in objects.iter().enumerate().filter(|&(index, _)| shared[index].is_none()) {
        for place in described[index].places.of(code.places) {
            match place.kind {
                _ if place.offset == LOCK_COUNT => {
                    // No other thread has the object, so this never blocks.
                    (locks_left(innermost, index)..read(place) as i32).for_each(|_| _ = thread.try_lock(object))
                }
                Kind::Reference => object.write_reference(place.offset as usize, thread.rooted(read(place) as u32)),
                kind => object.write_bits(place.offset as usize, kind, read(place)),
            }
        }
    }
    let size = code.frame_size as usize;
    FRAMES.with_borrow_mut(|words| {
        words.clear();
        for Inlined { scope, .. } in innermost.and_callers() {
            let warm = warm(Method::with_id(scope.method));
            if let Some(return_address) = words.last_mut() {
                *return_address = warm.resumable().return_address(scope.bci) as u64;
            }
            let start = words.len();
            words.resize(start + warm.linkage.info.frame_size as usize / WORD, 0);
            words[start + abi::FRAME_LINKAGE / WORD] = warm.linkage.address() as u64;
            scope
                .places
                .of(code.places)
                .iter()
                .for_each(|place| words[start + place.offset as usize / WORD] = read(place));
        }
        words.pop();
        words.push(frame.word(size - WORD));
        thread.head.rebuilt_frames.set(words.as_ptr() as usize);
        thread.head.rebuilt_size.set(words.len() * WORD);
        Outcome::resuming(thread, frame.address + size - words.len() * WORD, address, result)
    })
}

/// How many of the synchronized methods that an exception has left inside `remaining` had locked a virtual object.
fn locks_left(remaining: Inlined, object: usize) -> i32 {
    let Inlined { code, stop, .. } = remaining;
    let all = Inlined { scope: &code.scopes[stop.scope as usize], ..remaining }.and_callers();
    let places = all
        .take_while(|left| !std::ptr::eq(left.scope, remaining.scope))
        .flat_map(|left| left.scope.places.of(code.places));
    places
        .filter(|place| (place.offset as usize, place.source) == (abi::FRAME_LOCK, Source::Object(object as u32)))
        .count() as i32
}

/// The values for the new frames are in no root, so a full nursery is no reason to collect here.
fn allocate<'t>(thread: &'t Thread, class: u32, length: usize) -> Raw<'t> {
    let class = class_with_id(class);
    thread.try_allocate(class, length).unwrap_or_else(|| match class.is_array() {
        true => allocation::fixed_array(class, length),
        false => allocation::fixed_object(class, class.layout.head.size as usize),
    })
}
