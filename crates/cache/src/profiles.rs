//! Carries profiles from a run to a builder, by the names of their methods and classes.

use runtime::execution::tiers::{self, Profile};
use runtime::{Class, Thread, globals};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// Empty for no class. A hidden class has no name that two processes share, so it goes by a hash of its bytes.
type Name = Vec<u8>;

#[derive(Clone, Serialize, Deserialize)]
pub struct NamedProfile {
    pub method: (Name, u16),
    cells: Vec<u32>,
    classes: Vec<Name>,
    traps: Vec<(u16, u8)>,
}

fn name_of(class: &Class) -> Name {
    match class.is_hidden {
        _ if !class.loader.is_builtin => Name::new(),
        true => [b";", &runtime::metadata::hash(&[class.file.bytes]).to_le_bytes()[..]].concat(),
        false => class.name.to_vec(),
    }
}

pub fn of_run(thread: &Thread) -> Vec<NamedProfile> {
    let name = |Profile { method, cells, classes, traps }| {
        let classes = classes.into_iter().map(|class| class.map(name_of).unwrap_or_default()).collect();
        NamedProfile { method: (name_of(method.class()), method.index), cells, classes, traps }
    };
    tiers::profiles(thread).into_iter().map(name).filter(|profile| !profile.method.0.is_empty()).collect()
}

/// The profiles whose methods this builder has.
pub fn resolve(profiles: &[NamedProfile]) -> Vec<Profile> {
    let mut classes = HashMap::new();
    for class in globals().permanent.target().classes() {
        // Two hidden classes with the same bytes cannot be told apart.
        classes.entry(name_of(class)).and_modify(|found| *found = None).or_insert(Some(class));
    }
    let find = |name: &Name| *classes.get(name)?;
    let resolve = |profile: &NamedProfile| {
        let method = find(&profile.method.0)?.methods.get(usize::from(profile.method.1))?;
        Some(Profile {
            method,
            cells: profile.cells.clone(),
            classes: profile.classes.iter().map(find).collect(),
            traps: profile.traps.clone(),
        })
    };
    profiles.iter().filter_map(resolve).collect()
}
