// collect every: 2000
import java.io.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

/** What the releases do in different ways: repeated reflection, serialization, stack walks and a class's own facts. */
public class Accessors {
    static class Base { int inherited = 5; }

    private static class Secret extends Base implements Serializable {
        private static final long serialVersionUID = 1;
        private final String text;

        private Secret(String text) { this.text = text; }
        private long weigh(long factor) { return factor * text.length(); }
        private static Class<?> caller() { return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass(); }
    }

    static List<String> frames(int depth) {
        return depth > 0 ? frames(depth - 1) : StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
            .walk(frames -> frames.skip(35).map(frame -> frame + frame.getDescriptor() + frame.getDeclaringClass()).toList());
    }

    static void show(Callable<?> action) {
        try {
            System.out.println(action.call());
        } catch (Exception thrown) {
            System.out.println(thrown);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Constructor<Secret> constructor = Secret.class.getDeclaredConstructor(String.class);
        Method weigh = Secret.class.getDeclaredMethod("weigh", long.class), caller = Secret.class.getDeclaredMethod("caller");
        Set<Object> callers = new HashSet<>();
        long sum = 0;
        for (int round = 0; round < 200; round++) {
            sum += (long) weigh.invoke(constructor.newInstance("é\u20ac".repeat(round)), round);
            callers.add(caller.invoke(null));
        }
        System.out.println(sum + " " + callers + " " + new String(new char[] {'a', 'b', '\u20ac'}).codePointAt(2));
        Method length = String.class.getMethod("charAt", int.class);
        show(() -> length.invoke("text"));
        show(() -> length.invoke(1, 1));
        show(() -> length.invoke("text", "one"));

        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) {
            for (int round = 0; round < 40; round++) out.writeObject(new Secret("s" + round));
        }
        try (var in = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray()))) {
            for (int round = 0; round < 40; round++) {
                Secret secret = (Secret) in.readObject();
                System.out.print(secret.text + secret.inherited);
            }
        }
        System.out.println(frames(36));
        for (Class<?> type : List.of(int.class, Secret[].class, Secret.class, Runnable.class)) {
            System.out.println(type.getModifiers() + " " + type.isArray() + type.isInterface() + type.isPrimitive()
                + type.getSigners() + (type.getProtectionDomain() == Accessors.class.getProtectionDomain()));
        }
        show(() -> { Thread.sleep(-1); return null; });
        show(() -> { synchronized (callers) { callers.wait(-1); } return null; });
        System.out.println(Thread.currentThread().getPriority() + " " + Thread.currentThread().getThreadGroup().activeCount());
    }
}
