//! Fills the slots through which compiled code reaches everything outside its own method.

use super::dynamic;
use super::pool::{self, address_of};
use crate::execution::linkage::Linkage;
use crate::locks::{Mutex, Rank};
use crate::{Class, Failure, Field, Method, OrThrow, Result, Thread, Value, errors, globals, text};
use abi::SlotKey;
use classfile::{Kind, Opcode, access, instructions, null_message, tag};
use smallvec::SmallVec;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// From this class-file version on, only initializers may assign final fields.
pub(crate) const STRICT_FINALS: u16 = 53;

/// Makes the two slots of a call with an appendix change together.
static CALL_SITES: Mutex<()> = Mutex::new(Rank::Leaf, ());

/// What an instruction has been linked to.
struct Linked {
    value: u64,
    /// What the slot may hold from now on.
    stored: Option<u64>,
    /// The class that must be initialized first.
    needs: Option<&'static Class>,
}

impl Linked {
    fn new(value: usize) -> Self {
        Self { value: value as u64, stored: Some(value as u64), needs: None }
    }

    /// Whether the instruction can stop checking that a class is initialized.
    fn is_settled(&self, user: &Method) -> bool {
        // Only the thread that initializes a class can get into its static methods meanwhile.
        self.needs.is_none_or(|class| class.is_initialized() || user.is_static() && user.class() == class)
    }

    fn publish(&self, linkage: &Linkage, slot: usize) {
        if let Some(stored) = self.stored.filter(|_| self.is_settled(linkage.method())) {
            linkage.slots()[slot].store(stored, Release);
        }
    }
}

fn has_appendix(linkage: &Linkage, slot: usize) -> bool {
    linkage.info.keys.get(slot + 1).is_some_and(|next| next.opcode == Opcode::Nop)
}

fn unresolved(linkage: &Linkage, slot: usize) -> u64 {
    let key = linkage.info.keys[slot];
    match key.opcode {
        Opcode::Nop => address_of(&globals().null) as u64,
        Opcode::Invokevirtual if !key.direct && !has_appendix(linkage, slot) => {
            globals().unresolved_dispatch.target().direct_word()
        }
        Opcode::Invokevirtual | Opcode::Invokestatic | Opcode::Invokespecial | Opcode::Invokedynamic => {
            globals().unresolved_call.target().address() as u64
        }
        _ => 0,
    }
}

pub fn is_resolved(linkage: &Linkage, slot: usize) -> bool {
    linkage.slots()[slot].load(Acquire) != unresolved(linkage, slot)
}

/// Gives a new method's slots their first values, from what its class has resolved before.
pub(crate) fn prefill(linkage: &'static Linkage) {
    for slot in 0..linkage.info.keys.len() {
        linkage.slots()[slot].store(unresolved(linkage, slot), Relaxed);
        fill_from_pool(linkage, slot);
    }
}

/// Fills a slot if its pool entry is resolved, and no program could tell that this was done early.
pub fn fill_from_pool(linkage: &'static Linkage, slot: usize) {
    let key = linkage.info.keys[slot];
    let entry = match key.opcode {
        Opcode::Newarray => Some(0),
        _ if key.opcode == Opcode::Nop || has_appendix(linkage, slot) => None,
        _ => pool::cached(linkage.method().class(), key.index),
    };
    if let Some(Ok(linked)) = entry.map(|entry| link(linkage.method(), key, entry)) {
        linked.publish(linkage, slot);
    }
}

/// An instruction's value and what its slot would hold, if it has nothing left to resolve, check or initialize.
pub(crate) fn link_now(user: &'static Method, key: SlotKey) -> Option<(u64, Option<u64>, Option<&'static Class>)> {
    let entry = if key.opcode == Opcode::Newarray { 0 } else { pool::cached(user.class(), key.index)? };
    link(user, key, entry)
        .ok()
        .map(|linked| (linked.value, linked.stored, linked.needs.filter(|_| !linked.is_settled(user))))
}

/// The method and the appendix's cell, once a call with an appendix has been linked.
pub(crate) fn linked_call_site(linkage: &Linkage, slot: usize) -> Option<(&'static Method, &'static AtomicU32)> {
    let read = |slot: usize| linkage.slots()[slot].load(Acquire) as usize;
    // SAFETY: the first slot gets its method after the second has got its cell.
    is_resolved(linkage, slot).then(|| unsafe { (&*(read(slot) as *const Method), &*(read(slot + 1) as *const _)) })
}

