// collect every: 20000
import java.util.concurrent.locks.ReentrantLock;

/** A stack overflow never leaves a lock taken without an owner. */
public class ReservedStack {
    static int taken, broken;

    static void descend(ReentrantLock[] locks, int depth) {
        try {
            descend(locks, depth + 1);
        } catch (StackOverflowError full) {
            // Each of the deepest frames tries with a little more room than the one before.
            if (taken == locks.length) return;
            try {
                locks[taken++].lock();
            } catch (StackOverflowError expected) {
            }
            throw full;
        }
    }

    public static void main(String[] arguments) {
        ReentrantLock[] locks = new ReentrantLock[100];
        java.util.Arrays.setAll(locks, index -> new ReentrantLock());
        new ReentrantLock().lock();
        descend(locks, 0);
        for (ReentrantLock lock : locks) {
            if (lock.isLocked() != lock.isHeldByCurrentThread()) broken++;
        }
        System.out.println(taken + " tried, " + broken + " broken");
    }
}
