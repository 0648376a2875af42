//! `MethodHandleNatives`: ties a `MemberName` to a field or a method.

use classfile::access;
use entry_macro::jvm_entry;
use runtime::class::{MethodFlags, Signature};
use runtime::known::{self, member_name::*, method_type};
use runtime::linking::handles::target_of;
use runtime::linking::members::Reference;
use runtime::loading::constraints::Occasion;
use runtime::objects::reflection::{self, FIELD_MODIFIERS, METHOD_MODIFIERS};
use runtime::thread::doorway::Handle;
use runtime::{Class, Field, Local, Method, OrThrow, Raw, Result, Thread, errors};

/// The flags of a `MemberName`, above its modifiers.
const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
pub(crate) const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
pub(crate) const HIDDEN: i32 = 1 << 22;
const KIND_SHIFT: u32 = 24;

/// The reference kinds of JVMS 5.4.3.5. A field's setter is two after its getter.
const GET_FIELD: i32 = 1;
const GET_STATIC: i32 = 2;
const INVOKE_VIRTUAL: i32 = 5;
const INVOKE_STATIC: i32 = 6;
const INVOKE_SPECIAL: i32 = 7;
const INVOKE_INTERFACE: i32 = 9;

/// The mode of `MethodHandles.publicLookup`, whose class says nothing about loaders.
const UNCONDITIONAL: i32 = 0x20;

bindings! {
    b"java/lang/invoke/MethodHandleNatives" {
        b"registerNatives" => crate::nothing,
        // It lets assertions compare constants with the VM's, and 0 ends the list.
        b"getNamedCon" => crate::nothing,
        // Compiled code that depends on a call site holds the site itself.
        b"clearCallSiteContext" => crate::nothing,
        b"init" => init,
        b"expand" => expand,
        b"resolve" => resolve,
        b"objectFieldOffset" => field_offset,
        b"staticFieldOffset" => field_offset,
        b"staticFieldBase" => field_base,
        b"getMemberVMInfo" => member_info,
        b"setCallSiteTargetNormal" => set_target,
        b"setCallSiteTargetVolatile" => set_target,
    }
}

fn kind_of(member: Raw) -> i32 {
    member.get(FLAGS) >> KIND_SHIFT & 0xF
}

fn bind_field(member: Raw, field: &Field, is_setter: bool) {
    let kind = if field.is_static() { GET_STATIC } else { GET_FIELD } + 2 * i32::from(is_setter);
    let trust = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    member.set(FLAGS, i32::from(field.info.access & FIELD_MODIFIERS) | IS_FIELD | trust | kind << KIND_SHIFT);
    member.set(DISPATCH, field.offset.into());
    member.set_reference(HOLDER, Some(field.class().mirror()));
}

/// `named` is the class through which the method was found.
pub(crate) fn bind_method(member: Raw, method: &'static Method, named: &'static Class, may_dispatch: bool) {
    let (kind, holder, dispatch) = match method.class() {
        holder if method.is_static() => (INVOKE_STATIC, holder, 0),
        holder if !may_dispatch || method.is_statically_bound() => {
            (INVOKE_SPECIAL, holder, method.virtual_word(holder))
        }
        holder if !holder.is_interface() => (INVOKE_VIRTUAL, holder, method.virtual_word(holder)),
        holder if named.is_interface() => (INVOKE_INTERFACE, holder, method.interface_word().unwrap_or_default()),
        _ => (INVOKE_VIRTUAL, named, method.virtual_word(named)),
    };
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitivity = if method.is(MethodFlags::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    // A linker has the parameters that it was asked for with.
    let modifiers =
        method.access & METHOD_MODIFIERS & if method.is(MethodFlags::LINKER) { !access::VARARGS } else { !0 };
    member.set(FLAGS, i32::from(modifiers) | sort | sensitivity | kind << KIND_SHIFT);
    member.set(TARGET, method.address());
    // The class library may still turn a special call into a virtual or an interface call of the same member.
    let for_interface = method.interface_word().filter(|_| holder.is_interface());
    member.set(DISPATCH, for_interface.unwrap_or(dispatch));
    member.set_reference(HOLDER, Some(holder.mirror()));
}

#[jvm_entry]
fn init<'s>(thread: &mut Thread, _: Handle, member: Local<'s>, reflected: Local<'s>) {
    let (member, reflected) = (member.raw(thread), reflected.raw(thread));
    if known::reflected_field::CLASS.is(reflected.class()) {
        bind_field(member, reflection::field_of(reflected), false);
    } else if let method = reflection::method_of(reflected)
        && !method.is_signature_polymorphic()
    {
        bind_method(member, method, method.class(), true);
    }
}

#[jvm_entry]
fn expand<'s>(thread: &mut Thread, _: Handle, member: Local<'s>) -> Result<()> {
    let Some(method) = target_of(member.raw(thread)) else { return Ok(()) };
    for (field, text) in [(NAME, method.name()), (TYPE, method.descriptor())] {
        if member.raw(thread).read_reference(field.offset()).is_none() {
            let text = thread.intern_text(text)?;
            member.raw(thread).set_reference(field, Some(text.raw(thread)));
        }
    }
    Ok(())
}

