//! `Module`, and the boot loader's packages.

use entry_macro::jvm_entry;
use runtime::loading::module::{Audience, Definition, Module, Package};
use runtime::{Loader, Local, OrThrow, Raw, Result, Thread, dotted, errors, text, vm};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;

#[jvm_entry]
fn JVM_DefineModule<'s>(
    thread: &mut Thread,
    object: Local<'s>,
    is_open: bool,
    version: Option<Local<'s>>,
    location: Option<Local<'s>>,
    packages: Option<Local<'s>>,
) -> Result<()> {
    let [version, location] = [version, location].map(|text| thread.raw(text).map(Raw::to_mutf8));
    let packages = thread.raw(packages).map(crate::internal_names).unwrap_or_default();
    Module::define(object.raw(thread), &Definition { is_open, version, location, packages: &packages }).or_throw(thread)
}

#[jvm_entry]
fn JVM_SetBootLoaderUnnamedModule<'s>(thread: &mut Thread, object: Local<'s>) {
    Loader::boot().unnamed_module().attach(object.raw(thread));
}

fn defined(thread: &mut Thread, object: Local, role: &str) -> Result<&'static Module> {
    Module::of(object.raw(thread))
        .ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, format!("{role}_module cannot be found")))
}

#[jvm_entry]
fn JVM_AddReadsModule<'s>(thread: &mut Thread, from: Local<'s>, to: Option<Local<'s>>) -> Result<()> {
    let read = to.map(|to| defined(thread, to, "to")).transpose()?;
    defined(thread, from, "from")?.add_reads(read.map_or(Audience::AllUnnamed, Audience::One));
    Ok(())
}

fn export(thread: &mut Thread, from: Local, package: Local, audience: Audience) -> Result<()> {
    let (module, name) = (defined(thread, from, "from")?, package.raw(thread).to_internal_name());
    let Some(module_name) = module.name else { return Ok(()) };
    let package = module.loader.packages.find(&name).filter(|package| package.module == module);
    package.map(|package| package.export(audience)).ok_or_else(|| {
        thread.throw(
            errors::ILLEGAL_ARGUMENT,
            format!("Package {} not found in from_module {}", dotted(&name), text(module_name)),
        )
    })
}

#[jvm_entry]
fn JVM_AddModuleExports<'s>(thread: &mut Thread, from: Local<'s>, package: Local<'s>, to: Local<'s>) -> Result<()> {
    let reader = defined(thread, to, "to")?;
    export(thread, from, package, Audience::One(reader))
}

#[jvm_entry]
fn JVM_AddModuleExportsToAll<'s>(thread: &mut Thread, from: Local<'s>, package: Local<'s>) -> Result<()> {
    export(thread, from, package, Audience::All)
}

#[jvm_entry]
fn JVM_AddModuleExportsToAllUnnamed<'s>(thread: &mut Thread, from: Local<'s>, package: Local<'s>) -> Result<()> {
    export(thread, from, package, Audience::AllUnnamed)
}

/// Where the loaded classes of one of the boot loader's packages come from. Generated classes come from nowhere.
fn source_of(package: &Package) -> Option<&'static [u8]> {
    let appended = || vm().boot_classes.source_of_package(package.name).map(|path| path.as_os_str().as_bytes());
    package.has_classes.load(Relaxed).then(|| package.module.location().or_else(appended)).flatten()
}

#[jvm_entry]
fn JVM_GetSystemPackage<'s>(thread: &mut Thread<'s>, name: Local<'s>) -> Result<Option<Local<'s>>> {
    let package = Loader::boot().packages.find(&name.raw(thread).to_mutf8());
    package.and_then(source_of).map(|source| thread.new_string(source)).transpose()
}

#[jvm_entry]
fn JVM_GetSystemPackages<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    let used = Loader::boot().packages.iter().filter(|package| source_of(package).is_some());
    crate::string_array(thread, &used.map(|package| package.name).collect::<Vec<_>>())
}
