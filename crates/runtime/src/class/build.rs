//! Builds the record of a class from its parsed file and its resolved supertypes.

use super::fields::{self, CONTENTION_PADDING, Request};
use super::member::{method_table, signature};
use super::{
    Class, ClassFile, Field, Method, MethodFlags, Relations, Signature, State, own_inner_entry, supertypes, vtable,
};
use crate::known::{self, KnownClass};
use crate::loading::module::Package;
use crate::metadata::{Area, Link, Unit};
use crate::{Loader, globals, vm};
use abi::object::{CLASS_ALIGNMENT, HEADER_SIZE, REFERENCE_SIZE, aligned_size};
use abi::{ClassHead, Helper, MethodHead, Secondary, VTABLE_OFFSET};
use classfile::{Code, ConstantPool, Kind, MethodInfo, Opcode, Span, access, attribute};
use heap::{Layout, MIRROR_FIELDS_OFFSET, Shape, Strength};
use std::sync::atomic::Ordering::Relaxed;

/// A bound on the size of a `java.lang.Class` object. Statics start here, so their offsets need no loaded class.
pub(super) const STATICS_OFFSET: u32 = 120;

const TRANSITIVE_OVERRIDING: u16 = 51;

pub(crate) struct Blueprint<'a> {
    pub bytes: &'static [u8],
    pub parsed: &'a classfile::ClassFile,
    pub name: &'static [u8],
    pub parent: Option<&'static Class>,
    pub interfaces: &'a [&'static Class],
    pub loader: &'static Loader,
    pub unit: &'static Unit,
    pub package: &'static Package,
    pub is_hidden: bool,
    pub is_trusted: bool,
    /// Whether the JDK's internal annotations take effect.
    pub is_privileged: bool,
    pub memo: Option<&'static super::memo::Memo>,
}

