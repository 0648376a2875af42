// releases: 21 25
// options: -Djdk.virtualThreadScheduler.parallelism=2
// collect every: 3000
import java.util.*;
import java.util.concurrent.*;

/** Virtual threads that sleep inside monitors never starve each other of carriers, and show their frames when parked. */
public class Carriers {
    record Step(int size) {}

    static int sum;

    static int weigh(Object value) {
        return switch (value) {
            case Step(int size) when size > 10 -> 2 * size;
            case Step step -> step.size();
            case null, default -> 0;
        };
    }

    /** Yields several times from the same frames and then from others, with young objects in each. */
    static int descend(int depth, int rounds, String name) {
        int[] own = {depth};
        StringBuilder text = new StringBuilder(name);
        for (int round = 0; round < rounds; round++) {
            text = new StringBuilder(text).append(round);
            if (round % 2 == 0) Thread.yield();
            else own[0] += depth == 0 ? 1 : descend(depth - 1, rounds - 1, text.toString());
            Thread.yield();
            if (round == 3 && depth == 3) System.gc();
        }
        return own[0] + text.toString().hashCode();
    }

    public static void main(String[] arguments) throws Exception {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Callable<Integer>> tasks = new ArrayList<>();
            for (int depth = 0; depth < 6; depth++) {
                int start = depth;
                tasks.add(() -> descend(start, 8, "at " + start) ^ descend(1, 40, "again"));
            }
            for (Future<Integer> result : threads.invokeAll(tasks)) System.out.println(result.get());
        }
        Object lock = new Object();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int index = 0; index < 40; index++) {
                Step step = new Step(index);
                threads.submit(() -> {
                    synchronized (lock) {
                        Thread.sleep(1);
                        sum += weigh(step);
                    }
                    Thread.sleep(1);
                    return null;
                });
            }
        }
        System.out.println(sum);

        // More threads than carriers can wait here only if leaving the monitor has unpinned them.
        CountDownLatch arrived = new CountDownLatch(20);
        Semaphore gate = new Semaphore(0);
        List<Thread> waiting = new ArrayList<>();
        for (int index = 0; index < 20; index++) {
            waiting.add(Thread.startVirtualThread(() -> {
                synchronized (lock) { synchronized (lock) { arrived.countDown(); } }
                gate.acquireUninterruptibly();
            }));
        }
        arrived.await();
        while (waiting.getFirst().getState() != Thread.State.WAITING) Thread.yield();
        System.out.println(Arrays.stream(waiting.getFirst().getStackTrace()).map(StackTraceElement::getMethodName).toList());
        gate.release(20);
        for (Thread thread : waiting) thread.join();
    }
}
