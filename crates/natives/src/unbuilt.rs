//! The exports that are not built. The JDK's libraries cannot be loaded without them, so each throws and names itself.

use entry_macro::jvm_entry;
use runtime::{Result, Thread};

macro_rules! unbuilt {
    ($($name:ident)*) => {$(
        #[jvm_entry(no_env)]
        fn $name(thread: &mut Thread) -> Result<usize> {
            Err(thread.throw_unsupported(stringify!($name)))
        }
    )*};
}

// These write HotSpot's class-data archives.
unbuilt!(JVM_DumpClassListToFile JVM_DumpDynamicArchive);

// `Thread.suspend`, which JDK 20 has removed.
unbuilt!(JVM_SuspendThread);

bindings! {
    b"jdk/internal/foreign/abi/ProgrammableInvoker" {
        b"registerNatives" => incubating_linker,
    }
    b"jdk/internal/foreign/abi/ProgrammableUpcallHandler" {
        b"registerNatives" => incubating_linker,
    }
}

#[jvm_entry]
fn incubating_linker(thread: &mut Thread) -> Result<()> {
    Err(thread.throw_unsupported("the CLinker of jdk.incubator.foreign"))
}
