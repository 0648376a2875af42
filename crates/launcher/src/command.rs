//! Splits an expanded command line into launcher options, VM options and the program's arguments.

#![forbid(unsafe_code)]

use jdk::Dialect;
use jdk::option_syntax::parse_size;

use crate::failure::Failure;
use crate::{Bytes, path_of, shown, wildcard};

const CLASS_PATH: &[u8] = b"-Djava.class.path=";

/// The program to run.
#[derive(Debug, PartialEq)]
pub enum Target {
    Class(Bytes),
    Jar(Bytes),
    Module(Bytes),
    /// The class that launches it. The file is the first of the program's arguments.
    Source(Bytes),
}

/// Something to print in place of running a program.
#[derive(Debug, PartialEq)]
pub enum Query {
    Version {
        to_stderr: bool,
    },
    FullVersion {
        to_stderr: bool,
    },
    InternalVersion,
    Help {
        to_stderr: bool,
    },
    ExtraHelp {
        to_stderr: bool,
    },
    /// The help, as the sequel to an error.
    HelpAfterMistake,
    ListModules,
    DescribeModule(Bytes),
    /// Starting the VM does all that was asked for.
    StartOnly,
}

#[derive(Debug, Default)]
pub struct Command {
    pub vm_options: Vec<Bytes>,
    pub target: Option<Target>,
    pub arguments: Vec<Bytes>,
    pub query: Option<Query>,
    pub dry_run: bool,
    /// Print the version before going on; the value says whether on standard error.
    pub show_version: Option<bool>,
    /// The whole `-XshowSettings` option.
    pub show_settings: Option<Bytes>,
    pub show_resolved_modules: bool,
    pub splash_image: Option<Bytes>,
    pub warnings: Vec<String>,
    mode: Mode,
}

/// What the first argument that is no option will be taken for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Mode {
    #[default]
    ClassOrSource,
    Jar,
    Source,
}

/// The kinds of option whose value may be the next argument.
#[derive(Clone, Copy, PartialEq)]
enum Valued {
    ClassPath,
    MainModule,
    DescribeModule,
    Source,
    ModulePath,
    Modules,
}

fn valued(option: &[u8]) -> Option<Valued> {
    Some(match option {
        b"-cp" | b"-classpath" | b"--class-path" => Valued::ClassPath,
        b"-m" | b"--module" => Valued::MainModule,
        b"-d" | b"--describe-module" => Valued::DescribeModule,
        b"--source" => Valued::Source,
        b"-p" | b"--module-path" | b"--upgrade-module-path" => Valued::ModulePath,
        b"--add-modules"
        | b"--limit-modules"
        | b"--enable-native-access"
        | b"--add-exports"
        | b"--add-opens"
        | b"--add-reads"
        | b"--patch-module" => Valued::Modules,
        _ => return None,
    })
}

pub fn takes_value(option: &[u8]) -> bool {
    valued(option).is_some()
}

pub fn is_class_path_option(option: &[u8]) -> bool {
    valued(option) == Some(Valued::ClassPath)
}

/// Whether an option says what to run, or that nothing is run.
pub fn ends_options(option: &[u8]) -> bool {
    matches!(option, b"-jar" | b"-m" | b"--module" | b"--dry-run")
        || option.starts_with(b"--module=")
        || final_query(option).is_some()
}

/// The options after which the rest of the line is ignored.
fn final_query(option: &[u8]) -> Option<Query> {
    let to_stderr = !option.starts_with(b"--");
    Some(match option {
        b"-version" | b"--version" => Query::Version { to_stderr },
        b"-fullversion" | b"--full-version" => Query::FullVersion { to_stderr },
        b"-h" | b"-?" | b"-help" | b"--help" => Query::Help { to_stderr },
        b"-X" | b"--help-extra" => Query::ExtraHelp { to_stderr },
        _ => return None,
    })
}

/// An option from before JDK 1.2: its name, and the VM option that stands for it.
fn old_option(option: &[u8]) -> Option<(&[u8], Option<Bytes>)> {
    let successor = match option {
        b"-debug" => None,
        b"-verbosegc" => Some("-verbose:gc"),
        b"-noclassgc" => Some("-Xnoclassgc"),
        b"-verify" => Some("-Xverify:all"),
        b"-verifyremote" => Some("-Xverify:remote"),
        [b'-', b's', b's', ..] | [b'-', b'm', b's' | b'x', ..] => {
            return Some((&option[..3], Some([b"-X", &option[1..]].concat())));
        }
        _ => return None,
    };
    Some((option, successor.map(Bytes::from)))
}

