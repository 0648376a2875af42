//! Loader constraints (JVMS 5.3.4): loaders whose classes share a member must agree on the types in its descriptor.

use crate::locks::{Mutex, Rank};
use crate::metadata::Unit;
use crate::{Class, Failure, Loader, dotted, errors};
use std::collections::BTreeMap;

/// Loaders that must all give one class for a name, and that class once any has it.
struct Group {
    loaders: Vec<&'static Loader>,
    class: Option<&'static Class>,
}

// SAFETY: the records are shared by design.
unsafe impl Send for Group {}

static GROUPS: Mutex<BTreeMap<Vec<u8>, Vec<Group>>> = Mutex::new(Rank::Constraints, BTreeMap::new());

fn class_names(mut descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = memchr::memchr(b'L', descriptor)? + 1;
        let end = start + memchr::memchr(b';', &descriptor[start..])?;
        let name = &descriptor[start..end];
        descriptor = &descriptor[end..];
        Some(name)
    })
}

/// Ties the loaders of two classes together for each class in a descriptor.
pub fn impose(descriptor: &[u8], user: &Class, holder: &Class, activity: impl Fn() -> String) -> Result<(), Failure> {
    let loaders = [user.loader, holder.loader];
    if loaders[0] == loaders[1] {
        return Ok(());
    }
    // Only the JDK's own loaders can define a class under `java/`, so there is one of each name.
    let conflict = class_names(descriptor).filter(|name| !name.starts_with(b"java/")).find(|name| !tie(name, loaders));
    conflict.map_or(Ok(()), |name| {
        let message = format!(
            "loader constraint violation: when {} the class loader {} of the current class, {user}, and the class \
             loader {} for the member's defining class, {holder}, have different Class objects for the type {} used in \
             the signature ({})",
            activity(),
            user.loader,
            holder.loader,
            dotted(name),
            user.locate_with(holder),
        );
        Err(Failure::new(errors::LINKAGE, message))
    })
}

fn tie(name: &[u8], loaders: [&'static Loader; 2]) -> bool {
    let loaded = || loaders.map(|loader| loader.classes.find(name));
    if let [Some(first), Some(second)] = loaded() {
        return first == second;
    }
    let mut all = GROUPS.lock();
    let groups = all.entry(name.to_vec()).or_default();
    let is_involved = |group: &Group| loaders.iter().any(|loader| group.loaders.contains(loader));
    let mut classes =
        groups.iter().filter(|group| is_involved(group)).map(|group| group.class).chain(loaded()).flatten();
    let class = classes.next();
    if classes.any(|other| Some(other) != class) {
        return false;
    }
    let involved = groups.extract_if(.., |group| is_involved(group));
    let mut merged: Vec<_> =
        involved.flat_map(|group| group.loaders).filter(|loader| !loaders.contains(loader)).collect();
    merged.extend(loaders);
    groups.push(Group { loaders: merged, class });
    true
}

/// Checks that a loader may answer a class's name with that class.
pub(super) fn admit(loader: &'static Loader, class: &'static Class) -> Result<(), Failure> {
    let mut all = GROUPS.lock();
    let group =
        all.get_mut(class.name).and_then(|groups| groups.iter_mut().find(|group| group.loaders.contains(&loader)));
    match group.map(|group| *group.class.get_or_insert(class)) {
        Some(earlier) if earlier != class => {
            let message = format!(
                "loader constraint violation: loader {loader} wants to load class {class}. A different class with the \
                 same name was previously loaded by {}. ({})",
                earlier.loader,
                earlier.locate(),
            );
            Err(Failure::new(errors::LINKAGE, message))
        }
        _ => Ok(()),
    }
}

pub(crate) fn forget(dead: &[&'static Unit]) {
    let dead: hashbrown::HashSet<_> = dead.iter().map(|unit| unit.address()).collect();
    GROUPS.lock().retain(|_, groups| {
        groups.retain_mut(|group| {
            group.loaders.retain(|loader| !dead.contains(&loader.unit.address()));
            group.class = group.class.filter(|class| !dead.contains(&class.unit.address()));
            group.loaders.len() > 1 || group.class.is_some() && !group.loaders.is_empty()
        });
        !groups.is_empty()
    });
}
