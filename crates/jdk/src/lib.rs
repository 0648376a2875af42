//! Finds the installed JDK that Pronto runs on, and reads class files out of it.

pub mod class_path;
pub mod dialect;
mod find;
pub mod home;
pub mod image;
pub mod installation;
pub mod option_syntax;
mod release;

pub use dialect::{Dialect, SUPPORTED_RELEASES};
pub use find::{FindError, Jdk, find, find_outside_home, installed};
pub use installation::pronto_executable;
