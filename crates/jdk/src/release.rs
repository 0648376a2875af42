//! Reads a JDK's `release` file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

#[derive(Debug, PartialEq)]
pub(crate) struct Release {
    pub feature: u16,
    pub runtime_version: String,
}

impl Release {
    pub fn of_jdk(folder: &Path) -> Option<Release> {
        let text = String::from_utf8(read_small_file(&folder.join("release")).ok()?).ok()?;
        Release::parse(&text)
    }

    fn parse(text: &str) -> Option<Release> {
        let value = |key| text.lines().find_map(|line| line.strip_prefix(key)).map(|value| value.trim_matches('"'));
        // Images made by jlink may have only the short version.
        Release::of_version(value("JAVA_RUNTIME_VERSION=").or_else(|| value("JAVA_VERSION="))?)
    }

    pub fn of_version(version: &str) -> Option<Release> {
        let modern = version.strip_prefix("1.").unwrap_or(version);
        let feature = modern.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        Some(Release { feature, runtime_version: version.to_owned() })
    }
}

/// Reads a short regular file in three system calls, where `fs::read` takes five.
pub(crate) fn read_small_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut buffer = [0; 3072];
    let length = file.read(&mut buffer)?;
    let mut bytes = buffer[..length].to_vec();
    if length == buffer.len() {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_style_of_version() {
        let feature = |text| Release::parse(text).map(|release| release.feature);
        assert_eq!(feature("JAVA_VERSION=\"1.8.0_402\"\n"), Some(8));
        assert_eq!(feature("JAVA_VERSION=\"26-ea\"\r\n"), Some(26));
        assert_eq!(feature("OS_NAME=\"Linux\"\n"), None);
        let both = Release::parse("JAVA_VERSION=\"25.0.3\"\nJAVA_RUNTIME_VERSION=\"25.0.3+9-LTS\"\n");
        assert_eq!(both, Some(Release { feature: 25, runtime_version: "25.0.3+9-LTS".into() }));
    }
}
