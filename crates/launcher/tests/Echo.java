/** Prints what the launcher has decided. */
public class Echo {
    public static void main(String[] arguments) {
        System.out.println(java.util.List.of(arguments));
        System.out.println(System.getProperty("java.class.path") + " " + System.getProperty("sun.java.command"));
        System.out.println(java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments());
    }
}

class InstanceMain {
    void main() {
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> System.out.println("handled"));
        throw new IllegalStateException();
    }
}

class BrokenConstructor {
    BrokenConstructor() {
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> System.out.println("handled"));
        throw new IllegalStateException();
    }

    void main() { }
}
