// collect every: 5000
import com.sun.management.*;
import java.lang.management.*;
import java.lang.management.ThreadMXBean;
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

    static Thread start(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void threads() throws Exception {
        ThreadMXBean bean = ManagementFactory.getThreadMXBean();
        Thread first = start("first", Management::monitorFirst);
        Thread second = start("second", Management::lockFirst);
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
        System.out.println(bean.findMonitorDeadlockedThreads() + " " + (bean.getThreadCpuTime(first.getId()) > 0));

        var allocation = (com.sun.management.ThreadMXBean) bean;
        long before = allocation.getCurrentThreadAllocatedBytes();
        byte[] array = new byte[100_000];
        System.out.println((allocation.getCurrentThreadAllocatedBytes() - before) / array.length);
        System.out.println(allocation.getTotalThreadAllocatedBytes() > before);
    }

    static void memory() throws Exception {
        BlockingQueue<String> causes = new LinkedBlockingQueue<>();
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener((notification, handback) -> causes.add(
                GarbageCollectionNotificationInfo.from((javax.management.openmbean.CompositeData) notification.getUserData()).getGcCause()), null, null);
        }
        System.gc();
        while (!causes.take().equals("System.gc()")) {}
        MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
        System.out.println(0 < heap.getUsed() && heap.getUsed() <= heap.getCommitted() && heap.getCommitted() <= heap.getMax());

        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((it, handback) -> causes.add(it.getType()), null, null);
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().contains("Old Gen")) pool.setCollectionUsageThreshold(1);
        }
        System.gc();
        while (!causes.take().equals(MemoryNotificationInfo.MEMORY_COLLECTION_THRESHOLD_EXCEEDED)) {}
    }

    public static void main(String[] arguments) throws Exception {
        threads();
        memory();
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        System.out.println(server.getAttribute(new ObjectName("java.lang:type=Runtime"), "Pid").equals(ProcessHandle.current().pid()));
        System.out.println(ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).getVMOption("ObjectAlignmentInBytes").getValue().matches("8|16|32"));
        System.out.println(ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 400);
    }
}
