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
mod invoke;
mod lang;
pub mod misc;
mod reflect;
mod unbuilt;

pub use lang::class_loader::JVM_FindClassFromBootLoader;

use runtime::{Local, Method, Raw, Result, Thread};

/// The function of a boot class's native method, if the VM provides it.
pub fn find(method: &Method) -> Option<usize> {
    let tables = [
        lang::object::find,
        lang::continuation::find,
        invoke::find,
        misc::unsafe_access::find,
        misc::unsafe_memory::find,
        misc::buffers::find,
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
