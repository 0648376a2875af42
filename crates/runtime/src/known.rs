//! The classes and fields of the JDK that the VM itself touches. Each is checked when its class is defined.
//!
//! The names are those of the newest release. The VM adds a field that an older one lacks.

use crate::metadata::Link;
use crate::objects::raw::Primitive;
use crate::{Class, Loader, Result, Thread, dialect, globals};
use classfile::Kind;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const MOST_FIELDS: usize = 12;

/// The type of a field that holds a reference.
pub struct Reference;

pub trait FieldType {
    const SIZE: usize;
    const IS_REFERENCE: bool = false;
}

impl FieldType for Reference {
    const SIZE: usize = abi::object::REFERENCE_SIZE;
    const IS_REFERENCE: bool = true;
}

impl<T: Primitive> FieldType for T {
    const SIZE: usize = size_of::<T>();
}

#[derive(Clone, Copy, PartialEq)]
pub struct KnownClass(usize);

/// An instance field, or a static one of the class's mirror. Whoever has such an object has loaded the class.
pub struct KnownField<T>(usize, usize, PhantomData<T>);

pub(crate) struct FieldSpec {
    /// Empty for a field that the VM adds to the class, which Java cannot see.
    pub name: &'static str,
    pub size: usize,
    pub is_reference: bool,
}

#[repr(C)]
pub(crate) struct KnownTable {
    classes: [Link<Class>; SPECS.len()],
    offsets: [[AtomicU32; MOST_FIELDS]; SPECS.len()],
}

impl KnownClass {
    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        SPECS.iter().position(|(known, _)| known.as_bytes() == name).map(Self)
    }

    pub(crate) fn injected_fields(self) -> impl Iterator<Item = &'static FieldSpec> {
        SPECS[self.0].1.iter().filter(move |field| self.declared_name(field).is_none())
    }

    fn declared_name(self, field: &FieldSpec) -> Option<&'static str> {
        dialect().field(SPECS[self.0].0.as_bytes(), field.name).filter(|name| !name.is_empty())
    }

    pub(crate) fn bind(self, class: &'static Class, injected_offsets: &[u32]) {
        let mut injected = injected_offsets.iter().copied();
        for (spec, offset) in SPECS[self.0].1.iter().zip(&globals().known.offsets[self.0]) {
            let declared = |name: &str| {
                let field = class.fields.iter().find(|field| field.name() == name.as_bytes())?;
                (field.kind.size() == spec.size && (field.kind == Kind::Reference) == spec.is_reference)
                    .then_some(field.offset)
            };
            let found = self.declared_name(spec).map_or_else(|| injected.next(), declared);
            offset.store(found.unwrap_or_else(|| panic!("this JDK's {class} has no usable `{}`", spec.name)), Relaxed);
        }
        globals().known.classes[self.0].set(Some(class));
        if self == thread::CLASS && dialect().is_thread_its_holder {
            thread_holder::CLASS.bind(class, &[]);
        }
    }

    pub fn if_loaded(self) -> Option<&'static Class> {
        globals().known.classes[self.0].get()
    }

    /// For a class that the boot has loaded.
    #[track_caller]
    pub fn loaded(self) -> &'static Class {
        globals().known.classes[self.0].target()
    }

    pub fn load(self, thread: &mut Thread) -> Result<&'static Class> {
        self.if_loaded().map_or_else(|| Loader::boot().load(thread, SPECS[self.0].0.as_bytes()), Ok)
    }

    pub fn initialize(self, thread: &mut Thread) -> Result<&'static Class> {
        let class = self.load(thread)?;
        class.initialize(thread).map(|()| class)
    }

    pub fn is(self, class: &Class) -> bool {
        self.if_loaded() == Some(class)
    }

    pub fn includes(self, class: &Class) -> bool {
        self.if_loaded().is_some_and(|known| class.is_subtype_of(known))
    }
}

impl<T> KnownField<T> {
    #[inline]
    pub fn offset(&self) -> usize {
        globals().known.offsets[self.0][self.1].load(Relaxed) as usize
    }
}

macro_rules! known_classes {
    ($($module:ident = $class:literal { $($field:ident: $type:ty = $name:literal),* $(,)? })*) => {
        #[allow(non_camel_case_types)]
        enum ClassIndex { $($module),* }

        const SPECS: &[(&str, &[FieldSpec])] = &[$(($class, &[$(FieldSpec {
            name: $name,
            size: <$type as FieldType>::SIZE,
            is_reference: <$type as FieldType>::IS_REFERENCE,
        }),*])),*];

        $(pub mod $module {
            use super::*;

            pub const CLASS: KnownClass = KnownClass(ClassIndex::$module as usize);
            known_classes!(@fields 0; $($field: $type,)*);
        })*
    };
    (@fields $index:expr; $field:ident: $type:ty, $($rest:tt)*) => {
        pub const $field: KnownField<$type> = KnownField(CLASS.0, $index, PhantomData);
        known_classes!(@fields $index + 1; $($rest)*);
    };
    (@fields $count:expr;) => {
        const _: [(); MOST_FIELDS - ($count)] = [(); _];
    };
}