impl Command {
    pub fn parse(
        mut rest: &[Bytes],
        class_path_variable: Option<Bytes>,
        dialect: &Dialect,
    ) -> Result<Command, Failure> {
        let mut command = Command::default();
        if let Some(path) = class_path_variable {
            command.set_class_path(&path);
        }
        while command.target.is_none()
            && let Some(argument) = rest.split_off_first()
        {
            if let Some(query) = final_query(argument) {
                command.ask(query);
                break;
            } else if argument == b"-jar" && rest.is_empty() {
                command.warnings.push("Error: -jar requires jar file specification".into());
                command.query = Some(Query::HelpAfterMistake);
            } else if !argument.starts_with(b"-") {
                command.choose_target(argument, dialect);
            } else if !command.valued_option(argument, &mut rest)? {
                command.plain_option(argument, dialect)?;
            }
        }
        if let Some(target) = &command.target {
            command.arguments.extend_from_slice(rest);
            let mut line = [b"-Dsun.java.command=", target.name()].concat();
            command.arguments.iter().for_each(|argument| line.extend([b" ", &argument[..]].into_iter().flatten()));
            command.vm_options.push(line);
        }
        command.vm_options.push(b"-Dsun.java.launcher=SUN_STANDARD".into());
        Ok(command)
    }

    /// The value of the last VM option that starts with `prefix`.
    pub fn vm_option(&self, prefix: &[u8]) -> Option<&[u8]> {
        self.vm_options.iter().rev().find_map(|option| option.strip_prefix(prefix))
    }

    /// The size that an option such as `-Xmx` gives.
    pub fn size(&self, option: &[u8]) -> Option<u64> {
        parse_size(&shown(self.vm_option(option)?))
    }

    fn set_class_path(&mut self, path: &[u8]) {
        self.vm_options.push([CLASS_PATH, &wildcard::expand(path)].concat());
    }

    fn choose_target(&mut self, name: &[u8], dialect: &Dialect) {
        if self.mode == Mode::ClassOrSource {
            if self.vm_option(CLASS_PATH).is_none() {
                self.set_class_path(b".");
            }
            if name.ends_with(b".java") && path_of(name).exists() {
                self.mode = Mode::Source;
            }
        }
        self.target = Some(match self.mode {
            Mode::ClassOrSource => Target::Class(name.to_vec()),
            Mode::Jar => {
                self.set_class_path(name);
                Target::Jar(name.to_vec())
            }
            Mode::Source => {
                let (launcher, options) = dialect.source_launcher;
                self.vm_options.extend(options.iter().copied().map(Bytes::from));
                self.arguments.push(name.to_vec());
                Target::Source(launcher.into())
            }
        });
    }

    /// Applies `--name=value`, or `name` with the next argument, and says whether `option` is of that kind.
    fn valued_option(&mut self, option: &[u8], rest: &mut &[Bytes]) -> Result<bool, Failure> {
        let equals = option.iter().position(|&byte| byte == b'=').filter(|_| option.starts_with(b"--"));
        let name = &option[..equals.unwrap_or(option.len())];
        let Some(kind) = valued(name) else { return Ok(false) };
        let value = match equals {
            Some(at) => Some(&option[at + 1..]),
            None if rest.first().is_some_and(|next| next.starts_with(b"-")) => None,
            None => rest.split_off_first().map(Vec::as_slice),
        };
        let may_be_empty = matches!(kind, Valued::ClassPath | Valued::DescribeModule) || option == b"--add-opens=";
        let Some(value) = value.filter(|value| may_be_empty || !value.is_empty()) else {
            let missing = match kind {
                Valued::ClassPath => "class path specification",
                Valued::MainModule | Valued::DescribeModule => "module name",
                Valued::Source => "source version",
                Valued::ModulePath if equals.is_none() => "module path specification",
                Valued::ModulePath | Valued::Modules => "modules to be specified",
            };
            return Err(Failure::new(format!("{} requires {missing}", shown(option))));
        };
        match kind {
            Valued::ClassPath => self.set_class_path(value),
            Valued::MainModule => {
                self.refuse_with_source(option)?;
                let module = value.split(|&byte| byte == b'/').next().unwrap_or_default();
                self.vm_options.push([b"-Djdk.module.main=", module].concat());
                self.target = Some(Target::Module(value.to_vec()));
            }
            Valued::DescribeModule => self.ask(Query::DescribeModule(value.to_vec())),
            Valued::Source => {
                self.mode = Mode::Source;
                self.vm_options.push([b"-Djdk.internal.javac.source=", value].concat());
            }
            Valued::ModulePath | Valued::Modules => {
                let long_name = if name == b"-p" { b"--module-path" } else { name };
                self.vm_options.push([long_name, b"=", value].concat());
            }
        }
        Ok(true)
    }

