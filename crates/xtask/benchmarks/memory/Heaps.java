import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;

/** Workloads that lean on the collector, on class unloading and on threads. Each prints its result, then its memory. */
public class Heaps {
    record Tree(Tree left, Tree right) {
        static Tree of(int depth) { return depth == 0 ? new Tree(null, null) : new Tree(of(depth - 1), of(depth - 1)); }
        int size() { return left == null ? 1 : 1 + left.size() + right.size(); }
    }

    /** Trees of every size come and go beside one that stays. */
    static long trees() {
        final int deepest = 20;
        long sum = Tree.of(deepest + 1).size();
        Tree lasting = Tree.of(deepest);
        for (int depth = 4; depth <= deepest; depth += 4) {
            for (int round = 0; round < 1 << (deepest - depth + 5); round++) sum += Tree.of(depth).size();
        }
        return sum + lasting.size();
    }

    record Entry(String name, byte[] payload) {}

    /** About 1 GB stays alive, and random parts of it are replaced. */
    static long cache() {
        final int entries = 2_000_000;
        Map<Integer, Entry> cache = new HashMap<>();
        SplittableRandom random = new SplittableRandom(1);
        long sum = 0;
        for (int step = 0; step < 6 * entries; step++) {
            int key = step < entries ? step : random.nextInt(entries);
            Entry old = cache.put(key, new Entry("entry " + step, new byte[200 + random.nextInt(400)]));
            if (old != null) sum += old.payload().length + old.name().toUpperCase(Locale.ROOT).length();
        }
        return sum;
    }

    public static class Plugin implements Callable<Integer> {
        static final List<String> WORDS = List.of("a", "bc");
        @Override public Integer call() { return WORDS.get(1).length(); }
    }

    static long loaders(int count) throws Exception {
        byte[] bytes = Heaps.class.getResourceAsStream("Heaps$Plugin.class").readAllBytes();
        long sum = 0;
        for (int round = 0; round < count; round++) {
            Class<?> plugin = new ClassLoader() {
                final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
            }.defined;
            sum += (Integer) ((Callable<?>) plugin.getConstructor().newInstance()).call();
        }
        return sum;
    }

    /** All the threads are alive at once. */
    static long threads(Thread.Builder builder, int count) throws Exception {
        CountDownLatch arrived = new CountDownLatch(count);
        LongAdder sum = new LongAdder();
        List<Thread> threads = new ArrayList<>();
        for (int index = 0; index < count; index++) {
            int own = index;
            threads.add(builder.start(() -> {
                arrived.countDown();
                try {
                    arrived.await();
                } catch (InterruptedException unexpected) {
                    throw new AssertionError(unexpected);
                }
                sum.add(own);
            }));
        }
        for (Thread thread : threads) thread.join();
        return sum.sum();
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(switch (arguments[0]) {
            case "trees" -> trees();
            case "cache" -> cache();
            case "loaders" -> loaders(Integer.parseInt(arguments[1]));
            case "platform" -> threads(Thread.ofPlatform(), 5_000);
            default -> threads(Thread.ofVirtual(), 1_000_000);
        });
        System.out.println(java.nio.file.Files.readString(java.nio.file.Path.of("/proc/self/status")));
    }
}
