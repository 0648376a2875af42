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

// Only the libraries of JDK 17 import these.
unbuilt! {
    JVM_GetClassContext JVM_GetClassModifiers JVM_GetClassSigners JVM_GetInheritedAccessControlContext
    JVM_GetProtectionDomain JVM_GetStackAccessControlContext JVM_IsArrayClass JVM_IsCDSDumpingEnabled
    JVM_IsDumpingClassList JVM_IsPrimitiveClass JVM_IsSharingEnabled JVM_ResumeThread JVM_SetClassSigners JVM_Sleep
    JVM_StopThread JVM_SupportsCX8 JVM_SuspendThread
}
