//! Makes a mapped image this process's VM, by redoing what belongs to a process.

use crate::{START, switches};
use natives::misc::signal;
use runtime::execution::linkage::Linkage;
use runtime::execution::{perf_map, tiers};
use runtime::known::{self, class_loader};
use runtime::{Class, Loader, Local, Method, Raw, Result, Thread, Value, dialect, globals, vm};
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// A class that the image has initialized.
fn initialized(name: &str) -> Option<&'static Class> {
    Loader::boot().find_loaded(name.as_bytes()).filter(|class| class.is_initialized())
}

/// A field of the class library, in an object or in a class's mirror.
#[derive(Clone, Copy)]
pub(crate) struct Place<'t>(Raw<'t>, &'static runtime::Field);

impl<'t> Place<'t> {
    fn find(holder: Raw<'t>, class: &'static Class, name: &str) -> Self {
        let field = class.lineage().find_map(|class| class.field_named(dialect().field(class.name, name)?.as_bytes()));
        Self(holder, field.unwrap_or_else(|| panic!("this JDK's {class} has no {name}")))
    }

    pub fn of_class(class: &'static Class, name: &str) -> Self {
        Self::find(class.mirror(), class, name)
    }

    pub fn of(object: Raw<'t>, name: &str) -> Self {
        Self::find(object, object.class(), name)
    }

    pub fn object(self) -> Option<Raw<'t>> {
        self.0.read_reference(self.1.offset as usize)
    }

    pub fn set_object(self, value: Option<Raw>) {
        self.0.write_reference(self.1.offset as usize, value);
    }

    pub fn bits(self) -> u64 {
        self.0.read_bits(self.1.offset as usize, self.1.kind)
    }

    fn set_bits(self, bits: u64) {
        self.0.write_bits(self.1.offset as usize, self.1.kind, bits);
    }
}

/// The JDK's application class loader.
pub(crate) fn application_loader<'s>(thread: &Thread<'s>) -> Local<'s> {
    thread.local(Place::of_class(class_loader::CLASS.loaded(), "scl").object().expect("the boot has made the loaders"))
}

pub(crate) fn call(
    thread: &mut Thread<'_>,
    class: &str,
    name: &str,
    descriptor: &str,
    arguments: &[Value],
) -> Result<u64> {
    let class = thread.boot_class(class)?;
    thread.call_static(class, name, descriptor, arguments).map(Value::bits)
}

/// Does for a restored VM what the boot does for a cold one. The calling thread becomes the main thread.
pub fn resume(thread: &mut Thread) -> Result<()> {
    thread.embody(thread.read_cell(globals().main_thread.target()).expect("an image has a main thread"));
    if vm().options.perf_map {
        let methods = globals().permanent.target().classes().flat_map(|class| class.methods);
        let announce = |code: &Linkage| perf_map::announce(code.start(), code.info.code_size as usize, code.method());
        methods.filter_map(Method::linkage).for_each(announce);
        tiers::saved_code().for_each(|code| code.announce());
    }
    let header = START.get().and_then(|start| start.restored.as_ref()).expect("an image has been mapped");
    let lacks_features = header.features != 0 && header.features & !masm::features() != 0;
    if lacks_features || !vm().options.optimizer.is_on || vm().options.optimizer.threshold.is_some() {
        tiers::ignore_saved_code();
    }
    let properties = renew_properties(thread)?;
    renew_static_properties(thread, properties)?;
    renew_machine(thread);
    renew_class_path(thread, properties)?;
    signal::SHUTDOWN_SIGNALS.into_iter().for_each(|number| _ = signal::JVM_RegisterSignal(number, signal::DISPATCH));
    if dialect().encodes_by_terminal && vm().options.property(b"file.encoding").is_some() {
        renew_streams(thread, properties)?;
    }
    if dialect().warns_of_missing_tmpdir
        && vm().options.property(b"java.io.tmpdir").is_some()
        && call(thread, "jdk/internal/util/SystemProps", "isBadIoTmpdir", "()Z", &[])? != 0
    {
        eprintln!("WARNING: java.io.tmpdir directory does not exist");
    }
    _ = std::io::stderr().write_all(&header.warnings);
    Ok(())
}

