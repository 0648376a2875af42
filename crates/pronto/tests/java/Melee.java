// releases: 21 25
// options: -Xmx32m -Djdk.virtualThreadScheduler.parallelism=4
// collect every: 20000
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Platform and virtual threads contend for monitors, race to initialize classes and yield in deep frames, while
 * classes are loaded and unloaded, call sites change, stacks are sampled and the heap is collected.
 */
public class Melee {
    static final int WORKERS = 12, EPOCHS = 12, STEPS = 300;
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.identity(int.class));
    static final MethodHandle SAME = SITE.dynamicInvoker();
    public static final AtomicInteger INITIALIZED = new AtomicInteger();
    static final long[][] ACCOUNTS = new long[3][1];

    /** Each epoch defines it anew, which undoes what compiled code assumes about its superclass. */
    public static class Plugin extends Operation {
        static final int[] TABLE = {1, 2, 3};

        static {
            Thread.yield();
            INITIALIZED.incrementAndGet();
        }

        @Override public int apply(int value) { return value + TABLE[value % 3]; }
    }

    public static class Operation {
        public int apply(int value) { return value; }
    }

    static long descend(Operation operation, int depth, int value) throws Throwable {
        int[] own = {operation.apply(value)};
        if (depth > 0) return descend(operation, depth - 1, (int) SAME.invokeExact(value)) + own[0];
        if (value % 16 == 0) Thread.yield();
        long[] account = ACCOUNTS[value % 3];
        synchronized (account) {
            account[0] += new long[value % 200].length + own[0];
            if (value % 149 == 0) account.wait(1); else account.notify();
        }
        return own[0];
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Melee.class.getResourceAsStream("Melee$Plugin.class").readAllBytes();
        long total = 0;
        for (int epoch = 0; epoch < EPOCHS; epoch++) {
            Class<?> type = epoch < 2 ? Operation.class : new ClassLoader() {
                final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
            }.defined;
            List<FutureTask<Long>> tasks = new ArrayList<>();
            List<Thread> threads = new ArrayList<>();
            for (int worker = 0; worker < WORKERS; worker++) {
                tasks.add(new FutureTask<>(() -> {
                    long sum = 0;
                    try {
                        for (int step = 0; step < STEPS; step++) sum += descend((Operation) type.getConstructor().newInstance(), step % 9, step);
                    } catch (Throwable unexpected) {
                        throw new ExecutionException(unexpected);
                    }
                    return sum;
                }));
                threads.add((worker % 3 == 0 ? Thread.ofPlatform() : Thread.ofVirtual()).start(tasks.getLast()));
            }
            threads.forEach(Thread::getStackTrace);
            SITE.setTarget(MethodHandles.filterReturnValue(MethodHandles.identity(int.class), SITE.getTarget()));
            System.gc();
            for (FutureTask<Long> task : tasks) total += task.get();
        }
        System.out.println(total + " " + INITIALIZED + " " + Arrays.deepToString(ACCOUNTS));
    }
}
