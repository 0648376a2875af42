//! The system properties that come from the VM and its options.

use entry_macro::jvm_entry;
use runtime::thread::doorway::Handle;
use runtime::{Local, Result, Thread, errors, known, vm};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

const SYSTEM_LIBRARY_PATH: &[u8] = b"/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib";

/// Each name with its value, in the platform's encoding.
pub fn all() -> Vec<(Vec<u8>, Vec<u8>)> {
    let (jdk, options) = (vm().jdk, &vm().options);
    let library_path =
        std::env::var_os("LD_LIBRARY_PATH").map(|path| [&path.into_vec()[..], b":"].concat()).unwrap_or_default();
    let boot_path = jdk.home.join("lib");
    let boot_path = match options.property(b"sun.boot.library.path") {
        Some(more) => [boot_path.as_os_str().as_bytes(), b":", more].concat(),
        None => boot_path.into_os_string().into_vec(),
    };
    let fixed = [
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", jdk.feature.to_string().into_bytes()),
        ("java.vm.name", "Pronto 64-Bit Server VM".into()),
        ("java.vm.version", jdk.runtime_version.clone().into_bytes()),
        ("java.vm.vendor", "Pronto".into()),
        ("jdk.debug", "release".into()),
        ("sun.boot.library.path", boot_path),
    ];
    let defaults = [
        ("java.vm.info", "compiled mode".into()),
        ("sun.management.compiler", "Pronto Compilers".into()),
        ("java.home", jdk.home.as_os_str().as_bytes().to_vec()),
        ("java.library.path", [&library_path, SYSTEM_LIBRARY_PATH].concat()),
        ("java.class.path", std::env::var_os("CLASSPATH").unwrap_or_default().into_vec()),
    ];
    let given = options
        .properties
        .iter()
        .filter(|(name, _)| fixed.iter().all(|(fixed, _)| fixed.as_bytes() != name))
        .cloned()
        .collect::<Vec<_>>();
    let defaults = defaults.into_iter().filter(|(name, _)| options.property(name.as_bytes()).is_none());
    fixed.into_iter().chain(defaults).map(|(name, value)| (name.into(), value)).chain(given).collect()
}

/// What tools are told about the command line.
pub fn of_command() -> [(&'static str, Vec<u8>); 3] {
    let options = &vm().options;
    let command = options.property(b"sun.java.command").unwrap_or_default().to_vec();
    [
        ("sun.java.command", command),
        ("sun.jvm.args", options.input_arguments.join(&b' ')),
        ("sun.jvm.flags", Vec::new()),
    ]
}

/// Decodes as the class library decodes file names and arguments.
pub fn platform_string<'s>(thread: &mut Thread<'s>, bytes: &[u8]) -> Result<Local<'s>> {
    if bytes.is_ascii() {
        return thread.new_string(bytes);
    }
    let function = vm()
        .natives
        .jdk_function("java", c"JNU_NewStringPlatform")
        .map_err(|why| thread.throw(errors::INTERNAL, why))?;
    let (env, text) = (thread.env(), [bytes, b"\0"].concat());
    // SAFETY: this is the function's signature, and it returns a local reference.
    let string = unsafe {
        let decode = std::mem::transmute::<usize, extern "C" fn(usize, *const u8) -> Handle>(function);
        let handle = thread.blocking(|| decode(env, text.as_ptr()));
        thread.import(handle)
    };
    thread.check_exception()?;
    string.ok_or_else(|| thread.throw_bare(errors::OUT_OF_MEMORY))
}

pub(super) fn platform_strings<'s>(thread: &mut Thread<'s>, texts: &[Vec<u8>]) -> Result<Local<'s>> {
    thread.array_of(known::string::CLASS.loaded(), texts, |thread, text| platform_string(thread, text).map(Some))
}

/// Names and values in turn.
#[jvm_entry]
fn JVM_GetProperties<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    platform_strings(thread, &all().into_iter().flat_map(<[_; 2]>::from).collect::<Vec<_>>())
}
