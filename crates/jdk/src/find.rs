//! Chooses the JDK, once per process.

use std::env;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::release::Release;
use crate::{Dialect, SUPPORTED_RELEASES, home, installation};

/// Folders whose children are JDKs.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java", "/opt"];
/// The same, below the user's home folder.
const USER_FOLDERS: [&str; 5] =
    [".sdkman/candidates/java", ".jdks", ".local/share/mise/installs/java", ".asdf/installs/java", ".gradle/jdks"];

#[derive(Clone, Debug)]
pub struct Jdk {
    /// The `java.home` property: the Pronto home if we run from one, else the JDK.
    pub home: PathBuf,
    /// The real, canonical JDK folder.
    pub root: PathBuf,
    /// The feature release, such as 25.
    pub feature: u16,
    pub dialect: &'static Dialect,
    /// The `java.runtime.version` property, such as `25.0.3+9-LTS`.
    pub runtime_version: String,
}

/// No usable JDK. It displays as the whole message for the user, without a final newline.
#[derive(Clone, Debug)]
pub struct FindError {
    /// Each place that was looked at, and what was wrong with it.
    tried: Vec<String>,
}

impl std::error::Error for FindError {}

impl fmt::Display for FindError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [older @ .., newest] = SUPPORTED_RELEASES.map(|release| release.to_string());
        writeln!(out, "Error: Pronto needs JDK {} or {newest}, and found none. It looked at:", older.join(", "))?;
        self.tried.iter().try_for_each(|place| writeln!(out, "  {place}"))?;
        writeln!(out, "Install one, for example with `apt install openjdk-{newest}-jdk` or")?;
        write!(out, "`dnf install java-{newest}-openjdk-devel`, or set PRONTO_JDK to the folder of one.")
    }
}

/// The JDK of the home that we sit in, else one that the environment points to or that is installed.
pub fn find() -> Result<&'static Jdk, FindError> {
    static FOUND: OnceLock<Result<Jdk, FindError>> = OnceLock::new();
    FOUND.get_or_init(search).as_ref().map_err(FindError::clone)
}

fn search() -> Result<Jdk, FindError> {
    if let Some(home) = home::current() {
        let recorded = Release::of_version(&home.runtime_version).filter(|_| !home.jdk_changed());
        let jdk = match recorded.and_then(|release| Jdk::new(home.jdk_root.clone(), release).ok()) {
            Some(jdk) => jdk,
            _ => inspect(&home.jdk_root).or_else(|_| find_outside_home())?,
        };
        // Until it is refreshed, a home whose JDK has gone holds only dangling links.
        return Ok(if jdk.root == home.jdk_root { Jdk { home: home.folder.clone(), ..jdk } } else { jdk });
    }
    // The stock launcher can load our library from anywhere, and then expects its own JDK.
    let launchers_folder = installation::library().and_then(|_| home::folder_of_executable());
    for folder in [home::enclosing_folder(), launchers_folder].into_iter().flatten() {
        match inspect(folder) {
            Ok(jdk) => return Ok(Jdk { home: folder.to_owned(), ..jdk }),
            Err(Unusable::NotAJdk) => {}
            Err(Unusable::Unsupported(_)) => return Jdk::at(folder),
        }
    }
    find_outside_home()
}

/// The JDK that `PRONTO_JDK` names, else the first supported one of `JAVA_HOME`, `PATH` and the usual folders.
/// Unlike [`find`], it searches anew on every call.
pub fn find_outside_home() -> Result<Jdk, FindError> {
    let mut search = Search::default();
    if let Some(folder) = variable("PRONTO_JDK") {
        // Whoever sets this means that JDK and no other.
        return search.consider("PRONTO_JDK", &folder).ok_or(FindError { tried: search.tried });
    }
    search.tried.push("PRONTO_JDK: not set".into());
    let found = match variable("JAVA_HOME") {
        Some(folder) => search.consider("JAVA_HOME", &folder),
        None => search.nothing_in("JAVA_HOME: not set".into()),
    };
    found.or_else(|| search.on_path()).or_else(|| search.in_usual_folders()).ok_or(FindError { tried: search.tried })
}

#[derive(Default)]
struct Search {
    tried: Vec<String>,
}

impl Search {
    fn consider(&mut self, source: &str, folder: &Path) -> Option<Jdk> {
        inspect(folder).map_err(|reason| self.tried.push(describe(source, folder, &reason))).ok()
    }

