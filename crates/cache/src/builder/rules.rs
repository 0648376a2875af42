//! What each door to the outside world means for an image. A native method that is not listed is forbidden.

use runtime::Method;

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// It depends only on the heap, on metadata or on the JDK's files.
    Pure,
    Forbidden,
    /// Its effect is one that a restored VM redoes, if it comes from one of these classes.
    From(&'static [&'static str]),
    /// Only the boot may do it, to read the module path, whose files are in the key.
    Booting,
    /// Only the boot may do it, or what a real run does before its main method.
    Early,
    /// The same, and these classes at any time, because their results do not depend on it.
    EarlyOrFrom(&'static [&'static str]),
    /// It writes to a file. Only the boot may, to standard error, and a restored VM repeats that.
    Warning,
    /// It sets up C code, and is repeated before that code's first use.
    Replay,
    /// It looks at the file that this argument names.
    File(usize),
    /// It opens the JDK library that the second argument names.
    Library,
    /// It takes or returns a resource of the process.
    Acquire,
    Release,
    /// A method of `Properties`, which matters if the receiver holds the system properties.
    Properties,
    SavedProperty,
    Initializer,
}

use Rule::*;

/// A class, its methods or `*` for its native ones, and their rule. The first row that applies counts.
const RULES: &[(&str, &str, Rule)] = &[
    ("java/lang/Class", "registerNatives", Replay),
    ("java/lang/ClassLoader", "registerNatives", Replay),
    ("java/lang/System", "registerNatives", Replay),
    ("java/lang/Thread", "registerNatives", Replay),
    ("jdk/internal/misc/VM", "initialize", Replay),
    ("java/io/FileDescriptor", "initIDs", Replay),
    ("java/io/FileInputStream", "initIDs", Replay),
    ("java/io/FileOutputStream", "initIDs", Replay),
    ("java/io/RandomAccessFile", "initIDs", Replay),
    ("java/io/UnixFileSystem", "initIDs", Replay),
    ("sun/nio/fs/UnixNativeDispatcher", "init", Replay),
    // What a restored VM redoes.
    ("jdk/internal/util/SystemProps$Raw", "*", From(&["java/lang/System"])),
    ("java/lang/System", "setIn0 setOut0 setErr0", Early),
    ("java/io/FileOutputStream", "writeBytes", Warning),
    ("java/io/FileDescriptor", "getAppend getHandle", Pure),
    ("jdk/internal/misc/Signal", "*", From(&["java/lang/Terminator"])),
    ("java/lang/Runtime", "availableProcessors", From(&["java/util/concurrent/ConcurrentHashMap"])),
    ("java/lang/Runtime", "maxMemory", From(&["jdk/internal/misc/VM"])),
    ("jdk/internal/misc/VM", "maxDirectMemory", From(&["java/nio/Bits"])),
    ("sun/nio/fs/UnixNativeDispatcher", "getcwd", From(&["sun/nio/fs/UnixFileSystem"])),
    (
        "jdk/internal/util/StaticProperty",
        "userDir",
        From(&["java/io/UnixFileSystem", "sun/nio/fs/UnixFileSystemProvider"]),
    ),
    (
        "jdk/internal/util/StaticProperty",
        "javaLibraryPath",
        From(&["jdk/internal/loader/NativeLibraries$LibraryPaths"]),
    ),
    ("jdk/internal/util/StaticProperty", "userHome userName javaIoTmpDir osVersion", Forbidden),
    // The times go only into the salt and into performance counters.
    (
        "java/lang/System",
        "nanoTime",
        From(&[
            "java/util/ImmutableCollections",
            "java/lang/ClassLoader",
            "java/util/zip/ZipFile",
            "jdk/internal/module/ModulePath",
            "jdk/internal/perf/PerfCounter",
        ]),
    ),
    // State that a program can set before the class library would ask for it.
    ("java/util/Locale", "getDefault", EarlyOrFrom(&["sun/net/util/URLUtil"])),
    // The cleaner's thread, which older releases need for any call site, replaces the loader that it inherits.
    ("java/lang/Thread", "getContextClassLoader", EarlyOrFrom(&["jdk/internal/misc/InnocuousThread"])),
    ("java/lang/ClassLoader", "getResource getResources getResourceAsStream", Early),
    ("java/util/ServiceLoader", "<init>", Forbidden),
    ("java/lang/Shutdown", "add", Forbidden),
    ("jdk/internal/misc/VM", "getSavedProperties", Forbidden),
    ("jdk/internal/misc/VM", "getSavedProperty", SavedProperty),
    // Loading classes and libraries.
    (
        "java/io/UnixFileSystem",
        "getBooleanAttributes0 getLength getLength0 checkAccess checkAccess0 canonicalize0",
        File(1),
    ),
    ("java/io/FileInputStream", "open0", File(1)),
    ("java/io/RandomAccessFile", "open0", File(1)),
    ("sun/nio/fs/UnixNativeDispatcher", "stat0 stat1", File(0)),
    (
        "java/io/FileInputStream",
        "readBytes read0 length0 position0 isRegularFile0",
        From(&["jdk/internal/loader/Resource"]),
    ),
    (
        "java/io/RandomAccessFile",
        "readBytes readBytes0 read0 seek0 length length0",
        From(&["java/util/zip/ZipFile$Source"]),
    ),
    (
        "sun/nio/fs/UnixNativeDispatcher",
        "open0 opendir0 fdopendir readdir readdir0 closedir dup close0 access0 exists0",
        Booting,
    ),
    ("java/io/FileDescriptor", "close0", Pure),
    ("jdk/internal/loader/NativeLibraries", "load", Library),
    ("jdk/internal/loader/NativeLibraries", "findBuiltinLib findEntry0", Pure),
    ("jdk/internal/loader/NativeLibrary", "findEntry0", Pure),
    ("java/lang/System", "mapLibraryName arraycopy identityHashCode", Pure),
    ("java/util/zip/Inflater", "init", Acquire),
    ("java/util/zip/Inflater", "end", Release),
    ("java/util/zip/Inflater", "*", Pure),
    ("jdk/internal/misc/Unsafe", "allocateMemory0", Acquire),
    ("jdk/internal/misc/Unsafe", "freeMemory0", Release),
    ("jdk/internal/misc/Unsafe", "reallocateMemory0 park getLoadAverage0", Forbidden),
    ("java/lang/Object", "wait wait0", Forbidden),
    (
        "java/lang/Thread",
        "sleep sleep0 sleepNanos0 stop0 suspend0 getThreads dumpThreads getStackTrace0 interrupt0",
        Forbidden,
    ),
    ("java/lang/ref/Reference", "waitForReferencePendingList", Pure),
];