/// The descriptor that a `MethodType`, a `Class` or a `String` stands for.
fn descriptor_of(described: Raw) -> Vec<u8> {
    if known::class::CLASS.is(described.class()) {
        return described.mirrored().descriptor();
    } else if !method_type::CLASS.is(described.class()) {
        return described.to_mutf8();
    }
    let parameters = described.reference(method_type::PARAMETERS).into_iter().flat_map(Raw::references).flatten();
    let result = described.reference(method_type::RESULT).map(descriptor_of).unwrap_or_default();
    [vec![b'('], parameters.flat_map(descriptor_of).collect(), vec![b')'], result].concat()
}

fn link(thread: &mut Thread, member: Local, user: Option<&'static Class>) -> Result<()> {
    let raw = member.raw(thread);
    let (Some(class), Some(name), Some(described)) = (raw.class_in(HOLDER), raw.reference(NAME), raw.reference(TYPE))
    else {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "nothing to resolve"));
    };
    let (name, descriptor, flags, kind) = (name.to_mutf8(), descriptor_of(described), raw.get(FLAGS), kind_of(raw));
    user.map_or(Ok(()), |user| user.check_access_to(class)).or_throw(thread)?;
    class.link(thread)?;
    let reference = Reference { user, class, signature: Signature::new(&name, &descriptor) };
    if flags & IS_FIELD != 0 {
        // The class library checks the access to a field itself, and has better words for it.
        let field = Reference { user: None, ..reference }.field(thread)?;
        reference.constrain(thread, field.class(), Occasion::Field(field))?;
        bind_field(member.raw(thread), field, kind > GET_STATIC);
        return Ok(());
    }
    let in_interface =
        if matches!(kind, INVOKE_VIRTUAL | INVOKE_INTERFACE) { kind == INVOKE_INTERFACE } else { class.is_interface() };
    let mut method = reference.method(thread, in_interface)?;
    // A call with an appendix needs an invoker, which the class library makes.
    let is_unlinkable = method.is_signature_polymorphic() && !method.is(MethodFlags::LINKER);
    if is_unlinkable || name.starts_with(b"<") && flags & IS_CONSTRUCTOR == 0 {
        return Err(thread.throw(errors::NO_SUCH_METHOD, "method resolution failed"));
    }
    method.expect_static(kind == INVOKE_STATIC).or_throw(thread)?;
    if kind == INVOKE_SPECIAL && !method.has(access::PRIVATE) {
        method = method.select_special(user, class).or_throw(thread)?;
    }
    bind_method(member.raw(thread), method, class, matches!(kind, INVOKE_VIRTUAL | INVOKE_INTERFACE));
    Ok(())
}

#[jvm_entry]
fn resolve<'s>(
    thread: &mut Thread,
    _: Handle,
    member: Local<'s>,
    user: Option<&'static Class>,
    mode: i32,
    is_speculative: bool,
) -> Result<Option<Local<'s>>> {
    if member.raw(thread).get(TARGET) != 0 {
        return Ok(Some(member));
    }
    let user = user.filter(|_| mode & UNCONDITIONAL == 0 || mode < 0);
    match is_speculative {
        true => thread.unless_thrown(known::linkage_error::CLASS, |thread| link(thread, member, user).map(|()| member)),
        false => link(thread, member, user).map(|()| Some(member)),
    }
}

#[jvm_entry]
fn field_offset<'s>(thread: &mut Thread, _: Handle, member: Local<'s>) -> u64 {
    member.raw(thread).get(DISPATCH)
}

#[jvm_entry]
fn field_base<'s>(thread: &mut Thread, _: Handle, member: Local<'s>) -> Option<&'static Class> {
    member.raw(thread).class_in(HOLDER)
}

/// What the class library's assertions check a member against: an index that is negative for a direct call, and a target.
#[jvm_entry]
fn member_info<'s>(thread: &mut Thread<'s>, _: Handle, member: Local<'s>) -> Result<Local<'s>> {
    let raw = member.raw(thread);
    let index: i64 = if matches!(kind_of(raw), INVOKE_VIRTUAL | INVOKE_INTERFACE) || raw.get(FLAGS) & IS_FIELD != 0 {
        0
    } else {
        -1
    };
    let target = if raw.get(FLAGS) & IS_FIELD != 0 { thread.keep(raw.reference(HOLDER)) } else { Some(member) };
    let index = runtime::objects::boxes::wrap(thread, classfile::Kind::Long, index.into())?;
    thread.array_of_locals(known::object::CLASS.loaded(), &[index, target])
}

#[jvm_entry]
fn set_target<'s>(thread: &mut Thread, _: Handle, site: Local<'s>, target: Local<'s>) -> Result<()> {
    known::call_site::CLASS.load(thread)?;
    site.raw(thread).set_reference(known::call_site::TARGET, Some(target.raw(thread)));
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    runtime::execution::tiers::note_call_site_change(thread, site);
    Ok(())
}

/// The function of the signature-polymorphic methods, which only reflection and JNI reach.
#[jvm_entry]
pub(crate) fn reject_reflection(thread: &mut Thread) -> Result<usize> {
    let method = runtime::execution::frames::Frames::of(thread).next().expect("a native has a frame").method();
    let subject = match known::var_handle::CLASS.is(method.class()) {
        true => "VarHandle access mode methods".to_owned(),
        false => format!("MethodHandle.{}", runtime::text(method.name())),
    };
    Err(thread.throw(errors::UNSUPPORTED, format!("{subject} cannot be invoked reflectively")))
}
