//! Lets a security manager refuse a class to the code that names it.

use crate::{Class, Loader, Local, Result, Thread, dialect, errors, known, vm};

pub fn has_manager() -> bool {
    let system = known::system::CLASS.if_loaded().filter(|_| dialect().has_security_manager);
    system.is_some_and(|system| {
        system
            .field_named(b"security")
            .is_some_and(|field| system.mirror().read_reference(field.offset as usize).is_some())
    })
}

/// Whether the JDK's own manager may refuse the class.
fn is_restricted(class: &Class) -> bool {
    let is_internal =
        ["sun/", "com/sun/", "jdk/internal/"].iter().any(|prefix| class.name.starts_with(prefix.as_bytes()));
    is_internal && class.loader.is_privileged
}

impl Loader {
    /// Checks that code of this loader, in this protection domain, may use the package of `class`.
    pub fn check_package_access(
        &self,
        thread: &mut Thread,
        class: &'static Class,
        domain: Option<Local>,
    ) -> Result<()> {
        if domain.is_none() || self.is_boot() || class.element().is_primitive() {
            return Ok(());
        } else if !has_manager() {
            // An image leaves this use to each run, which may have installed a manager by then.
            let is_open_question = vm().observer.is_some()
                && dialect().allows_security_manager
                && !self.is_privileged
                && is_restricted(class.element());
            return if is_open_question { Err(thread.throw_bare(errors::SECURITY)) } else { Ok(()) };
        }
        let arguments = [self.object(thread).into(), thread.mirror(class.element()).into(), domain.into()];
        let descriptor = "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
        thread.call_static(known::class_loader::CLASS.loaded(), "checkPackageAccess", descriptor, &arguments).map(drop)
    }
}
