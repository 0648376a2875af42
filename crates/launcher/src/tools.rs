//! The JDK's tools, such as `javac`: each is the `java` command with a fixed main class.

#![forbid(unsafe_code)]

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use jdk::Jdk;

use crate::command::is_class_path_option;
use crate::failure::Failure;
use crate::{Bytes, expansion, variable, wildcard};

/// A line for each tool: its name and main class, then any VM options, and the words `wildcards`
/// and `@files` if the launcher expands those for it. `copies-jdk` marks a tool that builds runtimes from the
/// files in its `java.home`, which so must be the JDK itself. Text needs no relocations at start-up.
const TOOLS: &str = include_str!("tools.txt");

#[derive(Clone, Copy)]
pub struct Tool {
    pub name: &'static str,
    main: &'static str,
    settings: &'static str,
}

impl Tool {
    pub fn named(name: &[u8]) -> Option<Tool> {
        let line =
            TOOLS.lines().find(|line| line.as_bytes().strip_prefix(name).is_some_and(|r| r.starts_with(b" ")))?;
        let mut fields = line.splitn(3, ' ');
        Some(Tool { name: fields.next()?, main: fields.next()?, settings: fields.next().unwrap_or_default() })
    }

    /// The tool that this process stands for, or `None` for `java`.
    pub fn run_as(program: &Path) -> Option<Tool> {
        // A home's files have their tools' names, which hold through links of any name.
        let file = jdk::home::current().and(jdk::installation::executable()).unwrap_or(program);
        Tool::named(file.file_name()?.as_bytes())
    }

    /// The `java` command line that runs the tool with these arguments.
    pub fn java_arguments(&self, mut arguments: Vec<Bytes>, jdk: &Jdk) -> Result<Vec<Bytes>, Failure> {
        if self.has("@files") {
            arguments = expansion::for_tool(arguments)?;
        }
        let (for_vm, mut for_tool): (Vec<_>, _) = arguments.into_iter().partition(|a| a.starts_with(b"-J"));
        if for_vm.iter().any(|option| option == b"-J") {
            return Err(Failure::new("The -J option should not be followed by a space."));
        }
        if self.has("wildcards") {
            expand_wildcards(&mut for_tool);
        }
        let mut line = Vec::new();
        line.extend(variable("CLASSPATH").map(|path| [b"-Denv.class.path=", &wildcard::expand(&path)[..]].concat()));
        line.push([b"-Dapplication.home=", jdk.home.as_os_str().as_bytes()].concat());
        line.extend(self.has("copies-jdk").then(|| [b"-Djava.home=", jdk.root.as_os_str().as_bytes()].concat()));
        line.extend(self.settings.split(' ').filter(|word| word.starts_with('-')).chain(["-Xms8m"]).map(Bytes::from));
        line.extend(
            jdk.dialect.tool_options.iter().filter(|(tool, _)| *tool == self.name).map(|&(_, option)| option.into()),
        );
        line.extend(for_vm.iter().map(|option| option[2..].to_vec()));
        line.extend(["-m", self.main].map(Bytes::from));
        line.extend(for_tool);
        Ok(line)
    }

    fn has(&self, setting: &str) -> bool {
        self.settings.split(' ').any(|word| word == setting)
    }
}

fn expand_wildcards(arguments: &mut [Bytes]) {
    let mut after_option = false;
    for argument in arguments {
        if after_option {
            *argument = wildcard::expand(argument);
        } else if let Some(path) = argument.strip_prefix(b"--class-path=") {
            *argument = [b"--class-path=", &wildcard::expand(path)[..]].concat();
        }
        after_option = is_class_path_option(argument);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words;

    #[test]
    fn moves_j_options_to_the_vm() {
        let jdk = Jdk { home: "/home".into(), ..jdk::find().unwrap().clone() };
        let line = Tool::named(b"javac").unwrap().java_arguments(words("-d out -J-Xmx1g @list"), &jdk);
        let expected = "-Dapplication.home=/home --add-modules=ALL-DEFAULT -Xms8m -Xmx1g \
                        -m jdk.compiler/com.sun.tools.javac.Main -d out @list";
        assert!(line.unwrap().ends_with(&words(expected)));
        assert!(Tool::named(b"java").is_none());
    }
}
