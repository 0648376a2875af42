//! Answers the optimizer's questions, and keeps alive every class and object that an answer has named.

use super::constancy::{constancy, field_id};
use super::vector_classes::{self, Role};
use super::{TIERS, assumptions};
use crate::class::{MethodFlags, State};
use crate::execution::intrinsics;
use crate::execution::linkage::Linkage;
use crate::known::{self, member_name};
use crate::linking::{handles, pool, slots};
use crate::metadata::Area;
use crate::objects::boxes;
use crate::{Class, Loader, Local, Method, Raw, Thread, vm};
use abi::optimized::{Callee, ClassId, MethodId, ObjectId};
use abi::{CallKind, Intrinsic, SlotKey};
use classfile::{Kind, Opcode, Span, access, attribute, descriptor};
use heap::Shape;
use masm::{Boxing, Search};
use optimizer::ir::{Access, Mutability};
use optimizer::vm::*;
use std::sync::atomic::Ordering::Relaxed;

/// Whoever has an id keeps the class loaded.
pub fn class_with_id(id: u32) -> &'static Class {
    // SAFETY: an id is a class's offset in its area.
    unsafe { &*((vm().metadata.space.start(Area::Class) + id as usize) as *const Class) }
}

/// The answers that need no thread.
pub struct Classes;

impl Hierarchy for Classes {
    fn is_subtype(&self, class: ClassId, other: ClassId) -> bool {
        class_with_id(class.0).is_subtype_of(class_with_id(other.0))
    }

    fn class(&self, class: ClassId) -> ClassInfo {
        let class = class_with_id(class.0);
        let head = &class.layout.head;
        let is_instance = class.layout.shape == Shape::Instance && !class.is_abstract();
        ClassInfo {
            search: match head.check_offset as u8 {
                _ if class.element().is_final() => Search::Exact,
                _ if class.is_secondary() => Search::Secondary,
                offset => Search::Display(offset),
            },
            size: head.size,
            component: class.component().map(|component| ClassId(component.id())),
            kind: class.kind,
            is_object: known::object::CLASS.is(class),
            is_interface: class.element().is_interface(),
            is_initialized: class.is_initialized(),
            has_finalizer: class.has_finalizer,
            is_plain: class.is_array() || is_instance && !class.has_finalizer,
        }
    }
}

pub struct View<'t, 's> {
    pub thread: &'t mut Thread<'s>,
    /// Those that can be unloaded.
    pub classes: Vec<&'static Class>,
    /// The methods that the code may have inlined, or replaced by nodes.
    pub methods: Vec<&'static Method>,
    objects: Vec<Local<'s>>,
    /// The class that must be initialized before the last operand is used.
    awaited: Option<&'static Class>,
    /// Whether the code would be better once more classes are initialized.
    pub is_early: bool,
}

fn has_annotation(class: &Class, annotations: Span, name: &[u8]) -> bool {
    let listed = class.attribute(annotations).filter(|_| class.loader.is_privileged).into_iter();
    listed.flat_map(attribute::annotation_types).any(|index| class.pool().checked_utf8(index) == Some(name))
}

fn callee(method: &Method, kind: CallKind, word: u64) -> Callee {
    let (low, high) = (word as u32, (word >> 32) as u32);
    match kind {
        CallKind::Virtual if low != 0 => Callee::Virtual(high),
        CallKind::Interface => Callee::Interface { interface: low, offset: high },
        _ => Callee::Direct(method.id()),
    }
}

impl<'t, 's> View<'t, 's> {
    pub fn new(thread: &'t mut Thread<'s>, root: &'static Class) -> Self {
        let mut view = Self {
            thread,
            classes: Vec::new(),
            methods: Vec::new(),
            objects: Vec::new(),
            awaited: None,
            is_early: false,
        };
        view.keep(root);
        view
    }

