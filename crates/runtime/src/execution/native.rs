//! Binds native methods to their functions.

use crate::class::Signature;
use crate::locks::{Mutex, Rank};
use crate::{Method, Result, Thread, Value, dialect, errors, known, vm};
use classfile::{access, mutf8};
use std::ffi::{CStr, CString};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use sys::library::Library;
use sys::memory::{Access, Mapping};

fn most_native_methods() -> usize {
    sys::limits::share_of(1 << 24)
}

pub struct Natives {
    /// The functions, by each method's index. They are kept apart from the methods, which an image holds.
    targets: Mapping,
    /// The JDK's libraries that the VM itself has opened.
    libraries: Mutex<Vec<(&'static str, Library)>>,
    /// What agents put before the names of the native methods that they wrap, each with its agent.
    prefixes: Mutex<Vec<(usize, Vec<u8>)>>,
}

impl Natives {
    pub(crate) fn new() -> std::io::Result<Self> {
        let targets = Mapping::anonymous(0, most_native_methods() * size_of::<usize>(), Access::Write)?;
        Ok(Self {
            targets,
            libraries: Mutex::new(Rank::Leaf, Vec::new()),
            prefixes: Mutex::new(Rank::Leaf, Vec::new()),
        })
    }

    pub(crate) fn targets(&self) -> usize {
        self.targets.start()
    }

    fn target(&self, method: &Method) -> &AtomicUsize {
        let index = method.head.native_index as usize;
        assert!(index < most_native_methods(), "too many native methods");
        // SAFETY: the index is inside the mapping.
        unsafe { &*(self.targets() as *const AtomicUsize).add(index) }
    }

    /// Sets a native method's function, or with 0 makes the next call look for it again.
    pub fn register(&self, method: &Method, function: usize) {
        self.target(method).store(function, Ordering::Release);
    }

    pub fn set_prefixes<'a>(&self, agent: usize, prefixes: impl IntoIterator<Item = &'a [u8]>) {
        let mut all = self.prefixes.lock();
        all.retain(|(owner, _)| *owner != agent);
        all.extend(prefixes.into_iter().filter(|prefix| !prefix.is_empty()).map(|prefix| (agent, prefix.to_vec())));
    }

    /// The method whose name a native one had before agents wrapped it, if they have.
    fn wrapper_of(&self, method: &'static Method) -> Option<&'static Method> {
        let prefixes = self.prefixes.lock();
        let strip = |name: &&'static [u8]| prefixes.iter().find_map(|(_, prefix)| name.strip_prefix(&prefix[..]));
        let name = std::iter::successors(Some(method.name()), strip).last()?;
        method.class().declared_method(Signature::new(name, method.descriptor())).filter(|it| !it.has(access::NATIVE))
    }

    /// The native method that a library means by this one's name.
    pub fn behind(&self, method: &'static Method) -> Option<&'static Method> {
        let mut natives = method.class().methods.iter().filter(|it| it.has(access::NATIVE));
        if method.has(access::NATIVE) { Some(method) } else { natives.find(|it| self.wrapper_of(it) == Some(method)) }
    }

    pub fn jdk_library(&self, name: &'static str) -> Result<Library, String> {
        let known = self.libraries.lock().iter().find(|(known, _)| *known == name).map(|&(_, library)| Ok(library));
        known.unwrap_or_else(|| {
            let library = Library::open(vm().jdk.root.join(format!("lib/lib{name}.so")).as_os_str().as_bytes())?;
            self.libraries.lock().push((name, library));
            Ok(library)
        })
    }

    pub fn jdk_function(&self, library: &'static str, name: &CStr) -> Result<usize, String> {
        self.jdk_library(library)?
            .symbol(name)
            .ok_or_else(|| format!("lib{library}.so has no {}", name.to_string_lossy()))
    }

    pub fn bind(&self, thread: &mut Thread, method: &'static Method) -> Result<usize> {
        let function = match (self.find(thread, method, method)?, self.wrapper_of(method)) {
            (None, Some(wrapper)) => self.find(thread, method, wrapper)?,
            (found, _) => found,
        };
        let function = function.ok_or_else(|| thread.throw(errors::UNSATISFIED_LINK, format!("'{method}'")))?;
        self.register(method, function);
        Ok(function)
    }

    /// Looks for a method's function under the name of `named`.
    fn find(&self, thread: &mut Thread, method: &'static Method, named: &Method) -> Result<Option<usize>> {
        let services = vm().services;
        let is_boots = method.class().loader.is_boot();
        let mut function = if is_boots { services.find_native(named) } else { None };
        if function.is_none() {
            services.prepare_native(thread, method)?;
            function = Some(self.target(method).load(Ordering::Acquire)).filter(|&registered| registered != 0);
        }
        let names = function.is_none().then(|| jni_names(named));
        if let Some(names) = names.as_ref().filter(|_| is_boots) {
            let library = self
                .jdk_library("java")
                .unwrap_or_else(|why| crate::boot::abandon(&format!("Unable to load native library: {why}")));
            function = names.iter().find_map(|name| library.symbol(name));
        }
        for name in names.iter().flatten() {
            if function.is_none() {
                function = find_in_libraries(thread, named, name)?;
            }
        }
        Ok(function)
    }
}

/// Asks the class library, which knows the libraries of each loader.
fn find_in_libraries(thread: &mut Thread, method: &Method, name: &CStr) -> Result<Option<usize>> {
    let class = method.class();
    let (symbol, java_name) = (thread.new_string(name.to_bytes())?, thread.new_string(method.name())?);
    let loader = Value::from(class.loader.object(thread));
    let (descriptor, arguments) = match dialect().names_native_callers {
        true => (
            "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
            &[loader, thread.mirror(class).into(), symbol.into(), java_name.into()][..],
        ),
        false => ("(Ljava/lang/ClassLoader;Ljava/lang/String;)J", &[loader, symbol.into()][..]),
    };
    let address = thread.call_static(known::class_loader::CLASS.loaded(), "findNative", descriptor, arguments)?.bits();
    Ok(Some(address as usize).filter(|&address| address != 0))
}

/// The method's short and long name in a JNI library.
fn jni_names(method: &Method) -> [CString; 2] {
    let descriptor = method.descriptor();
    let parameters = &descriptor[1..descriptor.len() - classfile::descriptor::result(descriptor).len() - 1];
    let short = format!("Java_{}_{}", mangle(method.class().name), mangle(method.name()));
    let long = format!("{short}__{}", mangle(parameters));
    [short, long].map(|name| CString::new(name).unwrap_or_default())
}

fn mangle(name: &[u8]) -> String {
    let mut mangled = String::with_capacity(name.len());
    for unit in mutf8::decode(name) {
        match u8::try_from(unit) {
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            Ok(byte) if byte.is_ascii_alphanumeric() => mangled.push(byte.into()),
            _ => _ = write!(mangled, "_0{unit:04x}"),
        }
    }
    mangled
}

#[test]
fn names_are_mangled_as_jni_specifies() {
    assert_eq!(mangle("p/A_b$é;[I".as_bytes()), "p_A_1b_00024_000e9_2_3I");
}
