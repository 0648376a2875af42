//! Reads the JDK that `PRONTO_JDK` names.

use std::borrow::Cow;
use std::path::Path;
use std::process::Command;

use pronto_jdk::class_path::Entry;
use pronto_jdk::image::{Image, ImageError};

const CLASS_MAGIC: &[u8] = &[0xCA, 0xFE, 0xBA, 0xBE];

fn root() -> &'static Path {
    &pronto_jdk::find().unwrap_or_else(|error| panic!("{error}")).root
}

fn image_of(root: &Path) -> &'static [u8] {
    std::fs::read(root.join("lib/modules")).unwrap().leak()
}

#[test]
fn finds_classes_and_packages() {
    let bytes = image_of(root());
    let image = Image::new(bytes).unwrap();
    let object = image.find(b"java.base", b"java/lang/Object.class").unwrap();
    assert!(object.starts_with(CLASS_MAGIC));
    assert!(image.find(b"java.sql", b"module-info.class").is_some());
    assert_eq!(image.find(b"java.sql", b"java/lang/Object.class"), None);
    assert_eq!(image.module_of_package(b"java/util/logging"), Some(&b"java.logging"[..]));
    assert_eq!(image.module_of_package(b"java/util"), Some(&b"java.base"[..]));
    assert_eq!(image.module_of_package(b"java"), None);
    assert_eq!(image.module_of_package(b""), None);
    assert_eq!(Image::new(&bytes[..1000]).err(), Some(ImageError::Damaged));
    assert_eq!(Image::new(b"PK").err(), Some(ImageError::NotAnImage));
}

#[test]
fn inflates_a_compressed_image() {
    let scratch = tempfile::tempdir().unwrap();
    let output = scratch.path().join("runtime");
    let arguments = ["--add-modules=java.base", "--compress=zip-1", "--output"];
    assert!(Command::new(root().join("bin/jlink")).args(arguments).arg(&output).status().unwrap().success());
    let image = Image::new(image_of(&output)).unwrap();
    let string = image.find(b"java.base", b"java/lang/String.class").unwrap();
    assert!(matches!(string, Cow::Owned(_)) && string.starts_with(CLASS_MAGIC));
    assert_eq!(image.module_of_package(b"java/lang"), Some(&b"java.base"[..]));
}

#[test]
fn reads_jars_and_folders() {
    let jar = Entry::open(root().join("lib/jrt-fs.jar")).unwrap();
    assert!(jar.read(b"jdk/internal/jrtfs/JrtPath.class").unwrap().starts_with(CLASS_MAGIC));
    assert_eq!(jar.read(b"Absent.class"), None);
    assert!(Entry::open(root()).unwrap().read(b"release").is_some());
    assert!(Entry::open(root().join("release")).is_none());
}