    fn nothing_in(&mut self, place: String) -> Option<Jdk> {
        self.tried.push(place);
        None
    }

    fn on_path(&mut self) -> Option<Jdk> {
        let path = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&path)
            .map(|folder| folder.join("java"))
            // One call rules a folder out, where resolving takes one per component.
            .filter(|java| java.exists())
            .find_map(|java| self.consider("java on PATH", java.canonicalize().ok()?.ancestors().nth(2)?))
            .or_else(|| self.nothing_in("PATH: no supported java".into()))
    }

    fn in_usual_folders(&mut self) -> Option<Jdk> {
        usual_folders().find_map(|parent| self.among(&parent))
    }

    fn among(&mut self, parent: &Path) -> Option<Jdk> {
        let newest = jdks_in(parent).max_by_key(|jdk| jdk.feature);
        newest.or_else(|| self.nothing_in(format!("{}: no supported JDK", parent.display())))
    }
}

/// Every supported JDK in the usual folders.
pub fn installed() -> impl Iterator<Item = Jdk> {
    usual_folders().flat_map(|parent| jdks_in(&parent))
}

fn usual_folders() -> impl Iterator<Item = PathBuf> {
    let user_folders = variable("HOME").into_iter().flat_map(|home| USER_FOLDERS.map(|folder| home.join(folder)));
    SYSTEM_FOLDERS.map(PathBuf::from).into_iter().chain(user_folders)
}

fn jdks_in(parent: &Path) -> impl Iterator<Item = Jdk> + use<> {
    let mut folders: Vec<_> = parent.read_dir().into_iter().flatten().flatten().map(|child| child.path()).collect();
    // Names carry the version, so a release's newest update tends to sort last.
    folders.sort();
    folders.into_iter().filter_map(|folder| inspect(&folder).ok())
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("is not a JDK (it needs the files release and lib/modules)")]
    NotAJdk,
    #[error("is JDK {0}, which is not supported")]
    Unsupported(u16),
}

fn describe(source: &str, folder: &Path, reason: &Unusable) -> String {
    format!("{source}: {} {reason}", folder.display())
}

fn inspect(folder: &Path) -> Result<Jdk, Unusable> {
    let release = Release::of_jdk(folder).ok_or(Unusable::NotAJdk)?;
    dialect_of(&release)?;
    // Resolving the image, not the folder, sees through Pronto homes to the JDK behind them.
    let modules = folder.join("lib/modules").canonicalize().map_err(|_| Unusable::NotAJdk)?;
    let root = match modules.ancestors().nth(2) {
        Some(root) if modules.ends_with("lib/modules") => root.to_owned(),
        _ => folder.canonicalize().map_err(|_| Unusable::NotAJdk)?,
    };
    Jdk::new(root, release)
}

fn dialect_of(release: &Release) -> Result<&'static Dialect, Unusable> {
    Dialect::of(release.feature).ok_or(Unusable::Unsupported(release.feature))
}

impl Jdk {
    /// The JDK in `folder`, whatever the environment says.
    pub fn at(folder: &Path) -> Result<Jdk, FindError> {
        inspect(folder).map_err(|reason| FindError { tried: vec![describe("the JDK it runs from", folder, &reason)] })
    }

    fn new(root: PathBuf, release: Release) -> Result<Jdk, Unusable> {
        let (dialect, Release { feature, runtime_version }) = (dialect_of(&release)?, release);
        Ok(Jdk { home: root.clone(), root, feature, dialect, runtime_version })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    fn make_jdk(folder: &Path, version: &str) {
        fs::create_dir_all(folder.join("lib")).unwrap();
        fs::write(folder.join("lib/modules"), "").unwrap();
        fs::write(folder.join("release"), format!("JAVA_VERSION=\"{version}\"\n")).unwrap();
    }

    #[test]
    fn passes_over_unsupported_releases_and_says_why() {
        let parent = tempfile::tempdir().unwrap();
        make_jdk(&parent.path().join("new"), "99");
        let mut search = Search::default();
        assert!(search.among(parent.path()).is_none());
        assert!(search.consider("JAVA_HOME", &parent.path().join("new")).is_none());
        assert!(FindError { tried: search.tried }.to_string().contains("new is JDK 99, which is not supported"));

        make_jdk(&parent.path().join("good"), "25.0.1");
        let found = Search::default().among(parent.path()).unwrap();
        assert!(found.root.ends_with("good"));
        assert_eq!(found.feature, 25);
    }
}
