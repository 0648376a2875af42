import java.util.concurrent.locks.LockSupport;

/** What `Debugger` debugs. It finds the lines by their comments. */
public class Debugged {
    static volatile boolean spins = true;
    long total;

    static synchronized double scale(int number, double factor) {
        Debugged.class.notify();
        double product = number * factor;
        return product;
    }

    synchronized long add(long amount) {
        total += amount; // add
        return total;
    }

    static void fail(String reason) {
        throw new IllegalStateException(reason);
    }

    static String greeting() {
        return "first";
    }

    /** While it is suspended, a notification must not give it the lock that `scale` needs. */
    static synchronized void linger() {
        try {
            Debugged.class.wait();
        } catch (InterruptedException unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    static Thread startLightest(Runnable task) throws Exception {
        if (Runtime.version().feature() >= 21) {
            return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        }
        Thread thread = new Thread(task);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws Exception {
        Thread lingering = new Thread(Debugged::linger);
        lingering.start();
        while (lingering.getState() != Thread.State.WAITING) Thread.yield();
        int count = 3; // start
        String text = "plain";
        double scaled = scale(count, 1.5); // call
        System.out.println(count + " " + text + " " + scaled);
        Debugged account = new Debugged();
        System.out.println(account.add(5) + " " + account.add(7) + " " + Thread.holdsLock(account));
        try {
            fail("on purpose");
        } catch (IllegalStateException caught) {
            System.out.println(caught.getMessage());
        }
        Thread virtual = startLightest(() -> {
            String kept = "kept";
            LockSupport.parkNanos(1_000_000);
            System.out.println(kept); // virtual
        });
        virtual.join();
        System.out.println(greeting()); // swap
        try {
            while (spins) count++; // spin
        } catch (IllegalStateException thrown) {
            System.out.println(thrown.getMessage());
        }
    }
}
