//! Finds and defines classes, and keeps track of loaders, modules and packages.

pub mod boot_classes;
mod circularity;
pub mod constraints;
pub mod define;
pub mod loader;
pub mod module;
pub mod security;
