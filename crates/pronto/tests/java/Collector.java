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

    /** So few old objects die that their neighbours stay in place. Those then refer to young ones. */
    static long thinOut() {
        Object[][] boxes = new Object[20_000][];
        Arrays.setAll(boxes, index -> new Object[1 + index % 150]);
        long sum = 0;
        for (int round = 0; round < 4; round++) {
            System.gc();
            for (int index = 0; index < boxes.length; index++) {
                if (boxes[index] != null) boxes[index][0] = new long[] {index + round};
                if (index % 200 == round) boxes[index] = null;
            }
            for (int garbage = 0; garbage < 200; garbage++) sum += new byte[100_000 + garbage].clone().length;
            for (Object[] box : boxes) sum += box == null ? 0 : ((long[]) box[0])[0];
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(thinOut());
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
