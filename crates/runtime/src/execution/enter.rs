//! Completes a call that has not reached its callee's body: it links the call, compiles the callee, or stops for a
//! safepoint or a stack overflow.

use super::helpers::{Outcome, caller};
use crate::class::{MethodFlags, Signature, most_specific};
use crate::linking::{handles, pool, slots};
use crate::{Class, Failure, Method, OrThrow, Result, Thread, Value, errors, globals, text, vm};
use abi::{REGISTER_ARGUMENTS, SMALL_FRAME, SlowFrame};
use classfile::{Kind, Opcode, access, descriptor};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

pub(crate) type Arguments<'s> = SmallVec<[Value<'s>; 8]>;

/// Where the calling convention has an argument.
fn place(thread: &Thread, slow: *mut SlowFrame, index: usize) -> *mut u64 {
    if index < REGISTER_ARGUMENTS {
        slow.cast::<u64>().wrapping_add(index)
    } else {
        thread.head.arguments[index].as_ptr()
    }
}

/// # Safety
/// `slow` is the frame of the stub that has called this helper.
pub(super) unsafe fn enter_method(thread: &mut Thread, slow: *mut SlowFrame) -> Result<Outcome> {
    // SAFETY: a call passes its callee's record.
    let mut method = unsafe { &*((*slow).method as *const Method) };
    let is_unresolved =
        [&globals().unresolved_call, &globals().unresolved_dispatch].iter().any(|link| link.target() == method);
    let site = is_unresolved.then(|| caller(thread).expect("Rust calls only resolved methods"));
    let (has_receiver, descriptor) = match site {
        Some((linkage, site)) => {
            let key = linkage.info.keys[usize::from(site.slot)];
            let descriptor = linkage.method().class().pool().name_and_type(key.index).1;
            (!matches!(key.opcode, Opcode::Invokestatic | Opcode::Invokedynamic), descriptor)
        }
        None => (!method.is_static(), method.descriptor()),
    };
    let kinds =
        has_receiver.then_some(Kind::Reference).into_iter().chain(descriptor::parameters(descriptor).map(Kind::of));
    // SAFETY: the caller has passed these arguments.
    let read = |(index, kind)| thread.value(kind, unsafe { *place(thread, slow, index) });
    let mut arguments: Arguments = kinds.enumerate().map(read).collect();

    if let Some((linkage, site)) = site {
        method = match linkage.info.keys[usize::from(site.slot)].opcode {
            // Only `linkToInterface` dispatches from such a site.
            Opcode::Invokestatic if method == globals().unresolved_dispatch.target() => {
                handles::select_member(thread, &arguments)?
            }
            _ => thread.unstepped(|thread| slots::link_call(thread, linkage, site.slot.into(), &mut arguments))?,
        };
    }
    method = method.replacement().unwrap_or(method);
    let Some(address) = prepare(thread, method, &arguments, slow as usize + size_of::<SlowFrame>() - abi::WORD)? else {
        return crate::thread::reserved_stack::overflow(thread, method, &arguments);
    };
    // SAFETY: the stub restores the registers from the slow frame.
    unsafe {
        arguments.iter().enumerate().for_each(|(index, argument)| *place(thread, slow, index) = argument.word(thread));
        (*slow).method = method.address();
    }
    Ok(Outcome::proceeding(address as u64))
}

/// Returns the address at which `method` can be entered with this stack pointer, unless the stack is full.
fn prepare(
    thread: &mut Thread,
    method: &'static Method,
    arguments: &[Value],
    stack_pointer: usize,
) -> Result<Option<usize>> {
    if method.is(MethodFlags::LINKER) {
        return Ok(Some(thread.head.code_base + method.head.entry.load(Acquire) as usize));
    } else if method.has(access::ABSTRACT) || method.is(MethodFlags::CONFLICT) {
        let receiver = arguments.first().and_then(|receiver| receiver.object());
        let class = receiver.map_or(method.class(), |receiver| receiver.class(thread));
        return Err(no_body(class, resolved_by_caller(thread, method).unwrap_or(method), method)).or_throw(thread);
    } else if method.linkage().is_none() {
        // An interface's instance method or a method handle can lead to a class that nothing has linked.
        method.class().link(thread)?;
        crate::objects::collection::make_room_for_code(thread, method)?;
    }
    let linkage = method.compile().or_throw(thread)?;
    let size = linkage.info.frame_size as usize;
    if !thread.has_stack(stack_pointer - if size > SMALL_FRAME { size } else { 0 }) {
        return Ok(None);
    }
    if let Some(observer) = vm().observer.filter(|observer| observer.watches(method)) {
        observer.entering(thread, method, arguments);
    } else if !method.is_open() {
        method.open_entry();
    }
    if thread.head.stack_limit.load(Relaxed) == usize::MAX {
        thread.poll();
    }
    // A method that is being watched stays closed. Any other may have better code by now.
    Ok(Some(if method.is_open() {
        thread.head.code_base + method.head.entry.load(Acquire) as usize
    } else {
        linkage.start()
    }))
}

/// The method that the calling instruction names, if it has selected this one.
fn resolved_by_caller(thread: &Thread, selected: &Method) -> Option<&'static Method> {
    let (linkage, site) = caller(thread)?;
    let key = linkage.info.keys.get(usize::from(site.slot))?;
    let is_dispatched = matches!(key.opcode, Opcode::Invokevirtual | Opcode::Invokeinterface);
    let entry = is_dispatched.then(|| pool::cached(linkage.method().class(), key.index))??;
    // SAFETY: a call's entry resolves to a method.
    unsafe { Method::at(entry) }.filter(|resolved| resolved.name() == selected.name())
}

fn no_body(receiver: &'static Class, resolved: &Method, method: &'static Method) -> Failure {
    if method.is(MethodFlags::CONFLICT) {
        let defaults = most_specific(receiver.all_interfaces(), Signature::of(method));
        let names: Vec<_> =
            defaults.iter().map(|method| format!("{}.{}", text(method.class().name), text(method.name()))).collect();
        return Failure::new(
            errors::INCOMPATIBLE_CLASS_CHANGE,
            format!("Conflicting default methods: {}", names.join(" ")),
        );
    }
    if method.class().is_interface() && receiver.all_interfaces().any(|interface| interface.has_defaults) {
        let [class, name, descriptor] = [receiver.name, method.name(), method.descriptor()].map(text);
        return Failure::new(errors::ABSTRACT_METHOD, format!("Method {class}.{name}{descriptor} is abstract"));
    }
    let (holder, shown) = (resolved.class(), Method::describe("", method.name(), method.descriptor()));
    let modifier = if resolved.has(access::ABSTRACT) { "abstract " } else { "" };
    let selection =
        if resolved == method { String::new() } else { format!(" Selected method is 'abstract {method}'.") };
    let message = format!(
        "Receiver class {receiver} does not define or inherit an implementation of the resolved method \
         '{modifier}{shown}' of {} {holder}.{selection}",
        holder.sort()
    );
    Failure::new(errors::ABSTRACT_METHOD, message)
}
