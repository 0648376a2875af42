//! `AccessController` and `SecurityManager`.

use crate::NamedFields;
use classfile::access;
use entry_macro::jvm_entry;
use runtime::execution::backtrace::own_frames;
use runtime::execution::frames::Frame;
use runtime::known::class::DOMAIN;
use runtime::{Local, Raw, Result, Thread};

bindings! {
    b"java/security/AccessController" {
        // Being a native call is what keeps its argument in the frame.
        b"ensureMaterializedForStackWalk" => crate::nothing,
    }
}

/// The locals of `AccessController.executePrivileged`.
const CONTEXT: usize = 1;
const CALLER: usize = 2;

fn is_privileged(frame: Frame) -> bool {
    frame.method().is_named("java/security/AccessController", "executePrivileged")
}

/// The protection domains on the stack, down to the caller of the newest `doPrivileged`.
#[jvm_entry]
fn JVM_GetStackAccessControlContext<'s>(thread: &mut Thread<'s>) -> Result<Option<Local<'s>>> {
    let (mut domains, mut privileged): (Vec<Raw>, _) = (Vec::new(), None);
    for frame in own_frames(thread) {
        privileged = is_privileged(frame).then(|| frame.object(CONTEXT));
        let class = if privileged.is_some() { frame.object(CALLER) } else { Some(frame.method().class().mirror()) };
        domains.extend(class.and_then(|class| class.reference(DOMAIN)).filter(|domain| !domains.contains(domain)));
        if privileged.is_some() {
            break;
        }
    }
    if domains.is_empty() && privileged == Some(None) {
        return Ok(None);
    }
    let domains: Vec<_> = domains.into_iter().map(|domain| Some(thread.local(domain))).collect();
    let privileged = privileged.map(|context| thread.keep(context));
    let domains = match domains.is_empty() {
        true => None,
        false => {
            let class = thread.boot_class("java/security/ProtectionDomain")?;
            Some(thread.array_of_locals(class, &domains)?)
        }
    };
    let class = thread.boot_class("java/security/AccessControlContext")?;
    let context = thread.new_instance(class)?;
    for (name, value) in [
        ("context", domains.into()),
        ("privilegedContext", privileged.flatten().into()),
        ("isPrivileged", privileged.is_some().into()),
        ("isAuthorized", true.into()),
    ] {
        context.raw(thread).assign(thread, name, value);
    }
    Ok(Some(context))
}

#[jvm_entry]
fn JVM_GetInheritedAccessControlContext<'s>(thread: &mut Thread<'s>) -> Option<Local<'s>> {
    let field = runtime::known::thread::CLASS.loaded().field_named(b"inheritedAccessControlContext")?;
    thread.keep(thread.object()?.read_reference(field.offset as usize))
}

#[jvm_entry]
fn JVM_GetClassContext<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    let methods = own_frames(thread).map(|frame| frame.method());
    let shown = methods.filter(|method| !method.has(access::NATIVE) && !method.is_transparent());
    let classes: Vec<_> = shown.map(|method| method.class()).collect();
    thread.class_array(&classes)
}