impl Blueprint<'_> {
    fn pool(&self) -> ConstantPool<'_> {
        self.parsed.pool(self.bytes)
    }

    fn annotations(&self, span: Span) -> impl Iterator<Item = &[u8]> {
        let indices =
            span.of(self.bytes).filter(|_| self.is_privileged).into_iter().flat_map(attribute::annotation_types);
        indices.filter(|&index| self.pool().tag(index) == classfile::tag::UTF8).map(|index| self.pool().utf8(index))
    }

    fn is_contended(&self, span: Span) -> bool {
        self.annotations(span).any(|name| name == b"Ljdk/internal/vm/annotation/Contended;")
    }

    fn method(&self, index: usize, info: &MethodInfo) -> Method {
        let flag = |annotation: &[u8]| match annotation {
            b"Ljdk/internal/reflect/CallerSensitive;" => MethodFlags::CALLER_SENSITIVE,
            b"Ljdk/internal/vm/annotation/Hidden;" => MethodFlags::HIDDEN,
            b"Ljava/lang/invoke/LambdaForm$Compiled;" => MethodFlags::LAMBDA_FORM,
            b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => MethodFlags::SCOPED,
            b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => MethodFlags::RESERVED_STACK,
            _ => 0,
        };
        let is_native = info.access & access::NATIVE != 0;
        let descriptor = self.pool().utf8(info.descriptor);
        Method {
            head: MethodHead {
                entry: globals().shared_code.target().helper_stubs[Helper::EnterMethod as usize].into(),
                native_index: if is_native { globals().native_count.fetch_add(1, Relaxed) } else { 0 },
                linkage: 0.into(),
            },
            signature: signature(self.pool().utf8(info.name), descriptor),
            result_kind: classfile::descriptor::result_kind(descriptor),
            dispatch_index: u32::MAX.into(),
            index: index as u16,
            access: info.access,
            flags: self
                .annotations(info.annotations)
                .map(flag)
                .fold(u16::from(self.is_hidden) * MethodFlags::HIDDEN, |a, b| a | b),
            ..Method::default()
        }
    }

    fn file_and_methods(&self) -> (ClassFile, &'static [Method]) {
        let &Self { bytes, parsed, unit, .. } = self;
        let methods = parsed.methods.iter().enumerate().map(|(index, info)| self.method(index, info));
        let methods = unit.store_all(Area::Mutable, methods);
        let file = ClassFile {
            bytes,
            pool_offsets: unit.copy(&parsed.pool_offsets),
            method_infos: unit.copy(&parsed.methods),
            method_table: unit.copy(&method_table(methods)),
            memo: self.memo,
            attributes: parsed.attributes,
            this_class: parsed.this_class,
            major: parsed.major,
            minor: parsed.minor,
        };
        (file, methods)
    }

    /// Lays out the fields, and returns them with the offsets of those that the VM injects.
    fn lay_out(
        &self,
        known: Option<KnownClass>,
        layout: &mut Layout,
        relations: &mut Relations,
    ) -> (&'static [Field], Vec<u32>) {
        let (pool, infos) = (self.pool(), &self.parsed.fields);
        let kinds: Vec<_> = infos.iter().map(|info| Kind::of(pool.utf8(info.descriptor))).collect();
        let requests = |is_static| {
            let chosen =
                infos.iter().zip(&kinds).filter(move |(info, _)| (info.access & access::STATIC != 0) == is_static);
            chosen.map(|(_, &kind)| Request { size: kind.size() as u32, is_reference: kind == Kind::Reference })
        };
        let injected = known.into_iter().flat_map(KnownClass::injected_fields);
        let injected = injected.map(|spec| Request { size: spec.size as u32, is_reference: spec.is_reference });
        let instance: Vec<_> = requests(false).chain(injected).collect();
        let padding = if self.is_contended(self.parsed.attributes.annotations) { CONTENTION_PADDING } else { 0 };
        let start = match self.parent {
            _ if layout.shape == Shape::Mirror => MIRROR_FIELDS_OFFSET as u32,
            Some(parent) => parent.relations.fields_end,
            None => HEADER_SIZE as u32,
        };
        let (offsets, end) = fields::place(start + padding, &instance);
        let (statics, statics_end, static_references) =
            fields::place_statics(STATICS_OFFSET, &requests(true).collect::<Vec<_>>());
        relations.fields_end = end + padding;
        relations.static_references = static_references;
        relations.statics_size = statics_end - STATICS_OFFSET;
        layout.head.size = aligned_size(relations.fields_end as usize) as u32;
        if layout.shape == Shape::Mirror {
            assert!(relations.fields_end <= STATICS_OFFSET, "this JDK's java.lang.Class is too large");
            layout.head.size = STATICS_OFFSET;
        }

        let mut remaining = [offsets.iter().copied(), statics.iter().copied()];
        let fields = infos.iter().zip(kinds.iter()).map(|(&info, &kind)| Field {
            class: Link::default(),
            info,
            signature: signature(pool.utf8(info.name), pool.utf8(info.descriptor)),
            offset: remaining[usize::from(info.access & access::STATIC != 0)].next().unwrap_or_default(),
            kind,
        });
        let fields = self.unit.store_all(Area::Constant, fields);

        let is_referent =
            |field: &&Field| known == Some(known::reference::CLASS) && pool.utf8(field.info.name) == b"referent";
        let referent = fields.iter().find(is_referent).map(|field| field.offset);
        let mut far = layout.far_references.to_vec();
        for (_, &offset) in
            instance.iter().zip(&offsets).filter(|(field, at)| field.is_reference && Some(**at) != referent)
        {
            match 1u64.checked_shl(offset / REFERENCE_SIZE as u32) {
                Some(bit) => layout.near_references |= bit,
                None => far.push(offset),
            }
        }
        layout.far_references = self.unit.copy(&far);
        let [injected_offsets, _] = remaining;
        (fields, injected_offsets.collect())
    }

    fn shape(&self, known: Option<KnownClass>) -> Shape {
        let special = [
            (known::class::CLASS, Shape::Mirror),
            (known::reference::CLASS, Shape::Reference(Strength::Weak)),
            (known::soft_reference::CLASS, Shape::Reference(Strength::Soft)),
            (known::final_reference::CLASS, Shape::Reference(Strength::Final)),
            (known::phantom_reference::CLASS, Shape::Reference(Strength::Phantom)),
        ];
        let own = special.iter().find(|(class, _)| Some(*class) == known).map(|(_, shape)| *shape);
        own.or(self.parent.map(|parent| parent.layout.shape)).unwrap_or(Shape::Instance)
    }

    /// A `finalize` that only returns needs no call.
    fn has_finalizer(&self) -> bool {
        let pool = self.pool();
        let is_finalizer = |info: &&MethodInfo| {
            pool.utf8(info.name) == b"finalize"
                && pool.utf8(info.descriptor) == b"()V"
                && info.access & access::STATIC == 0
        };
        match self.parsed.methods.iter().find(is_finalizer) {
            Some(info) => {
                info.code.of(self.bytes).is_none_or(|body| Code::new(body).bytecode != [Opcode::Return as u8])
            }
            None => self.parent.is_some_and(|parent| parent.has_finalizer),
        }
    }
}

