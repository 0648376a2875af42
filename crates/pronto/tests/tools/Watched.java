import com.sun.tools.attach.VirtualMachine;
import java.lang.instrument.*;
import java.util.*;
import javax.management.ObjectName;
import javax.management.remote.*;

/** Something for tools to look at, and a Java agent and a JMX client. */
public class Watched implements ClassFileTransformer {
    static class Fork {}

    static final List<Object> KEPT = new ArrayList<>(List.of("marker " + 2 * Integer.parseInt("12340")));
    static String prefix;

    public static void premain(String options, Instrumentation instrumentation) {
        prefix = options;
        instrumentation.addTransformer(new Watched());
    }

    @Override public byte[] transform(ClassLoader loader, String name, Class<?> old, java.security.ProtectionDomain domain, byte[] bytes) {
        if (name.startsWith(prefix)) System.out.println("loading ".concat(name));
        return null;
    }

    static Thread startDaemon(Runnable task) {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static Thread dine(Object first, Object second, java.util.concurrent.Phaser table) {
        return startDaemon(() -> {
            synchronized (first) {
                table.arriveAndAwaitAdvance();
                synchronized (second) {}
            }
        });
    }

    static class Unready {
        static { while (KEPT != null) java.util.concurrent.locks.LockSupport.park(); }
    }

    static void deadlock() throws Exception {
        for (int count = 0; count < 2; count++) startDaemon(() -> new Unready());
        Object left = new Fork(), right = new Fork();
        var table = new java.util.concurrent.Phaser(2);
        for (Thread thread : List.of(dine(left, right, table), dine(right, left, table))) {
            while (thread.getState() != Thread.State.BLOCKED) Thread.yield();
        }
        System.out.println(ProcessHandle.current().pid());
        System.in.read();
    }

    static void connect(String process) throws Exception {
        var address = new JMXServiceURL(VirtualMachine.attach(process).startLocalManagementAgent());
        try (JMXConnector connector = JMXConnectorFactory.connect(address)) {
            System.out.println(connector.getMBeanServerConnection().getAttribute(new ObjectName("java.lang:type=Runtime"), "VmName"));
        }
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "deadlock" -> deadlock();
            case "connect" -> connect(arguments[1]);
            case "fork" -> List.of(new Fork(), new BitSet(), new IdentityHashMap<>().keySet().iterator());
            default -> {
                while (true) KEPT.add(new long[10_000]);
            }
        }
    }
}