/// Links the instruction of a slot, and returns what it needs now.
pub fn resolve(thread: &mut Thread, linkage: &'static Linkage, slot: usize) -> Result<u64> {
    let (user, key) = (linkage.method(), linkage.info.keys[slot]);
    let entry = if key.opcode == Opcode::Newarray { 0 } else { pool::entry(thread, user.class(), key.index)? };
    let linked = link(user, key, entry).or_throw(thread)?;
    linked.needs.map_or(Ok(()), |class| class.initialize(thread))?;
    linked.publish(linkage, slot);
    Ok(linked.value)
}

/// Resolves the pool entry of a slot and fills the slot if it can, but initializes nothing.
pub fn resolve_early(thread: &mut Thread, linkage: &'static Linkage, slot: usize) -> Result<()> {
    pool::entry(thread, linkage.method().class(), linkage.info.keys[slot].index)?;
    fill_from_pool(linkage, slot);
    Ok(())
}

/// Links a call, and returns its callee. The arguments gain the appendix if there is one.
pub(crate) fn link_call<'s>(
    thread: &mut Thread<'s>,
    linkage: &'static Linkage,
    slot: usize,
    arguments: &mut SmallVec<[Value<'s>; 8]>,
) -> Result<&'static Method> {
    if has_appendix(linkage, slot) {
        link_call_site(thread, linkage, slot)?;
        // SAFETY: the second slot holds the address of a cell.
        let appendix = thread.read_cell(unsafe { &*(linkage.slots()[slot + 1].load(Acquire) as *const _) });
        arguments.push(thread.keep(appendix).into());
    }
    let key = linkage.info.keys[slot];
    let value =
        if has_appendix(linkage, slot) { linkage.slots()[slot].load(Acquire) } else { resolve(thread, linkage, slot)? };
    // SAFETY: linking a call yields a method.
    let method = unsafe { &*(value as *const Method) };
    let is_dispatched = matches!(key.opcode, Opcode::Invokevirtual | Opcode::Invokeinterface)
        && !key.direct
        && !has_appendix(linkage, slot);
    let is_special = key.opcode == Opcode::Invokespecial && !method.is_constructor();
    let Some(receiver) =
        arguments.first().and_then(|receiver| receiver.object()).filter(|_| is_dispatched || is_special)
    else {
        return Ok(method);
    };
    let (user, class) = (linkage.method().class(), receiver.class(thread));
    if is_special && user.is_interface() && !class.is_subtype_of(user) {
        let message = format!("Receiver class {class} must be the current class or a subtype of interface {user}");
        return Err(thread.throw(errors::ILLEGAL_ACCESS, message));
    } else if is_special {
        return Ok(method);
    }
    let named = pool::class(thread, user, user.pool().member(key.index).class_index)?;
    if named.is_interface() && !class.is_subtype_of(named) {
        let message = format!("Class {class} does not implement the requested interface {named}");
        return Err(thread.throw(errors::INCOMPATIBLE_CLASS_CHANGE, message));
    }
    class.select(method).or_throw(thread)
}

/// A site that has failed keeps its first slot unresolved, and has a cell with the error in its second.
pub fn link_call_site(thread: &mut Thread, linkage: &'static Linkage, slot: usize) -> Result<()> {
    let (user, key, slots) = (linkage.method().class(), linkage.info.keys[slot], linkage.slots());
    if !is_resolved(linkage, slot + 1) {
        let holder =
            (key.opcode != Opcode::Invokedynamic).then(|| pool::method(thread, user, key.index)).transpose()?;
        let (method, cell) = match dynamic::call_site(thread, user, key.index, holder.map(Method::class)) {
            Ok((method, appendix)) => (Some(method), user.unit.hold(thread.raw(appendix))),
            Err(thrown) => (None, pool::remember_error(thread, user).ok_or(thrown)?),
        };
        let _guard = CALL_SITES.lock();
        if !is_resolved(linkage, slot + 1) {
            slots[slot + 1].store(address_of(cell) as u64, Release);
            method.inspect(|method| slots[slot].store(method.address() as u64, Release));
            return thread.check_exception();
        }
        thread.take_exception();
    }
    // Another thread may be between its two stores.
    drop(CALL_SITES.lock());
    if is_resolved(linkage, slot) {
        Ok(())
    } else {
        // SAFETY: the second slot holds the address of a cell.
        Err(pool::repeat_error(thread, unsafe { &*(slots[slot + 1].load(Acquire) as *const _) }, user, key.index))
    }
}

