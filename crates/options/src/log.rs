//! `-Xlog`: checks its whole syntax, and keeps the three tag sets that Pronto prints.

use std::path::PathBuf;

/// The tags of JDK 17, 21 and 25.
const TAGS: &str = include_str!("log_tags.txt");
const DECORATORS: &str = "none time t utctime utc uptime u timemillis tm uptimemillis um timenanos tn uptimenanos un \
                          hostname hn pid p tid ti level l tags tg";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    pub class_load: bool,
    pub class_init: bool,
    pub gc: bool,
    /// Where the lines go. Without a file or `to_stderr`, that is standard output.
    pub file: Option<PathBuf>,
    pub to_stderr: bool,
}

impl Log {
    /// Applies what follows `-Xlog`, or gives the line that says what is wrong with it.
    pub(crate) fn configure(&mut self, specification: &str) -> Result<(), String> {
        let specification = match specification.strip_prefix(':') {
            Some("disable") => {
                *self = Log::default();
                return Ok(());
            }
            Some("help" | "async" | "async:drop" | "async:stall") => return Ok(()),
            Some(specification) => specification,
            None if specification.is_empty() => "",
            None => return Err("Expected a colon after -Xlog.".into()),
        };
        // A file name may be quoted to protect its colons.
        let mut quoted = false;
        let mut fields = specification.split(|c| {
            quoted ^= c == '"';
            c == ':' && !quoted
        });
        let [selections, output, decorators] = std::array::from_fn(|_| fields.next().unwrap_or_default());
        let selected = select(if selections.is_empty() { "all" } else { selections })?;
        if let Some(unknown) = decorators.split_terminator(',').find(|name| !listed(DECORATORS, name)) {
            return Err(format!("Invalid decorator '{unknown}'."));
        }
        self.direct(selected, output);
        Ok(())
    }

    /// There is one output: that of the last option to turn one of our tag sets on.
    fn direct(&mut self, selected: [Option<bool>; 3], output: &str) {
        let to_stderr = matches!(output, "stderr" | "#1");
        let is_file = !to_stderr && !matches!(output, "" | "stdout" | "#0");
        let file = is_file.then(|| {
            let name = output.strip_prefix("file=").unwrap_or(output).trim_matches('"');
            PathBuf::from(name.replace("%p", &std::process::id().to_string()))
        });
        if selected.contains(&Some(true)) {
            (self.file, self.to_stderr) = (file, to_stderr);
        } else if (&file, to_stderr) != (&self.file, self.to_stderr) {
            return;
        }
        for (switch, choice) in [&mut self.class_load, &mut self.class_init, &mut self.gc].into_iter().zip(selected) {
            *switch = choice.unwrap_or(*switch);
        }
    }
}

/// For class loading, class initialization and collection: whether the selections turn it on or off.
fn select(selections: &str) -> Result<[Option<bool>; 3], String> {
    let mut selected = [None; 3];
    for selection in selections.split_terminator(',') {
        let selection = selection.to_ascii_lowercase();
        let (tags, level) = selection.split_once('=').unwrap_or((&selection, "info"));
        let enabled = match level {
            "trace" | "debug" | "info" => true,
            "warning" | "error" | "off" => false,
            _ => return Err(format!("Invalid level '{level}' in log selection.")),
        };
        let wildcard = tags.ends_with('*') || tags == "all";
        let tags: Vec<_> = tags.trim_end_matches('*').split('+').filter(|&tag| tag != "all").collect();
        if let Some(unknown) = tags.iter().find(|tag| !listed(TAGS, tag)) {
            return Err(format!("Invalid tag '{unknown}' in log selection."));
        }
        for (choice, ours) in selected.iter_mut().zip([&["class", "load"][..], &["class", "init"], &["gc"]]) {
            if tags.iter().all(|tag| ours.contains(tag)) && (wildcard || tags.len() == ours.len()) {
                *choice = Some(enabled);
            }
        }
    }
    Ok(selected)
}

fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}
