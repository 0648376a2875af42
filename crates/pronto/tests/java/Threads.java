// options: -Djdk.virtualThreadScheduler.parallelism=8
// collect every: 500
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Monitors, waiting, interruption and the end of the program, on platform and on virtual threads. */
public class Threads {
    static int turn;

    static void awaitState(Thread thread, Thread.State state) {
        while (thread.getState() != state) {
            Thread.yield();
        }
    }

    interface Builder extends ThreadFactory {
        default Thread start(Runnable task) {
            Thread thread = newThread(task);
            thread.setUncaughtExceptionHandler((failed, thrown) -> System.out.println(thrown));
            thread.start();
            return thread;
        }
    }

    static void exercise(Builder builder) throws Exception {
        Object lock = new Object();
        int[] count = {0};
        turn = 0;
        List<Thread> threads = new ArrayList<>();
        for (int index = 0; index < 6; index++) {
            int own = index;
            threads.add(builder.start(() -> {
                for (int round = 0; round < 20_000; round++) {
                    synchronized (lock) { synchronized (lock) { count[0]++; } }
                    synchronized (lock) { if (turn == 0 && round % 1000 == 0) Thread.yield(); }
                }
                synchronized (lock) {
                    try {
                        while (turn != own) lock.wait();
                        lock.wait(1);
                    } catch (InterruptedException unexpected) {
                        throw new AssertionError(unexpected);
                    }
                    System.out.print(turn++);
                    lock.notifyAll();
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(" " + count[0]);

        List<Callable<Object>> waits = List.of(
            () -> { Thread.sleep(1_000_000); return null; },
            () -> { synchronized (lock) { lock.wait(1_000_000); } return null; },
            () -> { while (!Thread.currentThread().isInterrupted()) LockSupport.parkNanos(1L << 50); return "unparked"; });
        for (Callable<Object> wait : waits) {
            FutureTask<Object> task = new FutureTask<>(wait);
            Thread thread = builder.start(task);
            awaitState(thread, Thread.State.TIMED_WAITING);
            System.out.print(Arrays.stream(thread.getStackTrace()).anyMatch(frame -> frame.getClassName().equals("Threads")));
            thread.interrupt();
            thread.join();
            try {
                System.out.println(" " + task.get());
            } catch (ExecutionException failure) {
                System.out.println(" " + failure.getCause());
            }
        }

        Thread blocked;
        synchronized (lock) {
            blocked = builder.start(() -> { synchronized (lock) { System.out.println("entered"); } });
            awaitState(blocked, Thread.State.BLOCKED);
        }
        blocked.join();
        builder.start(() -> { throw new Error("lost"); }).join();
    }

    public static void main(String[] arguments) throws Exception {
        exercise(Thread::new);
        if (Runtime.version().feature() >= 21) {
            Object virtual = Thread.class.getMethod("ofVirtual").invoke(null);
            exercise(((ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(virtual))::newThread);
        }
        Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        new Thread(() -> {
            awaitState(main, Thread.State.TERMINATED);
            System.out.println("outlives main");
            System.exit(3);
        }).start();
    }
}
