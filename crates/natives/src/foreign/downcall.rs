//! Calls from Java to C.
//!
//! What the class library takes for a stub is a native method of a hidden class, which `linkToNative` jumps to. So a
//! downcall has the frame and the thread states of any native method. Its function moves the arguments from where JNI
//! has put them to where the target wants them.

use super::{RETURN_BUFFER, Results, TARGET_ADDRESS, parameter_kinds, place};
use classfile::{Kind, access, tag};
use entry_macro::jvm_entry;
use masm::foreign::{CCall, CHandler, CPlace, Relayed, c_entry, relay};
use runtime::known::method_type;
use runtime::loading::define::{Bytes, Hidden, Request, define};
use runtime::locks::{Mutex, Rank};
use runtime::metadata::Area;
use runtime::objects::global::Global;
use runtime::thread::doorway::{Env, Handle, enter_unscoped};
use runtime::{Loader, Local, Method, Raw, Result, Thread, vm};
use std::collections::BTreeMap;

bindings! {
    b"jdk/internal/foreign/abi/NativeEntryPoint" {
        b"registerNatives" => crate::nothing,
        b"makeDowncallStub" => create,
        b"freeDowncallStub0" => free,
    }
}

/// The mirror of each stub's class, by the address of its method.
static STUBS: Mutex<BTreeMap<usize, Global>> = Mutex::new(Rank::Leaf, BTreeMap::new());

#[derive(Clone, Copy)]
struct Move {
    from: CPlace,
    /// For an address in the heap: where the array is that the value is an offset into.
    base: Option<CPlace>,
    to: Result<CPlace, u32>,
    is_int: bool,
}

/// It lives in the unit of the stub's class.
#[repr(C)]
struct Plan {
    handler: CHandler<Self>,
    env: CPlace,
    moves: &'static [Move],
    results: Results,
    stack_words: usize,
    uses_heap: bool,
}

impl Plan {
    /// The code for a call that needs nothing done when it returns, as most do.
    fn as_relay(&self, result: Kind) -> Option<Vec<u8>> {
        let (target, arguments) = self.moves.split_first()?;
        let expected = CPlace::RESULTS[usize::from(matches!(result, Kind::Float | Kind::Double))];
        let returns_plainly = self.results.0.iter().flatten().all(|&place| place == expected);
        (returns_plainly && !self.uses_heap && target.to == Err(TARGET_ADDRESS)).then_some(())?;
        let relayed = |it: &Move| Some(Relayed { from: it.from, to: it.to.ok()?, is_int: it.is_int });
        relay(target.from, &arguments.iter().map(relayed).collect::<Option<Vec<_>>>()?)
    }
}

/// A class with nothing but a static native method.
fn class_file(descriptor: &[u8]) -> Vec<u8> {
    const VERSION: u16 = 52;
    let numbers = |numbers: &[u16]| numbers.iter().flat_map(|number| number.to_be_bytes()).collect::<Vec<_>>();
    let text = |text: &[u8]| [&[tag::UTF8], &numbers(&[text.len() as u16])[..], text].concat();
    let class = |name: u16| [vec![tag::CLASS], numbers(&[name])].concat();
    let pool = [
        text(b"jdk/internal/foreign/abi/Downcall"),
        class(1),
        text(b"java/lang/Object"),
        class(3),
        text(b"call"),
        text(descriptor),
    ];
    let head = numbers(&[0xCAFE, 0xBABE, 0, VERSION, pool.len() as u16 + 1]);
    let (without_fields, method) = ([access::FINAL, 2, 4, 0, 0], [1, access::STATIC | access::NATIVE, 5, 6, 0]);
    [head, pool.concat(), numbers(&without_fields), numbers(&method), numbers(&[0])].concat()
}

/// The method takes the entry point as its last argument, which so stays alive during a call.
fn define_method(thread: &mut Thread, parameters: &[Kind], result: Kind) -> Result<&'static Method> {
    let spell = |&kind: &Kind| match kind {
        Kind::Reference => b"Ljava/lang/Object;".to_vec(),
        kind => vec![kind.descriptor_char()],
    };
    let parameters: Vec<_> = parameters.iter().chain(&[Kind::Reference]).flat_map(spell).collect();
    let bytes = class_file(&[b"(", &parameters[..], b")", &spell(&result)].concat());
    let hidden = Some(Hidden { nest_host: None, is_strong: false, has_vm_annotations: false, data: None });
    let class = define(thread, &Request { hidden, ..Request::new(Loader::boot(), Bytes::Passing(&bytes)) })?;
    class.initialize(thread).map(|()| &class.methods[0])
}