fn get<'s>(thread: &mut Thread<'s>, map: Local, name: &str) -> Result<Option<Local<'s>>> {
    let name = thread.intern_text(name)?;
    thread.call_method(map, "get", "(Ljava/lang/Object;)Ljava/lang/Object;", &[name.into()]).map(Value::object)
}

/// Rebuilds both maps of properties, which keeps their order what it would be. Returns the saved one.
fn renew_properties<'s>(thread: &mut Thread<'s>) -> Result<Local<'s>> {
    let (system, machine) = (known::system::CLASS.loaded(), thread.boot_class("jdk/internal/misc/VM")?);
    let source = thread.boot_class("jdk/internal/util/SystemProps")?;
    let saved = thread.call_static(source, "initProperties", "()Ljava/util/Map;", &[])?;
    call(thread, "java/lang/VersionProps", "init", "(Ljava/util/Map;)V", &[saved])?;

    let level = Place::of_class(machine, "initLevel");
    let booted = level.bits();
    level.set_bits(0);
    Place::of_class(machine, "savedProps").set_object(None);
    thread.call_static(machine, "saveProperties", "(Ljava/util/Map;)V", &[saved])?;
    level.set_bits(booted);
    if let Some(bits) = initialized("java/nio/Bits") {
        Place::of_class(bits, "MAX_MEMORY").set_bits(Place::of_class(machine, "directMemory").bits());
    }

    let live = thread.call_static(system, "createProperties", "(Ljava/util/Map;)Ljava/util/Properties;", &[saved])?;
    let (live, earlier) =
        (live.object().expect("there are properties"), thread.keep(Place::of_class(system, "props").object()));
    // The boot removes some options that it has acted on, and those are the same as the image's.
    for (name, _) in vm().options.properties.iter().filter(|(name, _)| switches::find(name).is_some()) {
        if let Some(earlier) = earlier
            && get(thread, earlier, &runtime::text(name))?.is_none()
        {
            let name = thread.new_string(name)?;
            thread.call_method(live, "remove", "(Ljava/lang/Object;)Ljava/lang/Object;", &[name.into()])?;
        }
    }
    Place::of_class(system, "props").set_object(Some(live.raw(thread)));
    Ok(saved.object().expect("there are properties"))
}

/// Gives the new values to the few places that have copied them.
fn renew_static_properties(thread: &mut Thread, properties: Local) -> Result<()> {
    let statics = thread.boot_class("jdk/internal/util/StaticProperty")?;
    for (name, field) in switches::HOLES.into_iter().filter(|(_, field)| dialect().field(statics.name, field).is_some())
    {
        let value = get(thread, properties, name)?;
        Place::of_class(statics, field).set_object(thread.raw(value));
    }
    let folder = thread.keep(Place::of_class(statics, "USER_DIR").object());
    if let Some(files) = initialized("java/io/File").and_then(|class| Place::of_class(class, "FS").object()) {
        Place::of(files, "userDir").set_object(thread.raw(folder));
    }
    if let Some(paths) = initialized("jdk/internal/loader/NativeLibraries$LibraryPaths") {
        thread.call_static(paths, "<clinit>", "()V", &[])?;
    }
    let provider = initialized("sun/nio/fs/DefaultFileSystemProvider")
        .and_then(|class| Place::of_class(class, "INSTANCE").object());
    if let (Some(files), Some(folder)) =
        (thread.keep(provider.and_then(|provider| Place::of(provider, "theFileSystem").object())), folder)
    {
        let (provider, text) = (thread.keep(provider), folder.raw(thread).to_mutf8());
        // The constructor would load a library only to find that the folder is the process's own.
        if text.is_ascii()
            && vm().options.property(b"user.dir").is_none()
            && vm().options.property(b"sun.nio.fs.chdirAllowed").is_none()
        {
            let bytes = thread.byte_array(&text)?;
            Place::of(files.raw(thread), "defaultDirectory").set_object(Some(bytes.raw(thread)));
            Place::of(files.raw(thread), "needToResolveAgainstDefaultDirectory").set_bits(0);
        } else {
            thread.construct(
                files,
                "(Lsun/nio/fs/UnixFileSystemProvider;Ljava/lang/String;)V",
                &[provider.into(), folder.into()],
            )?;
        }
    }
    Ok(())
}

