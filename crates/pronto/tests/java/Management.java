// collect every: 5000
import com.sun.management.*;
import java.lang.management.*;
import java.lang.management.ThreadMXBean;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.*;

/** The platform MBeans: locks, deadlocks, memory, notifications and thread dumps. */
public class Management {
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final CountDownLatch HELD = new CountDownLatch(2);

    static void meet() {
        HELD.countDown();
        while (HELD.getCount() > 0) Thread.yield();
    }

    static synchronized void monitorFirst() {
        synchronized (MONITOR) {
            meet();
            LOCK.lock();
        }
    }

    static void lockFirst() {
        LOCK.lock();
        meet();
        synchronized (MONITOR) {}
    }

    static void threads() throws Exception {
        ThreadMXBean bean = ManagementFactory.getThreadMXBean();
        Thread first = Thread.ofPlatform().daemon().name("first").start(Management::monitorFirst);
        Thread second = Thread.ofPlatform().daemon().name("second").start(Management::lockFirst);
        while (first.getState() != Thread.State.WAITING || second.getState() != Thread.State.BLOCKED) Thread.yield();
        long[] stuck = bean.findDeadlockedThreads();
        Arrays.sort(stuck);
        for (ThreadInfo info : bean.getThreadInfo(stuck, true, true)) {
            System.out.println(List.of(info.getThreadName(), info.getThreadState(), info.getLockInfo().getClassName(),
                info.getLockOwnerName(), info.getLockedSynchronizers().length));
            for (MonitorInfo monitor : info.getLockedMonitors()) {
                System.out.println("  " + monitor.getClassName() + " in " + monitor.getLockedStackFrame().getMethodName());
            }
        }
        System.out.println(bean.findMonitorDeadlockedThreads() + " " + (bean.getThreadCpuTime(first.threadId()) > 0));

        var allocation = (com.sun.management.ThreadMXBean) bean;
        long before = allocation.getCurrentThreadAllocatedBytes();
        byte[] array = new byte[100_000];
        System.out.println((allocation.getCurrentThreadAllocatedBytes() - before) / array.length);
    }

    static void virtualThreadInDump() throws Exception {
        Thread sleeper = Thread.startVirtualThread(() -> {
            synchronized (new BitSet()) {
                for (;;) java.util.concurrent.locks.LockSupport.park(HELD);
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

    static void memory() throws Exception {
        BlockingQueue<String> causes = new LinkedBlockingQueue<>();
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((notification, _) -> causes.add(
                GarbageCollectionNotificationInfo.from((javax.management.openmbean.CompositeData) notification.getUserData()).getGcCause()), null, null);
        }
        System.gc();
        while (!causes.take().equals("System.gc()")) {}
        MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
        System.out.println(0 < heap.getUsed() && heap.getUsed() <= heap.getCommitted() && heap.getCommitted() <= heap.getMax());

        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((it, _) -> causes.add(it.getType()), null, null);
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().contains("Old Gen")) pool.setCollectionUsageThreshold(1);
        }
        System.gc();
        while (!causes.take().equals(MemoryNotificationInfo.MEMORY_COLLECTION_THRESHOLD_EXCEEDED)) {}
    }

    public static void main(String[] arguments) throws Exception {
        threads();
        virtualThreadInDump();
        memory();
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        System.out.println(server.getAttribute(new ObjectName("java.lang:type=Runtime"), "Pid").equals(ProcessHandle.current().pid()));
        System.out.println(ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption("ObjectAlignmentInBytes").getValue());
        System.out.println(ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 400);
    }
}
