//! The primitives under method handles: linkers, and the words in a `MemberName` that they jump through.

use crate::class::{MethodFlags, Signature};
use crate::known::{self, member_name};
use crate::metadata::{Area, Link, Unit};
use crate::{Class, Method, OrThrow, Raw, Result, Thread, Value, errors, globals};
use abi::{CallKind, Helper, Linker, MAX_ARGUMENTS, MethodHead};
use classfile::descriptor;
use std::sync::atomic::Ordering::Release;

const LINK_TO: [(&[u8], CallKind); 5] = [
    (b"linkToStatic", CallKind::Static),
    (b"linkToSpecial", CallKind::Special),
    (b"linkToVirtual", CallKind::Virtual),
    (b"linkToInterface", CallKind::Interface),
    (b"linkToNative", CallKind::Static),
];

/// The linkers that have been needed so far.
#[repr(C)]
pub(crate) struct Linkers {
    invoke_basic: Link<Method>,
    thaw: Link<Method>,
    /// By the position of the `MemberName`, and by kind.
    link_to: [[Link<Method>; LINK_TO.len()]; MAX_ARGUMENTS],
}

/// A record with another's identity, but no code and one more flag.
pub fn copy_method(unit: &Unit, original: &Method, flag: u16) -> &'static Method {
    let entry = globals().shared_code.target().helper_stubs[Helper::EnterMethod as usize];
    let copy = Method {
        head: MethodHead { entry: entry.into(), ..MethodHead::default() },
        signature: original.signature,
        dispatch_index: original.dispatch_index().into(),
        index: original.index,
        access: original.access,
        result_kind: original.result_kind,
        flags: original.flags | flag,
        ..Method::default()
    };
    let copy = unit.store(Area::Mutable, copy);
    copy.class.set(original.class.get());
    copy.this.set(Some(copy));
    copy
}

fn linker_method(link: &Link<Method>, declared: &Method, linker: impl FnOnce() -> Linker) -> &'static Method {
    link.get().unwrap_or_else(|| {
        let permanent = globals().permanent.target();
        let method = copy_method(permanent, declared, MethodFlags::LINKER);
        method.head.entry.store(permanent.install_code(&masm::linker(linker())), Release);
        link.set_once(method)
    })
}

/// Takes the size of the current continuation's frames, and goes on in them.
pub(crate) fn thaw_method() -> &'static Method {
    let linkers = &globals().linkers;
    linkers.thaw.get().unwrap_or_else(|| {
        let enter = known::continuation::CLASS.loaded().methods.iter().find(|method| method.name() == b"enter");
        linker_method(&linkers.thaw, enter.expect("a continuation can be entered"), || Linker::Thaw)
    })
}

/// What a call with any descriptor resolves to: a linker, or the declared method if the class library links the call.
pub(super) fn polymorphic_method(class: &'static Class, signature: Signature) -> Option<&'static Method> {
    let holder =
        class.lineage().find(|class| known::method_handle::CLASS.is(class) || known::var_handle::CLASS.is(class))?;
    let declared =
        holder.methods.iter().find(|method| method.is_signature_polymorphic() && method.name() == signature.name)?;
    let linkers = &globals().linkers;
    if signature.name == b"invokeBasic" {
        return Some(linker_method(&linkers.invoke_basic, declared, || Linker::InvokeBasic {
            form: known::method_handle::FORM.offset() as u32,
            entry: known::lambda_form::ENTRY.offset() as u32,
            dispatch: member_name::TARGET.offset() as u32,
        }));
    }
    let Some(kind) = LINK_TO.iter().position(|(name, _)| *name == signature.name) else { return Some(declared) };
    let (member, call) = (descriptor::parameters(signature.descriptor).count().checked_sub(1)?, LINK_TO[kind].1);
    let dispatch = if signature.name == b"linkToNative" {
        // In place of a member, it gets an entry point whose "stub" is a native method.
        known::native_entry::CLASS.if_loaded()?;
        known::native_entry::STUB.offset()
    } else if matches!(call, CallKind::Static | CallKind::Special) {
        member_name::TARGET.offset()
    } else {
        member_name::DISPATCH.offset()
    };
    Some(linker_method(&linkers.link_to[member][kind], declared, || Linker::LinkTo {
        call,
        member: member as u16,
        dispatch: dispatch as u32,
    }))
}

/// Which of the method-handle primitives a method is.
pub(crate) fn linker_of(method: &Method) -> Option<optimizer::vm::Linker> {
    use optimizer::vm::Linker::{InvokeBasic, LinkTo};
    let name = method.is(MethodFlags::LINKER).then(|| method.name())?;
    let link_to = LINK_TO.iter().find(|(known, _)| *known == name).map(|&(_, kind)| LinkTo(kind));
    link_to.or((name == b"invokeBasic").then_some(InvokeBasic))
}

/// The method that a `MemberName` has been resolved to.
pub fn target_of(member: Raw) -> Option<&'static Method> {
    // SAFETY: the field holds a method only if the member is no field, and the member keeps its class alive.
    unsafe { Method::at(member.get(member_name::TARGET)) }
}

/// Finds the callee of a `linkToInterface` that dispatch has not found, or the reason why there is none.
pub(crate) fn select_member(thread: &mut Thread, arguments: &[Value]) -> Result<&'static Method> {
    let [receiver, member] =
        [arguments.first(), arguments.last()].map(|argument| argument.and_then(|value| value.object()));
    match receiver.zip(member.and_then(|member| target_of(member.raw(thread)))) {
        Some((receiver, resolved)) => receiver.class(thread).select(resolved).or_throw(thread),
        None => Err(thread.throw_bare(errors::NULL_POINTER)),
    }
}
