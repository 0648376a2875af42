//! The system properties that the class library may read while an image is being built. Reading any other makes the
//! builder give up the step, so an unknown `-D` can never be missed, and never costs an image.

/// When a read may be done ahead of time. A property that is listed at all is part of an image's key.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Window {
    /// Only where a real run reads it before the program can have changed it.
    BeforeMain,
    /// Also when classes are loaded from jars, if the program has left it alone.
    Loading,
    /// At any time, because a program has no use in changing it.
    Always,
}

/// Read when the first jar is opened, or the first class is loaded from one of the JDK's tools.
pub const FOR_JARS: &[&str] = &[
    "jdk.util.jar.version",
    "jdk.util.jar.enableMultiRelease",
    "jdk.util.zip.disableZip64ExtraFieldValidation",
    "jdk.jar.maxSignatureFileSize",
    "java.nio.file.spi.DefaultFileSystemProvider",
    "java.security.debug",
    "java.security.auth.debug",
    "sun.misc.JarIndex.metaInfFilenames",
    "sun.nio.fs.chdirAllowed",
    "sun.security.util.jar.signer.cache.size",
];

const INERT: &[&str] = &[
    "jdk.internal.lambda.disableEagerInitialization",
    "jdk.internal.lambda.dumpProxyClasses",
    "jdk.invoke.LambdaMetafactory.dumpProxyClassFiles",
    "jdk.reflect.useDirectMethodHandle",
    "jdk.reflect.useNativeAccessorOnly",
    "sun.reflect.inflationThreshold",
    "sun.reflect.noInflation",
    "jdk.disableSerialConstructorChecks",
    "jdk.traceVirtualThreadLocals",
    "jdk.preserveScopedValueCache",
    "jdk.image.",
    "jdk.nio.maxCachedBufferSize",
    "sun.arch.data.model",
    "org.openjdk.java.util.stream.tripwire",
    "stackwalk.debug",
    "resource.bundle.debug",
    "locale.resources.debug",
    "java.home",
];

/// One that ends with a dot stands for all that start so.
const EARLY: &[&str] = &[
    "file.encoding",
    "file.separator",
    "java.lang.",
    "java.locale.useOldISOCodes",
    "java.properties.date",
    "java.protocol.handler.pkgs",
    "java.version",
    "jdk.boot.class.path.append",
    "jdk.console",
    "jdk.debug",
    "jdk.includeInExceptions",
    "jdk.invoke.",
    "jdk.io.useMonitors",
    "jdk.module.",
    "jdk.net.URLClassPath.",
    "jdk.net.allowAmbiguousIPAddressLiterals",
    "jdk.net.url.delayParsing",
    "jdk.security.filePermCompat",
    "jdk.serialFilter",
    "jdk.serialFilterFactory",
    "jdk.system.module.finder.disableFastPath",
    "line.separator",
    "native.encoding",
    "os.arch",
    "os.name",
    "path.separator",
    "stderr.encoding",
    "stdout.encoding",
    "sun.boot.library.path",
    "sun.io.useCanonPrefixCache",
    "sun.java.launcher.diag",
    "sun.java.launcher.mode",
    "sun.jnu.encoding",
    "sun.misc.URLClassPath.",
    "sun.nio.PageAlignDirectMemory",
    "sun.stderr.encoding",
    "sun.stdout.encoding",
    "user.country",
    "user.country.",
    "user.extensions",
    "user.extensions.",
    "user.language",
    "user.language.",
    "user.region",
    "user.script",
    "user.script.",
    "user.variant",
    "user.variant.",
];

/// These run the user's code, read the user's files or print during the boot. So an image has never seen one set.
pub const NEED_COLD_BOOT: &[&str] = &[
    "java.security.manager",
    "java.system.class.loader",
    "jdk.module.patch.0",
    "jdk.module.showModuleResolution",
    "jdk.module.upgrade.path",
    "jdk.module.validation",
    "sun.io.useCanonCaches",
];

/// The properties that differ from run to run, each with its field of `StaticProperty`. A restored VM sets them anew.
pub const HOLES: [(&str, &str); 6] = [
    ("user.dir", "USER_DIR"),
    ("user.home", "USER_HOME"),
    ("user.name", "USER_NAME"),
    ("java.io.tmpdir", "JAVA_IO_TMPDIR"),
    ("java.library.path", "JAVA_LIBRARY_PATH"),
    ("os.version", "OS_VERSION"),
];

pub fn find(name: &[u8]) -> Option<Window> {
    let covers = |listed: &&str| {
        if listed.ends_with('.') { name.starts_with(listed.as_bytes()) } else { name == listed.as_bytes() }
    };
    let lists = [
        (INERT, Window::Always),
        (FOR_JARS, Window::Loading),
        (EARLY, Window::BeforeMain),
        (NEED_COLD_BOOT, Window::BeforeMain),
    ];
    lists.into_iter().find(|(names, _)| names.iter().any(covers)).map(|(_, window)| window)
}
