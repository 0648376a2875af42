//! `VM`, `CDS` and the other classes that ask how the VM is set up.

use entry_macro::jvm_entry;
use runtime::{Local, Result, Thread, vm};

// The class library is told that nothing is archived: a boot image holds whole heaps, which it cannot tell apart.
crate::inert! {
    JVM_DefineArchivedModules, JVM_GetCDSConfigStatus, JVM_GetRandomSeedForDumping, JVM_InitializeFromArchive,
    JVM_LogLambdaFormInvoker, JVM_LookupLambdaProxyClassFromArchive, JVM_NeedsClassInitBarrierForCDS,
    JVM_RegisterLambdaProxyClassForArchiving, JVM_IsCDSDumpingEnabled, JVM_IsDumpingClassList, JVM_IsSharingEnabled,
}

/// Whether a `long` can be compared and set without a lock.
#[unsafe(no_mangle)]
extern "C" fn JVM_SupportsCX8() -> bool {
    true
}

crate::inert!(JVM_IsStaticallyLinked);

#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    vm().options.dynamic_agents.is_none()
}

bindings! {
    b"jdk/internal/vm/vector/VectorSupport" {
        b"registerNatives" => crate::nothing,
        b"getMaxLaneCount" => vector_lanes,
        b"getCPUFeatures" => vector_features,
    }
}

#[jvm_entry]
fn vector_lanes<'s>(thread: &mut Thread<'s>, _class: Local<'s>, element: Local<'s>) -> i32 {
    (runtime::execution::tiers::preferred_vector_size() / element.raw(thread).mirrored().kind.size()) as i32
}

#[jvm_entry]
fn vector_features<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    thread.new_string(masm::vector_features())
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsForeignLinkerSupported() -> bool {
    true
}

/// The milliseconds since the whole heap was last traced.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> u64 {
    let latest = runtime::objects::statistics::HISTORY.lock().latest[1].map(|report| report.times[1]);
    (sys::time::monotonic() - vm().started).saturating_sub(latest.unwrap_or_default()).as_millis() as u64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsPreviewEnabled() -> bool {
    vm().options.enable_preview
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    vm().options.use_container_support
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    sys::limits::container_memory().is_some_and(|limit| limit < sys::limits::physical_memory())
        || sys::limits::processors(true) < sys::limits::processors(false)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    jni::is_supported_version(version)
}

#[jvm_entry]
fn JVM_GetVmArguments<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    super::properties::platform_strings(thread, &vm().options.input_arguments)
}

#[jvm_entry]
fn JVM_GetTemporaryDirectory<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    thread.new_string("/tmp")
}

#[jvm_entry]
fn JVM_InitAgentProperties<'s>(thread: &mut Thread, properties: Local<'s>) -> Result<Local<'s>> {
    for (name, value) in super::properties::of_command() {
        let arguments = [thread.new_string(name)?.into(), super::properties::platform_string(thread, &value)?.into()];
        thread.call_method(
            properties,
            "put",
            "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
            &arguments,
        )?;
    }
    Ok(properties)
}
