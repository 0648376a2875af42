//! Loader constraints (JVMS 5.3.4): loaders whose classes share a member must agree on the types in its descriptor.

use crate::class::MethodFlags;
use crate::locks::{Mutex, Rank};
use crate::metadata::Unit;
use crate::{Class, Failure, Field, Loader, Method, dotted, errors, text};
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

/// Why two classes must agree on a descriptor.
#[derive(Clone, Copy)]
pub enum Occasion {
    /// The first class uses a member of the second.
    Field(&'static Field),
    Method(&'static Method),
    /// The method of the first class overrides one of the second.
    Overriding(&'static Method),
    /// For a receiver of this class, the first's interface method selects a method of the second.
    Implementing(&'static Class, &'static Method),
}

/// Ties the loaders of two classes together for each class in a descriptor.
pub fn impose(descriptor: &[u8], first: &Class, second: &Class, occasion: Occasion) -> Result<(), Failure> {
    let loaders = [first.loader, second.loader];
    if loaders[0] == loaders[1] {
        return Ok(());
    }
    // Only the JDK's own loaders can define a class under `java/`, so there is one of each name.
    let conflict = class_names(descriptor).filter(|name| !name.starts_with(b"java/")).find(|name| !tie(name, loaders));
    conflict
        .map_or(Ok(()), |name| Err(Failure::new(errors::LINKAGE, violation(&dotted(name), first, second, occasion))))
}

fn violation(name: &str, first: &Class, second: &Class, occasion: Occasion) -> String {
    let (ours, theirs) = (first.loader, second.loader);
    let users = |member| {
        format!(
            "the class loader {ours} of the current class, {first}, and the class loader {theirs} for the {member}'s defining class, {second},"
        )
    };
    let mut disputed = format!("the type {name} used in the signature");
    let situation = match occasion {
        Occasion::Field(field) => {
            disputed = format!("type {name}");
            format!(": when resolving field \"{}\" of type {name}, {}", text(field.name()), users("field"))
        }
        Occasion::Method(method) => format!(": when resolving method '{method}' {}", users("method")),
        Occasion::Overriding(method) => format!(
            " for class {first}: when selecting overriding method '{method}' the class loader {ours} of the selected \
             method's type {first}, and the class loader {theirs} for its super type {second}"
        ),
        Occasion::Implementing(class, method) => format!(
            " in interface itable initialization for class {class}: when selecting method '{method}' the class loader \
             {ours} for super interface {first}, and the class loader {theirs} of the selected method's {}, {second}",
            second.sort()
        ),
    };
    let places = [first, second].map(Class::locate_with_parent).join("; ");
    format!("loader constraint violation{situation} have different Class objects for {disputed} ({places})")
}

/// Imposes the constraints of JVMS 5.4.2 between a class's interfaces and the methods that implement them.
pub(crate) fn impose_for_interfaces(class: &'static Class) -> Result<(), Failure> {
    // The superclass has seen to its own interfaces, and overriding has constraints of its own.
    let is_new = |interface: &&Class| class.parent.is_none_or(|parent| !parent.is_subtype_of(interface));
    let methods = class.all_interfaces().filter(is_new).flat_map(|interface| interface.methods);
    methods.filter(|method| method.is_dispatched()).try_for_each(|method| match class.select(method) {
        Ok(selected) if !selected.is(MethodFlags::CONFLICT) => {
            impose(method.descriptor(), method.class(), selected.class(), Occasion::Implementing(class, method))
        }
        _ => Ok(()),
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
                earlier.locate_with_parent(),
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