known_classes! {
    object = "java/lang/Object" {}
    cloneable = "java/lang/Cloneable" {}
    serializable = "java/io/Serializable" {}
    record = "java/lang/Record" {}
    system = "java/lang/System" {}
    class = "java/lang/Class" {
        NAME: Reference = "name",
        MODULE: Reference = "module",
        LOADER: Reference = "classLoader",
        DATA: Reference = "classData",
        MODIFIERS: u16 = "modifiers",
        PRIMITIVE: u8 = "primitive",
        COMPONENT: Reference = "componentType",
        DOMAIN: Reference = "protectionDomain",
        SIGNERS: Reference = "signers",
        ADMITTED: i64 = "",
        ANCHOR: Reference = "",
    }
    string = "java/lang/String" {
        VALUE: Reference = "value",
        CODER: u8 = "coder",
    }
    class_loader = "java/lang/ClassLoader" {
        NAME: Reference = "name",
        NAME_AND_ID: Reference = "nameAndId",
        PARENT: Reference = "parent",
        UNNAMED_MODULE: Reference = "unnamedModule",
        LOCK_MAP: Reference = "parallelLockMap",
        RECORD: usize = "",
        ANCHOR: Reference = "",
    }
    builtin_loader = "jdk/internal/loader/BuiltinClassLoader" {}
    accessor_loader = "jdk/internal/reflect/DelegatingClassLoader" {}
    platform_loader = "jdk/internal/loader/ClassLoaders$PlatformClassLoader" {}
    module = "java/lang/Module" {
        NAME: Reference = "name",
        LOADER: Reference = "loader",
        RECORD: usize = "",
    }
    thread = "java/lang/Thread" {
        RECORD: usize = "eetop",
        ID: u64 = "tid",
        NAME: Reference = "name",
        INTERRUPTED: u8 = "interrupted",
        HOLDER: Reference = "holder",
        BINDINGS: Reference = "scopedValueBindings",
        CONTINUATION: Reference = "cont",
        PARK_BLOCKER: Reference = "parkBlocker",
    }
    thread_holder = "java/lang/Thread$FieldHolder" {
        STACK_SIZE: i64 = "stackSize",
        PRIORITY: i32 = "priority",
        DAEMON: u8 = "daemon",
        STATUS: i32 = "threadStatus",
    }
    thread_group = "java/lang/ThreadGroup" {}
    virtual_thread = "java/lang/VirtualThread" {
        STATE: i32 = "state",
        CONTINUATION: Reference = "cont",
        CARRIER: Reference = "carrierThread",
        NEXT: Reference = "next",
        ON_WAITING_LIST: u8 = "onWaitingList",
        NOTIFIED: u8 = "notified",
        TIMEOUT: i64 = "timeout",
    }
    continuation = "jdk/internal/vm/Continuation" {
        SCOPE: Reference = "scope",
        PARENT: Reference = "parent",
        TAIL: Reference = "tail",
        PINS: u32 = "",
    }
    stack_chunk = "jdk/internal/vm/StackChunk" {
        BOTTOM: i32 = "bottom",
        WORDS: Reference = "",
        OBJECTS: Reference = "",
    }
    throwable = "java/lang/Throwable" {
        BACKTRACE: Reference = "backtrace",
        MESSAGE: Reference = "detailMessage",
        CAUSE: Reference = "cause",
        STACK_TRACE: Reference = "stackTrace",
        DEPTH: i32 = "depth",
        UNASSIGNED_STACK: Reference = "UNASSIGNED_STACK",
    }
    error = "java/lang/Error" {}
    linkage_error = "java/lang/LinkageError" {}
    class_not_found = "java/lang/ClassNotFoundException" {}
    out_of_memory = "java/lang/OutOfMemoryError" {}
    stack_overflow = "java/lang/StackOverflowError" {}
    stack_element = "java/lang/StackTraceElement" {
        CLASS_OBJECT: Reference = "declaringClassObject",
        LOADER_NAME: Reference = "classLoaderName",
        MODULE_NAME: Reference = "moduleName",
        MODULE_VERSION: Reference = "moduleVersion",
        CLASS_NAME: Reference = "declaringClass",
        METHOD_NAME: Reference = "methodName",
        FILE_NAME: Reference = "fileName",
        LINE: i32 = "lineNumber",
    }
    class_frame = "java/lang/ClassFrameInfo" {
        MEMBER: Reference = "classOrMemberName",
        FLAGS: i32 = "flags",
    }
    stack_frame = "java/lang/StackFrameInfo" {
        NAME: Reference = "name",
        TYPE: Reference = "type",
        BCI: i32 = "bci",
    }
    reference = "java/lang/ref/Reference" {
        REFERENT: Reference = "referent",
        NEXT: Reference = "next",
        DISCOVERED: Reference = "discovered",
    }
    soft_reference = "java/lang/ref/SoftReference" {
        CLOCK: i64 = "clock",
        TIMESTAMP: i64 = "timestamp",
    }
    weak_reference = "java/lang/ref/WeakReference" {}
    final_reference = "java/lang/ref/FinalReference" {}
    phantom_reference = "java/lang/ref/PhantomReference" {}
    finalizer = "java/lang/ref/Finalizer" {}
    accessible_object = "java/lang/reflect/AccessibleObject" {}
    reflected_field = "java/lang/reflect/Field" {
        HOLDER: Reference = "clazz",
        SLOT: i32 = "slot",
        NAME: Reference = "name",
        TYPE: Reference = "type",
        MODIFIERS: i32 = "modifiers",
        TRUSTED_FINAL: u8 = "trustedFinal",
        SIGNATURE: Reference = "signature",
        ANNOTATIONS: Reference = "annotations",
    }
    reflected_method = "java/lang/reflect/Method" {
        HOLDER: Reference = "clazz",
        SLOT: i32 = "slot",
        NAME: Reference = "name",
        RESULT: Reference = "returnType",
        PARAMETERS: Reference = "parameterTypes",
        EXCEPTIONS: Reference = "exceptionTypes",
        MODIFIERS: i32 = "modifiers",
        SIGNATURE: Reference = "signature",
        ANNOTATIONS: Reference = "annotations",
        PARAMETER_ANNOTATIONS: Reference = "parameterAnnotations",
        ANNOTATION_DEFAULT: Reference = "annotationDefault",
    }
    reflected_constructor = "java/lang/reflect/Constructor" {
        HOLDER: Reference = "clazz",
        SLOT: i32 = "slot",
        PARAMETERS: Reference = "parameterTypes",
        EXCEPTIONS: Reference = "exceptionTypes",
        MODIFIERS: i32 = "modifiers",
        SIGNATURE: Reference = "signature",
        ANNOTATIONS: Reference = "annotations",
        PARAMETER_ANNOTATIONS: Reference = "parameterAnnotations",
    }
    record_component = "java/lang/reflect/RecordComponent" {
        HOLDER: Reference = "clazz",
        NAME: Reference = "name",
        TYPE: Reference = "type",
        ACCESSOR: Reference = "accessor",
        SIGNATURE: Reference = "signature",
        ANNOTATIONS: Reference = "annotations",
        TYPE_ANNOTATIONS: Reference = "typeAnnotations",
    }
    reflected_pool = "jdk/internal/reflect/ConstantPool" {
        HOLDER: Reference = "constantPoolOop",
    }
    method_accessor = "jdk/internal/reflect/MethodAccessorImpl" {}
    constructor_accessor = "jdk/internal/reflect/ConstructorAccessorImpl" {}
    handle_natives = "java/lang/invoke/MethodHandleNatives" {}
    method_handle = "java/lang/invoke/MethodHandle" {
        TYPE: Reference = "type",
        FORM: Reference = "form",
    }
    var_handle = "java/lang/invoke/VarHandle" {}
    lambda_form = "java/lang/invoke/LambdaForm" {
        ENTRY: Reference = "vmentry",
    }
    method_type = "java/lang/invoke/MethodType" {
        RESULT: Reference = "rtype",
        PARAMETERS: Reference = "ptypes",
    }
    member_name = "java/lang/invoke/MemberName" {
        HOLDER: Reference = "clazz",
        NAME: Reference = "name",
        TYPE: Reference = "type",
        FLAGS: i32 = "flags",
        TARGET: usize = "",
        DISPATCH: u64 = "",
    }
    resolved_method = "java/lang/invoke/ResolvedMethodName" {
        HOLDER: Reference = "vmholder",
        TARGET: usize = "",
    }
    call_site = "java/lang/invoke/CallSite" {
        TARGET: Reference = "target",
    }
    native_entry = "jdk/internal/foreign/abi/NativeEntryPoint" {
        STUB: usize = "downcallStubAddress",
    }
    synchronizer = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        OWNER: Reference = "exclusiveOwnerThread",
    }
    sha1 = "sun/security/provider/SHA" {
        STATE: Reference = "state",
    }
    sha256 = "sun/security/provider/SHA2" {
        STATE: Reference = "state",
    }
    sha512 = "sun/security/provider/SHA5" {
        STATE: Reference = "state",
    }
    buffer = "java/nio/Buffer" {
        ADDRESS: usize = "address",
        CAPACITY: i32 = "capacity",
    }
}