    pub fn raw(&self, object: ObjectId) -> Raw<'_> {
        self.objects[object.0 as usize].raw(self.thread)
    }

    fn keep(&mut self, class: &'static Class) -> ClassId {
        if class.layout.unloadable && !self.classes.contains(&class) {
            self.thread.mirror(class);
            self.classes.push(class);
        }
        ClassId(class.id())
    }

    fn link(&mut self, user: &'static Method, key: SlotKey) -> Option<(u64, Option<u64>)> {
        let (value, stored, awaited) = slots::link_now(user, key)?;
        self.awaited = awaited;
        Some((value, stored))
    }

    fn keep_method(&mut self, method: &'static Method) -> MethodId {
        self.keep(method.class());
        method.id()
    }

    /// The bits were read since the last safepoint.
    fn reference(&mut self, bits: u32) -> Constant {
        let Some(object) = self.thread.rooted(bits) else { return Constant::Bits(0) };
        let class = object.class();
        let index = self.objects.iter().position(|known| known.raw(self.thread) == object).unwrap_or_else(|| {
            self.objects.push(self.thread.local(object));
            self.objects.len() - 1
        });
        let fixed = if heap::FIXED_SPACE.contains(&object.object().offset()) { bits } else { 0 };
        Constant::Object(Object { id: ObjectId(index as u32), class: self.keep(class), fixed })
    }

    fn loaded_type(loader: &'static Loader, descriptor: &[u8]) -> Option<&'static Class> {
        match descriptor {
            [b'[', component @ ..] => Self::loaded_type(loader, component)?.array.get(),
            // Only the library may define classes in these packages.
            [b'L', name @ .., b';'] if name.starts_with(b"java/") => Loader::boot().find_loaded(name),
            [b'L', name @ .., b';'] => loader.find_loaded(name),
            _ => Some(Class::primitive(Kind::of(descriptor))),
        }
    }
}

impl Hierarchy for View<'_, '_> {
    fn is_subtype(&self, class: ClassId, other: ClassId) -> bool {
        Classes.is_subtype(class, other)
    }

    fn class(&self, class: ClassId) -> ClassInfo {
        Classes.class(class)
    }
}

impl Vm for View<'_, '_> {
    fn method(&mut self, method: MethodId) -> MethodInfo {
        if self.thread.head.stack_limit.load(Relaxed) == usize::MAX {
            self.thread.await_safepoint();
        }
        let method = Method::with_id(method);
        let (class, linker) = (method.class(), handles::linker_of(method));
        let is_current = method.replacement().is_none();
        self.methods.extend(is_current.then_some(method));
        let intrinsic = intrinsics::find(method).filter(|_| linker.is_none() && is_current);
        let warm = method.linkage().and_then(Linkage::profiled);
        let is_marked = |name: &[u8]| has_annotation(class, method.info().annotations, name);
        MethodInfo {
            class: ClassId(class.id()),
            library_class: if class.loader.is_boot() && is_current { class.name } else { b"" },
            name: method.name(),
            descriptor: method.descriptor(),
            access: method.access,
            intrinsic,
            linker,
            inlining: match intrinsic {
                Some(Intrinsic::Leaf(_)) => Inlining::Never,
                _ if !is_current => Inlining::Never,
                _ if is_marked(b"Ljdk/internal/vm/annotation/DontInline;") => Inlining::Never,
                _ if is_marked(b"Ljdk/internal/vm/annotation/ForceInline;") => Inlining::Always,
                _ => Inlining::Allowed,
            },
            is_scoped: method.is(MethodFlags::SCOPED),
            is_caller_sensitive: method.is(MethodFlags::CALLER_SENSITIVE),
            is_transparent: method.is_transparent(),
            has_profile: warm.is_some(),
            bytecode_size: method.code().map_or(0, |code| code.bytecode.len()),
            optimized_size: warm.map_or(0, |warm| warm.optimized_size.load(Relaxed) as usize),
        }
    }

    fn body(&mut self, method: MethodId) -> Option<Body> {
        let method = Method::with_id(method);
        let linkage = (method.class().state() >= State::Linked).then(|| method.compile().ok())??;
        let profile = linkage.profiled().map(|warm| {
            let cells = warm.cells.iter().map(|cell| cell.load(Relaxed)).collect();
            // Only a collection takes a class out of a profile, so these include the classes in the copy.
            warm.classes().for_each(|(_, class)| _ = self.keep(class));
            Profile { layout: &warm.layout, cells, traps: warm.traps.iter().map(|trap| trap.load(Relaxed)).collect() }
        });
        Some(Body { pool: method.class().pool(), code: linkage.code()?, profile })
    }

