// options: -Xmx48m
// collect every: 40000
import java.lang.ref.*;
import java.util.*;
import java.util.concurrent.*;

/** Objects survive collections unchanged, and each kind of reference is cleared when it should be. */
public class Collector {
    record Tree(Tree left, Tree right) {
        static Tree of(int depth) { return depth == 0 ? null : new Tree(of(depth - 1), of(depth - 1)); }
        int size() { return 1 + (left == null ? 0 : left.size() + right.size()); }
    }

    static final CountDownLatch FINALIZED = new CountDownLatch(1);

    static class Mortal {
        @Override @SuppressWarnings("removal") protected void finalize() { FINALIZED.countDown(); }
    }

    public static void main(String[] arguments) throws Exception {
        Tree[] kept = new Tree[64];
        Object identity = new Object();
        int hash = identity.hashCode();
        Random random = new Random(1);
        for (int round = 0; round < 3000; round++) {
            kept[random.nextInt(kept.length)] = Tree.of(1 + random.nextInt(12));
        }
        System.out.println(Arrays.stream(kept).mapToInt(Tree::size).sum() + " " + (identity.hashCode() == hash));

        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Reference<Object> weak = new WeakReference<>(new Object(), queue), held = new WeakReference<>(identity, queue);
        Reference<Object> phantom = new PhantomReference<>(new Object(), queue), soft = new SoftReference<>(new byte[1000]);
        CountDownLatch cleaned = new CountDownLatch(1);
        Cleaner.create().register(new Mortal(), cleaned::countDown);
        System.gc();
        System.out.println(Set.of(queue.remove(), queue.remove()).equals(Set.of(weak, phantom)));
        System.out.println((held.get() == identity) + " " + (soft.get() != null));
        FINALIZED.await();
        while (!cleaned.await(10, TimeUnit.MILLISECONDS)) {
            System.gc();
        }

        List<long[]> hoard = new ArrayList<>();
        try {
            while (true) {
                hoard.add(new long[50_000]);
            }
        } catch (OutOfMemoryError error) {
            hoard = null;
            System.out.println(error.getMessage() + " " + soft.get() + " " + Tree.of(10).size());
        }
    }
}
