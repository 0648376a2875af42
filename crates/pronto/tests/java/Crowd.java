// releases: 25
// collect every: 200000
import java.util.concurrent.*;

/** Very many virtual threads queue for one monitor and wait on it, and keep their locals. */
public class Crowd {
    static final int SIZE = 30_000;
    static int waiting;
    static long sum;

    public static void main(String[] arguments) throws Exception {
        Object lock = new Object();
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            synchronized (lock) {
                for (int index = 0; index < SIZE; index++) {
                    int own = index;
                    threads.submit(() -> {
                        synchronized (lock) {
                            if (++waiting == SIZE) lock.notifyAll();
                            while (waiting < SIZE) lock.wait();
                            return sum += own;
                        }
                    });
                }
            }
        }
        System.out.println(sum);
    }
}