    fn field_operand(&mut self, user: MethodId, opcode: Opcode, index: u16) -> Option<Field> {
        let user = Method::with_id(user);
        let linked = self.link(user, SlotKey { index, opcode, direct: false }).and(pool::cached(user.class(), index));
        let field = match (linked, opcode) {
            // SAFETY: the entry of a field instruction is a field.
            (Some(entry), _) => unsafe { crate::Field::at(entry) },
            (None, Opcode::Getfield | Opcode::Putfield) => user.own_field(index, opcode == Opcode::Putfield),
            (None, _) => None,
        }?;
        let (holder, descriptor) = (self.keep(field.class()), field.descriptor());
        self.is_early |= field.is_static() && !field.class().is_initialized();
        let is_stable = has_annotation(field.class(), field.info.annotations, b"Ljdk/internal/vm/annotation/Stable;");
        Some(Field {
            id: field_id(field),
            holder,
            offset: field.offset,
            kind: field.kind,
            declared: (field.kind == Kind::Reference).then(|| self.declared_class(holder, descriptor)).flatten(),
            statics: field.is_static().then(|| self.mirror(holder)),
            is_volatile: field.has(access::VOLATILE),
            constancy: constancy(field),
            stability: if is_stable { (descriptor::dimensions(descriptor) as u8).saturating_add(1) } else { 0 },
        })
    }

    fn class_operand(&mut self, user: MethodId, opcode: Opcode, index: u16) -> Option<ClassId> {
        let (address, _) = self.link(Method::with_id(user), SlotKey { index, opcode, direct: false })?;
        // SAFETY: allocations and type checks link to classes.
        unsafe { Class::at(address as usize) }.map(|class| self.keep(class))
    }

    fn constant_operand(&mut self, user: MethodId, index: u16, kind: Kind) -> Option<Constant> {
        let (address, _) = self.link(Method::with_id(user), SlotKey { index, opcode: Opcode::Ldc, direct: false })?;
        // SAFETY: a constant links to a cell if it is a reference, and else to a word.
        Some(unsafe {
            if kind == Kind::Reference {
                self.reference(*(address as *const u32))
            } else {
                Constant::Bits(*(address as *const u64))
            }
        })
    }

    fn call_operand(&mut self, user: MethodId, bci: usize, opcode: Opcode, index: u16) -> Option<Call> {
        let user = Method::with_id(user);
        let (class, linkage) = (user.class(), user.linkage()?);
        let member = (opcode != Opcode::Invokedynamic).then(|| class.pool().member(index));
        if member.is_none_or(|member| opcode == Opcode::Invokevirtual && abi::takes_appendix(member.class, member.name))
        {
            let (method, appendix) = slots::linked_call_site(linkage, linkage.site_with_slot(bci as u16)?.slot.into())?;
            let (named, appendix) = (self.keep(method.class()), Some(self.reference(appendix.load(Relaxed))));
            return Some(Call { method: method.id(), named, callee: Callee::Direct(method.id()), appendix });
        }
        let (address, word) = self.link(user, SlotKey { index, opcode, direct: false })?;
        // SAFETY: a call links to a method, and the entry that it names is a class.
        let (method, named) =
            unsafe { (Method::at(address as usize)?, Class::at(pool::cached(class, member?.class_index)?)?) };
        let kind = match opcode {
            Opcode::Invokevirtual => CallKind::Virtual,
            Opcode::Invokeinterface => CallKind::Interface,
            _ => CallKind::Static,
        };
        Some(Call {
            method: self.keep_method(method),
            named: self.keep(named),
            callee: callee(method, kind, word?),
            appendix: None,
        })
    }

    fn take_barrier(&mut self) -> Option<Barrier> {
        let class = self.awaited.take().map(|class| self.keep(class))?;
        self.is_early = true;
        let [admitted, thread_id] =
            [known::class::ADMITTED.offset(), known::thread::ID.offset()].map(|offset| offset as u32);
        Some(Barrier { mirror: self.mirror(class), admitted, thread_id })
    }