/// Returns the class, and the inherited methods that it overrides with the index of each overrider.
pub(crate) fn build(blueprint: &Blueprint) -> (&'static Class, Vec<(&'static Method, u16)>) {
    let &Blueprint { bytes, parsed, name, parent, interfaces, loader, unit, package, .. } = blueprint;
    let known = if loader.is_boot() { KnownClass::named(name) } else { None };
    let is_interface = parsed.access & access::INTERFACE != 0;
    let (file, methods) = blueprint.file_and_methods();
    let pool = ConstantPool::new(bytes, file.pool_offsets);
    let mut table = vtable::Builder::new(unit, parent);
    let (mut dispatched, mut declares_defaults) = (0, false);
    for (method, info) in methods.iter().zip(&parsed.methods) {
        let own =
            Signature { name: pool.utf8(info.name), descriptor: pool.utf8(info.descriptor), hash: method.signature };
        declares_defaults |= is_interface && !method.has(access::STATIC | access::ABSTRACT);
        if !method.is_static() && (is_interface || !method.has(access::PRIVATE)) && !own.name.starts_with(b"<") {
            let index = if is_interface {
                dispatched
            } else {
                table.declare(method, info.access, own, package, parsed.major >= TRANSITIVE_OVERRIDING)
            };
            dispatched += 1;
            method.dispatch_index.store(index, Relaxed);
        }
    }
    let secondaries = supertypes::inherited_secondaries(interfaces.iter().copied().chain(parent));
    let sections = match is_interface {
        true => vec![Vec::new(); secondaries.len()],
        false => table.implement(&secondaries, !interfaces.is_empty()),
    };
    let mut relations = Relations {
        interfaces: unit.copy(interfaces),
        signatures: unit.copy(&table.signatures),
        ..Relations::default()
    };
    let entries = table.append_sections(&secondaries, sections);

    relations.modifiers = own_inner_entry(&file).map_or(parsed.access, |entry| entry.access) & 0x7FFF & !access::SUPER;
    let mut layout = empty_layout(unit, blueprint.shape(known));
    if let Some(parent) = parent {
        (layout.near_references, layout.far_references) = (parent.layout.near_references, parent.layout.far_references);
    }
    let (fields, injected_offsets) = blueprint.lay_out(known, &mut layout, &mut relations);
    let class = Class {
        layout,
        parent,
        fields,
        methods,
        access: parsed.access,
        is_hidden: blueprint.is_hidden,
        has_finalizer: vm().options.finalization && blueprint.has_finalizer(),
        has_defaults: declares_defaults,
        is_trusted: blueprint.is_trusted,
        state: (State::Loaded as u8).into(),
        ..bare_class(name, package, unit, unit.store(Area::Constant, file), relations)
    };
    let class = store(class, parent, is_interface, &entries, &table.methods);
    fields.iter().for_each(|field| field.class.set(Some(class)));
    adopt_methods(class);
    known.inspect(|known| known.bind(class, &injected_offsets));
    (class, table.overridden)
}

