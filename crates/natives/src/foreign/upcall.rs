//! Calls from C to a method handle.

use super::{Results, parameter_kinds, place};
use crate::NamedFields;
use classfile::Kind;
use entry_macro::jvm_entry;
use masm::foreign::{CCall, CHandler, CPlace, c_entry};
use runtime::known::{lambda_form, method_handle};
use runtime::linking::handles::target_of;
use runtime::locks::{Mutex, Rank};
use runtime::objects::boxes::normalize;
use runtime::objects::global::Global;
use runtime::thread::doorway::{Handle, enter_unscoped};
use runtime::thread::{self, ThreadRecord};
use runtime::{Local, Raw, Result, Thread, Value, globals};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{
    AtomicPtr,
    Ordering::{Acquire, Release},
};

bindings! {
    b"jdk/internal/foreign/abi/UpcallLinker" {
        b"registerNatives" => crate::nothing,
        b"makeUpcallStub" => create,
    }
    b"jdk/internal/foreign/abi/UpcallStubs" {
        b"registerNatives" => crate::nothing,
        b"freeUpcallStub0" => free,
    }
}

struct Plan {
    target: Global,
    /// The argument without a place is the buffer for the results.
    arguments: Vec<(Kind, Option<CPlace>)>,
    results: Results,
}

/// A C function. A freed one is used again, because its code is permanent.
#[repr(C)]
struct Stub {
    handler: CHandler<Self>,
    /// From a `Box`, or null while the stub is free.
    plan: AtomicPtr<Plan>,
}

/// The stubs by the addresses of their code, and the addresses of the free ones.
static STUBS: Mutex<(BTreeMap<usize, &'static Stub>, Vec<usize>)> =
    Mutex::new(Rank::Leaf, (BTreeMap::new(), Vec::new()));

fn vacant_stub(thread: &Thread) -> (usize, &'static Stub) {
    if let (all, free) = &mut *STUBS.lock()
        && let Some(address) = free.pop()
    {
        return (address, all[&address]);
    }
    let stub = &*Box::leak(Box::new(Stub { handler: call, plan: AtomicPtr::default() }));
    let code = globals().permanent.target().install_code(&c_entry(std::ptr::from_ref(stub) as usize));
    let address = thread.head.code_base + code as usize;
    STUBS.lock().0.insert(address, stub);
    (address, stub)
}

#[jvm_entry]
fn create<'s>(thread: &mut Thread, _: Handle, target: Local<'s>, _: Handle, registers: Local<'s>) -> Option<usize> {
    let (target, registers) = (target.raw(thread), registers.raw(thread));
    let places = registers.object_in("argRegs")?.references().flatten().map(|storage| place(storage).ok());
    let arguments = parameter_kinds(target.reference(method_handle::TYPE)?).into_iter().zip(places).collect();
    let plan = Plan { target: Global::new(target), arguments, results: Results::new(registers.object_in("retRegs")?) };
    let (address, stub) = vacant_stub(thread);
    stub.plan.store(Box::into_raw(Box::new(plan)), Release);
    Some(address)
}

#[jvm_entry]
fn free(_: &mut Thread, _: Handle, address: usize) -> bool {
    let stub = STUBS.lock().0.get(&address).copied();
    let plan = stub.and_then(|stub| NonNull::new(stub.plan.swap(std::ptr::null_mut(), Acquire)));
    // SAFETY: the swap has made the box this thread's, and C may not call a stub whose arena is closing.
    let plan = plan.map(|plan| unsafe { Box::from_raw(plan.as_ptr()) });
    STUBS.lock().1.extend(plan.is_some().then_some(address));
    plan.is_some()
}

/// Attaches a thread that C has started, until it ends.
fn current_or_attached() -> &'static ThreadRecord {
    static DETACHER: OnceLock<libc::pthread_key_t> = OnceLock::new();
    unsafe extern "C" fn detach(_: *mut libc::c_void) {
        jni::invocation::detach_current();
    }
    thread::current().unwrap_or_else(|| {
        // SAFETY: no group is passed, and the key's destructor ignores its value.
        unsafe {
            let key = DETACHER.get_or_init(|| {
                let mut key = 0;
                libc::pthread_key_create(&mut key, Some(detach));
                key
            });
            libc::pthread_setspecific(*key, std::ptr::dangling());
            jni::invocation::attach_current(None, 0, true).expect("a thread cannot be attached for an upcall")
        }
    })
}

/// # Safety
/// C has passed the arguments that the stub was made for.
unsafe fn invoke(thread: &mut Thread, stub: &Stub, given: &mut CCall) -> Result<()> {
    let mut buffer = [0u64; 4];
    let (mut arguments, buffer_address) = (SmallVec::<[Value; 8]>::new(), buffer.as_mut_ptr() as u64);
    let results = {
        // SAFETY: C may not call a stub whose arena is closing, and the plan is not used once Java code runs.
        let plan =
            unsafe { stub.plan.load(Acquire).as_ref() }.expect("C has called an upcall stub whose arena is closed");
        arguments.push(thread.local(plan.target.raw(thread)).into());
        // SAFETY: as the caller promises.
        let mut read = |place| unsafe { *given.word(place) };
        let words =
            plan.arguments.iter().map(|&(kind, place)| normalize(kind, place.map_or(buffer_address, &mut read)));
        arguments.extend(words.map(Value::Bits));
        plan.results
    };
    let entry = |handle: Raw| target_of(handle.reference(method_handle::FORM)?.reference(lambda_form::ENTRY)?);
    let method = thread.raw(arguments[0].object()).and_then(entry).expect("a method handle has a prepared form");
    let result = thread.call(method, &arguments)?.bits();
    for (place, index) in results.in_buffer() {
        // SAFETY: results are in registers, and Java code has filled the buffer if there are two.
        unsafe {
            *given.word(place) =
                if results.0[1].is_some() { (&raw const buffer[index]).read_volatile() } else { result }
        };
    }
    Ok(())
}

unsafe extern "C" fn call(stub: &Stub, given: &mut CCall) {
    // SAFETY: the thread is in C code, which answers for its arguments.
    unsafe {
        enter_unscoped(current_or_attached(), |thread| {
            thread.scope(|thread| {
                let earlier = thread.take_exception();
                if invoke(thread, stub, given).is_err() {
                    jni::exceptions::describe(thread);
                    runtime::execution::fault::crash(format_args!("an exception has escaped from an upcall"));
                }
                earlier.map(|exception| thread.throw_object(exception));
            })
        })
    }
}
