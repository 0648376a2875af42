//! What the class library asks of its VM: the `JVM_*` exports, and the native methods that no JDK library implements.
//! Files are named after the Java classes that they serve.

/// Lists the native methods of a file that the VM binds by name.
macro_rules! bindings {
    ($($class:literal { $($name:literal => $function:expr,)* })*) => {
        pub(crate) fn find(class: &[u8], name: &[u8]) -> Option<usize> {
            match (class, name) {
                $($(($class, $name) => Some($function as *const () as usize),)*)*
                _ => None,
            }
        }
    };
}

pub mod c_support;
mod foreign;
mod invoke;
mod lang;
mod library;
pub mod management;
pub mod misc;
mod old_verifier;
mod reflect;
mod security;
mod unbuilt;

pub use lang::class_loader::JVM_FindClassFromBootLoader;

use runtime::{Field, Local, Method, Raw, Result, Thread, Value};

/// The function of a boot class's native method, if the VM provides it.
pub fn find(method: &Method) -> Option<usize> {
    if method.is_signature_polymorphic() {
        return Some(invoke::reject_reflection as *const () as usize);
    }
    let tables = [
        lang::object::find,
        lang::continuation::find,
        lang::stack_walker::find,
        security::find,
        unbuilt::find,
        invoke::find,
        misc::unsafe_access::find,
        misc::unsafe_memory::find,
        misc::buffers::find,
        misc::vm::find,
        foreign::downcall::find,
        foreign::upcall::find,
        library::file_status::find,
        library::inflater::find,
    ];
    tables.iter().find_map(|table| table(method.class().name, method.name()))
}

/// For a native that has nothing to do, or whose answer is always 0, `false` or null.
extern "C" fn nothing() -> usize {
    0
}

/// Exports functions that have nothing to do in this VM, and answer 0, `false` or null.
macro_rules! inert {
    ($($name:ident),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> usize {
            0
        }
    )*};
}
use inert;

/// A `String[]` of texts in UTF-8.
fn string_array<'s>(thread: &mut Thread<'s>, texts: &[impl AsRef<[u8]>]) -> Result<Local<'s>> {
    thread.array_of(runtime::known::string::CLASS.loaded(), texts, |thread, text| thread.new_string(text).map(Some))
}

/// The texts in an array of strings, dotted names in their internal form.
fn internal_names(array: Raw) -> Vec<Vec<u8>> {
    array.references().flatten().map(Raw::to_internal_name).collect()
}

/// Reaches the fields of the JDK's objects by name, where that is too rare to need a known class.
pub trait NamedFields<'t> {
    fn bits_of(self, name: &str) -> u64;
    fn object_in(self, name: &str) -> Option<Raw<'t>>;
    fn assign(self, thread: &Thread, name: &str, value: Value);
}

fn named_field(object: Raw, name: &str) -> &'static Field {
    let found = object.class().lineage().find_map(|class| class.field_named(name.as_bytes()));
    found.unwrap_or_else(|| panic!("this JDK's {} has no `{name}`", object.class()))
}

impl<'t> NamedFields<'t> for Raw<'t> {
    fn bits_of(self, name: &str) -> u64 {
        let field = named_field(self, name);
        self.read_bits(field.offset as usize, field.kind)
    }

    fn object_in(self, name: &str) -> Option<Self> {
        self.read_reference(named_field(self, name).offset as usize)
    }

    fn assign(self, thread: &Thread, name: &str, value: Value) {
        let field = named_field(self, name);
        match value {
            Value::Bits(bits) => self.write_bits(field.offset as usize, field.kind, bits),
            Value::Object(object) => self.write_reference(field.offset as usize, thread.raw(object)),
        }
    }
}
