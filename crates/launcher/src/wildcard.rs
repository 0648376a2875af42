//! Expands the `folder/*` elements of a class path to the jars in that folder.

#![forbid(unsafe_code)]

use std::os::unix::ffi::OsStringExt;

use crate::{Bytes, path_of};

pub fn expand(class_path: &[u8]) -> Bytes {
    let elements = class_path.split(|&byte| byte == b':');
    elements.map(|element| jars_matching(element).unwrap_or_else(|| element.to_vec())).collect::<Vec<_>>().join(&b':')
}

/// The jars come in the folder's own order, as on stock, since class paths come to depend on it.
fn jars_matching(element: &[u8]) -> Option<Bytes> {
    let prefix = element.strip_suffix(b"*").filter(|prefix| matches!(prefix, [] | [.., b'/']))?;
    if path_of(element).exists() {
        return None;
    }
    let folder = path_of(if prefix.is_empty() { b"." } else { prefix });
    let names = folder.read_dir().ok()?.flatten().map(|entry| entry.file_name().into_vec());
    let is_jar = |name: &Bytes| (name.ends_with(b".jar") || name.ends_with(b".JAR")) && !name.contains(&b':');
    let jars: Vec<_> = names.filter(is_jar).map(|name| [prefix, &name].concat()).collect();
    (!jars.is_empty()).then(|| jars.join(&b':'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn expands_only_whole_wildcards_that_match() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.JAR", "b.zip", "c.Jar"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let folder = folder.path().display();
        let expanded = super::expand(format!(":{folder}/*:{folder}/a*:absent/*").as_bytes());
        assert_eq!(expanded, format!(":{folder}/a.JAR:{folder}/a*:absent/*").as_bytes());
    }
}
