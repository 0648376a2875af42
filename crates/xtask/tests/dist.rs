//! Unpacks the packages outside the checkout, and runs a program from each.

use std::fs;
use std::path::Path;
use std::process::Command;

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

#[test]
fn the_packages_run_a_program() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().canonicalize().unwrap();
    let hello = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/start/Hello.java");
    printed(Command::new(jdk::find().unwrap().root.join("bin/javac")).arg("-d").args([&folder, &hello]));

    let dist = Command::new(env!("CARGO_BIN_EXE_xtask")).args(["dist", "--output"]).arg(&folder).output().unwrap();
    let (listing, errors) = (String::from_utf8_lossy(&dist.stdout), String::from_utf8_lossy(&dist.stderr));
    // Distributions without dpkg still get the tarball.
    assert!(dist.status.success() || errors.contains("needs dpkg-deb"), "{errors}");
    assert!(listing.contains(".tar.gz"));

    for package in listing.lines() {
        let prefix = match package.strip_suffix(".tar.gz") {
            Some(unpacked) => {
                printed(Command::new("tar").args(["-xf", package]).current_dir(&folder));
                unpacked.into()
            }
            None => {
                printed(Command::new("dpkg-deb").args(["--extract", package, "root"]).current_dir(&folder));
                folder.join("root/usr")
            }
        };
        check_installation(&prefix, &folder);
    }
}

fn check_installation(prefix: &Path, folder: &Path) {
    let run = |program: &Path, arguments: &[&str]| {
        let variables = [("XDG_DATA_HOME", folder.join("data")), ("PRONTO_CACHE_DIR", folder.join("cache"))];
        printed(Command::new(program).args(arguments).current_dir(folder).envs(variables))
    };
    let (pronto, library_folder) = (prefix.join("bin/pronto"), prefix.join("lib/pronto"));
    assert!(prefix.join("share/bash-completion/completions/pronto").exists());
    assert_eq!(run(&pronto, &["Hello"]), "Hello");
    assert_eq!(run(&pronto, &[&format!("-XXaltjvm={}", library_folder.display()), "Hello"]), "Hello");

    let home = Path::new(&run(&pronto, &["--home"])).to_owned();
    assert_eq!(fs::read_link(home.join("lib/server/libjvm.so")).unwrap(), library_folder.join("libjvm.so"));
    assert!(run(&home.join("bin/java"), &["--version"]).contains("Pronto"));
}
