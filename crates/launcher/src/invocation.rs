//! The life of the main thread: creates the VM, answers a query or calls `main`, and shuts down.

#![forbid(unsafe_code)]

use jdk::Jdk;
use jdk::dialect::MainMethods;

use crate::command::{Command, Query, Target};
use crate::failure::{Failure, print_error};
use crate::java::Argument::{self, Boolean, Int, Long};
use crate::java::{Class, Java, Method, Object, Thrown};
use crate::trace::Trace;
use crate::vm_choice::ConfiguredVms;
use crate::{BuiltInVm, shown};

const TWO_STRINGS: &std::ffi::CStr = c"(Ljava/lang/String;Ljava/lang/String;)V";

/// Gives the exit status.
pub fn run(vm: &BuiltInVm, command: &Command, jdk: &Jdk, trace: &Trace) -> Result<i32, Failure> {
    let diagnosed;
    let mut options = &command.vm_options;
    if trace.is_on() {
        diagnosed = [&[b"-Dsun.java.launcher.diag=true".into()], &options[..]].concat();
        options = &diagnosed;
        trace.line(|| format!("JDK installation root path is {}\nJavaVM args:", jdk.home.display()));
        trace.list("option", options);
    }
    let java = Java::create(vm, options).ok_or_else(|| {
        Failure::new(
            "Could not create the Java Virtual Machine.\nError: A fatal exception has occurred. Program will exit.",
        )
    })?;
    trace.stage("InitializeJVM");

    let status = Invocation { java: &java, command, jdk, trace }.carry_out().unwrap_or_else(|_| {
        if java.has_exception() {
            java.describe_exception();
        } else {
            print_error("Error: A JNI error has occurred, please check your installation and try again");
        }
        1
    });
    let detached = java.destroy();
    trace.stage("run the program and DestroyJavaVM");
    if detached { Ok(status) } else { Err(Failure::new("Could not detach main thread.")) }
}

struct Invocation<'a> {
    java: &'a Java,
    command: &'a Command,
    jdk: &'a Jdk,
    trace: &'a Trace,
}

