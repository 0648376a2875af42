//! `pronto --home`: makes and refreshes a JDK-shaped folder whose commands run on Pronto.
//!
//! The commands are hard links to the executable, or copies of it. Symbolic links would lead the
//! many scripts that resolve `java` to find its home out of the folder. All else links to the JDK.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jdk::Jdk;
use jdk::home::{Home, RECORD_NAME};
use jdk::installation;

use crate::failure::{Failure, print_line};
use crate::tools::Tool;
use crate::vm_choice::LIBRARY_NAME;
use crate::{Bytes, path_of};

/// The folders that are the home's own, where all others are links.
const OWN_FOLDERS: [&str; 4] = ["", "bin", "lib", "lib/server"];

/// `--home`, or `--home=FOLDER`.
pub struct Request<'a>(Option<&'a Path>);

impl Request<'_> {
    pub fn parse(argument: &[u8]) -> Option<Request<'_>> {
        match argument.strip_prefix(b"--home")? {
            [] => Some(Request(None)),
            [b'=', folder @ ..] => Some(Request(Some(path_of(folder)))),
            _ => None,
        }
    }

    pub fn fulfil(self, jdk: &Jdk) -> Result<(), Failure> {
        let pronto = installed_executable()?;
        let folder = match (self.0, jdk::home::current()) {
            (Some(folder), _) => folder.to_owned(),
            (None, Some(home)) => home.folder.clone(),
            (None, None) => default_folder(pronto, jdk)?,
        };
        let made = make(&folder, pronto, jdk)
            .map_err(|error| Failure::new(format!("cannot make a Java home in {}: {error}", folder.display())))?;
        print_line(made.as_os_str().as_bytes());
        Ok(())
    }
}

/// The `pronto` executable itself, also when this process is a home's copy of it.
pub fn installed_executable() -> Result<&'static Path, Failure> {
    let path = jdk::home::current().map(|home| home.pronto.as_path()).or_else(installation::executable);
    path.ok_or_else(|| Failure::new("cannot tell where this executable is, because /proc is not mounted"))
}

/// After an upgrade, has the installed Pronto refresh our home, and runs the command line again.
/// If the home cannot be refreshed, the caller carries on with it as it is.
pub fn restart_if_stale(jdk: &Jdk, arguments: &[Bytes]) {
    let Some(home) = jdk::home::current().filter(|home| home.is_stale()) else { return };
    let mut option = OsString::from("--home=");
    option.push(&home.folder);
    _ = Command::new(&home.pronto).arg(option).env("PRONTO_JDK", &jdk.root).stdin(Stdio::null()).output();
    if Home::read(&home.folder).is_some_and(|refreshed| !refreshed.is_stale())
        && let (Some(executable), [run_as, rest @ ..]) = (installation::executable(), arguments)
    {
        let rest = rest.iter().map(|argument| OsStr::from_bytes(argument));
        _ = Command::new(executable).arg0(OsStr::from_bytes(run_as)).args(rest).exec();
    }
}

fn default_folder(pronto: &Path, jdk: &Jdk) -> Result<PathBuf, Failure> {
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let data = data.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    let data = data.ok_or_else(|| Failure::new("set HOME or XDG_DATA_HOME, or name a folder with --home=FOLDER"))?;
    // FNV-1a, because the name must stay the same across versions and `std`'s hash may not.
    let identity = [pronto, &jdk.root].map(|path| path.as_os_str().as_bytes()).join(&0);
    let hash = identity
        .iter()
        .fold(0xCBF2_9CE4_8422_2325, |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3));
    Ok(data.join(format!("pronto/homes/jdk-{}-{hash:016x}", jdk.feature)))
}

/// It runs the `java` of the home that its own file lies in, so it has to be a copy.
const JEXEC: &str = "lib/jexec";

/// Every file is put in place by renaming, so programs can start from the home meanwhile.
fn make(folder: &Path, pronto: &Path, jdk: &Jdk) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let folder = folder.canonicalize()?;
    let lock = File::open(&folder)?;
    lock.lock()?;
    let record_path = folder.join(RECORD_NAME);
    if !record_path.exists() {
        if folder.read_dir()?.next().is_some() {
            return Err(io::Error::other("it holds other files"));
        }
        // Claiming the folder first lets the next run finish an interrupted one.
        File::create(&record_path)?;
    }

    let record = Home::new(&folder, pronto, jdk).record();
    let up_to_date = fs::read(&record_path)? == record;
    let (commands, links) = (commands_of(&jdk.root)?, links_for(pronto, &jdk.root)?);
    for own in OWN_FOLDERS {
        fs::create_dir_all(folder.join(own))?;
    }
    for (name, target) in &links {
        if fs::read_link(folder.join(name)).ok().as_ref() != Some(target) {
            replace(&folder.join(name), |new| std::os::unix::fs::symlink(target, new))?;
        }
    }
    let mut original = pronto.to_owned();
    for name in &commands {
        let path = folder.join(name);
        if !up_to_date || !path.exists() {
            replace(&path, |new| fs::hard_link(&original, new).or_else(|_| fs::copy(&original, new).map(drop)))?;
        }
        // Where the executable had to be copied, the commands at least share that copy.
        original = path;
    }
    let (jexec, own_jexec) = (jdk.root.join(JEXEC), folder.join(JEXEC));
    if jexec.exists() && !(up_to_date && own_jexec.exists()) {
        replace(&own_jexec, |new| fs::copy(&jexec, new).map(drop))?;
    }
    remove_leftovers(&folder, |name| links.contains_key(name) || commands.iter().any(|command| command == name))?;
    if !up_to_date {
        replace(&record_path, |new| fs::write(new, &record))?;
    }
    Ok(folder)
}