    fn refuse_with_source(&self, option: &[u8]) -> Result<(), Failure> {
        match self.mode {
            Mode::Source => Err(Failure::new(format!("Option {} is not allowed with --source", shown(option)))),
            _ => Ok(()),
        }
    }

    fn plain_option(&mut self, option: &[u8], dialect: &Dialect) -> Result<(), Failure> {
        match option {
            b"-jar" => {
                self.refuse_with_source(option)?;
                self.mode = Mode::Jar;
            }
            b"--dry-run" => self.dry_run = true,
            b"--list-modules" => self.query = Some(Query::ListModules),
            b"--show-resolved-modules" => self.show_resolved_modules = true,
            b"-showversion" | b"--show-version" => self.show_version = Some(option == b"-showversion"),
            b"--disable-@files" if !dialect.unknown_options.contains(&"--disable-@files") => {}
            b"-Xdiag" => self.vm_options.push(b"-Dsun.java.launcher.diag=true".into()),
            b"--show-module-resolution" => self.vm_options.push(b"-Djdk.module.showModuleResolution=true".into()),
            b"--validate-modules" => self.ask_vm(b"-Djdk.module.validation=true", Query::StartOnly),
            b"-Xshare:dump" => self.ask_vm(option, Query::StartOnly),
            b"-Xinternalversion" => self.ask_vm(option, Query::InternalVersion),
            b"-noverify" => self.vm_options.push(b"-Xverify:none".into()),
            _ if let Some((name, successor)) = old_option(option) => {
                if dialect.retires_old_options {
                    let name = shown(name);
                    self.warnings
                        .push(format!("Warning: {name} option is deprecated and may be removed in a future release."));
                }
                self.vm_options.extend(successor);
            }
            b"-checksource" | b"-cs" | b"-noasyncgc" if !dialect.retires_old_options => {
                self.warnings.push(format!("Warning: {} option is no longer supported.", shown(option)));
            }
            b"-Xfuture" if !dialect.retires_old_options => {
                self.warnings
                    .push("Warning: -Xfuture option is deprecated and may be removed in a future release.".into());
                self.vm_options.push(b"-Xverify:all".into());
            }
            _ if option == b"-XshowSettings" || option.starts_with(b"-XshowSettings:") => {
                self.show_settings = Some(option.to_vec());
            }
            _ => match option.strip_prefix(b"-splash:") {
                Some(image) => self.splash_image = Some(image.to_vec()),
                None => self.vm_options.push(option.to_vec()),
            },
        }
        Ok(())
    }

    /// Of several queries the last is answered, except that the module listings come first.
    fn ask(&mut self, query: Query) {
        match (&self.query, &query) {
            (Some(Query::ListModules), _) | (Some(Query::DescribeModule(_)), Query::Version { .. }) => {}
            _ => self.query = Some(query),
        }
    }

    fn ask_vm(&mut self, option: &[u8], query: Query) {
        self.vm_options.push(option.to_vec());
        self.ask(query);
    }
}

impl Target {
    /// What `LauncherHelper` is asked to load.
    pub fn name(&self) -> &[u8] {
        match self {
            Target::Class(name) | Target::Jar(name) | Target::Module(name) | Target::Source(name) => name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words;

    fn parse(line: &str) -> Result<Command, Failure> {
        Command::parse(&words(line), None, Dialect::newest())
    }

    #[test]
    fn splits_options_from_the_programs_arguments() {
        let command = parse("-p mods --add-opens a/b=c -Xmx1g -m m/p.Main -version x").unwrap();
        assert_eq!(command.target, Some(Target::Module(b"m/p.Main".into())));
        assert_eq!(command.arguments, words("-version x"));
        assert_eq!(command.size(b"-Xmx"), Some(1 << 30));
        let expected = "--module-path=mods --add-opens=a/b=c -Xmx1g -Djdk.module.main=m \
                        '-Dsun.java.command=m/p.Main -version x' -Dsun.java.launcher=SUN_STANDARD";
        assert_eq!(command.vm_options, words(expected));
    }

    #[test]
    fn the_class_path_is_the_jar_or_the_last_one_given() {
        for (line, path) in [("Main", "."), ("-cp a --class-path=b Main", "b"), ("-cp a -jar -Dx app.jar", "app.jar")] {
            assert_eq!(parse(line).unwrap().vm_option(CLASS_PATH), Some(path.as_bytes()), "{line}");
        }
    }

    #[test]
    fn reports_missing_values() {
        for (line, reason) in [
            ("-cp", "-cp requires class path specification"),
            ("-p -ea", "-p requires module path specification"),
            ("--add-modules=", "--add-modules= requires modules to be specified"),
            ("--source 25 -jar a", "Option -jar is not allowed with --source"),
        ] {
            assert_eq!(parse(line).unwrap_err(), Failure::new(reason));
        }
    }
}
