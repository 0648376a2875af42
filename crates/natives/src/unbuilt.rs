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

unbuilt! {
    JVM_CreateThreadSnapshot JVM_DumpClassListToFile JVM_DumpDynamicArchive JVM_FindClassFromClass JVM_GetCPClassNameUTF
    JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers JVM_GetCPFieldSignatureUTF JVM_GetCPMethodClassNameUTF
    JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF JVM_GetCPMethodSignatureUTF JVM_GetClassCPEntriesCount
    JVM_GetClassCPTypes JVM_GetClassContext JVM_GetClassFieldsCount JVM_GetClassMethodsCount JVM_GetClassModifiers
    JVM_GetClassNameUTF JVM_GetClassSigners JVM_GetFieldIxModifiers JVM_GetInheritedAccessControlContext
    JVM_GetManagement JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode JVM_GetMethodIxByteCodeLength
    JVM_GetMethodIxExceptionIndexes JVM_GetMethodIxExceptionTableEntry JVM_GetMethodIxExceptionTableLength
    JVM_GetMethodIxExceptionsCount JVM_GetMethodIxLocalsCount JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers
    JVM_GetMethodIxNameUTF JVM_GetMethodIxSignatureUTF JVM_GetProtectionDomain JVM_GetStackAccessControlContext
    JVM_IsArrayClass JVM_IsCDSDumpingEnabled JVM_IsConstructorIx JVM_IsDumpingClassList JVM_IsInterface
    JVM_IsPrimitiveClass JVM_IsSameClassPackage JVM_IsSharingEnabled JVM_IsVMGeneratedMethodIx JVM_ReleaseUTF
    JVM_ResumeThread JVM_SetClassSigners JVM_Sleep JVM_StopThread JVM_SupportsCX8 JVM_SuspendThread
}
