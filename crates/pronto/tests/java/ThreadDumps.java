// releases: 25
// collect every: 5000
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.BitSet;
import java.util.concurrent.CountDownLatch;

/** A thread dump shows the locks of a virtual thread that has left its carrier. */
public class ThreadDumps {
    public static void main(String[] arguments) throws Exception {
        Thread sleeper = Thread.startVirtualThread(() -> {
            synchronized (new BitSet()) {
                for (;;) java.util.concurrent.locks.LockSupport.park(new CountDownLatch(1));
            }
        });
        while (sleeper.getState() != Thread.State.WAITING) Thread.yield();
        System.gc();
        Path file = Path.of("dump.txt").toAbsolutePath();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
            .dumpThreads(file.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        String dump = Files.readString(file);
        Files.delete(file);
        System.out.println(dump.contains("locked <java.util.BitSet@") + " " + dump.contains("parking to wait for <java.util.concurrent.CountDownLatch"));
    }
}
