//! The `-ea` and `-da` options, and the status that they give a class.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assertions {
    pub user_default: bool,
    pub system_default: bool,
    /// Dotted class names, in command-line order.
    pub classes: Vec<(Vec<u8>, bool)>,
    /// Dotted package names, in command-line order. The unnamed package is the empty name.
    pub packages: Vec<(Vec<u8>, bool)>,
}

impl Assertions {
    /// A class's own setting wins, then that of its innermost package; among equals, the last one.
    pub fn enabled(&self, dotted_class_name: &[u8], is_boot_class: bool) -> bool {
        let setting = |list: &[(Vec<u8>, bool)], name: &[u8]| list.iter().rfind(|(key, _)| key == name).map(|s| s.1);
        let package = enclosing_package(dotted_class_name).unwrap_or_default();
        let mut packages = std::iter::successors(Some(package), |name| enclosing_package(name));
        setting(&self.classes, dotted_class_name)
            .or_else(|| packages.find_map(|name| setting(&self.packages, name)))
            .unwrap_or(if is_boot_class { self.system_default } else { self.user_default })
    }

    /// Applies `option` if it is about assertions, and says whether it was.
    pub(crate) fn accept(&mut self, option: &[u8]) -> bool {
        let mut parts = option.splitn(2, |&byte| byte == b':');
        let (switch, target) = (parts.next().unwrap_or_default(), parts.next());
        let enable = switch.starts_with(b"-e");
        match (switch, target) {
            (b"-esa" | b"-dsa" | b"-enablesystemassertions" | b"-disablesystemassertions", None) => {
                self.system_default = enable;
            }
            (b"-ea" | b"-da" | b"-enableassertions" | b"-disableassertions", None) => self.user_default = enable,
            (b"-ea" | b"-da" | b"-enableassertions" | b"-disableassertions", Some(target)) => {
                let (list, name) = match target.strip_suffix(b"...") {
                    Some(package) => (&mut self.packages, package),
                    None => (&mut self.classes, target),
                };
                list.push((name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect(), enable));
            }
            _ => return false,
        }
        true
    }
}

fn enclosing_package(name: &[u8]) -> Option<&[u8]> {
    name.iter().rposition(|&byte| byte == b'.').map(|dot| &name[..dot])
}
