//! Chooses between Pronto and another VM that `-XXaltjvm`, `JDK_ALTERNATE_VM` or `jvm.cfg` names.
//!
//! The `pronto` executable is itself the process's `libjvm.so`, so it hands a command line that
//! wants another VM over to `pronto-altjvm`, which is this launcher without a VM.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use jdk::{FindError, Jdk};
use sys::library::Library;

use crate::command::Command;
use crate::failure::Failure;
use crate::tools::Tool;
use crate::trace::Trace;
use crate::{BuiltInVm, Bytes, home, path_of, shown, variable};

const HANDED_OVER: &str = "--handed-over";
pub const LIBRARY_NAME: &str = "libjvm.so";

/// Takes the options that choose a VM out of `command`, and gives that VM's library unless it is Pronto.
pub fn choose(command: &mut Command, jdk: &Jdk) -> Result<Option<PathBuf>, Failure> {
    let mut chosen = variable("JDK_ALTERNATE_VM").filter(|name| !name.is_empty());
    let mut kept = Vec::with_capacity(command.vm_options.len());
    for option in std::mem::take(&mut command.vm_options) {
        if let Some(name) = option.strip_prefix(b"-XXaltjvm=") {
            chosen = Some(name.to_vec());
        } else if is_pronto(&option) {
            chosen = None;
        } else if let Some(vms) = could_name_vm(&option).then(|| ConfiguredVms::of(jdk))
            && vms.entry(&shown(&option)).is_some()
        {
            chosen = vms.resolve(&shown(&option), &mut command.warnings)?;
        } else {
            kept.push(option);
        }
    }
    command.vm_options = kept;
    chosen.map(|name| library_of(&name, jdk)).transpose()
}

fn is_pronto(option: &[u8]) -> bool {
    matches!(option, b"-server" | b"-client")
}

/// Keeps everyday options from costing a read of `jvm.cfg`.
fn could_name_vm(option: &[u8]) -> bool {
    let everyday = matches!(option, b"-ea" | b"-da" | b"-esa" | b"-dsa" | [b'-', b'-' | b'D' | b'X', ..]);
    !everyday && !option.contains(&b':')
}

fn library_of(name: &[u8], jdk: &Jdk) -> Result<PathBuf, Failure> {
    let folder = if name.contains(&b'/') { path_of(name).to_owned() } else { jdk.root.join("lib").join(path_of(name)) };
    let library = folder.join(LIBRARY_NAME);
    if !library.exists() {
        let advice = "Please install a JDK that contains these missing components.";
        let reason = format!("missing `{}' JVM at `{}'.\n{advice}", shown(name), library.display());
        return Err(Failure::new(reason).with_status(4));
    }
    Ok(library)
}

/// The JDK's `lib/jvm.cfg`: lines such as `-zero KNOWN` and `-old ALIASED_TO -zero`.
pub struct ConfiguredVms(String);

pub struct ConfiguredVm<'t> {
    pub option: &'t str,
    pub kind: &'t str,
    pub alias_of: Option<&'t str>,
}

impl ConfiguredVms {
    pub fn of(jdk: &Jdk) -> ConfiguredVms {
        ConfiguredVms(std::fs::read_to_string(jdk.root.join("lib/jvm.cfg")).unwrap_or_default())
    }

    pub fn entries(&self) -> impl Iterator<Item = ConfiguredVm<'_>> {
        self.0.lines().filter(|line| line.starts_with('-')).filter_map(|line| {
            let mut words = line.split_ascii_whitespace();
            Some(ConfiguredVm { option: words.next()?, kind: words.next()?, alias_of: words.next() })
        })
    }

    fn entry(&self, option: &str) -> Option<ConfiguredVm<'_>> {
        self.entries().find(|vm| vm.option == option)
    }

    /// The name of the VM's folder, or `None` for Pronto.
    fn resolve<'t>(&'t self, mut option: &'t str, warnings: &mut Vec<String>) -> Result<Option<Bytes>, Failure> {
        for _ in 0..=self.entries().count() {
            if is_pronto(option.as_bytes()) {
                return Ok(None);
            }
            let vm = self.entry(option).ok_or_else(|| Failure::new(format!("Unable to resolve VM alias {option}")))?;
            let name = &vm.option[1..];
            match vm.kind {
                "ALIASED_TO" => option = vm.alias_of.unwrap_or_default(),
                "IGNORE" => return Ok(None),
                "WARN" => {
                    warnings.push(format!("Warning: {name} VM not supported; server VM will be used"));
                    return Ok(None);
                }
                "ERROR" => return Err(Failure::new(format!("{name} VM not supported"))),
                _ => return Ok(Some(name.into())),
            }
        }
        Err(Failure::new("Corrupt jvm.cfg file; cycle in alias list."))
    }
}

