//! Everything that differs between the JDK releases that Pronto runs. No other code asks for the version.
//!
//! The VM is written against the newest release, and each older one is a list of departures from the next.
//! A native method that only some releases declare needs no entry: it is simply there for those that call it.

/// What one release's class library and launcher expect.
#[derive(Debug)]
pub struct Dialect {
    /// The feature release.
    pub release: u16,
    pub jni_version: i32,
    /// That of the table that `libmanagement` asks for.
    pub management_version: i32,
    /// Where that table has the function for all threads' allocated bytes. Older ones put it in a spare entry.
    pub total_allocation_entry: usize,

    /// Fields of the newest release that this one has under another name, or not at all.
    changed_fields: &'static [&'static [FieldChange]],
    /// Whether `Thread` itself has the fields of `Thread.FieldHolder`.
    pub is_thread_its_holder: bool,
    /// Whether a `ThreadGroup` lists its threads, so that the VM must add those that attach.
    pub groups_list_threads: bool,
    /// The nanoseconds in one unit of `JVM_Sleep`.
    pub sleep_unit: u64,
    /// Whether a virtual thread that holds or awaits a monitor keeps its carrier.
    pub monitors_pin: bool,
    pub stack_walks: StackWalks,
    /// Whether the methods that link call sites and constants also take the index in the constant pool.
    pub links_by_index: bool,
    /// Whether `ClassLoader.findNative` also takes the class and the method's name.
    pub names_native_callers: bool,
    /// Whether `StringUTF16.compress` says how far it has got when it meets a wide character.
    pub counts_compressed: bool,
    /// Whether the standard streams of a terminal have an encoding of their own, and others the default charset.
    pub encodes_by_terminal: bool,
    pub warns_of_missing_tmpdir: bool,
    pub has_security_manager: bool,
    /// Whether a program may install one without an option that says so.
    pub allows_security_manager: bool,
    /// Whether a file's attributes say if they include the time of its creation.
    pub tells_of_birth_time: bool,
    /// The constructor of `DirectByteBuffer` from an address and a capacity.
    pub buffer_constructor: &'static str,
    /// Whether a reflective call's errors say what was given and what was expected.
    pub details_reflection_errors: bool,
    /// Whether the Vector API passes a mask with each operation. Only that form is compiled.
    pub has_masked_vectors: bool,
    /// Whether a shuffle's indices have the size of its lanes, and wrap around.
    pub shuffles_are_vectors: bool,

    pub main_methods: MainMethods,
    /// The main class that runs a source file, and the VM options that it gets.
    pub source_launcher: (&'static str, &'static [&'static str]),
    /// Tools, each with a VM option that it gets only in this release.
    pub tool_options: &'static [(&'static str, &'static str)],
    /// Whether a command line without a program gets a summary in place of the whole help.
    pub has_concise_usage: bool,
    /// Whether the launcher warns of the options from before JDK 1.2, and has dropped some.
    pub retires_old_options: bool,
    /// The options of the newest release that this one does not know.
    pub unknown_options: &'static [&'static str],
}

/// A class, a field, and the field's name in an older release.
type FieldChange = (&'static str, &'static str, Option<&'static str>);

/// The native methods behind `StackWalker`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StackWalks {
    /// Frames hold a `MemberName`, and a batch is given by its length.
    Members,
    /// The same, with continuations.
    MembersAndContinuations,
    /// Frames hold a class or a resolved method, and a batch is given by its end.
    ResolvedMethods,
}

/// How `LauncherHelper` tells which kind of `main` it has found.
#[derive(Clone, Copy, Debug)]
pub enum MainMethods {
    /// It is always static, and takes the arguments.
    Classic,
    /// In the bits of `mainType`.
    TypeBits,
    /// In `isStaticMain` and `noArgMain`.
    Flags,
}