/// An array and an offset make one argument, and only the array has a storage.
fn moves(parameters: &[Kind], storages: Raw, mut next_place: impl FnMut(bool) -> CPlace) -> Vec<Move> {
    let mut moves: Vec<Move> = Vec::new();
    for (&kind, storage) in parameters.iter().zip(storages.references()) {
        let from = next_place(matches!(kind, Kind::Float | Kind::Double));
        match (storage, moves.last_mut()) {
            (Some(storage), _) => moves.push(Move { from, base: None, to: place(storage), is_int: kind == Kind::Int }),
            (None, Some(pair)) => pair.base = Some(std::mem::replace(&mut pair.from, from)),
            (None, None) => unreachable!("the first argument is the target's address"),
        }
    }
    moves
}

#[jvm_entry]
fn create<'s>(
    thread: &mut Thread,
    _: Handle,
    described: Local<'s>,
    _: Handle,
    arguments: Local<'s>,
    results: Local<'s>,
) -> Result<usize> {
    let parameters = parameter_kinds(described.raw(thread));
    let result = described.raw(thread).class_in(method_type::RESULT).map_or(Kind::Void, |class| class.kind);
    let method = define_method(thread, &parameters, result)?;

    let mut next_place = CPlace::sequence();
    let [env, _class] = [next_place(false), next_place(false)];
    let (unit, moves) = (method.class().unit, moves(&parameters, arguments.raw(thread), next_place));
    let on_stack =
        moves.iter().filter_map(|it| if let Ok(CPlace::Stack(offset)) = it.to { Some(offset) } else { None });
    let plan = Plan {
        handler: call,
        env,
        results: Results::new(results.raw(thread)),
        stack_words: on_stack.max().map_or(0, |last| (last as usize / abi::WORD + 1).next_multiple_of(2)),
        uses_heap: moves.iter().any(|it| it.base.is_some()),
        moves: unit.copy(&moves),
    };
    let in_general = |plan| c_entry(std::ptr::from_ref(unit.store(Area::Constant, plan)) as usize);
    let code = unit.install_code(&plan.as_relay(result).unwrap_or_else(|| in_general(plan)));
    vm().natives.register(method, thread.head.code_base + code as usize);
    let mirror = Global::new(method.class().mirror());
    STUBS.lock().insert(method.address(), mirror);
    Ok(method.address())
}

#[jvm_entry]
fn free(_: &mut Thread, _: Handle, stub: usize) -> bool {
    let removed = STUBS.lock().remove(&stub);
    removed.is_some()
}

unsafe extern "C" fn call(plan: &Plan, given: &mut CCall) {
    // It allocates only for a call that has arguments on the stack.
    let mut stack = vec![0; plan.stack_words];
    let (mut made, mut own) = (CCall::new(&mut stack), [0; 3]);
    // SAFETY: the plan was made for the method's parameters and the target's, and the class library has checked the
    // addresses of the buffers.
    unsafe {
        let env = *given.word(plan.env) as Env;
        if plan.uses_heap {
            enter_unscoped(env, |thread| {
                thread.enter_critical();
                for (offset, base) in plan.moves.iter().filter_map(|it| Some((it.from, it.base?))) {
                    let array = thread.raw(thread.import(*given.word(base) as Handle));
                    *given.word(offset) += array.map_or(0, Raw::address) as u64;
                }
            });
        }
        for it in plan.moves {
            let word = *given.word(it.from);
            let word = if it.is_int { word as i32 as u64 } else { word };
            match it.to {
                Ok(place) => *made.word(place) = word,
                Err(number) => own[number as usize] = word as usize,
            }
        }
        made.call(own[TARGET_ADDRESS as usize], plan.stack_words);
        let [.., captured_state] = own;
        if captured_state != 0 {
            (captured_state as *mut i32).write_unaligned(*libc::__errno_location());
        }
        match (own[RETURN_BUFFER as usize] as *mut u64, plan.results.0[0]) {
            (buffer, _) if !buffer.is_null() => {
                plan.results
                    .in_buffer()
                    .for_each(|(place, index)| buffer.add(index).write_unaligned(*made.word(place)));
            }
            (_, Some(place)) => CPlace::RESULTS.into_iter().for_each(|result| *given.word(result) = *made.word(place)),
            (_, None) => {}
        }
        if plan.uses_heap {
            enter_unscoped(env, |thread| thread.leave_critical());
        }
    }
}
