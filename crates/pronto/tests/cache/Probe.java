import java.io.*;
import java.nio.charset.Charset;
import java.nio.file.*;
import java.util.*;

/** Prints what a restored VM could have kept from the process that built its image. */
@SuppressWarnings("removal")
public class Probe {
    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "state" -> {
                System.out.println(List.of(new File("x").getAbsolutePath(), Path.of("x").toAbsolutePath(), Locale.getDefault(),
                    Charset.defaultCharset(), String.format("%,.1f%n", 1234.5), Integer.valueOf(500) == Integer.valueOf(500)));
                System.getProperties().forEach((name, value) -> {
                    if (!name.toString().matches("java.vm.*|sun.management.*|java.library.path")) SHOWN.put(name, value);
                });
                System.out.println(SHOWN + " " + Thread.currentThread() + " " + Probe.class.getResource("Probe.class"));
            }
            case "switches" -> {
                System.setProperty("jdk.util.jar.version", "11");
                System.setProperty("java.locale.providers", "SPI");
                Locale.setDefault(Locale.GERMANY);
                System.out.println(java.util.jar.JarFile.runtimeVersion() + String.format(" %,.1f", 1234.5));
            }
            case "rewrite" -> {
                Files.copy(Path.of(arguments[1]), Path.of("classes/Part.class"), StandardCopyOption.REPLACE_EXISTING);
                System.out.println(Part.value());
            }
            case "hot" -> {
                // Saved code has inlined the only kind of shape, and reads a class that it must not find uninitialized.
                Shape shape = arguments.length > 1 ? (Shape) Class.forName("Probe$Other").getDeclaredConstructor().newInstance() : null;
                System.out.print("before ");
                long sum = 0;
                for (int round = 0; round < 3_000_000; round++) sum += measure(shape == null || round < 9 ? new Shape() : shape);
                System.out.println(sum);
            }
            case "guest" -> {
                var loader = new java.net.URLClassLoader(new java.net.URL[] {Path.of("guest").toUri().toURL()});
                try {
                    ((Runnable) loader.loadClass("Guest").getConstructor().newInstance()).run();
                } catch (LinkageError error) {
                    System.out.println(error.getClass());
                }
            }
            case "guard" -> {
                try {
                    if (arguments.length > 1) System.class.getMethod("setSecurityManager", SecurityManager.class).invoke(null, new SecurityManager());
                    System.out.println(sun.misc.Unsafe.class);
                } catch (SecurityException | ReflectiveOperationException refusal) {
                    System.out.println(refusal);
                }
            }
            case "linger" -> {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
                System.out.println("ready");
                do {
                    if (arguments[1].equals("reading")) System.in.read();
                    if (arguments[1].equals("sleeping")) Thread.sleep(arguments.length > 2 ? 1 : 100_000);
                } while (arguments.length < 3);
            }
            default -> System.out.println(Part.value());
        }
    }

    static class Shape { int sides() { return 1; } }
    static class Other extends Shape { @Override int sides() { return 2; } }

    static class Scale {
        static final int FACTOR = Integer.getInteger("factor", 1);
        static { System.out.print("initialized "); }
    }

    static int measure(Shape shape) { return shape.sides() * Scale.FACTOR; }

    static final Map<Object, Object> SHOWN = new TreeMap<>();
}
