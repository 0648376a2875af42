//! Collects the needs of a run from the VM's records, and numbers the classes in them.

use crate::journal::{ClassEntry, Needs, Origin};
use classfile::{Constant, Opcode};
use runtime::class::State;
use runtime::linking::{pool, slots};
use runtime::{Class, Method, globals};
use std::collections::HashMap;

/// The addresses of the classes that the built-in loaders have defined and initialized in this process.
#[derive(Clone)]
pub struct Events {
    pub defined: Vec<(usize, Origin)>,
    /// With whether no code of the program had run yet.
    pub initialized: Vec<(usize, bool)>,
}

pub fn is_cacheable(class: &Class) -> bool {
    class.loader.is_builtin && !class.is_hidden && !class.is_array() && !class.is_primitive()
}

pub fn called_methods() -> impl Iterator<Item = &'static Method> {
    let classes = globals().permanent.target().classes().filter(|class| is_cacheable(class));
    classes.flat_map(|class| class.methods).filter(|method| method.is_open())
}

#[derive(Default)]
pub struct Survey {
    needs: Needs,
    numbers: HashMap<usize, u32>,
}

impl Survey {
    /// Without an origin, the class has come from the image.
    fn number(&mut self, class: &Class, origin: Option<Origin>) -> u32 {
        *self.numbers.entry(class.address()).or_insert_with(|| {
            let number = self.needs.classes.len() as u32;
            // A class-path class in an image is among those already learned, which keep their origin.
            let restored = match (class.loader.is_boot(), class.module().name.is_some()) {
                (true, true) => Origin::Boot,
                (true, false) => Origin::Appended,
                (false, true) => Origin::Module,
                (false, false) => Origin::Jar,
            };
            self.needs.classes.push(ClassEntry {
                name: class.name.to_vec(),
                origin: origin.unwrap_or(restored),
                is_linked: class.state() != State::Loaded,
            });
            number
        })
    }

    /// A class that the image has supplied, and that was perhaps initialized there.
    fn touch(&mut self, class: &Class) -> u32 {
        let (count, number) = (self.numbers.len(), self.number(class, None));
        if self.numbers.len() > count && class.is_initialized() {
            self.needs.initializations.push((number, false));
        }
        number
    }

    fn add_method(&mut self, method: &'static Method) {
        let (class, number) = (method.class(), self.touch(method.class()));
        self.needs.methods.push((number, method.index));
        let Some(linkage) = method.linkage() else { return };
        for (slot, key) in linkage
            .info
            .keys
            .iter()
            .enumerate()
            .filter(|&(slot, key)| key.opcode != Opcode::Newarray && slots::is_resolved(linkage, slot))
        {
            let named = match class.pool().get(key.index) {
                _ if key.opcode == Opcode::Nop && slots::is_resolved(linkage, slot - 1) => {
                    self.needs.sites.push((number, method.index, key.index));
                    continue;
                }
                Some(Constant::Member { class, .. }) => class,
                Some(Constant::Class(_)) => key.index,
                _ => continue,
            };
            // SAFETY: that entry is a class.
            let used = pool::cached(class, named).and_then(|address| unsafe { Class::at(address) });
            used.map(Class::element).filter(|used| is_cacheable(used)).map(|used| self.touch(used));
        }
    }

    pub fn of_run(events: Events) -> Needs {
        let (mut survey, mut methods) = (Self::default(), called_methods().collect::<Vec<_>>());
        // SAFETY: the built-in loaders' classes are never unloaded.
        let class = |address: usize| unsafe { &*(address as *const Class) };
        events.defined.iter().for_each(|&(address, origin)| _ = survey.number(class(address), Some(origin)));
        for (address, is_early) in events.initialized {
            let number = survey.number(class(address), None);
            survey.needs.initializations.push((number, is_early));
        }
        methods.sort_by_key(|method| method.linkage().map(|linkage| linkage.head.code));
        methods.into_iter().for_each(|method| survey.add_method(method));
        survey.needs
    }
}