/// Replaces this process with `pronto-altjvm`. The arguments go expanded, as an `@file` may be a pipe.
pub fn hand_over(jdk: &Jdk, tool: Option<Tool>, expanded: &[Bytes]) -> Failure {
    let launcher = match installed("pronto-altjvm", "run another VM") {
        Ok(launcher) => launcher,
        Err(failure) => return failure,
    };
    let error = std::process::Command::new(&launcher)
        .arg(HANDED_OVER)
        .arg(&jdk.root)
        .arg(tool.map_or("java", |tool| tool.name))
        .args(expanded.iter().map(|argument| OsStr::from_bytes(argument)))
        .exec();
    Failure::new(format!("trying to exec {}: {error}", launcher.display())).with_status(4)
}

/// A command line as [`hand_over`] passed it on.
pub struct HandedOver<'a> {
    pub jdk: Jdk,
    pub tool: Option<Tool>,
    pub expanded: &'a [Bytes],
}

pub fn handed_over(arguments: &[Bytes]) -> Result<Option<HandedOver<'_>>, FindError> {
    Ok(match arguments {
        [_, mark, root, tool, expanded @ ..] if mark == HANDED_OVER.as_bytes() => {
            Some(HandedOver { jdk: Jdk::at(path_of(root))?, tool: Tool::named(tool), expanded })
        }
        _ => None,
    })
}

/// Loads the VM in `library`, or else Pronto's own `libjvm.so`.
pub fn load(library: Option<PathBuf>, trace: &Trace) -> Result<BuiltInVm, Failure> {
    let path = library.map_or_else(|| installed(LIBRARY_NAME, "run Pronto as a library"), Ok)?;
    trace.line(|| format!("JVM path is {}", path.display()));
    let functions = Library::open_globally(&path).and_then(|library| {
        // SAFETY: the fields have the types that `jni.h` and `jvm.h` give these functions.
        unsafe {
            let create_java_vm = library.function(c"JNI_CreateJavaVM")?;
            let find_boot_class = library.function(c"JVM_FindClassFromBootLoader")?;
            Ok(BuiltInVm { create_java_vm, find_boot_class, stack_reserve: 0 })
        }
    });
    trace.stage("LoadJavaVM");
    functions.map_err(|reason| Failure::new(format!("failed {}, because {reason}", path.display())).with_status(6))
}

fn installed(name: &str, purpose: &str) -> Result<PathBuf, Failure> {
    let pronto = home::installed_executable()?;
    jdk::installation::companion_of(pronto, name).ok_or_else(|| {
        Failure::new(format!("{name} is needed to {purpose}, and is not beside {}", pronto.display())).with_status(4)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_jvm_cfg() {
        let vms = ConfiguredVms(
            "# note\n-zero KNOWN\n-z ALIASED_TO -zero\n-hotspot ALIASED_TO -server\n-classic WARN\n-native ERROR\n\
             -loop ALIASED_TO -loop"
                .into(),
        );
        let mut warnings = Vec::new();
        assert_eq!(vms.resolve("-z", &mut warnings), Ok(Some(b"zero".into())));
        assert_eq!(vms.resolve("-hotspot", &mut warnings), Ok(None));
        assert_eq!(vms.resolve("-classic", &mut warnings), Ok(None));
        assert_eq!(vms.resolve("-native", &mut warnings), Err(Failure::new("native VM not supported")));
        assert!(vms.resolve("-loop", &mut warnings).is_err());
        assert_eq!(warnings, ["Warning: classic VM not supported; server VM will be used"]);
    }
}
