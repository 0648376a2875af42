//! Goes through the options in order, and applies each to the result.

use jdk::option_syntax::parse_size;

use crate::flags::{self, Refusal, Unlocked};
use crate::{OptionError, Verify, VmOptions, sources};

const SMALLEST_STACK: u64 = 136 << 10;
const LARGEST_STACK: u64 = 1 << 30;
/// The launcher's own definitions, which are no part of the input arguments.
const LAUNCHER_DEFINITIONS: [&[u8]; 3] = [b"-Djava.class.path", b"-Dsun.java.command", b"-Dsun.java.launcher"];

pub(crate) const WARNING: &str = "Pronto VM warning: ";

#[derive(Default)]
pub(crate) struct Parser {
    pub hides_warnings: bool,
    pub options: VmOptions,
    pub unlocked: Unlocked,
    pub min_heap: Option<u64>,
    /// The HotSpot collectors that flags ask for. Pronto has its own, but two are still a mistake.
    pub collectors: Vec<&'static str>,
    /// The options that the JDK's release does not have yet.
    pub unknown_options: &'static [&'static str],
    ignore_unrecognized: bool,
}

impl Parser {
    pub fn parse_all(&mut self, arguments: &[Vec<u8>], ignore_unrecognized: bool) -> Result<(), OptionError> {
        let first = sources::from_variable("JAVA_TOOL_OPTIONS", &mut self.options.notices)?;
        let last = sources::from_variable("_JAVA_OPTIONS", &mut self.options.notices)?;
        let given = sources::with_options_file(arguments, "cmd_line_args")?;
        let all = || first.iter().chain(&given).chain(&last);

        // These two act on the options before them as well.
        let leniency = all().rfind(|option| option.ends_with(b"IgnoreUnrecognizedVMOptions"));
        let lenient = leniency.is_some_and(|option| option.starts_with(b"-XX:+"));
        self.ignore_unrecognized = lenient;
        if let Some(path) = all().rev().find_map(|option| option.strip_prefix(b"-XX:Flags=")) {
            for setting in sources::read_flags_file(path)? {
                self.flag(&setting)?;
                self.options.input_arguments.push(setting);
            }
        }

        for (options, ignore) in [(first, false), (given, ignore_unrecognized), (last, false)] {
            self.ignore_unrecognized = lenient || ignore;
            for option in options {
                self.option(&option)?;
                if !LAUNCHER_DEFINITIONS.iter().any(|prefix| option.starts_with(prefix)) {
                    self.options.input_arguments.push(option);
                }
            }
        }
        self.check_together()
    }

    fn check_together(&self) -> Result<(), OptionError> {
        if self.options.stack_size.is_some_and(|size| size < SMALLEST_STACK) {
            let least = SMALLEST_STACK >> 10;
            let message = format!("\nThe Java thread stack size specified is too small. Specify at least {least}k");
            return Err(OptionError::on_stdout(message));
        }
        if self.collectors.len() > 1 {
            return Err(OptionError::in_initialization("Multiple garbage collectors selected"));
        }
        self.options.check_heap_sizes(self.min_heap)
    }

    fn option(&mut self, option: &[u8]) -> Result<(), OptionError> {
        if let Some(definition) = option.strip_prefix(b"-D") {
            return self.define(definition);
        }
        let text = String::from_utf8_lossy(option);
        let known = self.size_option(&text)?
            || self.switch(&text)
            || self.options.assertions.accept(option)
            || self.option_with_colon(option, &text)?
            || self.option_with_equals(option, &text)?
            || self.option_with_suffix(option, &text)?;
        if known { Ok(()) } else { self.unrecognized(OptionError::new(format!("Unrecognized option: {text}"))) }
    }

    fn unrecognized(&self, error: OptionError) -> Result<(), OptionError> {
        if self.ignore_unrecognized { Ok(()) } else { Err(error) }
    }

    pub fn warn(&mut self, warning: &str) {
        let line = format!("{WARNING}{warning}");
        if !self.options.notices.contains(&line) {
            self.options.notices.push(line);
        }
    }

    fn flag(&mut self, setting: &[u8]) -> Result<(), OptionError> {
        match flags::parse(setting, &self.unlocked) {
            Ok((name, value)) => self.apply_flag(name, value),
            Err(Refusal::Unrecognized(error)) => self.unrecognized(error)?,
            Err(Refusal::Malformed(error)) => return Err(error),
        }
        Ok(())
    }

    fn size_option(&mut self, option: &str) -> Result<bool, OptionError> {
        let options = &mut self.options;
        let (prefix, size) = option.split_at_checked(4).unwrap_or_default();
        let (field, meaning, least, size) = match (prefix, option.strip_prefix("-XX:MaxHeapSize=")) {
            ("-Xmx", _) => (&mut options.max_heap, "maximum heap", 1, size),
            (_, Some(size)) => (&mut options.max_heap, "maximum heap", 1, size),
            ("-Xms", _) => (&mut options.initial_heap, "initial heap", 0, size),
            ("-Xmn", _) => (&mut options.young_size, "initial young generation", 1, size),
            ("-Xss", _) => (&mut options.stack_size, "thread stack", 0, size),
            _ => return Ok(false),
        };
        let invalid = |detail| OptionError::new(format!("Invalid {meaning} size: {option}{detail}"));
        let size = parse_size(size).filter(|&size| size >= least).ok_or_else(|| invalid(""))?;
        if prefix == "-Xss" && size > LARGEST_STACK {
            return Err(invalid("\nThe specified size exceeds the maximum representable size."));
        }
        *field = (size > 0).then_some(size);
        Ok(true)
    }

