//! Decides how far optimized code may rely on a field's keeping its value.

use super::TIERS;
use crate::metadata::Area;
use crate::{known, vm};
use classfile::access;
use optimizer::vm::Constancy;

/// The packages and classes of the library whose final fields nothing changes.
const TRUSTED_PACKAGES: [&[u8]; 9] = [
    b"java/lang",
    b"java/lang/foreign",
    b"java/lang/invoke",
    b"jdk/incubator/vector",
    b"jdk/internal/foreign",
    b"jdk/internal/foreign/layout",
    b"jdk/internal/reflect",
    b"jdk/internal/vm/vector",
    b"sun/invoke/util",
];
const SESSION: &[u8] = b"jdk/internal/foreign/MemorySessionImpl";
const TRUSTED_SUFFIX: &[u8] = b"FieldUpdaterImpl";

pub(super) fn field_id(field: &crate::Field) -> u32 {
    (field.address() - vm().metadata.space.start(Area::Constant)) as u32 | 1 << 31
}

pub(super) fn constancy(field: &crate::Field) -> Constancy {
    let holder = field.class();
    let is_trusted = holder.loader.is_boot()
        && (TRUSTED_PACKAGES.contains(&crate::loading::loader::package_name(holder.name))
            || holder.name.ends_with(TRUSTED_SUFFIX));
    match field.name() {
        b"referent" if known::reference::CLASS.is(holder) => Constancy::Weak,
        b"target" if known::call_site::CLASS.is(holder) => Constancy::Watched,
        b"state"
            if is_trusted
                && holder.name == SESSION
                && let Some(owner) = holder.field_named(b"owner") =>
        {
            Constancy::Session { owner: field_id(owner) }
        }
        b"in" | b"out" | b"err" if known::system::CLASS.is(holder) => Constancy::Varies,
        _ if !field.has(access::FINAL) || field.is_static() && !holder.is_initialized() => Constancy::Varies,
        _ if vm().observer.is_some_and(|observer| observer.is_renewed(field)) => Constancy::Varies,
        _ if TIERS.lock().assumptions.has_loose_finals(holder) => Constancy::Varies,
        _ if is_trusted || field.is_trusted_final() => Constancy::Trusted,
        _ => Constancy::Final,
    }
}