    fn declared_class(&mut self, user: ClassId, descriptor: &[u8]) -> Option<ClassId> {
        let class = (descriptor != b"Ljava/lang/Object;")
            .then(|| Self::loaded_type(class_with_id(user.0).loader, descriptor))??;
        (!class.element().is_interface()).then(|| self.keep(class))
    }

    fn select(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        assumptions::select(class_with_id(class.0), Method::with_id(method)).map(|target| self.keep_method(target))
    }

    fn only_target(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        let class = Some(class_with_id(class.0)).filter(|class| !class.is_interface() && !class.is_array())?;
        let target = TIERS.lock().assumptions.only_target(class, Method::with_id(method))?;
        Some(self.keep_method(target))
    }

    fn array_class(&mut self, class: ClassId) -> Option<ClassId> {
        class_with_id(class.0).array.get().map(|array| self.keep(array))
    }

    fn boxing(&mut self, method: MethodId) -> Option<(Boxing, Object)> {
        let method = Method::with_id(method);
        let (class, shared) = (method.class(), boxes::Shared::of(method.class())?);
        let takes_number = method.descriptor().get(..3) == Some(&[b'(', shared.kind.descriptor_char(), b')']);
        (takes_number && class.is_initialized() && method.replacement().is_none()).then_some(())?;
        let boxing = Boxing {
            class: ClassId(class.id()),
            size: class.layout.head.size,
            offset: boxes::value_offset(class) as u32,
            kind: shared.kind,
            lowest: shared.lowest,
            shared: shared.array.length() as u32,
        };
        let Constant::Object(array) = self.reference(shared.array.bits()) else { return None };
        Some((boxing, array))
    }

    fn vector_class(&mut self, id: ClassId) -> Option<VectorClass> {
        let class = Some(class_with_id(id.0)).filter(|class| class.is_initialized())?;
        let (shape, role) = vector_classes::describe(class)?;
        let field = class.lineage().find_map(|class| class.field_named(b"payload"))?;
        let (offset, alias) = (field.offset, field_id(field));
        let (is_mask, is_shuffle) = (role == Role::Mask, role == Role::Shuffle);
        Some(VectorClass {
            class: id,
            shape,
            is_mask,
            is_shuffle,
            payload: Access { offset, alias, kind: Kind::Reference, mutability: Mutability::Immutable },
            array: ClassId(Class::primitive(if is_mask { Kind::Boolean } else { shape.lane }).array.get()?.id()),
        })
    }

    fn mirror(&mut self, class: ClassId) -> Object {
        let Constant::Object(mirror) = self.reference(class_with_id(class.0).mirror().bits()) else {
            unreachable!("a mirror is not null")
        };
        mirror
    }

    fn mirrored(&mut self, object: ObjectId) -> Option<ClassId> {
        let class = Some(self.raw(object)).filter(|object| object.class().layout.shape == Shape::Mirror)?.mirrored();
        Some(self.keep(class))
    }

    fn read(&mut self, object: ObjectId, offset: u32, kind: Kind) -> Constant {
        let bits = self.raw(object).read_bits(offset as usize, kind);
        if kind == Kind::Reference { self.reference(bits as u32) } else { Constant::Bits(bits) }
    }

    fn linker_target(&mut self, linker: Linker, object: ObjectId) -> Option<Call> {
        let (object, expected) = (self.raw(object), [known::member_name::CLASS, known::method_handle::CLASS]);
        expected[usize::from(linker == Linker::InvokeBasic)].includes(object.class()).then_some(())?;
        let (member, kind) = match linker {
            Linker::LinkTo(kind) => (object, kind),
            Linker::InvokeBasic => {
                (object.reference(known::method_handle::FORM)?.reference(known::lambda_form::ENTRY)?, CallKind::Static)
            }
        };
        let method = handles::target_of(member)?;
        let callee = callee(method, kind, member.get(member_name::DISPATCH));
        Some(Call { method: method.id(), named: self.keep(method.class()), callee, appendix: None })
    }
}