/// Makes the standard output and error anew, because their encoding depends on whether they are terminals.
fn renew_streams(thread: &mut Thread, properties: Local) -> Result<()> {
    let (system, descriptors) = (known::system::CLASS.loaded(), thread.boot_class("java/io/FileDescriptor")?);
    for (name, fields) in [("out", &["out"][..]), ("err", &["err", "initialErrStream"])] {
        let descriptor = thread.keep(Place::of_class(descriptors, name).object());
        let file =
            thread.new_object("java/io/FileOutputStream", "(Ljava/io/FileDescriptor;)V", &[descriptor.into()])?;
        let arguments = [file.into(), get(thread, properties, &format!("sun.std{name}.encoding"))?.into()];
        let signature = "(Ljava/io/FileOutputStream;Ljava/lang/String;)Ljava/io/PrintStream;";
        let stream = thread.call_static(system, "newPrintStream", signature, &arguments)?.object();
        fields.iter().for_each(|field| Place::of_class(system, field).set_object(thread.raw(stream)));
    }
    Ok(())
}

fn renew_machine(thread: &Thread) {
    // It only spreads the work of resizing, so the container's quota is not worth reading.
    let processors = vm().options.active_processors.unwrap_or_else(|| sys::limits::processors(false));
    initialized("java/util/concurrent/ConcurrentHashMap")
        .inspect(|class| Place::of_class(class, "NCPU").set_bits(processors.into()));
    // The salt decides only where an iteration over `Set.of` starts, which is meant to vary.
    if let Some(class) = initialized("java/util/ImmutableCollections") {
        let salt = u64::from(thread.next_hash() ^ thread.next_hash() << 1);
        Place::of_class(class, "SALT32L").set_bits(salt);
        Place::of_class(class, "REVERSE").set_bits(!salt & 1);
    }
    for (number, name) in (0..).zip(["in", "out", "err"]) {
        // SAFETY: this only reads the descriptor's flags.
        let flags = unsafe { libc::fcntl(number, libc::F_GETFL) };
        let descriptor = initialized("java/io/FileDescriptor").and_then(|class| Place::of_class(class, name).object());
        descriptor
            .filter(|_| flags != -1 && flags & libc::O_APPEND != 0)
            .inspect(|&descriptor| Place::of(descriptor, "append").set_bits(1));
    }
}

fn renew_class_path(thread: &mut Thread, properties: Local) -> Result<()> {
    let path = get(thread, properties, "java.class.path")?;
    let is_empty = thread.raw(path).is_none_or(|path| path.content().is_empty());
    set_class_path(thread, path.filter(|_| !is_empty || vm().options.property(b"jdk.module.main").is_none()))
}

pub(crate) fn set_class_path(thread: &mut Thread, path: Option<Local>) -> Result<()> {
    let search = thread.new_object(
        "jdk/internal/loader/URLClassPath",
        "(Ljava/lang/String;Z)V",
        &[path.into(), false.into()],
    )?;
    thread
        .call_method(
            application_loader(thread),
            "setClassPath",
            "(Ljdk/internal/loader/URLClassPath;)V",
            &[search.into()],
        )
        .map(drop)
}

/// Repeats, before a class's first native method is bound, the calls by which it had set up its C code.
pub fn prepare_native(thread: &mut Thread, method: &'static Method) -> Result<()> {
    /// A bit for each replay that has been done. Two threads may both do one, with the same result.
    static DONE: AtomicU64 = AtomicU64::new(0);
    thread_local!(static IS_REPLAYING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let Some(header) = START.get().and_then(|start| start.restored.as_ref()).filter(|_| !IS_REPLAYING.get()) else {
        return Ok(());
    };
    // SAFETY: the image holds these methods.
    let replays = header.replays.iter().filter_map(|&address| unsafe { Method::at(address) });
    // The natives of every kind of file use the ids that `FileDescriptor` looks up.
    let is_needed =
        |replay: &Method| replay.class() == method.class() || replay.class().name == b"java/io/FileDescriptor";
    for (index, replay) in
        replays.enumerate().filter(|&(index, replay)| DONE.load(SeqCst) >> index & 1 == 0 && is_needed(replay))
    {
        IS_REPLAYING.set(true);
        let result = thread.call(replay, &[]);
        IS_REPLAYING.set(false);
        result?;
        DONE.fetch_or(1 << index, SeqCst);
    }
    Ok(())
}
