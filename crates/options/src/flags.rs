//! Checks a `-XX` flag against the table of HotSpot's flags and Pronto's own.

use jdk::option_syntax::parse_size;

use crate::OptionError;

/// Text needs no relocations, so it costs nothing until a flag is looked up.
const HOTSPOT_FLAGS: &str = include_str!("hotspot_flags.txt");
const PRONTO_FLAGS: &str = "
ProntoCollectInterval uint product
ProntoDumpGraph ccstr product
ProntoExitInterval uint product
ProntoOptimize bool product
ProntoOptimizeAfter uint product
ProntoPerfMap bool product
ProntoTraceCache bool product
ProntoTraceOptimizer bool product
ProntoVerifyHeap bool product
";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Switch(bool),
    Integer(i128),
    Real(f64),
    Text(&'a [u8]),
    /// The flag no longer means anything, and any value will do.
    Obsolete,
}

/// Which of the guarded kinds of flag have been unlocked so far.
#[derive(Default)]
pub(crate) struct Unlocked {
    pub diagnostic: bool,
    pub experimental: bool,
}

pub(crate) enum Refusal {
    /// `-XX:+IgnoreUnrecognizedVMOptions` passes over these.
    Unrecognized(OptionError),
    Malformed(OptionError),
}

/// One line of the table.
struct Flag {
    name: &'static str,
    value_type: &'static str,
    kind: &'static str,
    range: Option<(f64, f64)>,
}

/// Parses what follows `-XX:` into the flag's name and value.
pub(crate) fn parse<'a>(setting: &'a [u8], unlocked: &Unlocked) -> Result<(&'static str, Value<'a>), Refusal> {
    let (switch, body) = match setting {
        [sign @ (b'+' | b'-'), body @ ..] => (Some(*sign == b'+'), body),
        body => (None, body),
    };
    let shown = String::from_utf8_lossy(body);
    let name = shown.split([':', '=']).next().unwrap_or_default();
    let Some(flag) = Flag::named(name) else { return Err(unrecognized(name, &shown)) };
    let malformed = |message: String| Refusal::Malformed(OptionError::new(message));
    let improper = |reason: &str| malformed(format!("{reason}Improperly specified VM option '{shown}'"));
    if let Some(reason) = flag.locked(unlocked) {
        return Err(improper(&reason));
    }
    let assignment = &body[name.len()..];
    let value = match (flag.value_type, switch) {
        ("obsolete", _) => Value::Obsolete,
        ("bool", Some(on)) if assignment.is_empty() => Value::Switch(on),
        ("bool", Some(_)) => return Err(improper("")),
        ("bool", None) => return Err(malformed(format!("Missing +/- setting for VM option '{shown}'"))),
        (_, Some(_)) => return Err(malformed(format!("Unexpected +/- setting in VM option '{shown}'"))),
        (_, None) => {
            let text = assignment.strip_prefix(b"=").or_else(|| assignment.strip_prefix(b":="));
            // Flight Recorder's settings may also follow a colon.
            let text = text.or_else(|| assignment.strip_prefix(b":").filter(|_| name.contains("FlightRecord")));
            text.and_then(|text| flag.value_of(text)).ok_or_else(|| improper(""))?
        }
    };
    match flag.out_of_range(value) {
        Some(reason) => Err(improper(&reason)),
        None => Ok((flag.name, value)),
    }
}

impl crate::VmOptions {
    /// HotSpot's names for the type and the kind of one of its flags.
    pub fn classify_flag(name: &str) -> Option<[&'static str; 2]> {
        Flag::named(name).map(|flag| [flag.value_type, flag.kind])
    }
}

impl Flag {
    fn named(name: &str) -> Option<Flag> {
        let line_start = format!("\n{name} ");
        let mut tables = [PRONTO_FLAGS, HOTSPOT_FLAGS].into_iter();
        let line = tables.find_map(|table| table[table.find(&line_start)? + 1..].lines().next())?;
        Flag::from_line(line).filter(|flag| flag.name == name)
    }

    fn from_line(line: &'static str) -> Option<Flag> {
        let mut fields = line.split(' ');
        let (name, value_type, kind) = (fields.next()?, fields.next()?, fields.next()?);
        let mut bound = || fields.next()?.parse().ok();
        Some(Flag { name, value_type, kind, range: bound().zip(bound()) })
    }

    fn locked(&self, unlocked: &Unlocked) -> Option<String> {
        let key = match self.kind {
            "diagnostic" if !unlocked.diagnostic => "Diagnostic",
            "experimental" if !unlocked.experimental => "Experimental",
            _ => return None,
        };
        let Flag { name, kind, .. } = self;
        Some(format!(
            "Error: VM option '{name}' is {kind} and must be enabled via -XX:+Unlock{key}VMOptions.\n\
             Error: The unlock option must precede '{name}'.\n"
        ))
    }

    fn value_of<'a>(&self, text: &'a [u8]) -> Option<Value<'a>> {
        let representable = match self.value_type {
            "ccstr" | "ccstrlist" => return Some(Value::Text(text)),
            "double" => {
                let number = str::from_utf8(text).ok()?.parse::<f64>().ok()?;
                return number.is_finite().then_some(Value::Real(number));
            }
            "int" => i32::MIN.into()..=i32::MAX.into(),
            "intx" => i64::MIN.into()..=i64::MAX.into(),
            "uint" => 0..=u32::MAX.into(),
            _ => 0..=u64::MAX.into(),
        };
        parse_signed(str::from_utf8(text).ok()?).filter(|number| representable.contains(number)).map(Value::Integer)
    }

    fn out_of_range(&self, value: Value) -> Option<String> {
        let (low, high) = self.range?;
        let (number, places) = match value {
            Value::Integer(number) => (number as f64, 0),
            Value::Real(number) => (number, 6),
            _ => return None,
        };
        let Flag { name, value_type, .. } = self;
        (number < low || number > high).then(|| {
            format!(
                "{value_type} {name}={number:.places$} is outside the allowed range \
                 [ {low:.places$} ... {high:.places$} ]\n"
            )
        })
    }
}

fn parse_signed(text: &str) -> Option<i128> {
    match text.strip_prefix('-') {
        Some(magnitude) => parse_size(magnitude).map(|value| -i128::from(value)),
        None => parse_size(text).map(i128::from),
    }
}

fn unrecognized(name: &str, shown: &str) -> Refusal {
    let flags = HOTSPOT_FLAGS.lines().skip(1).chain(PRONTO_FLAGS.lines()).filter_map(Flag::from_line);
    let scored = flags.filter(|flag| flag.kind == "product").map(|flag| (similarity(name, flag.name), flag));
    let hint = match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((0.7.., Flag { name, value_type: "bool", .. })) => format!("\nDid you mean '(+/-){name}'?"),
        Some((0.7.., Flag { name, .. })) => format!("\nDid you mean '{name}=<value>'?"),
        _ => String::new(),
    };
    Refusal::Unrecognized(OptionError::new(format!("Unrecognized VM option '{shown}'{hint}")))
}

/// The share of letter pairs that two names have in common, from 0 to 1.
fn similarity(one: &str, other: &str) -> f64 {
    let occurs_in_other = |pair: &&[u8]| other.as_bytes().windows(2).any(|candidate| candidate == *pair);
    let common = one.as_bytes().windows(2).filter(occurs_in_other).count();
    2.0 * common as f64 / (one.len() + other.len()) as f64
}
