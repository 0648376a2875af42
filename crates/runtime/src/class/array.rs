//! Creates the classes that have no class file: primitives and arrays.

use super::build::{bare_class, store};
use super::mirror::create_mirror;
use super::{Class, ClassFile, Relations, supertypes};
use crate::loading::define::DEFINITION;
use crate::metadata::Area;
use crate::{globals, known};
use abi::Secondary;
use classfile::{Kind, access};
use heap::Shape;
use std::sync::atomic::Ordering::Relaxed;

const VISIBILITY: u16 = access::PUBLIC | access::PROTECTED | access::PRIVATE;

pub(crate) fn create_primitives() {
    let object = known::object::CLASS.loaded();
    let (unit, _guard) = (object.unit, DEFINITION.lock());
    let file = unit.store(Area::Constant, ClassFile::default());
    for kind in Kind::PRIMITIVES {
        let relations =
            Relations { modifiers: access::PUBLIC | access::FINAL | access::ABSTRACT, ..Relations::default() };
        let class =
            Class { kind, ..bare_class(unit.copy(kind.java_name().as_bytes()), object.package, unit, file, relations) };
        globals().primitives[kind as usize].set(Some(store(class, None, true, &[], &[])));
    }
}

impl Class {
    /// The class of arrays of this one. The caller has ruled out `void` and more than 255 dimensions.
    #[inline]
    pub fn array_class(&'static self) -> &'static Self {
        self.array.get().unwrap_or_else(|| self.create_array_class())
    }

    pub fn existing_array_class(&self) -> Option<&'static Self> {
        self.array.get()
    }

    pub fn dimensions(&self) -> usize {
        self.component().map_or(0, |component| 1 + component.dimensions())
    }

    /// The class whose display this one's extends. For an array of objects it is another array.
    fn display_parent(&'static self) -> Option<&'static Self> {
        match self.component().filter(|component| !component.is_primitive()).and_then(Self::display_parent) {
            Some(parent) => Some(parent.array_class()),
            None => self.parent,
        }
    }

    #[cold]
    fn create_array_class(&'static self) -> &'static Self {
        let object = known::object::CLASS.loaded();
        let interfaces = [known::cloneable::CLASS.loaded(), known::serializable::CLASS.loaded()];
        let display_parent = self.display_parent().map_or(object, Self::array_class);
        let covariant: Vec<_> = self.secondaries().map(Self::array_class).collect();
        let secondaries =
            supertypes::inherited_secondaries(covariant.into_iter().chain(interfaces).chain([display_parent]));
        let secondaries: Vec<_> = secondaries.iter().map(|class| Secondary { id: class.id(), methods: 0 }).collect();

        let (unit, _guard) = (self.unit, DEFINITION.lock());
        if let Some(array) = self.array.get() {
            return array;
        }
        let modifiers = self.relations.modifiers & VISIBILITY | access::FINAL | access::ABSTRACT;
        let relations = Relations {
            interfaces: unit.copy(&interfaces),
            modifiers,
            history: Default::default(),
            ..*object.relations
        };
        let name = unit.copy(&[b"[", &self.descriptor()[..]].concat());
        let mut class = bare_class(name, self.package, unit, Self::primitive(Kind::Int).file, relations);
        class.parent = Some(object);
        class.access = self.access & access::PUBLIC | access::FINAL | access::ABSTRACT;
        class.layout.shape = if self.is_primitive() { Shape::PrimitiveArray } else { Shape::ObjectArray };
        class.layout.head.size = self.kind.size().ilog2();
        class.layout.head.component = self.address();
        if self.kind == Kind::Boolean {
            class.layout.head.store_mask = 1;
        }
        let is_secondary = self.is_secondary() && !self.is_primitive();
        let array = store(class, Some(display_parent), is_secondary, &secondaries, object.vtable());
        if globals().has_mirrors.load(Relaxed) {
            create_mirror(array);
        }
        self.array.set(Some(array));
        array
    }
}