    fn switch(&mut self, option: &str) -> bool {
        let options = &mut self.options;
        match option {
            "-verbose" | "-verbose:class" => options.log.class_load = true,
            "-verbose:gc" => options.log.gc = true,
            _ if let Some(path) = option.strip_prefix("--trace-startup=") => options.startup_trace = Some(path.into()),
            "--enable-preview" => options.enable_preview = true,
            "-Xrs" => options.reduce_signals = true,
            "-Xshare:off" => options.share = false,
            "-Xshare:on" | "-Xshare:auto" | "-Xshare:dump" => options.share = true,
            "-Xverify" | "-Xverify:all" => options.verify = Verify::All,
            "-Xverify:remote" => options.verify = Verify::Remote,
            "-Xverify:none" => {
                options.verify = Verify::None;
                self.warn(
                    "Options -Xverify:none and -noverify were deprecated in JDK 13 \
                     and will likely be removed in a future release.",
                );
            }
            "-Xint" | "-Xmixed" => options.optimizer.is_on = option == "-Xmixed",
            "-Xbatch" => options.optimizer.waits = true,
            // These steer parts of HotSpot that Pronto does not have.
            "-Xcomp" | "-Xnoclassgc" | "-Xcheck:jni" | "-Xdebug" | "-Xnoagent" | "-Xprof" | "-Xinternalversion" => {}
            // An embedding program's hooks; the VM takes their addresses from the option records.
            "exit" | "abort" | "vfprintf" => {}
            _ => return false,
        }
        true
    }

    fn option_with_colon(&mut self, option: &[u8], text: &str) -> Result<bool, OptionError> {
        let Some((name, value)) = split_at_first(b':', option) else { return Ok(false) };
        match name {
            b"-XX" if value.starts_with(b"Flags=") => {}
            b"-XX" => self.flag(value)?,
            b"-Xbootclasspath/a" => self.options.append_to_boot_path(value),
            b"-Xbootclasspath" | b"-Xbootclasspath/p" => {
                return Err(OptionError::on_stdout(format!(
                    "{} is no longer a supported option.",
                    &text[..name.len()]
                )));
            }
            b"-javaagent" => {
                self.options.add_root_module(b"java.instrument");
                self.options.agents.push(option.to_vec());
            }
            b"-agentlib" | b"-agentpath" => self.options.agents.push(option.to_vec()),
            b"-Xloggc" => self.log(&format!("-Xlog:gc:\"{}\"", String::from_utf8_lossy(value)))?,
            b"-verbose" => {}
            b"-Xverify" => self.unrecognized(OptionError::new(format!("Unrecognized verification option: {text}")))?,
            b"-Xcheck" => self.unrecognized(OptionError::new(format!("Unrecognized check option: {text}")))?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn option_with_equals(&mut self, option: &[u8], text: &str) -> Result<bool, OptionError> {
        let Some((name, value)) = split_at_first(b'=', option) else { return Ok(false) };
        let shown = || String::from_utf8_lossy(value);
        match (name, value) {
            _ if self.unknown_options.iter().any(|unknown| unknown.as_bytes() == name) => return Ok(false),
            (b"--finalization", b"enabled" | b"disabled") => self.options.finalization = value == b"enabled",
            (b"--finalization", _) => {
                let message = format!("Invalid finalization value '{}', must be 'disabled' or 'enabled'.", shown());
                return Err(OptionError::new(message));
            }
            (b"--sun-misc-unsafe-memory-access", b"allow" | b"warn" | b"debug" | b"deny") => {
                self.options.set_property(b"sun.misc.unsafe.memory.access", value);
            }
            (b"--sun-misc-unsafe-memory-access", _) => {
                let message =
                    format!("Value specified to --sun-misc-unsafe-memory-access not recognized: '{}'", shown());
                return Err(OptionError::new(message));
            }
            (b"--illegal-access", _) => self.warn(&format!("Ignoring option {text}; support was removed in 17.0")),
            _ => return self.module_option(name, value),
        }
        Ok(true)
    }

    /// The options whose value follows the name with nothing in between.
    fn option_with_suffix(&mut self, option: &[u8], text: &str) -> Result<bool, OptionError> {
        if text.starts_with("-Xlog") {
            self.log(text)?;
        } else if text.starts_with("-Xrun") {
            self.options.agents.push(option.to_vec());
        } else if let Some(size) = text.strip_prefix("-Xmaxjitcodesize") {
            parse_size(size).ok_or_else(|| OptionError::new(format!("Invalid maximum code cache size: {text}.")))?;
        } else if let Some(("-Xmaxf" | "-Xminf", share)) = text.split_at_checked(6) {
            let message = || format!("Bad {} heap free percentage size: {text}", &text[2..5]);
            share.parse::<f64>().map_err(|_| OptionError::new(message()))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn log(&mut self, option: &str) -> Result<(), OptionError> {
        self.options.log.configure(&option["-Xlog".len()..]).map_err(|reason| {
            OptionError::new(format!(
                "[0.000s][error][logging] {reason}\nInvalid -Xlog option '{option}', see error log for details."
            ))
        })
    }
}

pub(crate) fn split_at_first(separator: u8, text: &[u8]) -> Option<(&[u8], &[u8])> {
    text.iter().position(|&byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}
