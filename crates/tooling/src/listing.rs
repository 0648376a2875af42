//! The file through which `jps` and `jcmd` find a VM and learn its command line. It has no other counters.

use natives::misc::{buffers, properties};
use runtime::locks::{Mutex, Rank};
use runtime::vm;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const HEADER_SIZE: u32 = 32;
const ENTRY_HEADER_SIZE: usize = 20;

enum State {
    Unlisted,
    Listed(PathBuf),
    Ended,
}

static STATE: Mutex<State> = Mutex::new(Rank::Leaf, State::Unlisted);

/// A constant that is a string, or with `length` 0 a `long`.
fn entry(name: &str, value: &[u8], length: usize) -> Vec<u8> {
    let data = (ENTRY_HEADER_SIZE + name.len() + 1).next_multiple_of(8);
    let size = (data + value.len() + 1).next_multiple_of(8);
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect::<Vec<_>>();
    // The type, the flags, the unit and the variability.
    let sort = if length == 0 { [b'J', 0, 1, 1] } else { [b'B', 0, 5, 1] };
    let mut entry = [&words(&[size, ENTRY_HEADER_SIZE, length])[..], &sort, &words(&[data]), name.as_bytes()].concat();
    entry.resize(data, 0);
    entry.extend(value);
    entry.resize(size, 0);
    entry
}

fn content() -> Vec<u8> {
    let [command, options, flags] = properties::of_command().map(|(_, value)| value);
    let capabilities = format!("{:0<64}", u8::from(vm().options.allows_attach)).into_bytes();
    let named = [
        ("sun.rt.javaCommand", command),
        ("java.rt.vmArgs", options),
        ("java.rt.vmFlags", flags),
        ("sun.rt.jvmCapabilities", capabilities),
    ];
    let about_vm = properties::all().into_iter().filter(|(name, _)| name.starts_with(b"java.vm."));
    let about_vm = about_vm.map(|(name, value)| (format!("java.property.{}", runtime::text(&name)), value));
    let texts = named.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(about_vm);
    let mut entries: Vec<_> = texts.map(|(name, value)| entry(&name, &value, value.len() + 1)).collect();
    entries.push(entry("sun.os.hrt.frequency", &1_000_000_000u64.to_le_bytes(), 0));
    let body = entries.concat();
    // The magic number; little-endian, version 2.0, ready; the size, and where the entries are.
    let words = [HEADER_SIZE + body.len() as u32, 0, 1, 0, HEADER_SIZE, entries.len() as u32];
    let mut content =
        [&[0xCA, 0xFE, 0xC0, 0xC0, 1, 2, 0, 1][..], words.map(u32::to_le_bytes).as_flattened(), &body].concat();
    content.resize(content.len().next_multiple_of(sys::memory::PAGE), 0);
    content
}

/// Removes the files of processes that were killed.
fn sweep(folder: &Path) {
    for file in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_ours = || std::fs::read(file.path()).is_ok_and(|bytes| bytes.windows(7).any(|text| text == b"Pronto\0"));
        if !Path::new("/proc").join(file.file_name()).exists() && is_ours() {
            _ = std::fs::remove_file(file.path());
        }
    }
}

fn create() -> Option<PathBuf> {
    let folder = buffers::counters_folder()?;
    _ = std::fs::DirBuilder::new().mode(0o755).create(&folder);
    // Anyone can make folders in /tmp, so it must be a real one that only this user can change.

    std::fs::symlink_metadata(&folder)
        .ok()
        .filter(|it| it.is_dir() && it.uid() == crate::attach::own_user() && it.mode() & 0o022 == 0)?;
    sweep(&folder);
    let path = folder.join(std::process::id().to_string());
    _ = std::fs::remove_file(&path);
    std::fs::File::options().write(true).create_new(true).mode(0o600).open(&path).ok()?.write_all(&content()).ok()?;
    Some(path)
}

/// Without the file a VM can still be attached to by its process id, so failures are silent.
pub fn publish() {
    let mut state = STATE.lock();
    if let State::Unlisted = *state
        && vm().options.is_listed
        && let Some(path) = create()
    {
        *state = State::Listed(path);
    }
}

/// The process is about to end.
pub fn withdraw() {
    if let State::Listed(path) = std::mem::replace(&mut *STATE.lock(), State::Ended) {
        _ = std::fs::remove_file(path);
    }
}