fn adopt_methods(class: &'static Class) {
    for method in class.methods {
        method.class.set(Some(class));
        method.this.set(Some(method));
    }
}

/// A record that stands for `original`, but has the blueprint's methods and constants. It has no vtable.
pub(super) fn build_revision(original: &'static Class, blueprint: &Blueprint) -> &'static Class {
    let ((file, methods), unit) = (blueprint.file_and_methods(), original.unit);
    let revision = Class {
        // SAFETY: a layout owns nothing, and none of it changes once its class has a mirror.
        layout: unsafe { std::ptr::read(&original.layout) },
        parent: original.parent,
        relations: original.relations,
        fields: original.fields,
        methods,
        access: original.access,
        state: (State::Linked as u8).into(),
        ..bare_class(original.name, original.package, unit, unit.store(Area::Constant, file), Relations::default())
    };
    let revision = unit.store(Area::Mutable, revision);
    adopt_methods(revision);
    for method in methods {
        let index = original.declared_method(Signature::of(method)).map_or(u32::MAX, Method::dispatch_index);
        method.dispatch_index.store(index, Relaxed);
    }
    revision
}

pub(super) fn empty_layout(unit: &Unit, shape: Shape) -> Layout {
    let head = ClassHead { store_mask: 0xFF, ..ClassHead::default() };
    Layout { head, near_references: 0, far_references: &[], shape, unloadable: !unit.is_permanent() }
}

/// A class without members that needs no initialization.
pub(super) fn bare_class(
    name: &'static [u8],
    package: &'static Package,
    unit: &'static Unit,
    file: &'static ClassFile,
    relations: Relations,
) -> Class {
    Class {
        layout: empty_layout(unit, Shape::Instance),
        name,
        parent: None,
        loader: package.module.loader,
        unit,
        package,
        file,
        relations: unit.store(Area::Constant, relations),
        fields: unit.store_all(Area::Constant, std::iter::empty()),
        methods: unit.store_all(Area::Constant, std::iter::empty()),
        array: Link::default(),
        older: Link::default(),
        nest_host: Link::default(),
        resolved: Link::default(),
        initialization: 0.into(),
        state: (State::Initialized as u8).into(),
        kind: Kind::Reference,
        access: access::PUBLIC | access::FINAL | access::ABSTRACT,
        is_hidden: false,
        has_finalizer: false,
        has_defaults: false,
        is_trusted: true,
    }
}

/// Gives a class its id and its place in the class space. The caller holds the definition lock.
pub(super) fn store(
    mut class: Class,
    display_parent: Option<&Class>,
    is_secondary: bool,
    secondaries: &[Secondary],
    vtable: &[&'static Method],
) -> &'static Class {
    let unit = class.unit;
    let address = unit.allocate(Area::Class, VTABLE_OFFSET + size_of_val(vtable), CLASS_ALIGNMENT);
    class.layout.head.id = (address - vm().metadata.space.start(Area::Class)) as u32;
    supertypes::fill_head(&mut class.layout.head, unit, display_parent, is_secondary, secondaries);
    class.older.set(unit.newest_class.get());
    // SAFETY: the memory was just allocated, with room for both.
    let class = unsafe {
        std::ptr::copy_nonoverlapping(vtable.as_ptr(), (address + VTABLE_OFFSET) as *mut _, vtable.len());
        (address as *mut Class).write(class);
        &*(address as *const Class)
    };
    unit.newest_class.set(Some(class));
    class
}