impl Invocation<'_> {
    fn carry_out(&self) -> Result<i32, Thrown> {
        let command = self.command;
        if let Some(option) = &command.show_settings {
            self.show_settings(option)?;
        }
        if command.show_resolved_modules {
            self.call_helper((c"showResolvedModules", c"()V"), &[])?;
        }
        if let Some(to_stderr) = command.show_version
            && !matches!(command.query, Some(Query::Version { .. } | Query::ListModules | Query::DescribeModule(_)))
        {
            self.print_version(to_stderr)?;
        }
        match (&command.query, &command.target) {
            (Some(query), _) => self.answer(query).map(|()| i32::from(*query == Query::HelpAfterMistake)),
            (None, Some(target)) => self.run_program(target),
            (None, None) if !self.jdk.dialect.has_concise_usage => self.print_help(true).map(|()| 1),
            (None, None) => self.call_helper((c"printConciseUsageMessage", c"(Z)V"), &[Boolean(true)]).map(|()| 1),
        }
    }

    fn answer(&self, query: &Query) -> Result<(), Thrown> {
        match *query {
            Query::Version { to_stderr } => self.print_version(to_stderr),
            Query::Help { to_stderr } => self.print_help(to_stderr),
            Query::HelpAfterMistake => self.print_help(true),
            Query::ExtraHelp { to_stderr } => self.call_helper((c"printXUsageMessage", c"(Z)V"), &[Boolean(to_stderr)]),
            Query::ListModules => self.call_helper((c"listModules", c"()V"), &[]),
            Query::DescribeModule(ref name) => {
                self.call_helper((c"describeModule", c"(Ljava/lang/String;)V"), &[self.text(name)?])
            }
            Query::StartOnly | Query::InternalVersion | Query::FullVersion { .. } => Ok(()),
        }
    }

    fn run_program(&self, target: &Target) -> Result<i32, Thrown> {
        let (java, helper) = (self.java, self.helper()?);
        let (mode, kind) = match target {
            Target::Class(_) => (1, "Main class"),
            Target::Jar(_) => (2, "JAR file"),
            Target::Module(_) => (3, "Module"),
            Target::Source(_) => (4, "Source"),
        };
        let load = (c"checkAndLoadMain", c"(ZILjava/lang/String;)Ljava/lang/Class;");
        let main_class = java.call_for_object(helper, load, &[Boolean(true), Int(mode), self.text(target.name())?])?;
        let strings = self.command.arguments.iter().map(|argument| self.string(argument));
        let arguments = java.array(java.boot_class(c"java/lang/String")?, strings)?;
        self.trace.line(|| format!("{kind} is '{}'", shown(target.name())));
        self.trace.line(|| format!("App's argc is {}", self.command.arguments.len()));
        self.trace.list("argv", &self.command.arguments);
        self.trace.stage("load main class");
        self.trace.mark();
        if self.command.dry_run { Ok(0) } else { self.call_main(helper, main_class.into_class(), arguments) }
    }

    /// An exception from `main` stays pending, so that detaching gives it to the thread's handler.
    fn call_main(&self, helper: Class, main_class: Class, arguments: Object) -> Result<i32, Thrown> {
        let java = self.java;
        let (is_static, ignores_arguments) = match self.jdk.dialect.main_methods {
            MainMethods::Classic => (true, false),
            MainMethods::TypeBits => java.static_int(helper, c"mainType").map(|bits| (bits & 2 == 0, bits & 1 != 0))?,
            MainMethods::Flags => {
                (java.static_boolean(helper, c"isStaticMain")?, java.static_boolean(helper, c"noArgMain")?)
            }
        };
        let (main, arguments): (Method, &[_]) = match ignores_arguments {
            true => ((c"main", c"()V"), &[]),
            false => ((c"main", c"([Ljava/lang/String;)V"), &[Argument::Object(arguments)]),
        };
        let outcome = match is_static {
            true => java.call(main_class, main, arguments),
            false => java.call_on_new(main_class, main, arguments),
        };
        match outcome {
            Err(Thrown::ByMethod) => Ok(1),
            outcome => outcome.map(|()| 0),
        }
    }

    fn print_version(&self, to_stderr: bool) -> Result<(), Thrown> {
        self.java.call(self.java.boot_class(c"java/lang/VersionProps")?, (c"print", c"(Z)V"), &[Boolean(to_stderr)])
    }

    fn print_help(&self, to_stderr: bool) -> Result<(), Thrown> {
        self.call_helper((c"initHelpMessage", c"(Ljava/lang/String;)V"), &[self.text(b"java")?])?;
        for vm in ConfiguredVms::of(self.jdk).entries().skip(1) {
            let (method, meaning) = match (vm.kind, vm.alias_of) {
                ("KNOWN", _) => (c"appendVmSelectMessage", vm.option),
                ("ALIASED_TO", Some(other)) => (c"appendVmSynonymMessage", other),
                _ => continue,
            };
            let names = [self.text(vm.option.as_bytes())?, self.text(meaning.trim_start_matches('-').as_bytes())?];
            self.call_helper((method, TWO_STRINGS), &names)?;
        }
        self.call_helper((c"printHelpMessage", c"(Z)V"), &[Boolean(to_stderr)])
    }

    fn show_settings(&self, option: &[u8]) -> Result<(), Thrown> {
        let size = |option| Long(self.command.size(option).unwrap_or(0) as i64);
        let arguments = [Boolean(true), self.text(option)?, size(b"-Xms"), size(b"-Xmx"), size(b"-Xss")];
        self.call_helper((c"showSettings", c"(ZLjava/lang/String;JJJ)V"), &arguments)
    }

    fn helper(&self) -> Result<Class, Thrown> {
        self.java.boot_class(c"sun/launcher/LauncherHelper")
    }

    fn call_helper(&self, method: Method, arguments: &[Argument]) -> Result<(), Thrown> {
        self.java.call(self.helper()?, method, arguments)
    }

    fn text(&self, bytes: &[u8]) -> Result<Argument, Thrown> {
        self.string(bytes).map(Argument::Object)
    }

    /// Decodes by the locale. Every locale agrees on ASCII, which therefore needs no call into Java.
    fn string(&self, bytes: &[u8]) -> Result<Object, Thrown> {
        if bytes.is_ascii() {
            return self.java.ascii_string(bytes);
        }
        let array = self.java.byte_array(bytes)?;
        let decode = (c"makePlatformString", c"(Z[B)Ljava/lang/String;");
        let string = self.java.call_for_object(self.helper()?, decode, &[Boolean(true), Argument::Object(array)]);
        self.java.release(array);
        string
    }
}