/// Makes the checks that belong to an instruction, given its resolved pool entry.
fn link(user: &'static Method, key: SlotKey, entry: usize) -> Result<Linked, Failure> {
    use Opcode::*;
    // SAFETY: verified code uses each instruction with an entry of the kind that is read here.
    let (class, field, method) =
        unsafe { (|| &*(entry as *const Class), || &*(entry as *const Field), || &*(entry as *const Method)) };
    Ok(match key.opcode {
        Getfield | Putfield | Getstatic | Putstatic => link_field(user, key.opcode, field())?,
        Invokevirtual | Invokespecial | Invokestatic | Invokeinterface => link_method(user, key, method())?,
        New if class().is_abstract() => return Err(Failure::new(errors::INSTANTIATION, class().to_string())),
        New if class().layout.shape == heap::Shape::Mirror => {
            return Err(Failure::new(errors::ILLEGAL_ACCESS, class().to_string()));
        }
        // The slow path registers the object for finalization.
        New => Linked {
            stored: (!class().has_finalizer).then_some(entry as u64),
            needs: Some(class()),
            ..Linked::new(entry)
        },
        Newarray => Linked::new(
            Class::primitive(Kind::from_array_code(key.index as u8).unwrap_or(Kind::Int)).array_class().address(),
        ),
        Anewarray => Linked::new(class().array_class().address()),
        Ldc if user.class().pool().tag(key.index) == tag::CLASS => Linked::new(address_of(class().mirror_cell())),
        _ => Linked::new(entry),
    })
}

fn link_field(user: &Method, opcode: Opcode, field: &'static Field) -> Result<Linked, Failure> {
    let (holder, is_static) = (field.class(), matches!(opcode, Opcode::Getstatic | Opcode::Putstatic));
    let is_store = matches!(opcode, Opcode::Putfield | Opcode::Putstatic);
    let (sort, initializer) = if is_static { ("static", "<clinit>") } else { ("non-static", "<init>") };
    let shown = std::fmt::from_fn(|out| write!(out, "field {holder}.{}", text(field.name())));
    if field.is_static() != is_static {
        return Err(Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, format!("Expected {sort} {shown}")));
    } else if is_store && field.has(access::FINAL) {
        let refuse = |place| {
            Err(Failure::new(
                errors::ILLEGAL_ACCESS,
                format!("Update to {sort} final {shown} attempted from a different {place}"),
            ))
        };
        if user.class().original() != holder {
            return refuse(format!("class ({}) than the field's declaring class", user.class()));
        } else if holder.file.major >= STRICT_FINALS && user.name() != initializer.as_bytes() {
            return refuse(format!("method ({}) than the initializer method {initializer} ", text(user.name())));
        }
    }
    let value = (field.offset as usize + if is_static { holder.mirror().address() } else { 0 }) as u64;
    let stored = if is_store && field.has(access::VOLATILE) { value.wrapping_neg() } else { value };
    Ok(Linked { value, stored: Some(stored), needs: is_static.then_some(holder) })
}

/// The verifier lets any object pass for an interface, so in one an `invokespecial` on anything but `this` keeps to
/// the slow path, which checks it.
fn checks_receiver(caller: &Method, key: SlotKey) -> bool {
    let pool = caller.class().pool();
    if key.opcode != Opcode::Invokespecial || !caller.class().is_interface() || pool.member(key.index).name == b"<init>"
    {
        return false;
    }
    let code = caller.code().unwrap_or_default();
    let mut calls =
        instructions(code.bytecode).filter(|(_, call)| (call.opcode, call.index) == (key.opcode, key.index));
    caller.is_static() || calls.any(|(bci, _)| !null_message::has_first_local_as_receiver(pool, code, bci))
}

/// The value is always a method, while the slot of a dispatched call gets a dispatch word.
fn link_method(caller: &'static Method, key: SlotKey, method: &'static Method) -> Result<Linked, Failure> {
    let user = caller.class();
    method.expect_static(key.opcode == Opcode::Invokestatic)?;
    let named = || {
        let entry =
            pool::cached(user, user.pool().member(key.index).class_index).expect("a member's class is resolved first");
        // SAFETY: that entry is a class.
        unsafe { &*(entry as *const Class) }
    };
    let linked = Linked::new(method.address());
    Ok(match key.opcode {
        _ if key.direct => linked,
        Opcode::Invokestatic => Linked { needs: Some(method.class()), ..linked },
        Opcode::Invokespecial => {
            let linked = Linked::new(method.select_special(Some(user), named())?.address());
            Linked { stored: linked.stored.filter(|_| !checks_receiver(caller, key)), ..linked }
        }
        Opcode::Invokevirtual => Linked { stored: Some(method.virtual_word(named())), ..linked },
        _ => Linked { stored: method.interface_word(), ..linked },
    })
}
