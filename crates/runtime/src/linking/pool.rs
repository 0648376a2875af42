//! Resolves constant-pool entries, once each.
//!
//! A resolved entry is the address of a class, a field, a method or a constant's value. An entry that has failed with
//! a `LinkageError` is the address of a cell with that error, plus one.

use super::dynamic;
use super::members::Reference;
use crate::class::Signature;
use crate::{Class, Field, Local, Method, OrThrow, Result, Thread, Thrown, Value, known};
use classfile::{Constant, Kind, tag};
use std::sync::atomic::{AtomicU32, Ordering};

const FAILED: usize = 1;

/// The entry, if it has been resolved.
#[inline]
pub fn cached(class: &'static Class, index: u16) -> Option<usize> {
    if index == class.file.this_class {
        return Some(class.original().address());
    }
    let entry = class.resolved_entries()?[usize::from(index)].load(Ordering::Acquire);
    (entry != 0 && entry & FAILED == 0).then_some(entry)
}

#[inline]
pub(super) fn entry(thread: &mut Thread, class: &'static Class, index: u16) -> Result<usize> {
    cached(class, index).map_or_else(|| thread.scope(|thread| resolve(thread, class, index)), Ok)
}

fn resolve(thread: &mut Thread, class: &'static Class, index: u16) -> Result<usize> {
    let entry = class.resolved_entry(index);
    if entry.load(Ordering::Acquire) == 0 {
        let value = match compute(thread, class, index) {
            Ok(value) => value,
            Err(thrown) => {
                // Looking for a member again gives the same error anyway.
                let is_member = matches!(class.pool().get(index), Some(Constant::Member { .. }));
                let Some(error) = remember_error(thread, class).filter(|_| !is_member) else { return Err(thrown) };
                if entry.compare_exchange(0, address_of(error) | FAILED, Ordering::AcqRel, Ordering::Acquire).is_ok() {
                    return Err(thrown);
                }
                thread.take_exception();
                0
            }
        };
        // The first thread to finish decides for all.
        _ = entry.compare_exchange(0, value, Ordering::AcqRel, Ordering::Acquire);
    }
    match entry.load(Ordering::Acquire) {
        failed if failed & FAILED != 0 => {
            // SAFETY: see the module's description.
            Err(repeat_error(thread, unsafe { &*((failed - FAILED) as *const _) }, class, index))
        }
        value => Ok(value),
    }
}

pub(super) fn address_of<T>(record: &'static T) -> usize {
    std::ptr::from_ref(record) as usize
}

/// Puts the pending exception in a cell if it is one that every later attempt must throw too.
pub(super) fn remember_error(thread: &Thread, class: &Class) -> Option<&'static AtomicU32> {
    // What fails while an image is built may work in a run, whose manifest or code can open a module first.
    let error = crate::vm().observer.is_none().then(|| thread.catch(known::linkage_error::CLASS))??;
    thread.throw_object(error);
    Some(class.unit.hold(Some(error.raw(thread))))
}

/// Throws an error like the one in the cell, with the current stack trace.
/// Without a message of its own it names the entry.
pub(super) fn repeat_error(thread: &mut Thread, cell: &AtomicU32, user: &Class, index: u16) -> Thrown {
    let name = match user.pool().get(index) {
        Some(Constant::Class(text) | Constant::MethodType(text)) => user.pool().utf8(text),
        Some(Constant::MethodHandle { member, .. }) => user.pool().name_and_type(member).0,
        Some(Constant::Dynamic { .. } | Constant::InvokeDynamic { .. } | Constant::Member { .. }) => {
            user.pool().name_and_type(index).0
        }
        _ => b"",
    };
    let earlier = thread.read_cell(cell).expect("the cell holds an error");
    let cause = thread.keep(earlier.reference(known::throwable::CAUSE).filter(|&cause| cause != earlier));
    let (class, message, earlier) = (earlier.class(), earlier.message(), thread.local(earlier));
    match class.loader.is_boot() {
        true => {
            thread.throw_caused(&crate::text(class.name), Some(&message.unwrap_or_else(|| crate::text(name))), cause)
        }
        false => thread.throw_object(earlier),
    }
}

fn compute(thread: &mut Thread, user: &'static Class, index: u16) -> Result<usize> {
    let pool = user.pool();
    let hold = |thread: &Thread, object: Local| address_of(user.unit.hold(Some(object.raw(thread))));
    Ok(match pool.get(index) {
        Some(Constant::Class(name)) => {
            let found = user.loader.load(thread, pool.utf8(name))?;
            user.loader.check_package_access(
                thread,
                found,
                thread.keep(user.mirror().reference(known::class::DOMAIN)),
            )?;
            user.check_access_to(found).or_throw(thread)?;
            found.address()
        }
        Some(Constant::Member { class: class_index, .. }) => {
            let (name, descriptor) = pool.name_and_type(index);
            let reference = Reference {
                user: Some(user.original()),
                class: class(thread, user, class_index)?,
                signature: Signature::new(name, descriptor),
            };
            match pool.tag(index) {
                tag::FIELDREF => reference.field(thread)?.address(),
                kind => reference.method(thread, kind == tag::INTERFACE_METHODREF)?.address(),
            }
        }
        Some(Constant::String(text)) => thread.intern_text(pool.utf8(text)).map(|string| hold(thread, string))?,
        Some(Constant::MethodType(text)) => {
            dynamic::method_type(thread, user, pool.utf8(text)).map(|made| hold(thread, made))?
        }
        Some(Constant::MethodHandle { kind, member }) => {
            dynamic::method_handle(thread, user, kind, member).map(|made| hold(thread, made))?
        }
        Some(Constant::Dynamic { .. }) => match dynamic::constant(thread, user, index)? {
            Value::Object(object) => address_of(user.unit.hold(thread.raw(object))),
            Value::Bits(bits) => user.unit.copy(&[bits]).as_ptr() as usize,
        },
        other => unreachable!("{other:?} needs no resolution"),
    })
}

macro_rules! records {
    ($($function:ident: $record:ty),*) => {$(
        /// The caller has checked the entry's tag.
        #[inline]
        pub fn $function(thread: &mut Thread, user: &'static Class, index: u16) -> Result<&'static $record> {
            // SAFETY: an entry with that tag resolves to such a record.
            Ok(unsafe { &*(entry(thread, user, index)? as *const $record) })
        }
    )*};
}
records!(class: Class, field: Field, method: Method);

/// What `ldc` pushes for a loadable entry, with its kind.
pub fn constant<'s>(thread: &mut Thread<'s>, user: &'static Class, index: u16) -> Result<(Kind, Value<'s>)> {
    let kind = Kind::of(user.pool().loadable_type(index).expect("the entry is loadable"));
    let value = match user.pool().get(index) {
        Some(Constant::Integer(number)) => number.into(),
        Some(Constant::Long(number)) => number.into(),
        Some(Constant::Float(bits)) => Value::Bits(bits.into()),
        Some(Constant::Double(bits)) => Value::Bits(bits),
        Some(Constant::Class(_)) => class(thread, user, index).map(|class| thread.mirror(class))?.into(),
        // SAFETY: the other constants resolve to a cell if they are references, and else to a word.
        _ => unsafe {
            let address = entry(thread, user, index)?;
            thread.value(
                kind,
                if kind == Kind::Reference { (*(address as *const u32)).into() } else { *(address as *const u64) },
            )
        },
    };
    Ok((kind, value))
}