/// Commands that Pronto does not know are left out, as a link to one would run HotSpot unnoticed.
fn commands_of(jdk_root: &Path) -> io::Result<Vec<PathBuf>> {
    let tools = entries(jdk_root, "bin")?.into_iter().filter(|name| is_tool(name));
    Ok([PathBuf::from("bin/java")].into_iter().chain(tools).collect())
}

fn is_tool(name: &Path) -> bool {
    name.strip_prefix("bin").is_ok_and(|name| Tool::named(name.as_os_str().as_bytes()).is_some())
}

/// Each link's name in the home, and its target.
fn links_for(pronto: &Path, jdk_root: &Path) -> io::Result<BTreeMap<PathBuf, PathBuf>> {
    let is_own = |name: &Path| OWN_FOLDERS.iter().chain([&RECORD_NAME]).any(|own| name == Path::new(own));
    let leads_to_hotspot = |name: &Path| name == Path::new(JEXEC) || jdk_root.join(name).join(LIBRARY_NAME).exists();
    let names = entries(jdk_root, "")?.into_iter().chain(entries(jdk_root, "lib")?);
    let mut links: BTreeMap<_, _> = names
        .filter(|name| !is_own(name) && !leads_to_hotspot(name))
        .map(|name| (name.clone(), jdk_root.join(name)))
        .collect();
    let server = Path::new("lib/server");
    links.extend(installation::companion_of(pronto, LIBRARY_NAME).map(|library| (server.join(LIBRARY_NAME), library)));
    let signal_chaining = links.get(Path::new("lib/libjsig.so")).cloned();
    links.extend(signal_chaining.map(|library| (server.join("libjsig.so"), library)));
    Ok(links)
}

/// Removes the links and tools that the JDK no longer has. Other files are the user's.
fn remove_leftovers(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> io::Result<()> {
    for own in OWN_FOLDERS {
        for name in entries(folder, own)? {
            if !is_wanted(&name) && (is_tool(&name) || folder.join(&name).is_symlink()) {
                fs::remove_file(folder.join(name))?;
            }
        }
    }
    Ok(())
}

/// The entries of a subfolder, relative to `root`.
fn entries(root: &Path, subfolder: &str) -> io::Result<Vec<PathBuf>> {
    match root.join(subfolder).read_dir() {
        // A runtime linked with --strip-native-commands has no `bin`.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing?.map(|entry| Ok(Path::new(subfolder).join(entry?.file_name()))).collect(),
    }
}

fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let new = path.with_file_name(".new");
    _ = fs::remove_file(&new);
    let result = create(&new).and_then(|()| fs::rename(&new, path));
    // Renaming one hard link onto another of the same file leaves both.
    _ = fs::remove_file(&new);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(root: &Path, name: &str, text: &str) {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        _ = fs::remove_file(root.join(name));
        fs::write(root.join(name), text).unwrap();
    }

    #[test]
    fn hides_hotspot_and_follows_upgrades() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        for name in ["bin/java", "bin/javac", "bin/other", "lib/modules", "lib/old.so", "lib/server/libjvm.so"] {
            write(&root.join("jdk"), name, "stock");
        }
        write(root, "jdk/release", "JAVA_VERSION=\"25\"");
        write(root, "installed/pronto", "first");
        let (jdk, pronto) = (Jdk::at(&root.join("jdk")).unwrap(), root.join("installed/pronto"));
        let home = make(&root.join("home"), &pronto, &jdk).unwrap();
        let read = |name| fs::read_to_string(home.join(name)).ok();
        assert_eq!(read("bin/javac").unwrap(), "first");
        assert_eq!((read("bin/other"), read("lib/server/libjvm.so")), (None, None));
        assert!(!Home::read(&home).unwrap().is_stale());

        write(root, "installed/pronto", "the second");
        write(root, "installed/libjvm.so", "ours");
        fs::remove_file(root.join("jdk/lib/old.so")).unwrap();
        assert!(Home::read(&home).unwrap().is_stale());
        make(&home, &pronto, &jdk).unwrap();
        assert_eq!(read("bin/java").unwrap(), "the second");
        assert_eq!(read("lib/server/libjvm.so").unwrap(), "ours");
        assert!(!home.join("lib/old.so").is_symlink());
        assert!(make(&jdk.root, &pronto, &jdk).is_err());
    }
}
