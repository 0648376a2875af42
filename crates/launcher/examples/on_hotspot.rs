//! The launcher with the JDK's own VM built in, to tell the launcher's faults from the VM's.

use std::ffi::{CString, c_void};
use std::mem::transmute_copy;
use std::os::unix::ffi::OsStringExt;

use pronto_launcher::BuiltInVm;

fn main() {
    let jdk = jdk::find().unwrap_or_else(|error| panic!("{error}"));
    let path = CString::new(jdk.root.join("lib/server/libjvm.so").into_os_string().into_vec()).unwrap();
    // SAFETY: the names are C strings, and the fields have the types of the functions that they name.
    let hotspot = unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
        assert!(!library.is_null(), "cannot load {path:?}");
        let [create, find]: [*mut c_void; 2] =
            [c"JNI_CreateJavaVM", c"JVM_FindClassFromBootLoader"].map(|name| libc::dlsym(library, name.as_ptr()));
        BuiltInVm { create_java_vm: transmute_copy(&create), find_boot_class: transmute_copy(&find), stack_reserve: 0 }
    };
    std::process::exit(pronto_launcher::main(std::env::args_os().collect(), Some(hotspot)));
}