/// The other native methods of these classes are pure.
const PURE_CLASSES: &str = "java/lang/Object java/lang/Class java/lang/ClassLoader java/lang/String java/lang/Throwable \
    java/lang/StackTraceElement java/lang/NullPointerException java/lang/Float java/lang/Double java/lang/StrictMath \
    java/lang/Module java/lang/Thread java/lang/ref/Reference java/lang/ref/PhantomReference java/lang/ref/Finalizer \
    java/lang/reflect/Array java/lang/reflect/Executable java/lang/reflect/Field java/lang/invoke/MethodHandleNatives \
    java/lang/invoke/LambdaProxyClassArchive java/util/zip/CRC32 jdk/internal/misc/Unsafe jdk/internal/misc/CDS \
    jdk/internal/misc/ScopedMemoryAccess jdk/internal/misc/PreviewFeatures jdk/internal/reflect/Reflection \
    jdk/internal/reflect/ConstantPool jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor \
    jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor jdk/internal/loader/BootLoader \
    java/lang/StringUTF16 java/security/AccessController java/util/concurrent/atomic/AtomicLong \
    jdk/internal/reflect/NativeMethodAccessorImpl jdk/internal/reflect/NativeConstructorAccessorImpl \
    jdk/internal/perf/Perf jdk/internal/jimage/NativeImageBuffer jdk/internal/vm/ContinuationSupport";

/// The packages of `java.base`, with those below them, whose classes may be initialized after the boot.
const INITIALIZED_PACKAGES: &str = "java/io/ java/lang/ java/math/ java/nio/ java/security/AccessController java/text/ java/time/ java/util/ sun/invoke/ \
    sun/launcher/ sun/security/action/ sun/nio/cs/ sun/nio/fs/ sun/reflect/ sun/util/calendar/ sun/util/locale/ sun/util/resources/ sun/text/ jdk/internal/access/ \
    jdk/internal/classfile/ jdk/internal/constant/ jdk/internal/jimage/ jdk/internal/loader/ jdk/internal/math/ \
    jdk/internal/misc/ jdk/internal/module/ jdk/internal/org/objectweb/ \
    jdk/internal/perf/ jdk/internal/ref/ jdk/internal/reflect/ jdk/internal/util/";

/// The libraries whose `JNI_OnLoad` does nothing.
pub const LIBRARIES: [&str; 3] = ["libnio.so", "libzip.so", "libjimage.so"];
/// The threads that only serve the collector, and can start when it first has work for them.
pub const THREADS: [&str; 3] = ["Reference Handler", "Finalizer", "Common-Cleaner"];
/// The classes whose bootstrap methods depend on nothing but their arguments.
pub const BOOTSTRAPS: [&str; 4] = [
    "java/lang/invoke/LambdaMetafactory",
    "java/lang/invoke/StringConcatFactory",
    "java/lang/runtime/ObjectMethods",
    "java/lang/runtime/SwitchBootstraps",
];

fn lists(names: &str, name: &[u8]) -> bool {
    names.split(' ').any(|listed| listed.as_bytes() == name)
}

pub fn may_initialize(class: &runtime::Class) -> bool {
    class.module().is_base()
        && INITIALIZED_PACKAGES.split(' ').any(|package| class.name.starts_with(package.as_bytes()))
}

pub fn of(method: &Method) -> Rule {
    let (class, name, is_native) = (method.class().name, method.name(), method.has(classfile::access::NATIVE));
    let listed = RULES
        .iter()
        .find(|(holder, names, _)| holder.as_bytes() == class && (lists(names, name) || *names == "*" && is_native));
    match listed {
        // A method that wraps a native one may have its name, or that of another release's native one.
        Some((_, _, Acquire | Release | Library | File(_))) if !is_native => Pure,
        Some(_) if !is_native && class == b"java/io/RandomAccessFile" => Pure,
        Some(&(_, _, rule)) => rule,
        None if name == b"<clinit>" => Initializer,
        None if class == b"java/util/Properties" && !method.is_static() && !method.is_constructor() => Properties,
        None if is_native && !lists(PURE_CLASSES, class) => Forbidden,
        None => Pure,
    }
}