const JDK_25: Dialect = Dialect {
    release: 25,
    jni_version: 24 << 16,
    management_version: 0x2004_0000,
    total_allocation_entry: 9,
    changed_fields: &[],
    is_thread_its_holder: false,
    groups_list_threads: false,
    sleep_unit: 1,
    monitors_pin: false,
    stack_walks: StackWalks::ResolvedMethods,
    links_by_index: false,
    names_native_callers: true,
    counts_compressed: true,
    encodes_by_terminal: false,
    warns_of_missing_tmpdir: true,
    has_security_manager: false,
    allows_security_manager: false,
    tells_of_birth_time: true,
    buffer_constructor: "(JJ)V",
    details_reflection_errors: true,
    has_masked_vectors: true,
    shuffles_are_vectors: true,
    main_methods: MainMethods::Flags,
    source_launcher: (
        "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher",
        &["-Dsun.java.launcher.mode=source", "--add-modules=ALL-DEFAULT"],
    ),
    tool_options: &[],
    has_concise_usage: true,
    retires_old_options: true,
    unknown_options: &[],
};

const FIELDS_OF_21: &[FieldChange] = &[
    ("java/lang/Class", "modifiers", None),
    ("java/lang/Class", "primitive", None),
    ("java/lang/Class", "protectionDomain", None),
    ("java/lang/Class", "signers", None),
    ("java/lang/StackFrameInfo", "name", None),
    ("java/lang/StackFrameInfo", "type", None),
    ("java/lang/VirtualThread", "next", None),
    ("java/lang/VirtualThread", "notified", None),
    ("java/lang/VirtualThread", "onWaitingList", None),
    ("java/lang/VirtualThread", "timeout", None),
    ("java/lang/invoke/ResolvedMethodName", "vmholder", None),
];

const JDK_21: Dialect = Dialect {
    release: 21,
    jni_version: 21 << 16,
    changed_fields: &[FIELDS_OF_21],
    monitors_pin: true,
    stack_walks: StackWalks::MembersAndContinuations,
    names_native_callers: false,
    // It does from 21.0.2 on.
    counts_compressed: false,
    has_security_manager: true,
    shuffles_are_vectors: false,
    tells_of_birth_time: false,
    main_methods: MainMethods::TypeBits,
    source_launcher: ("jdk.compiler/com.sun.tools.javac.launcher.Main", &["--add-modules=ALL-DEFAULT"]),
    tool_options: &[("rmiregistry", "-Djava.security.manager=allow")],
    has_concise_usage: false,
    retires_old_options: false,
    unknown_options: &["--illegal-native-access", "--sun-misc-unsafe-memory-access"],
    ..JDK_25
};

const FIELDS_OF_17: &[FieldChange] = &[
    ("java/io/File", "FS", Some("fs")),
    ("java/lang/Thread", "cont", None),
    ("java/lang/Thread", "holder", None),
    ("java/lang/Thread", "scopedValueBindings", None),
    ("jdk/internal/util/StaticProperty", "OS_VERSION", None),
];

const JDK_17: Dialect = Dialect {
    release: 17,
    jni_version: 10 << 16,
    management_version: 0x2003_0000,
    total_allocation_entry: 32,
    changed_fields: &[FIELDS_OF_21, FIELDS_OF_17],
    is_thread_its_holder: true,
    groups_list_threads: true,
    sleep_unit: 1_000_000,
    stack_walks: StackWalks::Members,
    links_by_index: true,
    encodes_by_terminal: true,
    warns_of_missing_tmpdir: false,
    allows_security_manager: true,
    buffer_constructor: "(JI)V",
    details_reflection_errors: false,
    has_masked_vectors: false,
    main_methods: MainMethods::Classic,
    tool_options: &[],
    unknown_options: &[
        "--disable-@files",
        "--finalization",
        "--illegal-native-access",
        "--sun-misc-unsafe-memory-access",
    ],
    ..JDK_21
};

static DIALECTS: [Dialect; 3] = [JDK_17, JDK_21, JDK_25];

/// The feature releases whose class library Pronto can run, oldest first.
pub const SUPPORTED_RELEASES: [u16; 3] = [JDK_17.release, JDK_21.release, JDK_25.release];

impl Dialect {
    pub fn of(release: u16) -> Option<&'static Self> {
        DIALECTS.iter().find(|dialect| dialect.release == release)
    }

    pub fn newest() -> &'static Self {
        &DIALECTS[DIALECTS.len() - 1]
    }

    /// This release's name for a field of the newest one, unless it has no such field.
    pub fn field<'a>(&self, class: &[u8], name: &'a str) -> Option<&'a str> {
        let mut changes = self.changed_fields.iter().copied().flatten();
        changes.find(|change| change.1 == name && change.0.as_bytes() == class).map_or(Some(name), |change| change.2)
    }
}
